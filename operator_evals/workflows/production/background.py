"""What `serve` does for one agent between requests. No chore waits for another.

Whatever touches the sheet or sends an alert blocks, so it runs in a thread, on a project of its
own. Every chore works from the store, so a restart carries on where the last process stopped.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from operator_evals.domain.outcome import Outcome
from operator_evals.store.traces import TESTS, TraceStore
from operator_evals.workflows.monitoring.pausing import settle
from operator_evals.workflows.production.desk import Desk
from operator_evals.workflows.production.rules import Rules, read_rules
from operator_evals.workflows.production.spending import Spending
from operator_evals.workflows.production.telling import (
    alert_once,
    get_the_tab_ready,
    pause_if_asked,
)
from operator_evals.workflows.project import Project
from operator_evals.workflows.troubles import TROUBLES, in_words

SECONDS_FOR_A_ROOT = 15
"""A root span is sent last, so without it the agent is probably still at work."""

_TICK = 0.25
_TRACES_AT_ONCE = 50
_JUDGED_AT_ONCE = 200
_WRITES_FOR_EACH_READING = 4
_SECONDS_BETWEEN_ALERTS = 2
_SECONDS_AFTER_TROUBLE = 15
_LONGEST_BETWEEN_WRITES = 300
_SECONDS_TO_FINISH = 5


class Log(Protocol):
    def note(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...


class Background:
    """`spacing` is the least number of seconds between two writes of the sheet."""

    def __init__(self, desk: Desk, store: TraceStore, log: Log, spacing: float) -> None:
        self._desk = desk
        self._tests = store.of(TESTS)
        self._log = log
        self._spacing = self._wait = spacing
        self._rules: Rules | None = None
        self._rules_read = 0.0
        self._reading = asyncio.Lock()
        self._changes = 0
        self._alerted = self._written = 0

    async def run(self) -> None:
        chores = (self._check, self._judge, self._alert, self._write, self._expire)
        async with asyncio.TaskGroup() as tasks:
            for chore in chores:
                tasks.create_task(self._keep_doing(chore))

    async def finish(self) -> None:
        """Grade what has just come in, as far as a few seconds allow, and write the sheet."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_FINISH):
                while self._desk.traces.due(time.time() + SECONDS_FOR_A_ROOT, 1):
                    if await self._tried(lambda: self._check(is_last=True)) is None:
                        break
                    await asyncio.sleep(0)
                await self._tried(self._judge)
        await self._tried(self._alert)
        await self._tried(self._write)

    async def _keep_doing(self, chore: Callable[[], Awaitable[float]]) -> None:
        while True:
            rest = await self._tried(chore)
            await asyncio.sleep(_SECONDS_AFTER_TROUBLE if rest is None else rest)

    async def _tried(self, chore: Callable[[], Awaitable[float]]) -> float | None:
        """A chore returns the seconds to rest before its next round. None is for trouble."""
        try:
            return await chore()
        except TROUBLES as error:
            self._warn(in_words(error))
            return None

    def _warn(self, text: str) -> None:
        self._log.warn(f"{self._desk.target.name}: {self._desk.secrets.mask(text)}")

    async def _checklist(self) -> Rules:
        """While the sheet cannot be read, the checklist that was last read stays in use."""
        async with self._reading:
            age = time.monotonic() - self._rules_read
            if not self._rules or age > self._spacing * _WRITES_FOR_EACH_READING:
                self._rules_read = time.monotonic()
                try:
                    self._rules = await self._apart(lambda d, _: read_rules(d.target, d.masker))
                except TROUBLES as error:
                    if not self._rules:
                        raise
                    self._warn(in_words(error))
            return self._rules

    async def _check(self, *, is_last: bool = False) -> float:
        desk, patience = self._desk, 0 if is_last else SECONDS_FOR_A_ROOT
        if not desk.traces.due(time.time() + SECONDS_FOR_A_ROOT * is_last, 1):
            return _TICK
        rules = await self._checklist()
        now, found = time.time(), []
        for id, arrived in desk.traces.due(now + SECONDS_FOR_A_ROOT * is_last, _TRACES_AT_ONCE):
            try:
                read = desk.read(id)
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as fault:
                # It is stored, so it would otherwise stop the server again at every start.
                self._warn(f"Trace {id} cannot be read ({type(fault).__name__}), and is left out.")
                desk.traces.set_aside(id, len(desk.traces.spans(id)))
                continue
            if read and not read[0].has_root and now < arrived + patience:
                desk.traces.postpone(id, arrived + patience)
            elif read:
                found.append(read)
        await desk.check(found, rules, live=True)
        self._changes += len(found)
        # The rest lets in whatever requests have queued up meanwhile.
        return min((time.time() - now) / 5, 1)

    async def _judge(self) -> float:
        desk = self._desk
        if not (ids := desk.traces.for_the_judge(_JUDGED_AT_ONCE, only_live=True)):
            return _TICK
        rules = await self._checklist()
        async with Spending(desk.target, desk.traces) as spending:
            try:
                if stop := await desk.judge(ids, rules, spending):
                    self._warn(f"Traces are not being judged. {stop}")
            finally:
                self._changes += 1
        return _TICK

    async def _alert(self) -> float:
        if (changes := self._changes) == self._alerted:
            return _TICK

        def work(desk: Desk, outcome: Outcome) -> bool:
            pause_if_asked(desk, outcome)
            return alert_once(desk, outcome)

        if not await self._apart(work):
            return _SECONDS_AFTER_TROUBLE
        self._alerted = changes
        return _SECONDS_BETWEEN_ALERTS

    async def _write(self) -> float:
        """The longer that traffic keeps coming, the more rarely the sheet is written."""
        if (changes := self._changes) == self._written:
            self._wait = self._spacing
            return 1

        def work(desk: Desk, outcome: Outcome) -> bool:
            get_the_tab_ready(desk, outcome)
            settle(desk.target, outcome)
            return not (outcome.waiting or outcome.errors)

        if await self._apart(work):
            self._written = changes
        wait, self._wait = self._wait, min(self._wait * 2, _LONGEST_BETWEEN_WRITES)
        return max(wait, self._spacing)

    async def _expire(self) -> float:
        days = self._desk.target.settings.production.keep_days
        if self._desk.traces.expire(days, 200) or self._tests.expire(1, 200):
            self._changes += 1
            return _TICK
        return 600

    async def _apart[T](self, work: Callable[[Desk, Outcome], T]) -> T:
        name, settings = self._desk.target.name, self._desk.target.project.settings.file
        outcome = Outcome(name)

        def in_a_thread() -> T:
            with Project(settings, patient=False) as own, TraceStore(own.store.folder) as store:
                return work(Desk(own.target(name), store), outcome)

        done = await asyncio.to_thread(in_a_thread)
        for note in outcome.notes:
            self._log.note(note)
        for trouble in filter(None, (*outcome.warnings, outcome.waiting, *outcome.errors)):
            self._warn(trouble)
        return done
