"""The trace stage: a model fills the matrix of a spec's requirements. A cell holds only quotes that are in the code."""

import posixpath
from collections.abc import Sequence

from decisis._core.quotes import in_code, is_long_enough
from decisis._core.text import clip, count, squeeze
from decisis._findings.anchoring import UnanchoredError
from decisis._findings.finding import Rejected, TraceRow
from decisis._models.protocol import NoAnswerError, TooLongError
from decisis._models.roles.review import TRACE, CodeQuote, TracedRequirement
from decisis._models.sections import section
from decisis._repo.anchor import Anchor
from decisis._review.inputs import ReviewInputs, Spec
from decisis._review.requests.parts import DiffPiece, Part, halve_if_worthwhile, pack, text_of
from decisis._review.spec import is_in_test
from decisis._review.stage_context import StageContext
from decisis._review.stage_result import StageResult, UnfinishedTask

Cell = tuple[str, ...] | None
_PART_SIZE = 240_000
"""Above the default limit of a diff, so that code and its tests meet in one request."""
_MOST_QUOTES = 6


async def fill_matrix(context: StageContext) -> StageResult:
    inputs, spec = context.inputs, context.inputs.spec
    files = [file for file in inputs.change.readable if file.hunks and file.path not in spec.companions]
    if not spec.requirements or not files:
        return StageResult()
    parts = pack([DiffPiece.of(file) for file in files], _PART_SIZE)
    asked = await context.gather("Tracing requirements", (_ask(context.public, part) for part in parts))
    unfinished = tuple(reply for replies in asked for reply in replies if isinstance(reply, UnfinishedTask))
    # A request with no answer has no rows, and so leaves cells unknown.
    answers = [[] if isinstance(reply, UnfinishedTask) else reply for replies in asked for reply in replies]
    rejected = [
        Rejected(clip(squeeze(f"A trace of {unknown}"), 200), "the spec has no such requirement")
        for unknown in {row.requirement for answer in answers for row in answer} - {rule.id for rule in spec.rules}
    ]
    matrix = []
    for rule, by_ids in zip(spec.rules, spec.matrix, strict=True):
        own = [[row for row in answer if row.requirement == rule.id] for answer in answers]
        # A gap is claimed only where the model has seen the whole change, and has answered for every part of it.
        is_whole = all(own) and not context.inputs.options.target.files
        row, unfounded = _row(by_ids, [row for rows in own for row in rows], inputs, is_whole=is_whole)
        matrix.append(row)
        rejected += unfounded
    return StageResult(matrix=tuple(matrix), rejected=tuple(rejected), unfinished=unfinished)


async def _ask(context: StageContext, part: Part) -> list[list[TracedRequirement] | UnfinishedTask]:
    """The rows of each answer: a part that is too long takes several requests."""
    spec, paths = context.inputs.spec, [piece.file.path for piece in part]
    try:
        return [(await context.ask(context.first_model, TRACE, _request(spec, part), paths)).answer.rows]
    except NoAnswerError as error:
        if isinstance(error, TooLongError) and (halves := halve_if_worthwhile(part)):
            return [reply for half in halves for reply in await _ask(context, half)]
        return [UnfinishedTask.of(error, f"tracing {count(len(spec.rules), 'requirement')}")]


def _request(spec: Spec, part: Part) -> str:
    rules = spec.rules
    mentions = "\n".join(
        f"{rule.id}: {', '.join(places)}"
        for rule, row in zip(rules, spec.matrix, strict=True)
        if (places := [*(row.implementation or ())[:_MOST_QUOTES], *(row.test or ())[:_MOST_QUOTES]])
    )
    return (
        section("REQUIREMENTS", "\n".join(f"- {rule.id} [{rule.level}] {rule.quote}" for rule in rules))
        + (section("MENTIONS", mentions) if mentions else "")
        + section("DIFF", text_of(part))
    )


def _row(
    by_ids: TraceRow, rows: Sequence[TracedRequirement], inputs: ReviewInputs, *, is_whole: bool
) -> tuple[TraceRow, list[Rejected]]:
    """With a rejection for each quote that shows nothing."""
    rejected = []

    def cell(quoted: list[list[CodeQuote] | None], known: Cell, *, wants_test: bool) -> Cell:
        quotes = [quote for each in quoted for quote in (each or [])[:_MOST_QUOTES]]
        places = []
        for quote in quotes:
            try:
                places.append(str(_locate(quote, inputs, wants_test=wants_test)))
            except UnanchoredError as error:
                title = f"{'A test' if wants_test else 'An implementation'} of {by_ids.requirement}"
                rejected.append(Rejected(title, clip(error.reason, 400)))
        is_gap = is_whole and not quotes and None not in quoted
        return tuple(dict.fromkeys(places)) or (() if is_gap else known)

    implementation = cell([row.implementation for row in rows], by_ids.implementation, wants_test=False)
    test = cell([row.test for row in rows], by_ids.test, wants_test=True)
    return by_ids._replace(implementation=implementation, test=test), rejected


def _locate(quote: CodeQuote, inputs: ReviewInputs, *, wants_test: bool) -> Anchor:
    """Of several occurrences, one that the change adds. Raises UnanchoredError."""
    path = posixpath.normpath(quote.path)
    if path in inputs.spec.companions:
        raise UnanchoredError(f"{path} states the work, and does not do it")
    if (lines := inputs.code.lines(path)) is None:
        raise UnanchoredError(f"{path} is not a text file of the repository")
    if not is_long_enough(quote.quote):
        raise UnanchoredError(f"its quote from {path} is too short to show anything")
    if not (spans := in_code(lines).places(quote.quote)):
        raise UnanchoredError(f"its quote is not in {path}")
    if not (fitting := [span for span in spans if is_in_test(inputs.code, path, span[0]) == wants_test]):
        raise UnanchoredError(f"its quote from {path} is {'not ' if wants_test else ''}in a test")
    file = inputs.change.by_path.get(path)
    return Anchor(path, *min(fitting, key=lambda span: not (file and file.adds_to(*span))))
