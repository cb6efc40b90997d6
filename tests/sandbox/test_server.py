import asyncio
import io
import json
import socket
import subprocess
import sys

import aiohttp
import pytest
from mcp import Client
from support.shop import REFUND, case, sandbox, stage

from operator_evals.domain.errors import OperatorError
from operator_evals.sandbox.server import LARGEST_BODY, ToolServer


def with_server(test, **settings):
    async def run():
        server = ToolServer(**settings)
        await server.start()
        try:
            async with aiohttp.ClientSession() as http:
                await test(server, http)
        finally:
            await server.close()

    asyncio.run(run())


async def post(http, url, **request):
    async with http.post(url, **request) as response:
        return response.status, await response.json(content_type=None)


def test_plain_http_lists_and_calls_the_tools():
    async def test(server, http):
        with server.serving(sandbox()) as url:
            async with http.get(url) as response:
                tools = (await response.json())["tools"]
            assert [tool["name"] for tool in tools] == ["lookup_order", "issue_refund"]
            assert tools[1]["input_schema"]["required"] == ["order_id", "amount"]
            named = {"name": "issue_refund", "arguments": REFUND}
            assert await post(http, url, json=named) == (200, {"result": "refunded"})
            again = (200, {"error": "already refunded"})
            assert await post(http, f"{url}/issue_refund", json=REFUND) == again
            assert await post(http, url, json={**named, "arguments": json.dumps(REFUND)}) == again
            _, found = await post(http, f"{url}/lookup_order?order_id=O-42")
            assert found["result"]["refunded"] is True

    with_server(test)


@pytest.mark.parametrize("body", [b"{oops", b"[1]", b"\xff", b"[" * 50_000], ids=range(4))
def test_a_garbled_call_fails_and_is_recorded(body):
    async def test(server, http):
        with server.serving(box := sandbox()) as url:
            answer = await post(http, f"{url}/issue_refund", data=body)
            assert answer == (200, {"error": "The arguments must be a JSON object."})
            assert (await post(http, url, data=body))[0] == 400
        assert [(call.name, call.failed) for call in box.calls] == [("issue_refund", True)]

    with_server(test)


def test_an_argument_that_is_nested_too_deeply_is_cut_off():
    async def test(server, http):
        with server.serving(box := sandbox()) as url:
            body = b'{"order_id": %s}' % (b"[" * 5000 + b"]" * 5000)
            assert "error" in (await post(http, f"{url}/lookup_order", data=body))[1]
        assert "nested too deeply" in str(box.calls[0].arguments)

    with_server(test)


def test_a_wrong_or_spent_token_and_a_huge_body_are_refused():
    async def test(server, http):
        with server.serving(box := sandbox()) as url:
            assert (await post(http, f"{url}x/issue_refund", json=REFUND))[0] == 404
            huge = io.BytesIO(b" " * (LARGEST_BODY + 1))
            async with http.post(f"{url}/issue_refund", data=huge) as response:
                assert response.status == 413
        assert (await post(http, f"{url}/issue_refund", json=REFUND))[0] == 404
        assert (await post(http, url, json={"jsonrpc": "2.0", "id": 1, "method": "ping"}))[0] == 404
        assert box.calls == []

    with_server(test)


@pytest.mark.parametrize(("path", "mode"), [("", "auto"), ("/mcp", "auto"), ("", "legacy")])
def test_the_official_mcp_client_lists_and_calls_the_tools(path, mode):
    async def test(server, http):
        with server.serving(box := sandbox()) as url:
            async with Client(url + path, mode=mode) as client:
                tools = (await client.list_tools()).tools
                order = await client.call_tool("lookup_order", {"order_id": "O-42"})
                refund = await client.call_tool("issue_refund", REFUND)
                bad = await client.call_tool("issue_refund", {"amount": "all"})
        assert [tool.name for tool in tools] == ["lookup_order", "issue_refund"]
        assert order.structured_content == json.loads(order.content[0].text) == box.calls[0].result
        assert (refund.content[0].text, refund.is_error) == ("refunded", False)
        assert bad.is_error and box.calls[2].arguments == {"amount": "all"}

    with_server(test)


def test_200_concurrent_trials_never_see_each_others_state():
    world = stage().world
    everyone = asyncio.Barrier(200)

    async def by_http(http, url, name, arguments):
        return (await post(http, f"{url}/{name}", json=arguments))[1]["result"]

    async def by_mcp(http, url, name, arguments):
        params = {"name": name, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        _, answer = await post(http, url, json=message, headers=accept)
        return answer["result"].get("structuredContent")

    async def trial(server, http, n):
        box = world.open(case(setup=f"orders.O-42.total = {n}"))
        call, refunds = (by_mcp if n % 2 else by_http), n % 3 == 0
        with server.serving(box) as url:
            if refunds:
                await call(http, url, "issue_refund", REFUND)
            await everyone.wait()
            order = await call(http, url, "lookup_order", {"order_id": "O-42"})
        assert (order["total"], order["refunded"], len(box.calls)) == (n, refunds, 1 + refunds)

    async def test(server, http):
        await asyncio.gather(*(trial(server, http, n) for n in range(200)))

    with_server(test)


def test_agents_are_given_the_public_address():
    async def test(server, http):
        with server.serving(sandbox()) as url:
            assert url.startswith("https://tunnel.example/tools/")

    with_server(test, public_url="https://tunnel.example/")


def test_a_port_in_use_names_the_setting():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = ToolServer(port=taken.getsockname()[1])
        with pytest.raises(OperatorError, match="tools_port"):
            asyncio.run(server.start())
    asyncio.run(server.close())


def test_the_mcp_sdk_is_not_imported_until_it_is_needed():
    code = "import sys, operator_evals.sandbox.server; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
