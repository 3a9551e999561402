"""The documents and rules that a command goes by. `loading.py` gathers them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from decisis._core.config import Config
from decisis._knowledge.census.names import is_rule_file
from decisis._knowledge.document import Area, KnowledgeDocument, KnowledgeKind, Provenance
from decisis._knowledge.references import DocumentIndex
from decisis._knowledge.rules.rule import Citation, Rule
from decisis._knowledge.rules.rulefile import RuleEntry, RuleState
from decisis._knowledge.store.sources import sources_in
from decisis._knowledge.store_files import Gap, StoreConfig
from decisis._knowledge.stores import is_config, is_within
from decisis._repo.tree import folders_above


@dataclass(frozen=True)
class Library:
    config: Config
    documents: tuple[KnowledgeDocument, ...]
    entries: tuple[RuleEntry, ...] = ()
    drafts: Mapping[str, KnowledgeDocument] = field(default_factory=dict)
    """The working tree's version of an edited document. It can only add rules."""
    replaced: Mapping[str, str] = field(default_factory=dict)
    """Decisions that the change itself supersedes or amends, each with its successor."""
    compiled: frozenset[str] = frozenset()
    """Hashes of the texts that rule files cover whole."""
    warnings: tuple[str, ...] = ()
    entries_after_change: tuple[RuleEntry, ...] | None = None
    """The rules as the change leaves them, if it may alter any. They judge nothing."""
    unread: Mapping[str, Area] = field(default_factory=dict)
    """Decisions and instructions that could not be read, and that the change leaves so."""
    gaps: tuple[Gap, ...] = ()
    """A package's broken files, and the shared repositories that could not be had. `warnings` has their reasons too."""
    trusted: frozenset[str] = frozenset()
    """The paths of the documents that the base has or pins. Any other may add a rule, and is evidence of nothing."""
    package_configs: tuple[StoreConfig, ...] = ()
    private_configs: tuple[StoreConfig, ...] = ()

    @cached_property
    def by_path(self) -> dict[str, KnowledgeDocument]:
        return {path: document for document in self.documents for path in (*document.mirrors, document.path)}

    @cached_property
    def index(self) -> DocumentIndex:
        return DocumentIndex(self.documents)

    @cached_property
    def echoes(self) -> dict[str, KnowledgeDocument]:
        """For the path of each proposed lesson that quotes a document: that document, which speaks for both."""
        lessons = (each for each in self.documents if each.kind is KnowledgeKind.LESSON and each.is_a_proposal)
        return {
            lesson.path: self.by_path[source.path]
            for lesson in lessons
            for source in reversed(sources_in(lesson.content.fields.get("sources")))
            if source.path in self.by_path and not self.by_path[source.path].is_a_proposal
        }

    @property
    def rules(self) -> list[Rule]:
        return [entry.rule for entry in self.entries if entry.state is RuleState.ON]

    @cached_property
    def unwaivable(self) -> frozenset[str]:
        return frozenset(rule.id for rule in self.rules if not rule.waivable)

    def versions_of(self, document: KnowledgeDocument) -> list[KnowledgeDocument]:
        """The base's, and then the working tree's if it is edited."""
        return [document, *filter(None, [self.drafts.get(document.path)])]

    def written_for(self, source: str) -> list[Rule]:
        """The rules of rule files that stand in the place of their sentences in this document."""
        return [entry.rule for entry in self.entries if entry.rule.source == source and entry.replaces_sentence]

    def successors_of(self, document: KnowledgeDocument) -> list[KnowledgeDocument]:
        """The live documents that replace or amend this one, however long the chain."""
        seen, todo, live = {document.path}, list(document.successors), []
        while todo:
            if (path := todo.pop(0)) not in seen and path in self.by_path:  # `public` may lack it.
                seen.add(path)
                successor = self.by_path[path]
                if successor.status.is_live:
                    live.append(successor)
                else:
                    todo += successor.successors
        return live

    @cached_property
    def aliases(self) -> dict[str, str]:
        return {entry.rule.id: entry.alias for entry in self.entries if entry.alias}

    def why_disabled(self, rule_id: str, path: str, citation: Citation | None) -> str | None:
        """By a config other than the root's. A package's holds in that package, an ignored one for ignored rules."""
        is_private = citation is not None and citation.provenance is Provenance.PRIVATE
        packages = () if rule_id in self.unwaivable else self.package_configs
        for each in (*packages, *(self.private_configs if is_private else ())):
            reasons = each.config.disabled_rules
            reason = reasons.get(rule_id) or reasons.get(self.aliases.get(rule_id, ""))
            if reason and is_within(path, each.scope):
                return f"disabled in {each.path}: {reason}"
        return None

    def is_confidential(self, provenance: Provenance) -> bool:
        """Whether its words must not be published. Only the team knows who may read another repository."""
        is_elsewhere = provenance in (Provenance.SHARED, Provenance.SUBMODULE)
        return provenance is Provenance.PRIVATE or (is_elsewhere and not self.config.publish_shared_rules)

    def has_confidential_words(self, rule: Rule) -> bool:
        """Its rule file and the document that it quotes need not be kept in one place."""
        return self.is_confidential(rule.provenance) or self.is_confidential(rule.citation.provenance)

    @cached_property
    def public(self) -> "Library":
        """What all readers of the repository may read. With nothing confidential, that is this very library."""
        documents = tuple(each for each in self.documents if not self.is_confidential(each.provenance))
        entries = tuple(each for each in self.entries if not self.has_confidential_words(each.rule))
        if (len(documents), len(entries)) == (len(self.documents), len(self.entries)):
            return self
        return replace(self, documents=documents, entries=entries)

    def without_private(self, but_in: str) -> "Library":
        """For a result that git will track."""
        documents = (
            each for each in self.documents if each.provenance is not Provenance.PRIVATE or is_within(each.path, but_in)
        )
        entries = (each for each in self.entries if each.rule.citation.provenance is not Provenance.PRIVATE)
        return replace(self, documents=tuple(documents), entries=tuple(entries))

    def governs(self, path: str) -> bool:
        """Whether a change to `path` changes what reviews go by."""
        is_setting = is_config(path) or is_rule_file(path) or path.endswith(".gitattributes")
        return is_setting or path in self.by_path or path in self._folders_of_submodules

    @cached_property
    def _folders_of_submodules(self) -> set[str]:
        paths = [each.path for each in self.documents if each.provenance is Provenance.SUBMODULE]
        paths += [entry.file for entry in self.entries if entry.rule.provenance is Provenance.SUBMODULE]
        return set().union(*map(folders_above, paths))
