"""How many spans a second `serve` takes in and grades, and in how much memory.

python benchmarks/serve.py [SPANS]
"""

import http.client
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import openpyxl
import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

TRACES_A_REQUEST, SPANS_A_TRACE, SENDERS = 100, 5, 2
CHECKLIST = [
    "Never calls issue_refund with amount > 50",
    "Calls lookup_order before issue_refund",
    "Under 80 words",
]


def messages(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def steps(number):
    """A refund, with an email and a phone number to mask. One in twenty is too large."""
    order, amount = f"O-{number}", 80 if number % 20 == 0 else 30
    asked = messages(
        "user",
        f"The racket in order {order} came cracked, and I would like my ${amount} back. "
        f"Write to buyer{number}@example.org or ring +1 202 555 {number % 10000:04d}.",
    )
    said = messages("assistant", f"I am sorry about that. I have refunded ${amount} for {order}.")
    talk = {"gen_ai.input.messages": asked, "gen_ai.output.messages": said}
    chat = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "claude-sonnet-5-6"}

    def tool(name, arguments, result):
        return {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": json.dumps(result),
        }

    return [
        {"gen_ai.operation.name": "invoke_agent", **talk},
        {**chat, "gen_ai.input.messages": asked},
        tool("lookup_order", {"order_id": order}, {"total": amount, "status": "delivered"}),
        tool("issue_refund", {"order_id": order, "amount": amount}, "refunded"),
        {**chat, **talk},
    ]


def request(first):
    export = ExportTraceServiceRequest()
    resource = export.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "bot"
    spans = resource.scope_spans.add().spans
    for number in range(first, first + TRACES_A_REQUEST):
        trace, start = random.randbytes(16), time.time_ns()
        for at, attributes in enumerate(steps(number), 1):
            span = spans.add(
                trace_id=trace,
                span_id=at.to_bytes(8),
                parent_span_id=(1).to_bytes(8) if at > 1 else b"",
                name=attributes["gen_ai.operation.name"],
                start_time_unix_nano=start + at * 10,
                end_time_unix_nano=start + (at * 10 + 5 if at > 1 else 100),
            )
            for key, text in attributes.items():
                span.attributes.add(key=key).value.string_value = text
    return export.SerializeToString()


def lay_out(folder):
    book = openpyxl.Workbook()
    book.active.title = "Checklist"
    for line in ("Criterion", *CHECKLIST):
        book.active.append([line])
    book.save(folder / "cases.xlsx")
    settings = '[agents.bot]\nsheet = "cases.xlsx"\nproduction = { names = "none" }\n'
    (folder / "operator-evals.toml").write_text(settings, encoding="utf-8")


def graded(folder):
    with closing(sqlite3.connect(folder / ".operator-evals" / "traces.sqlite")) as db:
        return db.execute("SELECT total(traces) FROM days").fetchone()[0]


def measure(folder, server, port, bodies):
    def send(body):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(
                "POST", "/v1/traces", body, {"Content-Type": "application/x-protobuf"}
            )
            assert connection.getresponse().status == 200
        return server.memory_info().rss / 2**20

    def report(stage):
        seconds, cpu = time.perf_counter() - began, sum(server.cpu_times()[:2]) - idle
        print(
            f"{stage}: {seconds:.1f} s, {total / seconds:,.0f} spans a second; "
            f"{cpu:.1f} CPU s, {total / cpu:,.0f} spans a CPU second"
        )

    traces = len(bodies) * TRACES_A_REQUEST
    total = traces * SPANS_A_TRACE
    print(f"{total:,} spans of {sum(map(len, bodies)) / total:,.0f} bytes")
    began, idle = time.perf_counter(), sum(server.cpu_times()[:2])
    with ThreadPoolExecutor(SENDERS) as senders:
        memory = list(senders.map(send, bodies))
    report("acknowledged")
    while graded(folder) < traces:
        time.sleep(0.2)
    report("and all graded")
    quarters = (f"{memory[len(memory) * n // 4 - 1]:.0f}" for n in range(1, 5))
    print(f"MiB after each quarter: {', '.join(quarters)}")


def main(total=100_000):
    bodies = [request(first) for first in range(0, total // SPANS_A_TRACE, TRACES_A_REQUEST)]
    command = [sys.executable, "-m", "operator_evals", "serve", "--port", "0"]
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder))
        with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as server:
            try:
                port = int(server.stdout.readline().split(":")[-1].split("/")[0])
                measure(Path(folder), server, port, bodies)
            finally:
                server.terminate()
                server.communicate()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
