"""A trace's spans, put together as one record of evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from operator_evals.domain.evidence import Evidence, Usage
from operator_evals.domain.json_values import decoded
from operator_evals.domain.spans import Span, Trace
from operator_evals.domain.text import count, excerpt
from operator_evals.traces.calls import find_calls
from operator_evals.traces.dialogue import Dialogue
from operator_evals.traces.mapping import CONVENTIONS, RECORD, Kind
from operator_evals.traces.records import record_evidence
from operator_evals.traces.repeats import fullest
from operator_evals.traces.steps import Step

_EPOCH = datetime.fromtimestamp(0, UTC)
_FLUSH = (
    "Have the sender flush its spans before it exits, sample whole traces, and raise "
    "OTEL_BSP_MAX_QUEUE_SIZE if it is busy."
)
_NO_ROOT = f"The trace's first span has not arrived. {_FLUSH}"
_NO_PARENT = f"Some of the trace's spans have not arrived. {_FLUSH}"
_DROPPED = (
    "The sender dropped {}. Raise its OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and "
    "OTEL_SPAN_EVENT_COUNT_LIMIT."
)
_CUT = (
    "The sender cut some content short. Raise or unset its OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or "
    "its library's own limit on content."
)
_UNCONFIRMED = (
    "The model asked for {}, but nothing shows whether that ran. Trace the agent's tools."
)
_ONE_CALL = (
    "The trace is one model call, and the agent went on after it. Have the sender put one span "
    "around each whole request."
)
_NOT_AN_AGENT = "No span is from an agent, a model or a tool."


def assemble(spans: Sequence[Span], *, caller_span_id: str = "") -> Trace:
    """The trace that these spans, at least one, belong to. Order and repeats change nothing.

    `caller_span_id` is the parent that was passed to the agent in `traceparent`, and so is
    never going to arrive.
    """
    if records := [span for span in spans if RECORD in span.attributes]:
        spans = [fullest(records), *(span for span in spans if RECORD not in span.attributes)]
    steps = _tree(spans)
    tops = [step for step in steps if step.parent is None]
    _nest_echoes(steps)
    _mark_inner(steps)
    work = [step for step in steps if step.kind is not Kind.OTHER]
    roots = [step for step in tops if step.span.parent_id in ("", caller_span_id.lower())]
    if not roots and len(tops) == 1 and tops[0].span.remote_parent:
        roots = tops if work and work[0].kind is Kind.AGENT else []

    lead = (work or steps)[0]
    if RECORD in lead.span.attributes:
        evidence, gaps, earlier = record_evidence(lead.span)
    else:
        has_orphans = len(roots) < len(tops)
        holes = [_NO_PARENT if roots else _NO_ROOT] if has_orphans else []
        evidence, gaps, earlier = _evidence(steps, holes)
    return Trace(
        id=lead.span.trace_id,
        service=lead.span.service,
        started=_EPOCH + timedelta(microseconds=min(s.span.start for s in steps) // 1000),
        evidence=replace(evidence, seconds=_seconds(roots), usage=_usage(steps)),
        failed=any(step.failed for step in roots[-1:])
        or (lead.kind is Kind.AGENT and lead.failed)
        or (not evidence.replies and _broke_off(work)),
        has_root=bool(roots),
        is_test=any(step.is_test for step in steps),
        is_agent=bool(work),
        conversation_id=next(filter(None, (step.conversation_id for step in steps)), ""),
        gaps=gaps,
        earlier_replies=earlier,
        error=lead.span.message if RECORD in lead.span.attributes else "",
    )


def _tree(spans: Sequence[Span]) -> list[Step]:
    """Steps in order of time, each linked to its parent and placed after it."""
    latest: dict[str, Span] = {}
    for span in spans:
        rival = latest.setdefault(span.span_id, span)
        if rival != span:
            latest[span.span_id] = max(rival, span, key=_completeness)
    children = defaultdict(list)
    for span in latest.values():
        children[span.parent_id].append(span)

    steps: dict[str, Step] = {}
    places: dict[Step | None, tuple[int, int]] = {None: (0, 0)}
    # Spans whose parents form a ring come last, and one of them is then taken as a top.
    for top in sorted(latest.values(), key=lambda span: (span.parent_id in latest, span.span_id)):
        pending: list[tuple[Span, Step | None]] = [(top, None)]
        while pending:
            span, parent = pending.pop()
            if span.span_id not in steps:
                step = steps[span.span_id] = Step(span)
                step.parent = parent
                places[step] = max(span.start, places[parent][0]), places[parent][1] + 1
                pending += [(child, step) for child in children[span.span_id]]
    return sorted(steps.values(), key=lambda s: (places[s], s.span.end, s.span.span_id))


def _completeness(span: Span) -> tuple[int, int, str]:
    return span.end, len(span.attributes), repr(span)


def _nest_echoes(steps: Sequence[Step]) -> None:
    """Two libraries may trace one call side by side. The second is put inside the first."""
    latest: dict[tuple[Kind, tuple[str, ...]], Step] = {}
    previous: Step | None = None
    for step in steps:
        if step.kind is Kind.TOOL:
            names = [step.request.id and step.request.id + step.request.name]
        elif step.kind is Kind.MODEL:
            ids = [request.id for message in step.said for request in message.requests]
            names = ids or [message.text for message in step.said]
        else:
            continue
        likeness = tuple(filter(None, names))
        twin = latest.get((step.kind, likeness))
        if likeness and twin and step.span.start < twin.span.end:
            step.parent = twin
        elif previous and _retells(step, previous):
            step.parent = previous
        latest[step.kind, likeness] = previous = step


def _retells(step: Step, previous: Step) -> bool:
    """Whether two libraries saw one model call, though they differ on its ids or its times."""
    return (
        step.kind is previous.kind is Kind.MODEL
        and step.span.name != previous.span.name
        and step.span.parent_id == previous.span.parent_id
        and _tokens(step) == _tokens(previous)
        and any(_written(step))
        and _written(step) == _written(previous)
    )


def _tokens(step: Step) -> Usage | None:
    return step.usage and replace(step.usage, cost_usd=None)


def _written(step: Step) -> Sequence[object]:
    calls = [(r.name, decoded(r.arguments)) for message in step.said for r in message.requests]
    texts = [message.text for message in step.said]
    return calls or texts


def _mark_inner(steps: Sequence[Step]) -> None:
    busy_until = 0
    for step in steps:
        parent = step.parent
        # Some libraries hang a sub-agent beside the tool that runs it, so only times tell.
        runs_in_a_tool = step.kind is Kind.AGENT and step.span.end < busy_until
        step.inner = runs_in_a_tool or bool(parent and (parent.inner or parent.kind is Kind.TOOL))
        if step.kind is Kind.TOOL:
            busy_until = max(busy_until, step.span.end)


def _evidence(steps: Sequence[Step], holes: list[str]) -> tuple[Evidence, tuple[str, ...], int]:
    work = [step for step in steps if step.kind is not Kind.OTHER]
    if not work:
        return Evidence((), partial=" ".join(holes)), (*holes, _NOT_AN_AGENT), 0
    dialogue = Dialogue(steps)
    calls = find_calls(steps, dialogue.replies_before)
    if dropped := sum(step.span.dropped for step in steps):
        holes.append(_DROPPED.format(count(dropped, "attribute or event", "attributes or events")))
    if any(step.is_cut for step in work):
        holes.append(_CUT)
    if calls.unconfirmed:
        holes.append(_UNCONFIRMED.format(excerpt(", ".join(dict.fromkeys(calls.unconfirmed)))))
    elif not calls.made and any(step.stopped_for_tools and not step.said for step in work):
        holes.append(_UNCONFIRMED.format("a tool"))
    elif not dialogue.has_reply and _is_lone_call(steps[0]):
        holes.append(_ONE_CALL)
    # A model call that hides what it wrote may have asked for anything.
    are_known = calls.made or any(step.kind is not Kind.MODEL or step.said for step in work)
    evidence = Evidence(
        dialogue.turns,
        calls.made if are_known else None,
        " ".join(holes),
        earlier_calls=calls.earlier,
    )
    if missing := list(_not_recorded(evidence)):
        holes.append(f"The trace does not hold {' or '.join(missing)}. {_capture(work)}".strip())
    return evidence, tuple(holes), dialogue.earlier_replies


def _is_lone_call(top: Step) -> bool:
    """Whether nothing encloses a model call that ends by asking for a tool."""
    is_root_model = top.kind is Kind.MODEL and not top.span.parent_id
    return is_root_model and any(message.requests for message in top.said[-1:])


def _capture(work: Sequence[Step]) -> str:
    """How to make the library that traced the model record content."""
    step = next((step for step in work if step.kind is Kind.MODEL), work[0])
    marked = (row for row in CONVENTIONS.values() if step.span.attributes.keys() & row.marks)
    sender = next(marked, step.convention)
    return sender.capture if sender else ""


def _not_recorded(evidence: Evidence) -> Iterator[str]:
    if not evidence.requests:
        yield "the customer's words"
    if not evidence.replies:
        yield "the agent's reply"
    if evidence.tool_calls is None:
        yield "the tool calls"
    elif not all(call.arguments_known for call in evidence.tool_calls):
        yield "the tools' arguments"


def _broke_off(work: Sequence[Step]) -> bool:
    """Whether the last model call failed and took an agent with it, which a root may not show."""
    outer = [step for step in work if not step.inner]
    last = [step for step in outer if step.kind is Kind.MODEL][-1:]
    has_failed_agent = any(step.kind is Kind.AGENT and step.failed for step in outer)
    return has_failed_agent and any(step.failed for step in last)


def _seconds(roots: Sequence[Step]) -> float | None:
    if not roots:
        return None
    start, end = min(step.span.start for step in roots), max(step.span.end for step in roots)
    return (end - start) / 1e9 if end > start else None


def _usage(steps: Sequence[Step]) -> Usage | None:
    """The sum over the innermost model calls or, where those give no tokens, over agents."""
    for kind in (Kind.MODEL, Kind.AGENT):
        used = {step: usage for step in steps if step.kind is kind and (usage := step.usage)}
        repeats: set[Step | None] = set()
        for step in reversed(steps):
            # A model call made by a tool is no part of the call that asked for that tool.
            if (step in used or step in repeats) and step.kind is not Kind.TOOL:
                repeats.add(step.parent)
        if used:
            return sum((usage for step, usage in used.items() if step not in repeats), Usage())
    return None
