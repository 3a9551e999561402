"""GitLab's client against the stand-in, where it differs from the other forges."""

import os
import random
import re
import subprocess
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from decisis._forges.gitlab import GitLab
from decisis._forges.gitlab.markdown import defused
from decisis._forges.protocol import ForgeError, InlineComment, PositionError, RefusedError, ReviewState
from decisis._output.escape import fenced, markdown
from decisis._pulls.discussion import Discussion
from decisis._repo.diff import parse_diff

from support.gitlab_state import BOTS
from support.stand_in import StandIn

LINES = "".join(f"line {number}\n" for number in range(1, 31))
CHANGED = "top\n" + LINES.replace("line 5\n", "five\n").replace("line 25\n", "")


@pytest.fixture
def ref(repo, gitlab):
    gitlab.create_repo(repo.commit({"old.py": LINES, "gone.py": "a\nb\n"}), owner="acme/eu/web")
    repo.git("switch", "-qc", "topic")
    return gitlab.ref(gitlab.open_pull(repo.commit({"old.py": None, "gone.py": None, "new.py": CHANGED}), "topic"))


@pytest.fixture
def client(gitlab):
    with closing(gitlab.site.connect()) as client:
        yield client


def post(client, ref, *inline, blocks=False):
    return client.post_review(ref, client.pull(ref).head, "Summary", inline, blocks=blocks)


def test_positions_of_added_unchanged_and_removed_lines_in_a_renamed_file(gitlab, ref, client):
    places = [("new.py", 6, 6, 0), ("new.py", 4, 8, 0), ("new.py", 26, 26, 25), ("gone.py", 1, 1, 2)]
    post(client, ref, *(InlineComment(path, start, end, "Here", removed) for path, start, end, removed in places))
    positions = [each["position"] for each in gitlab.inline(ref.number)]
    assert [(each["old_path"], each["old_line"], each["new_path"], each["new_line"]) for each in positions] == [
        ("old.py", None, "new.py", 6),
        ("old.py", 7, "new.py", 8),
        ("old.py", 25, "new.py", None),
        ("gone.py", 2, "gone.py", None),
    ]
    assert [end["line_code"][40:] for end in positions[1]["line_range"].values()] == ["_3_4", "_7_8"]


def test_a_line_that_is_not_in_the_diff_is_named_before_anything_is_stored(gitlab, ref, client):
    with pytest.raises(PositionError) as caught:
        post(client, ref, InlineComment("new.py", 6, 6, "Good"), bad := InlineComment("new.py", 15, 15, "Bad"))
    assert caught.value.comment == bad and gitlab.writes == []


def test_a_comment_goes_on_a_patch_that_gitlab_collapses(repo, gitlab, ref, client):
    gitlab.push(repo.commit({"long.py": "a line of some length\n" * 1000}), "topic")
    post(client, ref, InlineComment("long.py", 1000, 1000, "Here"))
    assert [(each["path"], each["line"]) for each in gitlab.inline(ref.number)] == [("long.py", 1000)]


def test_the_merge_request_that_brought_a_commit_comes_first(repo, gitlab, ref, client):
    gitlab.close_pull(ref.number)
    first, release = gitlab.open_pulls(repo, "topic", 2)
    gitlab.close_pull(gitlab.open_pull(repo, "topic"))
    gitlab.merge(first)
    gitlab.merge(release)
    numbers = [each.ref.number for each in client.pulls_of(ref.repo, repo.git("rev-parse", "HEAD"))]
    assert len(numbers) == 4 and numbers[:2] == [first, release]


def test_git_uses_the_address_that_the_user_named_and_the_path_of_today(gitlab, ref, client):
    gitlab.external_origin = "https://elsewhere.test"
    gitlab.rename("acme/store")
    assert client.pull(ref).clone_url == f"{gitlab.web}/acme/store.git"


@pytest.mark.parametrize("seed", range(3))
def test_each_line_of_a_random_change_takes_a_comment_on_that_very_line(repo, gitlab, client, seed):
    chance, before, after = random.Random(seed), {}, {}
    for number, name in enumerate(["a b.py", "ü/ä#1.py", 'q"x.py', "-dash.py", "[x]*.py", "deep/er/%20.py"]):
        marks = ["", "-- ", "++ ", "@@ -1 +1 @@ ", "\\ ", "diff --git ", "\f", "\r", "\u2028"]
        old = [f"{chance.choice(marks)}file {number}, line {row}" for row in range(chance.randint(1, 30))]
        new = old.copy()
        for edit in range(chance.randint(1, 3)):
            at, added = chance.randint(0, len(new)), range(chance.randint(0, 2))
            new[at : at + chance.randint(0, 2)] = [f"{chance.choice(marks)}edit {edit}, {row}" for row in added]
        end, kind = chance.choice(["\n", "\r\n"]), chance.choice(["changed", "renamed", "added", "deleted"])
        old_text, new_text = ((end.join(rows) + chance.choice([end, ""])).encode() for rows in (old, new))
        before |= {} if kind == "added" else {name: old_text}
        after |= {name: None} if kind in ("renamed", "deleted") else {name: new_text}
        after |= {f"moved/{name}": new_text} if kind == "renamed" else {}
    gitlab.create_repo(repo.commit(before))
    repo.git("switch", "-qc", "topic")
    ref = gitlab.ref(gitlab.open_pull(repo.commit(after | {"image.png": b"\0\1"}), "topic"))
    patch = subprocess.check_output(["git", "diff", "-M30%", "main", "topic"], cwd=repo.root)
    lines = [(file.path, line) for file in parse_diff(patch) for hunk in file.hunks for line in hunk.lines]
    lines = chance.sample(lines, min(len(lines), 30))
    inline = [InlineComment(path, max(1, at.new - 1), at.new, "Here", at.old * (at.tag == "-")) for path, at in lines]
    post(client, ref, *inline)
    for (path, line), comment in zip(lines, gitlab.inline(ref.number), strict=True):
        position = comment["position"]
        old, new = position["old_line"], position["new_line"]
        assert (position["new_path"], old is None, new is None) == (path, line.tag == "+", line.tag == "-")
        assert new == line.new if new else old == line.old
        if old and new:
            assert before[position["old_path"]].split(b"\n")[old - 1] == after[path].split(b"\n")[new - 1]


def test_a_version_that_cannot_be_had_is_read_in_pages(gitlab, ref, client):
    gitlab.fail_next("GET", r"/versions/\d+$", 500, times=9)
    post(client, ref, InlineComment("new.py", 6, 6, "Here"))
    assert [each["line"] for each in gitlab.inline(ref.number)] == [6]


def test_the_discussion_is_read_once_and_afresh_with_a_bearer_token(gitlab, ref, client):
    assert Discussion.read(client, ref).comments == []
    review, before = post(client, ref), len(gitlab.requests)
    gitlab.say(ref.number, "author", "Hello")
    read = Discussion.read(client, ref)
    assert ([each.body for each in read.comments], read.reviews) == (["Hello"], [review])
    [request] = [each for each in gitlab.requests[before:] if each.path.endswith("/discussions")]
    assert request.headers["authorization"] == f"Bearer {gitlab.token()}"


def test_it_waits_for_a_diff_that_lags(gitlab, ref, client, monkeypatch):
    pull = gitlab.home.pulls[ref.number]
    head, pull.is_prepared = pull.refs.head_sha, False
    inline = [InlineComment("new.py", 6, 6, "Here")]
    with pytest.raises(ForgeError, match="not yet made the diff"):
        client.post_review(ref, head, "Summary", inline, blocks=False)
    assert gitlab.writes == []
    monkeypatch.setattr("decisis._forges.waiting.pause", lambda _: setattr(pull, "is_prepared", True))
    client.post_review(ref, head, "Summary", inline, blocks=False)
    assert [each["line"] for each in gitlab.inline(ref.number)] == [6]


def test_no_comment_goes_on_the_diff_of_another_push(repo, gitlab, ref, client):
    head = client.pull(ref).head
    gitlab.push(repo.commit({"new.py": f"more\n{CHANGED}"}), "topic")
    with pytest.raises(ForgeError, match="has moved"):
        client.post_review(ref, head, "Summary", [InlineComment("new.py", 6, 6, "Here")], blocks=False)
    assert gitlab.writes == []


def test_comments_come_from_all_pages_without_system_notes_and_bots_are_known(gitlab, ref, client):
    gitlab.page_size, gitlab.external_origin = 2, "https://elsewhere.test"
    gitlab.request_review(ref.number)
    for who in ("author", *BOTS):
        gitlab.say(ref.number, who, "Hello")
    found = [(each.author, each.is_by_bot) for each in client.comments(ref)]
    assert found == [("author", False), *((bot, True) for bot in BOTS)]


def test_write_access_is_inherited_and_starts_at_developer(gitlab, ref, client):
    logins = ["maintainer", "author", "reporter", "guest", "outsider"]
    assert [client.may_write(ref.repo, login) for login in logins] == [True, True, False, False, False]


def test_an_issue_that_not_all_may_read_is_not_read(gitlab, ref, client):
    assert client.issue(ref.repo, gitlab.open_issue("Hole", "Secret", confidential=True)) is None
    assert client.issue(ref.repo, number := gitlab.open_issue("Bug", "Plain"))
    gitlab.home.settings["issues_access_level"] = "private"
    with closing(gitlab.site.connect()) as later:
        assert later.issue(ref.repo, number) is None


def test_a_reply_to_our_review_does_not_make_it_a_block_and_nobody_can_forge_one(gitlab, ref, client):
    review = post(client, ref)
    gitlab.reply(ref.number, gitlab.reviews(ref.number)[0], "author", "Why?")
    gitlab.say(ref.number, "outsider", f"Mine\n\n<!-- decisis-review {review.commit} blocks -->")
    assert client.reviews(ref) == [review] and review.state is ReviewState.COMMENTED
    assert [each.author for each in client.comments(ref)] == ["author", "outsider"]


def test_a_project_that_has_moved_takes_comments_under_its_old_path(gitlab, ref, client):
    gitlab.rename("acme/store")
    post(client, ref, InlineComment("new.py", 6, 6, "Here"))
    assert len(gitlab.inline(ref.number)) == len(gitlab.reviews(ref.number)) == 1


@pytest.mark.parametrize("only_notes", [False, True])
def test_a_rate_limit_is_waited_out(gitlab, ref, client, pauses, only_notes):
    gitlab.throttle(after=0 if only_notes else 1, only_notes=only_notes)
    post(client, ref, InlineComment("new.py", 6, 6, "One"), InlineComment("new.py", 7, 7, "Two"))
    assert [each["body"] for each in gitlab.inline(ref.number)] == ["One", "Two"]
    assert len(gitlab.throttled) == len(pauses) == 1


@pytest.mark.parametrize("variables", [["GITLAB_TOKEN"], ["GITLAB_TOKEN", "CI_JOB_TOKEN"]])
def test_a_job_token_is_said_not_to_do(gitlab, ref, variables):
    os.environ.update(dict.fromkeys(variables, gitlab.token(scope="job")))
    with closing(gitlab.site.connect()) as client, pytest.raises(RefusedError, match="CI_JOB_TOKEN will not do"):
        client.pull(ref) if "CI_JOB_TOKEN" in variables else client.me()


@pytest.mark.parametrize(("method", "status"), [("GET", 302), ("POST", 307)])
def test_the_token_does_not_follow_a_redirect_to_another_site(gitlab, ref, client, method, status):
    with closing(StandIn()) as other, pytest.raises(ForgeError, match="not followed"):
        other.parse = gitlab.parse
        gitlab.fail_next(method, "merge_requests", status, headers={"Location": f"{other.origin}/api/v4/user"})
        post(client, ref)
    assert other.requests == []


@pytest.mark.parametrize("text", ["/merge", "/approve now", "  /close", "\r/merge", "/SHRUG"])
def test_no_quick_action_is_run_by_any_write(gitlab, ref, client, text):
    body = f"One\n\n{text}\n\nTwo\n{text}"
    client.post_review(ref, client.pull(ref).head, body, [InlineComment("new.py", 6, 6, body)], blocks=True)
    client.edit_comment(ref, client.post_comment(ref, text), body)
    client.reply(ref, client.comments(ref)[0], text)
    assert gitlab.quick_actions == [] and len(client.comments(ref)) == 3


@pytest.mark.parametrize(
    "reference",
    [
        *["@all", "@.x", "!12", "a/b!12", "#12", "%3", '%"Q 1"', "~bug", "$4", "&5", "SHOP-12", "0123abcd" * 2],
        *["[vulnerability:5]", "https://lab.test/a/b/-/issues/1"],
    ],
)
def test_a_reference_reads_the_same_and_is_none(reference):
    text = defused(markdown(f"See {reference} and `{reference}`."))
    before, code = re.fullmatch(r"See (.*) and <code>(.*)</code>\.", MarkdownIt().renderInline(text)).groups()
    assert "\u200b" in before and before.replace("\u200b", "") == code and defused(text) == text


@pytest.mark.parametrize("rows", [["/merge"], ["```", "/approve", "", "\t@all !1", "```"], ["// @all", "/* !1 */"]])
def test_code_stays_exactly_as_it_is_and_no_line_starts_with_a_command(rows):
    text = defused(f"One\n\n{fenced(rows, 'suggestion:-0+0')}\nTwo")
    [block] = [each for each in MarkdownIt().parse(text) if each.type == "fence"]
    assert (block.info, block.content) == ("suggestion:-0+0", "\n".join(rows) + "\n")
    assert not re.search(r"(?m)^/\w", text) and defused(text) == text


@pytest.mark.parametrize("text", ["](@all)", "    ```\n\n@all"])
def test_what_only_looks_like_a_link_or_a_fence_is_defused(text):
    assert "@all" not in defused(text)


def test_markers_and_links_stay():
    text = "<!-- decisis:x v1 /abcdef12+AB= -->\n\n[`a`](https://lab.test/a/b/-/blob/0123456789ab/ADR-1.md#L3)"
    assert defused(text) == text


def test_a_suggestion_spans_no_more_lines_than_gitlab_applies():
    tags = [GitLab().suggestion_tag(lines) for lines in (1, 101, 102)]
    assert tags == ["suggestion:-0+0", "suggestion:-100+0", ""]
