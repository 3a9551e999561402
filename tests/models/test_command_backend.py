"""`--model cmd:`, with real processes."""

import json
import os
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

from decisis._forges.sites import FORGES

from support.samples import claim, rule, verdict

HANG = """
import pathlib, subprocess, time
child = subprocess.Popen(["sleep", "60"])
pathlib.Path(sys.argv[1] + ".tmp").write_text(f"{os.getpid()} {child.pid}")
os.rename(sys.argv[1] + ".tmp", sys.argv[1])
time.sleep(60)
"""


@pytest.fixture
def program(tmp_path):
    def write(source):
        (tmp_path / "my model.py").write_text(f"import json, os, re, sys\n{source}")
        return "cmd:" + shlex.join(
            [sys.executable, "-S", str(tmp_path / "my model.py"), str(tmp_path / "seen"), "$HOME"]
        )

    return write


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        os.kill(int(pid), 0)
        return " Z " in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return True


def test_the_program_gets_the_request_and_neither_a_shell_nor_forge_tokens(breaking, program, tmp_path):
    tokens = ["GH_TOKEN", "GITHUB_TOKEN", "GITEA_TOKEN", "GH_ENTERPRISE_TOKEN", "CI_JOB_TOKEN", "ACTIONS_RUNTIME_TOKEN"]
    tokens += [forge.token_variable for forge in FORGES] + ["CI_REPOSITORY_URL"]
    os.environ.update(dict.fromkeys([*tokens, "MY_MODEL_KEY"], "x"))
    model = program(
        f"""
request = json.load(sys.stdin)
json.dump([list(request), list(os.environ), sys.argv[2]], open(sys.argv[1], "w"))
ids = re.findall(r"(?m)^- (\\S+) \\[", request["input"])
findings = [{claim()!r} | {{"rule_id": each}} for each in ids]
print(json.dumps({{"findings": findings, "rules": [{rule()!r}], "verdicts": [{verdict()!r}]}}))
"""
    )
    assert breaking.review("--model", model, "--lens", "knowledge").places == [("pay.py", 2, "must_fix")]
    keys, variables, argument = json.loads((tmp_path / "seen").read_text())
    assert (keys, argument) == (["id", "role", "instructions", "input", "schema", "effort"], "$HOME")
    assert set(variables) & {*tokens, "MY_MODEL_KEY"} == {"MY_MODEL_KEY"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("sys.exit('out of credit')", "exited with 1: out of credit"),
        ("", "it is empty"),
        ("while True: print('x' * 999)", "larger than 2 MB"),
    ],
)
def test_a_program_that_fails(breaking, program, source, cause):
    result = breaking.review("--model", program(source))
    assert result.code == 3
    assert cause in result.json["failures"][0]


def test_a_hung_program_is_ended_with_its_children(breaking, program, tmp_path):
    assert breaking.review("--model", program(HANG), "--timeout", "1.5").code == 3
    wait_until(lambda: all(map(has_ended, (tmp_path / "seen").read_text().split())))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_review_leaves_no_child_and_no_snapshot(breaking, program, tmp_path, ending):
    (tmp_path / "tmp").mkdir()
    process = breaking.spawn("review", "--model", program(HANG), env=os.environ | {"TMPDIR": str(tmp_path / "tmp")})
    wait_until((tmp_path / "seen").exists)
    process.send_signal(ending)
    out, err = process.communicate(timeout=30)
    assert (process.returncode, out) == (130, "")
    assert err.endswith("the review did not finish\n")
    wait_until(lambda: all(map(has_ended, (tmp_path / "seen").read_text().split())))
    assert list((tmp_path / "tmp").iterdir()) == []
