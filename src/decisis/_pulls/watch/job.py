"""Reviewing and sending one pull request, in a process of its own, so that all its memory is given back.

Each worker is a new Python: on macOS a forked one crashes when it asks the system for its proxies. None outlives the
watcher: it is told to stop by the end of its pipe from the watcher, and that comes even when the watcher is killed.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import NoReturn

from decisis._core.errors import OutsideError
from decisis._forges.protocol import PullRef
from decisis._pulls.outbox import Outbox, fill_outbox, read_outbox
from decisis._pulls.prepare import prepare_review
from decisis._pulls.report import what_was_posted
from decisis._pulls.send import Sender, StaleError
from decisis._pulls.watch.events import Event, EventKind, error_text
from decisis._pulls.watch.inbox import WatchOptions, dismissal_authors
from decisis._pulls.watch.state import JobState, PullClaim, WatchRecord, WatchRecords
from decisis._review import pipeline
from decisis._review.result import Report
from decisis._review.run_folder.folder import RunFolder
from decisis._run.run import Run

GRACE_SECONDS = 15
"""From being told to stop to being killed."""
_SETTLING_SECONDS = 10
"""How long a forge may go on with a request whose sender has died."""


class _TakenOverError(Exception):
    """Another watcher holds the claim by now."""


@dataclass
class WatchJob:
    ref: PullRef
    head: str
    options: WatchOptions
    records: WatchRecords
    claim: PullClaim
    _record: WatchRecord = field(default_factory=WatchRecord)

    def __post_init__(self) -> None:
        self._run = Run(self.options.review)

    def run(self, emit: Callable[[Event], None]) -> None:
        """It ends in one event, whatever happens."""
        self._emit, self._record = emit, self.records.read(self.ref)
        try:
            self._attempt()
        except _TakenOverError:
            self._end(EventKind.SKIPPED, "taken over by another watcher")
        except StaleError:
            self._end(EventKind.MOVED, "it changed during the review")
        except Exception as error:  # noqa: BLE001 - This process's error boundary.
            if self.claim.is_held:
                self.records.write(self.ref, self._record.failed())
            self._end(EventKind.FAILED, error_text(error))

    def _attempt(self) -> None:
        if self._record.state is JobState.SENDING:
            time.sleep(_SETTLING_SECONDS)
        self._save(self._record.started(self.head, self.options.settings_digest))
        report = self._review()
        outbox = read_outbox(self._run.folder)
        if outbox.head != self.head:
            self.head = outbox.head
            self._save(self._record.started(self.head, self.options.settings_digest))
        if not report.is_finished:
            raise OutsideError(f"the review is incomplete: {'; '.join(report.failures)}")
        # Findings that were posted earlier still have to be marked as gone.
        if not report.files and not self._record.is_followed:
            self._save(replace(self._record, state=JobState.EMPTY))
            self._end(EventKind.SKIPPED, "nothing to review")
        elif self.options.sends:
            self._send(outbox, len(report.findings))
        else:
            self._save(replace(self._record, state=JobState.REVIEWED))
            self._end(EventKind.REVIEWED, f"to post it: decisis send {self._run.id}", len(report.findings))

    def _review(self) -> Report:
        root, options = prepare_review(self.options.folder, self.ref.url, self.options.review, self._run, self._on_wait)
        (folder := RunFolder(self._run.folder)).start()
        with folder:
            report = pipeline.review(root, options, self._run, lambda stage, _: folder.enter(stage))
            report = folder.finish(report, report.exit_code(None))
            fill_outbox(self._run, report, options)
        return report

    def _send(self, outbox: Outbox, findings: int) -> None:
        """A write that is cut off may still be stored, after the next watcher has looked and found nothing."""
        with closing(self.ref.repo.site.connect(self._on_wait)) as client, uninterrupted():
            before = self._record
            self._save(replace(before, state=JobState.SENDING, is_half_sent=True))
            try:
                sent = Sender(client, outbox, self.options.posting).send()
            except StaleError:
                self._save(before)
                raise
            self._record = replace(self._record, is_followed=True)
            if sent.failures:
                raise OutsideError("; ".join(sent.failures))
            still_open = sum(finding.foremost.state == "open" for finding in sent.draft.findings)
            seen = tuple(dismissal_authors(sent.draft.discussion))
            posted = WatchRecord(
                JobState.POSTED, self.head, is_followed=True, open_findings=still_open, seen_dismissals=seen
            )
            self._save(replace(posted, is_checks_only=not self.options.review.models, parts=sent.draft.parts))
            self._end(EventKind.POSTED, "; ".join([what_was_posted(sent), *sent.warnings]), findings)

    def _save(self, record: WatchRecord) -> None:
        if not self.claim.is_held:
            raise _TakenOverError
        self.records.write(self.ref, record)
        self._record = record

    def _end(self, kind: EventKind, detail: str, findings: int | None = None) -> None:
        self._emit(Event(kind, self.ref, detail, head=self.head, findings=findings, run=self._run.id))

    def _on_wait(self, seconds: float, reason: str) -> None:
        self._emit(Event(EventKind.WAITING, self.ref, reason, seconds=round(seconds)))


@dataclass(eq=False)
class JobProcess:
    """The watcher's handle on a job's process."""

    process: "subprocess.Popen[bytes]"
    events: Connection
    lifeline: Connection
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def start(cls, job: WatchJob) -> "JobProcess":
        """Call this `uninterrupted`, which the worker inherits. It releases the claim, however its job ends."""
        (events, events_end), (lifeline_end, lifeline) = Pipe(duplex=False), Pipe(duplex=False)
        with events_end, lifeline_end:
            ends = (events_end.fileno(), lifeline_end.fileno())
            process = subprocess.Popen(
                # Not multiprocessing's spawn, which imports from the current folder. That may be a stranger's checkout.
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve{ends}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=(*ends, job.claim.descriptor),
                start_new_session=True,
            )
        with suppress(BrokenPipeError):  # Its end is noticed like any other.
            lifeline.send(job)
        return cls(process, events, lifeline)

    @property
    def age(self) -> float:
        return time.monotonic() - self.started

    def receive(self) -> Event | None:
        """None once the worker has ended."""
        with suppress(EOFError, OSError):
            event: Event = self.events.recv()
            return event
        return None

    def ask_to_stop(self) -> None:
        self.lifeline.close()

    def reap(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.events.close()
        self.lifeline.close()


def serve(events_fd: int, lifeline_fd: int) -> NoReturn:
    """The entry point of a worker's process."""
    events_end, lifeline_end = Connection(events_fd, readable=False), Connection(lifeline_fd, writable=False)

    def emit(event: Event) -> None:
        with suppress(BrokenPipeError):
            events_end.send(event)

    # A service manager signals every process. A second interruption would cut the cleaning up short.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    job: WatchJob = lifeline_end.recv()
    threading.Thread(target=_stop_when_lifeline_closes, args=(lifeline_end, threading.get_ident()), daemon=True).start()
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _stop_signals())
        job.run(emit)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with suppress(OSError):
            job.claim.release()
        _kill_own_group()


def _stop_when_lifeline_closes(lifeline_end: Connection, main_thread: int) -> None:
    """Unwinding first, since that ends a model's program, which has a process group of its own."""
    lifeline_end.poll(None)
    signal.pthread_kill(main_thread, signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    _kill_own_group()


def _kill_own_group() -> NoReturn:
    """With any git that is still running."""
    with suppress(OSError):
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A request to stop waits until the block is over."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _stop_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stop_signals() -> tuple[int, ...]:
    """No constant, since Windows has no SIGHUP and must get as far as being told so."""
    return signal.SIGINT, signal.SIGTERM, signal.SIGHUP
