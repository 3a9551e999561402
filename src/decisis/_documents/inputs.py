"""What a round starts from: the documents, what the gates say of them, the knowledge that binds, and the last round."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from decisis._core.errors import InputError, OutsideError
from decisis._core.files import inside, is_in_git, read_inside
from decisis._core.masking.masker import Masker
from decisis._core.text import decode_prose, digest
from decisis._documents.citations import CitationResolver
from decisis._documents.gates import Gate, run_gates
from decisis._documents.ledger import DocumentLedger, Snapshot, load_snapshot
from decisis._documents.options import DocumentOptions
from decisis._documents.parsing.companions import DocumentSet, read_with_companions
from decisis._documents.parsing.kinds import CHECKS, DocumentKind
from decisis._documents.parsing.names import CodeName
from decisis._findings.finding import Finding
from decisis._findings.ledger.files import sage_folder_of, store_of, user_ledgers_folder
from decisis._findings.ledger.ledger import LastReview
from decisis._findings.ledger.settings import SAGE
from decisis._knowledge.document import LARGEST_DOCUMENT, KnowledgeDocument, KnowledgeKind, Provenance
from decisis._knowledge.library import Library
from decisis._knowledge.loading import load_library
from decisis._knowledge.ranking.documents import Query, Ranked, rank, select
from decisis._knowledge.stores import is_within
from decisis._knowledge.working import may_fetch
from decisis._repo.codebase import Codebase
from decisis._repo.limits import MOST_FILES
from decisis._repo.tree import Tree
from decisis._repo.workspace import Workspace, open_workspace, would_be_tracked
from decisis._run.run import Run

_MOST_NEIGHBOURS = 500
_MOST_PATHS = 50
_LOG = "decisions.md"


@dataclass(frozen=True)
class DocumentInputs:
    options: DocumentOptions
    run: Run
    root: Path
    head: str | None
    code: Codebase
    documents: DocumentSet
    file_digest: str
    """The digest of the document on disk, taken before anything else was read."""
    reread: Callable[[], tuple[DocumentSet, Codebase]]
    """Reads the documents again, from the files as they now are."""
    gates: list[Gate]
    library: Library
    knowledge: list[Ranked]
    ledger: DocumentLedger
    last_review: LastReview | None
    last_snapshot: Snapshot | None
    log: Path | None
    """None with `--no-write`."""
    left_out: list[str]
    """The files of ignored rules that `library` lacks. One may lie beside the document, and so be in `code`."""

    @cached_property
    def shows_confidential(self) -> bool:
        """Whether the reviewer may read a confidential rule: in its request, by a look-up, or in an entry."""
        library = self.library
        if library.config.publish_shared_rules and library.public is library:
            return False
        documents = library.documents if self.options.deep else [each.document for each in self.knowledge]
        return (
            any(library.is_confidential(each.provenance) for each in documents)
            or any(map(library.has_confidential_words, library.rules))
            or any(entry.is_confidential for entry in self.ledger.loop(self.ledger.read()).entries)
        )

    @cached_property
    def code_for_lookups(self) -> Codebase:
        own = {document.path for document in self.documents.all}
        hidden = [path for path in self.left_out if path in self.code.tree and path not in own]
        return Codebase(self.code.git, self.code.tree.without(hidden), self.code.mask) if hidden else self.code

    @property
    def path(self) -> str:
        return self.documents.subject.path

    @property
    def lines(self) -> tuple[str, ...]:
        return self.documents.subject.lines

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def lines_with_companions(self) -> list[str]:
        return [*self.lines, "", *self.documents.companion_lines]

    @property
    def gate_findings(self) -> list[Finding]:
        return [finding for gate in self.gates for finding in gate.findings]

    @property
    def last_lines(self) -> Sequence[str] | None:
        """The document as the last round saw it, if that is known."""
        if self.last_review and self.last_review.text == self.file_digest:
            return self.lines
        return self.last_snapshot.text.split("\n") if self.last_snapshot else None

    @cached_property
    def citations(self) -> CitationResolver:
        kind, companions = self.documents.kind, self.documents.companions
        others = (("spec" if other.role == "against" else other.role, other.document) for other in companions)
        return CitationResolver([(kind, self.documents.subject), *others], CHECKS[kind], lambda: self.library)

    # What has changed.

    @cached_property
    def review_digest(self) -> str:
        """A digest of all that would call for another round if it changed."""
        kind, companions = self.documents.kind, self.documents.companion_lines
        reviewer = (self.options.model or "", self.options.reasoning, self.options.language)
        decisions = sorted(document.content.hash for document in self.library.documents if document.is_decision)
        return digest(self.path, self.file_digest, kind, *reviewer, *companions, *decisions)

    @property
    def digest_with_companions(self) -> str:
        return digest(self.file_digest, *self.documents.companion_lines)

    @property
    def has_changed_while_waiting(self) -> bool:
        # A run that an earlier release left waiting has the digest of the document alone.
        return self.options.waited_on not in (None, self.digest_with_companions, self.file_digest)

    def repeats_last_review(self) -> bool:
        """Whether the last review can stand for this one. A `--choice` with no model is about that review."""
        last = self.last_review
        if not last or last.round < self.ledger.loop(self.ledger.read()).last_round:
            return False
        if not self.options.model:
            return bool(self.options.choice) and last.text == self.file_digest
        return last.inputs == self.review_digest and self.options.use_cache

    def document_changed(self) -> bool:
        return _digest_on_disk(self.root, self.path) != self.file_digest

    def document_or_companion_changed(self) -> bool:
        """Only the lines that the reviewer is sent count: `decisions.md` is a companion, and reviews add to it."""
        if self.document_changed():
            return True
        try:
            documents, _ = self.reread()
        except InputError:
            return True
        return documents.companion_lines != self.documents.companion_lines


@contextmanager
def open_inputs(options: DocumentOptions, run: Run) -> Iterator[DocumentInputs]:
    with open_workspace(_existing(options.file).parent) as workspace:
        root = workspace.root
        path, *against = (_in_repository(workspace, _existing(name)) for name in (options.file, *options.against))
        file_digest = _digest_on_disk(root, path)
        read = partial(_read, workspace, path, against, options)
        documents, code = read()
        if not any(line.strip() for line in documents.subject.lines):
            raise InputError(f"{path} is empty")
        ledger = DocumentLedger.of(root, path, options, run.folder)
        with ThreadPoolExecutor(1) as pool:  # The gates mostly wait for git's search.
            gates = pool.submit(run_gates, documents, code)
            library = whole = _library(workspace, code, path, options)
            if ledger.writes and ledger.path and library.public is not library and would_be_tracked(ledger.path):
                library = library.without_private(but_in=SAGE)
            knowledge = _knowledge(workspace, library, documents, options)
        log = _log_path(root, path) if options.writes else None
        _check_output(run, [*(root / document.path for document in documents.all), ledger.path, log])
        last_review = ledger.read().reviews.get(path)
        yield DocumentInputs(
            options=options,
            run=run,
            root=root,
            head=workspace.head,
            code=code,
            documents=documents,
            file_digest=file_digest,
            reread=read,
            gates=gates.result(),
            library=library,
            knowledge=knowledge,
            ledger=ledger,
            last_review=last_review,
            last_snapshot=load_snapshot(last_review) if last_review else None,
            log=log,
            left_out=[name for name in whole.by_path if name not in library.by_path],
        )


def _library(workspace: Workspace, code: Codebase, path: str, options: DocumentOptions) -> Library:
    """Only a model holds the document against it, so only then must it be whole."""
    base = workspace.tree(workspace.head)
    library = load_library(base, code.tree, code.mask, code.tree, may_fetch=partial(may_fetch, workspace, base))
    if options.model and (gap := next((gap for gap in library.gaps if is_within(path, gap.folder)), None)):
        raise OutsideError(gap.reason)
    return replace(library, documents=tuple(each for each in library.documents if not _is_a_librarys(each, code.tree)))


def _is_a_librarys(document: KnowledgeDocument, tree: Tree) -> bool:
    """It covers only its own submodule. That the reviewer might read it would cost the ledger its words."""
    is_elsewhere = document.provenance is Provenance.SUBMODULE
    return is_elsewhere and all(tree.is_in_submodule(area.folder) for area in document.areas)


def _read(
    workspace: Workspace, path: str, against: list[str], options: DocumentOptions
) -> tuple[DocumentSet, Codebase]:
    tree = _working_tree(workspace, path, against)
    code = Codebase(workspace.without_checkout(), tree, Masker(thorough=bool(options.model)))
    return read_with_companions(code, path, DocumentKind(options.kind) if options.kind else None, against), code


def _existing(name: str) -> Path:
    path = Path(name)
    if not path.is_file():
        raise InputError(
            f"{name} is a folder, where one document is needed" if path.is_dir() else f"there is no file {name}"
        )
    return path


def _in_repository(workspace: Workspace, file: Path) -> str:
    root, real = workspace.root.resolve(), file.resolve()
    if not real.is_relative_to(root) or is_in_git(real.relative_to(root)):
        raise InputError(f"{file} lies outside the repository {root}, or leads out of it")
    return real.relative_to(root).as_posix()


def _digest_on_disk(root: Path, path: str) -> str:
    return digest(decode_prose(read_inside(root, path, LARGEST_DOCUMENT) or b""))


def _working_tree(workspace: Workspace, path: str, against: list[str]) -> Tree:
    """Work in progress is often ignored by git, and its companions with it."""
    root = workspace.root
    beside = (root / posixpath.dirname(path)).glob("*.md")
    of_sage = (file for pattern in ("*.md", "docs/*.md") for file in (root / SAGE).glob(pattern))
    neighbours = [file.relative_to(root).as_posix() for file in (*islice(beside, _MOST_NEIGHBOURS), *of_sage)]
    return workspace.working([path, *against, *neighbours, *workspace.dirty_paths()[:MOST_FILES]])


def _knowledge(
    workspace: Workspace, library: Library, documents: DocumentSet, options: DocumentOptions
) -> list[Ranked]:
    """The team's documents that bear on this one. With no model, guides are left out: they would double the time."""
    if not options.model:
        library = replace(
            library, documents=tuple(document for document in library.documents if document.kind != KnowledgeKind.GUIDE)
        )
    own = {document.path for document in documents.all}
    text = "\n".join(documents.subject.lines)
    named = (name.text for name in documents.code_names if _is_inner_path(name))
    paths = list(dict.fromkeys([documents.subject.path, *named]))
    ranked = rank(
        library, Query(tuple(paths[:_MOST_PATHS]), changed=text, added=text), workspace.objects, workspace.head
    )
    others = (result for result in ranked if result.document.path not in own)
    return select(others, options.depth.documents, fill=bool(options.model))


def _is_inner_path(name: CodeName) -> bool:
    return name.is_path and not name.text.startswith("/") and ".." not in name.text.split("/")


def _log_path(root: Path, document: str) -> Path:
    work = sage_folder_of(document)
    if work and (root / work / _LOG).exists():
        return inside(root, f"{work}/{_LOG}")
    home = posixpath.dirname(posixpath.dirname(work)) if work else SAGE if (root / SAGE).is_dir() else store_of(root)
    path = inside(root, f"{home}/{_LOG}") if home else user_ledgers_folder(root) / _LOG
    if path.is_dir():
        raise InputError(f"the log {path} is a folder; move it away, or use --no-write")
    return path


def _check_output(run: Run, needed: list[Path | None]) -> None:
    output = run.presentation.get("output")
    if output and Path(output).resolve() in [path.resolve() for path in needed if path]:
        raise InputError(f"the report would overwrite {output}, which this review needs; choose another file")
