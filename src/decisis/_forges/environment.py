"""The sites that the environment's variables name."""

import os

from decisis._core.errors import InputError
from decisis._forges.addresses import parse_address
from decisis._forges.protocol import Site

GITHUB_COM = Site("github", "https://github.com", "https://api.github.com")


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _url(name: str) -> str:
    if not (text := variable(name)):
        return ""
    address = parse_address(text if "://" in text else f"https://{text}")
    if not address.is_web:
        raise InputError(f"{name} is not a web address. Set it to one such as https://git.example.com.")
    return address.url


def github_at(web: str) -> Site:
    if web == GITHUB_COM.web or web.endswith(".ghe.com"):
        return Site("github", web, web.replace("://", "://api.", 1))
    return Site("github", web, f"{web}/api/v3")


def gitea_at(web: str) -> Site:
    return Site("gitea", web, f"{web}/api/v1")


def from_api_url() -> Site | None:
    """The runners of Gitea and Forgejo set GitHub's variables too."""
    if not (api := _url("GITHUB_API_URL")):
        return None
    web = _url("GITHUB_SERVER_URL")
    if api.endswith("/api/v1"):
        return Site("gitea", web or api.removesuffix("/api/v1"), api)
    if api.endswith("/api/v3"):
        return Site("github", web or api.removesuffix("/api/v3"), api)
    return Site("github", web or parse_address(api).origin.replace("://api.", "://", 1), api)


def from_gh_host() -> Site | None:
    return _unless_in_api_url(github_at(web)) if (web := _url("GH_HOST")) else None


def from_gitea_url() -> Site | None:
    return _unless_in_api_url(gitea_at(web.removesuffix("/api/v1"))) if (web := _url("GITEA_URL")) else None


def _unless_in_api_url(site: Site) -> Site:
    """Two variables that name one site do not make two sites."""
    named = from_api_url()
    return named if named and (named.web == site.web or named.api == site.api) else site


def explicit_sites() -> list[Site]:
    return list(dict.fromkeys(filter(None, [from_api_url(), from_gh_host(), from_gitea_url()])))


def site_for_github_com() -> Site:
    """`GITHUB_API_URL` alone, with nothing to say whose it is, is taken for a gateway to github.com."""
    named = from_api_url()
    if not named or named.kind != "github":
        return GITHUB_COM
    said = _url("GITHUB_SERVER_URL") or _url("GH_HOST") or GITHUB_COM.web
    return named if GITHUB_COM.web in (said, named.web) else GITHUB_COM


def is_known(site: Site) -> bool:
    return site == GITHUB_COM or site in explicit_sites()
