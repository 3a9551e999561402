"""What has the shape of a key, and which site the settings name."""

import os

import pytest

from decisis._core.errors import InputError
from decisis._tickets.keys import Mention, mentions_in, mentions_in_branch
from decisis._tickets.sites import ticket_sites


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("[SHOP-12] Round up (OPS-3, SHOP-4).", ["SHOP-12", "OPS-3", "SHOP-4"]),
        ("_SHOP-12_ and *A2-1*: SHOP-5-final", ["SHOP-12", "A2-1", "SHOP-5"]),
        ("これはSHOP-12を直す", ["SHOP-12"]),
        ("James-4099 shop-1: feature/SHOP-12_x", ["JAMES-4099", "SHOP-1", "SHOP-12"]),
        ("CVE-2024-1 ADR-0007 eu-web-2 NODE-18.2 SHOP-12b SHOP-", []),
        ("[it](https://j.test/browse/shop-1?focus=OPS-2)", ["SHOP-1"]),
        ("https://j.test/jira/software/projects/SHOP/boards/1?selectedIssue=SHOP-7.", ["SHOP-7"]),
        ("https://linear.test/acme/issue/ENG-7/like-ENG-8 https://wiki.test/SHOP-1", ["ENG-7"]),
    ],
)
def test_keys_in_a_text(text, keys):
    assert [each.key for each in mentions_in(text)] == keys


@pytest.mark.parametrize(
    ("branch", "key"),
    [
        ("ann/shop-12-3d-view", "SHOP-12"),
        ("feature/SHOP-12_paging", "SHOP-12"),
        ("fix_shop-12", "SHOP-12"),
        ("fix-2-my_app-3", "MY_APP-3"),
        ("workshop-12", None),
        ("shop-1.2", None),
    ],
)
def test_keys_in_a_branch(branch, key):
    found = (each.key_among({"SHOP", "MY_APP"}) for each in mentions_in_branch(branch))
    assert next(filter(None, found), None) == key


def test_a_link_is_to_one_site():
    links = ["http://J.test/jira/browse/A-1", "https://j.test/jira2/browse/A-1", "https://j.test.x/jira/browse/A-1"]
    assert [Mention("A-1", url).is_link_to("https://j.test/jira") for url in links] == [True, False, False]


def configured(home, text):
    (home / "config/decisis").mkdir(parents=True, exist_ok=True)
    (home / "config/decisis/config.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    return [(site.web, site.api) for site in ticket_sites()]


@pytest.mark.parametrize(
    ("text", "web", "api"),
    [
        ("jira: jira.acme.test/jira/", "https://jira.acme.test/jira", None),
        ("jira:\n  url: https://a.atlassian.net/jira/boards/1\n  email: a@b.test", "https://a.atlassian.net", None),
        (
            "jira: {url: a.atlassian.net, api: gate.test/ex/jira/1}",
            "https://a.atlassian.net",
            "https://gate.test/ex/jira/1",
        ),
        ("jira: {url: 'http://a.atlassian.net', email: a@b.test}", "https://a.atlassian.net", None),
        ("jira: https://j.test/browse/SHOP-1", "https://j.test", None),
        ("jira: https://j.test/jira/software/c/projects/SHOP/boards/1", "https://j.test", None),
        ("jira: https://j.test/jira/secure/Dashboard.jspa", "https://j.test/jira", None),
        ("jira: https://j.test/issues/projects/SHOP/summary", "https://j.test/issues", None),
        ("jira: https://rest.test/rest/api/2", "https://rest.test", None),
        ("linear: https://linear.app/acme/team/ENG", "https://linear.app/acme", "https://api.linear.app/graphql"),
    ],
)
def test_where_a_token_would_go(home, text, web, api):
    assert configured(home, text) == [(web, api or web)]


def test_a_site_in_variables_takes_nothing_from_the_file_and_other_tools_variables_name_none(home):
    os.environ.update(JIRA_URL="https://other.test", JIRA_API_TOKEN="x", LINEAR_API_KEY="y")
    assert configured(home, "jira:\n") == []
    os.environ["DECISIS_JIRA_URL"] = "https://job.test"
    assert configured(home, "jira: {url: a.test, api: gate.test}") == [("https://job.test", "https://job.test")]
    os.environ["DECISIS_JIRA_PUBLISH"] = "perhaps"
    with pytest.raises(InputError, match="DECISIS_JIRA_PUBLISH must be true or false"):
        ticket_sites()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jira: a.atlassian.net", "jira.email is missing"),
        ("jira: {url: a.test, token: hunter2}", "the token goes in JIRA_API_TOKEN"),
        ("jira: {url: 'ftp://me:hunter2@a.test'}", "jira.url must be a web address"),
        ("jira: {url: a.test, projects: [SHOP-1]}", "jira.projects must be keys"),
        ("jira: {email: a@b.test}", "jira.url is missing"),
        ("linear: acme", "linear.url must be a web address"),
        ("linear: https://api.linear.app/graphql", "must be that of your workspace"),
    ],
)
def test_bad_settings_name_their_cause(home, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        configured(home, text)
    assert "hunter2" not in str(error.value)
