"""`host`: the calling agent answers. Requests wait as files in the run's folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from decisis._core.files import store
from decisis._models.protocol import Reply, Request, WaitingError


class Pending(NamedTuple):
    id: str
    role: str
    file: str


def request_file(run_folder: Path, request_id: str) -> Path:
    return run_folder / "requests" / f"{request_id}.json"


def reply_file(run_folder: Path, request_id: str) -> Path:
    return run_folder / "replies" / f"{request_id}.json"


@dataclass
class HostModel:
    run_folder: Path
    name: str = "host"
    identity: str = "host"
    pending: dict[str, Pending] = field(default_factory=dict)

    async def complete(self, request: Request) -> Reply:
        if (reply := reply_file(self.run_folder, request.id)).exists():
            return Reply(reply.read_text("utf-8", "replace"))
        path = request_file(self.run_folder, request.id)
        store(path, request.to_json())
        self.pending[request.id] = Pending(request.id, request.role, str(path))
        raise WaitingError("waiting for an answer")
