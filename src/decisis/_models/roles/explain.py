"""The roles that answer a question about a finding: for `show --ask`, and in a pull request's thread."""

from pydantic import BaseModel

from decisis._models.roles.role import AnswerWithLookups, Role


class BackedPoint(BaseModel):
    text: str
    path: str
    line: int
    quote: str


class ExplainAnswer(AnswerWithLookups):
    points: list[BackedPoint]

    @property
    def is_empty(self) -> bool:
        return not self.points


EXPLAIN = Role("explain", ExplainAnswer)


class ReplyAnswer(ExplainAnswer):
    is_refuted: bool = False


REPLY = Role("reply", ReplyAnswer)
