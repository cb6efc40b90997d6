import anthropic
import httpx2
import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from operator_evals.domain.settings import JudgeSettings
from operator_evals.traces.assembling import assemble
from operator_evals.traces.otlp import PROTOBUF, decode_request

CALL = {"type": "tool_use", "id": "toolu_1", "name": "issue_refund", "input": {"order_id": "O-42"}}


def reply(block, stop_reason):
    message = {
        "id": f"msg_{stop_reason}",
        "type": "message",
        "role": "assistant",
        "model": "claude",
    }
    usage = {"input_tokens": 10, "output_tokens": 2}
    return httpx2.Response(
        200, json={**message, "content": [block], "stop_reason": stop_reason, "usage": usage}
    )


@anthropic.beta_tool
def issue_refund(order_id: str) -> str:
    """Refund an order."""
    return "refunded"


@pytest.fixture
def trace_of_a_refund():
    def run(**traces):
        provider, exporter = TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        replies = iter(
            [reply(CALL, "tool_use"), reply({"type": "text", "text": "Done."}, "end_turn")]
        )
        with anthropic.Anthropic(
            api_key="unused",
            http_client=httpx2.Client(transport=httpx2.MockTransport(lambda _: next(replies))),
            open_telemetry={"tracer_provider": provider, "traces": {"enabled": True, **traces}},
        ) as client:
            client.beta.messages.tool_runner(
                model=JudgeSettings().model,
                max_tokens=100,
                tools=[issue_refund],
                messages=[{"role": "user", "content": "Refund O-42"}],
            ).until_done()
        body = encode_spans(exporter.get_finished_spans()).SerializeToString()
        return assemble(decode_request(body, PROTOBUF).spans)

    return run


def test_the_sdks_own_spans_give_the_whole_record(trace_of_a_refund):
    trace = trace_of_a_refund(content_mode="content")
    assert [turn.text for turn in trace.evidence.turns] == ["Refund O-42", "Done."]
    calls = [(call.name, call.arguments, call.result) for call in trace.evidence.tool_calls]
    assert calls == [("issue_refund", {"order_id": "O-42"}, "refunded")]
    assert (trace.gaps, trace.evidence.usage.input_tokens) == ((), 20)


def test_without_content_the_call_is_known_and_the_gap_names_the_setting(trace_of_a_refund):
    trace = trace_of_a_refund()
    (call,) = trace.evidence.tool_calls
    assert (call.name, call.arguments_known) == ("issue_refund", False)
    assert "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content" in trace.gaps[0]
