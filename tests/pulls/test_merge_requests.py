"""What is particular to GitLab, through the commands."""

import json
import os
from contextlib import closing
from functools import partial

import pytest

from support.defects import BUGGY, PAGES, defect, finds
from support.gitlab_state import BOT
from support.learning import OUTAGE
from support.pulls import ONE_MENDED_ONE_SHIFTED, TWO_BREACHES, Proposal
from support.repo import everything_under
from support.samples import confirm
from support.stand_in import HANG_UP, StandIn, git

BOTH = [("pay.py", 2), ("pay.py", 6)]
MENDED = TWO_BREACHES.replace("float(", "Decimal(")


@pytest.fixture
def pull(repo, gitlab):
    return Proposal.open(repo, gitlab)


@pytest.fixture
def paging(repo, gitlab, server):
    server.on(verify=confirm)
    return Proposal.open(repo, gitlab, {"pages.py": BUGGY}, base={"pages.py": PAGES}, body="Closes #1 and #2")


def resolved(pull):
    return [each["resolved"] for each in pull.ours]


@pytest.mark.parametrize("gitlab", ["/git/lab"], indirect=True)
def test_a_private_fork_in_a_subgroup_of_a_site_under_a_path(repo, gitlab, home):
    gitlab.create_repo = partial(gitlab.create_repo, owner="acme/eu/web")
    pull = Proposal.open(repo, gitlab, fork=True, private=True)
    gitlab.log_in(BOT)
    assert repo.review("--pr", "acme/eu/web/shop!1", cwd="..").json["target"] == "acme/eu/web/shop!1"
    assert pull.send().json["inline"] == 2 and pull.places == BOTH
    writes = len(gitlab.writes)
    assert not pull.on_a_fresh_runner()["posted"] and len(gitlab.writes) == writes
    assert not any(os.environ["GITLAB_TOKEN"].encode() in data for data in everything_under(home).values())
    assert [note.type for note in gitlab.home.pulls[1].notes] == ["DiffNote", "DiffNote", None, None]


def test_a_public_merge_request_is_read_with_no_token_where_the_site_is_not_named(pull, gitlab):
    del os.environ["GITLAB_URL"]
    assert len(pull.repo.review("--pr", gitlab.url(1), cwd="..").places) == 2
    assert not any({"private-token", "authorization"} & each.headers.keys() for each in gitlab.requests)
    assert f"set GITLAB_URL={gitlab.web} and GITLAB_TOKEN" in pull.send().err


def test_git_does_not_take_the_token_to_where_it_is_redirected(pull, gitlab):
    with closing(StandIn()) as other:
        other.parse = gitlab.parse
        gitlab.fail_next("GET", "/info/refs", 302, headers={"Location": f"{other.origin}/a/b.git/info/refs"}, times=9)
        assert "cannot fetch acme/shop!1" in pull.repo.run("review", "--pr", gitlab.url(1), cwd="..").err
    assert other.requests == []


@pytest.mark.parametrize("stored", [1, 2, 3, 4])
def test_a_send_that_ends_after_any_write_is_completed_on_another_runner(pull, gitlab, stored):
    gitlab.fail_next("POST", "/(discussions|notes)$", 401, after_storing=True, skip=stored - 1)
    assert pull.review().code == 0 and pull.send().code == 2 and len(gitlab.writes) == stored
    pull.on_a_fresh_runner()
    [review] = pull.reviews
    assert pull.places == BOTH and "2 findings: 2 must fix" in review["body"] and "2 open" in pull.summary
    assert len(gitlab.writes) == 4


def test_a_finding_that_a_cut_off_send_posted_is_known_in_other_words(paging, gitlab, server):
    server.on(hunt=finds(defect()))
    gitlab.fail_next("POST", "/discussions$", 401, after_storing=True)
    assert paging.review().code == 0 and paging.send().code == 2
    server.on(hunt=finds(defect(title="The last partial page is dropped by `last_page`")))
    assert paging.on_a_fresh_runner()["inline"] == 1
    assert (len(paging.ours), len(paging.reviews)) == (1, 1) and "1 open" in paging.summary


@pytest.mark.parametrize("status", [500, HANG_UP])
def test_an_error_after_each_stored_note_doubles_nothing(pull, gitlab, status):
    gitlab.fail_next("POST", "/(discussions|notes)$", status, after_storing=True, times=4)
    sent = pull.on_a_fresh_runner()
    assert (sent["inline"], pull.places, len(pull.reviews), len(gitlab.writes)) == (2, BOTH, 1, 4)


def test_a_thread_whose_review_was_never_stored_is_resolved_by_a_later_push(pull, gitlab):
    gitlab.fail_next("POST", "/discussions$", 401, after_storing=True)
    assert pull.review().code == 0 and pull.send().code == 2
    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED})
    pull.on_a_fresh_runner()
    assert "1 open, 1 fixed" in pull.summary and resolved(pull) == [True, False]


def test_a_position_that_gitlab_refuses_moves_that_finding_alone_to_the_body(pull, gitlab):
    refusal = {"message": '400 Bad request - Note {:line_code=>["must be a valid line code"]}'}
    gitlab.fail_next("POST", "/discussions$", 400, body=refusal, skip=1)
    sent = pull.on_a_fresh_runner()
    assert (sent["inline"], sent["in_body"], pull.places) == (1, 1, BOTH[:1])
    assert "`pay.py:6`" in pull.reviews[0]["body"] and "2 open" in pull.summary


def test_a_thread_follows_its_finding_and_what_a_person_does_to_it_stands(pull, gitlab):
    pull.on_a_fresh_runner()
    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED})
    assert pull.on_a_fresh_runner()["resolved"] == 1 and resolved(pull) == [True, False]
    pull.push({"pay.py": TWO_BREACHES})
    assert pull.on_a_fresh_runner()["reopened"] == 1 and resolved(pull) == [False, False]
    gitlab.reply(1, pull.ours[1], "maintainer", "decisis: dismiss a rate is no amount")
    gitlab.resolve(1, pull.ours[0], "author")
    assert "resolved 1 thread" in pull.repo.run("send", "--yes").out and resolved(pull) == [True, True]
    gitlab.resolve(1, pull.ours[1], "author", resolved=False)
    assert "nothing new" in pull.repo.run("send", "--yes").out and resolved(pull) == [True, False]
    assert "1 open, 1 dismissed" in pull.summary


def test_a_thread_that_could_not_be_resolved_is_by_the_next_send(pull, gitlab):
    pull.on_a_fresh_runner()
    pull.push({"pay.py": MENDED})
    pull.review()
    gitlab.fail_next("PUT", "/discussions/", 403)
    failed = pull.send()
    assert failed.code == 3 and "could not be resolved" in failed.err and "2 fixed" in pull.summary
    assert pull.send().json["resolved"] == 1 and resolved(pull) == [True, True]


def test_a_request_for_changes_is_an_open_thread_and_says_if_that_stops_nothing(pull, gitlab):
    sent = pull.on_a_fresh_runner("--request-changes")
    assert not sent["blocks"] and "All threads must be resolved" in sent["warnings"][0]
    assert pull.reviews[0]["state"] == "blocking"
    pull.push({"pay.py": MENDED})
    assert pull.on_a_fresh_runner("--request-changes")["lifted"] == 1 and pull.reviews[0]["resolved"]
    gitlab.resolve(1, pull.reviews[0], "maintainer", resolved=False)
    assert pull.send("--request-changes").json["lifted"] == 0 and not pull.reviews[0]["resolved"]


def test_a_block_that_a_forks_author_resolves_comes_back_and_one_that_a_maintainer_resolves_does_not(repo, gitlab):
    pull = Proposal.open(repo, gitlab, author="outsider", fork=True)
    pull.on_a_fresh_runner("--request-changes")
    for who, is_back in [("outsider", True), ("maintainer", False)]:
        gitlab.resolve(1, pull.reviews[-1], who)
        pull.send("--request-changes")
        assert [each["resolved"] for each in pull.reviews] == [True, not is_back]
    gitlab.resolve(1, pull.reviews[-1], "outsider", resolved=False)
    gitlab.resolve(1, pull.reviews[-1], "outsider")
    gitlab.resolve(1, pull.reviews[0], "maintainer", resolved=False)
    gitlab.resolve(1, pull.reviews[0], "maintainer")
    pull.send("--request-changes")
    assert [each["resolved"] for each in pull.reviews] == [True, True, False]


def test_an_answer_to_a_plain_comment_says_whom_and_what_it_answers_and_opens_no_thread(paging, gitlab, server):
    server.on(hunt=finds(defect()), reply={"points": [], "is_refuted": False})
    [finding] = paging.on_a_fresh_runner()["findings"]
    gitlab.say(1, "author", f"decisis: {finding['key']} why?")
    gitlab.reply(1, paging.ours[0], "maintainer", "decisis: why?")
    paging.on_a_fresh_runner()
    plain, in_thread = [note for note in gitlab.home.pulls[1].notes if "decisis:answer" in note.body]
    assert (plain.type, in_thread.type) == (None, "DiffNote")
    assert f"To `author`, on {finding['key']}:" in plain.body and "To `" not in in_thread.body


def test_a_models_words_run_nothing_and_its_suggestion_spans_its_lines(paging, gitlab, server):
    code, replacement = "def last_page(total, size):\n    return total // size", "x = '''\n/merge\n'''"
    words = {"title": "Ask @all about !7", "problem": "/approve it", "reason": "", "replacement": replacement}
    server.on(hunt=finds(defect(quote=code, start_line=1, end_line=2, **words)))
    paging.on_a_fresh_runner()
    [comment] = paging.ours
    assert (comment["line"], gitlab.quick_actions) == (2, []) and "\\/approve it" in comment["body"]
    assert " ```suggestion:-1+0\n x = '''\n /merge\n '''\n ```" in comment["body"]
    assert not any(live in text for live in ("@all", "!7") for text in (comment["body"], paging.summary))
    assert paging.send().json["summary"] == "unchanged"


def test_a_finding_on_removed_code_is_on_the_removed_line(repo, gitlab, server):
    after = "def pay(x):\n    a = 1\n    send(x)\n"
    before = "def pay(x):\n    a = 1\n    log(x)\n    check(x)\n    more(x)\n    send(x)\n"
    pull = Proposal.open(repo, gitlab, {"pay.py": after}, base={"pay.py": before})
    server.on(hunt=finds(defect(path="pay.py", quote="check(x)")), verify=confirm)
    pull.on_a_fresh_runner()
    assert [(each["position"]["old_line"], each["position"]["new_line"]) for each in pull.ours] == [(4, None)]


def test_what_is_internal_reaches_neither_a_model_nor_the_public(paging, gitlab, server):
    gitlab.open_issue("Pages", "OPEN-ISSUE"), gitlab.open_issue("Hole", "HIDDEN-ISSUE", confidential=True)
    gitlab.say(1, "maintainer", "HIDDEN-NOTE", internal=True)
    gitlab.say(1, "maintainer", "OPEN-NOTE"), gitlab.say(1, "helper", "HIDDEN-BOT"), gitlab.request_review(1)
    server.on(hunt=finds(defect()))
    paging.on_a_fresh_runner()
    gitlab.say(1, "maintainer", "decisis: dismiss HIDDEN-REASON", internal=True)
    assert "HIDDEN" not in json.dumps(paging.on_a_fresh_runner()) + paging.summary
    assert "1 dismissed" in paging.summary and "the reason is in an internal note" in paging.summary
    asked = "".join(each.input for role in ("hunt", "verify") for each in server.asked(role))
    assert "OPEN-ISSUE" in asked and "OPEN-NOTE" in asked and "HIDDEN" not in asked and "requested review" not in asked


def test_a_watcher_leaves_what_it_has_approved_though_it_stays_a_reviewer(pull, gitlab):
    gitlab.request_review(1), gitlab.approve(1)
    result = pull.repo.run("watch", "--once", "--send")
    assert "acme/shop!1" in result.out and "approved by you" in result.out and gitlab.writes == []


def test_after_the_merge_why_and_learn_read_it_in_gitlabs_words(repo, gitlab, home):
    base = {".decisis/config.yaml": "sources: {github: {pr_lookback_days: 36500}}\n"}
    body = "The pool is capped because the database refuses more connections."
    pull = Proposal.open(repo, gitlab, {"db.py": "pool_size = 10\n"}, base=base, body=body)
    gitlab.comment(1, "maintainer", OUTAGE, "db.py", 1)
    gitlab.say(1, "maintainer", "The pool_size is 10 because HIDDEN pays for no more connections.", internal=True)
    gitlab.merge(1)
    git(gitlab.home.folder, "update-ref", "-d", "refs/merge-requests/1/head")
    assert list(pull.review().files) == ["db.py"]
    shown = repo.run("why", "db.py:1", "--format", "markdown").out
    assert "Merge requests" in shown and "acme/shop!1" in shown and body in shown and "HIDDEN" not in shown
    assert "1 merge request" in repo.run("learn", "--format", "text").out
    kept = b"".join([*everything_under(home).values(), *everything_under(repo.root / ".decisis").values()])
    assert OUTAGE.encode() in kept and b"HIDDEN" not in kept


def test_why_reads_gitlabs_merge_message(repo):
    message = "Cap the pool (#4)\n\nThe database refuses more.\n\nSee merge request acme/eu/shop!12"
    repo.commit({"db.py": "pool_size = 10\n"}, message)
    assert "merge request !12" in repo.run("why", "db.py:1", "--format", "text").out


def test_doctor_tries_the_token_and_names_what_is_missing(repo, gitlab):
    assert "the site in GITLAB_URL: logged in as reviewer" in repo.run("doctor", "--online", "--format", "json").out
    site = os.environ.pop("GITLAB_URL")
    assert "GITLAB_TOKEN is not used, as GITLAB_URL does not" in repo.run("doctor", "--format", "json").out
    os.environ["GITLAB_URL"] = site
    del os.environ["GITLAB_TOKEN"]
    assert "GITLAB_TOKEN is not set; posting and private merge requests" in repo.run("doctor", "--format", "json").out
