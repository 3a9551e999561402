"""A model that has read a confidential rule retells it wherever it can. None of that is published."""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from decisis._forges.sites import locate_pull
from decisis._pulls.discussion import Discussion

from support.documents import CLOSED_DOOR, LEDGER, MENDED, SPEC, SPEC_PATH, doc, flaw, ledger_of, says, small, verdict
from support.pulls import Proposal
from support.repo import Repo
from support.samples import BREACH, MONEY, MONEY_PATH, adr, claim, confirm, id_of

CONFIG = ".decisis/config.yaml"
RULE = "Never pass `eval_text` to Okapi, whose contract ends in March."
RETOLD = "That supplier is leaving in spring."
OKAPI = adr("7. Okapi", RULE)
CHANGE = {"pay.py": BREACH, "run.py": "send(eval_text)\n", "div.py": "ratio = one / other\n"}
IN_RUN = {"path": "run.py", "start_line": 1, "end_line": 1, "quote": "send(eval_text)"}
IN_DIV = IN_RUN | {
    "path": "div.py",
    "quote": "ratio = one / other",
    "category": "bug",
    "trigger": "0",
    "impact": "Ends",
}
SEARCH = {"findings": [], "lookups": [{"kind": "rules", "text": "contract"}]}


def words(request, harmless):
    said = f"{harmless} {RETOLD}" if "contract ends" in request.input else harmless
    return dict.fromkeys(("title", "problem", "reason", "suggestion"), said)


def judge(request):
    if "LOOK-UPS" not in request.input:
        return SEARCH
    found = [claim(request, **words(request, "Cents get lost."))] if "held in a float" in request.input else []
    if rule_id := id_of(request, RULE):
        found.append(claim(**IN_RUN, **words(request, "It is sent.")) | {"rule_id": rule_id, "rule_quote": RULE})
    return {"findings": found}


def hunter(request):
    if "LOOK-UPS" not in request.input:
        return SEARCH
    return {"findings": [claim(**IN_DIV, **words(request, "It divides by zero."))]}


@pytest.fixture
def gossip(server):
    server.on(compare=judge, hunt=hunter, verify=lambda request: confirm(request, explanation=RETOLD))
    return server


@pytest.fixture
def extends(tmp_path):
    standards = Repo.create(tmp_path / "standards").commit({"docs/adr/0007-okapi.md": OKAPI})
    return {CONFIG: f"extends: [{{repo: '{standards.root}', rev: {standards.git('rev-parse', 'HEAD')}}}]\n"}


def published(pull):
    """All that the pull request has, with what its markers hold."""
    ref = locate_pull(f"{pull.forge.repo.full_name}#{pull.number}", {})
    with closing(ref.repo.site.connect()) as client:
        markers = [each.entry.to_json() for each in Discussion.read(client, ref).posted.values()]
    return f"{[each['body'] for each in (*pull.ours, *pull.reviews)]} {pull.summary} {markers}"


def in_the_checkout(repo):
    files = repo.git("ls-files", "--cached", "--others", "--exclude-standard").split("\n")
    return "".join(path.read_text() for name in files if (path := repo.root / name).is_file())


def test_a_pull_request_gets_in_full_only_what_was_said_without_them(repo, github, gossip, extends):
    pull = Proposal.open(repo, github, CHANGE, base=extends | {MONEY_PATH: MONEY})
    assert RETOLD in pull.review().out and pull.send().json["inline"] == 3
    text = published(pull)
    assert RETOLD not in text and "contract" not in text
    assert all(each in text for each in ("Cents get lost.", "It divides by zero.", "This breaks the rule"))
    assert RULE in gossip.asked("verify")[0].input


@pytest.mark.parametrize("kept", ["shared", "in a submodule", "ignored"])
def test_so_do_the_formats_for_ci(repo, gossip, extends, tmp_path, kept):
    repo.commit({MONEY_PATH: MONEY, ".gitignore": "CLAUDE.md"} | (extends if kept == "shared" else {}))
    if kept == "in a submodule":
        source = str(tmp_path / "standards")
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source, ".decisis/knowledge/org")
        repo.commit()
    repo.write(CHANGE | ({"CLAUDE.md": RULE} if kept == "ignored" else {}))
    assert RETOLD in repo.review().out
    shown = repo.run("review", "--format", "sarif").out
    assert RETOLD not in shown and "Cents get lost." in shown and "It divides by zero." in shown


def test_answers_from_when_they_could_be_published_are_not_used_again(repo, gossip, extends):
    repo.commit({MONEY_PATH: MONEY, CONFIG: extends[CONFIG] + "review: {publish_shared_rules: true}\n"}).write(CHANGE)
    assert f"It divides by zero. {RETOLD}" in repo.run("review", "--format", "sarif").out
    assert len(gossip.asked("compare")) == 2  # One request, and its turn after the look-up.
    repo.write(extends).git("commit", "-qm", "Keep them to ourselves", CONFIG)
    assert RETOLD not in repo.run("review", "--format", "sarif").out


def test_a_breach_of_a_public_rule_from_their_judge_is_withheld_and_makes_no_lesson(repo, server, extends):
    cites = {"rule_source": MONEY_PATH, "rule_id": "", "rule_quote": "Amounts must never be held in a float."}
    server.on(compare=lambda asked: {"findings": [claim(problem=RETOLD) | cites] if RULE in asked.input else []})
    repo.commit(extends | {MONEY_PATH: MONEY}).write(CHANGE)
    assert repo.review().places == [("pay.py", 2, "must_fix")]
    assert RETOLD not in repo.run("review", "--format", "sarif").out + in_the_checkout(repo)


def test_an_entry_that_is_raised_again_in_public_is_posted_without_its_first_words(repo, github, server, extends):
    cites = {"rule_source": MONEY_PATH, "rule_id": "", "rule_quote": "Amounts must never be held in a float."}
    server.on(compare=lambda asked: {"findings": [claim(problem=RETOLD) | cites] if RULE in asked.input else []})
    pull = Proposal.open(repo, github, CHANGE, base=extends | {MONEY_PATH: MONEY})
    [first] = pull.review().findings
    server.on(compare=lambda asked: {"findings": [] if RULE in asked.input else [claim(asked)]})
    [again] = pull.review("--no-cache").findings
    assert again["ledger_id"] == first["ledger_id"] and pull.send().json["inline"] == 1
    assert RETOLD not in published(pull) and "Cents get lost." in published(pull)


def test_rules_are_extracted_from_a_public_document_without_one_that_it_links(repo, server):
    ours = adr("3. Money", "Amounts must never be held in a float. See [this](0007-okapi.md).")
    long = "\n\n".join(f"The total amount of order {n} must be no float. " * 4 for n in range(900))
    repo.commit({".gitignore": "0007-*", MONEY_PATH: ours, "docs/adr/0001-totals.md": adr("Totals", long)})
    repo.write(CHANGE | {"docs/adr/0007-okapi.md": OKAPI}).review("--depth", "deep")
    [request] = (each for each in server.asked("investigate") if f"path: {MONEY_PATH}" in each.input)
    assert "contract" not in request.input


def test_the_host_looks_up_only_what_its_request_may_see(repo, extends):
    waiting = repo.commit(extends | {MONEY_PATH: MONEY}).write(CHANGE).review("--model", "host").json["pending"]
    given = {each["id"]: RULE in Path(each["file"]).read_text() for each in waiting}
    assert sorted(given.values()) == [False, False, True]
    assert {name: RULE in repo.run("lookup", name, "rules", "text=contract").out for name in given} == given


def answered_by_the_host(repo, result):
    evidence = [{"path": "div.py", "quote": IN_DIV["quote"]}]
    axes = dict.fromkeys(["real", "triggerable", "impactful", "general"], "yes")
    replies = {
        "compare": {"findings": []},
        "hunt": {"findings": [claim(**IN_DIV, problem=RETOLD)]},
        "verify": {"verdicts": [{"finding": 1, "explanation": "Yes.", "evidence": evidence, "severity": None, **axes}]},
    }
    while result.code == 4:
        for each in result.json["pending"]:
            assert repo.run("answer", each["id"], "-", stdin=json.dumps(replies[each["role"]]).encode()).code == 0
        result = repo.run("resume", result.json["run"])
    return result


def test_the_host_reads_every_request_so_a_pull_request_gets_none_of_its_words(repo, github, extends):
    pull = Proposal.open(repo, github, CHANGE, base=extends)
    answered_by_the_host(repo, pull.review("--model", "host"))
    assert pull.send().json["inline"] == 1 and RETOLD not in published(pull)


def test_nor_does_a_format_that_is_uploaded(repo, extends):
    own = answered_by_the_host(repo, repo.commit(extends).write(CHANGE).review("--model", "host"))
    uploaded = repo.run("resume", own.json["run"], "--format", "sarif")
    assert RETOLD in own.out and uploaded.json["runs"][0]["results"] and RETOLD not in uploaded.out


def test_a_ledger_of_code_that_git_would_track_has_only_the_public_words(repo, gossip, extends):
    repo.commit(extends | {MONEY_PATH: MONEY}).write(CHANGE).review("--ledger", "ledger.json")
    text = (repo.root / "ledger.json").read_text()
    assert RETOLD not in text and "contract" not in text and "It divides by zero." in text


TOLD = dict.fromkeys(("claim", "exit_criteria", "cited_rule"), RETOLD) | {"witness": {"kind": "repro", "ref": RETOLD}}


def test_the_review_of_a_document_commits_none_of_their_words_and_still_shows_them(repo, server, extends):
    repo.commit(extends | {SPEC_PATH: SPEC})
    unquoted = flaw(quote="No such words are in it.", claim=f"Unquoted. {RETOLD}")
    server.on(document=says(flaw(**TOLD, rule_quote=RULE), unquoted))
    assert [each["title"] for each in doc(repo).findings] == [RETOLD] and RULE in server.asked("document")[0].input
    late = small(claim=f"Late. Exclusions: {RETOLD}")
    server.on(document=says(late, verifications=[verdict(verdict="NOT-FIXED") | {"evidence": f"Still. {RETOLD}"}]))
    assert RETOLD in doc(repo.write({SPEC_PATH: SPEC + "\nMore.\n"})).out
    assert repo.run("ledger", "defer", "F-001", "--ticket", "T-1").code == 0
    assert RETOLD in repo.run("ledger", "list").out and (repo.root / LEDGER).with_name("cleanup.md").exists()
    assert RETOLD not in in_the_checkout(repo) and "contract" not in in_the_checkout(repo)


def test_on_another_machine_such_a_ledger_goes_on_without_the_words(repo, server, extends):
    server.on(document=says(flaw(claim=RETOLD)))
    doc(repo.commit(extends | {SPEC_PATH: SPEC}))
    shutil.rmtree(os.environ["XDG_STATE_HOME"])
    assert "unpublished rules" in repo.run("ledger", "list").out
    server.on(document=says(verifications=[verdict(quote=CLOSED_DOOR)]))
    assert doc(repo.write({SPEC_PATH: MENDED})).json["fixed"] == ["F-001"]


@pytest.mark.parametrize("more", [{".gitignore": ".sage"}, {CONFIG: "review: {publish_shared_rules: true}\n"}])
def test_a_ledger_has_the_words_if_it_is_ignored_or_they_may_be_published(repo, server, extends, more):
    server.on(document=says(flaw(claim=RETOLD)))
    doc(repo.commit(more | {CONFIG: extends[CONFIG] + more.get(CONFIG, "")}).write({SPEC_PATH: SPEC}))
    assert ledger_of(repo)["findings"][0]["claim"] == RETOLD
    assert RETOLD in (repo.root / ".sage/decisions.md").read_text()
