"""The public functions. Each loads its pipeline when it is called, so that importing them stays cheap."""

import errno
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

from decisis._core import errors
from decisis._core.config import load_user_config
from decisis._core.depth import Depth
from decisis._core.masking.masker import masked
from decisis._core.text import encodable
from decisis._output.formats import Format
from decisis._run.run import ModelOptions, Run
from decisis.api import _arguments as arguments
from decisis.api._results import (
    Context,
    DocumentReview,
    Explanation,
    Fixes,
    InputError,
    Recorded,
    Review,
    read_context,
    read_explanation,
    read_fixes,
    read_recorded,
    read_review,
)

P = ParamSpec("P")
R = TypeVar("R")
_JSON = Format("json")
_LARGEST_INTENT = 2 * 2**20
_LARGEST_NOTE = 2**20


def _public(function: Callable[P, R]) -> Callable[P, R]:
    """Raises the public `InputError` for the private one, and lets the caller be inside an event loop."""

    @wraps(function)
    def call(*args: P.args, **options: P.kwargs) -> R:
        try:
            return _outside_any_loop(lambda: function(*args, **options))
        except errors.InputError as error:
            raise InputError(masked(str(error))) from None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                raise InputError("a path is too long for the file system") from None
            raise

    return call


@_public
def context(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    *,
    folder: str | os.PathLike[str] = ".",
    target: str = "auto",
    depth: Literal["quick", "standard", "deep"] = "standard",
) -> Context:
    """Rank the knowledge that bears on `paths`, which need not exist yet, or else on the change that `target` names.

    It uses no model and writes nothing.
    """
    from decisis._review.context_command import context_of_change, context_of_paths
    from decisis._review.report.formats import render

    cwd, names, change = (
        arguments.folder_at(folder),
        arguments.checked_texts(paths),
        arguments.target_from(target, None, None, ()),
    )
    how_deep = Depth(arguments.one_of("depth", depth, *Depth))
    if names and target != "auto":
        raise InputError("give paths or a target, not both")
    report = context_of_paths(cwd, names, change, how_deep) if names else context_of_change(cwd, change, how_deep)
    return read_context(render(report, _JSON))


@_public
def review(
    *,
    folder: str | os.PathLike[str] = ".",
    target: str = "auto",
    patch: str | bytes | None = None,
    base: str | None = None,
    files: str | Sequence[str] = (),
    against: str | os.PathLike[str] | None = None,
    intent: str = "",
    depth: Literal["quick", "standard", "deep"] | None = None,
    model: str | Sequence[str] | None = None,
    max_tokens: int | None = None,
    timeout: float | None = None,
    write: bool = False,
    progress: Callable[[str], object] | None = None,
) -> Review:
    """Review a change against the repository's decisions, and hunt its defects.

    `target` is "auto", "staged", "working", "branch", "A..B" or "A...B". `model` defaults to the user's own; with
    "none", only the checks run. A model that fails raises nothing: the status is "incomplete". `write` allows the
    ledger and the store to be updated.
    """
    from decisis._review import pipeline
    from decisis._review.latest import keep_for_fix
    from decisis._review.options import ReviewOptions
    from decisis._review.report.formats import render

    cwd, user = arguments.folder_at(folder), load_user_config()
    models = arguments.models_from(model, user.models)
    arguments.check_limits(max_tokens, timeout)
    arguments.check_size("the intent", len(intent), _LARGEST_INTENT)
    verifiers = arguments.models_from(user.verifier_for(models), ())
    options = ReviewOptions(
        target=arguments.target_from(target, patch, base, files),
        depth=None if depth is None else Depth(arguments.one_of("depth", depth, *Depth)),
        models=models,
        verifier=next(iter(verifiers), None),
        intent=intent and masked(encodable(intent), thorough=bool(models)),
        seeks_tickets=True,
        max_tokens=max_tokens,
        timeout=timeout or ReviewOptions.timeout,
        jobs=user.jobs,
        against=None if against is None else str(cwd / arguments.checked_text(against)),
        may_write_ledger=write,
        may_write_store=write,
    )
    report = pipeline.review(cwd, options, Run(options), _relay_to(progress))
    keep_for_fix(report, options)
    return read_review(render(report, _JSON), Review)


@_public
def fix(
    ids: str | Sequence[str] = (),
    *,
    folder: str | os.PathLike[str] = ".",
    dry_run: bool = False,
    prove: bool = False,
    keep_test: bool = False,
    model: str | None = None,
    max_tokens: int | None = None,
    timeout: float | None = None,
    progress: Callable[[str], object] | None = None,
) -> Fixes:
    """Apply the fixes of the latest review to the working tree: those of `ids`, or all that were confirmed.

    A model writes the patches that the review lacks. Each is tried on a copy first, and with `prove` it is tested in
    a sandbox. Nothing is committed, and with `dry_run` nothing is written.
    """
    from decisis._fixes import pipeline, report
    from decisis._fixes.result import FixOptions
    from decisis._review.options import ProveOptions

    if keep_test and not prove:
        raise InputError("keep_test needs prove")
    options = FixOptions(arguments.checked_texts(ids), dry_run, ProveOptions() if prove else None, keep_test)
    cwd, run = arguments.folder_at(folder), _run_of_one_model(model, max_tokens, timeout)
    return read_fixes(report.render(pipeline.fix(cwd, options, run, _relay_to(progress)), _JSON))


@_public
def review_document(
    path: str | os.PathLike[str],
    *,
    folder: str | os.PathLike[str] = ".",
    against: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    model: str | None = None,
    max_tokens: int | None = None,
    timeout: float | None = None,
    write: bool = False,
) -> DocumentReview:
    """Review a spec, a plan, an ADR or a feature's folder, for one round. With no model, only the gates run.

    Rounds are counted in the ledger, and so only with `write`.
    """
    from decisis._documents import feature, feature_report
    from decisis._documents.options import DocumentOptions
    from decisis._documents.pipeline import review_unattended
    from decisis._documents.report import render

    cwd = arguments.folder_at(folder)
    arguments.check_limits(max_tokens, timeout)
    options = DocumentOptions(
        file=str(cwd / arguments.checked_text(path)),
        against=tuple(str(cwd / name) for name in arguments.checked_texts(against)),
        model=next(iter(arguments.models_from(model, load_user_config().models[:1])), None),
        max_tokens=max_tokens,
        timeout=timeout,
        writes=write,
    )
    run = Run(options.model_options)
    if feature.is_of_a_feature(options):
        return read_review(feature_report.render(feature.review_feature(options, run), _JSON), DocumentReview)
    return read_review(render(review_unattended(options, run), _JSON), DocumentReview)


@_public
def why(
    question: str,
    *,
    folder: str | os.PathLike[str] = ".",
    model: str | None = None,
    max_tokens: int | None = None,
    timeout: float | None = None,
    write: bool = False,
) -> Explanation:
    """Find the sources that answer a question in words, or that explain a "PATH[:LINE]".

    A model adds claims, each backed by a quote. `write` allows the store's log.
    """
    from decisis._upkeep.why import report, why

    cwd, run = arguments.folder_at(folder), _run_of_one_model(model, max_tokens, timeout)
    found = why(cwd, arguments.checked_text(question), run, write=write)
    return read_explanation(report.render(found, _JSON))


@_public
def record(
    text: str,
    *,
    folder: str | os.PathLike[str] = ".",
    kind: Literal["decision", "convention", "lesson", "fact", "runbook"] = "decision",
    title: str = "",
    why: str = "",
    consequences: str = "",
    sources: str | Sequence[str] = (),
    triggers: str | Sequence[str] = (),
    adr: bool = False,
    supersedes: str | os.PathLike[str] | Sequence[str] | None = None,
    beside: str | os.PathLike[str] | Sequence[str] = (),
    force: bool = False,
) -> Recorded:
    """Save a decision, a convention or a lesson in the store, which is made if there is none.

    A source is "pr:42", "issue:7", "commit:REV", "incident:NAME", "PATH[:LINE]" or a URL. If the text may reverse
    something in force, the action is "conflict" and nothing is saved. Name each of the `conflicts` in `supersedes` if
    the text replaces it, or in `beside` if both hold.
    """
    from decisis._knowledge.document import KnowledgeKind
    from decisis._upkeep.record import record, render
    from decisis._upkeep.record.note import Note

    arguments.check_size("the text", len(text + title + why + consequences), _LARGEST_NOTE)
    note = Note(
        encodable(text),
        KnowledgeKind(arguments.one_of("kind", kind, "decision", "convention", "lesson", "fact", "runbook")),
        title=encodable(title),
        why=encodable(why),
        consequences=encodable(consequences),
        trigger=tuple(filter(None, map(str.strip, arguments.checked_texts(triggers)))),
        as_adr=adr,
        supersedes=arguments.checked_texts(supersedes or ()),
        beside=arguments.checked_texts(beside),
        is_forced=force,
    )
    recorded = record(arguments.folder_at(folder), note, arguments.checked_texts(sources))
    return read_recorded(render(recorded, _JSON))


def _run_of_one_model(model: str | None, max_tokens: int | None, timeout: float | None) -> Run:
    user = load_user_config()
    arguments.check_limits(max_tokens, timeout)
    models = arguments.models_from(model, user.models[:1])[:1]
    run = Run(
        ModelOptions(models=models, max_tokens=max_tokens, timeout=timeout or ModelOptions.timeout, jobs=user.jobs)
    )
    run.check_model()
    return run


def _relay_to(progress: Callable[[str], object] | None) -> Callable[[object, str], None]:
    def relay(_stage: object, message: str) -> None:
        if progress and message:
            progress(message)

    return relay


def _outside_any_loop(work: Callable[[], R]) -> R:
    """Models are asked in a loop of their own, and a thread has room for one.

    Otherwise the work stays in the caller's thread, where Ctrl-C reaches it and ends its child processes.
    """
    if not _is_loop_running():
        return work()
    with ThreadPoolExecutor(1, "decisis") as pool:
        return pool.submit(work).result()


def _is_loop_running() -> bool:
    if not (asyncio := sys.modules.get("asyncio")):  # A run with no model must not load it.
        return False
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
