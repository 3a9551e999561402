"""Files and symbols that a document counts on, and that the repository does not have."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from decisis._core.finding import Severity
from decisis._core.text import count
from decisis._knowledge.status import status_named
from decisis._repo.languages import is_code, is_test
from decisis._specs.dossier import Dossier
from decisis._specs.gates import citing
from decisis._specs.gates.gate import Fault, Gate, judged, unverifiable
from decisis._specs.kinds import Kind
from decisis._specs.names import Name, named_code
from decisis._specs.requirements import NORMATIVE
from decisis._specs.stance import Stance
from decisis._specs.tasks import Task
from decisis._specs.whereabouts import Whereabouts, words_of

_IS_HISTORY = "the document is archived or withdrawn, and the code has moved on since"
_ARCHIVE = re.compile(r"(?:^|/)_?archived?/")
_CALLED_OFF = re.compile(r"~~|\b(?:skipped|deferred|n/a|not needed|superseded|cancell?ed|descoped)\b|不要|見送", re.I)
_DEMOLITION = re.compile(r"\b(?:delete|remove|rename|retire)\b|削除|廃止", re.I)
_MARKED_NEW = re.compile(r"\bnew\b|\bcreate|新規", re.I)


@dataclass(frozen=True)
class Existence:
    dossier: Dossier
    repository: Whereabouts

    def finished_files(self) -> Gate:
        name = "finished-files"
        if self._is_history:
            return unverifiable(name, _IS_HISTORY)
        paths = [each for each in self._names if each.is_path and self._is_finished(each)]
        if not paths:
            return unverifiable(name, "no finished task names a file")
        claimed = (each for each in paths if each.stance not in (Stance.GONE, Stance.SUPPOSED))
        missing = [each for each in _first(claimed) if self._is_undone(each)]
        return judged(name, f"{count(len(_first(paths)), 'path')} of finished tasks", map(self._unfinished, missing))

    def named_code(self) -> Gate:
        name = "named-code"
        if self._is_history:
            return unverifiable(name, _IS_HISTORY)
        names = _first(each for each in self._names if self._is_counted_on(each))
        paths = [each for each in names if each.is_path]
        symbols = [each for each in names if not each.is_path and self.repository.may_own(each.text)]
        if not paths and not symbols:
            return unverifiable(name, "the document counts on no path or symbol being there")
        missing = [each for each in paths if self.repository.lacks(each.text)]
        # The search is the costly part, so it comes last and is often spared.
        coming = self._to_come({_last_part(each) for each in (*missing, *symbols)})
        words = {_last_part(each) for each in symbols} - coming
        known = coming | self.repository.words_in_code(words, (each.text for each in self._names if each.is_path))
        faults = (self._unknown(each) for each in (*missing, *symbols) if _last_part(each) not in known)
        return judged(name, f"{count(len(paths), 'path')} and {count(len(symbols), 'symbol')}", faults)

    @cached_property
    def _is_history(self) -> bool:
        subject = self.dossier.subject
        status = status_named(subject.page.stated_status) if self.dossier.kind is Kind.ADR else None
        return bool(_ARCHIVE.search(subject.path)) or (status is not None and not status.is_live)

    @cached_property
    def _names(self) -> list[Name]:
        return named_code(self.dossier.subject)

    @cached_property
    def _task_on(self) -> dict[int, Task]:
        return {line.number: task for task in self.dossier.own_tasks for line in task.lines}

    @cached_property
    def _gone(self) -> set[str]:
        return {each.text for each in self._names if each.stance is Stance.GONE}

    def _to_come(self, words: set[str]) -> set[str]:
        """Those of `words` that the document or a companion creates. A code block may sketch them, too."""
        if not words:
            return set()
        papers = self.dossier.papers("spec", "plan", "tasks", "design", "brief")
        names = [*self._names, *(name for paper in papers for name in named_code(paper, among=words))]
        coming = {_last_part(each) for each in names if each.stance in (Stance.NEW, Stance.HOME)}
        for paper in (self.dossier.subject, *papers):
            for line in "\n".join(block.text for block in paper.page.blocks if block.kind == "code").split("\n"):
                coming.update(re.findall(r"[\w.-]+" if _MARKED_NEW.search(line) else r"\b\w+(?= ?[(:={])", line))
        return coming & words

    def _is_finished(self, name: Name) -> bool:
        return name.line in self._task_on and self._task_on[name.line].is_done

    def _is_undone(self, path: Name) -> bool:
        if path.text in self._gone or not self.repository.lacks(path.text):
            return False
        is_meant = is_code(path.text) or path.stance is not Stance.MENTIONED
        return is_meant and not _CALLED_OFF.search(self._task_on[path.line].text)

    def _is_counted_on(self, name: Name) -> bool:
        if name.is_new or name.text in self._gone or name.stance not in (Stance.RELIED_ON, Stance.MENTIONED):
            return False
        if not name.is_path:
            return name.stance is Stance.RELIED_ON or (name.is_call and self._tells_of_code(name))
        if self._is_finished(name):
            return False
        if name.stance is Stance.RELIED_ON:
            # "The tool SHALL read `config/app.yaml`" is about where the product runs.
            return is_code(name.text) or not NORMATIVE.search(self.dossier.subject.lines[name.line - 1][:2000])
        # With no verb, an open task's file or a test is more likely to be written than read.
        if name.line in self._task_on or is_test(name.text) or self._is_demolition:
            return False
        return "/" in name.text and is_code(name.text) and self.repository.has_top_of(name.text)

    def _tells_of_code(self, name: Name) -> bool:
        """A diagnosis names the functions that there are; a design names those that there will be."""
        return self.dossier.kind in (Kind.ROOT_CAUSE, Kind.FIX_PLAN) and name.line not in self._task_on

    @cached_property
    def _is_demolition(self) -> bool:
        """The files that such a document lists are meant to go."""
        return bool(_DEMOLITION.search(self.dossier.subject.page.title))

    def _unfinished(self, path: Name) -> Fault:
        task = self._task_on[path.line]
        return Fault(
            task.path,
            path.line,
            path.line,
            Severity.MINOR if self.repository.namesakes(path.text) else Severity.SHOULD_FIX,
            "consistency",
            f"The task {task.id} is marked as done, but `{path.text}` does not exist.",
            citing.NAMES[self.dossier.kind],
            self._looked_for(path),
            "The file exists, the task names the right file, or the task is open again.",
        )

    def _unknown(self, name: Name) -> Fault:
        return Fault(
            self.dossier.subject.path,
            name.line,
            name.line,
            Severity.MINOR,
            "consistency",
            f"`{name.text}` is not in the repository, and nothing says that it is to be created.",
            citing.NAMES[self.dossier.kind],
            self._looked_for(name),
            "The document names what exists, or says that this is new or where it comes from.",
        )

    def _looked_for(self, name: Name) -> str:
        if not name.is_path:
            return f"No file but documents has the word `{_last_part(name)}`."
        others = self.repository.namesakes(name.text)
        hint = f" There is `{others[0]}`." if len(others) == 1 else ""
        return f"No path in the repository is or ends with `{name.text}`, and git does not ignore it.{hint}"


def _first(names: Iterable[Name]) -> list[Name]:
    first: dict[str, Name] = {}
    for name in names:
        first.setdefault(name.text, name)
    return list(first.values())


def _last_part(name: Name) -> str:
    return posixpath.basename(name.text.rstrip("/")) if name.is_path else words_of(name.text)[-1]
