"""GitHub's own rules, and how the client takes limits, failures and strange replies."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from decisis._core.errors import InputError
from decisis._forges import transport
from decisis._forges.protocol import ForgeError, InlineComment, PositionError, RefusedError, UncertainError
from decisis._forges.sites import configured_sites, locate_pull

from support.github import ACTION, HANG_UP, GitHub

BEFORE = "".join(f"line {number}\n" for number in range(1, 31))
AFTER = BEFORE.replace("line 5\n", "five\n").replace("line 25\n", "twenty-five\n")


@pytest.fixture
def ref(repo, github):
    github.create_repo(repo.commit({"pay.py": BEFORE}), private=True)
    repo.git("switch", "-qc", "topic")
    return github.ref(github.open_pull(repo.commit({"pay.py": AFTER}), "topic"))


@pytest.fixture
def client(github):
    with closing(github.site.connect()) as client:
        yield client


@pytest.fixture
def elsewhere(tmp_path):
    with closing(GitHub(tmp_path / "elsewhere")) as other:
        yield other


def post(client, ref, *inline, body="Summary"):
    return client.post_review(ref, client.pull(ref).head, body, inline, blocks=False)


def queue(client, *repos):
    return [each.number for each in client.asking_for_review(repos)]


def test_lines_outside_one_hunk_store_nothing(github, ref, client):
    for place in [("pay.py", 15, 15), ("pay.py", 5, 25), ("pay.py", 1, 3), ("other.py", 1, 1)]:
        with pytest.raises(PositionError):
            post(client, ref, InlineComment("pay.py", 5, 5, "Good"), InlineComment(*place, "Bad"))
    with pytest.raises(ForgeError, match="too long") as caught:
        post(client, ref, InlineComment("pay.py", 5, 5, "x" * 65_537))
    assert type(caught.value) is ForgeError
    assert github.reviews(1) == github.inline(1) == []


def test_a_diff_too_large_for_the_api_is_left_to_git(github, ref, client):
    github.longest_diff = 5
    headers = {"Accept": "application/vnd.github.diff", "Authorization": f"Bearer {github.token()}"}
    assert httpx2.get(f"{github.web}/repos/acme/shop/pulls/1", headers=headers).status_code == 406
    assert client.pull(ref).head
    assert client.commentable_lines(ref) == {}


def test_rate_limits_are_waited_out_and_announced(github, ref, pauses):
    github.primary_limit("GET", "/pulls/1$", seconds=30)
    github.primary_limit("GET", "/pulls/1$", seconds=9, status=429)
    github.secondary_limit("POST", "/reviews", retry_after=7)
    github.secondary_limit("POST", "/reviews")
    announced = []
    with closing(github.site.connect(on_wait=lambda seconds, _: announced.append(seconds))) as client:
        post(client, ref)
    assert pauses == announced == [31, 10, 7, 120]
    assert len(github.reviews(1)) == 1


def test_waiting_is_bounded_and_a_limit_is_not_taken_for_a_refusal(github, ref, client, pauses):
    github.primary_limit("GET", "/issues/1", seconds=3000)
    with pytest.raises(ForgeError, match="Try again in 51 min"):
        client.issue(ref.repo, 1)
    github.secondary_limit("GET", "/user", retry_after=1, times=99)
    with pytest.raises(ForgeError, match="rate limit"):
        client.me()
    assert pauses == [1] * 5


@pytest.mark.parametrize("status", [502, HANG_UP])
def test_a_read_is_retried_and_a_post_never(github, ref, client, status):
    github.fail_next("GET", "/pulls/1$", status, times=3)
    github.fail_next("POST", "/reviews", status, after_storing=True)
    with pytest.raises(UncertainError):
        post(client, ref)
    assert len(github.writes) == len(client.reviews(ref)) == 1
    github.fail_next("GET", "/pulls/1$", status, times=4)
    with pytest.raises(ForgeError, match=r"GET .*/pulls/1: (502|no reply)"):
        client.pull(ref)


def test_a_post_that_never_left_is_not_uncertain(pauses):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        os.environ.update(GITHUB_API_URL=f"http://127.0.0.1:{deaf.getsockname()[1]}", GH_TOKEN="dummy")
        with closing(configured_sites()[0].connect()) as client, pytest.raises(ForgeError, match="no reply") as caught:
            client.post_comment(locate_pull("acme/shop#1", {}), "Hello")
    assert not isinstance(caught.value, UncertainError)


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(github):
    os.environ["HTTPS_PROXY"] = "gopher://me:hunter2@127.0.0.1:9"
    with pytest.raises(InputError, match="HTTPS_PROXY") as caught:
        github.site.connect()
    assert "hunter2" not in str(caught.value)


def test_strange_replies_are_clear_errors(github, ref, client, monkeypatch):
    for body, words in [(b"<html>Sign in</html>", "not JSON"), ([], "unexpected form"), ({}, "no valid `title`")]:
        github.fail_next("GET", "/pulls/1", 200, body=body)
        with pytest.raises(ForgeError, match=words):
            client.pull(ref)
    github.fail_next("POST", "/comments", 201, body=b"<html>")
    with pytest.raises(UncertainError):
        client.post_comment(ref, "Hello")
    github.fail_next("GET", "/pulls/1", 400, body={"message": f"bad {github.token()}\n\x1b[2J"})
    with pytest.raises(ForgeError, match=r"400 bad \[token\] \\x1b"):
        client.pull(ref)
    github.fail_next("GET", "/pulls/1", 302, headers={"Location": "//["}, times=4)
    with pytest.raises(ForgeError):
        client.pull(ref)
    github.faults.clear()
    monkeypatch.setattr(transport, "LARGEST_REPLY", 100)
    with pytest.raises(ForgeError, match="too large"):
        client.pull(ref)


def test_deleted_accounts_and_forks(github, ref, client):
    data = {
        "number": 1,
        "title": "T",
        "body": None,
        "user": None,
        "state": "open",
        "head": {"ref": "x", "sha": "a" * 40, "repo": None},
    }
    data["base"] = {"ref": "main", "sha": "b" * 40, "repo": {"full_name": "acme/shop"}}
    github.fail_next("GET", "/pulls/1$", 200, body=data)
    pull = client.pull(ref)
    assert (pull.author, pull.body, pull.is_from_fork) == ("ghost", "", True)
    github.say(1, None, "Gone")
    assert [each.author for each in client.comments(ref)] == ["ghost"]
    github.fail_next("GET", "/pulls/1$", 200, body=data | {"head": {"ref": "x", "sha": "--output=x"}})
    with pytest.raises(ForgeError, match=r"head\.sha"):
        client.pull(ref)


def test_the_token_follows_no_redirect_or_link_to_another_origin(github, ref, client, elsewhere):
    github.fail_next("GET", "/pulls/2", 301, headers={"Location": "/repos/acme/shop/pulls/1"})
    assert client.pull(github.ref(2)).branch == "topic"
    github.fail_next("GET", "/pulls/1", 302, headers={"Location": f"{elsewhere.web}/user"})
    with pytest.raises(ForgeError, match="not followed"):
        client.pull(ref)
    post(client, ref)
    github.fail_next("GET", "/reviews", 200, headers={"Link": f'<{elsewhere.web}/x?page=1>; rel="next"'}, body=[])
    assert len(client.reviews(ref)) == 1
    assert elsewhere.requests == []


def test_an_unconfigured_host_gets_no_token_and_no_netrc(github, elsewhere, repo, home):
    (home / ".netrc").write_text("machine 127.0.0.1 login someone password from-netrc\n")
    elsewhere.create_repo(repo.commit())
    ref = locate_pull(elsewhere.url(elsewhere.open_pull(repo, "main")), {})
    with closing(ref.repo.site.connect()) as client:
        assert (client.pull(ref).author, client.me(), client.git_header()) == ("author", "", None)
        with pytest.raises(ForgeError, match=r"404.*set GH_HOST"):
            client.pull(ref._replace(number=2))
        with pytest.raises(RefusedError, match="set GH_HOST"):
            client.post_comment(ref, "Hello")
    assert not any("authorization" in each.headers for each in elsewhere.requests)


@pytest.mark.parametrize("login", ["", "my-app[bot]"])
def test_an_actions_token_has_a_login_all_the_same(github, login):
    github.log_in(ACTION)
    os.environ["DECISIS_FORGE_LOGIN"] = login
    with closing(github.site.connect()) as client:
        assert client.me() == client.me() == (login or ACTION)
    assert len(github.requests) == 1


def test_every_request_names_the_api_version(github, ref, client):
    client.pull(ref), client.post_comment(ref, "Hello")
    asked = [each for each in github.requests if "/repos/" in each.path]
    assert [each.headers["x-github-api-version"] for each in asked] == ["2022-11-28"] * 2


def test_roles_and_what_cannot_be_told(github, ref, client):
    github.home.roles |= {"keeper": "maintain", "sorter": "triage"}
    assert (client.may_write(ref.repo, "keeper"), client.may_write(ref.repo, "sorter")) == (True, False)
    with pytest.raises(ForgeError, match="404"):
        client.may_write(ref.repo._replace(name="hidden"), "maintainer")
    github.fail_next("GET", "/permission", 403)
    with pytest.raises(RefusedError):
        client.may_write(ref.repo, "maintainer")


def test_threads_share_a_client_and_read_all_pages(github, ref, client):
    github.page_size = 5
    with ThreadPoolExecutor(4) as pool:
        posted = list(pool.map(lambda number: client.post_comment(ref, f"Comment {number}"), range(12)))
    assert client.comments(ref) == sorted(posted, key=lambda each: each.id)


def test_the_queue_goes_past_the_cap_of_the_search_while_reviews_are_posted(github, repo, ref, client, monkeypatch):
    monkeypatch.setattr("decisis._forges.github.client._SEARCH_CAP", 4)
    github.page_size, github.search_cap = 2, 4
    numbers = github.open_pulls(repo, "topic", 9)
    for number in reversed(numbers):
        github.request_review(number)
    assert queue(client, ref.repo) == numbers
    assert not github.seen("GET", "/search/issues")
    assert [post(client, each) and each.number for each in client.asking_for_review([])] == numbers
    assert queue(client) == []


def test_the_search_stands_in_where_teams_cannot_be_listed(github, repo, ref, client):
    github.request_review(1, team=True)
    github.home.pulls[github.open_pull(repo, "topic")].asked_teams.add("others")
    assert queue(client, ref.repo) == [1]
    github.fail_next("GET", "/user/teams", 403)
    assert queue(client, ref.repo) == [1]


def test_the_stand_in_notices_what_the_description_does_not_allow(github, ref, shared_data):
    with httpx2.Client(base_url=github.web, headers={"Authorization": f"Bearer {github.token()}"}) as http:
        http.post("/repos/acme/shop/pulls/1/reviews", json={"event": "COMMENT", "body": "x", "commit_id": 1, "y": 2})
        http.get("/repos/acme/shop/pulls?limit=3")
    found, github.violations = " ".join(github.violations), []
    assert all(words in found for words in ["$.commit_id", "y is not described", "limit is not described"])
