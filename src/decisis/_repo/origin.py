"""What a repository and a change are called."""

import re
from typing import NamedTuple

from decisis._core.masking.masker import masked_name
from decisis._core.text import clip
from decisis._repo.targets import ResolvedTarget
from decisis._repo.workspace import Workspace


class PullOrigin(NamedTuple):
    url: str
    owner: str
    name: str
    number: int
    title: str
    branch: str
    base_branch: str
    merge_commit: str | None
    sign: str = "#"
    """What its forge puts before the number."""

    @property
    def repository_url(self) -> str:
        return "".join(self.url.rpartition(f"/{self.owner}/{self.name}/")[:2]).removesuffix("/")


class Origin(NamedTuple):
    owner: str | None
    name: str
    branch: str | None
    head_commit: str | None
    """For uncommitted changes, the commit that they stand on."""
    title: str
    pull: PullOrigin | None = None


def origin_of(workspace: Workspace, target: ResolvedTarget, description: str, pull: PullOrigin | None) -> Origin:
    if pull:
        return Origin(pull.owner, pull.name, pull.branch, target.head_commit, pull.title, pull)
    git = workspace.git
    # Only the last two segments are kept: the rest of a remote's address can hold a password.
    address = git.text("config", "remote.origin.url", ok=(0, 1))
    remote = re.search(r"(?:://[^/]+/|@[^/:]+:)(?:.*/)?([\w.-]+)/([\w.-]+?)(?:\.git)?/?$", address)
    branch = git.branch() if target.is_local else ""
    return Origin(
        owner=remote[1] if remote else None,
        name=remote[2] if remote else workspace.root.name,
        branch=masked_name(branch) or None,
        head_commit=target.head_commit or (workspace.head if target.is_local else target.base_commit),
        title=clip(description.partition("\n")[0].lstrip("# "), 1000) or target.label,
    )
