"""Holding a value that an agent sent against one that a person typed, when their shapes differ."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from operator_evals.criteria.dates import is_date_or_time
from operator_evals.domain.comparisons import as_quantity, as_text, folded, holds
from operator_evals.domain.json_values import decoded
from operator_evals.domain.moments import Moment, as_moment

_BLANK_WORDS = ("", "blank", "empty", "null", "none", "nothing")
_ADDRESS = re.compile(r"(?<![\w.+%-])[\w.+%-]++(?:'[\w.+%-]++)?@[\w-]++(?:\.[\w-]++)++")
_WORD_OR_CODE = re.compile(r"[\w@.#+:-]*")


def items_of(actual: Any, wanted: Any) -> list[Any]:
    """What to compare with one value: a list's items, a line's email addresses, or all of it."""
    if not isinstance(wanted, str) or isinstance(decoded(wanted), list | dict):
        return [actual]
    items = decoded(actual)
    items = items if isinstance(items, list) and items else [actual]
    if not _ADDRESS.fullmatch(wanted):
        return items
    return [each for item in items for each in _addresses_in(item) or [item]]


def _addresses_in(item: Any) -> list[str]:
    return _ADDRESS.findall(item) if isinstance(item, str) else []


def is_same(actual: Any, wanted: Any) -> bool | None:
    """None where the two differ in shape, and may still stand for one thing."""
    if holds(actual, "=", wanted) or (_is_blank(actual) and names_a_blank(wanted)):
        return True
    sent, typed = as_moment(actual), as_moment(wanted)
    if sent and typed:
        # A day stands for any time in it, but a day alone does not show that the time was right.
        return sent.agrees_with(typed) and (sent.covers(typed) or None)
    if (moment := sent or typed) and _may_spell(wanted if sent else actual, moment):
        return None
    return None if _resembles(decoded(actual), decoded(wanted)) else False


def names_a_blank(wanted: Any) -> bool:
    return isinstance(wanted, str) and folded(wanted) in _BLANK_WORDS


def _is_blank(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _may_spell(text: Any, moment: Moment) -> bool:
    """`10/02/2027` and `10 febbraio` may be the tenth of a month, and are no other day."""
    if not isinstance(text, str) or not is_date_or_time(text):
        return False
    numbers = set(map(int, re.findall(r"\d+", text)))
    if moment.day and moment.day.day in numbers:
        return True
    return bool(moment.clock and {moment.clock.hour, moment.clock.hour % 12 or 12} & numbers)


def _resembles(actual: Any, wanted: Any) -> bool:
    if isinstance(actual, list | dict) and type(actual) is type(wanted):
        return False
    sent, typed = as_quantity(actual), as_quantity(wanted)
    if sent and typed:
        return sent.unit != typed.unit and sent.fraction == typed.fraction
    if any(_may_mean(actual, truth) and _may_mean(wanted, truth) for truth in (True, False)):
        return True
    if isinstance(wanted, str) and folded(actual) in filter(None, folded(wanted).split("/")):
        return True
    if isinstance(wanted, str) and "*" in wanted and re.search(r"\w", wanted):
        return fnmatchcase(folded(actual), folded(wanted))
    ours, theirs = set(_pieces(actual)), set(_pieces(wanted))
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)


def _may_mean(value: Any, truth: bool) -> bool:
    return bool(holds(value, "=", truth) or holds(value, "=", int(truth)))


def _pieces(value: Any) -> Iterator[str | Decimal]:
    """The single values in a list, an object, or a text that lists words or codes."""
    if isinstance(value, list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _pieces(item)
        return
    listed = [piece.strip() for piece in re.split(r"[,;\n]", as_text(value))]
    is_a_list = not as_quantity(value) and all(map(_WORD_OR_CODE.fullmatch, listed))
    for piece in listed if is_a_list else [value]:
        if quantity := as_quantity(piece):
            yield quantity.number
        elif text := folded(piece):
            yield text
