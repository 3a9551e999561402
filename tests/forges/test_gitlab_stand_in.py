"""The GitLab stand-in follows the rules in GitLab's source, and serves two real clients: python-gitlab and glab."""

import json
import os
import subprocess

import pytest
from gitlab import Gitlab, GitlabError

from support import outer
from support.gitlab_state import BOT, DEVELOPER

LINES = [f"line {number}\n" for number in range(1, 31)]
CHANGED = [*LINES[:2], "new a\n", "new b\n", *LINES[3:]]
"""Line 3 is removed, and 3 and 4 are added. The hunk ends with the old line 6, which is now 7."""
KEPT = "".join(f"kept {number}\n" for number in range(1, 21))


@pytest.fixture
def number(repo, gitlab):
    base = {"a.txt": "".join(LINES), "old.txt": KEPT, "same.txt": "only moved\n", "gone.txt": "gone\n"}
    gitlab.create_repo(repo.commit(base), owner="acme/pay/eu", private=True)
    repo.git("checkout", "-qb", "feature")
    repo.git("mv", "old.txt", "new.txt")
    repo.git("mv", "same.txt", "moved.txt")
    repo.git("rm", "-q", "gone.txt")
    repo.commit({"a.txt": "".join(CHANGED), "new.txt": KEPT + "added\n"})
    return gitlab.open_pull(repo, "feature", "Round the totals", "For the audit.")


def client(gitlab, who="reviewer", **options):
    return Gitlab(gitlab.web, gitlab.token(who, **options))


def project_of(gitlab, who="reviewer", **options):
    return client(gitlab, who, **options).projects.get(gitlab.home.path, lazy=True)


@pytest.fixture
def merge_request(gitlab, number):
    return project_of(gitlab).mergerequests.get(number)


def comment(merge_request, old_line=None, new_line=None, old_path="a.txt", new_path="a.txt", **more):
    place = {"old_path": old_path, "new_path": new_path, "old_line": old_line, "new_line": new_line}
    position = merge_request.diff_refs | {"position_type": "text"} | place | more
    return merge_request.discussions.create({"body": "Why?", "position": position})


def status_of(function, *args, **options):
    try:
        function(*args, **options)
    except GitlabError as error:
        return error.response_code
    return 200


def test_a_position_must_name_a_line_by_both_its_numbers(gitlab, number, merge_request):
    renamed = {"old_path": "old.txt", "new_path": "new.txt"}
    good = {
        "added": {"new_line": 3},
        "removed": {"old_line": 3},
        "unchanged": {"old_line": 4, "new_line": 5},
        "unchanged, outside the hunks": {"old_line": 30, "new_line": 31},
        "added to a renamed file": renamed | {"new_line": 21},
        "unchanged in a renamed file": renamed | {"old_line": 1, "new_line": 1},
        "of a deleted file": {"old_path": "gone.txt", "new_path": "gone.txt", "old_line": 1},
        "a range, which is not checked": {"new_line": 4, "line_range": {"start": {"line_code": "x", "new_line": 99}}},
    }
    bad = {
        "no line": {},
        "unchanged, with only its new number": {"new_line": 5},
        "unchanged, with only its old number": {"old_line": 4},
        "unchanged, with one number twice": {"old_line": 20, "new_line": 20},
        "added, with an old number": {"old_line": 3, "new_line": 3},
        "past the end": {"old_line": 31, "new_line": 32},
        "of a file that is not in the diff": {"old_path": "b.txt", "new_path": "b.txt", "new_line": 1},
        "of a file with no hunk": {"old_path": "same.txt", "new_path": "moved.txt", "old_line": 1, "new_line": 1},
        "unchanged, without the old name": {"old_path": "new.txt", "new_path": "new.txt", "old_line": 1, "new_line": 1},
        "a word for a number": {"new_line": "three"},
        "no commit": {"new_line": 3, "head_sha": ""},
        "a range with an unknown key": {"new_line": 4, "line_range": {"start": {"line": 3}}},
    }
    statuses = {name: status_of(comment, merge_request, **place) for name, place in (good | bad).items()}
    assert statuses == dict.fromkeys(good, 200) | dict.fromkeys(bad, 400)
    assert status_of(comment, merge_request, new_line=3, head_sha="f" * 40) == 500
    assert len(gitlab.inline(number)) == len(good)
    with pytest.raises(GitlabError, match=r'400 Bad request - Note {:line_code=>\["can\'t be blank"'):
        comment(merge_request, new_line=5)


def test_an_error_can_follow_a_stored_note(gitlab, number, merge_request):
    """Without its old name, a renamed file passes for a new one until the note is stored."""
    assert status_of(comment, merge_request, new_line=1, old_path="new.txt", new_path="new.txt") == 500
    gitlab.fail_next("POST", "/notes$", 502, after_storing=True, skip=1)
    assert [status_of(merge_request.notes.create, {"body": text}) for text in "abc"] == [200, 502, 200]
    assert [each.body for each in merge_request.notes.list()] == ["c", "b", "a", "Why?"]


def test_a_push_moves_a_thread_or_leaves_it_behind(repo, gitlab, number, merge_request):
    for place in [(None, 3), (None, 4), (3, None), (20, 21)]:
        comment(merge_request, *place)
    gitlab.push(repo.commit({"a.txt": "first\n" + "".join(CHANGED).replace("new b", "mended")}), "feature")
    # The client has not seen the push.
    comment(merge_request, None, 3)
    comment(merge_request, None, 4)

    head = repo.git("rev-parse", "HEAD")
    threads = [each.attributes["notes"] for each in merge_request.discussions.list() if not each.individual_note]
    places = [each[0]["position"] for each in threads]
    assert [(each["old_line"], each["new_line"], each["head_sha"] == head) for each in places] == [
        *[(None, 4, True), (None, 4, False), (3, None, True), (20, 22, True)],
        *[(None, 4, True), (None, 4, False)],
    ]
    [told] = [note for each in threads for note in each[1:]]
    assert told["system"] and told["type"] == "DiffNote" and told["body"].startswith("changed this line in [version 2")
    assert [each.head_commit_sha for each in merge_request.diffs.list()] == [head, merge_request.sha]


def test_a_thread_is_answered_edited_resolved_and_deleted(gitlab, number, merge_request):
    thread = comment(merge_request, new_line=3)
    first, answer = thread.attributes["notes"][0], thread.notes.create({"body": "Because."})
    thread.notes.update(answer.id, {"body": "Because of the audit."})
    thread.resolved = True
    thread.save()
    assert answer.position == first["position"]
    assert [(each["body"], each["resolved"]) for each in gitlab.inline(number)] == [
        ("Why?", True),
        ("Because of the audit.", True),
    ]

    def as_(who):
        return project_of(gitlab, who).mergerequests.get(number, lazy=True)

    own = as_("reporter").discussions.create({"body": "And the tax?"})
    assert status_of(as_("reporter").discussions.update, own.id, {"resolved": True}) == 403
    assert status_of(as_("author").discussions.update, thread.id, {"resolved": False}) == 200
    assert status_of(as_("author").notes.delete, answer.id) == 403
    merge_request.notes.delete(answer.id)
    assert [(each["body"], each["resolved"]) for each in gitlab.inline(number)] == [("Why?", False)]


def test_quick_actions_are_run_and_stripped(gitlab, number, merge_request):
    harmless = "```\n/close\n```\n\n> /close\n\n- item\n/close\n\n\\/close\n/usr/bin\n`a\n/close\nb`"
    note = merge_request.notes.create({"body": harmless + "\r\n"})
    assert (note.body, gitlab.quick_actions) == (harmless, [])
    assert merge_request.notes.create({"body": "Fine.\n/APPROVE\nReally."}).body == "Fine.\nReally."
    merge_request.notes.update(note.id, {"body": "<!-- a marker -->\n/close"})
    assert "id" not in merge_request.notes.create({"body": "/label ~bug"}).attributes
    assert [command for _, command in gitlab.quick_actions] == ["/APPROVE", "/close", "/label ~bug"]
    assert project_of(gitlab).mergerequests.get(number).state == "closed"
    assert merge_request.approvals.get().approved_by[0]["user"]["username"] == "reviewer"


@pytest.mark.parametrize("gitlab", ["/git/lab"], indirect=True)
def test_lists_come_in_pages(repo, gitlab, number):
    gitlab.open_pulls(repo, "feature", 104)
    listed = project_of(gitlab).mergerequests
    pages = listed.list(iterator=True)
    assert (pages.per_page, pages.total, pages.total_pages, pages.next_page) == (20, 105, 6, 2)
    assert [each.iid for each in pages] == list(range(105, 0, -1))
    assert len(listed.list(per_page=500, get_all=False)) == 100
    gitlab.most_counted = 100
    assert listed.list(iterator=True).total is None

    gitlab.request_review(7)
    everywhere = client(gitlab).mergerequests
    assert everywhere.list(reviewer_username="reviewer") == []
    [asked] = everywhere.list(reviewer_username="reviewer", scope="all", state="opened")
    assert asked.references["full"] == "acme/pay/eu/shop!7"


def test_a_long_patch_is_left_out_of_the_diffs_but_takes_comments(repo, gitlab, number):
    gitlab.push(repo.commit({"long.txt": "a line of some length\n" * 1000}), "feature")
    merge_request = project_of(gitlab).mergerequests.get(number)
    files = client(gitlab).http_list(f"/projects/{gitlab.home.id}/merge_requests/{number}/diffs")
    assert [(each["new_path"], each["diff"]) for each in files if each["collapsed"]] == [("long.txt", "")]
    version = merge_request.diffs.get(merge_request.diffs.list()[0].id)
    assert any(each["diff"].startswith("@@ -0,0 +1,1000 @@") for each in version.diffs)
    assert status_of(comment, merge_request, None, 1000, "long.txt", "long.txt") == 200


def test_a_page_is_cut_before_internal_notes_are_dropped(gitlab, number):
    gitlab.say(number, "maintainer", "Between us.", internal=True)
    gitlab.say(number, "author", "For all.")
    gitlab.home.is_private = False
    threads = project_of(gitlab, "outsider").mergerequests.get(number).discussions
    assert threads.list(per_page=1, page=1) == []
    assert [each.attributes["notes"][0]["body"] for each in threads.list(per_page=1, get_all=True)] == ["For all."]


def test_a_rate_limit_lasts_until_it_has_been_waited_out(gitlab, merge_request, pauses, monkeypatch):
    monkeypatch.setattr("gitlab.utils.time.sleep", pauses.append)
    gitlab.throttle(after=1, seconds=3600)
    assert [status_of(merge_request.notes.list, obey_rate_limit=False) for _ in range(3)] == [200, 429, 429]
    assert merge_request.notes.list() == []
    gitlab.throttle(seconds=3600, only_notes=True)
    assert merge_request.notes.create({"body": "At last."}).body == "At last."
    assert len(gitlab.throttled) == 4 and len(pauses) == 2


def test_what_each_token_may_do(gitlab, number):
    def statuses(**token):
        site, path = Gitlab(gitlab.web, **token), f"/projects/{gitlab.home.id}/merge_requests/{number}"
        reads = [status_of(site.http_request, "get", path + each) for each in ("", "/notes", "/discussions")]
        return [*reads, status_of(site.http_post, f"{path}/notes", post_data={"body": "Hello."})]

    assert statuses(private_token=gitlab.token()) == statuses(oauth_token=gitlab.token(BOT)) == [200] * 4
    assert statuses(private_token=gitlab.token(read_only=True)) == [200, 200, 200, 403]
    assert statuses(job_token=gitlab.token(scope="job")) == [200, 200, 401, 401]
    assert statuses(private_token=gitlab.token("outsider")) == [404] * 4
    assert statuses(private_token=gitlab.token("guest")) == [403, 404, 404, 404]
    gitlab.home.is_private = False
    assert statuses() == statuses(private_token=gitlab.token(scope="job")) == [200, 401, 401, 401]
    assert statuses(private_token="revoked") == [401] * 4
    assert statuses(private_token=gitlab.token("outsider")) == [200] * 4


def test_a_role_is_inherited_and_only_a_users_page_tells_a_bot(gitlab, number):
    site, project = client(gitlab), project_of(gitlab)
    [reviewer], [bot] = site.users.list(username="reviewer"), site.users.list(username=BOT)
    assert project.members_all.get(reviewer.id).access_level == DEVELOPER
    assert status_of(project.members.get, reviewer.id) == 404
    assert "bot" not in bot.attributes and site.users.get(bot.id).bot


def test_issues_have_their_own_numbers(gitlab, number):
    assert gitlab.open_issue("A leak", "The key is in the log.", confidential=True) == number
    assert project_of(gitlab).issues.get(number).confidential
    assert status_of(project_of(gitlab, "guest").issues.get, number) == 404


def test_a_renamed_project_can_be_read_but_not_written_by_its_old_path(gitlab, number):
    former = project_of(gitlab).mergerequests
    gitlab.rename("acme/store")
    assert former.get(number).web_url == f"{gitlab.web}/acme/store/-/merge_requests/{number}"
    assert status_of(former.get(number, lazy=True).notes.create, {"body": "Hello."}) == 405


def test_a_forks_head_is_fetched_from_the_target_and_its_jobs_from_the_fork(repo, gitlab, number):
    forked = gitlab.open_pull(repo.commit({"b.txt": "b\n"}), "feature", fork=True)
    url = gitlab.web.replace("//", f"//oauth2:{gitlab.token(read_only=True)}@") + "/acme/pay/eu/shop.git"
    assert repo.git("ls-remote", url, f"refs/merge-requests/{forked}/head").split()[0] == repo.git("rev-parse", "HEAD")

    run = gitlab.start_pipeline(forked)
    gitlab.add_job(run, "test", trace="flaky")
    gitlab.add_job(run, "test", trace="a.txt:3: wrong")
    assert project_of(gitlab).mergerequests.get(forked).pipelines.list() == []
    site, merge_request = client(gitlab, "author"), project_of(gitlab, "author").mergerequests.get(forked)
    [listed] = merge_request.pipelines.list()
    assert listed.project_id == merge_request.source_project_id != merge_request.project_id
    fork = site.projects.get(listed.project_id)
    [job] = fork.pipelines.get(listed.id).jobs.list(scope="failed")
    assert fork.jobs.get(job.id).trace() == b"a.txt:3: wrong"


def test_a_commit_leads_to_its_merge_request(gitlab, number, merge_request):
    gitlab.merge(number)
    for sha in (merge_request.sha, gitlab.home.tip("main")):
        [found] = project_of(gitlab).commits.get(sha).merge_requests()
        assert (found["iid"], found["state"]) == (number, "merged")


@pytest.mark.parametrize(
    ("path", "status", "error"),
    [
        ("/projects/1/merge_requests/one", 400, "merge_request_iid is invalid"),
        ("/projects/1/merge_requests?state=open&per_page=all", 400, "per_page is invalid, state does not have a valid"),
        ("/projects/1/merge_requests/9", 404, "404 Not found"),
        ("/projects/acme%2Fshop", 404, "404 Project Not Found"),
        ("/projects/acme/pay/eu/shop", 404, "404 Not Found"),
    ],
)
def test_a_wrong_request_fails_as_in_gitlab(gitlab, number, path, status, error):
    with pytest.raises(GitlabError, match=f"^{status}: {error}"):
        client(gitlab).http_get(path)
    assert len(gitlab.violations) == (error == "404 Not Found")
    gitlab.violations.clear()


@pytest.fixture
def glab(repo, gitlab, number, home):
    """It looks for no update and sends no telemetry. Its proxy for any other host is the stand-in, which would tell."""
    host, config = gitlab.web.removeprefix("http://"), home / "glab/config.yml"
    config.parent.mkdir()
    config.touch(0o600)
    config.write_text(json.dumps({"host": host, "hosts": {host: {"api_protocol": "http", "api_host": host}}}))
    environment = os.environ | {"GLAB_CONFIG_DIR": str(config.parent), "GITLAB_HOST": gitlab.web, "NO_COLOR": "1"}
    environment |= {"GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false"}
    environment |= {"HTTP_PROXY": gitlab.web, "HTTPS_PROXY": gitlab.web}
    program = outer.program("glab")

    def run(*args, stdin="", fails=False):
        options = {"cwd": repo.root, "env": environment, "input": stdin, "capture_output": True, "text": True}
        done = subprocess.run([program, *map(str, args)], **options)
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout

    yield run
    assert {each.headers["host"] for each in gitlab.requests} == {host}


def test_glab_lists_views_and_diffs(repo, gitlab, number, glab):
    gitlab.open_pulls(repo, "feature", 44)
    gitlab.say(number, "maintainer", "Which audit?")
    second_page = json.loads(glab("mr", "list", "--page", 2, "--output", "json"))
    assert [each["iid"] for each in second_page] == list(range(15, 0, -1))
    rows = glab("api", "projects/:fullpath/merge_requests?per_page=20", "--paginate", "--output", "ndjson")
    assert [json.loads(row)["iid"] for row in rows.splitlines()] == list(range(45, 0, -1))
    view = glab("mr", "view", number, "--comments")
    assert all(each in view for each in ("Round the totals", "For the audit.", "maintainer", "Which audit?"))
    diff = glab("mr", "diff", number)
    assert "-line 3\n+new a\n+new b\n" in diff and "--- old.txt\n+++ new.txt\n" in diff


def test_glab_comments_resolves_and_approves(gitlab, number, glab):
    path = f"projects/:fullpath/merge_requests/{number}"
    position = json.loads(glab("api", path))["diff_refs"] | {"position_type": "text"}

    def post(line, **options):
        body = {"body": "Why?", "position": position | {"old_path": "a.txt", "new_path": "a.txt", "new_line": line}}
        as_json = ["--input", "-", "--header", "Content-Type: application/json"]
        return glab("api", f"{path}/discussions", *as_json, stdin=json.dumps(body), **options)

    assert "must be a valid line code" in post(5, fails=True)
    glab("mr", "note", "resolve", number, json.loads(post(3))["id"])
    glab("mr", "note", number, "--message", "Thanks.")
    glab("mr", "approve", number)
    assert [(each["line"], each["resolved"]) for each in gitlab.inline(number)] == [(3, True)]
    assert [each["body"] for each in gitlab.conversation(number)] == ["Thanks."]
    assert [each["state"] for each in gitlab.reviews(number)] == ["approved"]


def test_glab_waits_out_a_rate_limit_and_reads_a_log(gitlab, number, glab):
    job = gitlab.add_job(gitlab.start_pipeline(number), "test", trace="a.txt:3: wrong\n")
    gitlab.throttle(seconds=1)
    assert "a.txt:3: wrong" in glab("ci", "trace", job.id)
    assert gitlab.throttled
