"""The trace matrix, as far as ids give it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from decisis._specs.dossier import Dossier
from decisis._specs.ids import Key, citations_in, key_of, labels_in
from decisis._specs.paper import Paper
from decisis._specs.requirements import Requirement
from decisis._specs.tasks import Task


@dataclass(frozen=True)
class Row:
    """Cells hold task ids. `()` is a gap; None means that ids cannot tell."""

    requirement: Requirement
    implementation: tuple[str, ...] | None
    test: tuple[str, ...] | None


def trace(dossier: Dossier) -> tuple[Row, ...]:
    paper, tasks = dossier.task_list
    keys = dict.fromkeys(key_of(each.id) for each in dossier.requirements)
    tasks = tuple(task for task in tasks if not _is_requirement(task, dossier.requirements))
    if not tasks:
        return tuple(Row(each, None, None) for each in dossier.requirements)
    citing: dict[Key, dict[int, Task]] = defaultdict(dict)
    for key, task in _links(paper, tasks, keys):
        citing[key][task.start] = task
    mentioned = (
        {key for line in paper.prose for key in _cited(line.text, keys)}
        if paper is not dossier.subject or dossier.kind.is_plan
        else set()
    )
    is_custom = _is_custom(tasks, {start for found in citing.values() for start in found})
    families: dict[str, list[Key]] = defaultdict(list)
    for key in keys:
        families[_family(key)].append(key)
    built = {key: tuple(task.id for task in citing[key].values() if not task.only_tests) for key in keys}
    tested = {key: tuple(task.id for task in citing[key].values() if task.tests) for key in keys}
    shares = {
        name: (_share([bool(citing[key]) for key in kin]), _share([bool(tested[key]) for key in kin]))
        for name, kin in families.items()
    }

    def row(requirement: Requirement) -> Row:
        key = key_of(requirement.id)
        cited, with_test = shares[_family(key)]
        # Success criteria are outcomes of the whole, which few plans give to one task.
        is_traced = is_custom and (cited >= 0.5 or (cited > 0 and key.family != "SC"))
        is_gap = is_traced and not citing[key] and key not in mentioned
        is_untested = (
            is_traced and with_test >= 0.5 and all(task.id not in tested[key] for task in citing[key].values())
        )
        has_loose_tests = any(task.only_tests and task.start not in linked for task in tasks)
        return Row(
            requirement,
            built[key] or (() if is_gap else None),
            tested[key] or (() if is_untested and not has_loose_tests else None),
        )

    linked = {start for found in citing.values() for start in found}
    return tuple(map(row, dossier.requirements))


def _family(key: Key) -> str:
    return key.family if key.numbers else "named"


def _share(facts: Sequence[bool]) -> float:
    return sum(facts) / len(facts) if facts else 0


def _is_requirement(task: Task, requirements: Sequence[Requirement]) -> bool:
    return not task.has_id and any((each.path, each.start) == (task.path, task.start) for each in requirements)


def _is_custom(tasks: Sequence[Task], citing: set[int]) -> bool:
    """Whether citing is the list's custom. If it is not, a task that cites nothing may well meet the requirement."""
    parents = {whole for task in tasks for whole in list(key_of(task.id).lineage())[1:]}
    named = [task for task in tasks if task.has_id and key_of(task.id) not in parents] or tasks
    return _share([task.start in citing for task in named]) >= 0.5


def _cited(text: str, keys: dict[Key, None]) -> Iterator[Key]:
    for citation in set(citations_in(text)):
        yield from citation.among(keys)


def _links(paper: Paper, tasks: Sequence[Task], keys: dict[Key, None]) -> Iterator[tuple[Key, Task]]:
    names = [key for key in keys if not key.numbers]
    for task in tasks:
        yield from ((key, task) for key in _cited(task.text, keys))
        yield from ((key, task) for key in names if _quotes(task.text, key.family))
    by_key = {key_of(task.id): task for task in tasks}
    inside = {line.number for task in tasks for line in task.lines}
    # A coverage table pairs the two kinds of id on one line.
    for line in paper.prose:
        if line.number not in inside and line.kind in ("row", "item") and (cited := list(_cited(line.text, keys))):
            paired = [by_key[key] for citation in labels_in(line.text) for key in citation.among(by_key)]
            yield from ((key, task) for key in cited for task in paired)


def _quotes(text: str, name: str) -> bool:
    """A name of one word is too common to count, unless it is marked as a requirement's."""
    text, name = text.lower(), name.lower()
    return name in text and (" " in name or any(mark + name in text for mark in ('"', "`", ": ", "「", "(")))
