"""Comparing what an agent or a record holds with what a person typed, as in `amount <= 50`."""

import json
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

_OPERATORS: Mapping[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
SIGN = "<=|>=|!=|==|<>|[=<>≤≥≠]"
"""A pattern for the signs as people type them."""
SAME_SIGN = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
# A leading zero marks a code such as 0042, which is not the number 42.
_NUMBER = re.compile(
    r"(-?)(?:[$€£]\s?)?((?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?)(?:\s?[$€£])?"
)
_TRUTH = {True: ("true", "yes", "vero", "vrai"), False: ("false", "no", "falso", "faux")}


def as_number(value: Any) -> Decimal | None:
    """The number in `30`, `30.0`, `"$1,030.50"` and their like."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        number = Decimal(str(value))
        return number if number.is_finite() else None
    found = _NUMBER.fullmatch(value.strip()) if isinstance(value, str) else None
    return Decimal(found[1] + found[2].replace(",", "")) if found else None


def as_amount(value: Any) -> float | None:
    """A reported count of tokens or a cost, unless it is no number or an absurd one."""
    number = as_number(value)
    return float(number) if number is not None and 0 <= number < 10**12 else None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def holds(actual: Any, sign: str, wanted: Any) -> bool | None:
    """Numbers compare as numbers, lists and objects item by item, and the rest as text in any case.

    None where an order is asked of something that is not a number.
    """
    if sign in ("=", "!="):
        return _equal(actual, wanted) == (sign == "=")
    left, right = as_number(actual), as_number(wanted)
    return None if left is None or right is None else _OPERATORS[sign](left, right)


def _equal(left: Any, right: Any) -> bool:
    if isinstance(right, bool | list | Mapping) and isinstance(left, str):
        left, right = right, left
    if isinstance(left, bool) and isinstance(right, str):
        return _folded(right) in _TRUTH[left]
    if isinstance(left, list | Mapping) and isinstance(right, str):
        try:
            right = json.loads(right)
        except (ValueError, RecursionError):
            return False
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    numbers = as_number(left), as_number(right)
    return _folded(left) == _folded(right) if None in numbers else numbers[0] == numbers[1]


def _folded(value: Any) -> str:
    return unicodedata.normalize("NFC", as_text(value).strip().casefold())
