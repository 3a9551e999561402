"""Watchers as real processes: side by side, killed, interrupted, and on a terminal."""

import io
import json
import os
import queue
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from decisis._pulls.watch import state

from support.documents import at_a_terminal
from support.outer import ROOT
from support.pulls import Proposal
from support.stand_in import Handler

SKIPPED = "skipped   acme/shop#1 running elsewhere"


@pytest.fixture
def pull(repo, github):
    github.request_review((pull := Proposal.open(repo, github)).number)
    return pull


@pytest.fixture
def start(repo):
    started = []

    def start(*args):
        started.append(repo.spawn("watch", "--send", *args))
        return started[-1]

    yield start
    for each in started:
        each.kill()
        each.communicate()


def output_of(watcher, code=0):
    out, err = watcher.communicate(timeout=120)
    assert watcher.returncode == code, out + err
    return out


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def job_of(watcher):
    return int(Path(f"/proc/{watcher.pid}/task/{watcher.pid}/children").read_text())


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


@contextmanager
def held(method, ending):
    """The first such request waits, before it has any effect, until the block ends. Yields a wait for its arrival."""
    arrived, released, first = queue.Queue(), threading.Event(), threading.Lock()
    serve = getattr(Handler, f"do_{method}")

    def slowly(handler):
        if handler.path.partition("?")[0].endswith(ending) and first.acquire(blocking=False):
            # The body follows the headers, and a kill must not come between them.
            with handler.rfile as wire:
                handler.rfile = io.BytesIO(wire.read(int(handler.headers.get("Content-Length", 0))))
            arrived.put(None)
            released.wait(120)
        serve(handler)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Handler, f"do_{method}", slowly)
        try:
            yield lambda: arrived.get(timeout=120)
        finally:
            released.set()


def test_a_killed_watchers_pull_request_is_free_at_once(pull, start):
    with held("GET", "info/refs") as arrival:
        first = start()
        arrival()
        assert SKIPPED in output_of(start("--once"))
        job = job_of(first)
        first.kill()
        until(lambda: is_gone(job))
        assert "was left unfinished" in output_of(start("--once"))
    assert len(pull.reviews) == 1 and pull.summary


def test_an_orphan_finishes_its_post_and_nobody_repeats_it(pull, start, github):
    with held("POST", "/reviews") as arrival:
        first = start()
        arrival()
        job = job_of(first)
        first.kill()
        second = output_of(start("--once"))
    until(lambda: is_gone(job))
    assert SKIPPED in second and "posted at this head" in output_of(start("--once"))
    assert len(github.writes) == 2 and pull.summary


def test_a_post_that_outlives_its_process_is_not_repeated(pull, start, github):
    with held("POST", "/reviews") as arrival:
        first = start()
        arrival()
        job = job_of(first)
        first.send_signal(signal.SIGSTOP)
        os.kill(job, signal.SIGKILL)
        first.kill()
        until(lambda: is_gone(job))
        second = start("--once")
        until(lambda: "started" in second.stdout.readline())
    assert "posted the summary" in output_of(second) and len(pull.reviews) == 1


def test_a_job_that_is_killed_has_failed(pull, start):
    with held("GET", "info/refs") as arrival:
        watcher = start("--once")
        arrival()
        os.kill(job_of(watcher), signal.SIGKILL)
        assert "its process was killed" in output_of(watcher, 3)
    assert "due again" in output_of(start("--once"))


def test_a_job_of_over_30_minutes_is_taken_over_and_does_not_post(pull, start, home, github):
    github.home.pulls[1].body = f"See #{github.open_issue('Totals', 'Add them up.')}"
    with held("GET", "/issues/2") as arrival:
        first = start("--once")
        arrival()
        [lock] = home.glob("state/decisis/watch/*/*.lock")
        os.utime(lock, (0, time.time() - 31 * 60))
        assert "posted a review" in output_of(start("--once"))
    assert "taken over" in output_of(first) and len(github.writes) == 2


def test_a_watcher_stops_its_own_job_when_the_time_is_up(pull, repo, monkeypatch):
    monkeypatch.setattr(state, "LONGEST_CLAIM_SECONDS", 0.5)
    with held("GET", "info/refs"):
        result = repo.run("watch", "--once")
    assert result.code == 3 and "was stopped" in result.out


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_child_is_left(pull, start, github, tmp_path, ending):
    note = tmp_path / "pid"
    program = f"import os, time; open({str(note)!r}, 'w').write(str(os.getpid())); time.sleep(300)"
    watcher = start("--lens", "defects", "--model", f"cmd:{shlex.join([sys.executable, '-c', program])}")
    model, job = until(lambda: note.exists() and note.read_text()), job_of(watcher)
    watcher.send_signal(ending)
    output_of(watcher, -ending if ending is signal.SIGKILL else 130)
    assert ending is signal.SIGKILL or (is_gone(job) and is_gone(model))
    until(lambda: is_gone(job) and is_gone(model))
    assert not github.writes


def test_a_job_is_a_new_process_that_imports_nothing_of_the_current_folder(pull, repo, tmp_path):
    trap = f"open({str(tmp_path / 'sprung')!r}, 'w')\n"
    repo.write(dict.fromkeys(["decisis/__init__.py", "multiprocessing.py", "signal.py", "pydantic.py"], trap))
    forks = []
    os.register_at_fork(before=lambda: forks.append(True))
    assert "posted a review" in repo.run("watch", "--once", "--send").out
    assert not forks and not (tmp_path / "sprung").exists()


def test_a_long_watch_follows_a_push_and_tells_a_skip_once(pull, start):
    watcher = start("--interval", "0.05s", "--format", "json")
    kinds, pushes = [], [{"a.txt": "a"}]
    while kinds.count("posted") < 2:
        kinds.append(json.loads(watcher.stdout.readline())["event"])
        if "skipped" in kinds and kinds[-3:] == ["listed"] * 3 and pushes:
            pull.push(pushes.pop())
    assert [each for each in kinds if each != "listed"] == ["started", "posted", "skipped", "started", "posted"]


def test_the_live_table_fits_the_screen_and_titles_are_inert(repo, github):
    github.request_review(Proposal.open(repo, github, title="[red]Pay\x1b]0;x\x07\n" + "長" * 200).number)
    for number in github.open_pulls(repo, "feature", 12, author="renovate[bot]"):
        github.request_review(number)
    os.environ.update(COLUMNS="90", LINES="10")
    code, shown = at_a_terminal(repo, "watch", "--once", "--send", "--skip-bots")
    last = shown.rpartition("Pull request")[2].strip().split("\n")
    assert code == 0 and "\x1b" not in shown and last[0].split() == ["Title", "State", "Findings", "Time"]
    assert last[1].startswith("acme/shop#1 ") and r"[red]Pay\x1b]0;x\x07 長" in last[1]
    assert last[1].split()[-4:-2] == ["posted", "2"] and "running" in shown
    assert len(last) == 8 and max(map(len, last)) <= 90 and last[-1].strip() == "1 posted · 12 skipped · 7 not shown"


def test_two_watchers_one_killed_midway_post_each_once():
    benchmark = ROOT / "benchmarks" / "watch.py"
    done = subprocess.run([sys.executable, benchmark, "--pulls", "6"], capture_output=True, text=True)
    assert "6 pull requests, each with exactly one review and one summary" in done.stdout, done.stderr
