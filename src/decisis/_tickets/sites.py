"""The sites that the user has named, in their own config or in variables. No error repeats an address."""

import re
from typing import NamedTuple

from decisis._core.config import TICKET_SITES, load_user_config
from decisis._core.errors import InputError
from decisis._core.yaml_files import YamlFields
from decisis._forges.addresses import Address, from_env, parse_address, token_from_env
from decisis._tickets.keys import PROJECT

_SETTINGS = ("url", "api", "email", "projects", "publish", "any_author")
_TOKEN_VARIABLES = {"Jira": ("JIRA_API_TOKEN",), "Linear": ("LINEAR_API_KEY", "LINEAR_ACCESS_TOKEN")}
_LINEAR = "linear.app"
_JIRA_PAGES = r"jira/(software|core|servicedesk|your-work)|(projects|issues)/[A-Z].*|browse|secure|rest|login\.jsp"


class TicketSite(NamedTuple):
    name: str
    web: str
    api: str
    email: str
    projects: frozenset[str]
    """If there are any, no other project's or team's tickets are read."""
    may_publish: bool
    trusts_any_author: bool

    @property
    def token_variable(self) -> str:
        """The one that is set, or else the usual one."""
        names = _TOKEN_VARIABLES[self.name]
        return next(filter(from_env, names), names[0])

    def token(self) -> str:
        if not (token := token_from_env(self.token_variable)):
            raise InputError(f"{self.token_variable} is not set")
        return token

    def url_of(self, key: str) -> str:
        return f"{self.web}/{'browse' if self.name == 'Jira' else 'issue'}/{key}"


class _Variables(YamlFields):
    """The same settings, as a CI job gives them."""

    def error(self, key: str, problem: str) -> InputError:
        return super().error(key.upper(), problem)


def ticket_sites() -> list[TicketSite]:
    """A site that variables name takes nothing from the file, whose `api` and `email` are another site's."""
    top, sites = load_user_config().top, []
    for name in TICKET_SITES:
        prefix = f"DECISIS_{name.upper()}_"
        if from_env(f"{prefix}URL"):
            sites.append(_site(name, _Variables({key: from_env(prefix + key.upper()) for key in _SETTINGS}, prefix)))
        elif isinstance(top.data.get(name), str):
            if url := top.text(name):
                sites.append(_site(name, YamlFields({"url": url}, f"{top.where}{name}.")))
        elif (section := top.section(name)).data:
            sites.append(_site(name, section))
    return sites


def _site(name: str, fields: YamlFields) -> TicketSite:
    if unknown := fields.unknown(_SETTINGS):
        is_a_token = re.search("token|key|password", " ".join(fields.data), re.I)
        raise InputError(
            unknown[0] + (f"; the token goes in {_TOKEN_VARIABLES[name.title()][0]}" if is_a_token else "")
        )
    web, email = _address(fields, "url"), fields.text("email")
    api = _address(fields, "api").url if fields.text("api") else ""
    if name == "linear":
        if web.host.endswith(f".{_LINEAR}") or (web.host == _LINEAR and not web.segments):
            raise fields.error("url", f"must be that of your workspace, such as https://{_LINEAR}/acme")
        web = web._replace(segments=web.segments[:1])
        api = api or f"{f'https://api.{_LINEAR}' if web.host == _LINEAR else web.origin}/graphql"
    elif not web.host.endswith(".atlassian.net"):
        web = _without_page(web)
    else:
        web = web._replace(scheme="https", segments=())
        if not (email or api):
            raise fields.error("email", "is missing: Jira Cloud takes a token only with its owner's address")
    projects = re.findall(r"[^\s,]+", " ".join(fields.texts("projects")).upper())
    if not all(re.fullmatch(PROJECT, project) for project in projects):
        raise fields.error("projects", "must be keys such as SHOP, with no number")
    flags = (fields.flag(key, False) for key in ("publish", "any_author"))
    return TicketSite(name.title(), web.url, api or web.url, email, frozenset(projects), *flags)


def _without_page(web: Address) -> Address:
    """People paste the address of a ticket or a board. What stands before that is the site's own path."""
    return parse_address(web.origin + re.sub(rf"/({_JIRA_PAGES})(/.*)?$", "", web.url.removeprefix(web.origin)))


def _address(fields: YamlFields, key: str) -> Address:
    text = fields.text(key, required=True)
    address = parse_address(text if "://" in text else f"https://{text}")
    if not address.is_web or ("://" not in text and "." not in address.host):
        raise fields.error(key, f"must be a web address, such as https://acme.atlassian.net or https://{_LINEAR}/acme")
    return address
