"""Which site, repository and pull request the user means. No error repeats an address: it can hold a password."""

import re
from collections.abc import Mapping, Sequence

from decisis._core.errors import InputError
from decisis._forges import environment
from decisis._forges.addresses import Address, parse_address, same_origin
from decisis._forges.environment import GITHUB_COM, explicit_sites, variable
from decisis._forges.protocol import PullRef, Repo, Site

_NAME = re.compile(r"(?!\.$)(?!.*\.\.)[A-Za-z0-9_.-]{1,100}")
_NUMBER = re.compile(r"[1-9][0-9]{0,9}")
_GITHUB_HOSTS = ("github.com", "www.github.com", "ssh.github.com")
_PULL_FORMS = "--pr takes N, OWNER/NAME#N or its URL"
_REPO_FORMS = "name a repository as OWNER/NAME or by its URL"


def configured_sites() -> list[Site]:
    return explicit_sites() or [GITHUB_COM]


def default_site() -> Site:
    first, *others = sites = configured_sites()
    if others:
        raise InputError(
            f"several sites are configured ({', '.join(site.web for site in sites)}). "
            "Give a full URL, or set only one of GITHUB_API_URL, GH_HOST and GITEA_URL."
        )
    return first


def may_send_token_to(site: Site, url: str) -> bool:
    """The scheme is part of an origin, so plain http passes only where the user configured it."""
    return environment.is_known(site) and (same_origin(url, site.web) or same_origin(url, site.api))


def parse_repo(text: str) -> Repo:
    text = text.strip()
    if ":" not in text:
        owner, name = _names(text.split("/"), _REPO_FORMS)
        return Repo(default_site(), owner, name)
    address = parse_address(text)
    names = _names(address.segments[-2:], _REPO_FORMS)
    if site := _site_of(address, address.segments[:-2]):
        return Repo(site, *names)
    raise InputError(f"that is no repository of a configured site: {_REPO_FORMS}, and set GH_HOST or GITEA_URL.")


def locate(pr: str, remotes: Mapping[str, str]) -> PullRef:
    pr = pr.strip()
    if "://" in pr:
        return _pull_at(parse_address(pr))
    full_name, _, number = pr.rpartition("#")
    if not _NUMBER.fullmatch(number):
        raise InputError(_PULL_FORMS)
    if not full_name:
        return PullRef(_repo_here(remotes), int(number))
    names = _names(full_name.split("/"), _PULL_FORMS)
    here = _on_a_known_site(_addresses(remotes))
    return PullRef(Repo(here.site if here else default_site(), *names), int(number))


def is_clone_of(remotes: Mapping[str, str], repo: Repo) -> bool:
    for address in _addresses(remotes):
        site = _site_of(address, address.segments[:-2]) or _only_site()
        is_there = site == repo.site or _is_at(repo.site, address, address.segments[:-2])
        if is_there and "/".join(_names(address.segments[-2:], "")).lower() == repo.full_name.lower():
            return True
    return False


def repo_of_clone(remotes: Mapping[str, str]) -> Repo | None:
    """Only where a remote is on a known site: nothing is guessed."""
    return next(iter(repos_among(remotes)), None)


def repos_among(remotes: Mapping[str, str]) -> list[Repo]:
    """Those on a known site, `upstream` first."""
    return [repo for address in _addresses(remotes) if (repo := _on_a_known_site([address]))]


def _are_names(segments: Sequence[str]) -> bool:
    if len(segments) != 2 or segments[0].startswith("-"):
        return False
    return bool(_NAME.fullmatch(segments[0]) and _NAME.fullmatch(segments[1].removesuffix(".git")))


def _names(segments: Sequence[str], complaint: str) -> tuple[str, str]:
    if not _are_names(segments):
        raise InputError(complaint)
    return segments[0], segments[1].removesuffix(".git")


def _pull_at(address: Address) -> PullRef:
    parts = address.segments
    places = (i for i in range(2, len(parts) - 1) if parts[i] in ("pull", "pulls") and _NUMBER.fullmatch(parts[i + 1]))
    at = next(places, None)
    if at is None or not address.is_web or not all(map(_NAME.fullmatch, parts[:at])):
        raise InputError(_PULL_FORMS)
    prefix = parts[: at - 2]
    guess = environment.github_at if parts[at] == "pull" else environment.gitea_at
    site = _site_of(address, prefix) or guess(address._replace(segments=prefix).url)
    return PullRef(Repo(site, *_names(parts[at - 2 : at], _PULL_FORMS)), int(parts[at + 1]))


def _is_at(site: Site, address: Address, prefix: tuple[str, ...]) -> bool:
    """Over ssh, the port and the sub-path are not those of the web."""
    web = parse_address(site.web)
    if not address.is_web:
        return address.host == web.host
    return (address.host, address.port, prefix) == (web.host, web.port, web.segments)


def _site_of(address: Address, prefix: tuple[str, ...]) -> Site | None:
    if site := next((site for site in explicit_sites() if _is_at(site, address, prefix)), None):
        return site
    is_github_com = address.host in _GITHUB_HOSTS and not (address.is_web and prefix)
    return environment.site_for_github_com() if is_github_com else None


def _only_site() -> Site | None:
    sites = explicit_sites()
    return sites[0] if len(sites) == 1 else None


def _addresses(remotes: Mapping[str, str]) -> list[Address]:
    """In a fork's clone, pull requests are those of `upstream`."""
    names = sorted(remotes, key=lambda name: (name != "upstream", name != "origin"))
    return [address for name in names if _are_names((address := parse_address(remotes[name])).segments[-2:])]


def _on_a_known_site(addresses: Sequence[Address]) -> Repo | None:
    for address in addresses:
        if site := _site_of(address, address.segments[:-2]):
            return Repo(site, *_names(address.segments[-2:], ""))
    return None


def _named_by_the_environment() -> Repo | None:
    if text := variable("GITHUB_REPOSITORY"):
        names = _names(text.split("/"), "GITHUB_REPOSITORY must be OWNER/NAME")
        return Repo(environment.from_api_url() or default_site(), *names)
    if text := variable("GH_REPO"):
        has_host = text.count("/") == 2 and ":" not in text.partition("/")[2] and "://" not in text
        return parse_repo(f"https://{text}" if has_host else text)
    return None


def _repo_here(remotes: Mapping[str, str]) -> Repo:
    addresses = _addresses(remotes)
    if repo := _on_a_known_site(addresses) or _named_by_the_environment():
        return repo
    if addresses and (site := _only_site()):
        return Repo(site, *_names(addresses[0].segments[-2:], ""))
    cause = (
        "no remote of this clone is on a configured site" if remotes else "there is no remote to tell the repository"
    )
    raise InputError(f"{cause}. Give the pull request's URL or OWNER/NAME#N; GH_HOST or GITEA_URL names your own site.")
