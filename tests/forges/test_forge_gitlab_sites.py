"""Which GitLab is meant, where its token goes, and what its variables leave as it was. No connection is opened."""

import os
import pickle

import pytest

from decisis._core.errors import InputError
from decisis._forges.gitea import Gitea
from decisis._forges.github import GitHub
from decisis._forges.gitlab import GitLab
from decisis._forges.protocol import PullRef, Repo, Site
from decisis._forges.sites import configured_sites, is_clone_of, locate_pull, parse_repo
from decisis._forges.tokens import may_send_token_to, missing_token_advice, token_for
from decisis._pulls.bodies import _linked
from decisis._pulls.watch.state import WatchRecord, WatchRecords
from decisis._repo.origin import PullOrigin

LAB, HOSTED = GitLab().site_at("https://lab.test"), GitLab().site_at("https://gitlab.com")
COM, TEA = GitHub().public_site(), Gitea().site_at("https://tea.test")
SHOP = PullRef(Repo(LAB, "acme/web/team", "shop"), 7)
URL = "https://lab.test/acme/web/team/shop/-/merge_requests/7"
NAMED = {"GITLAB_URL": LAB.web, "GITLAB_TOKEN": "lab"}
JOB = {"CI_API_V4_URL": LAB.api, "CI_SERVER_URL": LAB.web, "CI_PROJECT_PATH": SHOP.repo.full_name}
ON_LAB = {"origin": "https://gitlab-ci-token:hunter2@lab.test/acme/web/team/shop.git"}


@pytest.fixture(autouse=True)
def no_programs(home, tmp_path):
    os.environ["PATH"] = str(tmp_path)


def test_a_url_has_subgroups():
    assert locate_pull(URL, {}) == locate_pull(f"{URL}/diffs#note_3", {}) == pickle.loads(pickle.dumps(SHOP))
    assert (SHOP.url, SHOP.head_ref, str(SHOP)) == (URL, "refs/merge-requests/7/head", "acme/web/team/shop!7")
    assert PullOrigin(URL, "acme/web/team", "shop", 7, "", "", "", None).repository_url == SHOP.repo.url


@pytest.mark.parametrize("variables", [NAMED, {"GITLAB_URL": "lab.test/api/v4/"}, JOB, {"CI_SERVER_URL": LAB.web}])
@pytest.mark.parametrize("remote", ["git@lab.test:acme/web/team/shop.git", ON_LAB["origin"]])
def test_a_merge_request_as_people_name_it(variables, remote):
    os.environ.update(variables)
    remotes = {"origin": remote}
    assert {locate_pull(text, remotes) for text in ("7", "!7", "#7", "acme/web/team/shop!7")} == {SHOP}
    assert locate_pull("acme/web/team/shop!7", {}) == locate_pull("acme/web/team/shop#7", {}) == SHOP
    assert parse_repo(remote) == parse_repo("acme/web/team/shop") == SHOP.repo
    assert is_clone_of(remotes, SHOP.repo) and not is_clone_of(remotes, Repo(LAB, "team", "shop"))


def test_a_site_under_a_path_is_told_from_a_group():
    os.environ.update(NAMED, GITLAB_URL="https://lab.test/acme")
    repo = Repo(configured_sites()[0], "web/team", "shop")
    assert locate_pull(URL, {}).repo == locate_pull("7", {"origin": "git@lab.test:web/team/shop"}).repo == repo
    link = "](https://lab.test/acme/web/team/rules/-/blob/aaaaaaaaaaaa/a.md#L3)"
    assert _linked("lab.test/acme/web/team/rules@aaaaaaaaaaaa/a.md:3", repo.site).endswith(link)
    assert _linked("lab.test/web/team/rules@aaaaaaaaaaaa/a.md:3", repo.site).endswith(link)


def test_a_job_may_reach_the_api_under_another_address():
    os.environ.update(JOB, CI_API_V4_URL="http://inside:8080/api/v4", **NAMED)
    assert configured_sites() == [site := Site(GitLab(), LAB.web, "http://inside:8080/api/v4")]
    assert locate_pull(URL, {}).repo.site == site and token_for(site) == "lab"


@pytest.mark.parametrize("remotes", [{}, {"origin": "https://lab.test/me/shop.git"}])
def test_in_a_forks_job_the_number_is_of_the_parent(remotes):
    os.environ.update(JOB, CI_PROJECT_PATH="me/shop", CI_MERGE_REQUEST_PROJECT_PATH=SHOP.repo.full_name)
    assert locate_pull("7", remotes) == locate_pull("!7", remotes) == SHOP


@pytest.mark.parametrize(
    ("variables", "tokens"),
    [
        ({}, ["", "", "hub"]),
        ({"GITLAB_URL": LAB.web}, ["lab", "", "hub"]),
        ({"GITLAB_URL": "gitlab.com"}, ["", "lab", "hub"]),
        (JOB, ["lab", "", "hub"]),
        (JOB | {"GITLAB_URL": HOSTED.web}, ["", "lab", "hub"]),
    ],
)
def test_the_token_goes_to_the_one_site_that_is_named(variables, tokens):
    os.environ.update(variables, GITLAB_TOKEN="lab", GH_TOKEN="hub", CI_JOB_TOKEN="job")
    assert [token_for(site) for site in (LAB, HOSTED, COM)] == tokens
    assert not may_send_token_to(LAB, "https://other.test/a/b") and not may_send_token_to(LAB, "http://lab.test/a/b")


def test_errors_name_the_variable():
    assert missing_token_advice(HOSTED).endswith("set GITLAB_URL=https://gitlab.com and GITLAB_TOKEN.")
    for text in ("!7", "acme/shop!7", "acme/web/shop#7"):
        with pytest.raises(InputError, match="GITLAB_URL"):
            locate_pull(text, {"origin": "git@github.com:acme/shop"})
    os.environ["GITLAB_URL"] = "ftp://lab.test"
    with pytest.raises(InputError, match="GITLAB_URL is not a web address"):
        locate_pull("7", ON_LAB)


@pytest.mark.parametrize(
    "beside", [JOB, JOB | {"GITLAB_TOKEN": "lab"}, NAMED, {"GITLAB_URL": LAB.web}, {"GITLAB_URL": "git@lab.test:a/b"}]
)
@pytest.mark.parametrize(("variables", "site"), [({"GH_TOKEN": "hub"}, COM), ({"GITEA_URL": TEA.web}, TEA)])
def test_its_variables_leave_the_names_of_other_forges_as_they_are(beside, variables, site):
    os.environ.update(beside | variables)
    pull = PullRef(Repo(site, "acme", "shop"), 7)
    assert locate_pull("acme/shop#7", {}) == locate_pull("acme/shop#7", ON_LAB) == locate_pull(pull.url, ON_LAB) == pull
    assert locate_pull("7", ON_LAB | {"mirror": pull.repo.url}) == pull
    assert parse_repo("acme/shop") == pull.repo
    assert configured_sites() == [site, *[LAB] * ("GITLAB_TOKEN" in beside)]
    os.environ["GH_REPO"] = "acme/shop"
    assert locate_pull("7", ON_LAB) == pull


def test_with_no_token_a_jobs_own_clone_does_not_make_gitlab_the_site():
    os.environ.update(JOB)
    assert locate_pull("acme/shop#7", ON_LAB).repo.site == COM
    os.environ["GITEA_URL"] = TEA.web
    assert locate_pull("7", ON_LAB).repo == Repo(TEA, "team", "shop") and locate_pull("!7", ON_LAB) == SHOP


def test_a_short_name_is_gitlabs_only_if_no_other_forge_is_set_up():
    os.environ.update(NAMED)
    pull, alias = PullRef(Repo(LAB, "acme", "shop"), 7), {"origin": "work:acme/shop"}
    assert locate_pull("acme/shop#7", {}) == locate_pull("7", alias) == pull and parse_repo("acme/shop") == pull.repo
    assert locate_pull("acme/shop#7", {"origin": "git@github.com:me/other"}).repo.site == COM
    os.environ["GH_TOKEN"] = "hub"
    assert locate_pull("7", ON_LAB) == SHOP and locate_pull("!7", alias) == locate_pull("acme/shop!7", {}) == pull
    with pytest.raises(InputError, match="no remote"):
        locate_pull("7", alias)


@pytest.mark.parametrize("variable", ["GH_REPO", "GITHUB_REPOSITORY"])
def test_githubs_variables_name_a_repository_there_even_with_no_token_for_it(variable):
    os.environ.update(NAMED | {variable: "acme/shop"})
    assert locate_pull("7", ON_LAB) == PullRef(Repo(COM, "acme", "shop"), 7)


def test_a_watcher_remembers_a_merge_request_in_a_subgroup():
    records = WatchRecords.of(LAB, "reviewer")
    records.write(SHOP, record := WatchRecord(seen_dismissals=("a",)))
    assert (list(records.refs()), records.read(SHOP)) == ([SHOP], record)
