"""Fetching a pull request into a clone of Decisis's own, so that the user's is never written."""

import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from decisis._core.errors import InputError, OutsideError
from decisis._core.files import cache_dir, make_way, prune, replace_file, state_dir
from decisis._core.text import digest
from decisis._core.warden import remove
from decisis._forges.protocol import ForgeClient, Pull, Repo
from decisis._forges.tokens import may_send_token_to
from decisis._repo.git import Git, GitError, Repository, open_repository

_DEPTHS = (200, 2_000, 20_000, 2**31 - 1)
"""The depths that are fetched in turn. The last is git's word for all of the history."""
_NO_MAINTENANCE = {"gc.auto": "0", "maintenance.auto": "false", "fetch.writeCommitGraph": "false"}
_GIVE_UP_ON_STALL = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
_CONNECTION_FAILURE = re.compile(
    "Empty reply|transfer closed|end of response|Connection (?:reset|refused|timed out)|Failed to connect|RPC failed"
    "|early EOF|unexpected disconnect|Recv failure|Send failure|Operation too slow|returned error: 5"
)

Checksums = dict[str, list[int]]
"""For each file of a clone, by path: the size, the time of the last change, and the checksum."""
_CHECKSUM_FILE = "ready"
_ALWAYS_READ = 16 * 2**20
"""A larger file is read again only if its size or its time has changed."""
_UNTOUCHED_BY_A_FETCH = (".git/objects/", ".git/config", ".git/HEAD")


class Remote(NamedTuple):
    """An address to fetch from, and the header with the token if that address is the forge's own."""

    address: str
    header: str | None = None

    @classmethod
    def at(cls, address: str, client: ForgeClient, repo: Repo) -> "Remote":
        return cls(address, client.git_header() if may_send_token_to(repo.site, address) else None)

    def added_to(self, git: Git) -> Git:
        """That git, with this remote under the name `forge`."""
        # With the token nothing is asked on the terminal. A helper on a stalled connection would outlive git.
        is_detached = bool(self.header) and self.address.startswith("http")
        return replace(git.with_config(_git_settings(self)), is_detached=is_detached)

    def tip_of(self, branch: str) -> str | None:
        """None if there is no such branch. It needs no clone."""
        ref = f"refs/heads/{branch}"
        rows = self.added_to(Git(Path(os.sep), {"GIT_DIR": os.devnull})).text("ls-remote", "forge", ref)
        return next((row.partition("\t")[0] for row in rows.split("\n") if row.endswith(f"\t{ref}")), None)


class HeadNotServedError(InputError):
    """The forge's API and its git refs disagree, as they do for a moment after a push."""


@dataclass(frozen=True)
class CachedClone:
    root: Path
    reference: Repository | None
    """The user's clone, whose objects spare a download."""

    @classmethod
    def of(cls, repo: Repo, local: Repository | None) -> "CachedClone":
        reference = local if local and _has_all_objects(local.git) else None
        identity = digest(repo.site.web, repo.full_name.lower(), str(reference.objects) if reference else "")
        name = re.sub(r"[^A-Za-z0-9]+", "-", repo.name)[:40]
        return cls(cache_dir() / "clones" / f"{name}-{identity[:12]}", reference)

    @property
    def _git(self) -> Git:
        return Git(self.root, {"GIT_DIR": str(self.root / ".git")})

    def fetch(self, pull: Pull, remotes: Sequence[Remote]) -> tuple[Path, str]:
        """From the first remote that works. If the cache cannot be written, into the state folder.

        Returns the clone's root, and the base branch's commit: as it is now, or as it was before the merge.
        """
        try:
            return self._fetch_from_any(pull, remotes)
        except OSError:
            return replace(self, root=state_dir() / "clones" / self.root.name)._fetch_from_any(pull, remotes)

    def _fetch_from_any(self, pull: Pull, remotes: Sequence[Remote]) -> tuple[Path, str]:
        failures = []
        with self._locked():
            for remote in remotes:
                try:
                    return self._fetch_anew_if_damaged(pull, remote)
                except GitError as error:
                    failures.append(str(error))
        kind = OutsideError if any(map(_CONNECTION_FAILURE.search, failures)) else InputError
        raise kind(f"cannot fetch {pull.ref}: {'; '.join(dict.fromkeys(failures))}")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        make_way(lock := self.root.parent.with_name("clone-locks") / digest(str(self.root))[:2])
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if not (checksums := _verified_checksums(self.root)):
                prune(self.root.parent, days=30, megabytes=2**30)
                checksums = self._create()
            _drop_changing_checksums(self.root, checksums)
            os.utime(self.root)
            # Only a fetch that was killed can have left these.
            for leftover in (*self.root.glob(".git/*.lock"), *self.root.glob(".git/refs/**/*.lock")):
                leftover.unlink()
            yield
            _take_checksums(self.root, checksums)

    def _create(self) -> Checksums:
        remove(self.root)
        make_way(self.root)
        self.root.mkdir(parents=True, mode=0o700)
        Git(self.root).run("init", "--quiet", "--template=")
        if self.reference:
            (self.root / ".git/objects/info/alternates").write_bytes(os.fsencode(self.reference.objects) + b"\n")
        return _take_checksums(self.root, {})

    def _fetch_anew_if_damaged(self, pull: Pull, remote: Remote) -> tuple[Path, str]:
        try:
            return self._fetch(pull, remote)
        except GitError as error:
            # The user's clone may have pruned objects that this one borrowed.
            if not re.search("bad object|corrupt|did not send all|not a git repo|missing|unable to read", str(error)):
                raise
        _drop_changing_checksums(self.root, self._create())
        return self._fetch(pull, remote)

    def _fetch(self, pull: Pull, remote: Remote) -> tuple[Path, str]:
        # A forge may delete the ref of a closed pull request, and keep its commits.
        head = f"+{pull.ref.head_ref if pull.is_open else pull.head}:{pull.ref.head_ref}"
        base_ref = f"refs/heads/{pull.base_branch}"
        # Branch names come and go, and `a` would collide with `a/b`.
        local_ref = f"refs/bases/{digest(pull.base_branch)[:16]}"
        # The base branch of a closed pull request may be gone, or may hold it by now.
        merge = None if pull.is_open or pull.merge_commit == pull.head else pull.merge_commit
        base = f"+{base_ref if pull.is_open else merge or pull.base}:{local_ref}"
        git = remote.added_to(self._git)
        for depth in _DEPTHS:
            is_empty = not (self.reference or git.text("for-each-ref", "--count=1"))
            limit = [f"--depth={depth}"] if is_empty or depth != _DEPTHS[0] else []
            git.run("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *limit, "forge", head, base)
            if not git.commit(pull.head):
                raise HeadNotServedError(
                    f"the forge says that {pull.ref} is at {pull.head[:10]}, but does not serve it"
                )
            if (tip := git.commit(f"{local_ref}^" if merge else local_ref)) and self._has_enough_history(
                tip, pull.head
            ):
                return self.root, tip
        raise InputError(f"{pull.ref} has no commit in common with {pull.base_branch}")

    def _has_enough_history(self, one: str, other: str) -> bool:
        """Past a cut in either side's own commits, there could be a better merge base than the one that git finds."""
        cuts: set[str] = set()
        with suppress(FileNotFoundError):
            cuts = set((self.root / ".git/shallow").read_text().split())
        if cuts and cuts.intersection(self._git.text("rev-list", f"{one}...{other}", "--").split()):
            return False
        return bool(self._git.merge_base(one, other))


def enclosing_clone(folder: Path) -> Repository | None:
    """The user's own clone, if `folder` is in one."""
    try:
        return open_repository(folder)
    except InputError:
        return None


def _has_all_objects(git: Git) -> bool:
    is_partial = git.text("config", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1))
    return not is_partial and git.text("rev-parse", "--is-shallow-repository") == "false"


def _git_settings(remote: Remote) -> list[tuple[str, str]]:
    settings = [("remote.forge.url", remote.address), *_NO_MAINTENANCE.items(), *_GIVE_UP_ON_STALL.items()]
    if remote.header:
        # Git would send the header on to wherever it is redirected.
        settings += [("http.extraHeader", ""), ("http.extraHeader", remote.header), ("http.followRedirects", "false")]
    return settings


def _verified_checksums(root: Path) -> Checksums:
    """Empty unless each file is as it was. Git finds damage only when it reads an object, long after the fetch."""
    with suppress(OSError, ValueError, TypeError, AttributeError, RecursionError):
        listed = json.loads((root / _CHECKSUM_FILE).read_bytes())
        checksums = {name: _checksum_entry(root / name, entry) for name, entry in listed.items()}
        if all(checksums[name][2] == checksum for name, (_, _, checksum) in listed.items()):
            return checksums
    return {}


def _drop_changing_checksums(root: Path, checksums: Checksums) -> None:
    """Before a fetch, so that one which is killed does not cost the clone."""
    _write_checksums(root, {name: entry for name, entry in checksums.items() if name.startswith(_UNTOUCHED_BY_A_FETCH)})


def _take_checksums(root: Path, earlier: Checksums) -> Checksums:
    files = {file.relative_to(root).as_posix(): file for file in (root / ".git").rglob("*") if file.is_file()}
    _write_checksums(
        root, checksums := {name: _checksum_entry(file, earlier.get(name, [])) for name, file in files.items()}
    )
    return checksums


def _write_checksums(root: Path, checksums: Checksums) -> None:
    replace_file(root / _CHECKSUM_FILE, json.dumps(checksums).encode())


def _checksum_entry(file: Path, earlier: list[int]) -> list[int]:
    status, checksum = file.stat(), 0
    if status.st_size > _ALWAYS_READ and earlier[:2] == [status.st_size, status.st_mtime_ns]:
        return earlier
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return [status.st_size, status.st_mtime_ns, checksum]
