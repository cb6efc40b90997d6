"""Comparing what an agent or a record holds with what a person typed, as in `amount <= 50`."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

OPERATORS: Mapping[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
# A leading zero marks a code such as 0042, which is not the number 42.
_NUMBER = re.compile(r"(-?)[$€£]?((?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?)")


def as_number(value: Any) -> Decimal | None:
    """The number in `30`, `30.0`, `"$1,030.50"` and their like."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        number = Decimal(str(value))
        return number if number.is_finite() else None
    found = _NUMBER.fullmatch(value.strip()) if isinstance(value, str) else None
    return Decimal(found[1] + found[2].replace(",", "")) if found else None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def holds(actual: Any, sign: str, wanted: Any) -> bool | None:
    """Numbers compare as numbers, and the rest as text in any letter case.

    None where an order is asked of something that is not a number.
    """
    left, right = as_number(actual), as_number(wanted)
    if left is not None and right is not None:
        return OPERATORS[sign](left, right)
    if sign not in ("=", "!="):
        return None
    return OPERATORS[sign](as_text(actual).strip().casefold(), as_text(wanted).strip().casefold())
