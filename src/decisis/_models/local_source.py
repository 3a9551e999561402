"""Which file `local:SPEC` means. Nothing is loaded or downloaded here."""

import re
from pathlib import Path
from typing import NamedTuple

from decisis._core.errors import InputError
from decisis._core.text import clip, squeeze

DEFAULT = "unsloth/Qwen3.5-9B-GGUF/Qwen3.5-9B-Q4_K_M.gguf"
_ON_THE_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.gguf)", re.ASCII)


class Source(NamedTuple):
    location: tuple[str] | tuple[str, str]
    """A path, or a repository and the name of a file that is still to be downloaded from it."""
    version: str


def find(spec: str) -> Source:
    # The shape alone decides. Otherwise the change under review could put a file of its own in the model's place.
    if on_the_hub := _ON_THE_HUB.fullmatch(spec or DEFAULT):
        return _on_the_hub(on_the_hub[1], on_the_hub[2])
    try:
        return _on_disk(Path(spec).expanduser())
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"cannot read the model {spec}: {getattr(error, 'strerror', error)}; "
            "give the path of a .gguf file, or OWNER/REPO/FILE.gguf on Hugging Face"
        ) from None


def _on_disk(path: Path) -> Source:
    facts = path.stat()
    if not _is_gguf(path):
        raise InputError(f"{path} is not a GGUF file; --model local needs a model in llama.cpp's format")
    # Hashing gigabytes would take longer than a whole run from the cache.
    return Source((str(path.absolute()),), f"{path.resolve()}:{facts.st_size}:{facts.st_mtime_ns}")


def _is_gguf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"


def _on_the_hub(repository: str, name: str) -> Source:
    """The version is the repository's commit, which is the same before the download and after it."""
    import huggingface_hub as hub

    spec = f"{repository}/{name}"
    try:
        if isinstance(path := hub.try_to_load_from_cache(repository, name), str):
            commit = Path(path).parents[name.count("/")].name
            return Source((path,), f"{spec}@{commit}")
        metadata = hub.get_hf_file_metadata(hub.hf_hub_url(repository, name))
    except Exception as error:  # noqa: BLE001 - The client lets the errors of its HTTP library through.
        raise InputError(
            f"cannot get {spec} from Hugging Face ({clip(squeeze(str(error)), 200)}); if it is a path, start it with ./"
        ) from None
    return Source((repository, name), f"{spec}@{metadata.commit_hash}")
