"""Answering the questions in a pull request's threads.

One request reads the question, and answers with quotes. If it gives in, the verifier rules on the finding again. It is
shown that argument, and nothing that the person wrote: a reply alone cannot talk a finding away.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from decisis._core.severity import Category
from decisis._findings.finding import Finding, Lens
from decisis._findings.gates import is_private
from decisis._findings.ledger.entry import Entry
from decisis._findings.places import all_places, with_places
from decisis._models.protocol import NoAnswerError
from decisis._models.roles.explain import REPLY
from decisis._models.sections import section
from decisis._review.inputs import ReviewInputs
from decisis._review.points import checked_points
from decisis._review.requests.about import request_about
from decisis._review.result import FolderPhase
from decisis._review.stage_context import StageContext
from decisis._review.stage_result import StageResult, UnfinishedTask
from decisis._review.threads.question import AnswerOutcome, Question, ThreadAnswer
from decisis._review.threads.withdrawals import argument_of, refuted_entries
from decisis._review.verifier import Verifier, paths_of

_MOST_POINTS = 5
_ONLY_A_CHECK = "\nraised by: a check that needs no model"
_SETTLED = "\nstate: no longer open; it was fixed, dismissed or withdrawn"


class _Subject(NamedTuple):
    """The finding that a question is about."""

    finding: Finding
    """With its open places, if it has any."""
    is_open: bool
    is_checked: bool
    is_withheld: bool


async def answer_questions(verifier: Verifier, done: StageResult, entries: Sequence[Entry]) -> StageResult:
    """`entries` are the ledger's, as this review has left them."""
    context, by_id = verifier.context, {entry.id: entry for entry in entries}
    questions = context.inputs.options.questions
    tasks = (_answer(verifier, each, _subject_of(each, by_id, done, context.inputs)) for each in questions)
    return StageResult.joined(await context.gather("Answering questions", tasks, FolderPhase.VERIFIER))


async def _answer(verifier: Verifier, question: Question, subject: _Subject) -> StageResult:
    context = verifier.context
    asking, paths = context if subject.is_withheld else context.public, paths_of([subject.finding])
    try:
        reply = (await asking.ask(context.first_model, REPLY, _request(asking, question, subject), paths)).answer
    except NoAnswerError as error:
        name = f"{context.first_model.label} answering {question.author} on {question.key}"
        return StageResult(unfinished=(UnfinishedTask.of(error, name, phase=FolderPhase.VERIFIER),))
    points = checked_points(reply.points[:_MOST_POINTS], asking.inputs)
    answer = ThreadAnswer(question, AnswerOutcome.STANDS, points, subject.is_withheld)
    if not subject.is_open:
        answer = replace(answer, outcome=AnswerOutcome.SETTLED)
    elif reply.is_refuted and points and subject.is_checked:
        answer = replace(answer, outcome=AnswerOutcome.CHECKED)
    elif reply.is_refuted and points:
        return await _verified(answer, subject.finding, verifier)
    return StageResult(answers=(answer,))


async def _verified(answer: ThreadAnswer, finding: Finding, verifier: Verifier) -> StageResult:
    entries, result = await refuted_entries(verifier, finding.places, argument := argument_of(answer.points))
    if result.unfinished:
        return result
    if not entries:
        return result + StageResult(answers=(replace(answer, outcome=AnswerOutcome.NOT_CONFIRMED),))
    if answer.is_withheld:  # The argument is kept on the pull request.
        paths = {point.path for point in answer.points if point.path in verifier.context.inputs.code.tree}
        argument = f"The reason is in {', '.join(sorted(paths)) or 'the rules'}."
    answer = replace(answer, outcome=AnswerOutcome.WITHDRAWN, withdrawn=entries, argument=argument)
    return result + StageResult(answers=(answer,))


def _request(context: StageContext, question: Question, subject: _Subject) -> str:
    """Tests and the output of tools stay out: the answer is posted, and might repeat them."""
    inputs = context.inputs
    places = list(map(_as_told, subject.finding.places))
    more = _ONLY_A_CHECK * subject.is_checked + _SETTLED * (not subject.is_open)
    about = request_about(with_places(places), inputs.change.readable, inputs, context.surroundings, more)
    return about + (section("THREAD", question.earlier) if question.earlier else "") + section("REPLY", question.text)


def _as_told(place: Finding) -> Finding:
    """A check's finding comes with its rule's words too."""
    proofs = tuple(proof for proof in place.proofs if proof.by == "finder")
    breaks_rule = place.breaks_rule or bool(place.checked_by)
    return replace(place, trial=None, unmet_intent="", proofs=proofs, breaks_rule=breaks_rule)


def _subject_of(question: Question, entries: Mapping[str, Entry], done: StageResult, inputs: ReviewInputs) -> _Subject:
    """A place that this review did not raise again is known by what was posted of it."""
    raised = {place.ledger_id: place for place in all_places(done.findings)}
    own = [entries[name] for name in question.entries]
    still_open = [
        entry
        for entry in own
        if entry.is_unresolved
        and not entry.is_rejected
        and entry.id not in done.withdrawn
        and entry.anchor.path in inputs.change.all_paths
    ]
    places = [raised.get(entry.id) or _as_posted(entry, question, inputs) for entry in still_open or own[:1]]
    is_checked = any(entry.checked_by for entry in own)
    is_a_weakness = any(place.category == Category.SECURITY for place in places)
    is_confidential = inputs.host_reads_confidential or any(p.is_confidential or is_private(p) for p in places)
    is_withheld = is_confidential or (not is_checked and (is_a_weakness or not question.problem))
    return _Subject(with_places(places), bool(still_open), is_checked, is_withheld)


def _as_posted(entry: Entry, question: Question, inputs: ReviewInputs) -> Finding:
    anchor = entry.anchor
    lines = (inputs.code.lines(anchor.path) or [])[anchor.start - 1 : anchor.end] if entry.is_unresolved else []
    return Finding(
        anchor=replace(anchor, code=tuple(lines)),
        severity=entry.grade.severity,
        category=entry.code.category,
        title=question.title,
        problem=question.problem,
        rule_id=entry.cited_rule or None,
        lens=Lens.DEFECTS,
        ledger_id=entry.id,
    )
