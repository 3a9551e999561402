"""Which pull requests `watch` takes, and what it does with them."""

import json
import os
import time

import pytest

from support.defects import BUGGY, PAGES, defect, finds
from support.pulls import ONE_MENDED_ONE_SHIFTED, Proposal
from support.samples import BREACH
from support.server import Raw


@pytest.fixture
def pull(repo, github):
    github.request_review((pull := Proposal.open(repo, github)).number)
    return pull


def watch(repo, *args, code=0, cwd=".."):
    """The last event of each pull request, by its number, in the order in which they were looked at."""
    result = repo.run("watch", "--once", "--format", "json", *args, cwd=cwd)
    assert result.code == code, result.out + result.err
    events = [json.loads(line) for line in result.out.split("\n")[:-1]]
    return {
        int(each["pull_request"].rpartition("/")[2]): f"{each['event']}: {each['detail']}"
        for each in events
        if each["pull_request"]
    }


def records(home):
    return list(home.glob("state/decisis/watch/*/*.json"))


def test_from_the_request_to_the_close(repo, forge, home):
    forge.request_review(number := (pull := Proposal.open(repo, forge)).number)

    def once():
        return watch(repo, "--send", "--repo", forge.repo.full_name)[number]

    assert once().startswith("posted: posted a review") and pull.places == [("pay.py", 2), ("pay.py", 6)]
    assert once() == "skipped: posted at this head"
    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED})
    edited = f"posted: {'resolved 1 thread; ' * (forge.kind == 'gitlab')}edited the summary"
    assert once() == edited and "1 open, 1 fixed" in pull.summary
    tax = max(pull.ours, key=lambda each: each["line"])
    forge.reply(number, tax, "outsider", "decisis: dismiss it is fine")
    assert once() == "skipped: posted at this head"
    forge.reply(number, tax, "maintainer", "decisis: dismiss rates are not money")
    assert once().startswith(edited) and "1 fixed, 1 dismissed" in pull.summary
    assert once() == "skipped: posted at this head" and len(pull.reviews) == 1 and len(pull.ours) == 2
    forge.close_pull(number)
    assert once() == "forgotten: closed" and not list(home.glob("state/decisis/watch/*/*"))


@pytest.mark.parametrize("scope", [(), ("--repo", "acme/shop")])
def test_who_is_in_the_queue(pull, repo, github, scope):
    github.page_size = 2
    github.open_pulls(repo, "feature", 7)
    pulls = github.home.pulls
    pulls[2].author, pulls[3].author, pulls[4].author = "dependabot[bot]", "Release-Train", "renovate[bot]"
    pulls[5].is_draft, pulls[6].state = True, "closed"
    pulls[7].asked_teams.add("others")
    github.approve(1)
    for number in (4, 1, 5, 6, 2):
        github.request_review(number)
    github.request_review(3, team=True)
    skips = ("--skip-author", "dependabot[bot]", "--skip-author", "release-*", "--skip-author", "ren?vate[bot]")
    assert list(watch(repo, "--send", *scope, *skips).items()) == [
        (3, "skipped: by Release-Train"),
        (2, "skipped: by dependabot[bot]"),
        (1, "skipped: approved by you"),
        (4, "skipped: by renovate[bot]"),
    ]
    assert watch(repo, "--skip-bots", "--skip-author", "R*n", *scope)[2] == "skipped: by dependabot[bot]"
    assert not github.writes


def test_only_send_posts_and_a_lost_state_costs_no_review(pull, repo, github, home):
    assert watch(repo, cwd="")[1].startswith("reviewed: to post it: decisis send 2")
    assert watch(repo) == {1: "skipped: reviewed at this head"} and not github.writes
    assert watch(repo, "--send", "--request-changes")[1].startswith("posted") and pull.reviews[0]["state"] == "blocking"
    [record] = records(home)
    assert json.loads(record.read_text())["format"] == 1
    for damage in ("{", '{"format": 1, "failures": []}'):
        record.write_text(damage)
        assert watch(repo, "--send") == {1: "skipped: posted at this head"}
    record.write_text('{"format": 2}')
    assert "newer Decisis" in watch(repo, "--send", code=3)[1]
    record.unlink()
    github.request_review(1)
    assert watch(repo, "--send") == {1: "skipped: posted at this head"}
    github.requests.clear()
    watch(repo, "--send")
    assert len(github.requests) == 5, "who am I, the queue, the pull request, and its two kinds of comment"


def test_a_failure_stops_no_other_and_is_retried_after_a_growing_pause(pull, repo, github, home):
    github.request_review(github.open_pull(repo, "feature"))
    github.fail_next("POST", "/2/reviews", 403, times=3)
    ended = watch(repo, "--send", "--jobs", "1", code=3)
    assert ended[2].startswith("failed: POST") and ended[1].startswith("posted")
    assert watch(repo, "--send")[2] == "skipped: failed; due again in 5 min"
    [record] = home.glob("state/decisis/watch/*/*2.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"retry_at": time.time()}))
    assert watch(repo, "--send", code=3)[2].startswith("failed")
    assert watch(repo, "--send")[2] == "skipped: failed; due again in 10 min"
    pull.push({"a.txt": "a"})
    assert watch(repo, "--send", code=3)[2].startswith("failed")
    assert watch(repo, "--send")[2] == "skipped: failed; due again in 5 min"


def test_a_review_whose_summary_failed_is_completed(pull, repo, github):
    github.fail_next("POST", "/issues/1/comments", 403)
    watch(repo, "--send", code=3)
    assert watch(repo, "--send", "--timeout", "9") == {1: "posted: posted the summary"} and len(pull.reviews) == 1


def test_a_push_back_to_an_earlier_head_is_a_move(pull, repo, github):
    watch(repo, "--send")
    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED})
    watch(repo, "--send")
    repo.git("reset", "-q", "--hard", "HEAD~")
    github.push(repo, "feature")
    assert watch(repo, "--send") == {1: "posted: edited the summary"} and "2 open" in pull.summary


def test_a_withdrawn_request_is_forgotten_unless_its_review_was_sent(pull, repo, github, home):
    github.request_review(github.open_pull(repo, "feature"))
    assert repo.run("send", "--yes", watch(repo)[1].split()[-1]).code == 0
    github.home.pulls[2].asked.clear()
    assert watch(repo, "--send") == {1: "skipped: posted at this head", 2: "forgotten: no longer asks for review"}
    github.create_repo(repo, "other")
    assert watch(repo, "--repo", "acme/other") == {} and len(records(home)) == 1
    del github.hosted["acme/shop"]
    assert watch(repo) == {1: "forgotten: no longer there"}


def test_a_dismissal_waits_for_send_and_is_not_carried_out_twice(pull, repo, github, home):
    watch(repo, "--send")
    github.reply(1, pull.ours[0], "outsider", "decisis: dismiss it is fine")
    github.fail_next("GET", "/permission", 403)
    assert watch(repo, "--send") == {1: "skipped: posted at this head"}
    github.reply(1, pull.ours[1], "maintainer", "decisis: dismiss rates are not money")
    for expected in ("posted: edited the summary", "skipped: posted at this head"):
        records(home)[0].write_text("")
        assert watch(repo) == {1: "skipped: posted at this head"}
        assert watch(repo, "--send")[1].startswith(expected)


def test_what_to_post_and_how_deep_to_look_are_passed_on(repo, github, light_server, home):
    pull = Proposal.open(repo, github, {"pages.py": BUGGY}, base={"pages.py": PAGES})
    github.request_review(1)
    light_server.on(hunt=finds(defect(severity="should_fix")))
    watch(repo, "--send", "--include", "should_fix", "--depth", "deep")
    [plan] = home.glob("state/decisis/runs/*/run-plan.json")
    assert "drops the final" in pull.reviews[0]["body"] and json.loads(plan.read_text())["depth_actual"] == "deep"


def test_skipped_paths(repo, github):
    Proposal.open(repo, github, {"gen/pay.py": "float(1)\n", "notes.md": "Hello\n"})
    github.request_review(1)
    for _ in range(2):
        assert watch(repo, "--send", "--skip-path", "gen/,*.{md,txt}") == {1: "skipped: nothing to review"}
    assert not github.writes and len(github.seen("GET", "info/refs")) == 1


def test_a_head_that_moves_in_mid_review_is_taken_again(repo, github, light_server):
    pull = Proposal.open(repo, github, {"pages.py": BUGGY}, base={"pages.py": PAGES})
    github.request_review(1)
    pushes = [{"notes.txt": "More\n"}]
    light_server.on(hunt=lambda _: (pushes and pull.push(pushes.pop())) or finds(defect()))
    assert watch(repo, "--send")[1].startswith("posted")
    assert [each["commit"] for each in pull.reviews] == [repo.git("rev-parse", "HEAD")]


def test_no_answer_is_paid_for_twice(repo, github, light_server):
    pull = Proposal.open(repo, github, {"pages.py": BUGGY}, base={"pages.py": PAGES})
    github.request_review(1)
    light_server.on(hunt=finds(defect()))
    options = ("--model", "ollama:one", "--verifier", "ollama:two", "--lang", "ja", "--lens", "defects")
    assert repo.run("watch", "--once", *options).err.count("go to the model") == 1
    assert [each.body["model"] for each in light_server.seen] == ["one", "two"] and "Japanese" in light_server.all_text
    watch(repo, "--send", *options)
    assert "Only the defects lens" in pull.summary
    github.reply(1, pull.ours[0], "maintainer", "decisis: dismiss pages are always full")
    watch(repo, "--send", *options)
    assert "1 dismissed" in pull.summary and len(light_server.seen) == 2


def test_an_incomplete_review_is_not_sent(pull, repo, github, light_server):
    assert watch(repo, "--send", "--max-tokens", "10", code=3)[1].startswith("failed: the review is incomplete")
    light_server.on(hunt=Raw("No", 400))
    assert watch(repo, "--send", code=3)[1].startswith("failed: the review is incomplete") and not github.writes


def test_a_large_change_goes_on_under_the_budget(repo, github, light_server):
    base = {".decisis/config.yaml": "review: {max_diff_kb: 1}\n"}
    Proposal.open(repo, github, {"big.py": "value = 1\n" * 300}, base=base)
    github.request_review(1)
    assert watch(repo, "--send")[1].startswith("posted")


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (("--model", "host"), "no agent to answer"),
        (("--model", "openai:any"), "OPENAI_API_KEY"),
        (("--interval", "10"), "such as 90s"),
        (("--skip-path", "!src"), "cannot start with"),
        (("--repo", "shop"), "OWNER/NAME"),
        (("--repo", "acme/typo"), "404"),
    ],
)
def test_bad_usage(repo, github, args, complaint):
    result = repo.run("watch", *args)
    assert result.code == 2 and complaint in result.err


def test_a_failed_listing_does_not_end_a_watcher_but_a_refused_token_does(repo, github):
    github.fail_next("GET", "/search", 500, times=4)
    watch(repo, code=3)
    for status, times in ((500, 4), (200, 1), (401, 1)):
        github.fail_next("GET", "/search", status, times=times, body={"total_count": 0, "items": []})
    result = repo.run("watch", "--interval", "0.01s")
    assert [line.split()[1] for line in result.out.split("\n")[:-1]] == ["failed", "listed"]
    assert result.code == 2 and "The token is wrong" in result.err
    del os.environ["GITHUB_TOKEN"]
    assert "needs a token" in repo.run("watch").err


def test_it_writes_nothing_in_the_checkout(pull, repo):
    assert (repo.root / ".decisis").is_dir()
    assert watch(repo, "--send", cwd="")[1].startswith("posted")
    assert not repo.git("status", "--porcelain", "--ignored")


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_head_that_had_only_the_checks_is_taken_once_there_is_a_model(pull, repo, github, light_server, by_hand):
    unaided = ("--model", "none")
    (pull.review(*unaided), pull.send()) if by_hand else watch(repo, "--send", *unaided)
    github.request_review(1)
    assert watch(repo, "--send", *unaided) == {1: "skipped: posted at this head"}
    assert watch(repo)[1].startswith("reviewed") and watch(repo) == {1: "skipped: reviewed at this head"}
    assert watch(repo, "--send")[1] == "posted: edited the summary" and "A model reviewed" in pull.summary
    assert watch(repo, "--send") == watch(repo, "--send", *unaided) == {1: "skipped: posted at this head"}


@pytest.mark.parametrize("narrowed", [("--files", "notes.md"), ("--lens", "defects")])
def test_only_a_whole_review_settles_a_head(repo, github, narrowed):
    pull = Proposal.open(repo, github, {"pay.py": BREACH, "notes.md": "Hello\n"})
    pull.review(*narrowed), pull.send()
    assert not pull.places
    github.request_review(1)
    assert "was reviewed only in part" in repo.run("watch", "--once", "--send").out
    assert pull.places == [("pay.py", 2)]
    assert watch(repo, "--send") == watch(repo, "--send", "--lens", "defects") == {1: "skipped: posted at this head"}


def test_watchers_that_each_leave_something_out_are_done_after_one_review_each(repo, github, home):
    Proposal.open(repo, github, {"pay.py": BREACH, "notes.md": "Hello\n"})
    github.request_review(1)
    narrowed = [("--skip-path", "*.md"), ("--lens", "knowledge")]
    assert [watch(repo, "--send", *each)[1].partition(":")[0] for each in narrowed * 2] == [
        *("posted", "posted", "skipped", "skipped")
    ]
    records(home)[0].unlink()
    github.request_review(1)
    assert watch(repo, "--send", *narrowed[0]) == {1: "skipped: posted at this head"}


def test_a_record_of_the_first_release_still_settles_its_head(pull, repo, github, home):
    watch(repo)
    kept = {"format": 1, "pull_request": "acme/shop#1", "state": "posted", "head": repo.git("rev-parse", "HEAD")}
    kept |= {"settings": "", "failures": 0, "retry_at": 0, "is_followed": True, "is_half_sent": False}
    records(home)[0].write_text(json.dumps(kept | {"is_checks_only": False, "open_findings": 0, "heard": []}))
    assert watch(repo, "--send") == {1: "skipped: posted at this head"} and not github.writes
