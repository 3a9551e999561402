"""Which site, repository and pull request the user means. No error repeats an address: it can hold a password."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from decisis._core.errors import InputError
from decisis._forges.addresses import Address, from_env, parse_address, url_from_env
from decisis._forges.gitea import Gitea
from decisis._forges.github import GitHub
from decisis._forges.gitlab import GitLab
from decisis._forges.protocol import Forge, PullRef, Repo, Site
from decisis._repo.git import Repository

_FIRST: list[Forge] = [GitHub(), Gitea()]
"""The first one's public site is meant where nothing names another."""
_LAST: list[Forge] = [GitLab()]
"""Its variables are often set for other programs, so it is meant only as `_forges_meant` says."""
FORGES = [*_FIRST, *_LAST]

Remotes = Mapping[str, str]
"""A clone's remotes: their addresses by their names."""

_NAME = re.compile(r"(?!\.$)(?!.*\.\.)[A-Za-z0-9_.-]{1,100}")
_NUMBER = re.compile(r"[1-9][0-9]{0,9}")
_PULL_USAGE = "--pr takes N, OWNER/NAME#N or its URL; for a merge request also !N or GROUP/NAME!N"
_REPO_USAGE = "name a repository as OWNER/NAME or by its URL"


def locate_pull(pr: str, remotes: Remotes) -> PullRef:
    """The pull request that `--pr` names."""
    pr = pr.strip()
    if "://" in pr:
        return _pull_at(parse_address(pr))
    if not (match := re.fullmatch(rf"(?:(.*)([#!]))?({_NUMBER.pattern})", pr)):
        raise InputError(_PULL_USAGE)
    full_name, sign, number = match.groups()
    forges = _LAST if sign == _LAST[0].pull_sign else _forges_meant(full_name, remotes)
    if not full_name:
        return PullRef(_current_repo(remotes, forges), int(number))
    here = next((repo.site for repo in repos_among(remotes) if repo.site.forge in forges), None)
    return PullRef(_repo_named(full_name, here, forges, _PULL_USAGE), int(number))


def _forges_meant(full_name: str | None, remotes: Remotes) -> list[Forge]:
    """A bare number is of the clone or the job. Any other name is GitLab's only if no other forge can be meant."""
    if full_name and full_name.count("/") > 1:
        return _LAST
    here = [repo.site for repo in repos_among(remotes)]
    if any(site.forge in _FIRST for site in here) or (not full_name and _repo_in_environment(_FIRST)):
        return _FIRST
    if not full_name and (here or from_env(_LAST[0].ci.repo)):
        # With no token for it, the clone is taken for a mirror of the site that is named.
        return _FIRST if named_sites(_FIRST) and not any(map(_has_token_set, here)) else _LAST
    return _FIRST if configured_sites()[0].forge in _FIRST else _LAST


def forge_of_pull(url: str) -> Forge:
    """By the form of a pull request's URL alone."""
    return next((forge for forge in FORGES if re.search(rf"/{forge.pull_path}/\d+(?:#|$)", url)), FORGES[0])


def parse_repo(text: str, forges: Sequence[Forge] = ()) -> Repo:
    text = text.strip()
    if ":" not in text:
        return _repo_named(text, None, forges or _forges_meant(text, {}), _REPO_USAGE)
    address = parse_address(text)
    if not _are_repo_names(address.segments[-2:]):
        raise InputError(_REPO_USAGE)
    if repo := _repo_at(address):
        return repo
    raise InputError(f"that is no repository of a configured site: {_REPO_USAGE}, and set {_site_variables(FORGES)}.")


def named_sites(forges: Sequence[Forge] = ()) -> dict[str, Site]:
    """The sites in the environment, by the variable that names each. That of a CI job comes first.

    Unless its forge is asked for, a bad address of the last is passed over: it may suit another program.
    """
    if not forges:
        with suppress(InputError):
            return named_sites(_FIRST) | named_sites(_LAST)
        return named_sites(_FIRST)
    in_ci = {forge.ci.api: site for forge in forges if (site := forge.site_in_ci())}
    named = dict(in_ci)
    for forge in forges:
        if web := url_from_env(forge.site_variable):
            site = forge.site_at(web)
            # Two variables that name one site do not make two sites.
            same = (other for other in in_ci.values() if other.web == site.web or other.api == site.api)
            named[forge.site_variable] = next(same, site)
    return named


def configured_sites() -> list[Site]:
    """The sites that the environment names, or else the public one. GitLab counts only with its token."""
    last = [site for site in dict.fromkeys(named_sites().values()) if site.forge in _LAST and _has_token_set(site)]
    first = _sites_of(_FIRST)
    is_used = not last or named_sites(_FIRST) or _has_token_set(first[0]) or first[0].forge.stored_token(first[0])
    return first + last if is_used else last


def _sites_of(forges: Sequence[Forge]) -> list[Site]:
    return list(dict.fromkeys(named_sites(forges).values())) or list(filter(None, [forges[0].public_site()]))


def _only_site(forges: Sequence[Forge], error_message: str) -> Site:
    sites = _sites_of(forges)
    if not sites:
        raise InputError(
            f"with `!` or a subgroup, name the site in {_site_variables(forges)}. Otherwise, {error_message}."
        )
    if len(sites) > 1:
        names = [forge.ci.api for forge in forges if forge.ci.api] + [forge.site_variable for forge in forges]
        raise InputError(
            f"several sites are configured ({', '.join(site.web for site in sites)}). "
            f"Give a full URL, or set only one of {_join_names(names, 'and')}."
        )
    return sites[0]


def _has_token_set(site: Site) -> bool:
    return any(map(from_env, site.forge.token_variables(site, named_sites())))


def remotes_of(clone: Repository | None) -> dict[str, str]:
    """As they are written in the config, where `insteadOf` may send them elsewhere."""
    rows = clone.git.names("config", "-z", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1)) if clone else []
    return {key[len("remote.") : -len(".url")]: url for key, _, url in (row.partition("\n") for row in rows)}


def repos_among(remotes: Remotes) -> list[Repo]:
    """The remotes' repositories that are on a known site, `upstream` first. Nothing is guessed."""
    repos = [repo for address in _addresses(remotes) if (repo := _repo_at(address))]
    return sorted(repos, key=lambda repo: repo.site.forge in _LAST)


def is_clone_of(remotes: Remotes, repo: Repo) -> bool:
    forges = _FIRST if repo.site.forge in _FIRST else _LAST
    return any(
        found and found.site == repo.site and found.full_name.lower() == repo.full_name.lower()
        for address in _addresses(remotes)
        for found in (_repo_at(address) or _repo_on_only_site(address, forges), _repo_on(repo.site, address))
    )


def _pull_at(address: Address) -> PullRef:
    parts = address.segments
    for end in range(2, len(parts)):
        for forge in FORGES:
            after = end + len(words := tuple(forge.pull_path.split("/")))
            if parts[end:after] == words and after < len(parts) and _NUMBER.fullmatch(parts[after]):
                return PullRef(_repo_of_pull(address._replace(segments=parts[:end]), forge), int(parts[after]))
    raise InputError(_PULL_USAGE)


def _repo_of_pull(address: Address, forge: Forge) -> Repo:
    """A site that is not known is taken to be of the forge whose URLs look like this."""
    if address.is_web and all(map(_NAME.fullmatch, address.segments)):
        guess = forge.site_at(address._replace(segments=address.segments[: -forge.repo_depth]).url)
        if repo := _repo_at(address) or _repo_from_last_segments(guess, address):
            return repo
    raise InputError(_PULL_USAGE)


def _current_repo(remotes: Remotes, forges: Sequence[Forge]) -> Repo:
    known = (repo for repo in repos_among(remotes) if repo.site.forge in forges)
    guessed = (_repo_on_only_site(address, forges) for address in _addresses(remotes)[:1])
    if repo := next(known, None) or _repo_in_environment(forges) or next(guessed, None):
        return _base_repo_in_ci(repo) or repo
    named_sites(FORGES)  # A bad address may be the cause.
    cause = (
        "no remote of this clone is on a configured site" if remotes else "there is no remote to tell the repository"
    )
    names = f"the {forges[0].pull_noun}'s URL or OWNER/NAME{forges[0].pull_sign}N"
    raise InputError(f"{cause}. Give {names}, or name its site in {_site_variables(forges)}.")


def _repo_in_environment(forges: Sequence[Forge]) -> Repo | None:
    for forge in forges:
        if full_name := from_env(forge.ci.repo) or from_env(forge.ci.base_repo):
            site = named_sites().get(forge.ci.api)
            return _repo_named(full_name, site, forges, f"{forge.ci.repo} must be OWNER/NAME")
    return next((parse_repo(text, forges) for forge in forges if (text := forge.default_repo())), None)


def _base_repo_in_ci(repo: Repo) -> Repo | None:
    """In a fork's job, a number is that of a pull request of the repository that it was forked from."""
    ci = repo.site.forge.ci
    is_the_jobs = repo.site == named_sites().get(ci.api) and repo.full_name == from_env(ci.repo)
    return _repo(repo.site, from_env(ci.base_repo).split("/")) if is_the_jobs else None


def _repo_named(full_name: str, site: Site | None, forges: Sequence[Forge], error_message: str) -> Repo:
    segments = full_name.split("/")
    if _are_repo_names(segments) and (repo := _repo(site or _only_site(forges, error_message), segments)):
        return repo
    raise InputError(error_message)


def _repo_at(address: Address) -> Repo | None:
    """None unless it is on a site that is named or public."""
    for site in named_sites().values():
        if repo := _repo_on(site, address):
            return repo
    for forge in FORGES:
        if address.host in forge.public_hosts and (public := forge.site_of_public_hosts()):
            return _repo(public, address.segments) if address.is_web else _repo_from_last_segments(public, address)
    return None


def _repo_on(site: Site, address: Address) -> Repo | None:
    web = parse_address(site.web)
    if address.host != web.host:
        return None
    # Over ssh, the port and the sub-path are not those of the web.
    if not address.is_web:
        return _repo_from_last_segments(site, address)
    sub_path, rest = address.segments[: len(web.segments)], address.segments[len(web.segments) :]
    return _repo(site, rest) if (address.port, sub_path) == (web.port, web.segments) else None


def _repo_on_only_site(address: Address, forges: Sequence[Forge]) -> Repo | None:
    """With one site named, a remote on a mirror or under an alias is taken to be of that site."""
    sites = set(named_sites(forges).values())
    return _repo_from_last_segments(sites.pop(), address) if len(sites) == 1 else None


def _repo_from_last_segments(site: Site, address: Address) -> Repo | None:
    return _repo(site, address.segments[-site.forge.repo_depth :])


def _repo(site: Site, segments: Sequence[str]) -> Repo | None:
    if len(segments) > site.forge.repo_depth or not _are_repo_names(segments):
        return None
    return Repo(site, "/".join(segments[:-1]), segments[-1].removesuffix(".git"))


def _are_repo_names(segments: Sequence[str]) -> bool:
    if len(segments) < 2 or segments[0].startswith("-"):
        return False
    return all(map(_NAME.fullmatch, [*segments[:-1], segments[-1].removesuffix(".git")]))


def _addresses(remotes: Remotes) -> list[Address]:
    """In a fork's clone, pull requests are those of `upstream`."""
    names = sorted(remotes, key=lambda name: (name != "upstream", name != "origin"))
    return [address for name in names if _are_repo_names((address := parse_address(remotes[name])).segments[-2:])]


def _site_variables(forges: Sequence[Forge]) -> str:
    return _join_names((forge.site_variable for forge in (*forges, *_LAST)), "or") + " (also for gitlab.com)"


def _join_names(names: Iterable[str], last_word: str) -> str:
    *most, last = dict.fromkeys(names)
    return f"{', '.join(most)} {last_word} {last}" if most else last
