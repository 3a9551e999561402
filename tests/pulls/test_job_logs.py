"""Which lines of the head a job's log names as failing."""

import subprocess
import sys

import pytest

from decisis._pulls.jobs.failures import Spot, failures_in
from decisis._pulls.jobs.logs import is_ours, plain_text, steps_of
from decisis._pulls.jobs.places import HeadFiles, MergedLines
from decisis._repo.git import Git

from support import outer
from support.samples import BREACH, WITH_CHECK

PATHS = "pay.py old/pay.py test_pay.py pay.js pay.test.js pay.go src/lib.rs src/shop/tax.py src/main/java/shop/Pay.java"
PROJECTS = "web/package.json web/src/index.ts web/src/cart.ts api/package.json api/src/index.ts old/gone.py"
FILES = HeadFiles(f"{PATHS} {PROJECTS}".split(), "shop")
ERROR = "pay.py:3: error: No\n"
TRACEBACK = """Traceback (most recent call last):
  File "test_pay.py", line 9, in f
  File "pay.py", line 3, in g
    x
KeyError: 1
"""
STACK = """TypeError: x
    at parse (<anonymous>)
    at f (/app/node_modules/a/pay.js:1:1)
    at g (pay.js:3:5)
    at pay.js:9:1
"""


def named(log, files=FILES):
    steps = steps_of(plain_text(log if isinstance(log, bytes) else log.encode())).failed
    spots = (files.innermost(failure.spots) for step in steps for failure in failures_in(step))
    return sorted({f"{spot.path}:{spot.line}" for spot in spots if spot})


@pytest.mark.parametrize(
    ("log", "place"),
    [
        (ERROR, "pay.py:3"),
        ("pay.py:3:1: F821 Undefined name `x`", "pay.py:3"),
        ("F821 Undefined name `x`\n --> pay.py:3:1", "pay.py:3"),
        ("::error title=ruff,file=pay.py,line=3,col=1::F821", "pay.py:3"),
        ("src/cart.ts(3,7): error TS2322: No", "web/src/cart.ts:3"),
        ("src/cart.ts:3:7 - error TS2322: No", "web/src/cart.ts:3"),
        ("/app/pay.js\n  1:1  warning  Hm  no-console\n  3:1  error  No  no-undef\n\n✖ 2 problems", "pay.js:3"),
        ("vet: ./pay.go:3:2: undefined: x", "pay.go:3"),
        ("error[E0308]: No\n --> src/lib.rs:3:1\nnote: Here\n --> src/lib.rs:9:1", "src/lib.rs:3"),
        (TRACEBACK, "pay.py:3"),
        (f"ERROR: test_f (test_pay.T)\n{TRACEBACK}Ran 1 test", "pay.py:3"),
        ("__ t __\npay.py:9: in f\nE   DeprecationWarning: Old\npay.py:3: DeprecationWarning", "pay.py:3"),
        (STACK, "pay.js:3"),
        (f"  ● adds\n{STACK}", "pay.js:3"),
        (" FAIL  pay.test.js > adds\nTypeError: x\n ❯ g pay.js:3:5\n  3| x\n ❯ pay.test.js:9:1", "pay.js:3"),
        ("---- t stdout ----\nthread 't' (7) panicked at src/lib.rs:3:5:\nNo", "src/lib.rs:3"),
        (
            "panic: No\n\ngoroutine 1 [running]:\nshop.again()\n\t/app/pay.go:20\n"
            "panic()\n\t/usr/go/src/runtime/pay.go:7 +0x1\n"
            "shop.f()\n\t/app/pay.go:3\n"
            "shop.g()\n\t/app/pay.go:9 +0x1\n\ngoroutine 2 [select]:\nshop.h()\n\t/app/pay.go:12",
            "pay.go:3",
        ),
        (
            "shop.PayTest.adds <<< ERROR!\njava.lang.NumberFormatException: x\n"
            "\tat java.base/java.lang.Long.parseLong(Long.java:7)\n"
            "\tat shop.Pay.f(Pay.java:3)\n\tat shop.Pay.g(Pay.java:9)",
            "src/main/java/shop/Pay.java:3",
        ),
    ],
)
def test_an_error_or_the_innermost_own_frame_is_named(log, place):
    assert named(log) == [place]


@pytest.mark.parametrize(
    "log",
    [
        "pay.py:3: warning: Hm\npay.py:3: note: Hm\nsrc/lib.rs:3:1: warning: Hm",
        "warning: Hm\n --> src/lib.rs:3:1",
        "::warning file=pay.py,line=3::Hm",
        "/app/pay.py:3: DeprecationWarning: Hm",
        "pay.go:3: starting",
        f"{TRACEBACK}5 passed\nCoverage is too low",
        TRACEBACK + "Going on\n" * 20,
        f"___ test_f ___\n--- Captured log call ---\n{TRACEBACK}",
        f"  ● Console\n{STACK}  ● adds\nExpected 1",
        f"stderr | pay.test.js > adds\n{STACK} FAIL  pay.test.js > other",
        f"not ok 1 - adds # TODO\n{STACK}# pass 3",
        "thread 't' panicked at src/lib.rs:3:5:\nNo\ntest t - should panic ... ok\n---- u stdout ----",
        "  ● adds\nTypeError: x\n    at f (/app/shop/dist/pay.js:1:1)\n    at g (pay.js:3:5)",
        "pay.py:" + "9" * 5000 + ": error: No",
        b"\xff\0\x1b[",
        "",
    ],
)
def test_warnings_and_the_traces_of_what_passed_name_nothing(log):
    assert named(log) == []


@pytest.mark.parametrize(
    "log",
    [
        "##[group]Run lint\n##[error]pay.py:9: error: Hm\n##[group]Run mypy\n##[error]pay.py:3: error: No\n"
        "##[error]Process completed with exit code 1.\n##[group]Run report\npay.py:8: error: Hm",
        f"::group::Run lint\npay.py:9: error: Hm\n::group::Run mypy\n{ERROR}"
        "  ❌  Failure - Main mypy\npay.py:8: error: Hm",
        f"\x1b[32;1m$ lint || true\x1b[0;m\npay.py:9: error: Hm\n\x1b[32;1m$ mypy\x1b[0;m\n{ERROR}"
        "section_end:1:step_script\r\x1b[0K\x1b[32;1m$ report\x1b[0;m\npay.py:8: error: Hm",
        "\ufeff2026-01-01T00:00:00.0000000Z \x1b[1mpay.py\x1b[0m:3: \x1b[31merror:\x1b(B\x1b[m No\r\n",
        "2026-01-01T00:00:00.000000Z 01O pay.p\n2026-01-01T00:00:00.000001Z 01O+y:3: error: No\n",
        "10%\r50%\r\x1b]8;;file:///pay.py\x1b\\pay.py\x1b]8;;\x1b\\:3: error: No",
        ERROR.encode("utf-16"),
    ],
)
def test_only_the_step_that_failed_is_read_whatever_its_runner_adds(log):
    assert named(log) == ["pay.py:3"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("./pay.py", "pay.py"),
        ("old/pay.py", "old/pay.py"),
        ("/home/runner/work/shop/shop/old/pay.py", "old/pay.py"),
        ("/builds/acme/shop/src/shop/tax.py", "src/shop/tax.py"),
        (r"D:\a\shop\shop\old\pay.py", "old/pay.py"),
        ("file:///github/workspace/pay.js", "pay.js"),
        ("/app/.tox/lib/site-packages/shop/tax.py", "src/shop/tax.py"),
        ("/home/runner/work/shop/shop/build/pay.py", None),
        ("/app/build/pay.py", None),
        ("/app/.venv/lib/site-packages/pay.py", None),
        ("/usr/lib/python3.11/pay.py", None),
        ("../pay.py", None),
        ("gone.py", None),
        ("src/index.ts", None),
    ],
)
def test_a_path_means_one_file_or_none(written, meant):
    assert FILES.innermost([Spot(written, 1)]) == (meant and Spot(meant, 1))


@pytest.mark.parametrize("style", ["auto", "short", "native"])
def test_real_pytest_names_where_each_test_fails(tmp_path, style):
    (folder := tmp_path / "shop").mkdir()
    (folder / "pay.py").write_text(
        "import json, logging, warnings\n"
        "def read(text):\n    return json.loads(text)\n"
        "def total(text):\n    warnings.warn('old')\n"
        "    try: {}[1]\n    except KeyError: logging.exception('handled')\n"
        "    try: {}[2]\n    except KeyError: return read(text)\n"
    )
    (folder / "test_pay.py").write_text(
        "import pay\ndef test_a(): pay.total('{')\ndef test_b(): assert pay.total('1') == 2\n"
    )
    command = [sys.executable, "-m", "pytest", "--color=yes", f"--tb={style}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert named(done.stdout) == ["pay.py:3", "test_pay.py:3"]


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_real_node_names_where_a_test_fails(tmp_path, reporter):
    (folder := tmp_path / "shop").mkdir()
    (folder / "pay.js").write_text(
        "exports.log = () => console.error(new Error('handled'));\n"
        "const read = (text) => JSON.parse(text);\nexports.total = (text) => read(text);\n"
    )
    (folder / "pay.test.js").write_text(
        "const test = require('node:test'), pay = require('./pay');\n"
        "test('a', () => pay.log());\ntest('b', () => pay.total('{'));\n"
    )
    command = [outer.program("node"), "--test", f"--test-reporter={reporter}"]
    assert named(subprocess.run(command, cwd=folder, capture_output=True).stdout) == ["pay.js:2"]


@pytest.mark.parametrize("form", ["text", "github"])
def test_our_own_report_is_known_whatever_command_printed_it(repo, form):
    repo.commit(WITH_CHECK).write({"pay.py": BREACH})
    assert is_ours(repo.run("review", "--format", form).out) and not is_ours("src/decisis/api.py:3: error: No")


def test_a_line_of_a_merge_is_the_heads_unless_the_base_wrote_it(repo):
    repo.commit({"a.txt": "\n".join("abcdefghij") + "\n"}).git("switch", "-qc", "topic")
    head = repo.commit({"a.txt": "\n".join("abcdefghiJ") + "\n"}).git("rev-parse", "HEAD")
    repo.git("switch", "-q", "main")
    base = repo.commit({"a.txt": "\n".join("aXYZbcfghij") + "\n"}).git("rev-parse", "HEAD")
    merged = MergedLines(Git(repo.root), head, base)
    assert [merged.in_head("a.txt", line) for line in range(1, 12)] == [1, None, None, None, 2, 3, 6, 7, 8, 9, 10]


def test_a_long_heading_is_not_repeated_for_each_trace_under_it():
    [failure] = failures_in(f"____ {'long' * 400} ____\n{TRACEBACK}")
    assert failure.message.startswith("KeyError: 1 (long") and len(failure.message) < 300


def test_a_path_is_looked_for_once_however_often_it_is_named(monkeypatch):
    files, asked = HeadFiles(["web/index.ts", "api/index.ts"], "shop"), []
    monkeypatch.setattr(files, "_is_a_project", asked.append)
    assert named("index.ts:1: error: No\n" * 50, files) == [] and sorted(asked) == ["api/", "web/"]
