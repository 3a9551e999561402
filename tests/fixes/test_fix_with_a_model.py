"""Patches that a model writes, with and without `--prove`. The tests are real, and run in the sandbox."""

import json
import os
from pathlib import Path

import pytest

from support import outer
from support.defects import BUGGY, PAGES, defect, finds
from support.repo import everything_under
from support.samples import TOKEN, confirm, own_rule
from support.server import Raw, in_turn

SOUND, FAULTY = (text.removeprefix("\n") for text in (PAGES, BUGGY))
NEARBY = "from pages import *\n\ndef test_full_pages():\n    assert last_page(4, 2) == 2\n"
TEST = {
    "path": "tests/test_partial.py",
    "code": "from pages import *\n\ndef test_it():\n    assert last_page(5, 2) == 3\n",
}


def edit(new, old="total // size", path="pages.py"):
    return {"path": path, "old": old, "new": new}


def patch(*edits):
    return {"edits": list(edits), "summary": "It rounds up."}


GOOD = patch(edit("(total + size - 1) // size"))


def is_of_a_patch(request):
    return "This patch mends" in request.input


@pytest.fixture
def project(repo, server):
    server.on(hunt=lambda request: finds() if is_of_a_patch(request) else finds(defect()), fix=GOOD, prove=TEST)
    files = {"pages.py": SOUND, "tests/test_pages.py": NEARBY, ".gitignore": "build/\n", "keys.py": f"A = '{TOKEN}'\n"}
    return repo.commit(files).write({"pages.py": FAULTY})


@pytest.fixture
def sandbox(tmp_path):
    (programs := tmp_path / "programs").mkdir()
    (programs / "bwrap").symlink_to(outer.bubblewrap())
    with_pytest = str(Path(pytest.__file__).parents[4])
    os.environ.update(PATH=f"{programs}{os.pathsep}{os.environ['PATH']}", VIRTUAL_ENV=with_pytest)


def fixed(repo, *args, code=0):
    """Unless all is fixed, no file may have changed."""
    before = everything_under(repo.root)
    result = repo.run("fix", "--format", "json", *args)
    assert result.code == code, result.err or result.out
    assert not code or everything_under(repo.root) == before
    (outcome,) = result.json["fixes"]
    return outcome


def text_of(repo, path="pages.py"):
    return (repo.root / path).read_text()


def test_a_patch_across_files_is_written_with_look_ups_reviewed_and_not_paid_for_twice(project, server):
    helper = "def up(a, b):\n    return -(-a // b)\n"
    edits = [
        edit("up(total, size)"),
        edit("from lib.up import up\ndef last", "def last"),
        edit(helper, "", "lib/up.py"),
    ]
    server.on(fix=in_turn({"edits": [], "lookups": [{"kind": "read", "path": "keys.py"}]}, patch(*edits)))
    project.review()
    assert "+++ b/lib/up.py" in project.run("fix", "--dry-run").out and text_of(project) == FAULTY
    assert "A = '[REDACTED" in server.asked("fix")[1].input and TOKEN not in server.all_text
    assert "return -(-a // b)" in server.asked("hunt")[-1].input
    asked = len(server.seen)
    assert fixed(project, "--model", "none")["reason"] == "It rounds up."
    assert (text_of(project, "lib/up.py"), "return up(total, size)" in text_of(project)) == (helper, True)
    assert (fixed(project)["state"], len(server.seen)) == ("already_fixed", asked)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (edit("total // (size"), "does not parse"),
        (edit("x", "absent"), "stands there 0 times"),
        (edit("x", "size"), "times, and not once"),
        (edit("x", ""), "is empty, though the file is not"),
        (edit("total // size"), "changes nothing"),
        (edit("'[REDACTED:token]'"), "holds a secret, or the mark"),
        (edit(f"'{TOKEN}'"), "holds a secret, or the mark"),
        (edit("B =", "A =", "keys.py"), "holds a secret, or the mark"),
        (edit("assert True", "assert last_page(4, 2) == 2", "tests/test_pages.py"), "neither tests"),
        (edit("collect_ignore = ['tests']", "", "conftest.py"), "neither tests"),
        (edit("x", "", "app/tests.py"), "neither tests"),
        (edit("", "", "lib/__init__.py"), "is empty; give it a line"),
        (edit("x", "", "a" * 300), "no plain path"),
        (edit("x", "", "../outside.py"), "no plain path"),
        (edit("x", "", ".git/hooks/pre-commit"), "no plain path"),
        (edit("x", "", ".github/workflows/a.yml"), "hidden"),
        (edit("x", "", "build/a.py"), "no new file"),
        (edit("x", "", "pages.py/a.py"), "no new file"),
    ],
)
def test_a_bad_patch_is_refused_and_its_writer_told_why(project, server, bad, reason):
    project.review()
    server.on(fix=patch(bad))
    assert reason in fixed(project, code=1)["reason"]
    assert [each.input.count("It was refused") for each in server.asked("fix")] == [0, 1, 2]
    assert reason in server.asked("fix")[1].input


def test_a_patch_that_its_review_faults_is_written_again(project, server):
    project.review()
    wrong = defect(quote="return total // size + 1", title="A full last page is followed by an empty one")
    server.on(fix=in_turn(patch(edit("total // size + 1")), GOOD))
    server.on(hunt=lambda request: finds(wrong) if "// size + 1" in request.input else finds())
    assert (fixed(project)["is_by_model"], text_of(project)) == (True, SOUND)
    assert wrong["title"] in server.asked("fix")[1].input


def test_the_check_that_raised_a_finding_must_fall_silent(repo, server):
    repo.commit(own_rule("{language: py, pattern: 'eval($X)'}")).write({"a.py": "x = eval(y)\n"}).review()
    server.on(fix=in_turn(patch(edit("eval(z)", "eval(y)", "a.py")), patch(edit("int(y)", "eval(y)", "a.py"))))
    assert (fixed(repo)["state"], text_of(repo, "a.py")) == ("fixed", "x = int(y)\n")
    assert "still fires" in server.asked("fix")[1].input


@pytest.mark.parametrize(
    ("path", "code", "weakened"),
    [
        ("tests/test_a.py", "def test_a():\n    x = eval(y)\n    assert x == 1\n", "assert x == 1"),
        (
            "a.rs",
            "fn a() { eval(y); }\n\n#[cfg(test)]\nmod tests {\n    fn t() { assert!(a()); }\n}\n",
            "assert!(a());",
        ),
    ],
)
def test_a_test_in_the_findings_own_file_is_not_weakened(repo, server, path, code, weakened):
    repo.commit(own_rule("{regex: 'eval[(]'}")).write({path: code}).review()
    sound = edit("int(y)", "eval(y)", path)
    server.on(fix=in_turn(patch(sound, edit("", weakened, path)), patch(sound)))
    assert (fixed(repo)["state"], text_of(repo, path)) == ("fixed", code.replace("eval", "int"))
    assert "alters a test" in server.asked("fix")[1].input


def test_a_patch_is_not_reused_without_the_one_that_it_builds_on(project, server):
    other = defect(quote="start = (number - 1) * size", start_line=6, end_line=6, title="Wrong start", severity="minor")
    server.on(hunt=lambda request: finds() if is_of_a_patch(request) else finds(defect(), other | {"problem": "Off."}))
    _, second = project.review().findings
    adds = patch(edit("up(total, size)\n\n\ndef up(a, b):\n    return -(-a // b)"))
    server.on(fix=in_turn(adds, patch(edit("up(number - 1, 1)", "(number - 1)"))))
    assert project.run("fix", "--dry-run").code == 0
    assert "no exact code" in fixed(project, second["ledger_id"], "--model", "none", code=1)["reason"]
    assert (project.run("fix", "--model", "none").code, text_of(project).count("up(")) == (0, 3)


def test_a_model_mends_a_line_that_another_fix_has_changed(repo, server):
    rule = "- {{id: {0}, summary: No {0}, level: MUST, check: {{language: py, pattern: '{0}($X)', fix: '{1}($X)'}}}}\n"
    rules = {".decisis/rules/a.yaml": "rules:\n" + rule.format("a", "A") + rule.format("b", "B")}
    repo.commit(rules).write({"a.py": "x = a(1) + b(2)\n"}).review()

    def the_other(request):
        name = "b" if "| x = A(1) + b(2)" in request.input else "a"
        return patch(edit(f"{name.upper()}(", f"{name}(", "a.py"))

    server.on(fix=the_other)
    assert (repo.run("fix").code, text_of(repo, "a.py")) == (0, "x = A(1) + B(2)\n")
    assert (repo.run("fix").code, len(server.asked("fix"))) == (0, 1)


def test_a_writer_may_find_the_change_intended(project, server):
    project.review()
    server.on(fix={"edits": [], "summary": "Only full pages are meant to count."})
    assert "Only full pages" in fixed(project, code=1)["reason"]
    assert len(server.asked("fix")) == 1


@pytest.mark.parametrize("role", ["fix", "hunt"])
def test_a_model_that_fails_leaves_it_incomplete(project, server, role):
    project.review()
    server.on(**{role: Raw("Down", status=500)})
    assert fixed(project, code=3)["state"] == "unfinished"


@pytest.mark.parametrize(("mine", "code"), [(f"# Mine\n{FAULTY}", 0), (FAULTY.replace("// size", "// 2"), 2)])
def test_what_is_typed_while_the_model_works_is_kept(project, server, mine, code):
    project.review()
    server.on(fix=lambda _: project.write({"pages.py": mine}) and GOOD)
    assert project.run("fix").code == code
    assert text_of(project) == mine.replace("total // size", "(total + size - 1) // size")


def test_the_host_writes_and_reviews_a_patch_with_look_ups(project):
    project.review()
    result, read = project.run("fix", "--model", "host", "--format", "json"), []
    for role, reply in [("fix", GOOD), ("hunt", finds())]:
        (request,) = result.json["pending"]
        assert (result.code, request["role"], text_of(project)) == (4, role, FAULTY)
        assert Path(request["file"]).exists()
        read.append(project.run("lookup", request["id"], "read", "path=pages.py").out)
        assert project.run("answer", request["id"], "-", stdin=json.dumps(reply).encode()).code == 0
        result = project.run("resume", result.json["run"])
    assert ["size - 1) // size" in each for each in read] == [False, True] and "total // size" in read[0]
    assert (result.code, text_of(project)) == (0, SOUND)
    assert project.run("resume", result.json["run"]).json["fixes"][0]["state"] == "already_fixed"


@pytest.mark.parametrize("options", [("--prove",), ()])
def test_the_test_goes_from_red_to_green_and_is_kept(project, server, sandbox, options):
    project.review(*options)
    server.on(fix=in_turn(patch(edit("total // size * 1")), patch(edit("total // size + 1")), GOOD))
    outcome = fixed(project, "--prove", "--keep-test")
    assert (outcome["is_proved"], text_of(project), text_of(project, TEST["path"])) == (True, SOUND, TEST["code"])
    assert "1 nearby test still passes" in outcome["passed"]
    last = server.asked("fix")[2].input
    assert "assert 2 == 3" in last and "breaks 1 test that passed" in last and "test_full_pages" in last
    before = everything_under(project.root)
    assert fixed(project, "--prove", "--keep-test")["state"] == "already_fixed"
    assert (everything_under(project.root), len(server.asked("prove"))) == (before, 1)


def test_a_replacement_that_leaves_the_test_red_is_written_anew(project, server, sandbox):
    wrong = defect(replacement="    return total // size * 1")
    server.on(hunt=lambda request: finds() if is_of_a_patch(request) else finds(wrong))
    project.review("--prove")
    assert "the finding's test fails" in fixed(project, "--prove", "--model", "none", code=1)["reason"]
    assert (fixed(project, "--prove")["is_by_model"], text_of(project)) == (True, SOUND)


def test_a_defect_that_only_the_verifier_found_serious_gets_its_test(project, server, sandbox):
    server.on(hunt=lambda request: finds() if is_of_a_patch(request) else finds(defect(severity="minor")))
    server.on(verify=lambda request: confirm(request, severity="should_fix"))
    (finding,) = project.review("--prove").findings
    assert (finding["severity"], finding["test"], fixed(project, "--prove")["is_proved"]) == ("should_fix", None, True)


def test_neither_a_test_with_a_changing_name_nor_a_call_for_tests_refuses_a_patch(project, server, sandbox):
    random = "@pytest.mark.parametrize('_', [os.urandom(4).hex()])\ndef test_any(_):\n    assert last_page(2, 2)\n"
    project.write({"tests/test_pages.py": f"import os, pytest\n{NEARBY}{random}"}).review("--prove")
    server.on(hunt=finds(defect(quote="return (total + size - 1) // size", title="No test", category="tests")))
    assert "2 nearby tests still pass" in fixed(project, "--prove")["passed"]


def test_a_patch_after_which_the_check_cannot_run_is_not_written(repo, server):
    repo.commit(own_rule('{language: js, pattern: "a($X)"}')).write({"a.js": "a(1)\n"}).review()
    server.on(fix=patch(edit(f"a({'[' * 3000}{']' * 3000})", old="a(1)", path="a.js")))
    outcome = fixed(repo, code=3)
    assert outcome["state"] == "unfinished" and "cannot search it" in outcome["reason"]


UNRUNNABLE = {"tests/test_pages.py": f"import not_installed\n{NEARBY}"}


def with_a_breach(repo, files):
    rule = own_rule('{language: python, pattern: "float($X)", fix: "int($X)"}')
    repo.commit(rule | {"pages.py": SOUND} | files).write({"pages.py": f"{SOUND}\nsize = float(2)\n"}).review()
    return repo


def test_a_patch_is_not_written_if_there_are_tests_near_it_and_none_can_run(repo, sandbox):
    outcome = fixed(with_a_breach(repo, UNRUNNABLE), "--prove", code=3)
    assert outcome["state"] == "unfinished"
    assert "tests/test_pages.py" in outcome["reason"] and "not_installed" in outcome["reason"]
    assert fixed(repo)["state"] == "fixed"


def test_a_breach_in_code_that_has_no_tests_is_fixed_and_said_to_be_untested(repo, sandbox):
    assert "no test is near it, so none was run" in fixed(with_a_breach(repo, {}), "--prove")["passed"]


def test_a_patch_that_its_own_test_proves_does_not_wait_for_those_near_it(project, server, sandbox):
    project.write(UNRUNNABLE).review("--prove")
    outcome = fixed(project, "--prove")
    assert outcome["is_proved"] and any("no test near it could run" in each for each in outcome["passed"])


def test_a_test_that_cannot_be_kept_is_no_success(project, server, sandbox):
    project.review("--prove")
    result = project.write({TEST["path"]: "# Mine\n"}).run("fix", "--prove", "--keep-test")
    assert (result.code, "is taken" in result.out, text_of(project, TEST["path"])) == (1, True, "# Mine\n")


def test_a_false_finding_is_not_fixed(project, server, sandbox):
    server.on(prove=TEST | {"code": NEARBY})
    (finding,) = project.review("--prove").findings
    assert project.run("fix", "--format", "json").json["fixes"] == []
    assert "A test speaks against it" in fixed(project, "--prove", finding["ledger_id"], code=1)["reason"]
    assert not server.asked("fix")


def test_an_intended_change_is_not_undone(project, server, sandbox):
    """The verifier is taken in, but the change has a test of what it means."""
    server.on(verify=confirm)
    project.write({"tests/test_pages.py": NEARBY.replace("(4, 2)", "(5, 2)")}).review("--prove")
    assert "breaks 1 test that passed" in fixed(project, "--prove", code=1)["reason"]


def test_what_the_user_has_mended_their_own_way_is_left(project, server, sandbox):
    project.review("--prove")
    project.write({"pages.py": FAULTY.replace("total // size", "-(-total // size)")})
    assert (fixed(project, "--prove")["state"], server.asked("fix")) == ("already_fixed", [])
