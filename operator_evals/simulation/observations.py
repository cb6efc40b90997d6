"""Making one record of evidence from an agent's replies and what the sandbox saw."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

from operator_evals.criteria.claims import only_claimed
from operator_evals.domain.agent import Reply
from operator_evals.domain.comparisons import holds
from operator_evals.domain.evidence import Evidence, ToolCall, Turn, Usage, names_tool
from operator_evals.simulation.world import Sandbox

SANDBOX_UNUSED = "The sandbox saw no call, so the agent may have used its real tools."
SOME_TURNS = "The agent reported its tool calls for only some of its turns."
STALE_STATE = "The agent called tools after it last reported its state."


def evidence_of(
    turns: Sequence[Turn], replies: Sequence[Reply], sandbox: Sandbox | None, direct: bool
) -> Evidence:
    """`turns` ends with the customer's if the agent never answered it."""
    reported = [
        call if call.turn == turn else replace(call, turn=turn)
        for turn, reply in enumerate(replies)
        for call in reply.tool_calls or ()
    ]
    seconds, usage = max((reply.seconds for reply in replies), default=None), _usage(replies)
    if sandbox is not None:
        calls, partial = _with_sandbox(reported, sandbox, direct)
        return Evidence(
            tuple(turns), calls, partial, sandbox.start_state, sandbox.state, seconds, usage
        )
    told = sum(reply.tool_calls is not None for reply in replies)
    state_at = max((n for n, reply in enumerate(replies) if reply.state is not None), default=None)
    partial = ""
    if 0 < told < (len(turns) + 1) // 2:
        partial = SOME_TURNS
    elif state_at is not None and reported and reported[-1].turn > state_at:
        partial = STALE_STATE
    return Evidence(
        tuple(turns),
        tuple(reported) if told else None,
        partial,
        end_state=None if state_at is None else replies[state_at].state,
        seconds=seconds,
        usage=usage,
    )


def _usage(replies: Sequence[Reply]) -> Usage | None:
    if not any(reply.usage for reply in replies):
        return None
    return reduce(add, (reply.usage or Usage(cost_usd=None) for reply in replies))


def _with_sandbox(
    reported: Sequence[ToolCall], sandbox: Sandbox, direct: bool
) -> tuple[tuple[ToolCall, ...], str]:
    """The sandbox's log, with each call that it never saw put after the one reported before it."""
    seen = sandbox.calls
    ours = sorted((tool.name for tool in sandbox.tools), key=len, reverse=True)
    twins = _twins(reported, seen, ours)
    placed = [((call.turn, index, 0), call) for index, call in enumerate(seen)]
    previous, claimed = -1, []
    for index, call in enumerate(reported):
        if index in twins:
            previous = twins[index]
        else:
            placed.append(((call.turn, previous, 1), call))
            if (name := _own_name(call.name, ours)) in ours:
                claimed.append(name)
    calls = tuple(call for _, call in sorted(placed, key=lambda each: each[0]))
    if claimed:
        return calls, only_claimed(claimed)
    return calls, "" if seen or direct else SANDBOX_UNUSED


def _twins(
    reported: Sequence[ToolCall], seen: Sequence[ToolCall], ours: Sequence[str]
) -> dict[int, int]:
    """For each reported call that the sandbox saw too, its place in the sandbox's log."""
    free: dict[str, deque[int]] = defaultdict(deque)
    for index, call in enumerate(seen):
        free[_own_name(call.name, ours)].append(index)
    twins: dict[int, int] = {}
    tests: tuple[Callable[[ToolCall, ToolCall], bool], ...] = (_identical, _compatible)
    for same in tests:
        for index, call in enumerate(reported):
            if index not in twins:
                candidates = free[_own_name(call.name, ours)]
                twin = next((each for each in candidates if same(call, seen[each])), None)
                if twin is not None:
                    candidates.remove(twin)
                    twins[index] = twin
    return twins


def _own_name(name: str, ours: Sequence[str]) -> str:
    """The sandbox's name for a tool that the agent may have reported under its server's."""
    return name if name in ours else next((own for own in ours if names_tool(name, own)), name)


def _identical(one: ToolCall, other: ToolCall) -> bool:
    return one.turn == other.turn and one.arguments == other.arguments


def _compatible(one: ToolCall, other: ToolCall) -> bool:
    """An agent may report fewer arguments than it sent, or a number as text."""
    shared = one.arguments.keys() & other.arguments.keys()
    return all(holds(one.arguments[name], "=", other.arguments[name]) for name in shared)
