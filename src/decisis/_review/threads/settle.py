"""The last step in the review of a pull request: what people have objected to, earlier and now."""

from dataclasses import replace
from pathlib import Path

from decisis._core.text import count
from decisis._findings.ledger.files import read_ledger
from decisis._review.inputs import ReviewInputs
from decisis._review.result import FolderPhase, LedgerSummary, Progress
from decisis._review.stage_context import open_context
from decisis._review.stage_result import StageResult
from decisis._review.threads.answering import answer_questions
from decisis._review.threads.withdrawals import check_again, leave_out
from decisis._review.verifier import Verifier
from decisis._run.run import Run


def settle_threads(
    inputs: ReviewInputs, run: Run, progress: Progress, done: StageResult, ledger: LedgerSummary
) -> tuple[StageResult, LedgerSummary]:
    """It comes after the ledger, which tells the finding that a thread is about."""
    options = inputs.options
    if done.unfinished:  # It will not be sent, so neither would its answers.
        return done, ledger
    if not run.has_model or options.dry_run:
        waiting = f"{count(len(options.questions), 'question waits', 'questions wait')} for a review with a model"
        raised = {place.ledger_id for finding in done.findings for place in finding.places}
        unraised = (each for each in options.withdrawals if raised.isdisjoint(each.entries))
        return leave_out(unraised, done + StageResult(warnings=(waiting,) if options.questions else ()), ledger)
    # Of all that people have written, only a question reaches a model here, and only the one that answers it.
    inputs = replace(inputs, options=replace(options, pull_comments={}))
    with open_context(inputs, run, lambda _, message: progress(FolderPhase.VERIFIER, message)) as context:
        rules = {rule.id: rule for rule in done.earlier_rules + done.rules}
        verifier = Verifier(context, rules, done.decisions, frozenset(done.message_hashes))
        done += context.run(*(check_again(verifier, each, done.findings) for each in options.withdrawals))
        done, ledger = leave_out(options.withdrawals, done, ledger)
        if not done.unfinished:
            done += context.run(answer_questions(verifier, done, read_ledger(Path(ledger.path)).entries))
    return leave_out((answer.withdrawal for answer in done.answers), done, ledger)
