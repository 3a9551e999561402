"""What the commands share that may ask one model: its options, and `resume` for the host."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from decisis._cli.arguments import F, together

if TYPE_CHECKING:
    from decisis._models.asker import Asker
    from decisis._review.runs import Run


class Invocation(NamedTuple):
    args: list[str]
    resumes: str | None = None


class Asking(NamedTuple):
    run: "Run"
    asker: "Asker | None"
    """None if no model is named."""


def model_options(command: F) -> F:
    return together(
        click.option("--model", metavar="SPEC", help="Named as for `review`."),
        click.option(
            "--max-tokens", metavar="N", type=click.IntRange(min=1), help="Start no call that would pass this."
        ),
        click.option(
            "--timeout",
            metavar="S",
            type=click.FloatRange(0, 86_400, min_open=True),
            default=1200,
            help="For one call.",
        ),
        click.option("--no-cache", is_flag=True, help="Neither use nor keep cached answers."),
    )(command)


@contextmanager
def asking(flags: Mapping[str, Any]) -> Iterator[Asking]:
    """If requests are pending at the end, `resume` can run the same command line again."""
    from decisis._core.config import load_user_config
    from decisis._core.masking import Masker
    from decisis._review.runs import Run

    invocation: Invocation = click.get_current_context().obj
    run, user = Run(invocation.resumes) if invocation.resumes else Run.new(), load_user_config()
    spec = flags["model"] or next(iter(user.models), "none")
    if spec == "none":
        yield Asking(run, None)
        return
    from decisis._models.asker import Asker

    use_cache = not flags["no_cache"]
    with closing(Asker(spec, run.folder, use_cache, flags["max_tokens"], flags["timeout"], user.jobs)) as asker:
        yield Asking(run, asker)
        if asker.pending:
            args = [*map(Masker(thorough=True), invocation.args), *([] if flags["model"] else ["--model", spec])]
            run.store({"command": "again", "cwd": str(Path.cwd()), "args": args, "use_cache": use_cache})
