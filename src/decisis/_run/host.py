"""`host`: the calling agent answers. Requests wait as files in the run's folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from decisis._core.files import store
from decisis._models.protocol import NoAnswerError, Reply, Request, WaitingError

_WIDEST = 1000
_CONTINUED = "⤶"
_HOW_TO_LOOK_UP = """
## The look-up command

If you can run a command, make your look-ups with this one, from any folder, and then give your final reply:

    decisis lookup {id} read path=src/a.py start_line=1 end_line=80 grep text='two words' path=src

Each kind starts a look-up, and its fields follow as NAME=VALUE. Put a value that is no plain word in single quotes.
It prints the results and what is left, and uses up no turn. Run no other command, and read the repository in
no other way. If you have the tool `look_up`, use that instead, with this id as `request`. If you have neither, ask in
`lookups`.
"""


class PendingRequest(NamedTuple):
    id: str
    role: str
    file: str


@dataclass
class HostModel:
    """The first time, a request is written out and waits. After `decisis answer`, `resume` finds its reply here."""

    run_folder: Path
    offers_command: bool = False
    """Whether `decisis lookup` can open the run's repository again."""
    name: str = "host"
    identity: str = "host"
    pending: dict[str, PendingRequest] = field(default_factory=dict)

    async def complete(self, request: Request) -> Reply:
        from decisis._models.reading import read_again  # It loads pydantic, and every run loads this module.

        reply, record = reply_file(self.run_folder, request.id), lookups_file(self.run_folder, request.id)
        if reply.exists():
            if read_again(text := reply.read_text("utf-8", "replace"), request.tools):
                return Reply(text)
            for stale in (record, reply):  # What its agent looked up has changed.
                stale.unlink(missing_ok=True)
        if _skip_file(self.run_folder, request.id).exists():
            raise NoAnswerError("skipped, because no agent answered")
        path = request_file(self.run_folder, request.id)
        has_command = self.offers_command and request.may_look_up
        if has_command and request.tools and not record.exists():
            store(record, json.dumps({"budget": request.tools.budget, "public": request.tools.lacks_confidential}))
        store(path.with_suffix(".txt"), _as_text(request, has_command))
        store(path, request.to_json())
        self.pending[request.id] = PendingRequest(request.id, request.role, str(path))
        raise WaitingError("waiting for an answer")

    def has_reply(self, request: Request) -> bool:
        return reply_file(self.run_folder, request.id).exists()


def request_file(run_folder: Path, request_id: str) -> Path:
    return run_folder / "requests" / f"{request_id}.json"


def reply_file(run_folder: Path, request_id: str) -> Path:
    return run_folder / "replies" / f"{request_id}.json"


def lookups_file(run_folder: Path, request_id: str) -> Path:
    """The request's budget, and what `decisis lookup` has served of it."""
    return run_folder / "lookups" / f"{request_id}.json"


def is_open(run_folder: Path, request_id: str) -> bool:
    return not (reply_file(run_folder, request_id).exists() or _skip_file(run_folder, request_id).exists())


def unanswered(run_folder: Path) -> list[str]:
    """The ids of the requests that the run still waits for."""
    ids = (path.stem for path in (run_folder / "requests").glob("*.json"))
    return [id_ for id_ in ids if is_open(run_folder, id_)]


def skip_unanswered(run_folder: Path) -> None:
    for request_id in unanswered(run_folder):
        store(_skip_file(run_folder, request_id), "")


def _skip_file(run_folder: Path, request_id: str) -> Path:
    return run_folder / "replies" / f"{request_id}.skipped"


def _as_text(request: Request, has_command: bool) -> str:
    """For an agent's file reader, which pages by lines and may cut a long one. In JSON the whole input is one line."""
    schema = json.dumps(request.schema, ensure_ascii=False, indent=1)
    instructions = request.instructions + (_HOW_TO_LOOK_UP.format(id=request.id) if has_command else "")
    body = f"\n# Instructions\n\n{instructions}\n\n# Schema\n\n{schema}\n\n# Input\n\n{request.input}\n"
    folded = "\n".join(map(_folded, body.split("\n")))
    lines = folded.count("\n") + 4
    return (
        f"Request {request.id} ({request.role}) has {lines} lines. Read them all: the last one repeats this id.\n"
        f"A line of over {_WIDEST} characters is broken, with {_CONTINUED} at each break.\n"
        f"Follow the instructions, and reply with one JSON object that fits the schema.\n"
        f"{folded}End of request {request.id}\n"
    )


def _folded(line: str) -> str:
    return f"{_CONTINUED}\n".join(line[start : start + _WIDEST] for start in range(0, len(line), _WIDEST))
