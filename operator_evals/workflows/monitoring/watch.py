"""Stays up, and starts `run --due` for an agent whenever that may have something to do.

Each pass is a process of its own, so an agent that is slow, or crashes, holds up no other.
"""

import asyncio
import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import schedule

from operator_evals.workflows.monitoring.alerting import send_alert
from operator_evals.workflows.monitoring.pausing import is_unsettled
from operator_evals.workflows.monitoring.scheduled import due_turn, scheduled_target
from operator_evals.workflows.project import Project, Target
from operator_evals.workflows.troubles import TROUBLES, in_words

TICK_SECONDS = 1
IDLE_SECONDS = 300
"""Between passes with nothing to do but send the heartbeat and hear of pauses made elsewhere."""
_FIRST_RETRY_SECONDS = 5
_STOP_SECONDS = 20


@dataclass(slots=True)
class Pacing:
    """When to start an agent's next pass. While its `need` stays the same, passes grow rarer."""

    need: object = None
    not_before: float = 0
    wait: float = 0

    def is_ready(self, need: object, now: float) -> bool:
        return now >= self.not_before or (need is not None and need != self.need)

    def start(self, need: object, now: float) -> None:
        again = max(2 * self.wait, _FIRST_RETRY_SECONDS) if need == self.need else 0
        self.wait = min(again or _FIRST_RETRY_SECONDS, IDLE_SECONDS) if need else IDLE_SECONDS
        self.need, self.not_before = need, now + self.wait


class Watch:
    """With no `names`, it follows every agent that has a schedule, as the settings change.

    `environment` is ours from before `.env` was read, so that a change to that file is seen too.
    With `on_json`, each pass's JSON is handed to it in place of being shown.
    """

    def __init__(
        self,
        settings: Path,
        names: Sequence[str],
        environment: dict[str, str],
        on_trouble: Callable[[str], None],
        on_json: Callable[[bytes], None] | None = None,
    ) -> None:
        self._settings = settings
        self._names = names
        self._environment = environment
        self._on_trouble = on_trouble
        self._on_json = on_json
        self._trouble = ""
        self._alert_at = math.inf
        self._last_known: dict[str, Target] = {}
        self._pacing: dict[str, Pacing] = {}
        self._passes: dict[str, asyncio.Task[None]] = {}

    async def until_cancelled(self) -> None:
        clock = schedule.Scheduler()
        clock.every(TICK_SECONDS).seconds.do(self._tick)
        clock.run_all()
        try:
            while True:
                await asyncio.sleep(min(max(clock.idle_seconds or 0, 0), TICK_SECONDS))
                # The library counts in local time, and would sit out an hour when clocks go back.
                if (clock.idle_seconds or 0) > TICK_SECONDS:
                    clock.run_all()
                clock.run_pending()
        finally:
            for task in self._passes.values():
                task.cancel()
            await asyncio.gather(*self._passes.values(), return_exceptions=True)

    def _tick(self) -> None:
        """Starts one pass at most, so that many agents with one slot do not all load at once."""
        self._passes = {name: task for name, task in self._passes.items() if not task.done()}
        needs, now = self._needs(), time.monotonic()
        pacing = {name: self._pacing.setdefault(name, Pacing()) for name in needs}
        if ready := [name for name, need in needs.items() if pacing[name].is_ready(need, now)]:
            name = min(ready, key=lambda name: (needs[name] is None, pacing[name].not_before))
            pacing[name].start(needs[name], now)
            self._passes[name] = asyncio.create_task(self._make_pass(name))

    def _needs(self) -> dict[str, object]:
        """What each free agent is owed, by the local store alone."""
        last_read = {name: os.environ.pop(name) for name in os.environ.keys() - self._environment}
        needs: dict[str, object] = {}
        try:
            with Project(self._settings) as project:
                for name, agent in project.settings.agents.items():
                    is_ours = agent.schedule and (name in self._names or not self._names)
                    if is_ours and name not in self._passes:
                        target, _ = scheduled_target(project, name)
                        self._last_known[name] = target
                        needs[name] = due_turn(target) or is_unsettled(target) or None
        except TROUBLES as error:
            os.environ.update(last_read)
            self._tell(f"{in_words(error)} Nothing is run until this is mended.")
        else:
            self._trouble = ""
        return needs

    def _tell(self, trouble: str) -> None:
        """Say it at once, and alert if it lasts longer than someone's editing would."""
        if trouble != self._trouble:
            self._trouble, self._alert_at = trouble, time.monotonic() + IDLE_SECONDS
            self._on_trouble(trouble)
        elif time.monotonic() >= self._alert_at:
            self._alert_at = math.inf
            audiences = {each.settings.destinations: each for each in self._last_known.values()}
            for target in audiences.values():
                if problem := send_alert(target, "Scheduled runs have stopped", trouble):
                    self._on_trouble(problem)

    async def _make_pass(self, name: str) -> None:
        words = ["run", "--due", "--settings", str(self._settings)]
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "operator_evals", *words),
                *(["--json"] if self._on_json else []),
                *("--", name),
                env=self._environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE if self._on_json else None,
                # Ctrl-C is left to us, so that a pass is told to stop only once.
                start_new_session=True,
            )
        except OSError as error:
            self._on_trouble(f"{name} could not be started. {in_words(error)}")
            return
        try:
            printed, _ = await process.communicate()
        except asyncio.CancelledError:
            await _stop(process)
            raise
        if self._on_json and printed:
            self._on_json(printed)


async def _stop(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        # On Windows the console's Ctrl-C has reached it already, and terminating is killing.
        if sys.platform != "win32":
            process.terminate()
        try:
            await asyncio.wait_for(process.communicate(), _STOP_SECONDS)
        except TimeoutError:
            process.kill()
            await process.wait()
