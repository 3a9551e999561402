"""Each method of the protocol, against the stand-ins for GitHub and GitLab, and against a real Gitea."""

import os
from contextlib import closing

import pytest

from decisis._forges.protocol import InlineComment, Issue, OwnPullError, RefusedError, ReviewState
from decisis._forges.sites import configured_sites, is_clone_of, locate_pull
from decisis._forges.tokens import may_send_token_to

from support.repo import Repo

ODD = "Ávila/pay ment.py"
BEFORE = "".join(f"line {number}\n" for number in range(1, 31))
AFTER = BEFORE.replace("line 5\n", "five\n").replace("line 25\n", "twenty-five\n")


@pytest.fixture
def change(repo, forge):
    forge.create_repo(repo.commit({"pay.py": BEFORE}), private=True)
    repo.git("switch", "-qc", "topic")
    return repo.commit({"pay.py": AFTER, ODD: "new\n", "logo.png": b"\0\1"})


@pytest.fixture
def ref(forge, change):
    return forge.ref(forge.open_pull(change, "topic", title="Pay", body="Fixes #9"))


@pytest.fixture
def client(forge):
    with closing(configured_sites()[0].connect()) as client:
        yield client


def post(client, ref, *inline, blocks=False):
    return client.post_review(ref, client.pull(ref).head, "Summary", inline, blocks=blocks)


def test_a_pull_request_is_found_and_read(forge, change, ref, client):
    remotes = {"origin": change.git("config", "remote.origin.url")}
    assert locate_pull(str(ref.number), remotes) == locate_pull(forge.url(ref.number), {}) == ref
    assert is_clone_of(remotes, ref.repo)
    pull = client.pull(ref)
    assert (pull.title, pull.body, pull.author, client.me()) == ("Pay", "Fixes #9", "author", "reviewer")
    assert [pull.head, pull.base] == change.git("rev-parse", "topic", "main").split()
    assert (pull.branch, pull.base_branch, pull.merge_commit) == ("topic", "main", None)
    assert (pull.is_open, pull.is_draft, pull.is_from_fork, pull.is_by_bot) == (True, False, False, False)
    assert client.commentable_lines(ref) == {"pay.py": [range(2, 9), range(22, 29)], ODD: [range(1, 2)]}
    forge.close_pull(ref.number)
    assert not client.pull(ref).is_open


def test_git_fetches_a_private_fork_with_the_header_only(forge, change, client, tmp_path):
    number = forge.open_pull(change, "topic", fork=True, draft=True)
    forge.push(change.commit({"more.py": "1\n"}), "topic")
    pull = client.pull(forge.ref(number))
    assert (pull.is_from_fork, pull.is_draft, pull.body) == (True, True, "")
    assert may_send_token_to(forge.site, pull.clone_url)
    os.environ["GIT_TERMINAL_PROMPT"] = "0"
    clone, fetch = Repo.create(tmp_path / "clone"), ["fetch", pull.clone_url, pull.ref.head_ref]
    with pytest.raises(AssertionError, match="Username"):
        clone.git(*fetch)
    clone.git("-c", f"http.extraHeader={client.git_header()}", *fetch)
    assert clone.git("rev-parse", "FETCH_HEAD") == pull.head == change.git("rev-parse", "topic")


def test_a_reply_joins_its_thread_and_can_be_taken_back(forge, ref, client):
    post(client, ref, InlineComment("pay.py", 5, 5, "<!-- decisis:finding v1 -->"))
    forge.reply(ref.number, forge.inline(ref.number)[0], "author", "Why?")
    forge.say(ref.number, "author", "And this?")
    before = client.comments(ref)
    for comment in before:
        if comment.author == "author":
            client.reply(ref, comment, f"<!-- decisis:answer v1 --> {comment.body}")
    asked = {comment.body: comment for comment in before}
    replies = [comment for comment in client.comments(ref) if "decisis:answer" in comment.body]
    assert len(replies) == 2
    for reply in replies:
        question = asked[reply.body.partition("--> ")[2]]
        assert (reply.author, reply.path) == ("reviewer", question.path)
        assert question.path is None or reply.thread == question.thread
        client.delete_comment(ref, reply)
        client.delete_comment(ref, reply)
    assert [comment.id for comment in client.comments(ref)] == [comment.id for comment in before]


def test_a_review_lands_on_its_lines(forge, ref, client):
    review = post(client, ref, InlineComment("pay.py", 4, 6, "Range"), InlineComment(ODD, 1, 1, "One"))
    assert client.reviews(ref) == [review]
    assert (review.author, review.body, review.state) == ("reviewer", "Summary", ReviewState.COMMENTED)
    assert review.commit == client.pull(ref).head
    expected = [("pay.py", 6, "Range"), (ODD, 1, "One")]
    assert [(each["path"], each["line"], each["body"]) for each in forge.inline(ref.number)] == expected
    assert [(each.path, each.line, each.body) for each in client.comments(ref)] == expected


def test_replies_stay_in_their_thread_across_a_push(forge, change, ref, client):
    post(client, ref, InlineComment("pay.py", 5, 5, "A"), InlineComment("pay.py", 25, 25, "B"))
    first, second = forge.inline(ref.number)
    forge.reply(ref.number, first, "author", "a1")
    forge.push(change.commit({"pay.py": "top\n" + AFTER.replace("five\n", "5\n", 1)}), "topic")
    forge.reply(ref.number, first, "maintainer", "a2")
    forge.reply(ref.number, second, "maintainer", "b1")
    threads = {each.body: each.thread for each in client.comments(ref)}
    assert threads["A"] == threads["a1"] == threads["a2"] != threads["B"] == threads["b1"]


def test_comments_are_posted_and_edited(forge, ref, client):
    forge.say(ref.number, "author", "Hello")
    mine = client.post_comment(ref, "First")
    client.edit_comment(ref, mine, "Second 認証")
    post(client, ref, InlineComment("pay.py", 5, 5, "Old"))
    client.edit_comment(ref, client.comments(ref)[-1], "New")
    assert [(each.author, each.body, each.path) for each in client.comments(ref)] == [
        ("author", "Hello", None),
        ("reviewer", "Second 認証", None),
        ("reviewer", "New", "pay.py"),
    ]
    stored = forge.conversation(ref.number)[1]
    assert (stored["id"], stored["author"], stored["body"]) == (mine.id, "reviewer", "Second 認証")
    assert mine.created_at.endswith("Z")


def test_a_block_is_lifted_without_approving_or_losing_comments(forge, ref, client):
    review = post(client, ref, InlineComment("pay.py", 5, 5, "Wrong"), blocks=True)
    assert review.state is ReviewState.BLOCKING
    client.lift_block(ref, review, "Fixed")
    client.lift_block(ref, review, "Fixed")
    assert [each.state for each in client.reviews(ref)] == [each["state"] for each in forge.reviews(ref.number)]
    assert [each.state for each in client.reviews(ref)] == [ReviewState.DISMISSED]
    assert [each.body for each in client.comments(ref)] == ["Wrong"]


def test_one_cannot_block_ones_own_pull_request(forge, change, client):
    ref = forge.ref(forge.open_pull(change, "topic", author="reviewer"))
    with pytest.raises(OwnPullError):
        post(client, ref, InlineComment("pay.py", 5, 5, "Wrong"), blocks=True)
    post(client, ref, InlineComment("pay.py", 5, 5, "Wrong"))
    assert len(forge.inline(ref.number)) == len(forge.reviews(ref.number)) == 1


def test_issues_and_write_access(forge, ref, client):
    assert client.issue(ref.repo, forge.open_issue("Bug", "It fails")) == Issue("Bug", "It fails")
    assert client.issue(ref.repo, 99) is None
    assert client.issue(ref.repo._replace(name="absent"), 1) is None
    logins = ["maintainer", "Author", "reviewer", "outsider", "nobody"]
    assert [client.may_write(ref.repo, login) for login in logins] == [True, True, True, False, False]


@pytest.mark.parametrize("team", [False, True])
def test_the_queue_holds_what_asks_for_a_review(forge, change, ref, client, team):
    change.git("branch", "draft"), change.git("branch", "unasked")
    draft = forge.open_pull(change, "draft", draft=True)
    forge.open_pull(change, "unasked")
    forge.request_review(draft, team), forge.request_review(ref.number, team)
    assert list(client.asking_for_review([ref.repo, ref.repo])) == list(client.asking_for_review([])) == [ref]
    forge.approve(ref.number)
    # On GitLab, a reviewer stays one.
    assert list(client.asking_for_review([ref.repo])) == [ref] * (forge.kind == "gitlab")
    assert [each.state for each in client.reviews(ref)] == [ReviewState.APPROVED]


def test_a_read_only_token_reads_and_is_refused_a_write(forge, ref):
    forge.log_in(read_only=True)
    with closing(forge.site.connect()) as client, pytest.raises(RefusedError, match="POST"):
        post(client, ref)


def test_a_wrong_token_is_refused_and_not_shown(forge):
    os.environ[f"{forge.kind.upper()}_TOKEN"] = "wrong-secret"
    with closing(forge.site.connect()) as client, pytest.raises(RefusedError, match="401") as caught:
        client.me()
    assert "wrong-secret" not in str(caught.value)
