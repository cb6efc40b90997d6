import gzip
import http.client
import itertools
import json
import sqlite3
import threading
from contextlib import closing, suppress

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from support import traffic
from support.traffic import NOON, eventually, export, spans, stored, trace_id

from operator_evals.domain.errors import OperatorError
from operator_evals.workflows.production.serve import serve as serve_in_process
from operator_evals.workflows.project import Project

serve = traffic.serve

REFUND = ("issue_refund", {"order_id": "O-80", "amount": 80}, "refunded")
TAB = "Eval production"


def project(operator, *more, production="", **agent):
    checklist = [["Criterion"], ["Never calls issue_refund"], *([line] for line in more)]
    operator.workbook(Cases=[["Input"], ["Hello"]], Checklist=checklist)
    operator.settings(f"[agents.bot.production]\n{production}", **agent)


def result_of(operator, name):
    graded = stored(operator, lambda traces: traces.graded(trace_id(name)))
    return graded and graded.result


def test_the_real_exporter_is_graded_and_stopping_writes_the_sheet(operator, serve):
    project(operator, production='service = "shop-worker"')
    served = serve()
    for compression in (Compression.NoCompression, Compression.Gzip):
        provider = TracerProvider(resource=Resource({"service.name": "shop-worker"}))
        exporter = OTLPSpanExporter(served.url, compression=compression)
        provider.add_span_processor(BatchSpanProcessor(exporter))
        tracer = provider.get_tracer("agent")
        tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "issue_refund"}
        agent = {"gen_ai.operation.name": "invoke_agent"}
        with tracer.start_as_current_span("agent", attributes=agent):
            tracer.start_span("tool", attributes=tool).end()
        provider.shutdown()
    served.stop()
    week, _, gaps, *failures = operator.records(TAB)
    assert "2 traces. Pass rate 0%, coverage 100%." in week["Findings"]
    assert "CAPTURE_MESSAGE_CONTENT" in gaps["Findings"]
    assert [(row["Result"], row["Promote"]) for row in failures] == [("FAIL", "")] * 2


def test_requests_get_the_status_codes_of_otlp(operator, serve):
    project(operator)
    served, body = serve(), export(spans("a")).encode()
    packed = gzip.compress(body)
    assert served.post(packed, Content_Encoding="gzip") == (200, b"{}")
    assert served.post(b"", Content_Type="application/x-protobuf") == (200, b"")
    refused = [
        served.post(b"{"),
        served.post(packed[:-9], Content_Encoding="gzip"),
        served.post(body, Content_Encoding="gzip"),
        served.post(gzip.compress(b" " * (64 * 2**20 + 1), 1), Content_Encoding="gzip"),
        served.post(body, Content_Type="text/plain"),
        served.post(body, Content_Encoding="br"),
        served.ask("GET", "/v1/traces"),
        served.ask("POST", "/v1/logs", b"{}"),
        served.post(body, Origin="https://page.example"),
        served.post(body, Host="page.example"),
        served.ask("GET", "/agents/bot/status", headers={"Sec-Fetch-Site": "cross-site"}),
    ]
    assert [code for code, _ in refused] == [400, 400, 400, 413, 415, 415, 405, 404, 403, 403, 403]
    assert all(json.loads(answer)["message"] for _, answer in refused)

    code, answer = served.post(export(spans("b", calls=[REFUND]), service="billing"))
    partial = json.loads(answer)["partialSuccess"]
    assert (code, partial["rejectedSpans"]) == (200, "2")
    assert '"billing"' in partial["errorMessage"]

    with closing(sqlite3.connect(operator.folder / ".operator-evals" / "traces.sqlite")) as db:
        db.execute("BEGIN IMMEDIATE")
        assert served.post(export(spans("c")))[0] == 503
    assert "billing" in served.stop()
    assert stored(operator, lambda traces: traces.starting_with("", 9)) == [trace_id("a")]


def test_other_hosts_need_a_token(operator, monkeypatch):
    project(operator)
    monkeypatch.setattr("aiohttp.web.TCPSite", lambda *_: pytest.fail("it tried to listen"))
    with Project(operator.folder) as opened:
        for host in ("0.0.0.0", "::", "", "192.0.2.1", "evals.example"):
            with pytest.raises(OperatorError, match="needs a token"):
                serve_in_process(opened, host, 0, "", None)


def test_the_status_needs_the_token_and_never_guesses(operator, serve):
    project(operator)
    operator.write(".env", "OPERATOR_EVALS_TOKEN=a-long-test-token\n")
    served, signed = serve(), {"Authorization": "Bearer a-long-test-token"}

    def status(name="bot", headers=signed):
        code, body = served.ask("GET", f"/agents/{name}/status", headers=headers)
        return code, json.loads(body).get("paused")

    assert status(headers={}) == status(headers={"Authorization": "Bearer é"}) == (401, None)
    assert served.post(export(spans("a")))[0] == 401
    assert served.post(export(spans("a")), **signed)[0] == 200
    assert (status(), status("cases.xlsx")) == ((200, False), (404, None))
    (operator.folder / "cases.xlsx").write_bytes(b"damaged")
    assert status() == (503, None)
    assert "already running" in operator("serve", "--port", 0, code=2).err


def test_a_streak_alerts_once_and_pauses_because_the_settings_ask(
    operator, serve, agent_server, claude
):
    inbox = agent_server(lambda call: "ok")
    notify = inbox.url.replace("http:", "json:")
    project(operator, "Is polite", production="pause_after = 3", notify=notify)
    served = serve()
    traces = [spans(n, calls=[REFUND] * bool(n), at=NOON + n) for n in range(4)]
    served.send(*traces[:3], traces[1], traces[3][:1])
    eventually(lambda: inbox.requests)
    eventually(lambda: result_of(operator, 3) == "PASS")
    assert json.loads(served.ask("GET", "/agents/bot/status")[1])["paused"] is False

    served.send(traces[3][1:])
    eventually(lambda: json.loads(served.ask("GET", "/agents/bot/status")[1])["paused"])
    served.stop()
    titles = [call.json["title"] for call in inbox.requests]
    assert sum("production traces failed" in title for title in titles) == 1
    assert "4 traces. Pass rate 25%, coverage 100%." in operator.records(TAB)[0]["Findings"]
    assert "3 production traces failed in a row" in operator("status", "bot", code=3).out


def test_a_trace_whose_root_is_still_to_come_is_left_alone(operator, serve):
    project(operator)
    served = serve()
    root, tool = spans("slow", calls=[("lookup_order", {"id": 1}, "found")])
    served.send([tool], spans("quick"))
    eventually(lambda: result_of(operator, "quick"))
    assert result_of(operator, "slow") is None
    served.send([root])
    assert eventually(lambda: result_of(operator, "slow")) == "PASS"


def test_a_kill_in_mid_stream_loses_no_acknowledged_span(operator, serve):
    project(operator)
    served, acknowledged, numbers = serve(), [], itertools.count()

    def stream():
        with suppress(OSError, http.client.HTTPException):
            while True:
                names = [next(numbers) for _ in range(10)]
                served.send(*(spans(name, calls=[REFUND]) for name in names))
                acknowledged.extend(names)

    senders = [threading.Thread(target=stream) for _ in range(3)]
    for sender in senders:
        sender.start()
    eventually(lambda: len(acknowledged) >= 300)
    served.process.kill()
    for sender in senders:
        sender.join()
    kept = stored(operator, lambda traces: {len(traces.spans(trace_id(n))) for n in acknowledged})
    assert kept == {2}
    serve()
    eventually(lambda: result_of(operator, acknowledged[-1]) == "FAIL")


def test_a_stream_of_traffic_makes_few_requests_of_google(operator, serve, google_book):
    google_book.fill({"Cases": [["Input"]], "Checklist": [["Criterion"], ["Calls no tools"]]})
    operator.settings(google_book.settings, sheet=google_book.sheet)
    served = serve()
    served.send(spans("first", calls=[REFUND]))
    eventually(lambda: TAB in google_book.tabs)
    for n in range(30):
        served.send(spans(n, calls=[REFUND]))
        assert served.ask("GET", "/agents/bot/status")[0] == 200
    served.stop()
    assert "31 traces" in str(google_book.rows(TAB))
    assert len(google_book.server.calls) <= 25
