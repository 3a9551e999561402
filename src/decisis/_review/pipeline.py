"""The review of a change, from a target to a report.

                    ┌ checks ───────────────────────────────────┐
    inputs ─ plan ──┤                      ┌ compare ┐          ├─ waive ─ merge ─ prove ─ challenge ─ gate
                    └ rerank ─ investigate ┼ trace   ┼─ anchor ─┘
                                           └ hunt    ┘

Each stage takes values and returns a `StageResult`, and `done` is their sum: `+` adds a stage's findings, and
`revised_by` puts them in the place of those so far. With no model, the lower branch, prove and challenge do not run.
Then the documents that the change outdates are listed, dismissed findings are left out, and the rest meet the ledger,
whose tests are run again with `--prove`. Last, on a pull request, the questions in its threads are answered.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from decisis._repo.origin import origin_of
from decisis._repo.workspace import Workspace, open_workspace
from decisis._review.build_report import build_report
from decisis._review.checks.outdated import find_outdated
from decisis._review.checks.secrets import with_past_leaks
from decisis._review.dismissals.files import has_dismissals, is_dismissal_file
from decisis._review.inputs import ReviewInputs, read_inputs
from decisis._review.ledger.target import LedgerTarget, open_ledger_target
from decisis._review.log import open_review_log
from decisis._review.options import ReviewOptions, save_run
from decisis._review.result import LedgerSummary, Progress, Report
from decisis._review.stage_result import StageResult
from decisis._review.stages.checks import run_checks
from decisis._review.stages.gate import gate_findings
from decisis._review.stages.merge import merge_duplicates
from decisis._review.stages.waive import apply_waivers
from decisis._run.run import Run

if TYPE_CHECKING:
    from decisis._review.prove.test_runner import TestRunner
    from decisis._review.stage_context import StageContext


def review(folder: Path, options: ReviewOptions, run: Run, progress: Progress) -> Report:
    with open_workspace(folder) as workspace:
        inputs = read_all_inputs(workspace, options, run)
        origin = origin_of(workspace, inputs.change.target, inputs.change.description, inputs.options.pull)
        ledger = open_ledger_target(workspace.root, inputs, origin.branch)
        tests = None
        if options.prove and not options.dry_run:
            from decisis._review.prove.test_runner import open_test_runner  # The sandbox needs asyncio.
            from decisis._review.stages.retest import rerun_tests

            tests = open_test_runner(workspace, inputs, options.prove, run.folder)

        with open_review_log(workspace, inputs, run.id) as log:
            done = review_inputs(inputs, run, progress, tests)
            done += find_outdated(inputs, done.documents)
            done = done.revised_by(leave_out_dismissed(workspace, inputs, done))
            if tests and ledger and not run.pending:
                done += rerun_tests(tests, ledger.ledger)
            entered, summary = _enter_in_ledger(ledger, inputs, done)
            done = done.revised_by(entered)
            if summary and (options.questions or options.withdrawals):
                from decisis._review.threads.settle import settle_threads  # It loads the code that asks models.

                done, summary = settle_threads(inputs, run, progress, done, summary)
            if run.pending:
                save_run(run, folder, inputs.options, inputs.change)
            report = build_report(inputs, origin, run, done, summary)
            return log.close(report, done.rule_counts)


def _run_stages(
    inputs: ReviewInputs, checked: StageResult, context: "StageContext | None" = None, tests: "TestRunner | None" = None
) -> StageResult:
    """The picture, from the checks' result to the gate. `context` has the models, if any are asked.

    While the host has not answered one stage, later ones ask nothing: its answers could change their requests.
    """
    done = checked
    if context:
        from decisis._review.stages import anchor, challenge, compare, hunt, investigate, prove, rerank, trace

        done += context.run(rerank.choose_documents(context))
        if not done.waiting_paths:
            done += context.run(investigate.read_rules(context, done.documents))
        if not done.waiting_paths:
            done += context.run(
                compare.find_breaches(context, done.rules, done.documents),
                trace.fill_matrix(context),
                hunt.find_defects(context, done.decisions),
            )
            done += anchor.anchor_claims(done.claims, inputs)
    else:
        done += StageResult(documents=inputs.documents)

    done = done.revised_by(apply_waivers(done.findings, inputs))
    done = done.revised_by(merge_duplicates(done.findings, inputs.options.tool_results))
    if context and tests and not done.waiting_paths:
        proving = prove.try_findings(context, tests, done.findings, done.message_hashes)
        done = done.revised_by(context.run(proving))
    if context and not done.waiting_paths:
        rules = done.earlier_rules + done.rules
        challenging = challenge.challenge_findings(context, done.findings, rules, done.decisions, done.message_hashes)
        done = done.revised_by(context.run(challenging))
    return done.revised_by(gate_findings(done.findings, inputs, done.departures))


def review_inputs(inputs: ReviewInputs, run: Run, progress: Progress, tests: "TestRunner | None" = None) -> StageResult:
    """Runs the stages with the models that were named: none, real ones, or the stand-ins of a dry run."""
    checked = run_checks(inputs)
    if not run.has_model:
        return _run_stages(inputs, checked)
    # These, and the stages that ask models, load pydantic and asyncio, which would double the time of a run with none.
    from decisis._review.dry_run import plan_requests
    from decisis._review.stage_context import open_context

    if inputs.options.dry_run:
        planned = plan_requests(inputs, run, lambda stand_ins: _run_stages(inputs, checked, stand_ins))
        return _run_stages(inputs, checked) + StageResult(planned=planned)
    with open_context(inputs, run, progress) as context:
        names = tuple(hunter.model.name for hunter in context.hunters)
        return _run_stages(inputs, checked, context, tests) + StageResult(hunter_names=names)


def read_all_inputs(workspace: Workspace, options: ReviewOptions, run: Run) -> ReviewInputs:
    mask = run.mask.numbered_after(options.intent if options.first_marks is None else options.first_marks)
    inputs = with_past_leaks(read_inputs(workspace, options, mask, on_demand=not run.has_model), workspace)
    if options.seeks_tickets and run.has_model:
        from decisis._review.tickets import with_tickets  # A run with no model reads none.

        inputs = with_tickets(inputs, workspace)
    # The options' texts were masked when they were read, but the diff may have given away secrets that they quote.
    # One pass, here, would not do: `resume` has only the masked texts, and must make the same requests.
    if inputs.code.mask.known:
        inputs = replace(inputs, options=inputs.options.masked(inputs.code.mask))
    if options.against:
        from decisis._review.spec import with_spec  # The parsers of documents are slow to load.

        inputs = with_spec(inputs, workspace, Path(options.against))
    return inputs


def leave_out_dismissed(workspace: Workspace, inputs: ReviewInputs, done: StageResult) -> StageResult:
    target, checkout = inputs.change.target, inputs.options.checkout(workspace.root)
    is_due = done.findings or any(map(is_dismissal_file, inputs.change.all_paths))
    if not (is_due and has_dismissals(target.merged[1] if target.merged else target.head, checkout)):
        return StageResult(findings=done.findings)
    from decisis._review.stages.dismiss import apply_dismissals  # It loads the ledger's code, which takes 15 ms.

    return apply_dismissals(done.findings, inputs, checkout)


def _enter_in_ledger(
    target: LedgerTarget | None, inputs: ReviewInputs, done: StageResult
) -> tuple[StageResult, LedgerSummary | None]:
    if not target or not (done.findings or target.ledger.entries):
        return StageResult(findings=done.findings, warnings=tuple(target.settings.warnings) if target else ()), None
    from decisis._review.ledger.update import update_ledger  # It takes 15 ms, and most reviews have nothing to enter.

    return update_ledger(target, inputs, done)
