"""What someone with write access asked to have remembered, with `decisis: remember` on a pull request."""

from collections.abc import Iterator
from typing import NamedTuple

from decisis._core.masking.masker import masked, masked_unseen
from decisis._core.text import clip, encodable
from decisis._forges.protocol import PullRef
from decisis._forges.sites import forge_of_pull
from decisis._knowledge.document import KnowledgeKind
from decisis._pulls.commands import to_remember
from decisis._pulls.discussion import Discussion
from decisis._repo.codebase import Codebase
from decisis._upkeep.learn.candidates import CandidateOrigin, ItemCandidate, candidate_key, headline
from decisis._upkeep.learn.comment_sources import place_of, source_at

_LONGEST = 1_500


class Remembered(NamedTuple):
    """Masked. `state.json` holds its fields in this order."""

    number: int
    url: str
    path: str
    text: str
    author: str

    def as_candidate(self, code: Codebase) -> ItemCandidate:
        context = f"{self.author} asked to remember this on {forge_of_pull(self.url).pull_noun} {self.number}"
        source = source_at(self.number, self.url)
        paths = (self.path,) if self.path in code.own_files else ()
        key, title, kind = candidate_key(self.text), headline(self.text), KnowledgeKind.CONVENTION
        return ItemCandidate(key, CandidateOrigin.REMEMBERED, kind, title, self.text, context, (source,), paths, 0)


def remembered_on(discussion: Discussion, ref: PullRef) -> Iterator[Remembered]:
    """Whoever asked."""
    for comment in discussion.by_people(ref.forge):
        for text in filter(None, to_remember(comment.body)):
            words = clip(masked_unseen(encodable(text)), _LONGEST)
            yield Remembered(*place_of(comment, ref), words, masked(comment.author))
