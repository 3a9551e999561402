"""The last step in the review of a pull request: what people have objected to, earlier and now."""

from pathlib import Path

from decisis._core.text import count
from decisis._findings.ledger.files import read_ledger
from decisis._review.inputs import ReviewInputs
from decisis._review.result import FolderPhase, LedgerSummary, Progress
from decisis._review.stage_context import open_context
from decisis._review.stage_result import StageResult
from decisis._review.threads.answering import answer_questions
from decisis._review.threads.withdrawals import holds, leave_out
from decisis._run.run import Run


def settle_threads(
    inputs: ReviewInputs, run: Run, progress: Progress, done: StageResult, ledger: LedgerSummary
) -> tuple[StageResult, LedgerSummary]:
    """It comes after the ledger, which tells the finding that a question is about."""
    options = inputs.options
    done, ledger = leave_out([each for each in options.withdrawals if holds(each, inputs.code)], done, ledger)
    # An unfinished review is not sent, so its answers would not be.
    if not options.questions or done.unfinished:
        return done, ledger
    if not run.has_model or options.dry_run:
        waiting = f"{count(len(options.questions), 'question waits', 'questions wait')} for a review with a model"
        return done + StageResult(warnings=(waiting,)), ledger
    with open_context(inputs, run, lambda _, message: progress(FolderPhase.VERIFIER, message)) as context:
        done += context.run(answer_questions(context, done, read_ledger(Path(ledger.path)).entries))
    return leave_out([each for answer in done.answers for each in answer.withdrawals], done, ledger)
