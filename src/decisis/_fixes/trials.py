"""What a patch must pass on the copy. Each trial says in words what it has shown, or raises NotFixedError."""

from collections import Counter
from collections.abc import Iterable

from decisis._core.severity import Category, Severity
from decisis._core.text import clip, decode, squeeze
from decisis._findings.finding import Finding
from decisis._fixes.copy import Copy
from decisis._fixes.result import NotFixedError, UnfinishedFixError
from decisis._repo.languages import language_of
from decisis._repo.syntax_errors import new_syntax_error
from decisis._review.inputs import ReviewInputs
from decisis._review.pipeline import review_inputs
from decisis._review.result import Progress
from decisis._review.stage_result import UnfinishedTask
from decisis._run.run import Run

_LONGEST_PURPOSE = 2000


def is_gone(finding: Finding, copy: Copy) -> bool:
    """Whether a check raised it and, having run, raises none of it. What is waived is still there."""
    own, checked = _by_rule_and_file(finding.places), copy.checked
    unchecked = {path for task in checked.unfinished for path in task.paths}
    waived = {(each.rule_id, each.path) for each in checked.rejected}
    is_hidden = any(path in unchecked or (rule, path) in waived for rule, path in own)
    return bool(own) and not is_hidden and not own & _by_rule_and_file(checked.findings)


def check_still_raised(finding: Finding, copy: Copy) -> None:
    """The user may have waived a check's finding since the review."""
    for _, path in _by_rule_and_file(finding.places) - _by_rule_and_file(copy.checked.findings):
        check_finished(task for task in copy.checked.unfinished if path in task.paths)
        raise NotFixedError(f"the check no longer raises it in `{path}`; review again")


def try_checks(finding: Finding, before: Copy, after: Copy) -> str:
    """The code parses, no check newly fires, and the check that raised the finding no longer does."""
    for path in before.tree.changed_in(after.tree):
        old, new = (decode(each.files.read(path) or b"") for each in (before, after))
        if place := new_syntax_error(language_of(path), old, new):
            raise NotFixedError(f"with the patch, `{path}` does not parse ({place})")
    check_finished(task for task in after.checked.unfinished if _is_new(task, before))
    if _new_waivers(after) > _new_waivers(before):
        raise NotFixedError("the patch waives a rule")
    own = _by_rule_and_file(finding.places)
    allowed = _by_rule_and_file(before.checked.findings) - own
    for rule, path in _by_rule_and_file(after.checked.findings) - allowed:
        raise NotFixedError(f"with the patch, the check `{rule}` {'still ' * ((rule, path) in own)}fires in `{path}`")
    return "no syntax error, and no check newly fires"


def _by_rule_and_file(places: Iterable[Finding]) -> Counter[tuple[str, str]]:
    facts = (place for place in places if place.checked_by and place.severity is not Severity.NOTE)
    return Counter((place.rule_id or place.checked_by, place.anchor.path) for place in facts)


def _new_waivers(copy: Copy) -> int:
    return sum(waiver.is_new for waiver in copy.checked.waivers)


def inputs_for_review(finding: Finding, before: Copy, after: Copy) -> ReviewInputs:
    intent = f"This patch mends one finding of a review: {finding.title}. {squeeze(finding.problem)}"
    intent += " It is to hold the fix alone: tests, docs and the changelog are left to its author."
    if purpose := clip(before.options.intent, _LONGEST_PURPOSE):
        intent += f"\n\nIt must not undo the earlier change in which that was found, whose description was:\n{purpose}"
    return after.inputs_since(before, intent)


def try_review(inputs: ReviewInputs, run: Run, progress: Progress) -> str:
    """An ordinary review, in fresh requests. Its checks count for nothing: they were tried against the true base."""
    done = review_inputs(inputs, run, progress)
    check_finished(task for task in done.unfinished if task.phase)
    # A patch may not add tests, so that a rule asks for them cannot count against it.
    claimed = (each for each in done.findings if each.votes and each.category != Category.TESTS)
    if serious := [each for each in claimed if each.severity.at_least(Severity.SHOULD_FIX)]:
        detail = "\n".join(f"{each.anchor}: {each.problem} {each.trigger} {each.suggestion}" for each in serious)
        raise NotFixedError(f"a review of the patch found: {serious[0].title.rstrip('.')}", detail)
    return "a review of the patch found nothing serious"


def _is_new(task: UnfinishedTask, before: Copy) -> bool:
    """A rule that could not run before the patch either is the review's to report."""
    return not any(task.reason == earlier.reason for earlier in before.checked.unfinished)


def check_finished(unfinished: Iterable[UnfinishedTask]) -> None:
    for task in unfinished:
        raise UnfinishedFixError(f"{task.name}: {task.reason}")
