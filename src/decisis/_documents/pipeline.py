"""`decisis doc` from end to end.

read ─ gates ─ ask ─ check ─ record ─ decide ─┬─ the author's choice ─ log
  └────────── revise (--quality-locked) ──────┘
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING

from decisis._documents.inputs import DocumentInputs, open_inputs
from decisis._documents.log import log_review
from decisis._documents.options import AuthorChoice, DocumentOptions
from decisis._documents.recording import (
    CHANGED_DURING_REVIEW,
    reason_to_discard,
    record_deferral,
    record_gates,
    record_repeat,
    record_reply,
)
from decisis._documents.reply import check_reply
from decisis._documents.request import discussion_request, review_request, revision_request
from decisis._documents.result import NO_MODEL, DocumentResult, discarded_result, result_of, waiting_result
from decisis._documents.revise import RevisionError, apply_revision
from decisis._findings.ledger.entry import Entry, Grade
from decisis._findings.ledger.loop import LoopDecision, outcome_in_words
from decisis._models.protocol import MalformedReplyError, NoAnswerError, WaitingError
from decisis._run.run import Run
from decisis._run.status import RunStatus

if TYPE_CHECKING:
    from decisis._documents.reviewer import DocumentReviewer


@contextmanager
def open_review(
    options: DocumentOptions, run: Run, progress: Callable[[str], None] = lambda _: None
) -> Iterator["OpenReview"]:
    """One round; with `--quality-locked`, as many as the decision table allows.

    The last round is logged only when the caller's block ends, so that the log has what the author chose in it.
    """
    with ExitStack() as current:
        review = current.enter_context(_logged_round(options, run, progress))
        while options.quality_locked and review.result.needs_another_round and review.revise(progress):
            current.close()
            review = current.enter_context(_logged_round(review.options, run, progress))
        if options.quality_locked:
            review.accept_cosmetic()
        if options.question and not review.result.why_unreviewed:
            review.discuss(options.question)
        if options.choice:
            review.choose(AuthorChoice(options.choice))
        yield review


def review_unattended(options: DocumentOptions, run: Run) -> DocumentResult:
    """For a caller that has no author to ask."""
    with open_review(options, run) as review:
        return review.result


@contextmanager
def _logged_round(options: DocumentOptions, run: Run, progress: Callable[[str], None]) -> Iterator["OpenReview"]:
    with open_inputs(options, run) as inputs:  # This reads the documents, and runs the gates.
        progress(f"Reviewing {inputs.path}")
        review = OpenReview(options, inputs, review_round(inputs))
        try:
            yield review
        finally:
            review.save_for_resume()
            log_review(inputs, review.result)


def review_round(inputs: DocumentInputs) -> DocumentResult:
    """Ask, check, record, decide. The ledger is locked only for the last two, so other runs may come between."""
    if result := _without_asking(inputs):
        return result
    request = review_request(inputs)
    try:
        answer, drafts = _reviewer(inputs).review(request.text)
    except WaitingError:
        return waiting_result(inputs, request.round, request.warnings)
    except NoAnswerError as error:
        raw_reply = error.raw if isinstance(error, MalformedReplyError) else None
        return replace(_gates_only(inputs, RunStatus.INCOMPLETE, str(error), request.warnings), raw_reply=raw_reply)
    reply = check_reply(inputs, answer, drafts)
    with inputs.ledger.editing() as ledger:
        if reason := reason_to_discard(inputs, ledger):
            return discarded_result(inputs, reason, request.warnings)
        recorded = record_reply(inputs, ledger, reply)
        decision = recorded.loop.close(recorded.round)
    return result_of(inputs, recorded, decision, warnings=request.warnings)


def _reviewer(inputs: DocumentInputs) -> "DocumentReviewer":
    from decisis._documents.reviewer import DocumentReviewer  # It would double the time of a run with no model.

    return DocumentReviewer(inputs)


def _without_asking(inputs: DocumentInputs) -> DocumentResult | None:
    """The result, if there is a reason not to ask the reviewer."""
    options = inputs.options
    if inputs.has_changed_while_waiting:
        return discarded_result(inputs, CHANGED_DURING_REVIEW)
    if options.skip:
        return _gates_only(inputs, RunStatus.CHECKS_ONLY, "skipped with --skip")
    if inputs.repeats_last_review():
        with inputs.ledger.editing() as ledger:
            recorded = record_repeat(inputs, ledger)
            decision = recorded.loop.close(recorded.round)  # Dispositions that were given since still count.
        return result_of(inputs, recorded, decision, is_repeat=True)
    if not inputs.ledger.settings.auto_review and not options.force:
        reason = "skipped, as the config has `auto_review: false`; --force reviews it"
        return _gates_only(inputs, RunStatus.CHECKS_ONLY, reason)
    if not options.model:
        return _gates_only(inputs, RunStatus.CHECKS_ONLY, NO_MODEL)
    if stop := inputs.ledger.next_round(inputs.ledger.read()).stop:
        reason = f"the review {outcome_in_words(stop.action, stop.reason)}, and takes no further round"
        return _gates_only(inputs, RunStatus.INCOMPLETE, reason, stop=stop)
    return None


def _gates_only(
    inputs: DocumentInputs,
    status: RunStatus,
    reason: str,
    warnings: Sequence[str] = (),
    stop: LoopDecision | None = None,
) -> DocumentResult:
    """Record what the gates found, and no more. No round is used up."""
    if inputs.document_changed():
        return discarded_result(inputs, CHANGED_DURING_REVIEW, warnings)
    with inputs.ledger.editing() as ledger:
        recorded = record_gates(inputs, ledger)
    return result_of(inputs, recorded, stop, status=status, why_unreviewed=reason, warnings=warnings)


@dataclass
class OpenReview:
    """A round that is done but not yet logged, and what may follow it. Each step replaces `result`."""

    options: DocumentOptions
    inputs: DocumentInputs
    result: DocumentResult

    @property
    def can_discuss(self) -> bool:
        """Whether a question would be answered at once. The host answers only after the run has ended."""
        run = self.inputs.run
        return run.has_model and not run.options.asks_host and not self.result.why_unreviewed

    def choose(self, choice: AuthorChoice) -> None:
        if self.result.status is RunStatus.WAITING:
            return
        if choice is AuthorChoice.PROCEED:
            self._defer(self.result.awaiting_choice, f"proceeded on {date.today()}")
        self.result = replace(self.result, choice=choice)

    def discuss(self, question: str) -> str | None:
        """The reviewer's answer. If there is none, the result says why."""
        question, earlier = self.inputs.code.mask(question), self.result.discussion
        request = discussion_request(self.inputs, self.result.counted_entries, earlier, question)
        try:
            answer = _reviewer(self.inputs).discuss(request)
        except NoAnswerError as error:
            self._halt("the question got no answer", error)
            return None
        self.result = replace(self.result, discussion=(*earlier, (question, answer)))
        return answer

    def revise(self, progress: Callable[[str], None]) -> bool:
        """Have the model mend the document. If it did, `options` are now those for the next round."""
        inputs, pending = self.inputs, self.result.awaiting_choice
        progress(f"Revising {inputs.path} after round {self.result.round}")
        blocking = [entry for entry in pending if entry.is_blocking and entry.grade is not Grade.COSMETIC]
        try:
            answer = _reviewer(inputs).revise(revision_request(inputs, blocking or pending))
            original = apply_revision(inputs, answer)
        except (NoAnswerError, RevisionError) as error:
            self._halt("the document could not be revised", error)
            return False
        self.result = replace(self.result, choice=AuthorChoice.REVISE)
        self.options = replace(self.options, original=str(original), waited_on=None)
        return True

    def accept_cosmetic(self) -> None:
        cosmetic = [entry for entry in self.result.awaiting_choice if entry.grade is Grade.COSMETIC]
        if cosmetic and self.result.status is RunStatus.COMPLETE:
            self._defer(cosmetic, "accepted as a nit")

    def save_for_resume(self) -> None:
        waited_on = self.inputs.digest_with_companions if self.result.status is RunStatus.WAITING else None
        if waited_on or self.options.waited_on:
            replace(self.options, waited_on=waited_on).save(self.inputs.run)

    def _defer(self, entries: list[Entry], ticket: str) -> None:
        result, ids = self.result, [entry.id for entry in entries]
        with self.inputs.ledger.editing() as ledger:
            decision = record_deferral(self.inputs.ledger.loop(ledger), ids, ticket, result.decision)
        updated = {entry_id: ledger.entry(entry_id) for entry_id in result.entries}
        self.result = replace(result, entries=updated, decision=decision, deferred_now=(*result.deferred_now, *ids))

    def _halt(self, failure: str, error: Exception) -> None:
        result = self.result
        if isinstance(error, WaitingError):
            self.result = replace(result, status=RunStatus.WAITING, pending=self.inputs.run.pending, log=None)
        else:
            failures = (*result.failures, f"{failure}: {error}")
            self.result = replace(result, status=RunStatus.INCOMPLETE, failures=failures)
