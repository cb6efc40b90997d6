import json
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agent_server import DROP, Response

from operator_evals.agents.body import Body
from operator_evals.agents.connect import templates
from operator_evals.agents.endpoint import Endpoint
from operator_evals.domain.agent import Request
from operator_evals.domain.errors import AgentFailed, AgentUnreachable, OperatorError
from operator_evals.domain.evidence import ToolCall, Turn, Usage
from operator_evals.domain.settings import AgentSettings

AWKWARD = 'say "hi"\\ {{input}} \n é 🎉'


def test_the_request_has_the_conversation_and_no_columns(reach, agent_server):
    server = agent_server()
    reply = reach(url=server.url)("a", "b", AWKWARD, trial=2, variables={"note": "x"})
    assert (reply.output, reply.tool_calls) == (AWKWARD, None)
    assert server.requests[0].json == {
        "input": AWKWARD,
        "messages": [
            {"role": "user", "content": "a"},
            {"role": "assistant", "content": "b"},
            {"role": "user", "content": AWKWARD},
        ],
        "case_id": "c1",
        "trial": 2,
        "test": True,
    }


def test_the_tools_address_is_sent_where_there_is_one(reach, agent_server):
    server = agent_server(lambda call: call.json["tools_url"])
    assert reach(url=server.url)(tools_url="http://127.0.0.1/t").output == "http://127.0.0.1/t"


@pytest.mark.parametrize(
    "body",
    [
        {"q": "On {{Event name}}: {{input}}", "m": "{{messages}}", "n": 1, "t": "{{tools_url}}"},
        '{"q": "On {{event_name}}: {{input}}", "m": "{{messages}}", "n": 1, "t": "{{tools_url}}"}',
        '{"q": "On {{event_name}}: {{ input }}", "m": {{messages}}, "n": 1, "t": {{tools_url}}}',
    ],
)
def test_a_body_template_is_filled_and_still_marked_as_a_test(reach, agent_server, body):
    server = agent_server(lambda call: "ok")
    reach(url=server.url, body=body)(AWKWARD, variables={"event_name": '"Jazz"'})
    assert server.requests[0].headers["X-Operator-Evals-Test"] == "1"
    assert server.requests[0].json == {
        "q": f'On "Jazz": {AWKWARD}',
        "m": [{"role": "user", "content": AWKWARD}],
        "n": 1,
        "t": "",
    }


@given(st.text())
def test_any_text_stays_text_in_a_body(text):
    request = Request("c", 1, (Turn("user", text),))
    assert Body('{"a": [{{input}}, "{{input}}"]}').filled(request) == {"a": [text, text]}


def test_messages_can_follow_a_system_message():
    system = {"role": "system", "content": "Be brief."}
    filled = Body({"m": [system, "{{messages}}"]}).filled(Request("c", 1, (Turn("user", "hi"),)))
    assert filled == {"m": [system, {"role": "user", "content": "hi"}]}


def test_a_missing_column_is_an_error_and_sends_nothing(reach, agent_server):
    server = agent_server()
    body = {"q": "{{city}}", "model": "m"}
    assert templates(AgentSettings("s", url=server.url, body=body)) == ["{{city}}"]
    with pytest.raises(AgentUnreachable, match="no column gives"):
        reach(url=server.url, body=body)()
    assert server.requests == []


@pytest.mark.parametrize("path", ["choices.0.message.content", "$.choices[0].message.content"])
def test_the_output_path_gives_text_with_the_calls_and_usage_around_it(reach, agent_server, path):
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    message = {"role": "assistant", "content": '{"output":  1}', "tool_calls": [call]}
    answer = {"choices": [{"message": message}], "usage": {"prompt_tokens": 3}}
    reply = reach(url=agent_server(lambda _: answer).url, output_path=path)()
    assert (reply.output, reply.tool_calls) == ('{"output":  1}', (ToolCall("look"),))
    assert reply.usage == Usage(3, 0, None)


def test_a_wrong_output_path_shows_what_arrived(reach, agent_server):
    with pytest.raises(AgentUnreachable, match=r'nothing at text.*\{"answer": "Hi"\}'):
        reach(url=agent_server(lambda _: {"answer": "Hi"}).url, output_path="text")()


@pytest.mark.parametrize(
    "response",
    [
        Response(json.dumps("café"), headers={"Content-Type": "application/json"}),
        Response("café".encode("latin-1"), headers={"Content-Type": "text/plain; charset=latin-1"}),
        Response('\ufeff{"output": "café"}'),
    ],
)
def test_text_is_read_as_the_server_labels_it(reach, agent_server, response):
    assert reach(url=agent_server(lambda _: response).url)().output == "café"


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (Response("out of memory", 500), "HTTP 500.*out of memory"),
        (" \n", "empty"),
        (None, "empty"),
        (DROP, "dropped"),
        (Response("half", headers={"Content-Length": 99}, then_close=True), "dropped"),
        (Response(b"x" * 10_000_001), "10 MB"),
    ],
)
def test_an_agent_that_breaks_fails_and_is_called_once(reach, agent_server, response, words):
    server = agent_server(lambda _: response)
    with pytest.raises(AgentFailed, match=words):
        reach(url=server.url)()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("response", "fix"),
    [
        (Response("", 401), "credentials"),
        (Response("", 404), "Check `url`"),
        (Response("", 405), "POST"),
        (Response("needs chatInput", 422), "`body`.*needs chatInput"),
        (Response("", 429), "concurrency"),
        (Response("", 302, {"Location": "/login?next=1"}), r"/login \(HTTP 302"),
        (Response("data: a", headers={"Content-Type": "text/event-stream"}), "streaming"),
        ({"message": "Workflow was started"}, "When Last Node Finishes"),
    ],
)
def test_a_refusal_is_an_error_with_its_fix(reach, agent_server, response, fix):
    server = agent_server(lambda _: response)
    with pytest.raises(AgentUnreachable, match=fix):
        reach(url=server.url)()
    assert len(server.requests) == 1


def test_a_slow_agent_fails(reach, agent_server):
    server = agent_server(lambda _: server.stopping.wait())
    with pytest.raises(AgentFailed, match=r"within 0\.1 s"):
        reach(url=server.url, timeout=0.1)()


def test_an_agent_that_is_not_listening_is_an_error(reach):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with pytest.raises(AgentUnreachable, match=r"Could not connect to [^?]*$"):
            reach(url=f"http://127.0.0.1:{held.getsockname()[1]}/?key=sesame", timeout=3)()


def test_https_to_a_plain_server_is_an_error(reach, agent_server):
    with pytest.raises(AgentUnreachable, match="Could not connect"):
        reach(url=agent_server().url.replace("http:", "https:"), timeout=1)()


def test_calls_share_a_connection_but_no_cookies(reach, agent_server):
    server = agent_server(lambda _: Response("ok", headers={"Set-Cookie": "session=1"}))
    ask = reach(url=server.url.replace("127.0.0.1", "localhost"))
    ask(), ask()
    assert server.requests[0].connection == server.requests[1].connection
    assert "Cookie" not in server.requests[1].headers


def test_calls_do_not_queue_for_connections(reach, agent_server):
    everyone = threading.Barrier(120, timeout=20)
    replies = reach(url=agent_server(lambda _: str(everyone.wait())).url).together(*"a" * 120)
    assert len({reply.output for reply in replies}) == 120


def test_an_idle_connection_that_the_server_closed_is_replaced(reach, agent_server):
    server = agent_server()
    ask = reach(url=server.url)
    ask("one")
    server.close_connections()
    assert ask("two").output == "two"
    assert len(server.requests) == 2


def test_a_close_that_crosses_the_call_is_an_error_and_happens_once(reach):
    def serve(listener):
        for _ in range(3):
            with listener.accept()[0] as connection:
                received = b""
                while not received.endswith(b"true}"):
                    received += connection.recv(9999)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
                connection.recv(1, socket.MSG_PEEK)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        ask = reach(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        ask()
        with pytest.raises(AgentUnreachable, match="not sent again"):
            ask()
        assert [ask().output, ask().output] == ["ok", "ok"]


def test_a_drop_on_a_reused_connection_fails_and_is_not_sent_again(reach, agent_server):
    server = agent_server(lambda call: DROP if call.json["input"] == "refund" else "ok")
    ask = reach(url=server.url)
    ask()
    with pytest.raises(AgentFailed, match="dropped"):
        ask("refund")
    assert [call.connection for call in server.requests] == [server.requests[0].connection] * 2


def test_a_redirect_within_the_server_stays_a_post(reach, agent_server):
    moved = Response("", 307, {"Location": "/run/"})
    server = agent_server(lambda call: moved if call.path == "/run" else call.json["input"])
    assert reach(url=server.url)("hi").output == "hi"


def test_a_redirect_to_another_server_is_not_followed(reach, agent_server):
    other = agent_server()
    server = agent_server(lambda _: Response("", 308, {"Location": other.url}))
    with pytest.raises(AgentUnreachable, match="redirects to"):
        reach(url=server.url, headers={"X-Key": "sesame"})()
    assert other.requests == []


@pytest.mark.parametrize("status", [200, 401, 500])
def test_secrets_that_the_server_repeats_stay_out_of_messages(reach, agent_server, status):
    server = agent_server(lambda call: Response(f"{call.path} {call.headers}", status))
    url = server.url.replace("//", "//me:sesame1@") + "?key=sesame%2B2"
    with pytest.raises(OperatorError) as caught:
        reach(url=url, headers={"X-Key": "Bearer sesame3"}, output_path="a")()
    token = server.requests[0].headers["Authorization"].removeprefix("Basic ")
    assert token == "bWU6c2VzYW1lMQ=="
    assert "sesame" not in str(caught.value) and token not in str(caught.value)


def test_proxy_variables_are_honoured_except_for_this_machine(reach, agent_server, monkeypatch):
    proxy, local = agent_server(lambda call: call.path), agent_server()
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/run").replace("//", "//me:pw@"))
    monkeypatch.setenv("NO_PROXY", "inside.invalid")
    assert reach(url="http://agent.invalid/run")().output == "http://agent.invalid/run"
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cHc="
    assert reach(url=local.url)("direct").output == "direct"
    assert Endpoint("http://inside.invalid/run", {}).proxy is None
    proxy.script = lambda _: Response("no route", 503)
    with pytest.raises(AgentUnreachable, match="The proxy answered"):
        reach(url="http://agent.invalid/run")()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": "agent.invalid/run?key=sesame"}, "not a web address"),
        ({"url": "http://agent.invalid:port/"}, "not a web address"),
        ({"url": "http://agent.invalid/{{input}}"}, "no {{placeholders}}"),
        ({"headers": {"X-Key": "sesame\nmore"}}, "line break"),
        ({"headers": {"Authorization: sesame": ""}}, "A name in `headers`"),
        ({"body": '{"q": "{{input}}", "key": "sesame"'}, "not JSON"),
        ({"body": {"q": "{input}"}}, "no placeholder"),
        ({"output_path": "a..b"}, "not a path"),
    ],
)
def test_bad_settings_are_refused_before_any_call(reach, settings, words):
    with pytest.raises(OperatorError, match=words) as caught:
        reach(**{"url": "http://agent.invalid/run", **settings})
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    "body",
    [
        {"success": False, "error": "rate limit"},
        {"error": "rate limit", "code": 429},
        {"code": 429, "message": "rate limit"},
        {"success": False, "message": "rate limit"},
        {"response": "", "error": "rate limit"},
        {"response": ""},
        [{"answer": ""}],
    ],
)
def test_an_error_or_an_empty_wrapper_fails(reach, agent_server, body):
    url = agent_server(lambda _: body).url
    with pytest.raises(AgentFailed, match=r"empty|rate limit.*output_path"):
        reach(url=url)()
    assert json.loads(reach(url=url, output_path="$")().output) == body


@pytest.mark.parametrize(
    ("body", "calls"),
    [
        ({"response": "Hi"}, None),
        ({"reply": "Hi", "status": "ok", "error": None, "tool_calls": []}, ()),
        ([{"answer": "Hi", "sessionId": "7"}], None),
    ],
)
def test_a_wrapper_is_taken_off_the_text(reach, agent_server, body, calls):
    reply = reach(url=agent_server(lambda _: body).url)()
    assert (reply.output, reply.tool_calls) == ("Hi", calls)


@pytest.mark.parametrize(
    "body",
    [
        {"answer": "Paris"},
        {"result": None},
        {"reply": "Hi", "intent": "greeting"},
        {"reply": "Hi", "status": "escalate"},
        {"ok": False},
        {"ok": False, "errors": ["no date"]},
        {"error": "a typo", "line": 3},
    ],
)
def test_an_agents_own_json_stays_whole(reach, agent_server, body):
    assert json.loads(reach(url=agent_server(lambda _: body).url)().output) == body


def test_a_refusal_is_a_reply_at_the_output_path(reach, agent_server):
    url = agent_server(lambda _: {"success": False, "message": "Too late."}).url
    assert reach(url=url, output_path="message")().output == "Too late."
