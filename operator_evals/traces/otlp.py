"""OTLP export requests and their replies, in protobuf and in JSON."""

import base64
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.json_values import plain
from operator_evals.domain.spans import Span, SpanEvent
from operator_evals.traces.mapping import SENDER_KEYS

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

_ERROR = 2
_REMOTE_PARENT = 0x200
_LATEST = 2**63 - 1
_INVALID = "A span needs a trace id of 16 bytes, a span id of 8 bytes and times in nanoseconds."


@dataclass(frozen=True, slots=True)
class Decoded:
    spans: tuple[Span, ...]
    rejected: int = 0
    reason: str = ""


def media_type(content_type: str) -> str | None:
    """`PROTOBUF` or `JSON` for a Content-Type header, or None if it names neither."""
    named = content_type.partition(";")[0].strip().lower()
    return {PROTOBUF: PROTOBUF, "application/protobuf": PROTOBUF, JSON: JSON}.get(named)


def decode_request(body: bytes, content_type: str) -> Decoded:
    """The spans of an uncompressed request. Raises `UnreadableText`, which never quotes it."""
    kind = media_type(content_type)
    if kind is None:
        raise UnreadableText(f"Send traces with the Content-Type {PROTOBUF} or {JSON}.")
    if kind == PROTOBUF:
        try:
            return _sifted(_protobuf_spans(ExportTraceServiceRequest.FromString(body)))
        except DecodeError:
            raise UnreadableText("This is not a whole OTLP trace request in protobuf.") from None
    try:
        request = json.loads(body.strip() or b"{}")
    except ValueError, RecursionError:
        raise UnreadableText("This is not valid JSON.") from None
    return decode_object(request)


def is_request(value: Mapping[str, Any]) -> bool:
    """Whether decoded JSON is an OTLP request, one resource's part of it, or Tempo's export."""
    return _resources(value) is not None


def decode_object(request: Any) -> Decoded:
    """The spans of a request that is already decoded from JSON. Raises `UnreadableText`."""
    try:
        return _sifted(_json_spans(_resources(request) or ()))
    except AttributeError, TypeError, ValueError, KeyError, OverflowError, RecursionError:
        raise UnreadableText("This JSON does not have the shape of OTLP traces.") from None


def encode_response(decoded: Decoded, content_type: str) -> bytes:
    """The body of a 200, which tells the sender of any spans that were rejected."""
    if media_type(content_type) == JSON:
        partial = {"rejectedSpans": str(decoded.rejected), "errorMessage": decoded.reason}
        return json.dumps({"partialSuccess": partial} if decoded.rejected else {}).encode()
    response = ExportTraceServiceResponse()
    if decoded.rejected:
        response.partial_success.rejected_spans = decoded.rejected
        response.partial_success.error_message = decoded.reason
    return bytes(response.SerializeToString())


def encode_status(message: str, content_type: str) -> bytes:
    """The body of a refusal: a `google.rpc.Status`, whose code OTLP does not use."""
    if media_type(content_type) == JSON:
        return json.dumps({"message": message}).encode()
    # Status.message is field 2, a string. So is this one, which spares a dependency.
    response = ExportTraceServiceResponse()
    response.partial_success.error_message = message
    return bytes(response.partial_success.SerializeToString())


def _sifted(spans: Iterable[Span]) -> Decoded:
    every = list(spans)
    valid = tuple(filter(_is_valid, every))
    rejected = len(every) - len(valid)
    return Decoded(valid, rejected, _INVALID if rejected else "")


def _is_valid(span: Span) -> bool:
    return (
        len(span.trace_id) == 32
        and len(span.span_id) == 16
        and len(span.parent_id) in (0, 16)
        and bool(span.trace_id.strip("0") and span.span_id.strip("0"))
        and 0 <= span.start <= _LATEST
        and 0 <= span.end <= _LATEST
    )


def _parent(span_id: str) -> str:
    return span_id if span_id.strip("0") else ""


def _sender(resource: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The service's name, and those of its attributes that speak for each of its spans."""
    shared = {key: resource[key] for key in SENDER_KEYS if key in resource}
    return str(resource.get("service.name") or ""), shared


def _protobuf_spans(request: ExportTraceServiceRequest) -> Iterator[Span]:
    for resource in request.resource_spans:
        service, shared = _sender(_protobuf_pairs(resource.resource.attributes))
        for scope in resource.scope_spans:
            for span in scope.spans:
                events = list(span.events)
                yield Span(
                    span.trace_id.hex(),
                    span.span_id.hex(),
                    _parent(span.parent_span_id.hex()),
                    service,
                    span.name,
                    span.start_time_unix_nano,
                    span.end_time_unix_nano,
                    span.status.code == _ERROR,
                    shared | _protobuf_pairs(span.attributes),
                    tuple(SpanEvent(e.name, _protobuf_pairs(e.attributes)) for e in events),
                    span.dropped_attributes_count
                    + span.dropped_events_count
                    + sum(event.dropped_attributes_count for event in events),
                    span.status.message,
                    bool(span.flags & _REMOTE_PARENT),
                )


def _protobuf_pairs(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: pair.value.string_value or _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_protobuf_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _protobuf_pairs(value.kvlist_value.values)
        case "bytes_value" | "double_value" as kind:
            return plain(getattr(value, kind))
        case kind:
            return getattr(value, kind)


def _field(item: Mapping[str, Any], name: str, original: str) -> Any:
    """Protobuf's own JSON writers may keep a field's original name."""
    return item.get(name) or item.get(original)


def _scopes(resource: Mapping[str, Any]) -> Any:
    return _field(resource, "scopeSpans", "scope_spans") or resource.get(
        "instrumentationLibrarySpans"
    )


def _resources(request: Mapping[str, Any]) -> Any:
    for key in ("resourceSpans", "resource_spans", "batches"):
        if key in request:
            return request.get(key) or []
    if _scopes(request):
        return [request]
    inner = request.get("trace") or request.get("data")
    return _resources(inner) if isinstance(inner, dict) else None


def _json_spans(resources: Iterable[Mapping[str, Any]]) -> Iterator[Span]:
    for resource in resources:
        service, shared = _sender(_json_pairs((resource.get("resource") or {}).get("attributes")))
        for scope in _scopes(resource) or ():
            for span in scope.get("spans") or ():
                yield _json_span(span, service, shared)


def _json_span(span: Mapping[str, Any], service: str, shared: dict[str, Any]) -> Span:
    status, events = span.get("status") or {}, span.get("events") or ()
    dropped = (
        _field(span, "droppedEventsCount", "dropped_events_count"),
        *(_field(x, "droppedAttributesCount", "dropped_attributes_count") for x in (span, *events)),
    )
    return Span(
        _json_id(_field(span, "traceId", "trace_id")),
        _json_id(_field(span, "spanId", "span_id")),
        _parent(_json_id(_field(span, "parentSpanId", "parent_span_id"))),
        service,
        _text(span.get("name")),
        _integer(_field(span, "startTimeUnixNano", "start_time_unix_nano")),
        _integer(_field(span, "endTimeUnixNano", "end_time_unix_nano")),
        status.get("code") in (_ERROR, "2", "STATUS_CODE_ERROR"),
        shared | _json_pairs(span.get("attributes")),
        tuple(SpanEvent(_text(e.get("name")), _json_pairs(e.get("attributes"))) for e in events),
        min(sum(abs(_integer(count)) for count in dropped), _LATEST),
        _text(status.get("message")),
        bool(_integer(span.get("flags")) & _REMOTE_PARENT),
    )


def _json_id(written: Any) -> str:
    """Hex or base64, which their lengths tell apart. Anything else is no valid id."""
    try:
        if not written or len(written) in (16, 32):
            return bytes.fromhex(written or "").hex()
        standard = str(written).replace("-", "+").replace("_", "/")
        return base64.b64decode(standard, validate=True).hex()
    except ValueError, TypeError:
        return "?"


def _integer(value: Any) -> int:
    return int(value or 0)


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if text.isascii() else plain(text)


def _json_pairs(pairs: Any) -> dict[str, Any]:
    return {_text(pair.get("key")): _json_value(pair.get("value")) for pair in pairs or ()}


def _json_value(value: Any) -> Any:
    for kind, content in (value or {}).items():
        match kind if content is not None else None:
            case "stringValue" | "string_value":
                return _text(content)
            case "intValue" | "int_value":
                return plain(int(content))
            case "doubleValue" | "double_value":
                return number if math.isfinite(number := float(content)) else str(number)
            case "boolValue" | "bool_value":
                return content in (True, "true")
            case "bytesValue" | "bytes_value":
                return plain(base64.b64decode(content))
            case "arrayValue" | "array_value":
                return [_json_value(item) for item in content.get("values") or ()]
            case "kvlistValue" | "kvlist_value":
                return _json_pairs(content.get("values"))
    return None
