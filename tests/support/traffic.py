"""Production traffic for tests: traces in OTLP's JSON, and a running `serve` to send them to."""

import http.client
import json
import signal
import time
from hashlib import sha256

import pytest

from operator_evals.store.traces import TraceStore

DAY = 86_400
NOON = 1_735_732_800
"""2025-01-01 12:00 UTC."""


def trace_id(name):
    return sha256(str(name).encode()).hexdigest()[:32]


def _span(trace, number, parent, start, end, attributes, failed=False):
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": parent,
        "name": attributes["gen_ai.operation.name"],
        "startTimeUnixNano": str(int(start * 1e9)),
        "endTimeUnixNano": str(int(end * 1e9)),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        "status": {"code": 2 * failed},
    }


def _messages(*turns):
    return json.dumps([{"role": r, "parts": [{"type": "text", "content": t}]} for r, t in turns])


def spans(name, request="Hello", reply="Thanks", calls=(), *, at=NOON, seconds=1, **more):
    """The root, then a span for each (tool, arguments, result). `request` may be several turns.

    `more` may give the trace's `id`, the root's `parent`, `failed` and further `attributes`.
    """
    trace = more.get("id") or trace_id(name)
    root = {"gen_ai.operation.name": "invoke_agent", **more.get("attributes", {})}
    if request:
        asked = [request] if isinstance(request, str) else request
        turns = [turn for text in asked for turn in (("user", text), ("assistant", "Go on."))]
        root["gen_ai.input.messages"] = _messages(*turns[:-1])
    if reply:
        root["gen_ai.output.messages"] = _messages(("assistant", reply))
    parent, failed = more.get("parent", ""), more.get("failed", False)
    found = [_span(trace, 1, parent, at, at + seconds, root, failed)]
    for number, (tool, arguments, result) in enumerate(calls, 2):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": json.dumps(result),
        }
        start = at + number / 100
        found.append(_span(trace, number, f"{1:016x}", start, start + 0.005, attributes))
    return found


def export(*traces, service="bot"):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    scopes = [{"spans": [span for trace in traces for span in trace]}]
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": scopes}]})


def imported(operator, *traces, agent="bot", code=None):
    operator.write("traces.json", export(*traces))
    return operator("import", agent, "traces.json", "--json", code=code)


def stored(operator, read, agent="bot"):
    with TraceStore(operator.folder / ".operator-evals") as store:
        return read(store.of(agent))


def finds_names(claude, names=(), addresses=(), verdicts="YES"):
    """Have the Messages server list those of these that it is shown, and judge as told."""

    def answer(asked):
        if "names" not in asked.schema["properties"]:
            return asked.verdicts(verdicts(asked) if callable(verdicts) else verdicts)
        shown = "\n".join(json.loads(asked.text)["texts"])
        return {
            "names": [name for name in names if name in shown],
            "addresses": [address for address in addresses if address in shown],
        }

    claude.answer = answer


def eventually(look, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


class Served:
    """`operator-evals serve` on a free loopback port."""

    def __init__(self, operator):
        self.process = operator.start("serve", "--port", 0)
        line = self.process.stdout.readline()
        assert "Listening" in line, self.process.communicate()[1]
        self.url = line.split()[-1]
        self.port = int(self.url.split(":")[-1].split("/")[0])

    def ask(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def post(self, body, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.ask("POST", "/v1/traces", body, {"Content-Type": "application/json", **named})

    def send(self, *traces, service="bot"):
        assert self.post(export(*traces, service=service)) == (200, b"{}")

    def stop(self):
        """What it printed. It must end cleanly."""
        self.process.send_signal(signal.SIGTERM)
        out, err = self.process.communicate(timeout=60)
        assert (self.process.returncode, "Traceback" in err) == (0, False), err
        return out + err


@pytest.fixture
def serve(operator):
    started = []

    def start():
        started.append(Served(operator))
        return started[-1]

    yield start
    for served in started:
        served.process.kill()
        served.process.wait()
        served.process.stdout.close()
        served.process.stderr.close()
