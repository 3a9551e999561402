"""Later pushes and dismissals. Each review runs with nothing but what the pull request holds."""

import re

import pytest

from support.defects import BUGGY, PAGES, defect, finds
from support.pulls import ONE_MENDED_ONE_SHIFTED, TOTAL, TWO_BREACHES, Proposal
from support.samples import NO_FLOAT, RULE_PATH, WITH_CHECK, confirm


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
    if forge.kind == "gitlab":
        forge.home.settings["only_allow_merge_if_all_discussions_are_resolved"] = True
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


def test_a_dismissal_that_a_push_brings_is_named_and_can_be_taken_back(pull):
    pull.on_a_fresh_runner()
    first = pull.review().findings[0]
    at = f"{first['path']}:{first['start_line']}"
    assert pull.repo.run("dismiss", first["ledger_id"], "--at", at, "--reason", "it is a label").code == 0
    [file] = (pull.repo.root / ".decisis/dismissals").iterdir()
    name, text = file.relative_to(pull.repo.root).as_posix(), file.read_bytes()
    file.unlink()
    pull.push({name: text})
    assert states(pull.on_a_fresh_runner()) == ["dismissed", "open"]
    assert "The change dismisses" in pull.summary and "in the repository: it is a label" in pull.summary
    pull.push({name: None})
    assert states(pull.on_a_fresh_runner()) == ["open", "open"]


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
        ("maintainer", "decisis: dismiss REASON", "no reason"),
        ("maintainer", "decisis: dismiss D-12345 the other one", "which finding"),
        ("maintainer", "decisis: dismiss? No, this is real.", None),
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
    assert states(pull.send().json) == ["open"] and "not raised again" in pull.summary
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


def is_blocked(pull):
    return "blocking" in [each["state"] for each in pull.forge.reviews(pull.number)]


@pytest.fixture
def paging(repo, github, server):
    server.on(hunt=finds(defect()))
    return Proposal.open(repo, github, {"pages.py": BUGGY}, base={"pages.py": PAGES})


CART = "class Cart:\n    def total(self, amount):\n        return float(amount)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (CART, {"pay.py": CART.replace("Cart", "Basket")}),
        (TOTAL, {"pay.py": None, "util.py": f"import os\n\n\n{TOTAL}"}),
        (TOTAL, {"pay.py": None, "money.py": TOTAL.replace("amount", "value")}),
    ],
)
def test_a_refactoring_fixes_nothing_and_repeats_nothing(repo, github, before, after):
    pull = Proposal.open(repo, github, {"pay.py": before}, base=WITH_CHECK | {"util.py": "import os\n"})
    pull.on_a_fresh_runner()
    pull.push(after)
    assert (states(pull.on_a_fresh_runner()), len(pull.ours)) == (["open"], 1)


def test_a_waiver_or_the_end_of_the_rule_lifts_the_block(pull, github):
    pull.push({"pay.py": TWO_BREACHES.replace("(rate)\n", "(rate)  # decisis: allow money/no-float -- a ratio\n")})
    assert states(pull.on_a_fresh_runner()) == ["lapsed", "open"] and "The change waives" in pull.summary
    pull.repo.git("checkout", "-q", "main")
    github.push(pull.repo.commit({RULE_PATH: None}), "main")
    assert states(pull.on_a_fresh_runner()) == ["lapsed", "lapsed"] and not is_blocked(pull)


def test_a_force_push_back_to_the_fault_blocks_again(pull, github):
    pull.push({"pay.py": "x = 1\n"})
    assert pull.on_a_fresh_runner("--request-changes")["lifted"] == 1
    pull.repo.git("reset", "-q", "--hard", "HEAD^")
    github.push(pull.repo, "feature")
    assert pull.on_a_fresh_runner("--request-changes")["blocks"] and len(pull.ours) == 2


def test_a_dismissal_does_not_pass_to_rewritten_code_or_to_a_graver_finding(paging, github, server):
    server.on(hunt=finds(defect(severity="nit", category="code_quality", title="A vague name", problem="Rename it.")))
    [nit] = paging.on_a_fresh_runner("--include", "nit")["findings"]
    github.say(1, "maintainer", f"decisis: dismiss {nit['key']} the name is fine")
    server.on(hunt=finds(defect()))
    assert paging.on_a_fresh_runner()["inline"] == 1
    github.reply(1, paging.ours[0], "maintainer", "decisis: dismiss totals are even")
    paging.push({"pages.py": BUGGY.replace("total // size", "count_rows() // width")})
    server.on(hunt=finds(defect(quote="return count_rows() // width")))
    assert paging.on_a_fresh_runner()["inline"] == 1


def test_a_comment_in_the_code_fixes_nothing_and_a_refutation_ends_the_block(paging, server):
    paging.on_a_fresh_runner("--request-changes")
    server.on(hunt=finds())
    paging.push({"pages.py": BUGGY.replace("    return total //", "    # To do.\n    return total //")})
    assert states(paging.on_a_fresh_runner()) == ["open"] and is_blocked(paging)
    server.on(hunt=finds(defect()), verify=lambda request: confirm(request, real="no"))
    assert states(paging.on_a_fresh_runner()) == ["lapsed"] and not is_blocked(paging)


def test_a_local_rejection_does_not_get_round_a_rule_that_cannot_be_waived(repo, github):
    pull = Proposal.open(
        repo, github, {"pay.py": TOTAL}, base=WITH_CHECK | {RULE_PATH: f"{NO_FLOAT}    waivable: false\n"}
    )
    pull.review()
    repo.run("ledger", "reject", "F-001", "--reason", "No.")
    assert pull.send().json["inline"] == 1
