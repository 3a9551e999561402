"""The prove stage: a model writes a test for each serious defect, and it is run on both sides of the change."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from decisis._core.severity import Severity
from decisis._core.text import clip, squeeze
from decisis._findings.finding import Finding, Lens, Trial, TrialResult
from decisis._models.protocol import NoAnswerError, TooLongError
from decisis._models.roles.review import PROVE, ProveAnswer
from decisis._models.sections import section
from decisis._review.inputs import ReviewInputs
from decisis._review.prove.runners import runners_for
from decisis._review.prove.runners.runner import Runner, tests_near
from decisis._review.prove.test_runner import TestRunner
from decisis._review.prove.trial import try_test
from decisis._review.requests.brief import Brief
from decisis._review.requests.findings import test_lines
from decisis._review.result import FolderPhase
from decisis._review.stage_context import StageContext
from decisis._review.stage_result import Omission, StageResult, UnfinishedTask
from decisis._run.client import Client

_MOST_TESTS = 20
_ATTEMPTS = 2
_REACH = 80
"""Lines around a finding that the model is shown."""
_SHORT_REACH = 15


async def try_findings(
    context: StageContext, tests: TestRunner, findings: Sequence[Finding], message_hashes: Collection[str]
) -> StageResult:
    """A test that shows nothing is written once more, with what came of it."""
    chosen, trials = _choose(findings, tests)
    result = StageResult()
    for _ in range(_ATTEMPTS):
        writer = next((client for client in context.hunters if not client.has_failed), context.first_model)
        asked = (
            _ask(context.public, writer, findings[index], runners, trials.get(index), message_hashes)
            for index, runners in chosen.items()
        )
        written = await context.gather("Writing tests", asked, FolderPhase.VERIFIER)
        result = StageResult.joined([result, *(outcome for _, outcome in written)])
        if result.waiting_paths:
            break
        # In turn, so that none slows another past its cap.
        for number, (index, (test, _)) in enumerate(zip(chosen, written, strict=True), 1):
            context.progress(FolderPhase.VERIFIER, f"Running tests: {number} of {len(written)}")
            trials[index] = await _trial(tests, findings[index], test, trials.get(index))
        if not (chosen := {index: runners for index, runners in chosen.items() if _shows_nothing(trials[index])}):
            break
    return replace(result, findings=tuple(_with_trial(each, trials.get(index)) for index, each in enumerate(findings)))


async def _trial(tests: TestRunner, finding: Finding, test: ProveAnswer | None, earlier: Trial | None) -> Trial:
    if not (test and test.code.strip()):
        return earlier or Trial(TrialResult.NOT_RUN, "the model wrote no test")
    return await try_test(tests, finding, test.path.removeprefix("./"), test.code, test.fails_with)


def _shows_nothing(trial: Trial) -> bool:
    return trial.result is TrialResult.INCONCLUSIVE or (trial.result is TrialResult.NOT_RUN and bool(trial.code))


def _choose(findings: Sequence[Finding], tests: TestRunner) -> tuple[dict[int, list[Runner]], dict[int, Trial]]:
    """By the index of a finding: the runners for each that gets a test, and for other serious ones why they do not."""
    chosen: dict[int, list[Runner]] = {}
    untried = {}
    serious = [index for index, finding in enumerate(findings) if _is_serious_defect(finding)]
    for index in sorted(serious, key=lambda n: -max(vote.weight for _, vote in findings[n].votes)):
        if isinstance(runners := runners_for(findings[index].anchor.path, tests.runners), str):
            untried[index] = Trial(TrialResult.NOT_RUN, runners)
        elif len(chosen) == _MOST_TESTS:
            untried[index] = Trial(TrialResult.NOT_RUN, f"a review tries at most {_MOST_TESTS} findings")
        else:
            chosen[index] = runners
    return chosen, untried


def _is_serious_defect(finding: Finding) -> bool:
    is_defect = (finding.lens is Lens.DEFECTS or not finding.breaks_rule) and not finding.is_further_place
    return is_defect and any(vote.at_least(Severity.SHOULD_FIX) for _, vote in finding.votes)


def _with_trial(finding: Finding, trial: Trial | None) -> Finding:
    return replace(finding, trial=trial, axes=trial.settle(finding.axes)) if trial else finding


async def _ask(
    context: StageContext,
    client: Client,
    finding: Finding,
    runners: Sequence[Runner],
    earlier: Trial | None,
    message_hashes: Collection[str],
    reach: int = _REACH,
) -> tuple[ProveAnswer | None, StageResult]:
    inputs, anchor = context.inputs, finding.anchor
    whole = context.surroundings.widened(inputs.change.by_path[anchor.path])
    part = (whole.around([anchor], reach),)
    brief = Brief(part, (), inputs, context.surroundings.related(part), message_hashes=frozenset(message_hashes))
    brief = brief if reach == _REACH else brief.without_related()
    request = brief.text + section("RUNNER", _runner_text(anchor.path, runners, inputs))
    request += section("FINDING", _finding_text(finding))
    if earlier:
        request += section("ATTEMPT", "\n".join(test_lines(earlier)) or earlier.summary)
    try:
        exchange = await context.ask(client, PROVE, request, brief.paths)
    except NoAnswerError as error:
        if isinstance(error, TooLongError) and reach == _REACH:
            return await _ask(context, client, finding, runners, earlier, message_hashes, _SHORT_REACH)
        name = f"{client.label} writing a test for {anchor}"
        return None, StageResult(unfinished=(UnfinishedTask.of(error, name, brief.paths, FolderPhase.VERIFIER),))
    return exchange.answer, StageResult(omissions=(Omission(f"{client.label} wrote a test", brief.lacks, brief.paths),))


def _runner_text(path: str, runners: Sequence[Runner], inputs: ReviewInputs) -> str:
    """The nearest test shows where tests go, and how they import the code."""
    found = (test for runner in runners for _, test in tests_near(path, runner, inputs.change.target.base))
    tests = list(dict.fromkeys(found))
    rows = [f"{runner.name}: {runner.advice(path)}" for runner in runners]
    rows.append(f"existing tests: {', '.join(tests[:12]) or 'none'}")
    for shown in [*tests[:1], path]:
        if lines := inputs.code.lines(shown):
            rows += [f"{shown} begins:", *(f"  | {clip(line, 200)}" for line in lines[:25])]
    return "\n".join(rows)


def _finding_text(finding: Finding) -> str:
    details = {"problem": f"{finding.problem} {finding.reason}", "trigger": finding.trigger, "impact": finding.impact}
    place = f"at {finding.anchor}" + (" (removed code)" if finding.anchor.removed else "")
    code = [f"  | {clip(line, 300)}" for line in finding.anchor.code[:20]]
    return "\n".join([finding.title, place, *code, *(f"{k}: {squeeze(text)}" for k, text in details.items() if text)])
