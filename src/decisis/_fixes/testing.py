"""`fix --prove`: the finding's test must go from red to green, and the tests near the patch must stay green."""

import asyncio
from dataclasses import dataclass, field, replace

from decisis._core.text import count, decode, first_few, lines_of
from decisis._findings.finding import Finding, Trial
from decisis._fixes.copy import Copy
from decisis._fixes.result import NotFixedError, UnfinishedFixError
from decisis._fixes.trials import check_finished
from decisis._repo.line_edits import FilePatch, FilePatches, edits_between
from decisis._review.prove.results import TestResult
from decisis._review.prove.runners.runner import TestJob
from decisis._review.prove.test_runner import TestRunner
from decisis._review.stage_context import StageContext
from decisis._review.stages.prove import try_findings

_NONE_NEAR = "no test is near it, so none was run"


@dataclass(frozen=True)
class PatchTester:
    runner: TestRunner
    green: list[TestJob] = field(default_factory=list)
    """The tests of the findings that this run has fixed, which no later patch may turn red."""

    def write_test(self, context: StageContext, finding: Finding) -> Trial | None:
        """As `review --prove` would have."""
        runner = replace(self.runner, change=context.inputs.change, code=context.inputs.code)
        # The stage goes by the finders' votes, and a verifier may have raised it since.
        votes = tuple((model, finding.severity) for model, _ in finding.votes)
        done = context.run(try_findings(context, runner, [replace(finding.places[0], votes=votes)], ()))
        check_finished(done.unfinished)
        return done.findings[0].trial

    def job_of(self, test: Trial, finding: Finding) -> TestJob:
        job = self.runner.job_for(test.path, test.code.encode(), finding.anchor.path)
        if isinstance(job, str):
            raise NotFixedError(f"its test cannot run: {job}")
        return job

    def run(self, job: TestJob, copy: Copy) -> TestResult:
        return asyncio.run(self.runner.run(job, copy.tree))

    def try_own_test(self, job: TestJob, after: Copy) -> str:
        if (result := self.run(job, after)).state != "passed":
            raise NotFixedError(f"with the patch, the finding's test {result.how}", result.output)
        return "its test went from red to green"

    def patch_to_keep(self, test: Trial, finding: Finding, copy: Copy) -> FilePatches:
        """It adds the test, which must pass, and whatever the runner needs to find it."""
        self.try_own_test(job := self.job_of(test, finding), copy)

        def patch_of(path: str, data: bytes) -> FilePatch:
            old, new = (lines_of(decode(each)) for each in (copy.files.read(path) or b"", data))
            return FilePatch(path, copy.files.version(path), edits_between(old, new))

        return tuple(patch_of(*file) for file in self.runner.files_to_keep(job, copy.tree).items())

    def try_nearby_tests(self, before: Copy, after: Copy, *, is_proved: bool) -> str:
        """They are run as they were before the patch, so that it gains nothing by weakening one."""
        nearby = self.runner.nearby(before.tree.changed_in(after.tree), before.tree)
        results = [(job, self.run(job, before)) for job in (*nearby, *self.green)]
        still_pass = 0
        for job, earlier in results:
            if not earlier.passed:
                continue
            if lost := _no_longer_passing(earlier, result := self.run(job, after)):
                names = first_few([f"`{name}`" for name in lost], 3)
                raise NotFixedError(f"the patch breaks {count(len(lost), 'test')} that passed: {names}", result.output)
            still_pass += len(earlier.passed)
        # The patch may mend the very fault that kept them from loading.
        if nearby and all(
            _cannot_run(was) and _cannot_run(self.run(job, after)) for job, was in results[: len(nearby)]
        ):
            why = _why_none_could_run(*results[0])
            if not is_proved:
                raise UnfinishedFixError(f"{why}; without `--prove`, it is written untested")
            return why
        if not still_pass:
            return "no test near it passed before, so none could be compared" if nearby else _NONE_NEAR
        return f"{count(still_pass, 'nearby test still passes', 'nearby tests still pass')}"


def _cannot_run(result: TestResult) -> bool:
    return result.state == "broken" and not result.passed


def _why_none_could_run(job: TestJob, result: TestResult) -> str:
    cause = f"no test near it could run: `{job.path}` {result.how}" + (f" ({result.error})" if result.error else "")
    return "; ".join(filter(None, [cause, result.remedy]))


def _no_longer_passing(before: TestResult, after: TestResult) -> list[str]:
    """A name can hold the time or a random value, so one that is gone may have passed under a new one."""
    lost = set(before.passed) - set(after.passed)
    renamed = set(after.passed) - {*before.passed, *before.not_passed}
    return sorted(lost if len(lost) > len(renamed) else lost.intersection(after.not_passed))
