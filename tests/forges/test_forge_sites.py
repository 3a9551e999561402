"""Which site is meant, and which token goes to it. Nothing here opens a connection."""

import os

import pytest

from decisis._core.errors import InputError
from decisis._forges.gitea import Gitea
from decisis._forges.github import GitHub
from decisis._forges.protocol import PullRef, Repo, Site
from decisis._forges.sites import configured_sites, is_clone_of, locate_pull, parse_repo
from decisis._forges.tokens import may_send_token_to, token_for

COM = Site(GitHub(), "https://github.com", "https://api.github.com")
GHE = Site(GitHub(), "https://ghe.test", "https://ghe.test/api/v3")
TEA = Site(Gitea(), "https://tea.test/git", "https://tea.test/git/api/v1")
BARE = Site(GitHub(), "http://127.0.0.1:9", "http://127.0.0.1:9")


def shop(site):
    return PullRef(Repo(site, "acme", "shop"), 7)


def runner(site):
    return {"GITHUB_API_URL": site.api, "GITHUB_SERVER_URL": site.web}


@pytest.fixture(autouse=True)
def programs(home, tmp_path):
    """A PATH with no real `gh` on it."""
    os.environ["PATH"] = str(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("variables", "site"),
    [
        ({}, COM),
        (runner(COM), COM),
        ({"GITHUB_API_URL": COM.api}, COM),
        ({"GH_HOST": "GHE.test"}, GHE),
        (runner(GHE) | {"GH_HOST": "ghe.test"}, GHE),
        ({"GH_HOST": "acme.ghe.com"}, Site(GitHub(), "https://acme.ghe.com", "https://api.acme.ghe.com")),
        ({"GITEA_URL": "https://me:hunter2@tea.test:443/git/"}, TEA),
        (runner(TEA) | {"GITEA_URL": TEA.web}, TEA),
        ({"GITHUB_API_URL": TEA.api}, TEA),
        ({"GITHUB_API_URL": BARE.api}, BARE),
    ],
)
def test_the_site_that_the_variables_name(variables, site):
    os.environ.update(variables)
    assert configured_sites() == [site]
    assert parse_repo("acme/shop") == parse_repo(f"{site.web}/acme/shop.git") == shop(site).repo
    for text in ["acme/shop#7", *(shop(site).url + tail for tail in ["", "/files", "?w=1", "#issuecomment-3"])]:
        assert locate_pull(text, {}) == shop(site)


def test_two_sites_need_a_remote_or_a_url():
    os.environ.update(GH_HOST="ghe.test", GITEA_URL=TEA.web)
    with pytest.raises(InputError, match="set only one"):
        parse_repo("acme/shop")
    assert locate_pull("acme/shop#7", {"origin": "git@tea.test:me/other.git"}) == shop(TEA)


@pytest.mark.parametrize(
    "address",
    [
        "git@tea.test:acme/shop.git",
        "ssh://git@tea.test:2222/acme/shop",
        "https://me:hunter2@tea.test/git/acme/shop.git/",
        "work:acme/shop",
        "https://mirror.test/cache/acme/shop",
        "/srv/acme/shop.git",
    ],
)
def test_remotes_in_every_form(address):
    os.environ["GITEA_URL"] = TEA.web
    remotes = {"origin": address.replace("acme", "me"), "upstream": address}
    assert locate_pull("7", remotes) == locate_pull("#7", remotes) == shop(TEA)
    assert is_clone_of(remotes, Repo(TEA, "Acme", "Shop"))
    assert not is_clone_of(remotes, Repo(TEA, "acme", "other"))
    assert not is_clone_of(remotes, shop(COM).repo)


def test_with_no_usable_remote():
    with pytest.raises(InputError, match="GITEA_URL") as caught:
        locate_pull("7", {"origin": "https://me:hunter2@unknown.test/acme/shop"})
    assert "hunter2" not in str(caught.value)
    os.environ.update(GH_HOST="ghe.test", GH_REPO="ghe.test/acme/shop")
    assert locate_pull("7", {}) == shop(GHE)
    os.environ.update(runner(TEA), GITHUB_REPOSITORY="acme/shop")
    assert locate_pull("7", {}) == shop(TEA)


@pytest.mark.parametrize(
    "text",
    [
        *["1; rm x", "0", "-1", "", "#", "٣", "1\n2", "9" * 5000, "../x#1", "a/..#1", "-a/b#1", "a/b/c#1", "a/.git#1"],
        *["https://github.com/a/b", "https://github.com/a/../pull/1", "https://[/a/b/pull/1", "file:///a/b/pull/1"],
    ],
    ids=lambda text: text[:40],
)
def test_nonsense_is_an_input_error(text):
    with pytest.raises(InputError):
        locate_pull(text, {"origin": "git@github.com:acme/shop"})


@pytest.mark.parametrize(
    ("variables", "site"),
    [
        ({"GITHUB_API_URL": BARE.api}, BARE),
        (runner(GHE), COM),
        ({"GITHUB_API_URL": GHE.api, "GH_HOST": "ghe.test"}, COM),
        ({"GITHUB_API_URL": TEA.api}, COM),
    ],
)
def test_whose_api_a_github_com_url_uses(variables, site):
    os.environ.update(variables)
    assert locate_pull(shop(COM).url, {}) == shop(site)


@pytest.mark.parametrize(
    ("variables", "tokens"),
    [
        ({"GH_TOKEN": "a", "GITHUB_TOKEN": "b", "GITEA_TOKEN": "c", "GH_ENTERPRISE_TOKEN": "d"}, ["a", "", ""]),
        (runner(GHE) | {"GITHUB_TOKEN": "b"}, ["", "b", ""]),
        ({"GH_HOST": "ghe.test", "GH_TOKEN": "a"}, ["", "a", ""]),
        ({"GH_HOST": "ghe.test", "GH_TOKEN": "a", "GH_ENTERPRISE_TOKEN": "d"}, ["a", "d", ""]),
        ({"GITEA_URL": TEA.web, "GITHUB_TOKEN": "b"}, ["b", "", ""]),
        ({"GITEA_URL": TEA.web, "GITEA_TOKEN": "c\n"}, ["", "", "c"]),
        (runner(TEA) | {"GH_TOKEN": "a", "GITHUB_TOKEN": "b"}, ["", "", "b"]),
    ],
)
def test_a_token_goes_to_one_site(variables, tokens):
    os.environ.update(variables)
    assert [token_for(locate_pull(shop(site).url, {}).repo.site) for site in (COM, GHE, TEA)] == tokens


def test_gh_is_asked_for_the_host_without_another_hosts_token(programs):
    (programs / "gh").write_text('#!/bin/sh\necho "${GITHUB_TOKEN:-stored-for-$4}"\n')
    (programs / "gh").chmod(0o755)
    assert token_for(GHE) == ""
    os.environ.update(runner(GHE), GITHUB_TOKEN="enterprise")
    assert token_for(COM) == "stored-for-github.com"


def test_a_garbled_token_is_not_shown():
    os.environ["GH_TOKEN"] = "hunter2\nX: y"
    with pytest.raises(InputError, match="GH_TOKEN") as caught:
        token_for(COM)
    assert "hunter2" not in str(caught.value)


def test_where_git_may_take_the_token():
    assert may_send_token_to(COM, "https://github.com:443/acme/shop.git")
    others = ["http://github.com/a/b", "https://github.com:8443/a/b", "https://github.com@x.test/", "github.com:a/b"]
    assert not any(may_send_token_to(COM, url) for url in [*others, "https://x.test\\@github.com/", "ext::sh"])
    assert not may_send_token_to(BARE, f"{BARE.web}/a/b")
    os.environ["GITHUB_API_URL"] = BARE.api
    assert may_send_token_to(BARE, f"{BARE.web}/a/b")
