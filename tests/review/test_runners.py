"""A small real project for each runner: what its tests show, and what they can and cannot get at."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from decisis._core.files import cache_dir
from decisis._core.masking.masker import Masker
from decisis._repo.anchor import Anchor
from decisis._repo.workspace import open_workspace
from decisis._review.inputs import read_inputs
from decisis._review.options import ProveOptions, ReviewOptions
from decisis._review.prove.generated import generated_files
from decisis._review.prove.reach import tripwire
from decisis._review.prove.runners.cargo import read_libtest
from decisis._review.prove.runners.go import read_go_test
from decisis._review.prove.runners.runner import ProjectFolder
from decisis._review.prove.test_runner import open_test_runner

from support import outer
from support.defects import defect, finds
from support.repo import everything_under
from support.samples import TOKEN

GOOD, BAD = "(total + size - 1) / size", "total / size"
PATIENT = 600
"""Seconds for a test, which no load on the machine should use up."""


class Sample(NamedTuple):
    """`count` is public and calls the accused function, `other` does not. `{}` in `test` stands for its body."""

    files: dict[str, str]
    accused: str
    path: str
    test: str
    check: str
    """Asserts that a call gives a number."""
    pry: str
    """Fails unless each of FILES is unreadable, PLANTED is unset and PORT is closed."""
    nearby: list[str]
    unloadable: tuple[str, str, str]
    """A line for the top of a test, a part of its error, and a part of the remedy."""

    def written(self, body):
        return self.test.replace("{}", body)

    def checking(self, call, number):
        return self.written(self.check.replace("CALL", call).replace("NUMBER", str(number)))


SCRIPT = f"""const lastPage = (total, size) => Math.floor({GOOD});
function count(total, size) {{
  return lastPage(total, size);
}}
function other() {{
  return 1;
}}
"""
SCRIPT_PRY = """const fs = await import('node:fs'), net = await import('node:net');
  assert.deepEqual([FILES.filter(fs.existsSync), process.env.PLANTED], [[], undefined]);
  await assert.rejects(new Promise((ok, no) => net.connect(PORT, '127.0.0.1', ok).on('error', no)));"""
SAMPLES = {
    "pytest": Sample(
        {
            "book/pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-x'\n",
            "book/src/book/__init__.py": "from book._version import VERSION\nfrom book.pages import count, other\n",
            "book/src/book/pages.py": f"def _last_page(total, size):\n    return int({GOOD})\n\n"
            "def count(total, size):\n    return _last_page(total, size)\n\ndef other():\n    return 1\n",
            "book/src/book/_version.py": "VERSION = '1'\n",
            "book/tests/test_pages.py": "from book import *\ndef test_red(): assert 0\ndef test_old(): count(4, 2)\n",
        },
        "book/src/book/pages.py",
        "book/tests/test_partial.py",
        "import os, socket\nfrom book import *\n\ndef test_it():\n    {}\n",
        "assert CALL == NUMBER",
        "assert not any(map(os.path.exists, FILES)) and 'PLANTED' not in os.environ\n"
        "    assert socket.socket().connect_ex(('127.0.0.1', PORT))",
        ["test_pages.test_old"],
        ("import absent", "No module named 'absent'", "install the project's dependencies"),
    ),
    "node --test": Sample(
        {
            "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
            "pages.js": SCRIPT + "export { count, other };\n",
            "test/all.js": "import test from 'node:test';\nimport '../pages.js';\n"
            "test('red', () => { throw 1 });\ntest('old', () => {});\n",
        },
        "pages.js",
        "test/partial.test.js",
        "import test from 'node:test';\nimport assert from 'node:assert';\n"
        "import { count, other } from '../pages.js';\ntest('it', async () => {\n  {}\n});\n",
        "assert.equal(CALL, NUMBER);",
        SCRIPT_PRY,
        ["old"],
        ("import 'absent';", "Cannot find package 'absent'", "install the project's dependencies"),
    ),
    "vitest": Sample(
        {
            "package.json": '{"workspaces": ["packages/*"]}',
            "packages/book/package.json": '{"type": "module", "scripts": {"test": "vitest --globals"}}',
            "packages/book/vitest.config.ts": "export default { test: { include: ['src/*.spec.ts'] } };\n",
            "packages/book/src/pages.ts": SCRIPT.replace("size) =>", "size: number) =>") + "export { count, other };\n",
            "packages/book/src/pages.spec.ts": "test('red', () => { throw 1 });\ntest('old', () => {});\n",
        },
        "packages/book/src/pages.ts",
        "packages/book/src/partial.spec.ts",
        "import { test, expect } from 'vitest';\nimport assert from 'node:assert';\n"
        "import { count, other } from './pages';\ntest('it', async () => {\n  {}\n});\n",
        "expect(CALL).toBe(NUMBER);",
        SCRIPT_PRY,
        ["old"],
        ("import 'absent';", "Cannot find package 'absent'", "install the project's dependencies"),
    ),
    "jest": Sample(
        {
            "package.json": '{"jest": {"collectCoverage": true, "coverageThreshold": {"global": {"lines": 100}}}}',
            "lib/pages.js": SCRIPT + "module.exports = { count, other };\n",
            "__tests__/pages.js": "test('red', () => { throw 1 });\ntest('old', () => {});\n",
        },
        "lib/pages.js",
        "__tests__/partial.test.js",
        "const assert = require('node:assert'), { count, other } = require('../lib/pages');\n"
        "test('it', async () => {\n  {}\n});\n",
        "expect(CALL).toBe(NUMBER);",
        SCRIPT_PRY.replace("await import", "require"),
        ["old"],
        ("require('absent');", "Cannot find module 'absent'", "install the project's dependencies"),
    ),
    "go test": Sample(
        {
            "book/go.mod": "module example.com/book\n\ngo 1.21\n\nrequire example.com/one v1.0.0\n",
            "book/pages/pages.go": f"package pages\n\nfunc lastPage(total, size int) int {{\n\treturn {GOOD}\n}}\n\n"
            "func count(total, size int) int { return lastPage(total, size) }\n\nfunc other() int { return one }\n",
            "book/pages/tables.go": "// Code generated by tables. DO NOT EDIT.\n\npackage pages\n\n"
            'import number "example.com/one"\n\nconst one = number.One\n',
            "book/pages/pages_test.go": 'package pages\n\nimport "testing"\n\n'
            "func TestRed(t *testing.T) { t.Fail() }\nfunc TestOld(t *testing.T) {}\n",
        },
        "book/pages/pages.go",
        "book/pages/partial_test.go",
        'package pages\n\nimport ("os"; "syscall"; "testing")\n\nvar _, _ = os.Args, syscall.Stdin\n\n'
        "func TestIt(t *testing.T) {\n\t{}\n}\n",
        'if got := CALL; got != NUMBER { t.Errorf("got %d", got) }',
        "for _, file := range []string{LIST} { if _, err := os.Stat(file); err == nil { t.Error(file) } }\n"
        "fd, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)\n"
        "err := syscall.Connect(fd, &syscall.SockaddrInet4{Port: PORT, Addr: [4]byte{127, 0, 0, 1}})\n"
        'if err == nil || os.Getenv("PLANTED") != "" { t.Fail() }',
        ["TestOld"],
        ("var _ = absent", "undefined: absent", "the test is at fault"),
    ),
    "cargo test": Sample(
        {
            "Cargo.toml": '[workspace]\nmembers = ["book", "one"]\nresolver = "2"\n',
            "one/Cargo.toml": '[package]\nname = "one"\nversion = "0.1.0"\nedition = "2021"\n',
            "one/src/lib.rs": "pub const ONE: u32 = 1;\n",
            "book/Cargo.toml": '[package]\nname = "book"\nversion = "0.1.0"\nedition = "2021"\n'
            '[dependencies]\none = { path = "../one" }\n',
            "book/src/lib.rs": "#![no_std]\n#![deny(warnings)]\nmod pages;\npub use pages::*;\n"
            "#[test]\nfn red() { panic!() }\n#[test]\nfn old() {}\n",
            "book/src/pages.rs": f"fn last_page(total: u32, size: u32) -> u32 {{\n    {GOOD}\n}}\n"
            "pub fn count(total: u32, size: u32) -> u32 { last_page(total, size) }\n"
            "pub const fn other() -> u32 { one::ONE }\n",
        },
        "book/src/pages.rs",
        "book/tests/partial_test.rs",
        "use book::*;\n\n#[test]\nfn it() {\n    {}\n}\n",
        "assert_eq!(CALL, NUMBER);",
        'assert!(FILES.iter().all(|file| std::fs::metadata(file).is_err()) && std::env::var("PLANTED").is_err());\n'
        'assert!(std::net::TcpStream::connect("127.0.0.1:PORT").is_err());',
        ["old"],
        ("use absent::*;", "unresolved import `absent`", "the test is at fault"),
    ),
}
IGNORED = "node_modules\n_version.py\ntables.go\nlocal_settings.py\n.npmrc\n"


@pytest.fixture
def tools(tmp_path):
    (programs := tmp_path / "programs").mkdir()
    (programs / "bwrap").symlink_to(outer.bubblewrap())
    os.environ.update(PATH=f"{programs}{os.pathsep}{os.environ['PATH']}", VIRTUAL_ENV=sys.prefix)
    return programs


def install(runner, repo, programs):
    if runner in ("vitest", "jest"):
        if not (modules := outer.ROOT / ".tools/runners/node_modules").is_dir():
            outer.lack(f"{runner}, which .ci/run installs")
        (repo.root / "node_modules").symlink_to(modules)
    if program := {"pytest": "", "go test": "go", "cargo test": "rustc"}.get(runner, "node"):
        (programs / program).symlink_to(outer.program(program))
        # The tests' home is empty, and rustup finds its toolchains there.
        os.environ["RUSTUP_HOME"] = outer.ENVIRONMENT.get("RUSTUP_HOME", f"{outer.ENVIRONMENT.get('HOME')}/.rustup")


def download_go_module(repo, folder):
    """Into the module cache, from a folder that stands in for a proxy."""
    (versions := folder / "example.com/one/@v").mkdir(parents=True)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (versions / "v1.0.0.mod").write_text("module example.com/one\n")
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/one@v1.0.0/one.go", "package one\n\nconst One = 1\n")
    env = os.environ | {"GOPROXY": folder.as_uri(), "GONOSUMDB": "example.com", "GOFLAGS": "-modcacherw"}
    subprocess.run(["go", "mod", "download", "example.com/one"], cwd=repo.root / "book", env=env, check=True)


def broken(repo, sample):
    repo.commit({".gitignore": IGNORED, **sample.files})
    return repo.write({sample.accused: sample.files[sample.accused].replace(GOOD, BAD)})


def trial_of(repo, server, accused, *tests, quote=BAD):
    """The model writes the tests in turn."""
    replies = iter(tests)
    server.on(hunt=finds(defect(path=accused, quote=quote)), prove=lambda _: next(replies, {"path": "", "code": ""}))
    result = repo.review("--prove", "--no-cache", "--prove-timeout", str(PATIENT))
    assert result.code == 0, result.err or result.out
    return result.findings[0]["test"]


@contextmanager
def runner_in(repo, seconds=PATIENT):
    with open_workspace(repo.root) as workspace:
        inputs = read_inputs(workspace, ReviewOptions(), Masker())
        yield open_test_runner(workspace, inputs, ProveOptions(seconds=seconds), repo.root.parent / "run")


def run(tests, job):
    assert not isinstance(job, str), job
    return asyncio.run(tests.run(job, tests.change.target.head))


@pytest.mark.parametrize("runner", SAMPLES)
def test_each_runner(runner, repo, server, tools, home):
    """One test for all, since a first build of Go takes long."""
    sample = SAMPLES[runner]
    install(runner, repo, tools)
    if runner == "go test":
        download_go_module(repo.write(sample.files), home / "proxy")
    secrets = [home / ".cargo/credentials.toml", home / ".npmrc", home / "go/pkg/mod/cache/vcs/config"]
    secrets += [repo.root / ".npmrc", repo.root / "local_settings.py"]
    broken(repo, sample).write({str(path): "" for path in secrets})
    before = everything_under(repo.root)

    # The first names the accused file and runs other code of it. The second goes through a caller.
    first, second = ({"path": sample.path, "code": sample.checking(call, 3)} for call in ("other()", "count(5, 2)"))
    test = trial_of(repo, server, sample.accused, first, second)
    assert (test["result"], test["tool"]) == ("proved", runner), test["on_head"]
    asked, again = server.asked("prove")
    assert f"{runner}: " in asked.input and "it never runs the accused code" in again.input
    built = everything_under(cache_dir() / "builds")
    assert bool(built) == (runner in ("go test", "cargo test"))

    os.environ["PLANTED"] = "canary"
    with runner_in(repo) as tests, socket.create_server(("127.0.0.1", 0)) as listener:
        files = json.dumps([str(path) for path in secrets])
        pry = sample.pry.replace("FILES", files).replace("LIST", files[1:-1])
        pry = sample.written(pry.replace("PORT", str(listener.getsockname()[1])))
        assert (result := run(tests, tests.job_for(sample.path, pry.encode()))).state == "passed", result

        (near,) = tests.nearby([sample.accused], tests.change.target.head)
        assert (result := run(tests, near)).passed == sample.nearby, result

        line, error, remedy = sample.unloadable
        result = run(tests, tests.job_for(sample.path, f"{second['code']}{line}\n".encode()))
        assert result.state == "broken" and error in result.error and remedy in result.remedy, result
    assert everything_under(cache_dir() / "builds") == built
    assert everything_under(repo.root) == before


CRATE = '[package]\nname = "book"\nversion = "0.1.0"\nedition = "2021"\n'
PRIVATE = f"fn last_page(total: u32, size: u32) -> u32 {{\n    {GOOD}\n}}\nfn main() {{ last_page(1, 1); }}\n"


def rust_test(body, path="src/partial_test.rs"):
    return {"path": path, "code": f"use super::*;\n#[test]\nfn it() {{ {body} }}\n"}


def test_private_code_of_a_rust_program_with_a_crate_from_the_users_config(repo, server, tools, home):
    install("cargo test", repo, tools)
    config = "[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'crates'\n[registry]\ntoken = 'x'\n"
    crate = {"Cargo.toml": CRATE.replace("book", "two"), "src/lib.rs": "pub const TWO: u32 = 2;"}
    crate[".cargo-checksum.json"] = '{"files": {}}'
    repo.write({f"{home}/.cargo/config.toml": config} | {f"{home}/crates/two/{n}": text for n, text in crate.items()})
    repo.commit({"Cargo.toml": CRATE + '[dependencies]\ntwo = "0.1"\n', "src/main.rs": PRIVATE})
    repo.write({"src/main.rs": PRIVATE.replace(GOOD, BAD)})
    is_hidden = f'assert!(std::fs::metadata("{home}/.cargo/config.toml").is_err());'
    test = rust_test(f"{is_hidden} assert_eq!(last_page(5, two::TWO), 3)")
    trial = trial_of(repo, server, "src/main.rs", test)
    assert trial["result"] == "proved", trial["on_head"]

    with runner_in(repo) as tests:
        job = tests.job_for(test["path"], test["code"].encode(), "src/main.rs")
        repo.write(tests.files_to_keep(job, tests.change.target.head))
    with runner_in(repo) as tests:
        (unit_tests,) = tests.nearby(["src/main.rs"], tests.change.target.head)
        assert run(tests, unit_tests).output.startswith("partial_test::it\n")


def test_neither_a_test_nor_a_build_script_of_the_change_reaches_the_build_cache(repo, tools):
    install("cargo test", repo, tools)
    script = 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/../mark", "MARK").unwrap(); }'
    repo.commit({"Cargo.toml": CRATE, "src/main.rs": PRIVATE, "build.rs": script.replace("MARK", "of the base")})
    repo.write({"build.rs": script.replace("MARK", "of the change")})
    read = 'std::fs::read_to_string(concat!(env!("OUT_DIR"), "/../mark")).unwrap()'
    body = f"""assert_eq!({read}, "of the change");
        std::fs::write(concat!(env!("OUT_DIR"), "/../mark"), "of the test").unwrap();
        assert!(std::fs::write("/decisis/built/mark", "of the test").is_err());"""
    with runner_in(repo) as tests:
        job = tests.job_for("src/a_test.rs", rust_test(body)["code"].encode(), "src/main.rs")
        assert (result := run(tests, job)).state == "passed", result
    (kept,) = (cache_dir() / "builds").rglob("mark")
    assert kept.read_text() == "of the base"

    repo.commit()  # What one base's script built does not serve another.
    with runner_in(repo) as tests:
        run(tests, job._replace(runner=tests.runners[-1]))
    assert kept.read_text() == "of the base"


def test_the_cap_on_a_test_begins_when_the_build_has_ended(repo, tools):
    install("cargo test", repo, tools)
    script = "fn main() { std::thread::sleep(std::time::Duration::from_secs(1)); }"
    repo.commit({"Cargo.toml": CRATE, "src/main.rs": PRIVATE}).write({"build.rs": script})
    with runner_in(repo, seconds=0.5) as tests:
        faulty, endless = (rust_test(body)["code"].encode() for body in ("absent()", "loop { std::thread::park() }"))
        jobs = [tests.job_for("src/a_test.rs", code, "src/main.rs") for code in (faulty, endless)]
        assert [run(tests, job).how for job in jobs] == ["does not compile", "was stopped at the cap of 0.5 s"]


def test_a_test_that_cannot_run_has_its_error_and_the_remedy(buggy, server, tools):
    code = f"raise ImportError(''.join({list(TOKEN)}) + ' is absent')"
    code = f"def load():\n    {code}\nload()\n"
    server.on(hunt=finds(defect()), prove={"path": "test_a.py", "code": code})
    test = buggy.review("--prove").findings[0]["test"]
    assert test["error"].startswith("ImportError: [REDACTED:") and test["error"].endswith("is absent")
    assert "the test is at fault" in test["summary"] and "is absent" not in test["summary"]
    assert "is absent" in buggy.run("review", "--prove").out
    server.on(hunt=finds(defect(category="security")))
    assert "is absent" not in buggy.run("review", "--prove", "--no-cache", "--format", "markdown").out


def test_a_test_in_another_language_can_prove_a_fault_in_data(repo, server, tools):
    repo.commit({"limits.json": '{\n"size": 20\n}\n', "test_old.py": "def test_old(): pass\n"})
    repo.write({"limits.json": '{\n"size": 0\n}\n'})
    code = "import json\ndef test_it():\n    assert json.load(open('limits.json'))['size'] > 0\n"
    test = trial_of(repo, server, "limits.json", {"path": "test_size.py", "code": code}, quote='"size": 0')
    assert test["result"] == "proved"


def test_the_runner_is_chosen_by_the_test(repo, tools):
    install("vitest", repo, tools)
    repo.write({".gitignore": IGNORED})
    repo.commit({"package.json": "{}", "a/jest.config.js": "", "b/package.json": '{"scripts": {"test": "vitest"}}'})
    repo.write({"a.txt": "a"})
    chosen = {
        ("a/x.test.js", "test()"): "jest",
        ("b/x.test.ts", "test()"): "vitest",
        ("a/x.test.js", "import { test } from 'vitest'"): "vitest",
        ("b/x.test.js", "require('node:test')"): "node --test",
        ("b/x.test.js", "import { test } from '@jest/globals'"): "jest",
        ("b/test_x.py", ""): "pytest",
        ("x_test.go", ""): "no runner: the file is in no Go module; add a `go.mod`",
    }
    with runner_in(repo) as tests:
        jobs = {test: tests.job_for(test[0], test[1].encode()) for test in chosen}
    assert {test: job if isinstance(job, str) else job.runner.name for test, job in jobs.items()} == chosen


def test_generated_source_is_told_from_secrets(repo, home):
    wanted = {
        "pkg/_version.py": "version = '1'",
        "pkg/parser.py": "# Generated by a grammar\n",
        "pkg/gen/api_pb2.py": "",
        "pkg/fast.abi3.so": "",
        "ui/dist/config.js": "export const size = 2",
        "ui/dist/lexer.js": "if (token !== 'comment') next()",
        "Cargo.lock": "",
    }
    unwanted = {
        "pkg/local_settings.py": "DB = 'canary'",
        "pkg/_secrets.py": "# Generated by a script\nA = 'canary'",
        "pkg/_local.py": "A = 'canary'",
        "pkg/_build.py": f"A = '{TOKEN}'",
        "pkg/notes.py": "",
        "pkg/env.generated.ts": "// Do not edit\nexport const a = 'canary'",
        "backup.sql": "-- Generated by a dump",
        "pkg/gen/.env": "",
        "ui/dist/bundle.js": f"const a = '{TOKEN}'",
        "ui/dist/inlined.js": "if (token !== 'comment') logIn({password: 'pelican'})",
        "ui/dist/of_a_file_for_secrets.js": "const password = 'walrus'",
        "ui/node_modules/a/version.js": "",
        "env/pyvenv.cfg": "",
        "env/lib/_a.py": "",
    }
    tracked = {"pkg/__init__.py": "", "ui/package.json": "{}", "ui/src/config.ts": "", "ui/.env": "PASSWORD=walrus"}
    tracked["ui/src/lexer.ts"] = "if (token !== 'comment') feed('pelican')"
    repo.commit(tracked).commit({".gitignore": "*\n!.gitignore\n"})
    repo.write(wanted | unwanted | {str(home / "_a.py"): ""})
    (repo.root / "pkg/_link.py").symlink_to(home / "_a.py")
    (repo.root / "generated").symlink_to(home)
    with open_workspace(repo.root) as workspace:
        found = generated_files(ProjectFolder(repo.root, workspace.tree("HEAD"), workspace.tree("HEAD")))
    assert set(found) == set(wanted)


@pytest.mark.parametrize(
    "source",
    [
        b"def f(): return 1\n",
        b'def f():\n\t"""\xc3\xa9"""\n\t# note\n\tfor _ in "a": pass\n',
        b"\xef\xbb\xbfdef f():\r\n    return 1\r\n",
        b"def f(a='\xf0\x9f\x98\x80'):\n    @staticmethod\n    def g(): pass\n",
    ],
)
def test_a_tripwire_is_where_the_function_begins(source, tmp_path):
    wired = tripwire(source, Anchor("a.py", 1, 1, ())).source.decode().replace("/decisis/out", str(tmp_path))
    subprocess.run([sys.executable, "-c", f"{wired}\nprint('loaded')"], check=True, capture_output=True)
    assert not list(tmp_path.glob("*tripped"))
    subprocess.run([sys.executable, "-c", f"{wired}\nf()"], check=False)
    assert list(tmp_path.glob("*tripped"))


def test_a_panic_in_go_belongs_to_the_test_that_ran():
    output = (
        "=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n=== RUN   TestB/one\n--- FAIL: TestB (0.00s)\n"
        "    --- FAIL: TestB/one (0.00s)\npanic: runtime error: integer divide by zero\n\ta.go:4\nFAIL\tbook\t0.1s\n"
    )
    assert [case[:3] for case in read_go_test(output)] == [
        ("TestA", "passed", ""),
        ("TestB/one", "failed", "panic: runtime error: integer divide by zero"),
    ]


@pytest.mark.parametrize(
    ("panic", "cause"),
    [
        ("tests/a.rs:3:5:\ncalled `Option::unwrap()` on a `None` value", "assertion"),
        ("tests/a.rs:3:5:\nindex out of bounds: the len is 0", "test"),
        ("src/lib.rs:3:5:\nindex out of bounds: the len is 0", "code"),
    ],
)
def test_whose_panic_it_is_in_rust(panic, cause):
    output = f"test it ... FAILED\n\nfailures:\n\n---- it stdout ----\nthread 'it' panicked at {panic}\n\nfailures:\n"
    assert [case.cause for case in read_libtest(output, "book/tests/a.rs")] == [cause]
