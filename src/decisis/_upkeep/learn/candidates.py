"""What a source said that may be worth keeping, and finding the passage of a text that says it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, zip_longest
from typing import NamedTuple

from decisis._core.quotes import plain_prose
from decisis._core.text import clip, digest, squeeze
from decisis._knowledge.document import KnowledgeKind
from decisis._knowledge.store.sources import ItemSource, new_among
from decisis._upkeep.reasons import gives_reason, reason_score

LARGEST_FILE = 2**20
LEAST_SCORE = 5
"""Of a passage that is worth proposing."""
_MOST_SOURCES = 8
_LONGEST_TEXT = 20_000
_SHORTEST, _LONGEST = 60, 700
_CUES = {
    KnowledgeKind.CONVENTION: re.compile(
        r"\b(?:must(?! have\b)|(?:should|may|can) never|should (?:always|not)|(?:has|have) to (?:be|stay|match)"
        r"|(?:does not|doesn['’]t|do not|don['’]t) (?:support|allow)|you (?:cannot|can['’]t)"
        r"|keep (?:\w+ ){0,3}in sync)\b|(?:^|[.:;] )(?:do not|don['’]t|never|always) "
        r"|てはいけない|てはならない|必ず|禁止",
        re.I,
    ),
    KnowledgeKind.LESSON: re.compile(
        r"\b(?:outages?|incidents?|post-?mortem|data loss|corruption|deadlocked|took down|broke"
        r"|root cause|(?:this|which|that) caused)\b|障害|不具合",
        re.I,
    ),
    KnowledgeKind.DECISION: re.compile(
        r"\b(?:trade-?offs?|at the (?:cost|expense) of|deliberate(?:ly)?|intentional(?:ly)?|on purpose|by design"
        r"|(?:we|I)(?: have|['’]ve)? (?:chose|chosen|decided|opted)|the downside)\b|あえて|意図的|トレードオフ",
        re.I,
    ),
}
ANY_CUE = re.compile("|".join(cue.pattern for cue in _CUES.values()), re.I)
_UNSURE = re.compile(
    r"\b(?:maybe|perhaps|probably|hopefully|not sure|I (?:think|guess|suspect|believe)|for now|temporar\w+|wip|todo"
    r"|fixme|typos?|(?:just|not) yet|not merged|may get|we(?: woul|')d like"
    r"|no longer|for the (?:moment|time being)|try(?:ing)? (?:to|again))\b|\?(?:\s|$)",
    re.I,
)
_NOT_PROSE = re.compile(
    r"^(?:[A-Z][\w-]*-[Bb]y:|Change-Id:|(?:Fixes|Closes|Refs?|Related):? #|This reverts commit|changes made to "
    r"|Reverts \S+$|(?:\* )?Revert \"|\(cherry picked|#+ |[|<>$]|-{3,}|\[\w+\]:? http|https?://\S+$).*",
    re.MULTILINE,
)
_FENCED = re.compile(r"```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)", re.S)
_BREAK = re.compile(r"\n\s*\n|^[ \t]*(?:[-*•]|\d{1,2}[.)]) ", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=。)")
_REFERS_BACK = re.compile(
    r"^(?:this|that|these|those|it|they|their|so|but|however|also|and|otherwise|instead|both)\b", re.I
)
_INCIDENT = r"(?i)\b(?:an|the|this) (?:\w+ )?(?:outage|incident|post-?mortem)\b|\btook down\b|障害"
_FIRM = (
    r"\b(?:must (?:not|never|always|stay|remain|match|come|run|be (?:kept|called|set|done|a))"
    r"|keep (?:\w+ ){0,3}in sync|deliberate\w*|intentional\w*|on purpose|trade-?off|outage|incident"
    r"|data loss|corruption|chose|decided|opted)\b|(?:^|[:;] )(?:do not|don['’]t|never|always) "
    r"|てはいけない|てはならない|必ず|あえて|障害"
)
_SIGNS_IN_CLAIM = (
    (re.compile(_FIRM, re.I), 3),
    (re.compile(r"^(?:NOTE|IMPORTANT|WARNING|CRITICAL)\b|\b(?:MUST|NOT|NEVER)\b"), 1),
    (re.compile(r"^.{240}"), -2),
    # These follow the code's logic, and ask nothing of the next change.
    (re.compile(r"^if\b|\b(?:therefore|thus|never (?:occur|happen))\b", re.I), -3),
)
_SIGNS_AROUND = (
    (_REFERS_BACK, -2),
    (re.compile(r"^.{450}"), -1),
    (re.compile(r"\b(?:tests?|lint\w*|flak\w+|coverage|review(?:er)?s?|round[- ]\d|fixtures?)\b", re.I), -3),
    # An account of the work that was done.
    (re.compile(r"^(?:Add|Extract|Fix|Remove|Rename|Move|Update|Introduce|New)(?:e?[sd])?\b|\bnow\b"), -2),
)


class CandidateOrigin(StrEnum):
    REMEMBERED = "asked to remember"
    REMARK = "repeated remark"
    REVERT = "revert"
    COMMIT = "commit"
    THREAD = "pull request"
    COMMENT = "comment"


@dataclass(frozen=True)
class ItemCandidate:
    key: str
    origin: CandidateOrigin
    kind: KnowledgeKind
    title: str
    quote: str
    """The first source's own words. Masked, and not yet escaped."""
    context: str
    """Who said it where, in our words."""
    sources: tuple[ItemSource, ...]
    paths: tuple[str, ...]
    score: float
    commit: str = ""
    """The commit whose work must still stand."""
    is_distilled: bool = False

    @property
    def needs_a_model(self) -> bool:
        """Words alone cannot tell a rule for the next change from an account of one line, or of one day's work."""
        is_incident = self.origin is CandidateOrigin.COMMIT and bool(re.search(_INCIDENT, self.quote))
        return not (is_incident or self.origin in (CandidateOrigin.REVERT, CandidateOrigin.REMARK))


def candidate_key(words: str) -> str:
    """By the words alone, so that it outlives a rebase or a move."""
    return digest(plain_prose(words))[:16]


def merged_and_ranked(candidates: Iterable[ItemCandidate]) -> list[ItemCandidate]:
    """The best first. What was said several times is one candidate, with all its sources."""
    merged: dict[str, ItemCandidate] = {}
    for candidate in candidates:
        first = merged.setdefault(candidate.key, candidate)
        if first is not candidate and len(first.sources) < _MOST_SOURCES:
            sources = (*first.sources, *new_among(candidate.sources, first.sources))
            merged[candidate.key] = replace(
                first, sources=sources, paths=tuple(dict.fromkeys(first.paths + candidate.paths))
            )
    return sorted(merged.values(), key=lambda candidate: -candidate.score)


def round_robin(candidates: Iterable[ItemCandidate]) -> list[ItemCandidate]:
    """One of each origin in turn, since their scores do not compare."""
    queues: dict[CandidateOrigin, list[ItemCandidate]] = defaultdict(list)
    for candidate in candidates:
        queues[candidate.origin].append(candidate)
    return [each for each in chain.from_iterable(zip_longest(*(queues[origin] for origin in CandidateOrigin))) if each]


class ScoredPassage(NamedTuple):
    kind: str
    text: str
    claim: str
    """The sentence that makes it of its kind."""
    score: int


def best_passage(text: str) -> ScoredPassage | None:
    """The one that states a constraint, an incident or a trade-off. When unsure, there is none."""
    found = (passage for paragraph in paragraphs(text) if ANY_CUE.search(paragraph) for passage in _passages(paragraph))
    return max(found, key=lambda passage: passage.score, default=None)


def paragraphs(text: str) -> Iterator[str]:
    prose = _NOT_PROSE.sub("", _FENCED.sub("\n\n", text[:_LONGEST_TEXT].replace("\r", "")))
    return filter(None, map(squeeze, _BREAK.split(prose)))


def _passages(paragraph: str) -> Iterator[ScoredPassage]:
    if not _SHORTEST <= len(paragraph.encode()) <= _LONGEST or _UNSURE.search(paragraph) or paragraph.endswith(":"):
        return
    sentences = list(filter(None, _SENTENCE_END.split(paragraph)))
    for index, sentence in enumerate(sentences):
        for kind, cue in _CUES.items():
            # The cue is no reason for itself: "on purpose" does not say which.
            context = cue.sub(" ", " ".join(sentences[index : index + 2]))
            if cue.search(sentence) and gives_reason(context):
                score = min(reason_score(context), 3) + (1 if gives_reason(cue.sub(" ", sentence)) else 0)
                score += sum(weight for sign, weight in _SIGNS_IN_CLAIM if sign.search(sentence))
                score += sum(weight for sign, weight in _SIGNS_AROUND if sign.search(paragraph))
                claim = sentences[0] if _REFERS_BACK.match(sentence) else sentence
                yield ScoredPassage(kind.value, paragraph, claim, score)


def headline(sentence: str) -> str:
    """The claim without its reason, where that leaves enough."""
    bare = re.sub(r"^(?:NOTE|IMPORTANT|WARNING|CRITICAL|N\.?B\.?)\W+", "", sentence, flags=re.I)
    claim = re.split(r",? (?:because|since|so that|otherwise)\b|[:;] | [—–-]+ ", bare)[0]
    return clip((claim if len(claim) >= 30 else bare).rstrip(".,"), 110)
