"""Asking a model about a finding. An answer keeps only the points whose quotes are really there."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from decisis._core.files import store
from decisis._core.text import encodable
from decisis._fixes.copy import Copy
from decisis._models.protocol import NoAnswerError
from decisis._models.roles.explain import EXPLAIN
from decisis._models.sections import section
from decisis._repo.workspace import Workspace, open_workspace
from decisis._review.inputs import ReviewInputs, inputs_of
from decisis._review.latest import SavedReview
from decisis._review.points import checked_points
from decisis._review.requests.about import request_about
from decisis._review.result import Progress
from decisis._review.stage_context import open_context
from decisis._run.run import Run, reading_record
from decisis._upkeep.show.result import ShownFinding

_REVIEW_FILE = "show.json"
_MOST_POINTS = 8


def ask(
    folder: Path, review: SavedReview, shown: ShownFinding, question: str, run: Run, progress: Progress
) -> ShownFinding:
    with open_workspace(folder) as workspace:
        inputs = inputs_for_question(workspace, review, run)
        shown = replace(shown, question=inputs.code.mask(encodable(question)), run=run.id, usage=run.usage)
        with open_context(inputs, run, progress) as context:
            request = request_about(shown.finding, inputs.change.readable, inputs, context.surroundings)
            request += section("QUESTION", shown.question)
            paths = list(dict.fromkeys(place.anchor.path for place in shown.finding.places))
            try:
                points = context.wait_for(context.ask(context.first_model, EXPLAIN, request, paths)).answer.points
            except NoAnswerError as error:
                if run.pending:
                    store(run.folder / _REVIEW_FILE, json.dumps(asdict(review)))
                failures = () if run.pending else (f"{context.first_model.label} answering: {error}",)
                return replace(shown, status=run.status(True), failures=failures, pending=run.pending)
        checked = checked_points(points := points[:_MOST_POINTS], inputs)
        return replace(shown, answer=checked, dropped=len(points) - len(checked))


def review_asked_about(run: Run) -> SavedReview | None:
    """A run that waits for the host keeps to its own, though a later review was made."""
    if not (file := run.folder / _REVIEW_FILE).exists():
        return None
    with reading_record(run.id):
        return TypeAdapter(SavedReview).validate_python(json.loads(file.read_bytes()))


def inputs_for_question(workspace: Workspace, review: SavedReview, run: Run) -> ReviewInputs:
    """The commits that were reviewed, or else the change as it now is in the working tree."""
    copy = Copy.of(workspace, review, run)
    if not (review.head_commit and workspace.git.commit(review.head_commit)):
        return copy.inputs
    assert copy.target.merged
    head = workspace.tree(review.head_commit)
    target = replace(
        copy.target,
        base=workspace.tree(review.base_commit),
        head=head,
        head_commit=review.head_commit,
        merged=(copy.target.merged[0], head),
    )
    return inputs_of(workspace, copy.options, target, copy.files.mask)
