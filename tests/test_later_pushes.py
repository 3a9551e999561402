"""Later pushes and dismissals. Each review runs with nothing but what the pull request holds."""

import re

import pytest

from support.defects import BUGGY, PAGES, defect, finds
from support.pulls import ONE_MENDED_ONE_SHIFTED, TOTAL, TWO_BREACHES, Proposal


@pytest.fixture
def pull(repo, github):
    pull = Proposal.open(repo, github)
    pull.on_a_fresh_runner("--request-changes")
    return pull


def states(sent):
    return sorted(each["state"] for each in sent["findings"])


def test_a_push_that_fixes_one_and_shifts_another_only_edits_the_summary(pull):
    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED})
    sent = pull.on_a_fresh_runner()
    assert (sent["posted"], sent["summary"], states(sent)) == (False, "edited", ["fixed", "open"])
    assert "1 open, 1 fixed" in pull.summary and "`pay.py:9`" in pull.summary and len(pull.ours) == 2
    fixed_by = pull.repo.git("rev-parse", "HEAD")[:10]
    pull.push({"pay.py": None, "billing.py": ONE_MENDED_ONE_SHIFTED})
    pull.on_a_fresh_runner()
    assert f"Fixed by `{fixed_by}`" in pull.summary
    assert "1 open, 1 fixed" in pull.summary and "`billing.py:9`" in pull.summary and len(pull.ours) == 2


def test_only_what_is_new_is_posted(pull):
    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED + "\n\ndef fee(x):\n    return float(x)\n"})
    assert states(pull.on_a_fresh_runner()) == ["fixed", "open", "open"]
    assert pull.places == [("pay.py", 2), ("pay.py", 6), ("pay.py", 13)]


def test_the_block_is_lifted_once_all_is_fixed_or_dismissed_and_returns_with_the_fault(repo, forge):
    pull = Proposal.open(repo, forge)
    pull.on_a_fresh_runner("--request-changes")
    pull.push({"pay.py": ONE_MENDED_ONE_SHIFTED})
    assert pull.on_a_fresh_runner("--request-changes")["lifted"] == 0 and pull.reviews[0]["state"] == "blocking"
    forge.reply(pull.number, pull.ours[1], "maintainer", "Thanks.\ndecisis: dismiss rates are not money")
    sent = pull.on_a_fresh_runner("--request-changes")
    assert (sent["lifted"], states(sent)) == (1, ["dismissed", "fixed"])
    assert "blocking" not in [each["state"] for each in forge.reviews(pull.number)]
    pull.push({"pay.py": TWO_BREACHES})
    sent = pull.on_a_fresh_runner("--request-changes")
    assert (sent["blocks"], sent["inline"], states(sent)) == (True, 0, ["dismissed", "open"])


def test_a_dismissal_holds_for_good(pull, github):
    github.reply(1, pull.ours[1], "maintainer", "decisis: dismiss rates are not money @all")
    pull.on_a_fresh_runner()
    github.home.pulls[1].inline.pop()
    pull.push({"pay.py": "import os\n" + TWO_BREACHES.replace("float(rate)", "float(rate) / 100")})
    assert states(pull.on_a_fresh_runner()) == ["dismissed", "open"] and len(pull.ours) == 2
    assert "Dismissed by maintainer: rates are not money" in pull.summary and "@all" not in pull.summary
    result = pull.review()
    assert len(result.findings) == 1 and "dismissed by maintainer" in result.rejections[0]


@pytest.mark.parametrize(
    ("who", "text", "note"),
    [
        ("outsider", "decisis: dismiss it is fine", "no write access"),
        ("maintainer", "decisis: dismiss", "no reason"),
        ("maintainer", "> decisis: dismiss it is fine\n\nNo, it is not.", None),
        ("maintainer", "Write:\n```\ndecisis: dismiss REASON\n```", None),
    ],
)
def test_what_is_no_dismissal(pull, github, who, text, note):
    github.reply(1, pull.ours[0], who, text)
    sent = pull.send().json
    assert states(sent) == ["open", "open"] and len(sent["warnings"]) == bool(note)
    assert not note or note in pull.summary


def test_in_the_conversation_a_dismissal_names_its_finding(pull, github):
    github.say(1, "maintainer", "decisis: dismiss whichever")
    assert "give its key" in pull.send().json["warnings"][0]
    github.say(
        1, "maintainer", f"Decisis: dismiss {re.search(r'D-[0-9a-f]{6}', pull.ours[0]['body'])[0]} it is a label"
    )
    assert states(pull.send().json) == ["dismissed", "open"]


def test_a_defect_is_known_however_it_is_worded_and_only_a_model_can_call_it_fixed(repo, github, server):
    pull = Proposal.open(repo, github, {"pages.py": BUGGY}, base={"pages.py": PAGES})
    server.on(hunt=finds(defect()))
    pull.on_a_fresh_runner()
    pull.push({"pages.py": "import math\n" + BUGGY})
    server.on(
        hunt=finds(defect(title="端数が切り捨てられる", problem="最後のページに届きません。", category="runtime_error"))
    )
    assert (pull.on_a_fresh_runner()["posted"], len(pull.ours)) == (False, 1)
    server.on(hunt=finds())
    pull.push({"pages.py": BUGGY.replace("    return total //", "    total += size - 1\n    return total //")})
    pull.review("--model", "none")
    assert states(pull.send().json) == ["open"] and "not seen to be fixed" in pull.summary
    assert states(pull.on_a_fresh_runner()) == ["fixed"]


def test_after_five_reviews_only_must_fix_is_posted(repo, github):
    rule = "rules: [{id: no-print, summary: No print, level: SHOULD, check: {regex: 'print'}}]\n"
    pull = Proposal.open(repo, github, {"pay.py": TOTAL}, base={".decisis/rules/print.yaml": rule})
    posted = []
    for number in range(6):
        pull.push({f"f{number}.py": "print(1)\n"})
        pull.review()
        posted.append(pull.send("--include", "should_fix").json["in_body"])
    assert posted == [1, 1, 1, 1, 1, 0] and "After 5 reviews" in pull.summary
