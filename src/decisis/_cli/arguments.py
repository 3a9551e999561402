"""Options that several commands share, and reading their values."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from decisis._core.depth import Depth, Effort
from decisis._core.errors import InputError
from decisis._core.globs import Globs
from decisis._core.severity import Severity
from decisis._repo.limits import MOST_BYTES
from decisis._repo.targets import Target, TargetKind
from decisis._repo.words import with_words

F = TypeVar("F", bound=Callable[..., Any])
SEVERITIES = ("must_fix", "should_fix", "minor", "nit", "note")
FAIL_ON = click.Choice([*SEVERITIES, "never"])
DEPTHS = click.Choice([depth.value for depth in Depth])
EFFORTS = click.Choice([effort.value for effort in Effort])


class CommandWithPaths(click.Command):
    """Click drops `--`, which tells paths from revisions. What follows it comes as the parameter `after_dashes`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else None
        rest = super().parse_args(ctx, args[:end])
        ctx.params["after_dashes"] = None if end is None else args[end + 1 :]
        return rest


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options as one decorator."""

    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def format_options(*formats: str) -> Callable[[F], F]:
    choice = click.Choice(formats)
    return together(
        click.option("--format", "form", type=choice, help="[default: text on a terminal, else markdown]"),
        click.option("-o", "--output", metavar="FILE", help="Write the report here, not to stdout."),
    )


def max_tokens_option(meaning: str = "Start no call that would pass this.", **more: Any) -> Callable[[F], F]:
    return click.option("--max-tokens", metavar="N", type=click.IntRange(min=1), help=meaning, **more)


def timeout_option(meaning: str = "For one call.", default: float | None = 1200) -> Callable[[F], F]:
    seconds = click.FloatRange(0, 86_400, min_open=True)
    return click.option("--timeout", metavar="S", type=seconds, default=default, help=meaning)


target_options = together(
    click.option("--staged", is_flag=True, help="What is staged; if nothing is, as --working."),
    click.option("--working", is_flag=True, help="All that is uncommitted, untracked files too."),
    click.option("--branch", is_flag=True, help="All since the merge base with the default branch."),
    click.option("--range", "ranges", metavar="A..B", multiple=True, help="Commits, as A..B or A...B."),
    click.option("--patch", "patches", metavar="FILE|-", multiple=True, help="A patch file, or stdin."),
    click.option(
        "--pr",
        "pulls",
        metavar="N|URL",
        multiple=True,
        help="A pull request on GitHub or Gitea, or a merge request on GitLab.",
    ),
    click.option("--base", metavar="REV", help="What a branch is compared with, or a patch applies to."),
    click.option("--files", metavar="GLOB,GLOB", multiple=True, help="Only the paths that match."),
    click.option("--depth", type=DEPTHS, help="At most 5, 12 or 25 documents.  [default: standard]"),
)
posting_options = together(
    click.option(
        "--include",
        type=click.Choice(["confirmed", *SEVERITIES[:-1]]),
        default="confirmed",
        help="Post must_fix and confirmed should_fix findings, or all down to a severity. "
        "Only must_fix is inline.  [default: confirmed]",
    ),
    click.option("--request-changes", is_flag=True, help="Block the pull request while a must_fix is open."),
)
_REPORT_FORMATS = ("text", "markdown", "html", "json", "sarif", "rdjson", "gitlab", "github")
context_options = format_options(*_REPORT_FORMATS)
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Show all: documents, files and dropped claims.")
report_options = together(format_options(*_REPORT_FORMATS, "quickfix"), verbose_option)
text_or_json_option = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
fail_on_option = click.option("--fail-on", type=FAIL_ON, help="Exit 1 on a finding this severe.  [default: never]")
no_cache_option = click.option("--no-cache", is_flag=True, help="Neither use nor keep cached answers.")
lens_option = click.option("--lens", multiple=True, type=click.Choice(["knowledge", "defects"]), help="[default: both]")
language_option = click.option(
    "--lang", "language", type=click.Choice(["en", "ja"]), default="en", help="The language of the findings."
)
verifier_option = click.option(
    "--verifier", metavar="SPEC", help="Who challenges the findings.  [default: another of the models]"
)


def threshold(fail_on: str | None) -> Severity | None:
    return Severity(fail_on) if fail_on and fail_on != "never" else None


def target_from(flags: Mapping[str, Any]) -> Target:
    ranges, patches, base = flags["ranges"], flags["patches"], flags["base"]
    kinds = [kind for kind in (TargetKind.STAGED, TargetKind.WORKING, TargetKind.BRANCH) if flags[kind]]
    for kind, values in (TargetKind.RANGE, ranges), (TargetKind.PATCH, patches), (TargetKind.PULL, flags["pulls"]):
        kinds += [kind] * len(values)
    if len(kinds) > 1:
        raise click.UsageError(f"Give one target, not {' and '.join(f'--{kind}' for kind in kinds)}.")
    patch = read_input(patches[0], "the patch", MOST_BYTES) if patches else b""
    target = Target(next(iter(kinds), TargetKind.AUTO), "".join(ranges), patch, base or "", Globs.of(flags["files"]))
    target = with_words(target, Path.cwd(), flags.get("words", ()), flags.get("after_dashes"))
    is_used = target.kind in (TargetKind.PATCH, TargetKind.BRANCH) or (target.kind is TargetKind.RANGE and not ranges)
    if base is not None and not is_used:
        raise click.UsageError("--base goes with --patch or --branch.")
    return target


def absolute(name: str | None) -> str | None:
    """For a path that is saved, since `resume` may be run from another folder."""
    return str(Path(name).absolute()) if name else None


def read_input(name: str, what: str, largest: int) -> bytes:
    """A file, or stdin for `-`."""
    try:
        if name == "-":
            data = sys.stdin.buffer.read(largest + 1)
        else:
            with Path(name).open("rb") as file:
                data = file.read(largest + 1)
    except OSError as error:
        raise InputError(f"cannot read {what} {name}: {error.strerror}") from None
    if len(data) > largest:
        raise InputError(f"{what} is larger than the limit of {largest >> 20} MB")
    return data
