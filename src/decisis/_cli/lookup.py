"""`decisis lookup`: the look-ups of an agent that answers a request of `--model host`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from decisis._cli.models import REPEAT_COMMAND_LINE
from decisis._cli.output import emit
from decisis._core.errors import InputError
from decisis._core.masking.masker import Masker
from decisis._models.lookups import LookupServer
from decisis._models.reading import first_problem
from decisis._models.roles.role import Lookup
from decisis._repo.targets import TargetKind
from decisis._repo.workspace import open_workspace
from decisis._review.options import STORED_PATCH, options_from_record
from decisis._review.pipeline import read_all_inputs
from decisis._review.reach import lookup_server
from decisis._run.answers import runs_that_asked
from decisis._run.host import is_open, lookups_file
from decisis._run.host_lookups import is_kept_from_confidential, serve_and_record
from decisis._run.run import ModelOptions, Run, read_record, reading_record

_INSTEAD = "ask in the `lookups` field of your reply instead"


@click.command()
@click.argument("request_id", metavar="ID")
@click.argument("words", metavar="KIND [FIELD=VALUE]...", nargs=-1, required=True)
def lookup(request_id: str, words: tuple[str, ...]) -> None:
    """Serve look-ups to the agent that answers a request of --model host.

    Each KIND starts a look-up, as in: read path=a.py start_line=1 end_line=80 grep text='two words'.
    The request lists the kinds, their fields and the budget.
    """
    emit(serve_lookups(request_id, parse_lookups(words)))


def serve_lookups(request_id: str, lookups: Sequence[Lookup]) -> str:
    folder = runs_that_asked(request_id)[-1]
    if not is_open(folder, request_id):
        raise InputError(f"the request {request_id} is answered or skipped already")
    if not (path := lookups_file(folder, request_id)).exists():
        raise InputError(f"the request {request_id} offers no look-ups in this way")
    record = read_record(folder.name)
    of_review = partial(_open_review, is_public=is_kept_from_confidential(path))
    opener = {"doc": _open_document, REPEAT_COMMAND_LINE: _open_fix}.get(record.get("command", ""), of_review)
    if record.get("args", [])[:1] == ["show"]:
        opener = _open_question
    with opener(folder.name, record) as (server, mask):
        return serve_and_record(path, server.serve, mask, lookups)


def parse_lookups(words: Sequence[str]) -> list[Lookup]:
    fields: list[dict[str, str]] = []
    for word in words:
        name, is_field, value = word.partition("=")
        if not is_field:
            fields.append({"kind": word})
        elif not fields or name in fields[-1] or name not in Lookup.model_fields:
            names = ", ".join(name for name in Lookup.model_fields if name != "kind")
            raise InputError(f"cannot place {word!r}: a look-up is a kind, and then each of {names} at most once")
        else:
            fields[-1][name] = value
    return [_validated(each) for each in fields]


def _validated(fields: dict[str, str]) -> Lookup:
    try:
        return Lookup.model_validate(fields)
    except ValidationError as error:
        problem = f"cannot read the look-up {fields['kind']!r} ({first_problem(error)})"
        raise InputError(f"{problem}; write each as KIND FIELD=VALUE..., as in: read path=a.py") from None


@contextmanager
def _open_review(run_id: str, record: dict[str, Any], *, is_public: bool) -> Iterator[tuple[LookupServer, Masker]]:
    """Uncommitted files may hold secrets, so a run keeps only the ids of its trees, and they are made again here."""
    with reading_record(run_id):
        folder, options, trees = Path(record["cwd"]), options_from_record(record), record["trees"]
        run = Run(options, run_id, record["presentation"])
    if not folder.is_dir():
        raise InputError(f"the run was started in {folder}, which is gone")
    if options.target.kind is TargetKind.PATCH:
        places = (run.folder / STORED_PATCH, Path(run.presentation.get("patch_file") or ""))
        if not (patch := next(filter(Path.is_file, places), None)):
            raise InputError(f"the patch held a secret and was not stored; {_INSTEAD}")
        options = replace(options, target=replace(options.target, patch=patch.read_bytes()))
    with open_workspace(folder) as workspace:
        inputs = read_all_inputs(workspace, options, run)
        if [inputs.change.target.base.oid, inputs.change.target.head.oid] != trees:
            raise InputError(f"files have changed since the request was made; {_INSTEAD}")
        yield lookup_server(inputs.public if is_public else inputs), inputs.code.mask


@contextmanager
def _open_fix(run_id: str, record: dict[str, Any]) -> Iterator[tuple[LookupServer, Masker]]:
    from decisis._fixes.waiting import Pause  # A review's look-ups need none of it.

    run = Run(ModelOptions(models=("host",)), run_id)
    if not (pause := Pause.of(run)):
        raise InputError(f"the run {run_id} cannot serve look-ups in this way; {_INSTEAD}")
    with open_workspace(Path(record["cwd"])) as workspace:
        if not (inputs := pause.inputs(workspace, run)):
            raise InputError(f"files have changed since the request was made; {_INSTEAD}")
        yield lookup_server(inputs), inputs.code.mask


@contextmanager
def _open_question(run_id: str, record: dict[str, Any]) -> Iterator[tuple[LookupServer, Masker]]:
    from decisis._upkeep.show.asking import inputs_for_question, review_asked_about  # As in `_open_fix`.

    run = Run(ModelOptions(models=("host",)), run_id)
    if not (review := review_asked_about(run)):
        raise InputError(f"the run {run_id} cannot serve look-ups in this way; {_INSTEAD}")
    with open_workspace(Path(record["cwd"])) as workspace:
        inputs = inputs_for_question(workspace, review, run)
        yield lookup_server(inputs), inputs.code.mask


@contextmanager
def _open_document(run_id: str, record: dict[str, Any]) -> Iterator[tuple[LookupServer, Masker]]:
    # The parsers of documents are slow to load.
    from decisis._documents.inputs import open_inputs
    from decisis._documents.options import DocumentOptions
    from decisis._documents.reviewer import DocumentReviewer

    with reading_record(run_id):
        options = DocumentOptions.load(record)
    with open_inputs(options, Run(options.model_options, run_id)) as inputs:
        if inputs.has_changed_while_waiting:
            raise InputError(f"the document has changed since the request was made; {_INSTEAD}")
        yield DocumentReviewer(inputs).server, inputs.run.mask
