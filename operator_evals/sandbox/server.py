"""One web server for a run, at which each trial's tools have an address of their own."""

import asyncio
import importlib
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec
from aiohttp import web

from operator_evals.domain.agent import Toolbox
from operator_evals.domain.errors import OperatorError
from operator_evals.domain.json_values import plain
from operator_evals.domain.text import excerpt
from operator_evals.simulation.arguments import UNREADABLE

if TYPE_CHECKING:
    from operator_evals.sandbox.mcp_bridge import McpBridge

LARGEST_BODY = 1024 * 1024
_HOW_TO_CALL = 'Send JSON such as {"name": "lookup_order", "arguments": {"order_id": "O-42"}}.'
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class ToolServer:
    """Serves plain HTTP and MCP on the running event loop. Port 0 takes any free port.

    `public_url` is the address at which agents reach this server, if it is not `host` and `port`.
    """

    def __init__(self, host: str = "127.0.0.1", port: int = 0, public_url: str = "") -> None:
        self._host, self._port = host, port
        self._url = public_url.rstrip("/")
        self._toolboxes: dict[str, Toolbox] = {}
        self._mcp: asyncio.Task[McpBridge] | None = None
        app = web.Application(client_max_size=LARGEST_BODY)
        for path in ("/tools/{token}", "/tools/{token}/", "/tools/{token}/{name}"):
            app.add_routes([web.get(path, self._list), web.post(path, self._call)])
        # No access log: the paths hold the tokens.
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    async def start(self) -> None:
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._host, self._port, backlog=1024).start()
        except (OSError, OverflowError) as error:
            await self._runner.cleanup()
            raise OperatorError(
                f"The sandbox cannot listen on {self._host}, port {self._port}: {error}. "
                "Change tools_host or tools_port in the settings."
            ) from error
        host, port = self._runner.addresses[0][:2]
        host = _LOOPBACK_FOR.get(host, host)
        is_ipv6 = ":" in host
        self._url = self._url or (f"http://[{host}]:{port}" if is_ipv6 else f"http://{host}:{port}")

    async def close(self) -> None:
        if self._runner.server:
            await self._runner.cleanup()
        if self._mcp:
            await (await self._mcp).close()

    @contextmanager
    def serving(self, toolbox: Toolbox) -> Iterator[str]:
        """The trial's `tools_url`, which works until the block ends."""
        token = secrets.token_urlsafe(24)
        self._toolboxes[token] = toolbox
        try:
            yield f"{self._url}/tools/{token}"
        finally:
            del self._toolboxes[token]

    def _toolbox(self, request: web.Request) -> Toolbox:
        toolbox = self._toolboxes.get(request.match_info["token"])
        if toolbox is None:
            text = "No trial is running at this address. Use the tools_url of the current request."
            raise web.HTTPNotFound(
                text=msgspec.json.encode({"error": text}).decode(), content_type="application/json"
            )
        return toolbox

    async def _list(self, request: web.Request) -> web.Response:
        toolbox = self._toolbox(request)
        # An MCP client asks for a stream of notifications with GET, and is told that there is none.
        if "name" in request.match_info or "text/event-stream" in request.headers.get("Accept", ""):
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in toolbox.tools
        ]
        return web.json_response({"tools": tools})

    async def _call(self, request: web.Request) -> web.Response:
        self._toolbox(request)
        body = await request.read()
        sent, name = _decoded(body), request.match_info.get("name")
        if name in (None, "mcp") and isinstance(sent, dict) and "jsonrpc" in sent:
            self._mcp = self._mcp or asyncio.create_task(_start_mcp())
            bridge = await asyncio.shield(self._mcp)
            return await bridge.answer(request, body, lambda: self._toolbox(request))
        if name is None:
            if not isinstance(sent, dict) or not isinstance(sent.get("name"), str):
                return web.json_response({"error": _HOW_TO_CALL}, status=400)
            # Claude's own tool calls say `input`, and OpenAI's hold their arguments as text.
            name, sent = sent["name"], sent.get("arguments", sent.get("input"))
            sent = _decoded(sent) if isinstance(sent, str) else sent
        elif sent is None:
            sent = dict(request.query)
        # Asked for again, because the trial may have ended while the body was arriving.
        call = self._toolbox(request).call(name, _as_arguments(sent))
        # A failed call is still 200: a client that raises on 4xx would never show it to the agent.
        return web.json_response({"error" if call.failed else "result": call.result})


async def _start_mcp() -> McpBridge:
    # The SDK is slow to import, and in a thread that does not hold up the other trials.
    await asyncio.to_thread(importlib.import_module, "operator_evals.sandbox.mcp_bridge")
    from operator_evals.sandbox.mcp_bridge import McpBridge

    bridge = McpBridge()
    await bridge.start()
    return bridge


def _decoded(body: bytes | str) -> Any:
    """The JSON value, None for an empty body, or the text itself if it is not JSON."""
    try:
        return plain(msgspec.json.decode(body)) if body.strip() else None
    except ValueError, RecursionError:
        return body if isinstance(body, str) else body.decode("utf-8", "replace")


def _as_arguments(sent: Any) -> Mapping[str, Any]:
    """A garbled attempt is an attempt all the same, so it goes on the record."""
    if sent is None or isinstance(sent, dict):
        return sent or {}
    return {UNREADABLE: excerpt(sent, 1000) if isinstance(sent, str) else sent}
