"""Ids that are given twice, and ids that are cited but given to nothing."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from decisis._core.finding import Severity
from decisis._core.text import count
from decisis._specs.dependencies import dependencies_in
from decisis._specs.dossier import Dossier
from decisis._specs.gates import citing
from decisis._specs.gates.gate import Fault, Gate, judged, unverifiable
from decisis._specs.ids import TASK_LABEL, Citation, Key, Roster, citations_in, key_of, labels_in
from decisis._specs.paper import Paper
from decisis._specs.requirements import Requirement
from decisis._specs.tasks import Task

# "Spec 042 FR-007" is another document's id.
_ELSEWHERE = re.compile(
    r"\b(?:specs?|features?|RFC|ADR|PRD)[ /#-]{0,2}\d|(?<![\w.-])\d{3}(?:-[a-z]|['’]s|[ /:](?:[A-Z]{1,3}-|T)\d)"
    r"|\b(?:other|parent|previous|original|upstream) (?:spec|plan)|別の?仕様",
    re.I,
)
_WITHDRAWN = re.compile(
    r"\b(?:removed|dropped|deleted|withdrawn|retired|merged|folded|renumbered|formerly)\b"
    r"|~~|廃止|欠番|削除済"
)


def requirement_ids(dossier: Dossier) -> Gate:
    name, subject = "requirement-ids", dossier.subject
    if not dossier.requirements:
        return unverifiable(name, "no requirement with an id was found, here or in a spec beside it")
    roster = Roster(each.id for each in dossier.requirements)
    cited = [
        (each, line)
        for each, line in _cited(subject, citations_in)
        if key_of(each).family in roster.families or re.match(r"(?:N?FR|REQ)-?\d", each)
    ]
    own = dossier.own_requirements
    if not own and not cited:
        return unverifiable(name, "the document states no requirement and cites none by id")
    sources = sorted({each.path for each in dossier.requirements})
    unknown = [(each, line) for each, line in cited if not roster.knows(each)]
    faults = [*_duplicates(dossier, "requirement", own), *_dangling(dossier, "requirement", unknown, sources)]
    return judged(name, f"{count(len(own), 'requirement')} and {count(len(cited), 'mention')}", faults)


def task_ids(dossier: Dossier) -> Gate:
    name, (paper, listed) = "task-ids", dossier.task_list
    own = [task for task in dossier.own_tasks if task.has_id]
    roster = Roster(task.id for task in (*own, *listed) if task.has_id)
    cited = [
        (each, line)
        for each, line in _cited(dossier.subject, labels_in)
        if re.fullmatch(TASK_LABEL, each) and key_of(each).family in roster.families
    ]
    for dependency in dependencies_in(dossier.subject, own) if own else ():
        if not _ELSEWHERE.search(dossier.subject.lines[dependency.line - 1]):
            cited += [(each, dependency.line) for each in (*dependency.task.ends, *dependency.needs.ends)]
    if not own and not cited:
        return unverifiable(name, "the document gives no task an id and cites none")
    # One box may stand for several tasks: `T024-T027`.
    spans = [
        each for task in (*own, *listed) for each in labels_in(task.text[:30]) if each.column < 3 and each.ends[1:]
    ]
    unknown = [(each, line) for each, line in cited if not roster.knows(each) and not _is_within(each, spans)]
    # Markdown numbers a plain list by itself, so those numbers cannot clash.
    chosen = [task for task in own if task.lines[0].box or not task.lines[0].ordinal or not task.id.isdigit()]
    faults = [*_duplicates(dossier, "task", chosen), *_dangling(dossier, "task", unknown, [paper.path])]
    return judged(name, count(len(own), "task") if own else count(len(cited), "mention"), faults)


def _is_within(name: str, spans: Iterable[Citation]) -> bool:
    return any(key_of(each.first) <= key_of(name) <= key_of(each.last) for each in spans)


def _cited(paper: Paper, read: Callable[[str], Iterable[Citation]]) -> Iterator[tuple[str, int]]:
    """The ids that a paper cites as its own, with their lines. One that it ever ascribes to another is not."""
    own, previous = [], ""
    foreign: set[str] = set()
    for line in paper.prose:
        for citation in read(line.text):
            near = line.text[max(0, citation.column - 150) : citation.column + 60]
            if line.kind == "wrapped" and citation.column < 60:
                near = f"{previous[-60:]} {near}"
            if _ELSEWHERE.search(near) or _WITHDRAWN.search(
                line.text, max(0, citation.column - 15), citation.column + 25
            ):
                foreign.update(citation.ends)
            else:
                own += [(each, line.number) for each in citation.ends]
        previous = line.text
    return ((name, line) for name, line in own if name not in foreign)


def _duplicates(dossier: Dossier, noun: str, entries: Sequence[Requirement | Task]) -> Iterator[Fault]:
    first: dict[tuple[Key, tuple[str, ...]], Requirement | Task] = {}
    for entry in entries:
        earlier = first.setdefault((key_of(entry.id), _numbering_of(entry)), entry)
        if earlier is not entry:
            yield Fault(
                entry.path,
                entry.start,
                entry.start,
                Severity.SHOULD_FIX,
                "consistency",
                f"The id {entry.id} is given to more than one {noun}.",
                entry.id if isinstance(entry, Requirement) else citing.NAMES[dossier.kind],
                f"Lines {earlier.start} and {entry.start} both define {entry.id}.",
                f"Each {noun} has an id of its own.",
            )


def _numbering_of(entry: Requirement | Task) -> tuple[str, ...]:
    """Plain numbers may start again in each section; `T001` and `2.1` may not."""
    if isinstance(entry, Requirement) or not entry.id.isdigit():
        return ()
    line = entry.lines[0]
    return (*line.section, line.lead, str(line.indent))


def _dangling(dossier: Dossier, noun: str, unknown: list[tuple[str, int]], sources: list[str]) -> Iterator[Fault]:
    for name, line in dict(sorted(unknown, key=lambda each: -each[1])).items():
        yield Fault(
            dossier.subject.path,
            line,
            line,
            Severity.SHOULD_FIX,
            "consistency",
            f"The {noun} {name} is cited but not defined.",
            (citing.IDS if noun == "requirement" else citing.ORDER)[dossier.kind],
            f"Line {line} cites {name}, and no {noun} in {', '.join(sources)} has that id.",
            f"{name} is defined, or the reference names the {noun} that is meant.",
        )
