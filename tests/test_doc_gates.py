"""Each gate on planted defects, and on innocent text that looks like one."""

import pytest

from decisis._specs.dossier import Dossier
from decisis._specs.gates import State, run_gates
from decisis._specs.kinds import Kind

from support.specs import claims, codebase, gates_of, paper

FILES = {
    "src/store.py": "def load_rows():\n    pass\n",
    "web/src/app.ts": "export const app = 1\n",
    "docs/guide.md": "It calls only_in_docs().\n",
    ".gitignore": "src/generated/\n",
}


@pytest.fixture
def check(repo):
    """The gates on a text, against a small repository."""
    with codebase(repo.write(FILES)) as code:
        yield lambda text, kind=Kind.PLAN, path="doc.md": {
            gate.name: gate for gate in run_gates(Dossier(paper(text, path), kind, ()), code)
        }


def failing(check, gate, texts, kind=Kind.PLAN):
    return [text for text in texts if check(f"# Title\n\n{text}\n", kind)[gate].state is State.FAIL]


def test_requirement_ids(check):
    planted = [
        "- FR-001: A\n- FR-001: B",
        "## Functional requirements\n- **FR-1**: A\n## Other requirements\n- **FR-1**: B",
        "FR-001: A\nFR-001: B",
        "| FR-1 | A |\n| FR-1 | B |",
        "### FR-1 A\n### FR-1 B",
        "### Requirement: A\nx\n### Requirement: A\ny",
        "### 要件1\n1. あ\n### 要件1\n1. い",
        "- FR-001: A\n\nSee FR-009.",
        "- FR-001: 詳細はFR-009を参照",
    ]
    innocent = [
        "- FR-001: As spec 042 FR-009",
        "## Requirements\n- FR-001: A\n## Acceptance\n- FR-001: a gives b\n- FR-001: c gives d",
        "- FR-001: UTF-8, SHA-256; see FR-001a",
        "- FR-1: A\n\nFR-2 was dropped.",
    ]
    assert failing(check, "requirement-ids", planted + innocent, Kind.SPEC) == planted


def test_task_ids(check):
    planted = [
        "- [ ] T001 A\n- [ ] T001 B",
        "- [ ] 1.1 A\n- [ ] 1.1 B",
        "### Task 1: A\n### Task 1: B",
        "- [ ] T001 A\n- [ ] T002 B\n\nT002 depends on T009",
        "- [ ] T001 A\n- [ ] T002 B\n## Dependencies\n- T002 depends on T009",
        "- T001 A\n- T002 depends on T009",
        "### T1 A\nDepends on: T3",
        "### Task 1: A\n**Depends on:** Task 4",
        "- [ ] 1.1 A\n  - _Depends: 1.7_",
        "## Steps\n1. A\n2. B (depends on step 5)",
        "- [ ] T001 作る（T009に依存）",
        "| ID | Task | Depends on |\n|-|-|-|\n| T1 | A | T4 |",
    ]
    innocent = [
        "## Steps\n1. A\n\nThen\n\n1. B",
        "- [x] T001-T003 A\n- [ ] T004 B, after T002",
        "- [ ] 1.1 A, which requires 3.11 or later and depends on 2 services",
    ]
    assert failing(check, "task-ids", planted + innocent) == planted


def test_order(check):
    planted = [
        "- [ ] T1 A (depends on T2)\n- [ ] T2 B",
        "- [ ] T1 A (depends on T1)",
        "- [ ] T1 A (after T2)\n- [ ] T2 B",
        "- [ ] T1 A\n- [ ] T2 B, blocks T1",
        "- [ ] T1 あ\n  - 依存: T2\n- [ ] T2 い",
        "- [ ] T1 あ\n- [ ] T2 い\n\nT1はT2に依存する。",
        "| ID | Depends |\n|-|-|\n| T1 | T2 |\n| T2 | - |",
    ]
    innocent = [
        "- [ ] T1 A\n- [ ] T2 B (depends on T1)",
        "- [ ] T1 A does not depend on T2\n- [ ] T2 B",
        "- [ ] T1 A\n- [ ] T2 B\n\nCommit after T1, after T2.",
    ]
    assert failing(check, "dependencies", planted + innocent) == planted


def test_a_cycle_is_one_fault_that_reads_the_same_when_lines_move(check):
    text = "- [ ] T1 A, depends on T3\n- [ ] T2 B, depends on T1\n- [ ] T3 C, depends on T2\n"
    for each in (text, f"# Plan\n\n{text}"):
        assert claims(check(each)["dependencies"]) == ["The dependencies form a cycle: T1 → T3 → T2 → T1."]


def test_finished_files(check):
    planted = [
        "- [x] T1 Create `src/gone.py`",
        "- [x] Add the model in src/gone.py",
        "- [x] T1 Write `docs/api.md`",
        "- [x] 1.1 `src/gone.py` を作成する",
    ]
    innocent = [
        "- [ ] T1 Create `src/gone.py`",
        "- [x] T1 Edit `src/app.ts`",
        "- [x] T1 Create `src/gone.py`\n- [x] T2 Delete `src/gone.py`",
        "- [x] T1 Generate `src/generated/api.py`",
        "- [x] T1 Write `~/.config/app.json`, `.tool/state.json` and `src/<name>.py`",
    ]
    assert failing(check, "finished-files", planted + innocent) == planted


def test_named_code(check):
    planted = [
        "Edit `src/missing.py`",
        "- [ ] T1 Update the parser in lib/missing.py",
        "- [ ] T1 Add a retry to `src/missing.py`",
        "The logic is in `src/missing.py:40`.",
        "See `docs/missing.md`.",
        "It calls `no_such_function()`.",
        "If there is no token, call `only_in_docs()`.",
        "Extend the existing `RowCache`.",
        "It calls `store.save_rows()`.",
        "Reuse `save_rows` from `src/store.py`.",
        "The helper `save_rows()` already does this.",
        "- [ ] T1 `src/missing.py`: fix the loop",
        "`src/missing.py` を修正する。",
        "`no_such_function()` を呼び出す。",
    ]
    innocent = [
        "Edit `src/store.py`, which calls `load_rows()`.",
        "Create `src/cache.py`. Then edit `src/cache.py`.",
        "Add `warm_up()`. The server calls `warm_up()`.",
        "Edit `src/cache.py` (new).",
        "`src/cache.py` を新規作成する。",
        "It calls `json.dumps()` and uses `setTimeout()` and `Node.js`.",
        "See `github.com/a/b/c.go`, `/etc/app.py` and `path/to/file.py`.",
        "It calls `parse_all()` from `pandas`.",
        "It calls the library's `parse_all()`.",
        "Files to update or add:\n\n- `src/cache.py`",
        "- Rename and update: `src/rows.py`",
        "Do not call `old_loader()`.",
        "Rename `src/store.py` to `src/rows.py`.",
    ]
    assert failing(check, "named-code", planted + innocent) == planted


def test_an_archived_change_is_not_held_to_the_code_of_today(check):
    gates = check("- [x] 1.1 Edit `src/gone.py`\n", path="openspec/changes/archive/x/tasks.md")
    assert gates["finished-files"].state is gates["named-code"].state is State.UNVERIFIABLE


def test_vague_words(check):
    planted = [
        "The system should be fast",
        "- SC-001: Response time is acceptable.",
        "- FR-001: The OAuth 2.0 login MUST be user-friendly.",
        "- FR-001: The API must respond appropriately to errors.",
        "## Acceptance criteria\n- Pages load quickly",
        "### Requirement: Errors\nIt SHALL handle errors gracefully.",
        "- FR-001: エラーを適切に処理する",
        "システムはエラーを適切に処理する。",
        "## 受け入れ基準\n- 検索は高速であること",
    ]
    innocent = [
        "- FR-001: Search must be fast: under 200 ms.",
        "- FR-001: It must fail fast, on the fast path, with a secure cookie.",
        "- FR-001: It must handle errors gracefully by returning 503.",
        '- FR-001: It must flag the word "quickly".',
        "## Background\nUsers should find things easily.",
        "- FR-001: It must take the same time as before, with no significant delay.",
        "- FR-001: It must show appropriate help for each kind of installation (apt: `apt upgrade`).",
        "- FR-001: 2秒以内に高速に応答する",
        "- FR-001: 不適切な投稿を拒否する",
    ]
    assert failing(check, "vague-words", planted + innocent, Kind.SPEC) == planted


def test_placeholders(check):
    planted = [
        "TBD",
        "The limit is TBD.",
        "| Owner | tbd |",
        "TODO: say more",
        "- FR-1: Keep for [NEEDS CLARIFICATION: how long?]",
        "## Spec for [FEATURE NAME]",
        "[Describe the journey]",
        "The format is to be decided.",
        "上限は未定。",
        "保存期間（要確認）",
        "A page shows XXX items.",
        "The cart contains XXX products.",
        "It keeps ??? entries.",
        "A post takes up to TBD comments.",
        "It has a TBD ms timeout.",
        "It answers in XXXms.",
        "Uptime is XX%.",
        "The key is a XXX-byte string.",
        "一覧はXXX項目を表示する。",
    ]
    innocent = [
        "No TBD or TODO is left.",
        "No outstanding NEEDS CLARIFICATION.",
        "It finds TODO comments and `TBD`.",
        "```\n# TODO\n```",
        "A todo list, [DATE](a.md), [P] [US1].",
        "未定義の変数とTODOリスト",
        "No XXX is left, and XXX markers fail the build.",
        "It shows up to 50 TODO items.",
        "TBD items are listed below, as TBDs are the point of planning.",
        "Chapter XX covers it; see ADR-XXX files, and 20XX releases.",
    ]
    assert failing(check, "placeholders", planted + innocent, Kind.SPEC) == planted


NYGARD = "# 1. A\n## Status\nAccepted\n## Context\nB\n## Decision\nC\n## Consequences\nD\n"


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (NYGARD, []),
        (NYGARD.replace("C\n", "<!-- say -->\n"), ["decision is empty"]),
        (NYGARD.replace("## Consequences\n", ""), ["consequences is missing"]),
        ("# A\n## Context and Problem Statement\nB\n## Considered Options\n- C\n## Decision Outcome\nD\n", []),
        ("# Decision on A\nStatus: accepted\n## Context\nB\n## Consequences\nD\n", ["decision is missing"]),
        ("# 題\n## ステータス\n承認\n## 背景\nあ\n## 決定\n## 結果\nう\n", ["decision is empty"]),
        ("# A\n**Status:** Accepted\n\n**Context:** B\n\n**Decision:** C\n\n**Consequences:** D\n", []),
    ],
)
def test_adr_sections(check, text, faults):
    assert claims(check(text, Kind.ADR)["adr-sections"]) == [f"The section for the {each}." for each in faults]


def test_adr_sections_in_restructured_text(check):
    text = "A\n###\n\nStatus\n***\n\nAccepted\n\nContext\n***\n\nDecision\n***\n\nC\n\nConsequences\n***\n\nD\n"
    assert claims(check(text, Kind.ADR, "1.rst")["adr-sections"]) == ["The section for the context is empty."]


def test_a_plan_is_held_to_its_spec(repo):
    tasks = "# Plan\n## Tasks\n- [ ] 1.1 A\n  - _Requirements: 1.1, 4.2_\n- [ ] 1.2 B\n  - _要件: 2_\n"
    repo.write({"requirements.md": "### 要件1\n1. あ\n2. い\n### 要件2\n1. う\n", "tasks.md": tasks})
    gates = gates_of(repo, "tasks.md")
    assert [(each.path, each.start, each.cited_rule) for each in gates["coverage"].faults] == [("tasks.md", 2, "1.2")]
    assert claims(gates["requirement-ids"]) == ["The requirement 4.2 is cited but not defined."]


@pytest.mark.parametrize("kind", Kind)
def test_a_gate_with_nothing_to_look_at_does_not_pass(check, kind):
    assert all(gate.state is not State.PASS and gate.detail for gate in check("", kind).values())


def test_the_unread_end_of_a_huge_line_is_announced(check):
    assert check("`a_b` FR-1 " * 2000)["long-lines"].state is State.UNVERIFIABLE
