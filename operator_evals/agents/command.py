"""An agent that is a program, started once for each call."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from operator_evals.agents.command_line import WINDOWS, CannotStart, read_command
from operator_evals.agents.processes import run
from operator_evals.agents.requests import as_json, fields_of, out_of_time
from operator_evals.domain.agent import Reply, Request
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, OperatorError
from operator_evals.domain.replies import read_reply
from operator_evals.domain.settings import AgentSettings

# Windows allows a variable 32,767 characters, and Linux 128 KiB.
_LONGEST_VARIABLE = 32_000 if WINDOWS else 130_000
_REQUEST_FILE = "OPERATOR_EVALS_REQUEST_FILE"


class CommandAgent:
    def __init__(self, settings: AgentSettings, folder: Path) -> None:
        if found := re.search(r"\{\{ *\w[\w ]*\}\}", "".join(settings.command)):
            raise OperatorError(
                f"`command` cannot hold {found[0]}, since a cell's text never goes in a command "
                "line. Have the program read the input from standard input."
            )
        self._line = read_command(settings.command, folder)
        self._folder = folder
        self._timeout = settings.timeout

    async def answer(self, request: Request) -> Reply:
        with _variables(request) as env:
            try:
                finished = await run(self._line, self._folder, request.input, env, self._timeout)
            except CannotStart as problem:
                raise AgentUnreachable(str(problem)) from None
        if finished.timed_out:
            raise AgentFailed(out_of_time(self._timeout))
        if finished.exit_code and env[_REQUEST_FILE]:
            raise AgentUnreachable(
                "This request is too long for OPERATOR_EVALS_REQUEST, so read it from the file "
                f"named in {_REQUEST_FILE}. The agent {finished.problem}"
            )
        if finished.problem:
            raise AgentFailed(f"The agent {finished.problem}")
        return read_reply(finished.stdout.replace("\r\n", "\n").rstrip("\n"), finished.seconds)

    async def close(self) -> None:
        """Nothing outlives a call: cancelling one stops its program."""


@contextmanager
def _variables(request: Request) -> Iterator[dict[str, str]]:
    fields = fields_of(request)
    whole = as_json(fields)
    env = {
        "OPERATOR_EVALS_REQUEST": whole,
        _REQUEST_FILE: "",
        "OPERATOR_EVALS_TEST": "1",
        "OPERATOR_EVALS_CASE_ID": request.case_id,
        "OPERATOR_EVALS_TRIAL": str(request.trial),
        "OPERATOR_EVALS_TOOLS_URL": request.tools_url,
        "TRACEPARENT": request.traceparent,
    }
    if len(whole) <= _LONGEST_VARIABLE:
        yield env
        return
    del fields["input"], fields["messages"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, "request.json")
        file.write_text(whole, encoding="utf-8")
        yield {**env, "OPERATOR_EVALS_REQUEST": as_json(fields), _REQUEST_FILE: str(file)}
