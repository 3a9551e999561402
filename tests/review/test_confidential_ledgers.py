"""A ledger keeps its words unless there is a reason, and one without them still works for a teammate."""

import json
import os
import shutil

import pytest

from support.documents import CLOSED_DOOR, LEDGER, MENDED, SPEC, SPEC_PATH, doc, flaw, ledger_of, says, small, verdict
from support.repo import Repo
from support.samples import adr

CONFIG = ".decisis/config.yaml"
RULE = "Never pass `eval_text` to Okapi, whose contract ends in March."
CLAIM = flaw()["claim"]
STAYS = verdict(verdict="NOT-FIXED")


@pytest.fixture
def extends(tmp_path):
    standards = Repo.create(tmp_path / "standards").commit({"docs/adr/0007-okapi.md": adr("7. Okapi", RULE)})
    return {CONFIG: f"extends: [{{repo: '{standards.root}', rev: {standards.git('rev-parse', 'HEAD')}}}]\n"}


@pytest.fixture
def reviewed(repo, server, extends):
    server.on(document=says(flaw()))
    doc(repo.commit(extends | {SPEC_PATH: SPEC}))
    return repo


def as_a_teammate(repo):
    shutil.rmtree(os.environ["XDG_STATE_HOME"])
    return repo


@pytest.mark.parametrize("depth", [(), ("--deep",)])
def test_an_ignored_instruction_file_beside_the_document_costs_the_ledger_no_words(repo, server, depth):
    def reviewer(request):
        asks = [{"kind": "read", "path": "CLAUDE.local.md"}, {"kind": "grep", "text": "Okapi"}]
        return says(flaw(), **({"lookups": asks} if depth and "LOOK-UPS" not in request.input else {}))

    server.on(document=reviewer)
    repo.commit({".gitignore": "CLAUDE.local.md", "spec.md": SPEC}).write({"CLAUDE.local.md": RULE})
    assert doc(repo, "--ledger", "ledger.json", *depth, path="spec.md").findings
    assert ledger_of(repo, "ledger.json")["findings"][0]["claim"] == CLAIM
    assert len(asked := server.asked("document")) == 1 + len(depth)
    assert not any("contract ends" in each.input for each in asked)


@pytest.mark.parametrize("depth", [(), ("--deep",)])
def test_nor_does_a_library_that_is_a_submodule(repo, server, tmp_path, depth):
    files = {f"src/part{n}.c": "int x;\n" for n in range(9)} | {"README.md": "# Invoices\n\nExport them as CSV.\n"}
    files |= {"CONTRIBUTING.md": RULE, "AGENTS.md": RULE, "docs/adr/0007-okapi.md": adr("7. Okapi", RULE)}
    library = Repo.create(tmp_path / "library").commit(files)
    repo.commit({SPEC_PATH: SPEC, "main.c": "int y;\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "deps/csv")
    server.on(document=says(flaw()))
    doc(repo.commit(), *depth)
    assert ledger_of(repo)["findings"][0]["claim"] == CLAIM


def test_the_words_of_a_ledger_that_lists_none_as_withheld_stay(reviewed, server):
    stored = ledger_of(reviewed)
    del stored["findings"][0]["withheld"]
    stored["findings"][0] |= {"claim": CLAIM, "exit_criteria": "Owners only.", "of another tool": {"ref": "kept"}}
    server.on(document=says(flaw(), small(), verifications=[STAYS]))
    doc(reviewed.write({LEDGER: json.dumps(stored), SPEC_PATH: SPEC + "\nMore.\n"}))
    first, second = ledger_of(reviewed)["findings"]
    assert (first["claim"], first["exit_criteria"], first["of another tool"]) == (
        CLAIM,
        "Owners only.",
        {"ref": "kept"},
    )
    assert second["claim"].startswith("Withheld")


def test_a_teammate_who_raises_a_withheld_claim_again_gets_no_second_entry(reviewed, server):
    server.on(document=says(flaw(), verifications=[STAYS]))
    doc(as_a_teammate(reviewed).write({SPEC_PATH: SPEC + "\nMore.\n"}))
    [entry] = ledger_of(reviewed)["findings"]
    assert entry["raised_count"] == 2 and CLAIM not in json.dumps(entry)


def test_a_teammate_does_not_take_a_fix_for_undone(reviewed, server):
    added = "Only owners may export."
    server.on(document=says(verifications=[verdict(quote=added)]))
    assert doc(reviewed.write({SPEC_PATH: f"{SPEC}\n{added}\n"})).json["fixed"] == ["F-001"]
    before = ledger_of(reviewed)["findings"]
    server.on(document=says())
    doc(as_a_teammate(reviewed).write({SPEC_PATH: f"{SPEC}\n{added}\n\nMore.\n"}))
    assert ledger_of(reviewed)["findings"] == before


def test_a_teammates_round_leaves_the_author_the_words(reviewed, server, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path / "theirs"))
        server.on(document=says(verifications=[verdict(quote=CLOSED_DOOR)]))
        assert doc(reviewed.write({SPEC_PATH: MENDED})).json["fixed"] == ["F-001"]
    assert CLAIM in reviewed.run("ledger", "list", "--format", "json").out


def test_once_the_rules_may_be_published_new_entries_have_their_words(reviewed, server, extends):
    reviewed.commit({CONFIG: extends[CONFIG] + "review: {publish_shared_rules: true}\n"})
    server.on(document=says(small(), verifications=[STAYS]))
    doc(reviewed.write({SPEC_PATH: SPEC + "\nMore.\n"}))
    assert ledger_of(reviewed)["findings"][1]["claim"] == small()["claim"]


@pytest.mark.parametrize("place", ["docs/adr", "standards"])
def test_a_submodule_of_rules_is_read_and_withheld(repo, server, tmp_path, place):
    path = "0007-okapi.md" if place == "docs/adr" else "docs/adr/0007-okapi.md"
    rules = Repo.create(tmp_path / "rules").commit({path: adr("7. Okapi", RULE)})
    repo.commit({SPEC_PATH: SPEC}).git("-c", "protocol.file.allow=always", "submodule", "add", str(rules.root), place)
    server.on(document=says(flaw()))
    doc(repo.commit())
    assert RULE in server.asked("document")[0].input and CLAIM not in str(ledger_of(repo))


def test_a_runner_that_can_have_no_state_folder_still_records_the_round(repo, server, extends, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    server.on(document=says(flaw()))
    assert [each["title"] for each in doc(repo.commit(extends | {SPEC_PATH: SPEC})).findings] == [CLAIM]
    assert ledger_of(repo)["findings"][0]["claim"].startswith("Withheld")
