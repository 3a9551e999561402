"""Write-back: a breach of a MUST that a model found proposes a lesson, and an item that it cited gains a source."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property

from decisis._core.errors import InputError, disk_fault
from decisis._core.journal import note_proposal, was_proposed
from decisis._core.severity import Severity
from decisis._core.text import clip, squeeze
from decisis._findings.finding import Finding
from decisis._findings.places import all_places
from decisis._knowledge.census.names import is_rule_file
from decisis._knowledge.document import LARGEST_DOCUMENT, DocumentText, KnowledgeKind, PassageFinder, Provenance
from decisis._knowledge.ranking.terms import triggers_for
from decisis._knowledge.rules.rule import Citation
from decisis._knowledge.store.discarded import discarded_keys, key_of
from decisis._knowledge.store.home import Store
from decisis._knowledge.store.items import ItemWriter, StoreItem
from decisis._knowledge.store.likeness import Relation, relation
from decisis._knowledge.store.log import EventLog
from decisis._knowledge.store.sources import ItemSource
from decisis._knowledge.stores import package_of
from decisis._output.escape import markdown, span
from decisis._repo.history import History
from decisis._repo.origin import PullOrigin
from decisis._repo.targets import ResolvedTarget, TargetKind
from decisis._repo.workspace import Workspace, is_in_store
from decisis._review.inputs import ReviewInputs
from decisis._review.result import Report, WriteBack
from decisis._run.status import RunStatus

_MOST_PLACES = 5
"""How many places one review adds to a lesson. A sweeping change must not bury a lesson under its sources."""


def write_back(report: Report, store: Store, log: EventLog, workspace: Workspace, inputs: ReviewInputs) -> Report:
    """Returns the report with what was written.

    The requirements of a spec make no lessons. Nor does a check's hit, which would only repeat its rule.
    """
    required = {rule.id for rule in inputs.spec.rules}
    findings = [place for place in all_places(report.findings) if place.votes and place.rule_id not in required]
    source_of = cache(lambda path: _source_of_change(path, workspace, inputs.change.target, inputs.options.pull))
    try:
        with store.locked():
            writer = _LessonWriter(
                ItemWriter(replace(store, is_journaled=True), inputs.code.mask, log), workspace, source_of
            )
            writer.propose_lessons(findings)
            writer.credit_cited_items(findings)
    except (InputError, OSError) as error:
        if disk_fault(error):
            return replace(report, status=RunStatus.INCOMPLETE, failures=(f"writing back: {error}",))
        return replace(report, warnings=(*report.warnings, f"nothing was written back: {error}"))
    written = WriteBack(tuple(writer.lessons), tuple(writer.gained), writer.gained.total())
    return replace(report, written=written, warnings=(*report.warnings, *dict.fromkeys(writer.warnings)))


class _LessonWriter:
    """Writes the lessons and sources of one review. Its caller holds the store's lock."""

    def __init__(self, items: ItemWriter, workspace: Workspace, source_of: Callable[[str], ItemSource | None]) -> None:
        self._items, self._workspace, self._source_of = items, workspace, source_of
        self.lessons: list[str] = []
        self.gained = Counter[str]()
        """How many sources each older item gained."""
        self.warnings: list[str] = []

    def propose_lessons(self, findings: Sequence[Finding]) -> None:
        breaches: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        for finding in findings:
            is_breach = finding.severity is Severity.MUST_FIX and finding.breaks_rule
            is_breach = is_breach and not finding.is_confidential  # A lesson tells the story in its words.
            if is_breach and finding.citation and finding.rule_id and _is_the_roots(finding.citation):
                breaches[finding.citation.source, finding.rule_id].append(finding)
        lessons = list(self._items.contents(KnowledgeKind.LESSON)) if breaches else []
        for (_, rule_id), group in breaches.items():
            cited = group[0].citation
            assert cited
            sources = [*_places(group), *self._changes(group)]
            covering = next((content for content in lessons if _covers(content, rule_id, cited)), None)
            if not covering:
                self._propose(_lesson(group[0], rule_id, cited, sources), rule_id, cited)
            elif _is_outdated(covering, cited):
                advice = "edit or delete that lesson"
                self.warnings.append(f"{covering.path} does not say what the rule `{rule_id}` says; {advice}")
            else:
                self._add_sources(covering.path, sources)

    def credit_cited_items(self, findings: Sequence[Finding]) -> None:
        for path in dict.fromkeys(finding.citation.source for finding in findings if finding.citation):
            citing = (finding for finding in findings if finding.citation and finding.citation.source == path)
            if self._items.owns(path) and (changes := self._changes(citing)):
                self._add_sources(path, changes)

    def _propose(self, lesson: StoreItem, rule_id: str, cited: Citation) -> None:
        """A lesson that was there and is gone has been turned down."""
        store = self._items.store.place(self._items.store.name)
        names = rule_id, lesson.body.partition("\n")[0]  # The rule's id, and its words.
        if not discarded_keys(self._items.store).isdisjoint(map(key_of, names)):
            return
        if was_proposed(store, names) or any(_covers(content, rule_id, cited) for content in self._committed_lessons):
            return
        with self._warning_on_refusal():
            self.lessons.append(self._items.create(lesson))
            note_proposal(store, names)

    def _add_sources(self, path: str, sources: list[ItemSource]) -> None:
        with self._warning_on_refusal():
            if new := self._items.add_sources(path, sources, "a review cited it"):
                self.gained[path] += len(new)

    def _changes(self, findings: Iterable[Finding]) -> list[ItemSource]:
        paths = sorted({finding.anchor.path for finding in findings})[:_MOST_PLACES]
        return list(dict.fromkeys(filter(None, map(self._source_of, paths))))

    @cached_property
    def _committed_lessons(self) -> list[DocumentText]:
        return _ever_committed(self._items, self._workspace)

    @contextmanager
    def _warning_on_refusal(self) -> Iterator[None]:
        """One item that cannot be written does not keep the others back."""
        try:
            yield
        except InputError as error:
            if disk_fault(error):
                raise
            self.warnings.append(str(error))


def _is_the_roots(cited: Citation) -> bool:
    """A lesson is committed, and once accepted it covers every file. It would publish a rule, or widen one."""
    return cited.provenance is Provenance.OWN and not package_of(cited.source)


def _places(findings: Sequence[Finding]) -> list[ItemSource]:
    """The place of the first finding in each file."""
    firsts = {finding.anchor.path: finding.anchor.start for finding in reversed(findings)}
    return sorted(ItemSource("code", path=path, line=line) for path, line in firsts.items())[:_MOST_PLACES]


def _source_of_change(
    path: str, workspace: Workspace, change: ResolvedTarget, pull: PullOrigin | None
) -> ItemSource | None:
    """The pull request, or the change's last commit to the file: later ones, such as that of a lesson, add nothing."""
    if pull:
        return ItemSource("pr", f"{pull.sign}{pull.number}", url=pull.url)
    git, head = workspace.git, workspace.head if change.kind is TargetKind.BRANCH else change.head_commit
    if not head or is_in_store(path) or git.run("diff-tree", "-r", head, change.head.oid, "--", path):
        return None
    commits = f"{change.base_commit}..{head}" if change.base_commit else head
    commit = git.text("rev-list", "-1", commits, "--", path)
    return ItemSource("commit", commit[:12]) if commit else None


def _ever_committed(items: ItemWriter, workspace: Workspace) -> list[DocumentText]:
    """Every version of every lesson in the history of `HEAD` that was written for a rule."""
    git, objects, head = workspace.git, workspace.objects, workspace.head
    folder = f"{items.store.name}/knowledge/lessons"
    if not (commits := History(git, objects.memo, head).ids("--full-history", paths=[folder])):
        return []
    args = ("rev-list", "--objects", "--no-walk", "--sparse", "--missing=allow-any", "--stdin", "--", folder)
    rows = (row.partition(" ") for row in git.text(*args, stdin="\n".join(commits).encode()).split("\n"))
    paths = {oid: path for oid, _, path in rows if path.startswith(f"{folder}/") and path.endswith(".md")}
    objects.load(small := [oid for oid, size in objects.sizes(paths).items() if size <= LARGEST_DOCUMENT])
    contents = (DocumentText.parse(paths[oid], objects.read(oid), items.mask) for oid in small)
    return [content for content in contents if "rule" in content.fields]


def _covers(lesson: DocumentText, rule_id: str, cited: Citation) -> bool:
    """A rule's id changes when it is compiled, and its words do not."""
    return lesson.path == cited.source or lesson.fields.get("rule") == rule_id or _quotes(lesson, cited)


def _quotes(lesson: DocumentText, cited: Citation) -> bool:
    """The words "use tabs" are also found in "never use tabs"."""
    found = PassageFinder(lesson).find(cited.quote)
    return found is not None and relation(found.text, cited.quote) is not Relation.OPPOSITE


def _is_outdated(lesson: DocumentText, cited: Citation) -> bool:
    """Whether it contradicts the rule: a person can reverse a rule, and keep its id."""
    if lesson.path == cited.source or _quotes(lesson, cited):
        return False
    return any(relation(sentence.text, cited.quote).may_conflict for sentence in lesson.sentences)


def _lesson(finding: Finding, rule_id: str, cited: Citation, sources: Sequence[ItemSource]) -> StoreItem:
    quote = squeeze(cited.quote)
    story = f"{finding.title.rstrip('.')}. {finding.problem} {finding.reason}"
    blocks = [
        f"> {markdown(quote)}",
        f"So says {span(cited.source)}. A review found it broken in {span(finding.anchor.path)}:",
        f"- What happened: {markdown(clip(story, 600))}\n- What to do: {markdown(clip(finding.suggestion, 400))}",
    ]
    origin = ItemSource("code" if is_rule_file(cited.source) else "adr", path=cited.source)
    title = markdown(clip(quote.replace("**", "").rstrip(".。"), 100))
    return StoreItem(
        KnowledgeKind.LESSON,
        title,
        "\n\n".join(blocks),
        [origin, *sources],
        triggers_for(quote),
        ["review"],
        is_proposed=True,
        extra={"rule": rule_id},
    )
