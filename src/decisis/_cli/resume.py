"""`decisis resume`."""

from dataclasses import replace

import click

from decisis._cli.arguments import absolute, fail_on_option, read_input, report_options
from decisis._cli.conduct import conduct
from decisis._core.errors import InputError


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("--patch", metavar="FILE|-", help="The run's patch again; needed only if it held a secret.")
@report_options
@fail_on_option
def resume(run_id: str, patch: str | None, form: str | None, output: str | None, fail_on: str | None) -> int:
    """Go on with a run of --model host, with the options that it had."""
    from decisis._repo.limits import MOST_BYTES
    from decisis._repo.targets import Kind
    from decisis._review.runs import load_run, with_patch

    run, folder, options, has_patch = load_run(run_id)
    if not folder.is_dir():
        raise InputError(f"the run was started in {folder}, which is gone")
    if options.target.kind is Kind.PATCH and not has_patch:
        if not (name := patch or run.presentation.get("patch_file")):
            raise InputError(
                f"the patch held a secret and was not stored; give it again: decisis resume {run_id} --patch FILE"
            )
        options = with_patch(options, read_input(name, "the patch", MOST_BYTES))
    given = {"format": form, "output": absolute(output), "fail_on": fail_on}
    presentation = {**run.presentation, **{key: value for key, value in given.items() if value}}
    return conduct(folder, options, replace(run, presentation=presentation))
