"""Cloudflare Workers' logs, from `wrangler tail` and from Logpush, whose keys differ in case."""

from collections.abc import Iterator, Mapping
from typing import Any

from operator_evals.domain.comparisons import as_number, as_text
from operator_evals.domain.json_values import decoded
from operator_evals.traces.messages import first
from operator_evals.traces.records import Record, any_spelling, identity_of, known_fields

_CUT_MARK = "<<<Logpush:"
_TEST_HEADER = "xoperatorevalstest"
# A caller who hangs up is no fault of the agent's.
_NO_FAULT = ("ok", "canceled", "unknown", "responsestreamdisconnected")
_CONTENT = {"messages", "input", "output", "tool_calls", "input_tokens", "output_tokens"}


def is_worker_event(item: Mapping[str, Any]) -> bool:
    keys = any_spelling(item).keys()
    marks = {"outcome", "scriptname", "eventtimestamp", "eventtimestampms", "logs", "exceptions"}
    return len(keys & marks) >= 2


def worker_record(item: Mapping[str, Any]) -> Record | None:
    """One invocation, or None for a notice from Cloudflare that is not one."""
    entry = any_spelling(item)
    event = _object(entry.get("event"))
    if str(event.get("type", "")).startswith("overload"):
        return None
    fields = {
        "time": first(entry, ("eventtimestamp", "eventtimestampms")),
        "milliseconds": first(entry, ("walltime", "walltimems")),
        "error": _error(entry, event),
        "test": _object(_object(event.get("request")).get("headers")).get(_TEST_HEADER),
    }
    for logged in _logged(entry):
        found = known_fields(logged)
        if found.keys() & _CONTENT:
            # Calls may be logged one by one, as they are made.
            calls = [decoded(each.get("tool_calls")) for each in (fields, found)]
            if all(isinstance(each, list) for each in calls):
                found["tool_calls"] = calls[0] + calls[1]
            fields |= {k: v for k, v in found.items() if k not in ("id", "time", "error")}
            fields["error"] = fields["error"] or found.get("error")
    is_cut = entry.get("truncated") is True or _CUT_MARK in as_text(
        [entry.get("logs"), entry.get("exceptions")]
    )
    known = {key: value for key, value in fields.items() if value is not None}
    return Record(
        known, identity_of(item), "worker", as_text(entry.get("scriptname") or ""), is_cut
    )


def _object(value: Any) -> dict[str, Any]:
    return any_spelling(value) if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _logged(entry: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Each object that was passed to console.log, as it is or as JSON text."""
    for log in _list(entry.get("logs")):
        for argument in _list(_object(log).get("message")):
            if isinstance(logged := decoded(argument), dict):
                yield logged


def _error(entry: Mapping[str, Any], event: Mapping[str, Any]) -> str:
    for exception in map(_object, _list(entry.get("exceptions"))):
        return f"{exception.get('name', 'Error')}: {exception.get('message', '')}"
    if (status := as_number(_object(event.get("response")).get("status")) or 0) >= 500:
        return f"HTTP {status}"
    outcome = as_text(entry.get("outcome") or "ok")
    return "" if outcome.lower() in _NO_FAULT else outcome
