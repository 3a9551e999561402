"""The decisions and rule files of the repositories that a config `extends`.

Each is read as Decisis would read it there, with its own config. What is meant for others is then put under a path
that names the repository and its revision, so that whatever cites a path cites those too.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import NamedTuple
from urllib.parse import urljoin

from decisis._core.config import GIT_URL, Extension
from decisis._core.errors import InputError, OutsideError
from decisis._core.masking.masker import Masker
from decisis._core.text import first_few
from decisis._forges.addresses import parse_address
from decisis._knowledge.census.discover import discover
from decisis._knowledge.census.names import source_of
from decisis._knowledge.document import KnowledgeDocument, Provenance
from decisis._knowledge.reader import DocumentReader
from decisis._knowledge.references import apply_supersession
from decisis._knowledge.rules.entries import settled, tied_entries
from decisis._knowledge.rules.rule import DERIVED_ID
from decisis._knowledge.rules.rulefile import RuleEntry
from decisis._knowledge.scope.submodules import is_about_its_repository, is_place_for_rules
from decisis._knowledge.store_files import Gap, StoreFiles, rule_below
from decisis._repo.git import Git
from decisis._repo.objects import Objects
from decisis._repo.pinned import Route, pinned_tree
from decisis._repo.submodules import FullTree, Submodule, submodules_in
from decisis._repo.tree import Tree

_MOST_REPOSITORIES = 50


@dataclass
class SharedKnowledge:
    documents: list[KnowledgeDocument] = field(default_factory=list)
    entries: list[RuleEntry] = field(default_factory=list)
    compiled: set[str] = field(default_factory=set)
    disabled: dict[str, str] = field(default_factory=dict)
    """The sentences that those repositories have turned off themselves."""
    warnings: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


class _Offer(NamedTuple):
    """What one repository has for others, by its own paths."""

    knowledge: SharedKnowledge
    extends: tuple[Extension, ...]


def load_shared(
    wanted: Iterable[tuple[Extension, str]], objects: Objects, mask: Masker, may_fetch: Callable[[], bool]
) -> SharedKnowledge:
    """Each extension comes with the folder that it is for. What it extends in turn is pinned too, and is followed."""
    shared, offers = SharedKnowledge(), dict[Extension, _Offer | str]()
    folders: dict[Extension, dict[str, None]] = defaultdict(dict)
    for extension, folder in (todo := list(wanted)):
        if extension not in offers:
            try:
                if len(offers) >= _MOST_REPOSITORIES:
                    raise InputError(f"more than {_MOST_REPOSITORIES} repositories are extended")
                offers[extension] = _offer(extension, _tree_of(extension, objects, may_fetch), mask)
            except (InputError, OutsideError) as error:
                offers[extension] = mask(f"the rules of `{name_of(extension)}` could not be had: {error}")
        if isinstance(offer := offers[extension], str):
            shared.gaps.append(Gap(offer, folder))
        elif folder not in folders[extension]:
            folders[extension][folder] = None
            todo += [(inner, folder) for inner in offer.extends]
    for extension, offer in offers.items():
        if isinstance(offer, _Offer):
            _mount(offer.knowledge, extension, [""] if "" in folders[extension] else list(folders[extension]), shared)
    return shared


def name_of(extension: Extension) -> str:
    """Such as `github.com/acme/standards@1a2b3c4d5e6f`."""
    address = parse_address(extension.repo)
    parts = (address.host, *address.segments) if address.host else address.segments[-1:]
    return f"{'/'.join(parts).removesuffix('.git')}@{extension.rev[:12]}"


def _offer(extension: Extension, tree: Tree, mask: Masker) -> _Offer:
    reader = DocumentReader(mask)
    stores = StoreFiles(FullTree(tree, [], []), tree, reader)
    own = stores.root_config
    config = replace(own, include=own.include + extension.include)
    found = apply_supersession(discover(tree, config, reader))
    is_left_out, offer, narrow = extension.exclude.matches, SharedKnowledge(), []

    for document in (each for each in found if not is_left_out(each.path)):
        if extension.include.matches(document.path):
            areas = tuple(replace(area, folder="") for area in document.areas)
            offer.documents.append(replace(document, areas=areas, is_a_guess=False))
        elif is_about_its_repository(document) and not own.include.matches(document.path):
            continue
        elif areas := tuple(area for area in document.areas if not area.folder):
            offer.documents.append(replace(document, areas=areas))
        elif not document.is_a_guess and document.yields_rules:
            narrow.append(document.path)
    if own.refusal:
        offer.warnings.append(own.refusal)
    if narrow:
        why = "each covers one folder there; its entry in `extends` can `include` or `exclude` them"
        offer.warnings.append(f"not used, as {why}: {first_few(narrow)}")

    versions = {document.path: [document] for document in found + offer.documents}
    files = [
        file for file in stores.rule_files if not (file.home or is_left_out(file.path) or is_left_out(file.source))
    ]
    entries = tied_entries(files, lambda path: versions.get(path, []), [tree], tree, reader)
    offer.entries += settled(entries, stores.configs[:1])
    offer.compiled.update(file.source_hash for file in files if file.source_hash)
    offer.disabled.update(item for item in own.disabled_rules.items() if DERIVED_ID.fullmatch(item[0]))

    skipped = (path for path in reader.skipped if source_of(path, config))
    unread = [*skipped, *(each.path for each in submodules_in(tree) if is_place_for_rules(each.path, config))]
    if unread := [path for path in unread if not (is_left_out(path) or is_left_out(f"{path}/a.md"))]:
        raise InputError(
            f"{unread[0]} is a submodule, in Git LFS or too large; its entry in `extends` can `exclude` it"
        )
    used = (*(f"{each.path}:" for each in offer.documents), *(f"{file.path}:" for file in files))
    offer.warnings += (warning for warning in reader.warnings if warning.startswith(used))
    if not (offer.documents or offer.entries or own.extends):
        raise InputError("it has no decision, guide or rule file for others; `include` in its entry can name some")
    return _Offer(offer, own.extends)


def _mount(offer: SharedKnowledge, extension: Extension, folders: Sequence[str], shared: SharedKnowledge) -> None:
    name, offered = name_of(extension), {document.path for document in offer.documents}

    def mounted(document: KnowledgeDocument) -> KnowledgeDocument:
        areas = (
            replace(area, folder=posixpath.join(each, area.folder).rstrip("/"))
            for each in folders
            for area in document.areas
        )
        return replace(
            document,
            content=replace(document.content, path=f"{name}/{document.path}"),
            areas=tuple(areas),
            successors=tuple(f"{name}/{path}" for path in document.successors if path in offered),
            mirrors=(),
            provenance=Provenance.SHARED,
        )

    documents = {document.path: document for document in shared.documents}
    for document in map(mounted, offer.documents):
        earlier = documents.get(document.path, document)
        documents[document.path] = replace(document, areas=tuple(dict.fromkeys(earlier.areas + document.areas)))
    shared.documents = list(documents.values())

    for entry in offer.entries:
        rule, source = entry.rule, f"{name}/{entry.rule.source}"
        rule = replace(rule, source=source, provenance=Provenance.SHARED)
        rule = replace(rule, document=rule.document and (documents.get(source) or mounted(rule.document)))
        # One rule serves several packages, unless it names a file in each.
        rules = [rule_below(rule, folder) for folder in folders]
        if all(each.check == rules[0].check for each in rules):
            rules = [replace(rules[0], paths=reduce(add, (each.paths for each in rules)))]
        home = posixpath.basename(name).partition("@")[0]
        shared.entries += (replace(entry, rule=each, file=f"{name}/{entry.file}", home=home) for each in rules)
    shared.compiled |= offer.compiled
    shared.disabled |= offer.disabled
    shared.warnings += (f"in `{name}`: {warning}" for warning in offer.warnings)


def _tree_of(extension: Extension, objects: Objects, may_fetch: Callable[[], bool]) -> Tree:
    def routes() -> Iterable[Route]:
        if not may_fetch():
            raise OutsideError("a CI job fetches it only if this clone has the default branch, with the same configs")
        return _routes(extension.repo, objects.git)

    return pinned_tree(objects, extension.repo, extension.rev, routes)


def fetched_submodule(submodule: Submodule, objects: Objects, origin: str) -> Tree | None:
    """For a pull request, which has no checkout. `origin` is its repository's address."""
    address = urljoin(f"{origin}/", submodule.url) if submodule.url.startswith(("./", "../")) else submodule.url
    if GIT_URL.fullmatch(address) and parse_address(address).host:
        with suppress(InputError, OutsideError):
            return pinned_tree(objects, address, submodule.commit, lambda: _routes(address, objects.git))
    return None


def _routes(address: str, git: Git) -> Iterator[Route]:
    """A forge's token goes to that forge's own address for the repository, however the config spells it."""
    from decisis._forges.sites import named_sites, parse_repo  # Slow to load, and a source is fetched only once.

    remotes = git.names("config", "-z", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1))
    usual = [*(row.partition("\n")[2] for row in remotes), *(site.web for site in named_sites().values())]

    def route(url: str, header: str | None = None) -> Route:
        places = [(each.host, each.port) for each in map(parse_address, [url, *usual])]
        return Route(url, header, is_at_home=places[0] in places[1:])

    with suppress(InputError):
        repo = parse_repo(address)
        with closing(repo.site.connect()) as client:
            header = client.git_header()
        if header:
            yield route(repo.clone_url, header)
    yield route(address)
