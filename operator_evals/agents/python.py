"""An agent that is a Python function.

It runs in worker processes, one call at a time in each, since only a process can be stopped
whatever it is doing. A worker imports the function once and then serves many calls.
"""

import asyncio
import importlib.util
import json
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from operator_evals.agents.command_line import CannotStart, CommandLine
from operator_evals.agents.processes import Process, ending
from operator_evals.agents.requests import answered_only, as_json, fields_of, out_of_time
from operator_evals.domain.agent import Reply, Request
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, OperatorError
from operator_evals.domain.replies import TOO_LONG, is_no_answer, read_data, read_reply
from operator_evals.domain.settings import AgentSettings
from operator_evals.domain.text import excerpt

_IMPORT_SECONDS = 120
_EXIT_SECONDS = 2


class _Worker:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.turn = asyncio.Lock()

    async def receive(self, seconds: float) -> dict[str, Any]:
        """The worker's next message. Without one, it is stopped and `AgentFailed` says why."""
        process = self.process
        try:
            in_time = await process.until(
                lambda: process.stdout.endswith(b"\n") or process.has_exited or process.flooded,
                seconds,
            )
            if not in_time:
                raise AgentFailed(out_of_time(seconds))
            if process.has_exited:
                await process.drain()
            if process.flooded:
                raise AgentFailed(TOO_LONG)
            if not process.stdout.endswith(b"\n"):
                raise AgentFailed(f"The agent {ending(process.exit_code, process.stderr)}")
        except BaseException:
            await process.close(stop=True)
            raise
        message: dict[str, Any] = json.loads(process.stdout)
        process.stdout.clear()
        return message

    async def close(self) -> None:
        """An idle worker may first finish by itself, so that its files and logs are flushed."""
        try:
            if not self.turn.locked():
                self.process.end_input()
                await self.process.until(lambda: self.process.has_exited, _EXIT_SECONDS)
        finally:
            await self.process.close(stop=True)


class PythonAgent:
    def __init__(self, settings: AgentSettings, folder: Path) -> None:
        self._target = settings.python.strip()
        source, _, function = self._target.rpartition(":")
        if not source or not all(name.isidentifier() for name in function.split(".")):
            raise OperatorError(
                f'`python` "{self._target}" names no function. Write it as "my_agent:answer" '
                'or "agents/my_agent.py:answer".'
            )
        _check_source(source, folder)
        # -P keeps the operator's files from hiding the modules that the worker itself needs.
        worker = "operator_evals.agents.python_worker"
        self._line = CommandLine((sys.executable, "-P", "-u", "-m", worker, source, function))
        self._folder = folder
        self._timeout = settings.timeout
        self._workers: list[_Worker] = []
        self._conversations: dict[tuple[str, int], _Worker] = {}
        self._starts = asyncio.Semaphore()
        self._spare_cores = (os.cpu_count() or 1) - 1
        self._import_problem = ""

    async def answer(self, request: Request) -> Reply:
        while True:
            worker = await self._worker_for(request)
            async with worker.turn:
                if worker.process.has_exited:
                    continue
                self._conversations[request.case_id, request.trial] = worker
                traced = {"traceparent": request.traceparent} if request.traceparent else {}
                worker.process.send(as_json(fields_of(request) | traced) + "\n")
                message = await worker.receive(self._timeout)
            if "problem" in message:
                raise AgentFailed(f"The agent raised {message['problem']}")
            if is_no_answer(message["reply"]):
                raise AgentFailed(answered_only(excerpt(as_json(message["reply"]), 400)))
            read = read_reply if isinstance(message["reply"], str) else read_data
            return read(message["reply"], message["seconds"])

    async def close(self) -> None:
        workers, self._workers = self._workers, []
        self._conversations.clear()
        await asyncio.gather(*(worker.close() for worker in workers))

    async def _worker_for(self, request: Request) -> _Worker:
        # A conversation stays with one worker, in case the function remembers its earlier turns.
        known = self._conversations.get((request.case_id, request.trial))
        if known and len(request.messages) > 1 and not known.process.has_exited:
            return known
        if idle := self._idle():
            return idle
        # While this waits its turn to start a worker, another may well fall idle.
        async with self._starts:
            if idle := self._idle():
                return idle
            # Once an import has failed, only a last worker that has ended is replaced.
            replacing = self._workers and not self._running()
            if (replacing or not self._import_problem) and (worker := await self._start()):
                return worker
        # Some modules load only once at a time, as when they lock a database. Calls then queue.
        if running := self._running():
            return running[0]
        raise AgentUnreachable(self._import_problem)

    def _running(self) -> list[_Worker]:
        return [worker for worker in self._workers if not worker.process.has_exited]

    def _idle(self) -> _Worker | None:
        return next((worker for worker in self._running() if not worker.turn.locked()), None)

    async def _start(self) -> _Worker | None:
        """A worker that is ready, or None with `_import_problem` set."""
        try:
            process = await Process.start(self._line, self._folder, {"OPERATOR_EVALS_TEST": "1"})
            worker = _Worker(process)
            problem = (await worker.receive(max(self._timeout, _IMPORT_SECONDS))).get("problem")
        except (CannotStart, AgentFailed) as error:
            problem = str(error)
        else:
            if not problem:
                # Workers load one at a time until the module has shown that it can load twice.
                while self._running() and self._spare_cores:
                    self._spare_cores -= 1
                    self._starts.release()
                self._workers.append(worker)
                return worker
            await worker.close()
        self._import_problem = f"Could not load {self._target}. {problem}"
        return None


def _check_source(source: str, folder: Path) -> None:
    """Find the module without importing it, or any package above it."""
    if source.endswith(".py"):
        if not (folder / source).is_file():
            raise OperatorError(f"There is no file {folder / source}. Check `python`.")
        return
    top, *rest = source.split(".")
    importlib.invalidate_caches()
    spec = PathFinder.find_spec(top, [str(folder)])
    if spec is None and top.isidentifier():
        spec = importlib.util.find_spec(top)
    if spec and rest and spec.submodule_search_locations is not None:
        spec = PathFinder.find_spec(rest[0], list(spec.submodule_search_locations))
    if spec is None:
        raise OperatorError(
            f'There is no module "{source}" in {folder} or among the installed packages. '
            "Check `python`, or use `command` for an agent with a Python of its own."
        )
