"""Every tool call in a trace, once: from the tools' own spans and from the model's messages."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from operator_evals.domain.comparisons import as_text
from operator_evals.domain.evidence import ToolCall
from operator_evals.domain.json_values import decoded
from operator_evals.domain.transcripts import read_tool_calls
from operator_evals.traces.mapping import NOT_TOOLS, REPLY_TOOLS, Kind
from operator_evals.traces.messages import Message, Outcome, Request
from operator_evals.traces.steps import Step, python_literal


@dataclass(slots=True, eq=False)
class _Sighting:
    """A call, as far as it has been seen: asked for, carried out, answered."""

    request: Request
    asker: Step | None = None
    runner: Step | None = None
    outcome: Outcome | None = None
    moment: int = 0


@dataclass(frozen=True, slots=True)
class Calls:
    """`earlier` were made for earlier requests, and are known from the conversation's history.

    `unconfirmed` names the tools that a model asked for, with no sign that they then ran.
    """

    made: tuple[ToolCall, ...]
    earlier: tuple[ToolCall, ...]
    unconfirmed: tuple[str, ...]


def find_calls(steps: Sequence[Step], replies_before: Callable[[int], int]) -> Calls:
    """`steps` are in order of time, with each parent before its children."""
    models = [step for step in steps if step.kind is Kind.MODEL]
    if any(step.said for step in models):
        # A model call that failed still shows the results that it was sent.
        askers = [step for step in models if step.said or step.failed]
    else:
        askers = [step for step in steps if step.kind is Kind.AGENT]
    runners = list(_runners(steps))
    sightings = _requested(askers)
    _answer(sightings, askers)
    sightings += _run(sightings, runners)
    earlier, missed = _history(askers, sightings)
    if not runners:
        missed += _lost(models, missed + sightings)

    made, unconfirmed = [], []
    for sighting in sorted(missed + sightings, key=lambda sighting: sighting.moment):
        if sighting.request.name in REPLY_TOOLS:
            continue
        # Where tools have no spans, nothing but a later model call could show the result.
        ends_the_trace = not runners and sighting.asker in askers[-1:]
        if sighting.runner or sighting.outcome or ends_the_trace:
            made.append(_call(sighting, replies_before(sighting.moment)))
        else:
            unconfirmed.append(sighting.request.name)
    return Calls(tuple(made), tuple(earlier), tuple(unconfirmed))


def _runners(steps: Sequence[Step]) -> Iterator[Step]:
    """Tools' spans, less those in which a second library traces the same call."""
    nearest: dict[Step | None, Step | None] = {}
    ids = set()
    for step in steps:
        outer = nearest.get(step.parent)
        nearest[step] = {Kind.TOOL: step, Kind.OTHER: outer}.get(step.kind)
        if step.kind is not Kind.TOOL or step.request.name in NOT_TOOLS:
            continue
        request = step.request
        is_repeat = outer is not None and outer.request.name == request.name
        if not is_repeat or (request.id and request.id not in ids and outer and outer.request.id):
            yield step
        ids.add(request.id)


def _requested(askers: Sequence[Step]) -> list[_Sighting]:
    sightings = []
    inherited: dict[Step | None, set[tuple[str, str]]] = {}
    handed_on: set[str] = set()
    for step in askers:
        above = step.parent
        while above and above.kind is not Kind.TOOL and above not in inherited:
            above = above.parent
        repeated = inherited.get(above, set())
        requests = [r for message in _this_turn(step.said) for r in message.requests if r.name]
        names = {name for _, name in repeated}
        fresh = [
            request
            for request in requests
            if (request.id, request.name) not in repeated
            and not (step.kind is Kind.MODEL and request.name in names)
        ]
        if step.kind is Kind.AGENT:
            # The steps of a graph hand the same messages on to each other.
            fresh = [request for request in fresh if request.id not in handed_on]
            handed_on.update(request.id for request in fresh if request.id)
        inherited[step] = repeated | {(request.id, request.name) for request in requests}
        sightings += [_Sighting(request, step, moment=step.span.end) for request in fresh]
    return sightings


def _this_turn(messages: Sequence[Message]) -> Sequence[Message]:
    """What follows the customer's last message."""
    for index in reversed(range(len(messages))):
        if messages[index].role == "user" and not messages[index].outcomes:
            return messages[index + 1 :]
    return messages


def _answer(sightings: Sequence[_Sighting], askers: Sequence[Step]) -> None:
    """Give each request the result that a later model call was sent."""
    by_asker = defaultdict(list)
    for sighting in sightings:
        by_asker[sighting.asker].append(sighting)
    waiting: defaultdict[str, list[_Sighting]] = defaultdict(list)
    for step in askers:
        for messages, asked_here in ((step.asked, []), (step.said, by_asker[step])):
            for sighting in asked_here:
                for key in {"", sighting.request.id}:
                    waiting[key].append(sighting)
            # From the end, as ids may be missing or used again.
            outcomes = [outcome for message in messages for outcome in message.outcomes]
            for outcome in reversed(outcomes):
                stack = waiting[outcome.id] or waiting[""]
                while stack and stack[-1].outcome:
                    stack.pop()
                if stack and (not outcome.id or stack[-1].request.id in ("", outcome.id)):
                    stack.pop().outcome = outcome


def _run(sightings: Sequence[_Sighting], runners: Sequence[Step]) -> list[_Sighting]:
    """Pair tools' spans with requests, and return those that no request is known for."""
    queues: defaultdict[tuple[str, str], deque[_Sighting]] = defaultdict(deque)
    for sighting in sightings:
        for key in _likenesses(sighting.request):
            queues[key].append(sighting)
    left = list(runners)
    keys = {s: _likenesses(replace(s.request, id=s.request.id or s.outcome.id)) for s in runners}
    for rank in range(4):
        unpaired = []
        for step in left:
            key = keys[step][rank]
            queue = queues[key] if key[1] else deque()
            while queue and queue[0].runner:
                queue.popleft()
            if queue:
                queue[0].runner, queue[0].moment = step, step.span.start
            else:
                unpaired.append(step)
        left = unpaired
    return [_Sighting(step.request, runner=step, moment=step.span.start) for step in left]


def _likenesses(request: Request) -> list[tuple[str, str]]:
    """Ways to know a call again, the surest first."""
    named = _named(request.arguments)
    # LangChain records a tool's only argument without its name.
    values = [request.arguments] if named is None else named.values()
    return [
        ("id", request.id),
        ("call", request.name + repr(sorted(named.items())) if named else ""),
        ("values", request.name + repr([as_text(decoded(value)) for value in values])),
        ("name", request.name),
    ]


def _history(
    askers: Sequence[Step], sightings: Sequence[_Sighting]
) -> tuple[list[ToolCall], list[_Sighting]]:
    """Calls known only from what the first model call was sent: earlier ones, and this turn's."""
    step = next((step for step in askers if not step.inner and step.asked), None)
    if step is None:
        return [], []
    outcomes = {outcome.id: outcome for message in step.asked for outcome in message.outcomes}
    known = {sighting.request.id or sighting.request.name for sighting in sightings}
    unnumbered = {sighting.request.name for sighting in sightings if not sighting.request.id}
    turn_starts = len(step.asked) - len(_this_turn(step.asked))
    earlier, missed, replies = [], [], 0
    for index, message in enumerate(step.asked):
        for request in message.requests:
            sighting = _Sighting(request, outcome=outcomes.get(request.id), moment=step.span.start)
            if index < turn_starts:
                earlier.append(_call(sighting, replies))
            elif (request.id or request.name) not in known and request.name not in unnumbered:
                missed.append(sighting)
        replies += message.role == "assistant" and bool(message.text) and not message.requests
    return earlier, missed


def _lost(models: Sequence[Step], sightings: Sequence[_Sighting]) -> Iterator[_Sighting]:
    """Calls whose model span never came, known from what a later model call was sent."""
    seen = Counter(sighting.request.name for sighting in sightings)
    ids = {sighting.request.id for sighting in sightings}
    for step in models:
        turn = _this_turn(step.asked)
        requests = [request for message in turn for request in message.requests]
        outcomes = {outcome.id: outcome for message in turn for outcome in message.outcomes}
        # Libraries may differ on a call's id, so a new id is not enough.
        sent = Counter(request.name for request in requests)
        for request in requests:
            is_new = not request.id or request.id not in ids
            if is_new and sent[request.name] > seen[request.name]:
                seen[request.name] += 1
                ids.add(request.id)
                yield _Sighting(request, outcome=outcomes.get(request.id), moment=step.span.start)


def _named(arguments: Any) -> dict[str, Any] | None:
    """Arguments by name, or None where the names are not known."""
    value = decoded(arguments)
    value = python_literal(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else None


def _call(sighting: _Sighting, turn: int) -> ToolCall:
    runner, request = sighting.runner, sighting.request
    # What the tool was given counts, but Google ADK writes {} for arguments that it hides.
    given = [runner.request.arguments, request.arguments] if runner else [request.arguments]
    named = [each for each in map(_named, given) if each is not None]
    arguments = next(filter(None, named), {})
    is_hidden = runner is not None and runner.outcome.result == "{}" and sighting.asker is None
    if not named and (bare := next(filter(None, given), None)) is not None:
        arguments = {"input": bare}
    outcomes = [each for each in (runner and runner.outcome, sighting.outcome) if each]
    result = next((each.result for each in outcomes if each.result is not None), None)
    (call,) = read_tool_calls([{"name": "tool", "result": result}])
    return replace(
        call,
        name=runner.request.name if runner else request.name,
        arguments=arguments,
        failed=call.failed or any(each.failed for each in outcomes),
        turn=turn,
        arguments_known=bool(arguments or not is_hidden) and bool(named),
    )
