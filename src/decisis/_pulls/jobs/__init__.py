"""What the failed CI jobs of a pull request say about its lines, as results that can corroborate a finding.

A change controls its own CI. So these raise no finding and refute none, and no model reads their words.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from decisis._core.masking.marks import unnumbered_marks
from decisis._core.masking.masker import Masker, masked
from decisis._core.text import clip, encodable, squeeze
from decisis._forges.protocol import Annotation, FailedJob, ForgeClient, ForgeError, Pull
from decisis._output import escape
from decisis._pulls.jobs import logs
from decisis._pulls.jobs.failures import failures_in, tells_of_a_crash
from decisis._pulls.jobs.places import HeadFiles, MergedLines
from decisis._repo.git import Git
from decisis._repo.workspace import open_workspace
from decisis._review.tool_results import ToolResult

_MOST_JOBS = 20
_MOST_BYTES = 10_000_000
"""Of all logs together, since a stranger's change decides what they hold."""
_MOST_FAILED_READS = 3
_MOST_OF_A_LINE = 5
_MOST_RESULTS_OF_A_JOB = 500
_LONGEST_MESSAGE = 2000
"""More than is shown, as the diff may yet give away a secret in it, which must be whole to be masked."""


def read_failed_jobs(client: ForgeClient, pull: Pull, clone: Path, commits: str) -> tuple[list[ToolResult], list[str]]:
    """The results on changed files, and warnings. `commits` is `BASE...HEAD`."""
    try:
        jobs = [job for job in client.failed_jobs(pull) if "decisis" not in job.name.lower()]
    except ForgeError as error:
        return [], [f"The CI jobs could not be read, so none backs a finding: {error}"]
    if not jobs:
        return [], []
    results, warnings, size = list[ToolResult](), list[str](), 0
    with open_workspace(clone) as workspace:
        reader = _JobReader(pull, workspace.without_checkout(), commits.partition("...")[0])
        for number, job in enumerate(sorted(jobs, key=lambda job: job.name)):
            # A site that keeps failing would be asked several times for each job.
            if number == _MOST_JOBS or size >= _MOST_BYTES or len(warnings) == _MOST_FAILED_READS:
                warnings.append(f"Of {len(jobs)} failed CI jobs, {len(jobs) - number} went unread.")
                break
            name = clip(escape.line(masked(encodable(job.name), thorough=True)), 100)
            log, annotations, errors = _fetch(job)
            size += len(log)
            warnings += (f"The failed CI job {name} could not be read in full: {error}" for error in errors[:1])
            results += reader.results_of(name, logs.plain_text(log), annotations, job.merged_with)
    return results, warnings


def _fetch(job: FailedJob) -> tuple[bytes, Sequence[Annotation], list[ForgeError]]:
    """If one of the two cannot be had, the other still counts."""
    log, annotations, errors = b"", list[Annotation](), []
    try:
        log = job.read_log()
    except ForgeError as error:
        errors.append(error)
    try:
        annotations += job.read_annotations()
    except ForgeError as error:
        errors.append(error)
    return log, annotations, errors


@dataclass
class _JobReader:
    pull: Pull
    git: Git
    base: str
    _merges: dict[str, MergedLines] = field(default_factory=dict)

    @cached_property
    def _files(self) -> HeadFiles:
        return HeadFiles(self.git.names("ls-tree", "-rz", "--name-only", self.pull.head), self.pull.ref.repo.name)

    @cached_property
    def _changed(self) -> frozenset[str]:
        return frozenset(self.git.names("diff", "-z", "--name-only", "--no-renames", f"{self.base}...{self.pull.head}"))

    def results_of(
        self, name: str, log: str, annotations: Sequence[Annotation], merged_with: str | None
    ) -> list[ToolResult]:
        found = list(self._pinned(name, log, annotations))
        # Masking takes longer than reading. All of the log is masked, as one line can give away the secret of another.
        if not (found or any(self._in_log(log, name))):
            return []
        found += self._in_log(masked(log, "job.log", thorough=True), name)
        # A password may be a plain word, such as the project's name. That is masked in the messages, and not in paths.
        (by_names := Masker()).scan(log, learn=True)
        mask = Masker(thorough=True, known=by_names.known)
        base = logs.base_merged_into(log, self.pull.head) if merged_with is None else merged_with
        placed = filter(None, (self._in_head(result, base) for result in dict.fromkeys(found)))
        return [
            result._replace(message=clip(squeeze(unnumbered_marks(mask(result.message))), _LONGEST_MESSAGE))
            for result in _few_of_each_line(placed)
        ]

    def _pinned(self, name: str, log: str, annotations: Sequence[Annotation]) -> Iterator[ToolResult]:
        if not annotations or logs.is_ours(log):
            return
        steps = logs.steps_of(log)
        for path, start, end, title, message in annotations:
            if path in self._changed and not _is_only_in_passed(message, steps):
                text = logs.plain_text(encodable(f"{title}\n{message}").encode())
                yield ToolResult(name, path, start, end, text, True, tells_of_a_crash(text))

    def _in_log(self, text: str, name: str) -> Iterator[ToolResult]:
        for step in logs.steps_of(text).failed:
            for failure in [] if logs.is_ours(step) else failures_in(step):
                if (spot := self._files.innermost(failure.spots)) and spot.path in self._changed:
                    yield ToolResult(name, spot.path, spot.line, spot.line, failure.message, True, failure.is_crash)

    def _in_head(self, result: ToolResult, base: str | None) -> ToolResult | None:
        """If it is not known what the job ran on, only lines count that are the same in the head and in its merge."""
        if base == "":
            return result
        if (other := base or self.base) not in self._merges:
            self._merges[other] = MergedLines(self.git, self.pull.head, other)
        start, end = (self._merges[other].in_head(result.path, line) for line in (result.start, result.end))
        if start is None or end is None or (base is None and (start, end) != (result.start, result.end)):
            return None
        return result._replace(start=start, end=end)


def _few_of_each_line(results: Iterable[ToolResult]) -> list[ToolResult]:
    """One fault can fail a thousand tests, which would crowd out the other faults."""
    by_line = defaultdict(list)
    for result in results:
        by_line[result.path, result.start].append(result)
    return [result for same in by_line.values() for result in same[:_MOST_OF_A_LINE]][:_MOST_RESULTS_OF_A_JOB]


def _is_only_in_passed(message: str, steps: logs.Steps) -> bool:
    """A problem matcher also annotates what a step that passed has printed."""
    words = message.strip().partition("\n")[0]
    return any(words in step for step in steps.passed) and not any(words in step for step in steps.failed)
