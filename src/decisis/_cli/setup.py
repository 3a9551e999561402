"""`decisis doctor` and `mcp`: checking the set-up, and serving an agent."""

import sys
from pathlib import Path
from typing import Any

import click

from decisis._cli.arguments import max_tokens_option, text_or_json_option, timeout_option
from decisis._cli.models import models_from
from decisis._cli.output import print_result, progress, say
from decisis._core.errors import Exit, InputError
from decisis._core.extras import has_mcp, install_line
from decisis._upkeep.doctor import broken_checks, doctor, render


@click.command("doctor")
@click.option("--try", "tried", metavar="SPEC", multiple=True, help="Send this model one small request, with no code.")
@click.option("--online", is_flag=True, help="Try the token of each forge, and of Jira and Linear.")
@text_or_json_option
def doctor_command(tried: tuple[str, ...], online: bool, form: str) -> int:
    """Check the set-up, and say what to type next. Exit 1 if something is broken.

    It calls no model and contacts no host unless asked, and shows no variable's value.
    """
    if {"host", "none"} & set(tried):
        raise click.UsageError("--try needs a model that can answer by itself, not host or none.")
    with progress(in_logs=False) as show:
        show("Checking the set-up")
        checks = doctor(Path.cwd(), tried, online=online)
    print_result(render, checks, form)
    return Exit.FINDINGS if broken_checks(checks) else Exit.DONE


@click.command()
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The repository.  [default: the current folder]",
)
@click.option("--model", metavar="SPEC", multiple=True, help="Named as for `review`, but not host. Repeatable.")
@max_tokens_option("The budget of each call of a tool.")
@timeout_option("For one call of a model.", default=None)
@click.option("--prove", is_flag=True, help="Have the tool fix test each patch in a sandbox, as `fix --prove` does.")
@click.option("--lookups", is_flag=True, help="Serve only `decisis lookup`, as the tool look_up. It needs no extra.")
def mcp(folder: Path, prove: bool, lookups: bool, **flags: Any) -> None:
    """Serve a coding agent as an MCP server, over stdio.

    Its tools are decisions, review, fix, why and record. With no model, reviews run only the checks.
    An agent cannot name a model.
    """
    if lookups:
        from decisis._cli.lookup_tool import serve_over_stdio  # It loads pydantic and the pipeline.

        serve_over_stdio()
        return
    if not has_mcp():
        raise InputError(f"`decisis mcp` needs the `mcp` extra; in your clone of Decisis, run: {install_line('mcp')}")
    options = models_from(flags)
    if "host" in options.models:
        raise InputError("the model `host` would have the agent review its own work; give another --model, or none")
    from decisis._mcp.server import Tools, serve  # The SDK comes with the extra.

    if sys.stdin.isatty():
        say("decisis: waiting for an MCP client on stdin; add `decisis mcp` to your agent's servers. Ctrl-D ends this.")
    serve(Tools(folder, options.models, options.max_tokens, options.timeout, prove))
