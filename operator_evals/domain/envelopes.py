"""The JSON that services put around an answer or an error, as against JSON that is the answer."""

import re
from collections.abc import Mapping
from typing import Any

from operator_evals.domain.text import letters_and_digits

# Keys are in lower case, without what stands between their words.
_ERRORS = {"error", "errors", "errormessage"}
_FLAGS = {"success", "succeeded", "ok"}
_OF_THE_EXCHANGE = {"sessionid", "conversationid", "threadid", "chatid", "messageid", "requestid"}
_OF_THE_EXCHANGE |= {"traceid", "runid", "usage", "model", "toolcalls", "intermediatesteps"}
_CODES = {"status", "statuscode", "code"}
_FINE = re.compile(r"ok|success(?:ful)?|succeeded|completed?|done|true|2\d\d")
_FAULT = re.compile(r"error|failed|[45]\d\d")
_BESIDE = {"timestamp", *_CODES, *_FLAGS, *_OF_THE_EXCHANGE}
_ABOUT_A_REPLY = {"id", "created", "createdat", "done", "metadata", "sources", "state", *_BESIDE}
_REPLIES = {"response", "reply", "text", "message"}
# An agent that is asked for JSON often uses these keys itself.
_MAYBE_REPLIES = {"answer", "result", "content"}
ABOUT_AN_ERROR = {"message", "detail", "details", "reason", "errorcode", "errortype", "type"}
ABOUT_AN_ERROR |= {"retryafter", "stack", "hint", "path", *_ERRORS, *_BESIDE}


def keys_of(fields: Mapping[str, Any]) -> set[str]:
    """The keys that hold something."""
    return {_plain(key) for key, value in fields.items() if value not in (None, "", [], {})}


def has_error(fields: Mapping[str, Any]) -> bool:
    return any(value for key, value in fields.items() if _plain(key) in _ERRORS)


def denies_success(fields: Mapping[str, Any]) -> bool:
    return any(value is False for key, value in fields.items() if _plain(key) in _FLAGS)


def is_only_an_error(fields: Mapping[str, Any]) -> bool:
    """Such as `{"error": "rate limit", "code": 429}`."""
    keys = keys_of(fields)
    is_coded = "message" in keys and any(_FAULT.fullmatch(code) for code in _codes(fields))
    # A list of `errors` is what an agent that checks things answers.
    return keys <= ABOUT_AN_ERROR - {"errors"} and (has_error(fields) or is_coded)


def is_only_a_refusal(fields: Mapping[str, Any]) -> bool:
    """Such as `{"success": false, "message": "busy"}`. Without a message, it is a verdict."""
    return denies_success(fields) and keys_of(fields) - _BESIDE == {"message"}


def wrapped_reply(fields: Mapping[str, Any]) -> str | None:
    """The text in `{"response": "Hi", "session_id": "7"}`; None if there is more to the JSON."""
    texts = [key for key in fields if _plain(key) in _REPLIES | _MAYBE_REPLIES]
    others = keys_of(fields) - _ABOUT_A_REPLY - set(map(_plain, texts))
    if len(texts) != 1 or others or not isinstance(text := fields[texts[0]], str | None):
        return None
    if not all(map(_FINE.fullmatch, _codes(fields))):
        return None
    is_wrapper = _plain(texts[0]) in _REPLIES or _OF_THE_EXCHANGE & set(map(_plain, fields))
    return (text or "") if is_wrapper or text == "" else None


def _codes(fields: Mapping[str, Any]) -> list[str]:
    return [str(value).lower() for key, value in fields.items() if value and _plain(key) in _CODES]


def _plain(key: str) -> str:
    return letters_and_digits(str(key)).lower()
