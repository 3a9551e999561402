"""`cmd:COMMAND`: any program, with the request on stdin and the reply on stdout."""

import os
import re
import shlex
import shutil

from decisis._core.errors import InputError
from decisis._models.backends.programs import run_program
from decisis._models.protocol import NoAnswerError, Reply, Request

_SITE_SECRET = re.compile(
    r"(?:^|_)(?:GH|GITHUB|GITEA|FORGEJO|GITLAB|GL|CI|ACTIONS|INPUT)_\w*(?:TOKEN|PAT\b|PASSWORD|JWT)"
    r"|^CI_REPOSITORY_URL$"
    r"|(?:^|_)(?:JIRA|LINEAR)_\w*(?:TOKEN|KEY$)"
)
"""The variables that the program does not get. A test checks that this covers the token of every forge and tracker."""


class CommandModel:
    name = "cmd"

    def __init__(self, command: str) -> None:
        try:
            self._argv = shlex.split(command)
        except ValueError as error:
            raise InputError(f"cannot read the command of --model cmd: ({error})") from None
        if not self._argv:
            raise InputError("--model cmd: needs a command, as in 'cmd:python my_model.py'")
        if not shutil.which(self._argv[0]):
            raise InputError(f"--model cmd: cannot find a program called {self._argv[0]!r}")
        self.identity = f"cmd:{command}"

    async def complete(self, request: Request) -> Reply:
        env = {name: value for name, value in os.environ.items() if not _SITE_SECRET.search(name)}
        output = await run_program(self._argv, request.to_json(), env)
        if output.status:
            last_line = output.stderr.strip().rpartition("\n")[2]
            raise NoAnswerError(f"the command exited with {output.status}" + (last_line and f": {last_line}"))
        return Reply(output.stdout)
