"""Running other programs, and stopping them together with their children."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from operator_evals.agents.command_line import WINDOWS, CannotStart, CommandLine, read_command
from operator_evals.domain.replies import MAX_REPLY_BYTES

_STDERR_BYTES = 8000
_LAST_WORDS = 400
# How long a child that has outlived the command may go on writing its output.
_LINGER_SECONDS = 0.5
_SHELL_FOUND_NO_PROGRAM = (9009,) if WINDOWS else (126, 127)


@dataclass(frozen=True, slots=True)
class Finished:
    """`stderr` is its last part only. A command that was stopped has no `exit_code`."""

    exit_code: int | None
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool = False
    flooded: bool = False

    @property
    def problem(self) -> str:
        """What went wrong, to follow "The command": nothing if it succeeded."""
        if self.flooded:
            return f"printed over {MAX_REPLY_BYTES // 10**6} MB, and was stopped."
        if self.timed_out:
            return "ran out of time, and was stopped."
        return ending(self.exit_code, self.stderr or self.stdout) if self.exit_code else ""


async def run_command(
    command: str | Sequence[str],
    *,
    folder: Path,
    stdin: str = "",
    env: Mapping[str, str],
    timeout: float,
) -> Finished:
    """Run a command from the local settings, with `env` on top of our own environment.

    Raises `CannotStart`. What a command leaves running when it ends by itself is left alone.
    """
    return await run(read_command(command, folder), folder, stdin, env, timeout)


async def run(
    line: CommandLine, folder: Path, stdin: str, env: Mapping[str, str], timeout: float
) -> Finished:
    process = await Process.start(line, folder, env)
    started = time.perf_counter()
    try:
        process.send(stdin)
        process.end_input()
        in_time = await process.until(lambda: process.has_exited or process.flooded, timeout)
        seconds, exit_code = time.perf_counter() - started, process.exit_code
        if process.has_exited:
            await process.drain()
    finally:
        await process.close(stop=process.flooded or not process.has_exited)
    if isinstance(line.words, str) and exit_code in _SHELL_FOUND_NO_PROGRAM:
        raise CannotStart(f"Check the command, which {ending(exit_code, process.stderr)}")
    stdout = process.stdout.decode("utf-8-sig", "replace")
    return Finished(exit_code, stdout, process.stderr, seconds, not in_time, process.flooded)


def ending(exit_code: int | None, printed: str) -> str:
    """Such as `exited with code 1: KeyError: 'id'`."""
    code = exit_code or 0
    how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
    words = " ".join(printed[-_STDERR_BYTES:].split())
    if len(words) > _LAST_WORDS:
        words = "…" + words[-_LAST_WORDS:]
    return f"{how}: {words}" if words else f"{how}."


class Process(asyncio.SubprocessProtocol):
    """A running program. Unlike asyncio's own, its exit is seen even while its pipes stay open."""

    def __init__(self) -> None:
        self.stdout = bytearray()
        self._stderr = b""
        self._open_pipes = {1, 2}
        self._changed = asyncio.Event()

    @classmethod
    async def start(cls, line: CommandLine, folder: Path, env: Mapping[str, str]) -> Process:
        options: dict[str, Any] = {"cwd": folder, "env": _environment(line, env)}
        # A group of its own can be stopped as one, and leaves Ctrl-C to us.
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        else:
            options["start_new_session"] = True
        loop = asyncio.get_running_loop()
        starting = asyncio.ensure_future(
            loop.subprocess_shell(cls, line.words, **options)
            if isinstance(line.words, str)
            else loop.subprocess_exec(cls, *line.words, **options)
        )
        try:
            return (await asyncio.shield(starting))[1]
        except asyncio.CancelledError:
            with suppress(OSError, ValueError):
                await (await starting)[1].close(stop=True)
            raise
        except (OSError, ValueError) as error:
            program = "The shell" if isinstance(line.words, str) else line.words[0]
            reason = error.strerror if isinstance(error, OSError) else error
            raise CannotStart(
                f"{program} could not be started in {folder}: {reason}. Check the command; "
                'a script needs what runs it, as in "python agent.py".'
            ) from None

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def has_exited(self) -> bool:
        return self.exit_code is not None

    @property
    def flooded(self) -> bool:
        return len(self.stdout) > MAX_REPLY_BYTES

    @property
    def stderr(self) -> str:
        return self._stderr.decode("utf-8", "replace")

    def send(self, text: str) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(text.encode("utf-8", "replace"))

    def end_input(self) -> None:
        self._stdin.close()

    async def until(self, holds: Callable[[], bool], seconds: float) -> bool:
        """Wait for output or an exit to make this true. False if the time runs out first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not holds():
                    self._changed.clear()
                    await self._changed.wait()
        return holds()

    async def drain(self) -> None:
        """After the exit, take in the rest of the output."""
        await self.until(lambda: not self._open_pipes or self.flooded, _LINGER_SECONDS)

    async def close(self, *, stop: bool) -> None:
        """Let go of the pipes. With `stop`, first kill the program and all that it started."""
        try:
            if stop:
                self._kill()
                await self.until(lambda: self.has_exited, 5)
        finally:
            if self._stdin_is_open and self._stdin.get_write_buffer_size():
                self._stdin.abort()
            self._transport.close()

    def _kill(self) -> None:
        import psutil

        pid = self._transport.get_pid()
        family: list[psutil.Process] = []
        if not self.has_exited:
            with suppress(psutil.Error):
                parent = psutil.Process(pid)
                family = [parent, *parent.children(recursive=True)]
        # The group has the orphans, and the family has those that left the group.
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
        for member in family:
            with suppress(psutil.Error):
                member.kill()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        self._stdin_is_open = True

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr = (self._stderr + data)[-_STDERR_BYTES:]
        elif not self.flooded:
            self.stdout += data
            self._changed.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._stdin_is_open &= fd != 0
        self._open_pipes.discard(fd)
        self._changed.set()

    def process_exited(self) -> None:
        self._changed.set()


def _environment(line: CommandLine, env: Mapping[str, str]) -> dict[str, str]:
    if WINDOWS and isinstance(line.words, str):
        # Unlike sh, cmd pastes a variable into the line before it reads the line as commands.
        for name in env:
            if f"%{name.upper()}" in line.words.upper():
                raise CannotStart(
                    f"Windows would run the text of %{name}% as part of the command. "
                    "Read that variable inside your program instead."
                )
    ours = {
        name: value.replace("\0", "").encode("utf-8", "replace").decode("utf-8")
        for name, value in env.items()
    }
    return {**os.environ, "PYTHONIOENCODING": "utf-8", **line.env, **ours}
