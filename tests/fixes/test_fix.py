"""`decisis fix` with the replacements of a review, and no model."""

import json
import os
import subprocess
import sys

import pytest

from decisis import api
from decisis._fixes import files

from support.defects import BUGGY, PAGES, defect, finds
from support.repo import everything_under
from support.samples import MONEY, MONEY_PATH, RULE_PATH, TOKEN, claim, confirm, own_rule

ROUND_UP = "    return (total + size - 1) // size"
SOUND, FAULTY = (text.removeprefix("\n") for text in (PAGES, BUGGY))
TOO_DEEP = "[" * 3000 + "]" * 3000
BREACHES = {"a.py": "def a(x):\n    return float(x)\n", "b.py": "def b(y):\n    return float(y)\n"}


def fix(repo, *args):
    return repo.run("fix", "--model", "none", "--format", "json", *args)


def states(result):
    return [each["state"] for each in result.json["fixes"]]


def text_of(repo, path="pages.py"):
    return (repo.root / path).read_text()


def review(repo, server, *args, **fields):
    server.on(hunt=finds(defect(**{"replacement": ROUND_UP} | fields)))
    (finding,) = repo.review(*args).findings
    return finding


@pytest.fixture
def two_places(repo, server):
    """One finding, in two files."""

    def breaches(request):
        names = {"a.py": "x", "b.py": "y"}
        places = (
            {"path": path, "quote": f"return float({name})", "replacement": f"    return Decimal({name})"}
            for path, name in names.items()
        )
        return {"findings": [claim(request, **place) for place in places]}

    server.on(compare=breaches)
    (finding,) = repo.commit({MONEY_PATH: MONEY}).write(BREACHES).review("--no-write").findings
    assert len(finding["other_places"]) == 1
    return repo


def test_a_replacement_is_applied_once_and_nothing_is_staged(buggy, server):
    review(buggy, server)
    assert "run `decisis fix`" in buggy.run("review").out
    assert "decisis fix F-001" in buggy.run("review", "--format", "html").out
    (buggy.root / "pages.py").chmod(0o751)
    in_git, asked = everything_under(buggy.root / ".git"), len(server.seen)
    first = buggy.run("fix", terminal=True)
    assert (first.code, text_of(buggy)) == (0, SOUND)
    assert "1 fixed" in first.out and f"+{ROUND_UP}" in first.out
    again = fix(buggy)
    assert (again.code, states(again), again.json["files"], text_of(buggy)) == (0, ["already_fixed"], [], SOUND)
    assert (buggy.root / "pages.py").stat().st_mode & 0o777 == 0o751
    assert (everything_under(buggy.root / ".git"), len(server.seen)) == (in_git, asked)


def test_edits_made_since_are_kept(buggy, server):
    review(buggy, server)
    mine = FAULTY.replace("total // size", "-(-total // size)")
    result = fix(buggy.write({"pages.py": mine}))
    assert (result.code, text_of(buggy)) == (1, mine)
    assert "no longer as they were reviewed" in result.json["fixes"][0]["reason"]
    assert (fix(buggy.write({"pages.py": None})).code, (buggy.root / "pages.py").exists()) == (1, False)
    assert fix(buggy.write({"pages.py": f"import os\n{FAULTY}# Mine\n"})).code == 0
    assert text_of(buggy) == f"import os\n{SOUND}# Mine\n"


@pytest.mark.parametrize(
    ("encoding", "end", "attributes"),
    [
        ("utf-8", "\r\n", ""),
        ("utf-8", "\r\n", "*.py text eol=crlf"),
        ("utf-8-sig", "\n", ""),
        ("utf-16", "\r\n", ""),
        ("utf-16", "\n", "*.py working-tree-encoding=UTF-16"),
        ("cp932", "\r\n", ""),
    ],
)
def test_a_file_keeps_its_bytes_also_through_git_apply(repo, server, encoding, end, attributes):
    def saved(text):
        return f"{text}# 最後のページは切り上げて数えること。".replace("\n", end).encode(encoding)

    repo.commit({"pages.py": saved(SOUND), ".gitattributes": attributes}).write({"pages.py": saved(FAULTY)})
    review(repo, server)
    dry = repo.spawn("fix", "--dry-run", "--model", "none", text=False).communicate()
    assert (repo.root / "pages.py").read_bytes() == saved(FAULTY) and b"Dry run" in dry[1]
    repo.git("apply", stdin=dry[0])
    assert (repo.root / "pages.py").read_bytes() == saved(SOUND)
    assert fix(repo.write({"pages.py": saved(FAULTY)})).code == 0
    assert (repo.root / "pages.py").read_bytes() == saved(SOUND)


def test_what_an_encoding_lacks_is_not_written(repo, server):
    data = f"{FAULTY}# Dernière page, arrondie à l'entier supérieur près\n".encode("cp1252")
    review(repo.commit({"pages.py": SOUND}).write({"pages.py": data}), server, replacement=f"{ROUND_UP}  # 切")
    assert "encoding of `pages.py`" in fix(repo).json["fixes"][0]["reason"]
    assert (repo.root / "pages.py").read_bytes() == data


@pytest.mark.parametrize(("gap", "options"), [("\n", ()), ("", ("--unidiff-zero",))])
def test_a_secret_nearby_stays_in_the_file_and_out_of_the_output(repo, server, home, gap, options):
    def with_secret(text):
        return text.replace("// size\n", f"// size\n{gap}KEY = '{TOKEN}'\n")

    review(repo.commit({"pages.py": with_secret(SOUND)}).write({"pages.py": with_secret(FAULTY)}), server)
    dry = repo.run("fix", "--dry-run")
    assert ("--unidiff-zero" in dry.err) == bool(options)
    repo.git("apply", "--check", *options, stdin=dry.out.encode())
    done = fix(repo)
    assert text_of(repo) == with_secret(SOUND)
    assert TOKEN.encode() not in b"".join([(dry.out + dry.err + done.out).encode(), *everything_under(home).values()])


def test_a_secret_is_left_to_a_person(repo):
    repo.commit().write({"a.py": f"KEY = '{TOKEN}'\n"}).review()
    assert "by hand" in fix(repo).json["fixes"][0]["reason"]


def test_only_what_was_confirmed_is_fixed_unless_it_is_named(buggy, server):
    server.on(verify=lambda request: confirm(request, real="unknown"))
    finding = review(buggy, server)
    assert (fix(buggy).json["left_alone"], text_of(buggy)) == (1, FAULTY)
    assert (states(fix(buggy, finding["id"][:6])), text_of(buggy)) == (["fixed"], SOUND)


@pytest.mark.parametrize("how", [("reject", "--reason", "Meant"), ("defer", "--ticket", "T-1")])
def test_what_the_user_has_set_aside_since_is_left(buggy, server, how):
    finding = review(buggy, server)
    assert buggy.run("ledger", how[0], finding["ledger_id"], *how[1:]).code == 0
    assert (states(fix(buggy)), text_of(buggy)) == ([], FAULTY)


@pytest.mark.parametrize(
    ("replacement", "reason"),
    [
        (None, "no exact code"),
        ("return (total + size - 1) // size", "does not parse"),
        ("    return eval('total')", "the check `own/rule` fires in `pages.py`"),
        ("    return eval('total')  # decisis: allow own/rule -- Needed", "waives a rule"),
    ],
)
def test_a_replacement_is_tried_first(repo, server, replacement, reason):
    repo.commit({"pages.py": SOUND} | own_rule("{language: py, pattern: 'eval($X)'}")).write({"pages.py": FAULTY})
    review(repo, server, replacement=replacement and f"    pass\n{replacement}\n    pass")
    result = fix(repo)
    assert (result.code, text_of(repo)) == (1, FAULTY)
    assert reason in result.json["fixes"][0]["reason"]


def test_all_places_change_or_none(two_places):
    assert fix(two_places.write({"b.py": "def b(y):\n    return float(y or 0)\n"})).code == 1
    assert text_of(two_places, "a.py") == BREACHES["a.py"]
    assert fix(two_places.write(BREACHES)).json["files"] == ["a.py", "b.py"]
    assert all("Decimal" in text_of(two_places, path) for path in BREACHES)


def test_a_rejected_place_is_spared_though_its_finding_is_named(two_places):
    (finding,) = two_places.review().findings
    assert two_places.run("ledger", "reject", finding["ledger_id"], "--at", "b.py:2", "--reason", "Meant").code == 0
    assert fix(two_places, finding["ledger_id"]).json["files"] == ["a.py"]


def with_rewrites(repo, code, **fixes):
    """A rule for each name, whose calls get that fix."""
    check = {"language": "py"}
    rules = [
        {"id": name, "summary": name, "level": "MUST", "check": check | {"pattern": f"{name}($X)", "fix": template}}
        for name, template in fixes.items()
    ]
    repo.commit({RULE_PATH: json.dumps({"rules": rules})}).write({"a.py": code}).review("--no-write")
    return repo


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("a(1)\nb(2)\na(3)\n", "A(1)\nB(2)\nA(3)\n"),
        ("x = 0\na(1)\nc(2)\nb(3)\ny = 0\n", "x = 0\nA(1)\nB(3)\ny = 0\n"),
        ("b(1)\nd(2)\na(3)\n", "B(1)\nlock()\nD(2)\nA(3)\n"),
    ],
)
def test_fixes_of_neighbouring_lines_all_hold_and_are_made_once(repo, code, wanted):
    with_rewrites(repo, code, a="A($X)", b="B($X)", c="", d="lock()\nD($X)")
    assert (set(states(fix(repo))), text_of(repo, "a.py")) == ({"fixed"}, wanted)
    assert (set(states(fix(repo))), text_of(repo, "a.py")) == ({"already_fixed"}, wanted)
    assert (set(states(fix(repo.write({"a.py": code})))), text_of(repo, "a.py")) == ({"fixed"}, wanted)


def test_of_two_fixes_of_one_line_the_second_waits_for_another_review(repo):
    first, second = fix(with_rewrites(repo, "x = a(1) + b(2)\n", a="A($X)", b="B($X)")).json["fixes"]
    assert (first["state"], "another fix has changed" in second["reason"]) == ("fixed", True)
    assert (fix(repo).json["files"], len(repo.review().findings), fix(repo).code) == ([], 1, 0)
    assert text_of(repo, "a.py") == "x = A(1) + B(2)\n"


def test_a_breach_that_another_fix_has_removed_is_fixed(repo):
    with_rewrites(repo, "x = a(b(1))\n", a="0", b=None)
    assert ([fix(repo).code for _ in range(2)], text_of(repo, "a.py")) == ([0, 0], "x = 0\n")


def test_a_waived_breach_in_a_file_that_was_fixed_is_not_called_fixed(repo):
    with_rewrites(repo, "a(1)\nx = 0\n# Why?\nb(2)\n", a="A($X)", b=None)
    repo.write({"a.py": "a(1)\nx = 0\n# decisis: allow b -- Meant\nb(2)\n"})
    assert [sorted(states(fix(repo))) for _ in range(2)] == [["fixed", "not_fixed"], ["already_fixed", "not_fixed"]]


def test_a_breach_in_a_file_that_was_fixed_and_can_no_longer_be_checked_is_unfinished(repo):
    first, second = with_rewrites(repo, "a(1)\nx = 0\nb(2)\ny = 0\n", a="A($X)", b="B($X)").review().findings
    assert states(fix(repo, first["ledger_id"])) == ["fixed"]
    result = fix(repo.write({"a.py": f"A(1)\nx = 0\nb(2)\ny = 0\nz = {TOO_DEEP}\n"}), second["ledger_id"])
    assert (result.code, states(result), "b(2)" in text_of(repo, "a.py")) == (3, ["unfinished"], True)


def test_what_was_waived_since_is_left(repo):
    waived = "x = 0\n# decisis: allow a -- Meant\na(1)\n"
    with_rewrites(repo, "x = 0\n# Why?\na(1)\n", a="A($X)").write({"a.py": waived})
    assert (fix(repo).code, text_of(repo, "a.py")) == (1, waived)


def test_a_guard_that_the_user_has_reworded_is_not_added_again(buggy, server):
    review(buggy, server, replacement="    size = size or 1\n    return total // size")
    assert fix(buggy).code == 0
    mine = text_of(buggy).replace("or 1", "or 10").replace("last_page(total, size)", "last_page(total, size=0)")
    assert (fix(buggy.write({"pages.py": mine})).code, text_of(buggy)) == (1, mine)


def test_line_ends_that_git_would_convert_now_stay_and_show_no_secret(repo):
    old = "x = 0\r\n" + "".join(f"y{n} = 0\r\n" for n in range(7)) + f"KEY = '{TOKEN}'\r\n"
    repo.commit({"a.py": old.encode()}).git("config", "core.autocrlf", "true")
    patch = with_rewrites(repo, f"a(1)\r\n{old}".encode(), a="A($X)").run("fix", "--dry-run").out
    assert "+A(1)" in patch and TOKEN not in patch
    repo.git("apply", stdin=patch.encode())
    assert (repo.root / "a.py").read_bytes() == f"A(1)\r\n{old}".encode()


def test_a_symlink_is_not_written_through(two_places, tmp_path):
    (two_places.root / "b.py").rename(tmp_path / "outside.py")
    (two_places.root / "b.py").symlink_to(tmp_path / "outside.py")
    assert "symlink" in fix(two_places).json["fixes"][0]["reason"]
    assert {path: text_of(two_places, path) for path in BREACHES} == BREACHES


def test_a_file_that_cannot_be_written_puts_the_others_back(two_places, monkeypatch):
    def unless_b(place, *args, write=files.replace_file, **options):
        if place.name == "b.py":
            raise PermissionError(13, "Permission denied")
        write(place, *args, **options)

    monkeypatch.setattr(files, "replace_file", unless_b)
    result = fix(two_places)
    assert (result.code, "cannot write b.py" in result.err) == (2, True)
    assert {path: text_of(two_places, path) for path in BREACHES} == BREACHES


KILLED = """
import itertools, os, sys
from decisis._cli.main import run

steps, last = itertools.count(), int(sys.argv[1])

def kill(event, arguments):
    is_a_write = event in ("open", "os.chmod", "os.rename") and str(arguments[0]).startswith(os.getcwd() + "/.")
    if is_a_write and str(arguments[0]).endswith(".tmp") and next(steps) == last:
        os.kill(os.getpid(), 9)

sys.addaudithook(kill)
sys.exit(run(["fix", "--model", "none"]))
"""


def test_a_kill_at_each_step_leaves_files_old_or_new_and_the_next_run_ends_the_work(two_places):
    new, seen = {path: text.replace("float", "Decimal") for path, text in BREACHES.items()}, set()
    for step in range(6):
        command = [sys.executable, "-c", KILLED, str(step)]
        assert subprocess.run(command, cwd=two_places.write(BREACHES).root, capture_output=True).returncode == -9
        assert all(text_of(two_places, path) in (BREACHES[path], new[path]) for path in new)
        seen.add(sum(text_of(two_places, path) == new[path] for path in new))
        assert fix(two_places).code == 0
        assert {path: text_of(two_places, path) for path in new} == new
    assert seen == {0, 1}


def test_the_review_of_commits_is_fixed_from_any_folder(buggy, server):
    review(buggy.commit({"sub/a.txt": "a\n"}), server, "--range", "HEAD^..HEAD")
    assert (buggy.run("fix", cwd="sub").code, text_of(buggy)) == (0, SOUND)


def test_after_a_review_of_what_is_staged_it_says_to_stage_the_fix(buggy, server):
    buggy.git("add", "-A")
    review(buggy, server)
    assert all("`git add` them" in buggy.run("fix").out for _ in range(2))


def test_a_hook_and_a_dry_run_do_not_become_the_latest_review(buggy, server):
    review(buggy, server)
    buggy.run("hook"), buggy.review("--dry-run")
    assert states(fix(buggy)) == ["fixed"]


def test_bad_input_names_its_cause(buggy, server, home):
    def error(*args):
        result = fix(buggy, *args)
        assert (result.code, text_of(buggy)) == (2, FAULTY)
        return result.err

    assert "run `decisis review` first" in error()
    review(buggy, server)
    assert "no finding 'F9'; it has F-001" in error("F9")
    assert "needs --prove" in error("--keep-test")
    assert buggy.review("--model", "host").code == 4
    assert "decisis resume" in error()
    next(home.glob("state/decisis/latest/*")).write_text("{")
    assert "damaged" in error()


def test_the_python_api(buggy, server):
    server.on(hunt=finds(defect(replacement=ROUND_UP)))
    (finding,) = api.review(folder=buggy.root).findings
    dry = api.fix(finding.id, folder=buggy.root, dry_run=True)
    buggy.git("apply", "--check", stdin=os.fsencode(dry.patch))
    done = api.fix(folder=buggy.root)
    assert ([each.state for each in done.fixes], done.files, text_of(buggy)) == (["fixed"], ("pages.py",), SOUND)
