"""The look-ups of one turn of a conversation: served under the budget, masked, and recorded, whatever carries them."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from decisis._core.depth import LookupBudget
from decisis._core.masking.marks import unnumbered_marks
from decisis._core.masking.masker import Masker
from decisis._core.text import count, digest, encodable
from decisis._models.roles.role import Lookup

TOOL_NAME = "look_up"
TOOL_DESCRIPTION = "Serves look-ups in the repository, as the instructions describe them. Ask for several at once."
TOOL_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {"lookups": {"type": "array", "items": Lookup.model_json_schema() | {"description": "A look-up."}}},
    "required": ["lookups"],
}
NO_MORE_LOOKUPS = "No look-ups are left. Give your final answer from what you have, with `lookups` empty.\n"
_LINE_NUMBERS = re.compile(r"^\d+ |(?<=:)\d+(?=: )|, lines \d+ to \d+ of \d+:$", re.MULTILINE)


class ReadMark(BaseModel):
    """A look-up, and a hash of what it gave."""

    lookup: Lookup
    found: str


class _MarkedAnswer(BaseModel):
    read_marks: list[ReadMark] = []


class _ToolArguments(BaseModel):
    lookups: list[Lookup]


class Served(NamedTuple):
    lookup: Lookup
    text: str
    """As the model saw it: masked, and perhaps cut to the budget."""
    found: str
    """A hash of the whole result."""

    @property
    def mark(self) -> ReadMark:
        return ReadMark(lookup=self.lookup, found=self.found)

    def __str__(self) -> str:
        return f"## {self.lookup.model_dump_json(exclude_none=True)}\n{self.text}"


@dataclass
class Reading:
    serve: Callable[[Lookup], str]
    mask: Masker
    budget: LookupBudget
    """What was left when the turn began."""
    served: list[Served] = field(default_factory=list)
    refused: int = 0
    """How many were asked for beyond the budget."""
    lacks_confidential: bool = False
    """`serve` leaves out confidential rules, so `decisis lookup`, which opens a server of its own, must too."""

    @property
    def left(self) -> LookupBudget:
        characters = self.budget.characters - sum(len(each.text) for each in self.served)
        return self.budget._replace(lookups=self.budget.lookups - len(self.served), characters=max(0, characters))

    def look_up(self, lookups: Sequence[Lookup]) -> str:
        """The results, and then what is left of the budget."""
        served, refused = len(self.served), self.refused
        self.take(lookups)
        return f"{_results(self.served[served:], self.refused - refused)}\n\n{what_is_left(self.left)}"

    def call(self, arguments: Mapping[str, Any]) -> str:
        """The tool, for a back end that runs the conversation itself."""
        try:
            return self.look_up(_ToolArguments.model_validate(arguments).lookups)
        except ValidationError as error:
            return f"Nothing was served: {self.mask.for_guesses()(first_problem(error))}"

    def take(self, lookups: Iterable[Lookup]) -> None:
        for asked in lookups:
            if (left := self.left).is_spent:
                self.refused += 1
                continue
            lookup = Lookup.model_validate(self.mask.for_guesses().in_data(asked.model_dump()))
            text = encodable(self.mask.in_joined_pieces(self.serve(lookup)))
            self.served.append(Served(lookup, _within(text, left.characters), digest(unnumbered_marks(text))[:16]))

    @property
    def results(self) -> str:
        return _results(self.served, self.refused)

    def start_over(self) -> None:
        """For another try at the same request, whose model has seen none of this."""
        self.served, self.refused = [], 0

    def next_turn(self) -> "Reading":
        return replace(self, budget=self.left._replace(turns=self.budget.turns - 1), served=[], refused=0)


def what_is_left(budget: LookupBudget) -> str:
    if budget.is_spent:
        return NO_MORE_LOOKUPS
    return (
        f"Budget left: {count(budget.lookups, 'look-up')} and {budget.characters:,} characters of results, "
        f"in at most {count(budget.turns, 'turn')}.\n"
    )


def with_marks(answer: str, served: Sequence[Served]) -> str:
    """An answer's JSON for storing, with what its model read while it gave it."""
    marks = [each.mark.model_dump(exclude_none=True) for each in served]
    return json.dumps(json.loads(answer) | {"read_marks": marks}, ensure_ascii=False) if marks else answer


def read_again(stored: str, reading: Reading | None) -> bool:
    """Serves what a stored answer rests on, and tells whether all of that is as it was."""
    try:
        marks = _MarkedAnswer.model_validate_json(stored).read_marks
    except ValidationError:
        marks = []  # Whoever parses the answer says what is wrong with it.
    if not reading:
        return not marks
    reading.start_over()
    reading.take(mark.lookup for mark in marks)
    return [each.mark for each in reading.served] == marks


def wording_of_result(text: str) -> str:
    """For what is remembered across pushes, when code may move."""
    return _LINE_NUMBERS.sub("", unnumbered_marks(text))


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"


def _results(served: Sequence[Served], refused: int) -> str:
    beyond = [f"Not served, as the budget is used up: the last {count(refused, 'look-up')}."] if refused else []
    return "\n\n".join([*map(str, served), *beyond])


def _within(text: str, room: int) -> str:
    """What is cut uses up all the room, so that no scrap of the budget is left to offer."""
    if len(text) <= room:
        return text
    kept = text[: text.find("\n", room) % (len(text) + 1)][: room + 200]
    return kept if kept == text else f"{kept}\n[Cut: {len(text) - len(kept):,} more characters are beyond the budget.]"
