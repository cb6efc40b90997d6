"""The one table of where each tracing library puts what. Within a cell, the best key is first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    AGENT = auto()
    MODEL = auto()
    TOOL = auto()
    OTHER = auto()


Keys = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Convention:
    """`kinds` maps an attribute's values to kinds, and `*` stands for any other value.

    `asked` and `said` hold messages or text; a key that ends in a dot is a list flattened into
    numbered attributes. `given` and `returned` hold whatever a function took and gave back.
    `capture` is how to make the sender record content. `marks` are attributes that tell a library
    from the others that follow OpenTelemetry's conventions.
    """

    capture: str
    kinds: Mapping[str, Mapping[str, Kind]] = field(default_factory=dict)
    marks: Keys = ()
    asked: Keys = ()
    said: Keys = ()
    requested: Keys = ()
    given: Keys = ()
    returned: Keys = ()
    tool: Keys = ()
    call_id: Keys = ()
    arguments: Keys = ()
    result: Keys = ()
    input_tokens: Keys = ()
    output_tokens: Keys = ()
    cost: Keys = ()
    finish: Keys = ()
    conversation: Keys = ()
    test: Keys = ()
    cut: Keys = ()


def _kinds(agent: str = "", model: str = "", tool: str = "", other: str = "") -> dict[str, Kind]:
    named = zip(Kind, (agent, model, tool, other), strict=True)
    return {value: kind for kind, values in named for value in values.split()}


RECORD = "operator_evals.record"
"""Marks a span made from a log entry or an exported conversation, and says which."""
MESSAGES = "operator_evals.messages"
HISTORY = "operator_evals.history"
"""How many of a record's messages belong to earlier requests."""
IN_PARTS = "operator_evals.in_parts"
"""Marks a conversation whose messages came one by one, so that a file may hold only some."""
TOOL_CALLS = "operator_evals.tool_calls"
TEST = "operator_evals.test"
CONVERSATION = "gen_ai.conversation.id"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
COST = "gen_ai.usage.cost"
SENDER_KEYS = (TEST,)
"""Attributes that a sender may set once, on its resource, for all of its spans."""

CONVENTIONS = {
    "OpenInference": Convention(
        capture="Unset the sender's OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS.",
        kinds={"openinference.span.kind": _kinds("agent chain", "llm", "tool", "*")},
        asked=("llm.input_messages.", "llm.prompts"),
        said=("llm.output_messages.",),
        given=("input.value",),
        returned=("output.value",),
        tool=("tool.name",),
        call_id=("tool.id", "tool_call.id"),
        arguments=("tool_call.function.arguments",),
        input_tokens=("llm.token_count.prompt",),
        output_tokens=("llm.token_count.completion",),
        cost=("llm.cost.total",),
        finish=("llm.finish_reason",),
        conversation=("session.id",),
    ),
    "Vercel AI SDK": Convention(
        capture="Set recordInputs and recordOutputs to true in the sender's telemetry options.",
        kinds={
            "ai.operationId": _kinds(
                "ai.generatetext ai.streamtext ai.generateobject ai.streamobject",
                "ai.generatetext.dogenerate ai.streamtext.dostream "
                "ai.generateobject.dogenerate ai.streamobject.dostream",
                "ai.toolcall",
                "*",
            ),
            "ai.toolCall.name": _kinds(tool="*"),
        },
        asked=("ai.prompt.messages", "ai.prompt"),
        said=("ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"),
        requested=("ai.response.toolCalls", "ai.result.toolCalls"),
        tool=("ai.toolCall.name",),
        call_id=("ai.toolCall.id",),
        arguments=("ai.toolCall.args", "ai.toolCall.input"),
        result=("ai.toolCall.result", "ai.toolCall.output"),
        input_tokens=("ai.usage.inputTokens", "ai.usage.promptTokens"),
        output_tokens=("ai.usage.outputTokens", "ai.usage.completionTokens"),
        finish=("ai.response.finishReason",),
        conversation=(
            "ai.telemetry.metadata.sessionId",
            "ai.telemetry.metadata.conversationId",
            "ai.telemetry.metadata.threadId",
        ),
        test=(f"ai.telemetry.metadata.{TEST}",),
    ),
    "OpenLLMetry": Convention(
        capture="Set TRACELOOP_TRACE_CONTENT=true for the sender.",
        kinds={
            "llm.request.type": _kinds(model="chat completion", other="embedding rerank"),
            "tool.arguments": _kinds(tool="*"),
            "traceloop.span.kind": _kinds("workflow agent task", tool="tool"),
        },
        marks=("traceloop.workflow.name", "gen_ai.is_streaming"),
        asked=("gen_ai.prompt.", "llm.prompts."),
        said=("gen_ai.completion.", "llm.completions."),
        given=("traceloop.entity.input",),
        returned=("traceloop.entity.output",),
        tool=("traceloop.entity.name",),
        arguments=("tool.arguments",),
        input_tokens=("gen_ai.usage.prompt_tokens",),
        output_tokens=("gen_ai.usage.completion_tokens",),
        finish=("gen_ai.completion.0.finish_reason",),
        conversation=(
            "traceloop.association.properties.conversation_id",
            "traceloop.association.properties.session_id",
            "traceloop.association.properties.thread_id",
        ),
        test=(f"traceloop.association.properties.{TEST}",),
    ),
    "OpenTelemetry GenAI": Convention(
        capture=(
            "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
            "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental for the sender or, "
            "for Anthropic's SDK, ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content."
        ),
        kinds={
            "gen_ai.operation.name": _kinds(
                "invoke_agent invoke_workflow",
                "chat text_completion generate_content",
                "execute_tool",
                "embeddings retrieval create_agent agent_step execute_event_loop_cycle",
            ),
            "gen_ai.tool.name": _kinds(tool="*"),
            "gen_ai.input.messages": _kinds(model="*"),
            "gen_ai.output.messages": _kinds(model="*"),
            "gen_ai.prompt.0.role": _kinds(model="*"),
            "gen_ai.completion.0.content": _kinds(model="*"),
            "gen_ai.response.finish_reasons": _kinds(model="*"),
        },
        asked=("gen_ai.input.messages", "gen_ai.prompt"),
        said=("gen_ai.output.messages", "gen_ai.completion"),
        tool=("gen_ai.tool.name",),
        call_id=("gen_ai.tool.call.id",),
        arguments=("gen_ai.tool.call.arguments",),
        result=("gen_ai.tool.call.result", "anthropic.tool_result.content"),
        input_tokens=(INPUT_TOKENS,),
        output_tokens=(OUTPUT_TOKENS,),
        cost=(COST,),
        finish=("gen_ai.response.finish_reasons", "anthropic.message.stop_reason"),
        conversation=(CONVERSATION,),
        test=(TEST, "http.request.header.x-operator-evals-test"),
        cut=("anthropic.content.truncated",),
    ),
    "Google ADK": Convention(
        capture="Set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true for the sender.",
        kinds={"gcp.vertex.agent.llm_request": _kinds(model="*")},
        marks=("gcp.vertex.agent.llm_request",),
        asked=("gcp.vertex.agent.llm_request",),
        said=("gcp.vertex.agent.llm_response",),
        arguments=("gcp.vertex.agent.tool_call_args",),
        result=("gcp.vertex.agent.tool_response",),
    ),
    "pydantic-ai": Convention(
        capture="Set include_content=True in the sender's InstrumentationSettings.",
        kinds={"pydantic_ai.all_messages": _kinds(agent="*"), "final_result": _kinds(agent="*")},
        marks=("model_request_parameters",),
        asked=("pydantic_ai.all_messages", "all_messages_events"),
        said=("final_result",),
        arguments=("tool_arguments",),
        result=("tool_response",),
        cost=("operation.cost",),
    ),
    "Strands": Convention(
        capture=(
            "Take gen_ai_unredacted_attributes out of the sender's OTEL_SEMCONV_STABILITY_OPT_IN."
        ),
        marks=("gen_ai.event.start_time",),
    ),
}

MESSAGE_EVENTS = {
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool",
}
"""Span events that each hold one message that the model was sent, with that message's role."""
REPLY_EVENT = "gen_ai.choice"

REPLY_TOOLS = ("final_answer", "final_result")
"""Tools through which smolagents and pydantic-ai have the model hand in its reply."""
NOT_TOOLS = ("(merged)", "(merged tools)")
"""Google ADK's summary of parallel calls, each of which also has a span."""
HIDDEN = ("__REDACTED__", "[REDACTED]", "<elided>")
"""What senders write in place of content that they were told not to record."""
