"""A request as an agent receives it: as JSON, or through the operator's template."""

import json
from typing import Any

from operator_evals.domain.agent import Request
from operator_evals.domain.comparisons import as_text
from operator_evals.domain.errors import AgentUnreachable, UnreadableText
from operator_evals.domain.placeholders import PLACEHOLDER, name_of, value_of

BUILT_IN = frozenset({"input", "messages", "case_id", "trial", "tools_url"})
"""The placeholders that need no column."""


def fields_of(request: Request) -> dict[str, Any]:
    fields = {
        "input": request.input,
        "messages": [turn.message for turn in request.messages],
        "case_id": request.case_id,
        "trial": request.trial,
        "test": True,
    }
    return {**fields, "tools_url": request.tools_url} if request.tools_url else fields


def as_json(value: Any) -> str:
    """On one line and in ASCII, which every pipe, environment and server takes unchanged."""
    return json.dumps(value, separators=(",", ":"), default=str)


def fill_in(template: str, request: Request) -> str:
    """Fill each placeholder once, from the request itself or else from the case's columns."""
    fields = fields_of(request)

    def value(placeholder: str) -> str:
        name = name_of(placeholder)
        if name in BUILT_IN:
            return as_text(fields.get(name, ""))
        return value_of(placeholder, request.variables)

    try:
        return PLACEHOLDER.sub(lambda found: value(found[1]), template)
    except UnreadableText as problem:
        raise AgentUnreachable(f"The agent was not called: {problem}") from None


def out_of_time(timeout: float) -> str:
    return f"The agent did not answer within {timeout:g} s. If it needs longer, raise `timeout`."


def answered_only(quoted: str, fix: str = 'send it as text in {"output": "…"}') -> str:
    return f"The agent answered only {quoted}. If that is the reply, {fix}."
