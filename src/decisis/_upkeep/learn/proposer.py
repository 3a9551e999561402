"""Putting proposals into the store, once each, and noting what was proposed or dropped."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from decisis._core.config import Config
from decisis._core.errors import InputError
from decisis._core.masking.masker import Masker
from decisis._core.text import decode
from decisis._knowledge.census.discover import discover
from decisis._knowledge.document import DocumentText, KnowledgeDocument, KnowledgeKind, status_of
from decisis._knowledge.formats.outline import outline, sentences
from decisis._knowledge.reader import DocumentReader
from decisis._knowledge.references import apply_supersession
from decisis._knowledge.store.discarded import discarded_keys, proposal_id
from decisis._knowledge.store.items import ItemWriter, StoreItem
from decisis._knowledge.store.likeness import Relation, relation, statements_of
from decisis._knowledge.store.sources import ItemSource, new_among, sources_in
from decisis._output import escape
from decisis._repo.git import GitError
from decisis._repo.history import History
from decisis._repo.tree import Tree
from decisis._run.host import PendingRequest
from decisis._run.status import RunStatus
from decisis._run.usage import Usage
from decisis._upkeep.learn.candidates import ItemCandidate
from decisis._upkeep.learn.state import LearnState, ProposalStatus

OVER_THE_LIMIT = "over the limit"
_KEY = re.compile(r"^-(?:# )?learned: \"?([0-9a-f]{16})\b", re.MULTILINE)
_MOST_PATHS = 6


class Proposal(NamedTuple):
    kind: str
    action: str
    """`create`, `update` or `conflict`."""
    title: str
    text: str
    path: str | None
    sources: tuple[ItemSource, ...] = ()

    @property
    def id(self) -> str | None:
        """None unless a file of its own was written."""
        return proposal_id(self.path) if self.path and self.action == "create" else None

    def masked(self, mask: Masker) -> "Proposal":
        sources = tuple(source.masked(mask) for source in self.sources)
        return self._replace(sources=sources, title=mask(self.title), text=mask(self.text))


@dataclass
class LearnResult:
    run: str
    dry_run: bool
    read: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("commits", "files", "pulls"), 0))
    """In this run."""
    pull_noun: str = "pull request"
    proposals: list[Proposal] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    pending: tuple[PendingRequest, ...] = ()
    usage: Usage = field(default_factory=Usage)

    @property
    def status(self) -> RunStatus:
        return RunStatus.of(is_waiting=bool(self.pending), has_failed=bool(self.failures))

    def masked(self, mask: Masker) -> "LearnResult":
        proposals = [proposal.masked(mask) for proposal in self.proposals]
        return replace(self, proposals=proposals, notes=mask.in_data(self.notes), failures=mask.in_data(self.failures))


@dataclass
class Proposer:
    items: ItemWriter
    state: LearnState
    result: LearnResult
    config: Config
    tree: Tree
    history: History
    takes_more: bool
    """Whether what an earlier run left over the limit is taken up."""

    def is_undecided(self, key: str) -> bool:
        """Whether no earlier run has dealt with it, and nobody has deleted it."""
        status = self.state.statuses.get(key)
        is_taken_up = self.takes_more and status == ProposalStatus.OVER_LIMIT
        return key not in self._deleted and (status is None or is_taken_up)

    def is_worth_keeping(self, key: str) -> bool:
        """Whether neither a person nor a model has turned it down."""
        return key not in self._deleted and self.state.statuses.get(key) != ProposalStatus.DROPPED

    def drop(self, key: str, reason: str) -> None:
        self.state.statuses[key] = ProposalStatus.OVER_LIMIT if reason == OVER_THE_LIMIT else ProposalStatus.DROPPED
        self.result.dropped[reason] += 1
        self.items.log.add("gate.decision", decision="drop", reason=reason)

    def mark_proposed(self, key: str, proposal: Proposal | None) -> None:
        """None if the store has it already."""
        self.state.statuses[key] = ProposalStatus.PROPOSED
        if proposal:
            self.result.proposals.append(proposal)
            self.items.log.add("gate.decision", decision="save", reason=proposal.kind)

    def propose_item(self, candidate: ItemCandidate) -> None:
        try:
            with self.writing():
                self.mark_proposed(candidate.key, self._write_item(candidate))
        except InputError as error:
            self.result.failures.append(str(error))

    def writing(self) -> AbstractContextManager[None]:
        """The store's lock, which a dry run does not take: that would make the store."""
        return nullcontext() if self.result.dry_run else self.items.store.locked()

    @cached_property
    def keys_in_store(self) -> set[str]:
        return {str(content.fields.get("learned")) for content in self.items.contents()}

    @cached_property
    def _deleted(self) -> set[str]:
        """The keys of proposals that were discarded, or whose deletion was committed. That holds for the whole team."""
        discarded = discarded_keys(self.items.store)
        folders = [f"{self.items.store.name}/{folder}" for folder in ("knowledge", "wiki", "rules")]
        try:
            ids = self.history.ids("--diff-filter=D", "--no-renames", paths=folders)
            patches = self.history.patches(ids, "--diff-filter=D", pathspecs=folders)
            return discarded | {key for _, patch in patches for key in _KEY.findall(decode(patch))}
        except GitError:
            return discarded

    def _write_item(self, candidate: ItemCandidate) -> Proposal | None:
        found, content = _nearest(candidate, list(self.items.contents()))
        is_written = content is not None and content.fields.get("learned") == candidate.key
        likeness, conflicting = (Relation.NONE, None) if is_written else self._conflict_in_force(candidate)
        if likeness is Relation.OPPOSITE:
            found, content = likeness, conflicting
        proposal = Proposal(candidate.kind, "create", candidate.title, candidate.quote, None, candidate.sources)
        if content is None:
            path = None if self.result.dry_run else self.items.create(_item(candidate, conflicting, self.items.mask))
            if conflicting:
                self.result.notes.append(f"“{candidate.title}” may conflict with {conflicting.path}, which is in force")
            self.items.log.add("dedup.decision", action="create", existing_path=None, new_path=path)
            return proposal._replace(path=path)
        new = new_among(candidate.sources, sources_in(content.fields.get("sources")))
        action = "conflict" if found is Relation.OPPOSITE else "update" if new else "none"
        if action == "update" and not self.result.dry_run:
            self.items.add_sources(content.path, new, "the same conclusion")
        self.items.log.add("dedup.decision", action=action, existing_path=content.path, new_path=None)
        return None if action == "none" else proposal._replace(action=action, path=content.path, sources=tuple(new))

    def _conflict_in_force(self, candidate: ItemCandidate) -> tuple[Relation, DocumentText | None]:
        """A document in force that the candidate may reverse."""
        ours = [each.text for text in _wordings(candidate) for block in outline(text) for each in sentences(block)]
        found = [
            (relation(one, other), content) for content, theirs in self._in_force for one in ours for other in theirs
        ]
        return _first(found, Relation.OPPOSITE, Relation.CLOSE)

    @cached_property
    def _in_force(self) -> list[tuple[DocumentText, list[str]]]:
        """The statements that the team has laid down, in the store or outside it."""
        reader = DocumentReader(
            Masker()
        )  # With the run's, their secrets would use up the first marks of the new items.
        documents = {each.path: each for each in apply_supersession(discover(self.tree, self.config, reader))}
        for content in self.items.contents():
            documents.setdefault(
                content.path, KnowledgeDocument(content, KnowledgeKind.FACT, status_of(content, KnowledgeKind.FACT))
            )
        return [
            (document.content, [block.text for block in statements_of(document, is_item=self.items.owns(path))])
            for path, document in documents.items()
            if document.status.in_force
        ]


def _item(candidate: ItemCandidate, conflicting: DocumentText | None, mask: Masker) -> StoreItem:
    # Escaping would hide a secret's shape, so masking comes first.
    title, quote, context = (
        escape.markdown(mask(text)) for text in (candidate.title, candidate.quote, candidate.context)
    )
    paths = [mask(path) for path in candidate.paths[:_MOST_PATHS]]
    files = f"\n\nIt bears on {', '.join(map(escape.span, paths))}." if paths else ""
    caution = f"\n\nBefore you accept it, check that {escape.span(conflicting.path)} agrees." if conflicting else ""
    return StoreItem(
        kind=candidate.kind,
        title=title,
        body=f"> {quote}\n\n{context}.{files}{caution}",
        sources=candidate.sources,
        trigger=list(dict.fromkeys(escape.line(posixpath.basename(path)) for path in paths)) or [title],
        tags=[candidate.origin.replace(" ", "-")],
        is_proposed=True,
        extra={"learned": candidate.key},
    )


def _nearest(candidate: ItemCandidate, contents: Sequence[DocumentText]) -> tuple[Relation, DocumentText | None]:
    if content := next((content for content in contents if content.fields.get("learned") == candidate.key), None):
        return Relation.SAME, content
    return _first([(_relation(candidate, content), content) for content in contents], Relation.SAME, Relation.OPPOSITE)


def _relation(candidate: ItemCandidate, content: DocumentText) -> Relation:
    """A model may give one title to two quotes that disagree, so the quote has the last word."""
    theirs = [content.title, *re.findall(r"^> (.+)", content.body, re.MULTILINE)[:1]]
    by_quote, *by_title = (
        {relation(form, other) for form in (text, escape.markdown(text)) for other in theirs}
        for text in _wordings(candidate)
    )
    found = by_quote if Relation.CLOSE in by_quote else by_quote.union(*by_title)
    return next((kind for kind in (Relation.OPPOSITE, Relation.SAME) if kind in found), Relation.NONE)


def _wordings(candidate: ItemCandidate) -> list[str]:
    """A commit's subject names the work and not the conclusion, so only a model's title is compared."""
    return [candidate.quote, *([candidate.title] if candidate.is_distilled else [])]


def _first(found: Sequence[tuple[Relation, DocumentText]], *kinds: Relation) -> tuple[Relation, DocumentText | None]:
    return next((each for kind in kinds for each in found if each[0] is kind), (Relation.NONE, None))
