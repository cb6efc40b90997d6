"""Kept-alive connections, and telling an agent that hung up from a connection that went stale."""

import asyncio
import socket
import time
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection

_CONNECT_SECONDS = 30
# Shorter than any common server keeps an idle connection (gunicorn: 2 s), so we close first.
_IDLE_SECONDS = 1
_ROUND_TRIP_SECONDS = 0.5
_SETTLE_SECONDS = 0.05
_attempt: ContextVar[Attempt] = ContextVar("attempt")


class Attempt:
    """Surrounds one request. The agent's clock and time limit start once there is a connection."""

    def __init__(self, timeout: float) -> None:
        self.deadline = asyncio.timeout(min(_CONNECT_SECONDS, max(timeout, 1)))
        self.connected = False
        self._timeout = timeout
        self._started = 0.0
        self._reused: socket.socket | None = None

    def __enter__(self) -> Self:
        self._token = _attempt.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _attempt.reset(self._token)
        if self._reused:
            self._reused.close()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def begin(self, reused: socket.socket | None) -> None:
        self.connected, self._started, self._reused = True, time.perf_counter(), reused
        if not self.deadline.expired():
            self.deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    async def may_be_stale(self, error: Exception) -> bool:
        """Whether the server may have closed an idle connection just as the request set out.

        A server that read the request and hung up closes cleanly. One that had closed already
        answers the unread request with a reset, at most a round trip later.
        """
        if self._reused is None:
            return False
        if not isinstance(error, aiohttp.ServerDisconnectedError):
            return self.seconds < 2 * _ROUND_TRIP_SECONDS
        if self.seconds > 2 * _ROUND_TRIP_SECONDS:
            return False
        await asyncio.sleep(_ROUND_TRIP_SECONDS)
        return self._reused.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) != 0


class Connector(aiohttp.TCPConnector):
    """Every request on it must be inside an `Attempt`. Clear `reuse` for new connections only."""

    def __init__(self) -> None:
        super().__init__(limit=0, keepalive_timeout=_IDLE_SECONDS)
        self.reuse = True
        self._stays_open = False
        self._used: WeakSet[object] = WeakSet()

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        while True:
            connection = await super().connect(*args, **kwargs)
            if connection.protocol not in self._used:
                self._used.add(connection.protocol)
                _attempt.get().begin(None)
                return connection
            handle = None
            try:
                handle = await self._handle_for_reuse(connection) if self.reuse else None
            finally:
                if handle is None:
                    connection.close()
            if handle:
                _attempt.get().begin(handle)
                return connection

    async def _handle_for_reuse(self, connection: Connection) -> socket.socket | None:
        if not self._stays_open:
            # Some servers close after every answer without saying so. Give this one time to.
            await asyncio.sleep(_SETTLE_SECONDS)
        handle = _handle_if_open(connection)
        if handle:
            self._stays_open = True
        else:
            self.reuse = False
        return handle


def _handle_if_open(connection: Connection) -> socket.socket | None:
    """A handle of our own, which can still be asked about the socket after aiohttp closes it."""
    transport = connection.transport
    if transport is None or transport.is_closing():
        return None
    handle: socket.socket = transport.get_extra_info("socket").dup()
    # An open, idle connection has nothing to read. The loop may not have seen a close yet.
    with suppress(ConnectionError):
        try:
            handle.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return handle
    handle.close()
    return None
