"""The points of a model's answer to a question. Only those whose quotes are really there are kept."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from decisis._core.masking.marks import quotable
from decisis._core.quotes import in_code, in_prose, is_long_enough
from decisis._repo.languages import is_prose

if TYPE_CHECKING:
    from decisis._models.roles.explain import BackedPoint
    from decisis._review.inputs import ReviewInputs


class CheckedPoint(NamedTuple):
    """A part of an answer. Its quote is at that place."""

    text: str
    path: str
    line: int
    quote: str
    is_removed: bool


def checked_points(points: Iterable["BackedPoint"], inputs: "ReviewInputs") -> tuple[CheckedPoint, ...]:
    return tuple(filter(None, (_checked(point, inputs) for point in points)))


def _checked(point: "BackedPoint", inputs: "ReviewInputs") -> CheckedPoint | None:
    """In the file as the change leaves it, in the rules as the review had them, or in what the change removes."""
    if not is_long_enough(point.quote.strip()):
        return None
    file, document = inputs.change.by_path.get(point.path), inputs.library.by_path.get(point.path)
    versions = [
        (inputs.code.lines(point.path) or (), False),
        ([""] * (document.content.body_line - 1) + document.content.body.split("\n") if document else (), False),
        (file.old_lines if file else (), True),
    ]
    for lines, is_removed in versions:
        if place := (in_prose if is_prose(point.path) else in_code)(lines).nearest(point.quote, point.line):
            quote = "\n".join(map(quotable, lines[place[0] - 1 : place[1]]))
            return CheckedPoint(point.text, point.path, place[0], quote, is_removed)
    return None
