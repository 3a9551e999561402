"""What earlier reviews found out, kept by what it depends on rather than by the request that it came from."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from decisis._core.globs import Globs
from decisis._core.text import digest
from decisis._knowledge.document import KnowledgeDocument
from decisis._knowledge.rules.rule import Level, Rule
from decisis._models.roles.role import A, Role
from decisis._review.inputs import ReviewInputs
from decisis._review.requests.parts import DiffPiece
from decisis._review.requests.story import comments_on, tickets_text
from decisis._run.cache import Cache
from decisis._run.client import Client
from decisis._run.usage import Usage

M = TypeVar("M", bound=BaseModel)
_FORMAT = "3"
"""Raised whenever an entry's meaning changes, which makes the older ones misses."""


@dataclass(frozen=True)
class Memory:
    inputs: ReviewInputs
    usage: Usage
    cache: Cache | None
    pinned: Cache | None
    """What a run that can be resumed first saw, misses too, so that other runs cannot change its requests."""
    _unsaved: dict[str, str] = field(default_factory=dict)

    @cached_property
    def stamps(self) -> "RuleStamps":
        return RuleStamps(self.inputs)

    def key(self, client: Client, role: Role[A], piece: DiffPiece, *more: str) -> str:
        """What any answer about one file depends on. The commit messages are left out, as each push adds one."""
        inputs = self.inputs
        settings = [inputs.options.language, inputs.plan.depth]
        # An answer that drew on confidential rules must never stand in for one that could not.
        settings += ["public"] if inputs.lacks_confidential else [] if inputs.public is inputs else ["confidential"]
        texts = (inputs.change.intent + tickets_text(inputs), comments_on(inputs, piece.file.path))
        return digest(client.key(role, piece.text), *settings, *map(digest, texts), *more)

    def count_hit(self) -> None:
        """An earlier answer has taken the place of a request."""
        self.usage.cached += 1

    def get(self, key: str, kind: type[M]) -> M | None:
        text = self._read(_name(key))
        with suppress(ValueError):  # An entry of another shape is a miss.
            return kind.model_validate_json(text)
        return None

    def put(self, key: str, entry: BaseModel) -> None:
        if self.cache:
            self._unsaved[_name(key)] = entry.model_dump_json()

    def has_unsaved(self, key: str) -> bool:
        return _name(key) in self._unsaved

    def save(self) -> None:
        """Writes what was `put`; only at the end, as a restarted run must pack the same requests. Raises OSError."""
        if self.cache:
            for name, text in self._unsaved.items():
                self.cache.put(name, text)

    def _read(self, name: str) -> str:
        if not self.cache:
            return ""
        if self.pinned and (text := self.pinned.get(name)) is not None:
            return text
        text = self.cache.get(name) or ""
        if self.pinned:
            self.pinned.put(name, text)
        return text


def _name(key: str) -> str:
    return f"memory-{digest(_FORMAT, key)[:32]}"


class RuleStamp(BaseModel):
    """Tells one version of a rule from any other."""

    id: str
    wording: str
    source: str
    edition: str | None
    """A hash of the document that it was read from; None for a rule of a rule file or of a spec."""


class CachedRule(BaseModel):
    """Enough to cite a rule whose document is no longer among the most relevant."""

    stamp: RuleStamp
    summary: str
    level: Level
    quote: str
    line: int
    rationale: str
    violation: str
    paths: tuple[str, ...]
    is_passage: bool


def wording_of(rule: Rule) -> str:
    """A hash of all that a model is told of a rule."""
    texts = (rule.summary, rule.quote, rule.rationale, rule.violation, *rule.bad, "", *rule.good)
    return digest(
        rule.id, rule.source, rule.level, rule.ceiling, *texts, *(rule.document.successors if rule.document else ())
    )[:16]


@dataclass(frozen=True)
class RuleStamps:
    """Whether a rule that an earlier answer went by still stands. Its rank in this review has no say in that."""

    inputs: ReviewInputs

    def stamp(self, rule: Rule) -> RuleStamp:
        wording = wording_of(rule)
        edition = self._edition(rule.document) if rule.document and wording not in self._written else None
        return RuleStamp(id=rule.id, wording=wording, source=rule.source, edition=edition)

    def holds(self, stamp: RuleStamp) -> bool:
        if stamp.id in self.inputs.library.config.disabled_rules:
            return False
        if stamp.edition is None:
            rule = self._written.get(stamp.wording)
            return rule is not None and (rule.document is None or rule.document.status.is_live)
        return self._document(stamp) is not None

    def to_cache(self, rule: Rule) -> CachedRule:
        texts = {name: getattr(rule, name) for name in CachedRule.model_fields.keys() - {"stamp", "paths"}}
        return CachedRule(stamp=self.stamp(rule), paths=rule.paths.patterns, **texts)

    def from_cache(self, cached: CachedRule, current: Iterable[Rule]) -> Rule | None:
        """None if the rule no longer stands."""
        stamp = cached.stamp
        if rule := next((each for each in current if each.id == stamp.id and wording_of(each) == stamp.wording), None):
            return rule
        if not self.holds(stamp):
            return None
        texts = cached.model_dump(exclude={"stamp", "paths"})
        return self._written.get(stamp.wording) or Rule(
            id=stamp.id, source=stamp.source, document=self._document(stamp), paths=Globs(cached.paths), **texts
        )

    @cached_property
    def knowledge_hash(self) -> str:
        """Changes when any knowledge does, and not when only its ranking does."""
        return digest(*sorted(map(self._edition, self.inputs.library.by_path.values())), *sorted(self._written))

    @cached_property
    def _written(self) -> dict[str, Rule]:
        return {wording_of(rule): rule for rule in (*self.inputs.library.rules, *self.inputs.spec.rules)}

    def _document(self, stamp: RuleStamp) -> KnowledgeDocument | None:
        library = self.inputs.library
        versions = library.versions_of(document) if (document := library.by_path.get(stamp.source)) else ()
        return next((version for version in versions if self._edition(version) == stamp.edition), None)

    def _edition(self, document: KnowledgeDocument) -> str:
        """An amendment changes what a document means, though not its words."""
        successors = (successor.content.hash for successor in self.inputs.library.successors_of(document))
        return digest(document.path, document.content.hash, document.status, *successors)[:16]
