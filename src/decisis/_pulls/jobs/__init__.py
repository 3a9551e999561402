"""What the failed CI jobs of a pull request say about its lines, as results that can corroborate a finding.

A change controls its own CI. So these raise no finding and refute none, and no model reads their words.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from decisis._core.masking.marks import unnumbered_marks
from decisis._core.masking.masker import Masker, masked
from decisis._core.text import clip, count, encodable, squeeze
from decisis._forges.protocol import FailedJob, ForgeClient, ForgeError, Pull
from decisis._output import escape
from decisis._pulls.jobs import logs
from decisis._pulls.jobs.failures import failures_in, tells_of_a_crash
from decisis._pulls.jobs.places import HeadFiles, MergedLines
from decisis._repo.git import Git
from decisis._review.tool_results import ToolResult

T = TypeVar("T")

_MOST_JOBS = 20
_MOST_RESULTS_OF_A_JOB = 500
_LONGEST_MESSAGE = 2000
"""More than is shown, as the diff may yet give away a secret in it, which must be whole to be masked."""


def read_failed_jobs(client: ForgeClient, pull: Pull, git: Git, commits: str) -> tuple[list[ToolResult], list[str]]:
    """The results on changed files, and warnings. `commits` is `BASE...HEAD`."""
    try:
        jobs = sorted(client.failed_jobs(pull), key=lambda job: job.name)
    except ForgeError as error:
        return [], [f"The CI jobs could not be read, so none backs a finding: {error}"]
    jobs = [job for job in jobs if "decisis" not in job.name.lower()]
    reader, results, warnings = _JobReader(pull, git, commits.partition("...")[0]), list[ToolResult](), []
    if len(jobs) > _MOST_JOBS:
        warnings.append(f"Of {count(len(jobs), 'failed CI job')}, only {_MOST_JOBS} were read.")
    for job in jobs[:_MOST_JOBS]:
        name = clip(escape.line(masked(encodable(job.name), thorough=True)), 100)
        results += reader.results_of(job, name, errors := list[ForgeError]())
        warnings += (f"The failed CI job {name} could not be read in full: {error}" for error in errors[:1])
        # A site that fails has been asked several times already, and would fail for each job.
        if len(warnings) > 2:
            break
    return results, warnings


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

    def results_of(self, job: FailedJob, name: str, errors: list[ForgeError]) -> list[ToolResult]:
        """If its log cannot be had, its annotations still count."""
        text = logs.plain_text(_read(job.read_log, errors) or b"")
        annotations = _read(job.read_annotations, errors) or ()
        steps, mask = logs.steps_of(text), Masker(thorough=True)
        if any(map(logs.is_ours, [*steps.failed, *steps.passed])):
            annotations = ()
        # A problem matcher also annotates what a step that passed has printed.
        pinned = [
            each for each in annotations if each.path in self._changed and not _is_only_in_passed(each.message, steps)
        ]
        # Masking takes longer than reading. All of the log is masked, as one line can give away the secret of another.
        if not (pinned or any(self._in_log(text, name))):
            return []
        found = list(self._in_log(mask.scan(text, "job.log", learn=True)[0], name))
        for each in pinned:
            message = mask(encodable(f"{each.title}\n{each.message}"))
            found.append(ToolResult(name, each.path, each.start, each.end, message, True, tells_of_a_crash(message)))
        base = logs.base_merged_into(text, self.pull.head) if job.merged_with is None else job.merged_with
        placed = (self._in_head(result, base) for result in dict.fromkeys(found))
        return [
            result._replace(message=clip(squeeze(unnumbered_marks(result.message)), _LONGEST_MESSAGE))
            for result in placed
            if result
        ][:_MOST_RESULTS_OF_A_JOB]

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


def _read(request: Callable[[], T], errors: list[ForgeError]) -> T | None:
    try:
        return request()
    except ForgeError as error:
        errors.append(error)
        return None


def _is_only_in_passed(message: str, steps: logs.Steps) -> bool:
    words = message.strip().partition("\n")[0]
    return any(words in step for step in steps.passed) and not any(words in step for step in steps.failed)
