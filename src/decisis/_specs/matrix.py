"""The trace matrix, as far as ids give it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from decisis._specs.dossier import Dossier
from decisis._specs.ids import Key, Roster, citations_in, key_of, labels_in
from decisis._specs.paper import Line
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
    stated = {
        line for each in dossier.requirements if each.path == paper.path for line in range(each.start, each.end + 1)
    }
    tasks = tuple(task for task in tasks if task.start not in stated)
    taken = stated | {line.number for task in tasks for line in task.lines}
    remarks = [line for line in paper.prose if line.number not in taken]
    links = _Links(Roster(each.id for each in dossier.requirements), tasks, remarks)
    return tuple(map(links.row, dossier.requirements))


@dataclass(frozen=True)
class _Links:
    """An empty cell is a gap only where citing is the list's custom. Elsewhere any task may meet the requirement."""

    requirements: Roster
    tasks: Sequence[Task]
    remarks: Sequence[Line]
    """The lines of the task list that are in no task."""

    def row(self, requirement: Requirement) -> Row:
        key = key_of(requirement.id)
        citing = self._citing.get(key, [])
        built = tuple(dict.fromkeys(task.id for task in citing if not task.only_tests))
        tested = tuple(dict.fromkeys(task.id for task in citing if task.tests))
        is_traced = _family(key) in self._traced and key not in self._remarked
        is_unbuilt = is_traced and (not citing or (key.family != "SC" and self._all_work_cites))
        is_untested = is_traced and self._all_tests_cite
        return Row(requirement, built or (() if is_unbuilt else None), tested or (() if is_untested else None))

    @cached_property
    def _citing(self) -> dict[Key, list[Task]]:
        found = defaultdict(list)
        for key, task in (*self._cited_by_tasks(), *self._paired_in_tables()):
            found[key].append(task)
        return dict(found)

    def _cited_by_tasks(self) -> Iterator[tuple[Key, Task]]:
        names = [key for key in self.requirements.names if not key.numbers]
        for task in self.tasks:
            text = task.text.lower()
            yield from ((key, task) for key in self._cited_in(task.text))
            yield from ((key, task) for key in names if _quotes(text, key.family.lower()))

    def _paired_in_tables(self) -> Iterator[tuple[Key, Task]]:
        roster, by_key = Roster(task.id for task in self.tasks), {key_of(task.id): task for task in self.tasks}
        for line in self.remarks:
            if line.kind in ("row", "item") and (cited := self._cited_in(line.text)):
                paired = [by_key[key] for each in labels_in(line.text) for key in roster.meant_by(each)]
                yield from ((key, task) for key in cited for task in paired)

    def _cited_in(self, text: str) -> set[Key]:
        citations = {each._replace(column=0) for each in citations_in(text)}
        return {key for each in citations for key in self.requirements.meant_by(each)}

    @cached_property
    def _remarked(self) -> set[Key]:
        """Cited by a phase's heading, or by a note that says why no task is needed."""
        return {key for line in self.remarks for key in self._cited_in(line.text)} - self._citing.keys()

    @cached_property
    def _work(self) -> list[tuple[Task, bool]]:
        """The tasks that are not split further, and whether each cites a requirement."""
        citing = {task.start for tasks in self._citing.values() for task in tasks}
        wholes = {whole for task in self.tasks for whole in list(key_of(task.id).lineage())[1:]}
        tasks = [task for task in self.tasks if task.has_id and key_of(task.id) not in wholes] or self.tasks
        return [(task, task.start in citing) for task in tasks]

    @cached_property
    def _traced(self) -> set[str]:
        families = defaultdict(list)
        for key in self.requirements.names:
            families[_family(key)].append(key in self._citing)
        return {name for name, cited in families.items() if self._is_traced(name, cited)}

    def _is_traced(self, family: str, cited: list[bool]) -> bool:
        if _share(cited) >= 0.9:
            return True
        citing = _share(cites for _, cites in self._work)
        is_by_story = any(task.has_story for task, cites in self._work if not cites)
        if citing < 0.5 or is_by_story:
            return False
        # Success criteria are outcomes of the whole, which few lists give to one task.
        if family == "SC":
            return _share(cited) >= 0.75
        # Where there are many gaps, the tasks that cite nothing are likely to fill them.
        return any(cited) and (citing >= 0.9 or cited.count(False) <= 2 or _share(cited) >= 0.8)

    @cached_property
    def _all_work_cites(self) -> bool:
        return _share(cites for task, cites in self._work if not task.only_tests) == 1

    @cached_property
    def _all_tests_cite(self) -> bool:
        return _share(cites for task, cites in self._work if task.only_tests) == 1


def _family(key: Key) -> str:
    return key.family if key.numbers else "named"


def _share(facts: Iterable[bool]) -> float:
    known = list(facts)
    return sum(known) / len(known) if known else 0


def _quotes(text: str, name: str) -> bool:
    """A requirement's name may be an everyday phrase, so it has to be set off to count."""
    return name in text and any(mark + name in text for mark in ('"', "“", "`", ": ", "「", "("))
