"""Whose turn it is to call Claude."""

import asyncio
import heapq
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from operator_evals.domain.errors import RunStopped


class Traffic:
    """Admits calls, oldest first, up to a limit that halves on a rate limit and grows back.

    Once stopped, it raises `RunStopped` in every call that waits or comes later.
    """

    def __init__(self, concurrency: int) -> None:
        self.stopped: RunStopped | None = None
        self._most = concurrency
        self._limit = float(concurrency)
        self._in_flight = 0
        self._queue: list[tuple[int, asyncio.Future[None]]] = []
        self._slowed_at = 0.0
        self._hold: asyncio.TimerHandle | None = None
        self._stop = asyncio.Event()

    @asynccontextmanager
    async def turn(self, ticket: int) -> AsyncIterator[None]:
        """A call keeps its ticket when it tries again, so that newer ones cannot starve it."""
        admitted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (ticket, admitted))
        self._admit()
        try:
            await admitted
            self.raise_if_stopped()
            yield
        finally:
            if not admitted.cancelled():
                self._in_flight -= 1
                self._admit()

    async def pause(self, seconds: float) -> None:
        """Sleep, unless the run stops first."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stop.wait(), seconds)

    def slow_down(self, sent_at: float, seconds: float) -> None:
        """A call sent at that moment met a rate limit, so nobody goes for this long."""
        # Calls that were in flight together met one limit, not several.
        if sent_at >= self._slowed_at:
            self._limit = max(1, self._limit / 2)
            self._slowed_at = time.perf_counter()
        loop = asyncio.get_running_loop()
        until = loop.time() + seconds
        if self._hold:
            until = max(until, self._hold.when())
            self._hold.cancel()
        self._hold = loop.call_at(until, self._end_hold)

    def speed_up(self) -> None:
        """A call was answered. A whole round of answers makes room for one more call."""
        self._limit = min(self._most, self._limit + 1 / self._limit)

    def stop(self, reason: RunStopped) -> None:
        self.stopped = self.stopped or reason
        self._stop.set()
        self._admit()

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise RunStopped(str(self.stopped))

    def _end_hold(self) -> None:
        self._hold = None
        self._admit()

    def _admit(self) -> None:
        while self._queue and (self.stopped or self._has_room()):
            _, admitted = heapq.heappop(self._queue)
            if not admitted.cancelled():
                self._in_flight += 1
                admitted.set_result(None)

    def _has_room(self) -> bool:
        return not self._hold and self._in_flight < int(self._limit)
