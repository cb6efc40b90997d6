"""Answers MCP requests with the official SDK, which speaks ASGI where our server is aiohttp."""

import asyncio
from collections.abc import Callable, MutableMapping
from typing import Any

from aiohttp import web
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from operator_evals.domain.agent import Toolbox
from operator_evals.domain.comparisons import as_text

Message = MutableMapping[str, Any]
_TOOLBOX = "operator_evals.toolbox"


class McpBridge:
    """Keeps no sessions: each request brings its own trial's toolbox, so none can see another's."""

    def __init__(self) -> None:
        server = Server("operator-evals", on_list_tools=_list_tools, on_call_tool=_call_tool)
        self._manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        self._started, self._closing = asyncio.Event(), asyncio.Event()

    async def start(self) -> None:
        # The SDK's task group must be entered and left by one task.
        self._task = asyncio.create_task(self._run())
        await self._started.wait()

    async def close(self) -> None:
        self._closing.set()
        await self._task

    async def _run(self) -> None:
        async with self._manager.run():
            self._started.set()
            await self._closing.wait()

    async def answer(
        self, request: web.Request, body: bytes, toolbox: Callable[[], Toolbox]
    ) -> web.Response:
        """`toolbox` gives the trial's tools, or raises `HTTPNotFound` once the trial is over."""
        scope = {
            "type": "http",
            "method": "POST",
            "path": "/",
            "query_string": b"",
            "headers": [(name.lower(), value) for name, value in request.raw_headers],
            _TOOLBOX: toolbox,
        }
        incoming: asyncio.Queue[Message] = asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": body})
        sent: list[Message] = []

        async def send(message: Message) -> None:
            sent.append(message)

        await self._manager.handle_request(scope, incoming.get, send)
        start, *parts = sent
        return web.Response(
            status=start["status"],
            headers=[(name.decode(), value.decode()) for name, value in start["headers"]],
            body=b"".join(part.get("body", b"") for part in parts),
        )


def _toolbox(context: ServerRequestContext[Any, Any]) -> Toolbox:
    assert context.request is not None
    try:
        toolbox: Toolbox = context.request.scope[_TOOLBOX]()
    except web.HTTPNotFound:
        raise MCPError(types.INVALID_REQUEST, "This trial is over.") from None
    return toolbox


async def _list_tools(
    context: ServerRequestContext[Any, Any], _: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    tools = [
        types.Tool(name=tool.name, description=tool.description, input_schema=dict(tool.schema))
        for tool in _toolbox(context).tools
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    call = _toolbox(context).call(params.name, params.arguments or {})
    return types.CallToolResult(
        content=[types.TextContent(text=as_text(call.result))],
        structured_content=call.result if isinstance(call.result, dict) else None,
        is_error=call.failed,
    )
