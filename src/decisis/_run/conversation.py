"""What a request with look-ups gathers from turn to turn."""

from collections.abc import Callable
from dataclasses import dataclass, field

from decisis._core.depth import LookupBudget
from decisis._models.reading import Served
from decisis._models.roles.role import A, AnswerWithLookups, Lookup


@dataclass(frozen=True)
class Conversation:
    """Lets a model see more of the repository before its final answer."""

    serve: Callable[[Lookup], str]
    budget: LookupBudget
    lacks_confidential: bool = False
    drafts: list[AnswerWithLookups] = field(default_factory=list)
    """The replies that asked for look-ups, and that a later one has replaced."""
    read: list[Served] = field(default_factory=list)
    """All that the model was served, by whatever route."""

    def whole(self, answer: A) -> A:
        """The answer, with what still stands of the earlier replies."""
        return answer.after(self.drafts[-1]) if self.drafts and isinstance(answer, AnswerWithLookups) else answer
