"""Fixing one finding after another, each on the copy that those before it have left."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from decisis._core.severity import Severity
from decisis._core.text import count, first_few, lines_of
from decisis._findings.finding import Finding, Lens, TrialResult
from decisis._fixes.applied import ever_applied, still_to_apply
from decisis._fixes.choosing import exact_patch, followed
from decisis._fixes.copy import Copy
from decisis._fixes.result import FixOptions, FixOutcome, FixState, NotFixedError, UnfinishedFixError
from decisis._fixes.testing import PatchTester
from decisis._fixes.trials import check_still_raised, inputs_for_review, is_gone, try_checks, try_review
from decisis._fixes.vetting import patch_of
from decisis._fixes.waiting import Pause
from decisis._fixes.writer import FailedAttempt, ask_for_patch
from decisis._repo.line_edits import FilePatches
from decisis._review.latest import ModelPatch, SavedReview
from decisis._review.prove.runners.runner import TestJob
from decisis._review.result import FolderPhase, Progress
from decisis._review.stage_context import StageContext, open_context
from decisis._run.run import Run

MOST_ATTEMPTS = 3


@dataclass
class Fixer:
    review: SavedReview
    options: FixOptions
    run: Run
    progress: Progress
    tester: PatchTester | None
    copy: Copy
    """With every patch that has passed."""
    pause: Pause | None = None
    """What the latest request to a model was about."""
    written: dict[str, ModelPatch] = field(default_factory=dict)
    _fixed: list[str] = field(default_factory=list)
    _fixed_before: list[str] = field(default_factory=list)
    """The ids of the findings whose patches this run has added, and of those that it found applied."""

    def fix(self, finding: Finding) -> FixOutcome:
        self.progress(FolderPhase.HUNTER, f"Fixing {finding.short_id}")
        try:
            if finding.is_a_secret:
                raise NotFixedError("a secret must be revoked, and taken out by hand")
            earlier = self._written_earlier(finding)
            known = earlier.files if earlier else exact_patch(finding, self.review.versions)
            lacking = still_to_apply(finding.id, known, self.review, self.copy.on_disk)
            if known and not lacking:
                self._fixed_before.append(finding.id)
                outcome = FixOutcome(finding, FixState.ALREADY_FIXED)
            elif lacking != known:  # With some of its files written, its test may pass already.
                outcome = self._try(finding, lacking, None)
            else:
                finding = self._with_test(finding)
                outcome = self._fix_anew(finding, known)
        except NotFixedError as error:
            return FixOutcome(finding, FixState.NOT_FIXED, error.reason, error.detail)
        except UnfinishedFixError as error:
            return FixOutcome(finding, FixState.UNFINISHED, error.reason)
        if outcome.patch and (by_model := self.written.get(finding.id, earlier)):
            outcome = replace(outcome, reason=by_model.summary, is_by_model=True)
        return self._with_test_kept(outcome)

    def _written_earlier(self, finding: Finding) -> ModelPatch | None:
        """It may call what an earlier patch has added, and so is of no use without those."""
        earlier = self.review.patches.get(finding.id)
        present = {*self._fixed, *self._fixed_before, *ever_applied(self.review)}
        return earlier if earlier and present.issuperset(earlier.builds_on) else None

    def _with_test(self, finding: Finding) -> Finding:
        """With `--prove`, a serious defect of which no test has shown anything gets a test now."""
        is_untested = not finding.trial or finding.trial.result in (TrialResult.NOT_RUN, TrialResult.INCONCLUSIVE)
        if not (self.tester and self.run.has_model and _needs_test(finding) and is_untested):
            return finding
        with self._context() as context:
            return replace(finding, trial=self.tester.write_test(context, self._followed(finding)))

    def _fix_anew(self, finding: Finding, known: FilePatches) -> FixOutcome:
        job, patched = None, {*self.copy.files.changed, *self.review.applied}
        if patched.issuperset(place.anchor.path for place in finding.places) and is_gone(finding, self.copy):
            return FixOutcome(finding, FixState.ALREADY_FIXED, "its check no longer fires, after another fix")
        if self.tester and finding.failing_test:
            job = self.tester.job_of(finding.failing_test, finding)
            if (result := self.tester.run(job, self.copy)).state == "passed":
                return FixOutcome(finding, FixState.ALREADY_FIXED, "its test passes now")
            if result.state != "failed":
                raise NotFixedError(f"before any patch, its test {result.how}", result.output)
        elif self.tester and _needs_test(finding):
            why = finding.trial.summary if finding.trial else "Run `review --prove`, or name a model."
            raise NotFixedError(f"no failing test shows it. {why.rstrip('.')}")
        here = self._followed(finding)
        check_still_raised(finding, self.copy)
        if known:
            try:
                return self._try(finding, known, job)
            except NotFixedError:
                if not self.run.has_model:
                    raise
        if not self.run.has_model:
            lacking = [f"`{place.anchor}`" for place in here.places if place.replacement is None]
            what = first_few(lacking, 3) if lacking and here.other_places else "it"
            raise NotFixedError(f"the review has no exact code for {what}; name a `--model` to have a patch written")
        return self._write(finding, here, job)

    def _write(self, finding: Finding, here: Finding, job: TestJob | None) -> FixOutcome:
        failed: list[FailedAttempt] = []
        while len(failed) < MOST_ATTEMPTS:
            self.progress(FolderPhase.HUNTER, f"Writing a patch for {finding.short_id}, attempt {len(failed) + 1}")
            with self._context() as context:
                answer = context.wait_for(ask_for_patch(context, here, failed))
            if not answer.edits:
                raise NotFixedError(f"the model wrote no patch: {answer.summary.rstrip('.') or 'it gave no reason'}")
            try:
                patch = ModelPatch(patch_of(answer.edits, here, self.copy), answer.summary, list(self._fixed))
                outcome = self._try(finding, patch.files, job, needs_review=True)
                self.written[finding.id] = patch
                return outcome
            except NotFixedError as error:
                failed.append(FailedAttempt(answer.edits, error))
        last = failed[-1].error
        raise NotFixedError(f"{count(len(failed), 'attempt')} failed. In the last, {last.reason}", last.detail)

    def _try(
        self, finding: Finding, patch: FilePatches, job: TestJob | None, *, needs_review: bool = False
    ) -> FixOutcome:
        """The cheap trials come first. A patch that passes them all stays in the copy."""
        before, after = self.copy, self.copy.with_patch(patch)
        passed = [try_checks(finding, before, after)]
        if self.tester:
            self.progress(FolderPhase.VERIFIER, f"Testing the patch for {finding.short_id}")
            passed += [self.tester.try_own_test(job, after)] if job else []
            passed.append(self.tester.try_nearby_tests(before, after, is_proved=bool(job)))
        if needs_review:
            self.pause = Pause(self.review, before.patches, after.tree.oid, (finding, patch))
            passed.append(try_review(inputs_for_review(finding, before, after), self.run, self.progress))
        self.copy = after
        self._fixed.append(finding.id)
        if self.tester and job:
            self.tester.green.append(job)
        diff = tuple(after.shown_diff(before))
        return FixOutcome(finding, FixState.FIXED, patch=patch, diff=diff, passed=tuple(passed), is_proved=bool(job))

    def _with_test_kept(self, outcome: FixOutcome) -> FixOutcome:
        """With `--keep-test`, the finding's test becomes a new file, if it passes."""
        if not (self.options.keeps_tests and self.tester and (test := outcome.finding.failing_test)):
            return outcome
        try:
            if lines_of(test.code) == self.copy.on_disk.lines(test.path):
                return outcome
            if self.copy.on_disk.read(test.path) is not None:
                raise NotFixedError(f"`{test.path}` is taken")
            self.copy = self.copy.with_patch(self.tester.patch_to_keep(test, outcome.finding, self.copy))
        except NotFixedError as error:
            self.run.warnings.append(f"the test of {outcome.finding.short_id} was not kept: {error.reason}")
            return replace(outcome, lacks_its_test=True)
        return replace(outcome, kept_test=test.path)

    def _followed(self, finding: Finding) -> Finding:
        followed(finding, self.review, self.copy.on_disk)  # Git may be told to pass over a file's edits.
        return followed(finding, self.review, self.copy.files)

    @contextmanager
    def _context(self) -> Iterator[StageContext]:
        self.pause = Pause(self.review, self.copy.patches, self.copy.tree.oid)
        with open_context(self.copy.inputs, self.run, self.progress) as context:
            yield context


def _needs_test(finding: Finding) -> bool:
    """A breach of a rule, or a small flaw, need not change what the code does."""
    is_defect = finding.lens is Lens.DEFECTS or not finding.breaks_rule
    return is_defect and bool(finding.votes) and finding.severity.at_least(Severity.SHOULD_FIX)
