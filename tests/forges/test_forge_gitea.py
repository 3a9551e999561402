"""Where Gitea differs from GitHub, against the real one."""

import json
import os
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from decisis._forges.protocol import ForgeError, InlineComment, RefusedError
from decisis._forges.sites import configured_sites

LINES = "".join(f"line {number}\n" for number in range(1, 11))


@pytest.fixture
def ref(repo, gitea):
    gitea.create_repo(repo.commit())
    repo.git("switch", "-qc", "topic")
    return gitea.ref(gitea.open_pull(repo.commit({"pay.py": LINES}), "topic"))


@pytest.fixture
def client(gitea):
    with closing(gitea.site.connect()) as client:
        yield client


@pytest.fixture
def readers(gitea):
    """`outsider` is in a team that only reads, which Gitea lists among those who can be assigned."""
    units = dict.fromkeys(["repo.code", "repo.pulls"], "read")
    settings = {"name": "readers", "permission": "read", "includes_all_repositories": True, "units_map": units}
    team = gitea.api("POST", "/orgs/acme/teams", **settings)["id"]
    gitea.api("PUT", f"/teams/{team}/members/outsider")
    yield
    gitea.api("DELETE", f"/teams/{team}")


def post(client, ref, *bodies, blocks=False):
    inline = [InlineComment("pay.py", 5, 5, body) for body in bodies]
    return client.post_review(ref, client.pull(ref).head, "Summary", inline, blocks=blocks)


def draft(gitea, who, body):
    comments = [{"path": "pay.py", "new_position": 5, "body": body}]
    gitea.api("POST", "/repos/acme/shop/pulls/1/reviews", who, event="PENDING", body="Draft", comments=comments)


def writers(gitea, who):
    gitea.log_in(who)
    with closing(gitea.site.connect()) as client:
        logins = ["outsider", "maintainer", "reviewer", "author", "nobody"]
        return [login for login in logins if client.may_write(gitea.repo, login)]


def test_two_findings_on_one_line_number_keep_their_own_replies(gitea, repo, ref, client):
    post(client, ref, "A")
    gitea.reply(1, gitea.inline(1)[0], "author", "a1", by_api=True)
    gitea.push(repo.commit({"pay.py": "top\n" + LINES}), "topic")
    post(client, ref, "B")
    first, _, second = gitea.inline(1)
    gitea.reply(1, first, "maintainer", "a2")
    gitea.reply(1, second, "maintainer", "b1")
    gitea.reply(1, second, "reviewer", "b2", by_api=True)
    threads = {each.body: each.thread for each in client.comments(ref)}
    assert threads["A"] == threads["a1"] == threads["a2"] != threads["B"] == threads["b1"] == threads["b2"]


def test_what_a_failed_post_left_is_not_posted_twice(gitea, ref, client):
    draft(gitea, "reviewer", "Wrong")
    assert client.comments(ref) == client.reviews(ref) == []
    post(client, ref, "Wrong")
    assert [each["body"] for each in gitea.inline(1)] == ["Wrong"]


def test_a_persons_own_draft_is_neither_published_nor_deleted(gitea, ref, client):
    draft(gitea, "reviewer", "Half a thought")
    with pytest.raises(ForgeError, match="Submit or discard"):
        post(client, ref, "Wrong")
    assert [each["state"] for each in gitea.api("GET", "/repos/acme/shop/pulls/1/reviews")] == ["PENDING"]


def test_reviews_are_read_past_the_page_cap_and_past_a_hidden_draft(gitea, ref, client):
    draft(gitea, "maintainer", "Hidden")
    posted = [post(client, ref) for _ in range(7)]
    assert client.reviews(ref) == posted


def test_the_queue_is_read_past_the_page_cap(gitea, repo, ref, client):
    for name in "abcde":
        repo.git("branch", name)
        gitea.open_pull(repo, name)
    for number in range(1, 7):
        gitea.request_review(number)
    assert sorted(each.number for each in client.asking_for_review([])) == [1, 2, 3, 4, 5, 6]
    with pytest.raises(ForgeError, match="404"):
        client.asking_for_review([ref.repo._replace(name="misspelt")])


@pytest.mark.parametrize("who", ["reviewer", "maintainer"])
def test_a_lifted_block_no_longer_stops_the_merge(gitea, repo, ref, who):
    gitea.api("POST", "/repos/acme/shop/branch_protections", rule_name="main", block_on_rejected_reviews=True)
    gitea.log_in(who)
    with closing(gitea.site.connect()) as client:
        review = post(client, ref, "Wrong", blocks=True)
        with pytest.raises(AssertionError, match="requested changes"):
            gitea.merge(1)
        client.lift_block(ref, review, "Fixed")
        gitea.merge(1)
        pull = client.pull(ref)
    assert (pull.is_open, pull.branch, pull.base) == (False, "topic", repo.git("rev-parse", "main"))
    assert pull.merge_commit


def test_a_team_that_only_reads_may_not_write(gitea, repo, readers):
    gitea.create_repo(repo.commit(), private=True)
    assert writers(gitea, "reviewer") == writers(gitea, "maintainer") == ["maintainer", "reviewer", "author"]
    with pytest.raises(RefusedError, match="cannot tell whether outsider"):
        writers(gitea, "author")


def test_write_access_to_a_users_repository(gitea, repo):
    gitea.create_repo(repo.commit(), owner="maintainer")
    gitea.api("PUT", "/repos/maintainer/shop/collaborators/outsider", permission="read")
    assert writers(gitea, "reviewer") == ["maintainer", "reviewer", "author"]


def test_the_login_of_a_token_without_the_scope_is_not_guessed(gitea, gitea_server):
    os.environ["GITEA_TOKEN"] = gitea_server["narrow"]
    with closing(gitea.site.connect()) as client:
        with pytest.raises(RefusedError, match="read:user"):
            client.me()
        os.environ["DECISIS_FORGE_LOGIN"] = "reviewer"
        assert client.me() == "reviewer"


@pytest.mark.parametrize(
    ("version", "login"), [("1.25.0", "gitea-actions"), ("11.0.1+gitea-1.22.0", "forgejo-actions")]
)
def test_a_jobs_token_that_may_not_ask_is_the_servers_own_actions_user(version, login):
    """No Forgejo can be had, so this server is made up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = (200, {"version": version}) if self.path == "/api/v1/version" else (403, {"message": "No"})
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        os.environ.update(GITEA_URL=f"http://127.0.0.1:{server.server_port}", GITEA_TOKEN="dummy")
        with closing(configured_sites()[0].connect()) as client:
            assert client.me() == login
        server.shutdown()
