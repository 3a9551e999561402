"""A value is masked by what it is bound to, and by nothing less."""

import json
from pathlib import Path

import pytest

from decisis._core.masking.masker import Masker
from decisis._core.masking.secrets import is_secret_file
from decisis._core.masking.values import Certainty

from support.credentials import is_hidden, passwords_for, ways_in
from support.outer import ROOT
from support.samples import BREACH, TOKEN, WITH_CHECK, noise

WAYS = ways_in(ROOT / "tests/support/bindings.txt")
HARD = noise(8) + "#&(;" + noise(5, seed=1) + "7"


@pytest.mark.parametrize("path", sorted({path for path, _ in WAYS}))
def test_a_password_is_masked_whole_however_it_is_written(path):
    cases = [(form, password) for of, form in WAYS if of == path for password in passwords_for(form, 3)]
    assert [case for case in cases if not is_hidden(Masker(), path, *case)] == []


@pytest.mark.parametrize(
    ("path", "text", "masked"),
    [
        ("a.py", 'f(user="ann", password="pelican", port="5432")', 'f(user="ann", password="*", port="5432")'),
        ("a.py", 'user, pw = "annabel", "pelican"', 'user, pw = "annabel", "*"'),
        (
            "a.py",
            'pw = env["NAME"] if stage == "production" else "pelican"',
            'pw = env["NAME"] if stage == "production" else "*"',
        ),
        ("a.py", 'it = "it\'s"; password = \'a"b\\\'c\'; d = "e"', 'it = "it\'s"; password = \'*\'; d = "e"'),
        ("a.py", "pin = 482913", "pin = *"),
        ("a.c", "char secret[] = {'p', 'e', 'l', 'i', 'c', 'a', 'n'};", "char secret[] = {'*'};"),
        ("a.cs", 'var password = @"pelican\\"; var b = "other";', 'var password = @"*"; var b = "other";'),
        ("a.yml", "password: pelican # old\nuser: ann", "password: * # old\nuser: ann"),
        ("a.yml", "a:\r\n  password: |\r\n    pelican\r\n  user: ann", "a:\r\n  password: |\r\n    *\r\n  user: ann"),
        ("a.yml", "密码: pelican", "密码: *"),
        ("a.sh", "PGPASSWORD=pelican psql -h db", "PGPASSWORD=* psql -h db"),
        ("a.csv", "user,password,role\nann,peli,can,admin", "user,password,role\nann,*,admin"),
        ("", "Server=db;Password=peli;can;Encrypt=true", "Server=db;Password=*;Encrypt=true"),
        ("", "The password for staging is pelican, until May.", "The password for staging is *, until May."),
    ],
)
def test_only_the_value_is_masked(path, text, masked):
    assert Masker()(text, path).replace("[REDACTED:password]", "*") == masked


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def f(password: str, token=None):\n    self.password = candidate\n    g(password=password)"),
        ("a.py", 'password = request.form["field"]\nsecret = os.getenv("VAULT_NAME")\ntoken = raw.decode("utf-8")'),
        ("a.py", 'if not password:\n    raise ValueError("nothing was given")'),
        ("a.py", 'FIELDS = ["password", "surname", "address"]\nPASSWORD_LABEL = "Your passphrase"'),
        ("a.py", 'headers = {"Authorization": f"Bearer {token}"}\nerrors = {"password": "Enter your password"}'),
        ("a.ts", "type Header = 'Authorization' | 'Cache-Control'\nif (typeof secret === 'object') run()"),
        ("a.ts", "test('signs with a custom secret', async () => { run('something') })"),
        ("a.go", 'package a\ntype A struct {\n  Password string `json:"password,omitempty"`\n}'),
        ("a.yml", "password: ${DB_PASSWORD:?must be set}\ntoken: ${{ secrets.TOKEN }}\nsecret: *shared"),
        ("a.yml", "secrets:\n  db-password:\n    file: db/password.txt\nid-token: write\nsecretName: shop-tls"),
        ("a.sh", 'PASSWORD="$1"\nTOKEN=$(cat /run/token)\nlogin --password "$PASSWORD" --password-stdin'),
        ("locales/de.json", '{"password": "Kennwort", "api_key": "Schlüssel der API"}'),
        ("a.py", 'TOKEN = re.compile(r"\\w+|\\S")\nurl = "/LdPNR1GBDigeeNp2ArUQRyZsVqT_PwLfHGjYFrrWWIY=/logo"'),
        ("a.js", 'const digits = new Set("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-#;/?:@&=+$")'),
        ("Cargo.toml", 'rpassword = "7.5.4"'),
        ("a.md", "The password is hashed with bcrypt. A password is never logged, and the password is required."),
        ("a.md", "Set `SMTP_PASSWORD`.\n\nA fake password to simulate load. The password is case-sensitive."),
    ],
)
def test_what_only_speaks_of_a_secret_stays(path, text):
    assert Masker()(text, path) == text


def test_a_masked_notebook_is_still_json():
    cell = {"cell_type": "code", "source": ['password = """\n', "pelican\n", '"""\n', "run()"]}
    masked = json.loads(Masker()(json.dumps({"cells": [cell]}, indent=1), "a.ipynb"))
    assert "".join(masked["cells"][0]["source"]) == 'password = """\n[REDACTED:password]\n"""\nrun()'


def test_a_value_is_still_masked_after_very_many_names():
    assert "pelican" not in Masker()('{"token": null},\n' * 2100 + '{"password": "pelican"}', "a.json")


def test_a_text_of_masked_pieces_keeps_its_variables():
    text = "12 +password = candidate\n13 +secret = '{}'"
    assert Masker().in_joined_pieces(text.format(HARD)) == text.format("[REDACTED:password]")


def test_a_mark_tells_values_apart_and_is_not_made_from_them():
    def marks(*values):
        mask = Masker()
        return [mask(f"password: {value}", "a.yml").removeprefix("password: ") for value in values]

    expected = ["[REDACTED:password]", "[REDACTED:password:2]", "[REDACTED:password]"]
    assert marks("pelican", "heron1", "pelican") == marks("walrus", "pelican", "walrus") == expected


def test_no_mark_of_an_earlier_text_is_given_again():
    assert Masker().numbered_after("It was [REDACTED:password:2]")("pw = 'pelican'") == "pw = '[REDACTED:password:3]'"


@pytest.mark.parametrize("path", ["", "a.go", "a.py", "a.yml"])
def test_masking_twice_changes_nothing(path):
    texts = [Masker()(form.replace("§", HARD).replace("¶", HARD), path) for of, form in WAYS if of == path]
    assert [text for text in texts if Masker()(text, path) != text or Masker().in_joined_pieces(text) != text] == []


def test_a_changed_password_shows_as_changed(breaking, server):
    breaking.commit({"db.yml": "password: pelican\n"}).write({"db.yml": "password: walrus\n", "z.py": BREACH}).review()
    assert "password: [REDACTED:password]" in server.all_text and "password: [REDACTED:password:2]" in server.all_text


def test_a_finding_keeps_its_entry_when_its_mark_gets_another_number(repo):
    repo.commit(WITH_CHECK).write({"pay.py": BREACH.replace("(amount)\n", "(amount); pw = 'pelican'\n")}).review()
    result = repo.write({"a.py": "password = 'walrus'\n"}).review()
    kept = Path(repo.root, result.json["ledger"]["path"]).read_text()
    assert [each["quote"] for each in result.findings] == ["[REDACTED:password:2]"]
    assert (result.json["ledger"]["fixed"], kept.count("fingerprint")) == ([], 1)


@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif"])
def test_a_finding_quotes_nothing_else_of_a_secrets_line(repo, form):
    repo.commit(WITH_CHECK).write({"pay.py": f"x = float(a, '{TOKEN}', 'its other half')\n"})
    result = repo.run("review", "--format", form)
    assert "github-token" in result.out and "its other half" not in result.out


@pytest.mark.parametrize(
    ("path", "text", "severities"),
    [
        ("a.yml", f"password: {HARD}", ["should_fix"]),
        ("a.py", f'db.set_password("{HARD}")', ["should_fix"]),
        ("a.py", f'cache.rotate_token("{HARD}")', ["should_fix"]),
        ("a.py", f'key = "{HARD}"', []),
        ("a.yml", f"password: ENC({noise(30)})", []),
        ("a.yml", "password: pelican", []),
        (".env.bak", "DB_PASSWORD=pelican", ["must_fix"]),
    ],
    ids=range(7),
)
def test_a_finding_is_sure_of_name_and_value(repo, path, text, severities):
    assert [each["severity"] for each in repo.commit().write({path: text + "\n"}).review().findings] == severities


@pytest.mark.parametrize(
    ("form", "is_allowed"),
    [
        *(
            (f"{{}}  # {comment}", True)
            for comment in [
                "gitleaks:allow",
                "pragma: allowlist secret",
                "trufflehog:ignore",
                "ggignore",
                "nosec",
                "nosec B105",
                "#nosec G101 -- revoked",
                "noqa: E501, S105",
                "secretlint-disable-line",
            ]
        ),
        ("# pragma: allowlist nextline secret\n{}", True),
        ("a = 1  # gitleaks:allow\n{}", False),
        *((f"{{}}  # {comment}", False) for comment in ["noqa", "noqa: E501", "nosec B608"]),
    ],
)
def test_another_scanners_comment_allows_a_secret_and_leaves_it_masked(form, is_allowed):
    masked, [leak] = Masker().scan(form.format(f"t = '{TOKEN}'"), "a.py")
    assert (leak.is_allowed, TOKEN in masked) == (is_allowed, False)


def test_an_allowed_secret_is_no_finding(repo):
    files = {"a.py": f"t = '{TOKEN}'  # gitleaks:allow\n", ".env": f"T={TOKEN} # pragma: allowlist secret\n"}
    assert repo.commit().write(files).review().findings == []


@pytest.mark.parametrize(
    "name",
    [
        ".env.bak", ".env~", "#.env#", ".env (1)", ".env copy", "prod.env.orig", ".env.local.swp", "id_rsa.old",
        "id_rsa_backup", ".id_rsa.swp", "credentials copy.json", "Copy of server.key", "server.key.2024-05-01",
        ".aws/credentials.bak", ".pgpass.1", "tls.pem.~1~",
    ],
)  # fmt: skip
def test_a_copy_of_a_secrets_file_is_one(name):
    assert is_secret_file(f"deploy/{name}")


@pytest.mark.parametrize(
    "name", [".env.example", ".env.example.bak", "id_rsa.pub", "notes.txt.bak", "env.py", "key.txt"]
)
def test_a_template_or_a_public_key_is_no_secrets_file(name):
    assert not is_secret_file(name)


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("a.ts", 'export const pw = {{ password: "{}" }}'),
        ("a.py", 'auth = login(password="{}")'),
        ("a.yaml", 'credentials:\n  password: "{}"'),
    ],
)
def test_a_vaguer_name_around_a_password_does_not_make_it_less_sure(path, form):
    [leak] = Masker().scan(form.format("Xk9#mQ2!vL7p" + "R4zz8&hT3@wq"), path)[1]
    assert leak.certainty is Certainty.LIKELY
