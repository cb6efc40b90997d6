import base64
import json

import msgspec
import pytest
from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.trace import StatusCode

from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.spans import Span
from operator_evals.traces.otlp import (
    JSON,
    PROTOBUF,
    decode_request,
    encode_response,
    encode_status,
)

ATTRIBUTES = {"text": "é", "empty": "", "count": 3, "share": 0.5, "flag": False, "list": ["a", "b"]}


def real_request():
    provider = TracerProvider(
        resource=Resource({"service.name": "shop"}), span_limits=SpanLimits(max_events=1)
    )
    with provider.get_tracer("test").start_as_current_span("chat") as span:
        span.set_attributes(ATTRIBUTES)
        span.add_event("note", {"why": "because"})
        span.add_event("note", {"why": "because"})
        span.set_status(StatusCode.ERROR, "boom")
    return encode_spans([span])


def request_of(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


def test_the_real_exporters_request_is_read_alike_in_both_encodings():
    request = real_request()
    (span,) = decode_request(request.SerializeToString(), PROTOBUF).spans
    assert (span.service, span.failed, span.message, span.dropped) == ("shop", True, "boom", 1)
    assert span.attributes == ATTRIBUTES
    assert span.events[0].attributes == {"why": "because"}
    assert msgspec.json.decode(msgspec.json.encode(span), type=Span) == span
    for original_names in (False, True):
        body = json.dumps(MessageToDict(request, preserving_proto_field_name=original_names))
        assert decode_request(body.encode(), "Application/JSON; charset=utf-8").spans == (span,)


@pytest.mark.parametrize("written", ["AB" * 16, "ab" * 16, base64.b64encode(b"\xab" * 16).decode()])
def test_ids_become_lower_case_hex(written):
    body = request_of({"traceId": written, "spanId": "0F" * 8, "parentSpanId": "0" * 16, "new": 1})
    assert decode_request(body, JSON).spans == (Span("ab" * 16, "0f" * 8),)


def test_a_span_with_a_bad_id_is_rejected_alone():
    good = {"traceId": "a" * 32, "spanId": "b" * 16}
    decoded = decode_request(request_of(good, {**good, "spanId": "no"}, {}), JSON)
    assert (len(decoded.spans), decoded.rejected) == (1, 2)
    assert json.loads(encode_response(decoded, JSON))["partialSuccess"]["rejectedSpans"] == "2"
    reply = ExportTraceServiceResponse.FromString(encode_response(decoded, PROTOBUF))
    assert reply.partial_success.rejected_spans == 2


def test_an_empty_request_gets_an_empty_reply():
    assert encode_response(decode_request(b"", PROTOBUF), PROTOBUF) == b""
    assert encode_response(decode_request(b"{}", JSON), JSON) == b"{}"


def test_a_refusal_is_a_status():
    assert Status.FromString(encode_status("Too big.", PROTOBUF)).message == "Too big."
    assert json.loads(encode_status("Too big.", JSON)) == {"message": "Too big."}


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"\xff\xff", PROTOBUF),
        (b"{", JSON),
        (b"[1]", JSON),
        (b'{"resourceSpans": [1]}', JSON),
        (b"[" * 5000, JSON),
        (b"{}", "text/plain"),
    ],
    ids=range(6),
)
def test_what_cannot_be_decoded_is_refused(body, content_type):
    with pytest.raises(UnreadableText):
        decode_request(body, content_type)
