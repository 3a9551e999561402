"""How much masking catches of kinds and syntaxes that its table was not made for.

python benchmarks/masking.py

A value counts as caught if no 12 characters of its random parts are left. Keep the table ignorant of these forms:
one that it learns belongs in tests/support/credentials.py, and a new one here.
"""

import sys
from pathlib import Path

from decisis._core.masking import Masker

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.credentials import made_up

VALUES = 50
TOKENS = {
    "together": "tgp_v1_<u43>",
    "langsmith": "lsv2_pt_<h32>_<h10>",
    "pinecone": "pcsk_<b6>_<b63>",
    "nvidia": "nvapi-<u64>",
    "tavily": "tvly-<b32>",
    "circleci": "CCIPAT_<b22>_<h40>",
    "buildkite": "bkua_<h40>",
    "sonarqube": "squ_<h40>",
    "jfrog": "AKCp<b69>",
    "dropbox": "sl.<u135>",
    "facebook": "EAA<b120>",
    "mapbox": "sk.eyJ1<b60>.<u22>",
    "hubspot": "pat-na1-<h8>-<h4>-<h4>-<h4>-<h12>",
    "heroku": "HRKU-AA<u58>",
    "cloudflare": "<u40>",
    "google refresh": "1//0<u100>",
    "firebase messaging": "AAAA<u7>:APA91b<u134>",
    "discord bot": "MT<b22>.<u6>.<u38>",
    "razorpay": "rzp_live_<b14>",
    "algolia": "<h32>",
}
SYNTAXES = {
    "toml": "[registry]\ntoken = '<b32>'",
    "hcl": 'variable "db_password" {\n  default = "<p16>"\n}',
    "properties": "spring.datasource.password <b16>",
    "gradle": 'storePassword "<b16>"',
    "ruby": "ENV['SMTP_PASSWORD'] ||= '<p16>'",
    "elixir": 'secret_key_base: "<s64>",',
    "rust": 'const API_KEY: &str = "<h32>";',
    "go dsn": "host=db user=app password=<b16> sslmode=require",
    "plist": "<key>APIKey</key>\n<string><h32></string>",
    "android": '<string name="maps_api_key"><h32></string>',
    "html": '<input type="password" value="<b14>">',
    "oracle": "sqlplus app/<b14>@orcl",
    "ldap": "ldapsearch -D cn=admin -w <b16>",
    "openssl": "openssl rsa -passin pass:<b16> -in a",
    "chpasswd": "echo 'root:<b16>' | chpasswd",
    "wifi": 'psk="<b16>"',
    "snmp": "snmp-server community <b14> RO",
    "nginx": 'proxy_set_header X-Auth-Token "<h40>";',
    "aws cli": "aws configure set aws_session_token <s200>",
    "kubectl": "kubectl create secret generic db --from-literal=pw=<b16>",
    "escaped json": '"{\\"password\\": \\"<p16>\\"}"',
    "encoded url": "redirect=%2Flogin%3Fpassword%3D<b16>",
    "log": "login failed for deploy (pwd <b14>)",
    "shadow": "deploy:$6$<b16>$<b86>:19000:0:99999:7:::",
    "split literal": 'api_key = ("<h16>"\n           "<h16>")',
}


def is_caught(mask, form, seed):
    text, parts = made_up(form, seed)
    masked = mask(f"{text}\n")
    return not any(part[at : at + 12] in masked for part in parts for at in range(len(part) - 11))


def main():
    for title, forms in (("tokens, with no name beside them", TOKENS), ("syntaxes", SYNTAXES)):
        for label, mask in (("no model", Masker()), ("a model", Masker(thorough=True))):
            caught = {name: sum(is_caught(mask, form, seed) for seed in range(VALUES)) for name, form in forms.items()}
            print(f"{title}, {label}: {sum(caught.values()) / VALUES / len(forms):.0%} of {len(forms)} x {VALUES}")
            print("   ", ", ".join(f"{name} {number}" for name, number in caught.items() if number < VALUES))


if __name__ == "__main__":
    main()
