"""The role that answers a question from given sources."""

from pydantic import BaseModel

from decisis._models.roles import Answer, Role


class WhyClaim(BaseModel):
    source: str
    quote: str
    text: str


class WhyAnswer(Answer):
    claims: list[WhyClaim]


WHY = Role("why", WhyAnswer)
