"""Warnings about globs and folders that match nothing, in the config, a rule or a document."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from decisis._core.config import STORES, Config
from decisis._core.globs import Globs
from decisis._core.text import clip
from decisis._knowledge.document import Area, KnowledgeDocument, Provenance
from decisis._knowledge.rules.rulefile import RuleEntry, RuleState
from decisis._repo.tree import Tree


def unmatched_globs(
    config: Config,
    documents: Sequence[KnowledgeDocument],
    entries: Iterable[RuleEntry],
    base: Tree,
    others: Iterable[Tree],
) -> Iterator[str]:
    """A warning for each. What the change or the working tree brings counts as a match."""
    has_file = partial(_has_file, base, [path for tree in others for path in base.changed_in(tree)])
    yield from _in_config(config, documents, base, has_file)
    for path in (f"{store}/config.yml" for store in STORES):
        if path in base:
            yield f"{path} is not read; name it config.yaml"
    # A submodule's rules are written for many repositories.
    for entry in (entry for entry in entries if entry.rule.provenance is not Provenance.SUBMODULE):
        if entry.state is RuleState.ON and (globs := _without_a_file(entry.rule.paths, has_file)):
            yield f"{entry.file}: in the paths of the rule {entry.rule.id}, {_quoted(globs)} matches no file"
    # Lists for other tools are often generous, `*.js` beside `*.ts`, so only a whole list counts.
    for document in documents:
        is_ours = document.provenance is not Provenance.SUBMODULE and not document.is_a_guess
        if is_ours and document.yields_rules and all(area.globs and not has_file(area) for area in document.areas):
            yield f"{document.path} covers no file: nothing matches {_quoted(document.areas[0].globs.patterns)}"


def _in_config(
    config: Config, documents: Sequence[KnowledgeDocument], base: Tree, has_file: Callable[[Area], bool]
) -> Iterator[str]:
    paths = [path for document in documents for path in (document.path, *document.mirrors)]
    for folder in config.adr_dirs:  # A submodule that was not read has a warning of its own.
        if not base.is_in_submodule(folder) and not any(path.startswith(f"{folder}/") for path in paths):
            yield f"sources.adr_dirs in the config: {_quoted([folder])} holds no document"
    for key, globs in (("include", config.include), ("exclude", config.exclude)):
        for glob in _without_a_file(globs, has_file):
            yield f"sources.{key} in the config: {_quoted([glob])} matches no file"
    for glob in config.statuses:
        if not any(map(Globs.of([glob]).matches, paths)):
            yield f"sources.status in the config: {_quoted([glob])} matches no document"


def _without_a_file(globs: Globs, has_file: Callable[[Area], bool]) -> list[str]:
    return [glob for glob in globs.patterns if not glob.startswith("!") and not has_file(Area("", Globs((glob,))))]


def _has_file(base: Tree, changed: list[str], area: Area) -> bool:
    """Listing a large tree is slow, so that comes last, and is done once for each base."""
    question = ("has a file", base.oid, repr(area))
    return any(map(area.covers, changed)) or base.objects.memo.recall(
        lambda: any(map(area.covers, base.entries)), *question
    )


def _quoted(globs: Sequence[str]) -> str:
    return repr(clip(", ".join(globs), 200))
