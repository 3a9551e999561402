"""From `--model SPEC` to a back end. Decisis never picks one by itself."""

from pathlib import Path

from decisis._core.errors import InputError
from decisis._models.command import CommandModel
from decisis._models.host import HostModel
from decisis._models.protocol import Model
from decisis._models.providers import ProviderModel


def open_model(spec: str, run_folder: Path) -> Model:
    backend, colon, rest = spec.partition(":")
    if spec == "host":
        return HostModel(run_folder)
    if backend == "cmd":
        return CommandModel(rest)
    if colon and rest:
        return ProviderModel(backend, rest)
    raise InputError(f"unknown model {spec!r}; use anthropic:NAME, openai:NAME, ollama:NAME, cmd:COMMAND, host or none")
