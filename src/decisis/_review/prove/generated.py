"""The files that git ignores and a build has made, without which the project's code would not load.

People also keep their secrets in ignored source files. So a file must show that it is generated, and hold none
but what the tracked code, which the sandbox has anyway, holds too.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from decisis._core.masking.secrets import find_secrets, is_secret_file
from decisis._core.text import decode
from decisis._repo.git import Git
from decisis._repo.languages import family_of, is_code, suffix_of
from decisis._repo.tree import Tree
from decisis._review.prove.runners.runner import ProjectFolder, upwards
from decisis._review.prove.sandbox import MB

_MOST_PER_FOLDER = 5000
_MOST_SOUGHT = 20
_MOST_TEXT, _LARGEST_TEXT, _LARGEST_LIBRARY = 64 * MB, 8 * MB, 200 * MB
_NOT_ENTERED = re.compile(
    r"node_modules|target|vendor|__pycache__|site-packages|coverage|htmlcov|\.(?!svelte-kit$|nuxt$).*"
)
_OUTPUT_FOLDERS = ("dist", "lib", "build", "out", "esm", "cjs", "es", ".svelte-kit", ".nuxt")
_BY_NAME = re.compile(
    r"(?:^|/)(?:_\w+\.pyi?|(?:scm_|git_?)?version\.\w+|build_?info\.\w+)$|_pb2(?:_grpc)?\.|\.pb(?:\.gw)?\."
    r"|(?:^|[/._-])(?:gen|generated|autogen)[/._-]",
    re.IGNORECASE,
)
_METADATA = re.compile(r"(?:^|/)Cargo\.lock$|\.egg-info/(?:PKG-INFO|entry_points\.txt|top_level\.txt)$")
_BY_HEADER = re.compile(r"generated (?:by|from|with|file|code)|(?:auto-?|@|ly )generated|do not edit", re.IGNORECASE)
_FOR_SECRETS = re.compile(
    r"secret|credential|passw|private|(?:^|[._-])(?:(?:api_?)?keys?|env(?:ironment)?|local|settings)[._-]|^config\.",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"conf|token|auth|key|cred", re.IGNORECASE)
"""With such a word in its name, only its header can show that a file is generated."""
_FAMILIES = ("python", "javascript", "go", "rust", "c", "css")


def generated_files(project: ProjectFolder) -> dict[str, Path]:
    """By their paths in the repository. Both sides of the change get the same."""
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    found, room = {}, _MOST_TEXT
    for top in sorted(Git(project.root).names(*ignored), key=lambda name: (name.endswith("/"), name)):
        for path in islice(_files_in(project, top), _MOST_PER_FOLDER):
            if path in found or project.base.has(path) or project.head.has(path) or is_secret_file(path):
                continue
            with suppress(OSError):
                size = (place := project.root / path).stat().st_size
                if suffix_of(path) in (".so", ".node"):
                    if size <= _LARGEST_LIBRARY and _is_beside_source(path, project):
                        found[path] = place
                elif size <= min(room, _LARGEST_TEXT) and _is_generated_source(path, project):
                    found[path], room = place, room - size
    return found


def _files_in(project: ProjectFolder, top: str) -> Iterator[str]:
    """With no link on the way, and none from another repository or an environment."""
    root, untracked = project.root, (folder for folder in upwards(top)[:-1] if not project.base.has_folder(folder))
    if (
        any(_NOT_ENTERED.fullmatch(posixpath.basename(each)) for each in untracked)
        or (root / top).resolve() != root / top
    ):
        return
    if (root / top).is_file():
        yield top
    for folder, folders, names in os.walk(root / top):
        is_foreign = {".git", "pyvenv.cfg", "conda-meta"} & {*folders, *names}
        folders[:] = [] if is_foreign else sorted(name for name in folders if not _NOT_ENTERED.fullmatch(name))
        places = (Path(folder, name) for name in sorted(names) if not is_foreign)
        yield from (each.relative_to(root).as_posix() for each in places if each.is_file() and not each.is_symlink())


def _is_beside_source(path: str, project: ProjectFolder) -> bool:
    return "/" not in path or project.base.has_folder(posixpath.dirname(path)) or _is_built_package(path, project)


def _is_built_package(path: str, project: ProjectFolder) -> bool:
    """The packages of a JavaScript workspace import one another's output."""
    outputs = (folder for folder in upwards(path) if posixpath.basename(folder) in _OUTPUT_FOLDERS)
    return any(posixpath.join(posixpath.dirname(folder), "package.json") in project.base for folder in outputs)


def _is_generated_source(path: str, project: ProjectFolder) -> bool:
    is_built, is_metadata, name = _is_built_package(path, project), _METADATA.search(path), posixpath.basename(path)
    if not (family_of(path) in _FAMILIES or is_metadata or (is_built and path.endswith(".json"))):
        return False
    if not is_built and re.match(r"(?:.*/)?build/(?:lib|bdist|temp)", path):  # A second copy of a Python package.
        return False
    # What is built from a tracked file of the same name says no more than that file.
    if _FOR_SECRETS.search(name) and not (is_built and _has_namesake(name, project)):
        return False
    with (project.root / path).open(encoding="utf-8", errors="replace") as file:
        start, is_named_so = file.read(1000), _BY_NAME.search(path) and not _PERSONAL.search(name)
        is_generated = is_built or is_metadata or is_named_so or _BY_HEADER.search(start)
        return bool(is_generated) and not _holds_a_secret_of_its_own(start + file.read(), path, project.base)


def _holds_a_secret_of_its_own(text: str, path: str, tracked: Tree) -> bool:
    """Masking is generous, and a build copies whatever its source only seems to hold, such as a lexer's tokens."""
    values = _secrets_in(text, path)
    return len(values) > _MOST_SOUGHT or not all(_is_as_secret_in(tracked, value) for value in values)


def _is_as_secret_in(tracked: Tree, value: str) -> bool:
    """That the word merely occurs there would not tell that it is a password."""
    search = ("grep", "-l", "-I", "-z", "-F", "-f", "-", tracked.oid)
    names = tracked.objects.git.names(*search, stdin=value.split("\n")[0].encode(), ok=(0, 1))
    paths = (name.partition(":")[2] for name in names)
    sources = [path for path in paths if is_code(path) and not is_secret_file(path)]
    return any(value in _secrets_in(decode(tracked.read(path)), path) for path in sources[:_MOST_SOUGHT])


def _secrets_in(text: str, path: str) -> set[str]:
    return {text[secret.start : secret.end] for secret in find_secrets(text, path)}


def _has_namesake(name: str, project: ProjectFolder) -> bool:
    start = re.split("[.-]", name)[0]
    return any(posixpath.basename(path).startswith(start) and is_code(path) for path in project.base.entries)
