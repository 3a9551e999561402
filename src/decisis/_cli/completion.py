"""`decisis completion`."""

import click
from click import shell_completion as shells

from decisis._cli.output import emit


class _OrFiles(shells.ShellComplete):
    """Click offers files only for its own path types, and most of our paths are plain text, as they may be `-`."""

    def get_completions(self, args: list[str], incomplete: str) -> list[shells.CompletionItem]:
        found = super().get_completions(args, incomplete)
        if found or not args or incomplete.startswith("-"):
            return found
        return [shells.CompletionItem(incomplete, type="file")]


@shells.add_completion_class
class _Bash(_OrFiles, shells.BashComplete):
    pass


@shells.add_completion_class
class _Zsh(_OrFiles, shells.ZshComplete):
    pass


@shells.add_completion_class
class _Fish(_OrFiles, shells.FishComplete):
    pass


_SHELLS: dict[str, type[shells.ShellComplete]] = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the completion script for bash, zsh or fish.

    \b
    ~/.bashrc:                   eval "$(decisis completion bash)"
    ~/.zshrc, after compinit:    eval "$(decisis completion zsh)"
    ~/.config/fish/config.fish:  decisis completion fish | source
    """
    emit(_SHELLS[shell](ctx.find_root().command, {}, "decisis", "_DECISIS_COMPLETE").source() + "\n")
