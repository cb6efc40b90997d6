import gzip
import json

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from operator_evals.domain.errors import UnreadableText
from operator_evals.sheets.delimited import read_delimited
from operator_evals.traces.assembling import assemble
from operator_evals.traces.files import read_spans

PAIR = {"input": "Refund O-42", "output": "Done."}
CALL = {"name": "issue_refund", "arguments": {"order_id": "O-42"}}
MESSAGES = [{"role": "user", "content": "Refund O-42"}, {"role": "assistant", "content": "Done."}]
TAIL = {
    "outcome": "ok",
    "scriptName": "shop",
    "eventTimestamp": 1767371405123,
    "wallTime": 1500,
    "logs": [{"message": ["agent", {**PAIR, "tool_calls": [CALL], "usage": {"input_tokens": 9}}]}],
    "exceptions": [],
    "event": {"request": {"url": "https://shop.example/"}, "response": {"status": 200}},
}


@pytest.fixture
def traces(tmp_path):
    def read(content):
        path = tmp_path / "export"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [assemble([span]) for span in read_spans(path, read_delimited)]

    return read


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


SHAPES = {
    "pairs": lines(PAIR),
    "array": json.dumps([PAIR], indent=2),
    "messages": lines({"id": 7, "messages": MESSAGES}),
    "bare messages": lines(MESSAGES),
    "messages and output": lines({"messages": MESSAGES[:1], "output": "Done."}),
    "a message a line": lines(*({"conversation_id": "c", **message} for message in MESSAGES)),
    "sharegpt": lines(
        {
            "conversations": [
                {"from": "human", "value": "Refund O-42"},
                {"from": "gpt", "value": "Done."},
            ]
        }
    ),
    "csv pairs": "Question;Answer\r\nRefund O-42;Done.\r\n",
    "csv messages": "Conversation ID,Speaker,Text,Time\n"
    "c,Bot,Done.,2027-01-02 10:01\nc,Customer,Refund O-42,2027-01-02 10:00\n",
    "tail": json.dumps(TAIL, indent=4) + json.dumps({**TAIL, "event": {"type": "overload"}}),
}


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_conversation(traces, shape, encoding, packed):
    (trace,) = traces(packed(SHAPES[shape].encode(encoding)))
    assert (trace.evidence.requests, trace.evidence.replies) == (("Refund O-42",), ("Done.",))


def test_ids_are_the_same_each_time_and_identical_requests_stay_two(traces):
    first = [trace.id for trace in traces(lines(PAIR, PAIR))]
    assert len(set(first)) == 2
    assert [trace.id for trace in traces(lines({"input": "New"}, PAIR, PAIR))][1:] == first


def test_a_record_with_its_own_id_is_one_record(traces):
    one, again, other = traces(lines({"id": 1, **PAIR}, {"id": 1, **PAIR}, {"id": 2, **PAIR}))
    assert one.id == again.id != other.id


def test_different_records_with_one_id_stay_apart(traces):
    named = {"id": "550e8400-e29b-41d4-a716-446655440000", **PAIR}
    found = traces(lines(named, named | {"output": "No."}, named | {"error": "Timed out"}))
    assert len({trace.id for trace in found}) == 3


@pytest.mark.parametrize(
    "time",
    [
        "2025-01-14 22:00:00 UTC",
        "2025-01-14 22:00:00.000 +0000 UTC",
        "2025/01/14 23:00 +01:00",
        "1/14/2025 22:00",
        "14.01.25, 22:00",
        "1/14/2025 5:00 PM EST",
        "Jan 14th, 2025 at 10:00pm",
        "14-Jan-25 22:00",
        "14 gennaio 2025 22:00",
        "Tue, 14 Jan 2025 22:00:00 GMT",
        "Tue Jan 14 22:00:00 UTC 2025",
        "Tue Jan 14 2025 23:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_a_time_is_read_as_exports_write_it(traces, time):
    (trace,) = traces(lines({**PAIR, "timestamp": time}))
    assert trace.started.isoformat() == "2025-01-14T22:00:00+00:00"


def test_a_date_and_a_time_may_have_a_column_each(traces):
    (trace,) = traces("date,time,input,output\n2025-01-14,22:00,Hi,Hello\n")
    assert trace.started.isoformat() == "2025-01-14T22:00:00+00:00"


@pytest.mark.parametrize(
    ("other", "day"),
    [("1/14/2025", "01-04"), ("14/4/2025", "04-01"), ("1/5/2025", "01-04"), ("2/4/2025", "04-01")],
)
def test_the_files_other_dates_tell_the_day_from_the_month(traces, other, day):
    first, _ = traces(f"input,output,date\na,b,1/4/2025 10:00\nc,d,{other}\n")
    assert f"{first.started:%m-%d}" == day


@pytest.mark.parametrize("form", ["2025-01-04 10:0{}:00 UTC", "1/4/2025 10:0{}", "10:0{}"])
@pytest.mark.parametrize("order", ["dcba", "cdab"])
def test_messages_that_are_listed_newest_first_are_read_oldest_first(traces, form, order):
    rows = (
        f"c,{'user' if text in 'ac' else 'bot'},{text},{form.format(int(text > 'b'))}\n"
        for text in order
    )
    (trace,) = traces("conversation id,role,text,time\n" + "".join(rows))
    assert [turn.text for turn in trace.evidence.turns] == list("abcd")


def test_tool_calls_are_unknown_unless_the_export_lists_them(traces):
    silent, none, one = traces(
        lines(PAIR, {**PAIR, "tool_calls": []}, {**PAIR, "tool_calls": [CALL]})
    )
    assert (silent.evidence.tool_calls, none.evidence.tool_calls) == (None, ())
    assert one.evidence.tool_calls[0].arguments == {"order_id": "O-42"}


def test_a_workers_log_gives_calls_time_and_tokens(traces):
    (trace,) = traces(json.dumps(TAIL))
    assert (trace.service, trace.started.isoformat()[:19]) == ("shop", "2026-01-02T16:30:05")
    assert (trace.evidence.seconds, trace.evidence.usage.input_tokens) == (1.5, 9)
    assert [call.name for call in trace.evidence.tool_calls] == ["issue_refund"]


def test_a_log_with_no_text_still_has_errors_and_latency(traces):
    cut = {"Message": ['{"input": "Ref<<<Logpush: message truncated>>>']}
    (trace,) = traces(lines({"Outcome": "exception", "WallTimeMs": 250, "Logs": [cut]}))
    assert (trace.failed, trace.evidence.seconds, trace.evidence.turns) == (True, 0.25, ())
    assert "cut" in trace.evidence.partial
    assert "console.log" in trace.gaps[-1]


def test_protobuf_is_read_whole_or_framed(traces):
    request = ExportTraceServiceRequest()
    request.resource_spans.add().scope_spans.add().spans.add(trace_id=b"t" * 16, span_id=b"s" * 8)
    body = request.SerializeToString()
    framed = (len(body).to_bytes(4) + body) * 2
    assert [len(traces(content)) for content in (body, framed)] == [1, 2]
    with pytest.raises(UnreadableText, match="cut off"):
        traces(framed[:-3])


def test_records_are_read_across_chunks(traces):
    records = [{"input": "é " * 100_000, "output": str(n), "test": True} for n in range(3)]
    assert [trace.evidence.output for trace in traces(lines(*records))] == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(PAIR) + "oops\n" + lines(PAIR), "line 2: this is not valid JSON"),
        (lines(PAIR) + '{"input": "a"\n' + lines(PAIR), "line 2: this is not valid JSON"),
        ("```json\n" + lines(PAIR, PAIR) + "```", "line 1: this is not valid JSON"),
        (lines(PAIR, PAIR)[:-6], "line 2: the file is cut off"),
        (json.dumps([PAIR])[:-1], "cut off"),
        (gzip.compress(lines(PAIR).encode())[:-9], "cut off"),
        (lines(PAIR, {"colour": "red"}), "line 2: this is not a trace"),
        (lines({**PAIR, "tool_calls": [{}]}), "line 1: .* is not a tool call"),
        ("conversation id,role,text\nc,wizard,Hi\n", 'row 2: "wizard" is not a role'),
        ("colour,size\nred,4\n", "no traces, logs or conversations"),
        ("input,output,date\na,b,31/31/2025\n", 'row 2: "31/31/2025" is not a time'),
    ],
    ids=range(11),
)
def test_a_bad_file_is_an_error_that_names_the_place(traces, content, message):
    with pytest.raises(UnreadableText, match=message):
        traces(content)
