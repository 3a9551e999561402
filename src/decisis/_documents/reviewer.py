"""Asking the model. This is the only module of `doc` that loads pydantic and asyncio."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from decisis._core.depth import LookupBudget
from decisis._core.errors import InputError
from decisis._documents.inputs import DocumentInputs
from decisis._knowledge.ranking.search import search_rules
from decisis._models.backends import UnknownModelError
from decisis._models.lookups import LookupServer
from decisis._models.protocol import NoAnswerError
from decisis._models.roles.documents import DISCUSS, DOCUMENT, REVISE, DocumentAnswer, ReviseAnswer
from decisis._models.roles.role import A, Role
from decisis._models.sections import in_language
from decisis._run.client import Client
from decisis._run.conversation import Conversation

_DEEP_BUDGET = LookupBudget(lookups=20, characters=40_000, turns=2)
"""Few turns, as one time limit covers them all."""


@dataclass(frozen=True)
class DocumentReviewer:
    """Each method raises NoAnswerError, also for a model that is named but is not there."""

    inputs: DocumentInputs

    @property
    def server(self) -> LookupServer:
        inputs = self.inputs
        return LookupServer(inputs.code_for_lookups, inputs.head, partial(search_rules, inputs.library, ()))

    def review(self, request: str) -> tuple[DocumentAnswer, Sequence[DocumentAnswer]]:
        """The answer, and those that it gave before its look-ups."""
        talk = Conversation(self.server.serve, _DEEP_BUDGET if self.inputs.options.deep else LookupBudget())
        answer = self._ask(DOCUMENT, request, talk)
        return answer, [draft for draft in talk.drafts if isinstance(draft, DocumentAnswer)]

    def revise(self, request: str) -> ReviseAnswer:
        return self._ask(REVISE, request)

    def discuss(self, request: str) -> str:
        return self._ask(DISCUSS, request).answer

    def _ask(self, role: Role[A], request: str, talk: Conversation | None = None) -> A:
        options, run = self.inputs.options, self.inputs.run
        try:
            model = run.open_model(options.model or "")
        except UnknownModelError:
            raise
        except InputError as error:
            raise NoAnswerError(f"the model is missing: {error}") from None
        client = Client(model, run, options.reasoning)
        asking = client.ask(role, request, talk, closing=in_language(options.language))
        try:
            # One budget covers retries, look-ups and a second try after a malformed reply.
            return run.wait_for(asyncio.wait_for(asking, None if run.options.asks_host else options.seconds))
        except TimeoutError:
            raise NoAnswerError(f"timed out: no reply within {options.seconds:g} s (see --deep, --timeout)") from None
