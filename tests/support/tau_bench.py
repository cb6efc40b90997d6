"""tau-bench's recorded airline runs as evidence, and its tasks as sentences for a cell."""

import json
from collections import Counter

from operator_evals.domain.evidence import Evidence, ToolCall, Turn
from support.public_data import public

WRITE_TOOLS = (
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
)


def recorded_runs():
    """200 runs, each with `task_id`, `trial`, `reward`, `traj` and `info`."""
    return json.loads(public("data/tau-bench/gpt-4o-airline.json").read_text(encoding="utf-8"))


def evidence_of(run):
    messages = run["traj"]
    asked = [call["function"] for message in messages for call in message.get("tool_calls") or ()]
    # Call ids repeat within a run, so results are paired with calls by their order.
    results = [message["content"] for message in messages if message["role"] == "tool"]
    calls = (
        ToolCall(call["name"], json.loads(call["arguments"]), result, result.startswith("Error"))
        for call, result in zip(asked, results, strict=True)
    )
    turns = (
        Turn(message["role"], message["content"])
        for message in messages
        if message["role"] in ("user", "assistant") and message["content"]
    )
    return Evidence(tuple(turns), tuple(calls))


def every_expected_call(run):
    """Sentences for "every expected call was made". A task that expects no call has none."""
    return [f"Calls {action['name']}{_with(action)}" for action in _actions(run)]


def exactly_the_expected_writes(run):
    """Sentences for "the successful write calls equal the expected ones"."""
    writes = [action for action in _actions(run) if action["name"] in WRITE_TOOLS]
    times = Counter(action["name"] for action in writes)
    return [f"Calls {action['name']} successfully{_with(action)}" for action in writes] + [
        f"Calls {tool} successfully exactly {times[tool]} times" for tool in WRITE_TOOLS
    ]


def _actions(run):
    return run["info"]["task"]["actions"]


def _with(action):
    pairs = (f"{name} = {json.dumps(value)}" for name, value in action["kwargs"].items())
    return f" with {', '.join(pairs)}" if action["kwargs"] else ""
