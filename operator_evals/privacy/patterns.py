"""Masking by pattern: each personal detail or secret becomes a placeholder of its own."""

import hmac
import json
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from operator_evals.domain.json_values import plain
from operator_evals.domain.spans import Span, SpanEvent
from operator_evals.privacy.accounts import ACCOUNT_FIELD, find_accounts
from operator_evals.privacy.births import BIRTH_FIELD, find_births
from operator_evals.privacy.codes import find_codes
from operator_evals.privacy.details import PLACEHOLDER, searchable
from operator_evals.privacy.numbers import find_numbers
from operator_evals.privacy.secrets import SECRET_FIELD, find_secrets

_SHORTEST = 6
_SHORT = 120
_MAX_DEPTH = 100
_MAX_PASSES = 4
_TOUCHES_A_NUMBER = re.compile(r"\]\W{0,4}[0-9]|[0-9]\W{0,4}\[")
_OPENS_JSON = re.compile(r'\s*[{\["]')
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_SCHEME = re.compile(r"(?:bearer|basic|token) ", re.IGNORECASE)
_NAMED_VALUE = ("name", "key")


class Masker:
    """Placeholders depend on `key`, so that nobody without it can test a guess at their values.

    Masking what is already masked changes nothing, and JSON stays valid.
    """

    def __init__(self, key: bytes) -> None:
        self._key = key
        # Most of a span's attributes are short, and the same from one span to the next.
        self._short = lru_cache(maxsize=4096)(self._string)

    def placeholder(self, kind: str, value: str) -> str:
        """Such as `[email-3fa9c1]`."""
        digest = hmac.digest(self._key, f"{kind}:{value}".encode(errors="replace"), "sha256")
        return f"[{kind}-{digest[:3].hex()}]"

    def text(self, text: str) -> str:
        return self._string(text, "", 0)

    def value(self, value: Any) -> Any:
        """Any JSON value, keys included. A number that is masked becomes text."""
        return self._value(value, "", 0)

    def span(self, span: Span) -> Span:
        return replace(
            span,
            name=self.value(span.name),
            message=self.value(span.message),
            attributes=self.value(dict(span.attributes)),
            events=tuple(
                SpanEvent(self.value(event.name), self.value(dict(event.attributes)))
                for event in span.events
            ),
        )

    def _value(self, value: Any, field: str, depth: int) -> Any:
        if isinstance(value, str):
            return (self._short if len(value) < _SHORT else self._string)(value, field, depth)
        if isinstance(value, int) and not isinstance(value, bool):
            return self._number(value, field)
        if not isinstance(value, dict | list | tuple):
            return value
        if depth >= _MAX_DEPTH:
            return "[nested too deeply]"
        if not isinstance(value, dict):
            return [self._value(item, field, depth + 1) for item in value]
        return {
            self._value(key, "", 0): self._value(item, _field(value, key, field), depth + 1)
            for key, item in value.items()
        }

    def _number(self, number: int, field: str) -> int | str:
        words, is_secret = _meaning(field)
        if BIRTH_FIELD.search(words):
            masked = self._string(str(number), field, 0)
            return self.placeholder("birth", masked) if masked == str(number) else masked
        # A number under "token" is a count or a time.
        may_tell = is_secret or 10**6 <= number < 10**19 or ACCOUNT_FIELD.search(words)
        if words.endswith("token") or not may_tell:
            return number
        masked = self._string(str(number), field, 0)
        return number if masked == str(number) else masked

    def _string(self, text: str, field: str, depth: int) -> str:
        words, is_secret = _meaning(field)
        if is_secret:
            return self._secret(text)
        if len(text) < _SHORTEST:
            return text
        if _OPENS_JSON.match(text):
            try:
                value = json.loads(text, strict=False)
            except ValueError, RecursionError:
                return self._prose(text, words)
            masked = self._value(value, field, depth + 1)
            if masked == value:
                return text
            written = json.dumps(masked, ensure_ascii=False)
            return written if written.isascii() else str(plain(written))
        return self._prose(text, words)

    def _secret(self, text: str) -> str:
        scheme = _SCHEME.match(text)
        start = scheme.end() if scheme else 0
        if not text[start:] or PLACEHOLDER.fullmatch(text, start):
            return text
        return text[:start] + self.placeholder("secret", text[start:])

    def _prose(self, text: str, label: str) -> str:
        masked = self._replace(text, label)
        # Numbers that touch can hide each other's shape until one of them is out of the way.
        for _ in range(_MAX_PASSES):
            if masked == text or not _TOUCHES_A_NUMBER.search(masked):
                break
            text, masked = masked, self._replace(masked, label)
        return masked

    def _replace(self, text: str, label: str) -> str:
        view = searchable(text)
        found = [*find_secrets(view, text), *find_codes(view, label), *find_numbers(view, label)]
        found += [*find_births(view, label), *find_accounts(view, label)]
        pieces: list[str] = []
        done = 0
        for detail in sorted(found, key=lambda detail: (detail.start, -detail.end)):
            # What is left of a detail that overlaps another is masked too.
            if detail.end > done:
                pieces += text[done : detail.start], self.placeholder(detail.kind, detail.value)
                done = detail.end
        return "".join([*pieces, text[done:]])


def _field(item: dict[str, Any], key: str, outer: str) -> str:
    """The name that speaks for a value: its key, unless that is only `value` or a cookie's name."""
    if key in ("value", "number"):
        names = (item[name] for name in _NAMED_VALUE if isinstance(item.get(name), str))
        return next(names, outer)
    is_part_of_a_birth = key in ("day", "month", "year", "date") and BIRTH_FIELD.search(
        _meaning(outer)[0]
    )
    return outer if is_part_of_a_birth or outer.lower() == "cookies" else str(key)


@lru_cache(maxsize=4096)
def _words(field: str) -> tuple[str, bool]:
    words = _WORD_BREAK.sub(" ", field).strip().lower()
    return words, bool(SECRET_FIELD.search(words))


def _meaning(field: str) -> tuple[str, bool]:
    """The end of a field's name in words, and whether the field is a secret."""
    return _words(field[-_SHORT:])
