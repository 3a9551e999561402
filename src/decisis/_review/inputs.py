"""What a review starts from: its options, the change, the knowledge that it may trust, and their ranking."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from decisis._core.errors import OutsideError
from decisis._core.masking.masker import Masker, masked_name
from decisis._core.text import first_few
from decisis._findings.finding import Finding, TraceRow
from decisis._knowledge.census.names import is_rule_file, source_of
from decisis._knowledge.document import KnowledgeDocument
from decisis._knowledge.ignored import listed_meanwhile
from decisis._knowledge.library import Library
from decisis._knowledge.loading import load_library
from decisis._knowledge.ranking.documents import Query, Ranked, rank, select
from decisis._knowledge.rules.rule import Rule
from decisis._knowledge.stores import is_config
from decisis._knowledge.working import may_fetch, with_knowledge_on_disk
from decisis._repo.change import Change, load_change
from decisis._repo.codebase import Codebase
from decisis._repo.filters import check_filter, from_the_root
from decisis._repo.skips import SECRET_FILE
from decisis._repo.targets import ResolvedTarget, TargetKind, resolve, with_masked_names
from decisis._repo.tree import Tree
from decisis._repo.workspace import Workspace
from decisis._review.options import ReviewOptions
from decisis._review.plan import Plan
from decisis._review.result import EntrySummary
from decisis._tickets.ticket import Ticket


class Spec(NamedTuple):
    """What `--against` names. Without it, all of this is empty."""

    documents: tuple[KnowledgeDocument, ...] = ()
    requirements: tuple[tuple[str, Rule], ...] = ()
    """Each requirement's id as the spec writes it, with its rule."""
    companions: frozenset[str] = frozenset()
    """All the documents of this piece of work, the spec among them."""
    risks: tuple[EntrySummary, ...] = ()
    """What the review of those documents left open or deferred."""
    matrix: tuple[TraceRow, ...] = ()
    """Where the code and the tests mention each requirement's id. The trace stage completes it."""

    @property
    def rules(self) -> list[Rule]:
        return [rule for _, rule in self.requirements]


@dataclass(frozen=True)
class ReviewInputs:
    options: ReviewOptions
    change: Change
    library: Library
    query: Query
    ranked: list[Ranked]
    code: Codebase
    """The repository as the change leaves it."""
    spec: Spec = field(default_factory=Spec)
    past_leaks: tuple[Finding, ...] = ()
    lacks_confidential: bool = False
    """`public` has taken rules out."""

    @cached_property
    def public(self) -> "ReviewInputs":
        """For a request whose answer may be published: a model cannot repeat a rule or a ticket that it never saw."""
        if self.private_tickets:
            tickets = tuple(each for each in self.options.tickets if not each.is_private)
            return replace(self, options=replace(self.options, tickets=tickets)).public
        if (library := self.library.public) is self.library:
            return self
        ranked = [each for each in self.ranked if not library.is_confidential(each.document.provenance)]
        return replace(self, library=library, ranked=ranked, lacks_confidential=True)

    @cached_property
    def private_tickets(self) -> list[Ticket]:
        return [each for each in self.options.tickets if each.is_private]

    @cached_property
    def host_reads_confidential(self) -> bool:
        """One agent answers all of the host's requests, so to keep them apart hides nothing."""
        if self.options.asks_host and self.private_tickets:
            return True
        if not (self.options.is_published and self.options.asks_host):
            return False
        library = self.library
        scopes = [each.covers for each in library.documents if library.is_confidential(each.provenance)]
        scopes += [rule.covers for rule in library.rules if library.has_confidential_words(rule)]
        return any(covers(path) for covers in scopes for path in self.query.paths)

    @cached_property
    def plan(self) -> Plan:
        return Plan.of(self.change, self.options.depth)

    @cached_property
    def changed_texts(self) -> dict[str, str]:
        """By path, the lines that the change adds, or else those that it removes."""
        return {file.path: file.text_with("+") or file.text_with("-") for file in self.change.readable}

    @cached_property
    def documents(self) -> tuple[Ranked, ...]:
        """The documents that the review goes by, unless a model reranks them."""
        return self.best_of(self.ranked)

    def best_of(self, ranked: list[Ranked]) -> tuple[Ranked, ...]:
        """As many as the depth allows. A spec that was asked for comes first, whatever its rank."""
        chosen = select(ranked, self.options.knowledge_depth.documents, fill=bool(self.options.models))
        named = [each for each in self.ranked if each.document in self.spec.documents]
        return (*named, *(each for each in chosen if each.document not in self.spec.documents))


def read_inputs(workspace: Workspace, options: ReviewOptions, mask: Masker, *, on_demand: bool = False) -> ReviewInputs:
    """In the options that come back, the globs count from the root. `on_demand` is as for `load_library`."""
    target = replace(options.target, files=from_the_root(options.target.files, workspace))
    ignored = listed_meanwhile(workspace.git) if target.is_local else None
    resolved = resolve(workspace, target)
    return inputs_of(workspace, replace(options, target=target), resolved, mask, ignored=ignored, on_demand=on_demand)


def inputs_of(
    workspace: Workspace,
    options: ReviewOptions,
    resolved: ResolvedTarget,
    mask: Masker,
    withheld: frozenset[str] = frozenset(),
    *,
    ignored: "Callable[[], list[str]] | None" = None,
    on_demand: bool = False,
    for_editor: bool = False,
) -> ReviewInputs:
    """`withheld` are files for secrets that an earlier change has renamed.

    `for_editor` reads the knowledge of all packages, as any file may be edited next, and fetches none.
    """

    def library_of(target: ResolvedTarget) -> Library:
        base, head = target.merged or (target.base, target.head)
        is_on_the_checkout = target.kind in (TargetKind.STAGED, TargetKind.WORKING)
        return load_library(
            base,
            head,
            mask,
            _working_tree(workspace, target, head),
            about=None if for_editor else [file.path for file in change.files],
            origin=options.pull.repository_url if options.pull else "",
            ignored=ignored,
            may_fetch=_never_fetch if for_editor else lambda: not is_on_the_checkout or may_fetch(workspace, base),
            on_demand=on_demand,
        )

    resolved = with_masked_names(workspace, resolved, [*resolved.changed_paths, *resolved.left_out])
    idle_globs = check_filter(options.target.files, resolved, workspace)
    change = load_change(workspace, resolved, options.target.files, mask, options.intent)
    library = library_of(resolved)
    # The ids of a document's rules are made from its name, and no later masking would know a token in one.
    if (renamed := with_masked_names(workspace, resolved, library.by_path)) is not resolved:
        resolved, change, library = renamed, replace(change, target=renamed), library_of(renamed)
    unread_rules = _newer_rules(resolved, library) if change.files else ()
    library = replace(library, warnings=(*idle_globs, *library.warnings, *unread_rules))
    query = Query.of_change(change)
    ranked = rank(library, query, workspace.objects, resolved.base_commit)
    withheld |= frozenset(file.path for file in change.files if file.skipped == SECRET_FILE)
    code = Codebase(workspace.without_checkout(), resolved.head, mask, withheld)
    return ReviewInputs(options, change, library, query, ranked, code)


def _never_fetch() -> bool:
    raise OutsideError("an editor does not fetch them; run `decisis review` once")


def _working_tree(workspace: Workspace, resolved: ResolvedTarget, head: Tree) -> Tree | None:
    if not resolved.is_local:
        return None
    return with_knowledge_on_disk(workspace, resolved.unstaged) if resolved.kind is TargetKind.STAGED else head


def _newer_rules(resolved: ResolvedTarget, library: Library) -> Iterator[str]:
    """Warns of rules that the trunk has gained since the change branched off."""
    if not resolved.behind or not (paths := [path for path in resolved.behind.paths if _holds_rules(path, library)]):
        return
    newer = masked_name(f"{resolved.behind.branch} has newer rules, in {first_few(paths)}")
    yield f"{newer}; they were used" if resolved.merged else f"{newer}; to go by them, merge or rebase, or use --branch"


def _holds_rules(path: str, library: Library) -> bool:
    is_document = path in library.by_path or bool(source_of(path, library.config))
    return is_document or is_rule_file(path) or is_config(path)
