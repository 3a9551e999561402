"""`decisis review`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decisis._cli.arguments import fail_on_option, report_options, target_from, target_options
from decisis._cli.output import check_destination, deliver, progress
from decisis._core.depth import Depth

if TYPE_CHECKING:
    from decisis._review.options import Options
    from decisis._review.runs import Run


@click.command()
@target_options
@click.option("--model", metavar="SPEC", help="anthropic:NAME, openai:NAME, ollama:NAME, cmd:COMMAND, host or none.")
@report_options
@fail_on_option
@click.option("--force", is_flag=True, help="Review a diff that is over the size limit, in parts.")
@click.option("--dry-run", is_flag=True, help="Show files, documents, requests and tokens; call no model.")
@click.option("--no-cache", is_flag=True, help="Neither use nor keep cached answers.")
@click.option("--no-write", is_flag=True, expose_value=False, help="Guarantee that the working tree is not written.")
@click.option(
    "--max-tokens", metavar="N", type=click.IntRange(min=1), help="Start no call that would pass this budget."
)
@click.option(
    "--timeout",
    metavar="S",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=1200,
    help="Seconds for one call.  [default: 1200]",
)
def review(
    depth: str | None,
    model: str | None,
    form: str | None,
    output: str | None,
    fail_on: str | None,
    force: bool,
    dry_run: bool,
    no_cache: bool,
    max_tokens: int | None,
    timeout: float,
    **target: Any,
) -> int:
    """Review a change against the repository's decisions.

    With no target, the first of --staged, --working and --branch that is not empty. With no model,
    only the checks run, and nothing leaves this machine.
    """
    from decisis._core.config import load_user_config
    from decisis._review.options import Options
    from decisis._review.runs import Run

    user = load_user_config()
    spec = model or next(iter(user.models), "none")
    options = Options(
        target=target_from(**target),
        depth=Depth(depth or Depth.STANDARD),
        model=None if spec == "none" else spec,
        force=force,
        dry_run=dry_run,
        use_cache=not no_cache,
        max_tokens=max_tokens,
        timeout=timeout,
        jobs=user.jobs,
    )
    patch_file = next((str(Path(name).absolute()) for name in target["patches"] if Path(name).is_file()), None)
    run = Run.new(format=form, output=output and str(Path(output).absolute()), fail_on=fail_on, patch_file=patch_file)
    return run_review(Path.cwd(), options, run)


def run_review(folder: Path, options: "Options", run: "Run") -> int:
    from decisis._core.finding import Severity
    from decisis._review import pipeline

    wanted = run.presentation
    check_destination(wanted.get("output"))
    with progress(in_logs=options.model not in (None, "host") and not options.dry_run) as show:
        report = pipeline.review(folder, options, run, show)
    deliver(report, wanted.get("format"), wanted.get("output"))
    fail_on = wanted.get("fail_on") or "never"
    return report.exit_code(None if fail_on == "never" else Severity(fail_on))
