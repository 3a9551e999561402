"""Writes docs/commands.md from the commands themselves. A test fails when the page is out of date."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from decisis._cli.main import cli

_HEAD = """\
# Commands

<!-- Made by `make docs`. Edit the commands' help, not this page. -->

Every command takes `-h` or `--help`. The [exit codes](reviewing.md#exit-codes) are the same for all.
"""


def page() -> str:
    commands = list(_below(click.Context(cli, info_name="decisis")))
    index = [
        f"| [`{_name(context)}`](#{_name(context).replace(' ', '-')}) | {_cell(_paragraphs(context)[0])} |"
        for context in commands
    ]
    return "\n".join([_HEAD, "| Command | Does |", "|---|---|", *index, "", *map(_section, commands)])


def _below(parent: click.Context) -> Iterator[click.Context]:
    if isinstance(parent.command, click.Group):
        for name, command in sorted(parent.command.commands.items()):
            if not command.hidden:
                yield (context := click.Context(command, parent, info_name=name))
                yield from _below(context)


def _section(context: click.Context) -> str:
    usage = " ".join(["decisis", _name(context), *context.command.collect_usage_pieces(context)])
    options = [option.get_help_record(context) for option in context.command.params if isinstance(option, click.Option)]
    rows = [f"| `{_cell(flags)}` | {_cell(_escaped(meaning))} |" for flags, meaning in filter(None, options)]
    table = ["\n".join(["| Option | Meaning |", "|---|---|", *rows])] if rows else []
    return "\n\n".join([f"## {_name(context)}", f"```text\n{usage}\n```", *_paragraphs(context), *table]) + "\n"


def _name(context: click.Context) -> str:
    return " ".join([_name(context.parent), context.info_name or ""]).strip() if context.parent else ""


def _paragraphs(context: click.Context) -> list[str]:
    """Click's mark for a paragraph that must not be wrapped, a backspace, becomes a fence."""
    return [
        f"```text\n{inspect.cleandoc(text[1:])}\n```" if text.startswith("\b") else _escaped(" ".join(text.split()))
        for text in inspect.cleandoc(context.command.help or "").split("\n\n")
    ]


def _escaped(text: str) -> str:
    parts = text.split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", r"\*") for part in parts[::2]]
    return "`".join(parts)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8")
