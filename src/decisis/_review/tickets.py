"""The tickets of a change that is no pull request: those that its branch, its commits and `--context` name."""

import re
from dataclasses import replace

from decisis._core.ci import is_in_ci
from decisis._core.masking.masker import Masker, masked_name
from decisis._repo.targets import TargetKind
from decisis._repo.workspace import Workspace
from decisis._review.inputs import ReviewInputs
from decisis._tickets.keys import mentions_in, mentions_in_branch
from decisis._tickets.sites import ticket_sites

_IN_CI = "in CI, only `--pr` can tell whether the author has write access; see `any_author` in docs/tickets.md"


def with_tickets(inputs: ReviewInputs, workspace: Workspace) -> ReviewInputs:
    if not (sites := ticket_sites()) or not inputs.change.files:
        return inputs
    from decisis._tickets.reading import read_tickets  # It loads an HTTP client.

    mentions = [*mentions_in_branch(masked_name(_branch(inputs, workspace))), *mentions_in(inputs.change.description)]
    # Not the run's own masker: `resume` has these texts only masked, and must number the other secrets alike.
    tickets = read_tickets(sites, mentions, Masker(thorough=True), lambda: _IN_CI if is_in_ci() else "")
    is_published = inputs.options.is_published or is_in_ci()
    return replace(inputs, options=replace(inputs.options, tickets=tickets, is_published=is_published))


def _branch(inputs: ReviewInputs, workspace: Workspace) -> str:
    """The one whose tip is reviewed."""
    target = inputs.change.target
    if target.kind is TargetKind.PATCH:
        return ""
    if target.is_local:
        return workspace.git.branch()
    last = re.split(r"\.{2,3}", inputs.options.target.range)[-1].removesuffix("^!") or "HEAD"
    return workspace.git.text("rev-parse", "--symbolic-full-name", last, ok=(0, 1, 128))
