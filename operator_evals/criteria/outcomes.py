"""Whether a call worked, for a tool that tells of its failure only in its result."""

import re
from collections.abc import Mapping
from typing import Any

from operator_evals.criteria.tool_names import words_of
from operator_evals.domain.comparisons import folded
from operator_evals.domain.envelopes import ABOUT_AN_ERROR, denies_success, has_error, keys_of
from operator_evals.domain.evidence import ToolCall
from operator_evals.domain.json_values import decoded

_FAILURE_IN_WORDS = re.compile(
    r"\s*(?:(?:tool |mcp )?error(?::| -\d| (?:execut|call|invok|runn)ing\b| while\b)"
    r"|(?:an error occurred|there was an error)(?::| while\b)|failed(?::| to\b|\.?$)"
    r"|traceback \(most recent|\w{0,40}(?:error|exception):)",
    re.IGNORECASE,
)
_FAILED = ("error", "failed", "failure", "fail")
_REFUSED = ("declined", "denied", "rejected", "refused")
_READS = {"browse", "check", "describe", "fetch", "find", "get", "list", "look", "lookup"}
_READS |= {"query", "read", "retrieve", "search", "show", "status", "track", "view"}
_WRITES = {"add", "change", "create", "delete", "remove", "save", "send", "set", "update"}


def worked(call: ToolCall) -> bool | None:
    """None where the failure that a result tells of may be the call's, or only a record's."""
    if call.failed:
        return False
    result = decoded(call.result)
    if isinstance(result, list) and len(result) == 1 and not _only_reads(call):
        result = result[0]
    if isinstance(result, str) and _FAILURE_IN_WORDS.match(result):
        # A lookup may well find a log line, or a help page about an error.
        return None if _only_reads(call) and "tool" not in result[:50].lower() else False
    return _by_its_fields(call, result) if isinstance(result, Mapping) else True


def _by_its_fields(call: ToolCall, result: Mapping[str, Any]) -> bool | None:
    is_record = bool(keys_of(result) - ABOUT_AN_ERROR - keys_of(call.arguments))
    if denies_success(result):
        return None if is_record and _only_reads(call) else False
    if has_error(result):
        return None if is_record else False
    status = folded(result.get("status", ""))
    if status not in (*_FAILED, *_REFUSED) or status in map(folded, call.arguments.values()):
        return True
    if _only_reads(call):
        return None if status == "error" and not is_record else True
    if status in _REFUSED:
        # For reject_claim, "rejected" is success.
        return True if any(word[:3] == status[:3] for word in words_of(call.name)) else None
    return None if is_record and status != "error" else False


def _only_reads(call: ToolCall) -> bool:
    words = set(words_of(call.name))
    return bool(words & _READS) and not words & _WRITES
