"""`decisis review`, and `context`, which stops at the ranking."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decisis._cli.arguments import (
    EFFORTS,
    CommandWithPaths,
    absolute,
    context_options,
    fail_on_option,
    language_option,
    lens_option,
    max_tokens_option,
    no_cache_option,
    read_input,
    report_options,
    target_from,
    target_options,
    threshold,
    timeout_option,
    verifier_option,
)
from decisis._cli.destination import check_destination
from decisis._cli.models import models_from, preload
from decisis._cli.output import announce_wait, output_format, print_output, progress, say, warn
from decisis._cli.proving import prove_options, proving_from
from decisis._core.ci import is_in_ci
from decisis._core.depth import Depth, Effort
from decisis._core.errors import InputError, disk_fault
from decisis._core.masking.masker import Masker
from decisis._core.text import decode_prose
from decisis._findings.finding import Lens
from decisis._repo.targets import TargetKind
from decisis._review import pipeline
from decisis._review.context_command import context_of_change, context_of_paths
from decisis._review.latest import keep_for_fix
from decisis._review.options import ReviewOptions
from decisis._review.report.formats import FOR_CI, notes_for_stderr, render
from decisis._review.result import FolderPhase, Report
from decisis._review.tool_results import read_sarif
from decisis._run.run import Run, prune_runs

if TYPE_CHECKING:
    from decisis._review.run_folder.folder import RunFolder

VERBOSE = {"verbose": "yes"}
"""`-v`, in a run's presentation."""
_LARGEST_CONTEXT = 2 * 2**20
_LARGEST_SARIF = 50 * 2**20


@click.command(cls=CommandWithPaths)
@click.argument("words", metavar="[REVISION] [--] [PATH]...", nargs=-1, type=click.Path())
@target_options
@click.option("--deep", is_flag=True, help="As --depth deep.")
@click.option("--standard", is_flag=True, help="As --depth standard, even for sensitive paths.")
@lens_option
@click.option(
    "--model",
    metavar="SPEC",
    multiple=True,
    help="claude, codex, anthropic:NAME, openai:NAME, ollama:NAME, local, cmd:COMMAND, host or none. Repeatable.",
)
@verifier_option
@click.option("--effort", type=EFFORTS, help="[default: rises with depth]")
@click.option("--against", metavar="SPEC", help="A spec, or its plan: its requirements are rules, and are traced.")
@click.option("--ledger", metavar="FILE", help="Keep the findings here.  [default: the branch's own ledger]")
@click.option("--context", metavar="FILE", help="A ticket or a note on the change's intent.")
@click.option("--evidence", metavar="FILE.sarif", multiple=True, help="A linter's results, to corroborate findings.")
@prove_options("Test each serious defect in a sandbox, and re-run the ledger's tests.")
@language_option
@report_options
@click.option("--out", metavar="DIR", help="Write the run folder here.")
@fail_on_option
@click.option("--force", is_flag=True, help="Review a diff that is over the size limit, in parts.")
@click.option("--dry-run", is_flag=True, help="Show files, documents, requests and tokens; call no model.")
@no_cache_option
@click.option("--no-write", is_flag=True, help="Write neither the ledger nor the store.")
@max_tokens_option()
@timeout_option()
def review(form: str | None, output: str | None, out: str | None, fail_on: str | None, **flags: Any) -> int:
    """Review a change against the repository's decisions, and hunt its defects.

    REVISION is one commit, A..B, A...B, or a branch: its commits since the default branch. The default
    branch itself means your work since it. With no target, the first of --staged, --working and --branch
    that is not empty. PATHs narrow any target. With no model, only the checks run, and nothing leaves this machine.
    """
    patch_file = next((absolute(name) for name in flags["patches"] if Path(name).is_file()), None)
    folder, options = Path.cwd(), review_options_from(flags)
    presentation = {"format": form, "output": absolute(output), "out": absolute(out), "fail_on": fail_on}
    verbosity = VERBOSE if flags["verbose"] else {}
    run = Run(options, presentation=presentation | verbosity | {"patch_file": patch_file})
    inputs = list(filter(None, [*flags["patches"], flags["context"], *flags["evidence"], flags["ledger"]]))
    check_destination(output, *inputs, reads_untracked=options.target.is_local)
    if out:
        _check_run_folder(Path(out), inputs)
    if flags["pulls"]:
        from decisis._pulls.prepare import prepare_review  # It loads an HTTP client.

        folder, options = prepare_review(folder, flags["pulls"][0], options, run, announce_wait)
        if options.models and not options.dry_run:
            say(f"decisis: the diff, text and comments of {options.target.label} go to the model, with secrets masked")
    return run_and_print(folder, options, run)


@click.command()
@click.argument("paths", nargs=-1)
@target_options
@context_options
def context(paths: tuple[str, ...], depth: str | None, form: str | None, output: str | None, **flags: Any) -> int:
    """Rank the knowledge that bears on a change or on PATHS.

    The paths need not exist yet, so this can be asked before the code is written. No model is used.
    """
    target, knowledge_depth = target_from(flags), Depth(depth or Depth.STANDARD)
    check_destination(output, *flags["patches"], reads_untracked=target.is_local)
    if paths and target.kind is not TargetKind.AUTO:
        raise click.UsageError(f"Give paths or --{target.kind}, not both; --files narrows a target.")
    folder = Path.cwd()
    if flags["pulls"]:
        from decisis._pulls.prepare import fetch_target  # It loads an HTTP client.

        folder, target = fetch_target(folder, flags["pulls"][0], target, announce_wait)
    report = (
        context_of_paths(folder, paths, target, knowledge_depth)
        if paths
        else context_of_change(folder, target, knowledge_depth)
    )
    print_report(report, form, output)
    return report.status.exit_code()


def review_options_from(flags: dict[str, Any]) -> ReviewOptions:
    models = models_from(flags)
    preload(
        models, "decisis._review.stages.challenge", "decisis._review.stages.hunt", "decisis._review.run_folder.folder"
    )
    # A masker numbers the secrets that it replaces. `resume` has these texts only masked, so if the run's own masker
    # saw them here, the diff's secrets would get other numbers then, and the requests would differ.
    mask = Masker(thorough=bool(models.models))
    intent = read_input(flags["context"], "the context", _LARGEST_CONTEXT) if flags["context"] else b""
    logs = ((read_input(name, "the evidence", _LARGEST_SARIF), name) for name in flags["evidence"])
    return ReviewOptions(
        **vars(models),
        target=target_from(flags),
        depth=_depth(flags),
        lenses=tuple(lens for lens in Lens if lens in flags["lens"] or not flags["lens"]),
        effort=flags["effort"] and Effort(flags["effort"]),
        language=flags["language"],
        intent=mask(decode_prose(intent)) if intent else "",
        seeks_tickets=True,
        tool_results=tuple(result for log in logs for result in read_sarif(*log, mask)),
        force=flags["force"],
        dry_run=flags["dry_run"],
        against=absolute(flags["against"]),
        ledger=absolute(flags["ledger"]),
        may_write_ledger=not flags["no_write"],
        may_write_store=not flags["no_write"],
        prove=proving_from(flags),
    )


def run_and_print(cwd: Path, options: ReviewOptions, run: Run) -> int:
    """The pipeline, then its run folder, then its report. `resume` comes in here too."""
    presentation = run.presentation
    inputs = (presentation.get("patch_file"), options.against, options.ledger)
    check_destination(presentation.get("output"), *inputs, reads_untracked=options.target.is_local)
    fail_on = threshold(presentation.get("fail_on"))
    if is_in_ci() or output_format(presentation.get("format"), presentation.get("output")).name in FOR_CI:
        options = replace(options, is_published=True)
    with _start_run_folder(options, run) or nullcontext() as folder:
        with _progress(options, folder) as on_progress:
            report = pipeline.review(cwd, options, run, on_progress)
        if folder:
            report = folder.finish(report, report.exit_code(fail_on))
        if options.pull and options.ledger and not options.dry_run:
            from decisis._pulls.outbox import fill_outbox

            fill_outbox(run, report, options)
        keep_for_fix(report, options)
        print_report(report, presentation.get("format"), presentation.get("output"), "verbose" in presentation)
    return report.exit_code(fail_on)


def print_report(report: Report, form: str | None, output: str | None, is_verbose: bool = False) -> None:
    chosen = output_format(form, output)._replace(is_verbose=is_verbose)
    for note in notes_for_stderr(report, chosen):
        say(note)
    print_output(render(report, chosen), output)


@contextmanager
def _progress(options: ReviewOptions, folder: "RunFolder | None") -> Iterator[Callable[[FolderPhase, str], None]]:
    is_slow = bool(set(options.models) - {"host"}) and not options.dry_run
    with progress(in_logs=is_slow) as show:

        def on_progress(stage: FolderPhase, message: str) -> None:
            if folder:
                with suppress(OSError):  # `finish` reports it, beside the findings.
                    folder.enter(stage)
            if message:
                show(message)

        yield on_progress


def _start_run_folder(options: ReviewOptions, run: Run) -> "RunFolder | None":
    """A run with no model has a folder only if one is asked for: the imports would double its time."""
    out = run.presentation.get("out")
    if options.dry_run or not (out or options.models or options.pull):
        return None
    from decisis._review.run_folder.folder import RunFolder

    folder = RunFolder(Path(out) if out else run.folder)
    try:
        prune_runs()
        folder.start()
    except OSError as error:
        problem = f"cannot write the run folder {folder.path}: {error.strerror}"
        if out:
            raise InputError(problem) from None
        if disk_fault(error):
            return folder  # The review goes on, and is incomplete unless there is room by its end.
        warn(problem)
        return None
    return folder


def _check_run_folder(out: Path, inputs: list[str]) -> None:
    from decisis._review.run_folder.folder import ARTIFACTS

    written = {(out / name).resolve() for name in ARTIFACTS}
    if name := next((name for name in inputs if Path(name).resolve() in written), None):
        raise InputError(f"the run folder would overwrite {name}, which this run reads; choose another --out")


def _depth(flags: dict[str, Any]) -> Depth | None:
    asked = {flags["depth"], flags["deep"] and "deep", flags["standard"] and "standard"} - {None, False}
    if len(asked) > 1:
        raise click.UsageError(f"Give one depth, not {' and '.join(sorted(asked))}.")
    return Depth(asked.pop()) if asked else None
