"""The role that tells what in a repository's history is worth keeping."""

from typing import Literal

from pydantic import BaseModel

from decisis._core.depth import Effort
from decisis._models.roles import Answer, Role


class Distilled(BaseModel):
    candidate: int
    quote: str
    kind: Literal["convention", "decision", "lesson", "fact"]
    title: str


class LearnAnswer(Answer):
    items: list[Distilled]


LEARN = Role("learn", LearnAnswer, Effort.MEDIUM)
