"""Comparing what an agent or a record holds with what a person typed, as in `amount <= 50`."""

import json
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.moments import as_moment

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
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "vero", "sì", "si", "vrai", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "falso", "faux", "non"), False),
}
# Few decimals are written with a third place that is 0, and no price is written with a third.
_DOT_FOR_THOUSANDS = re.compile(
    r"-?(?:[1-9]\d{0,2}\.\d\d0|[$€£]\s?[1-9]\d{0,2}\.\d{3}|[1-9]\d{0,2}\.\d{3}\s?[$€£])"
)
_CURRENCY = "eur|usd|gbp|chf|cad|aud|jpy"
_UNIT = re.compile(rf"^({_CURRENCY})\s?|\s?(%|{_CURRENCY})$", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"-?(?:[$€£]\s?)?(?:\d{1,3}(?:\.\d{3})++|\d++),\d\d?(?:\s?[$€£])?")


class Quantity(NamedTuple):
    number: Decimal
    unit: str = ""

    @property
    def fraction(self) -> Decimal:
        return self.number / 100 if self.unit == "%" else self.number


def as_number(value: Any) -> Decimal | None:
    """The number in `30`, `30.0`, `"$1,030.50"` and their like."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        number = Decimal(str(value))
        return number if number.is_finite() else None
    found = _NUMBER.fullmatch(value.strip()) if isinstance(value, str) else None
    return Decimal(found[1] + found[2].replace(",", "")) if found else None


def as_quantity(value: Any) -> Quantity | None:
    """As `as_number`, and also `12,50`, `15%` and `30 EUR`."""
    unit = ""
    if isinstance(value, float):
        # Beyond 15 digits, a float holds only the noise of its arithmetic.
        value = float(f"{value:.15g}")
    elif isinstance(value, str):
        value = value.strip()
        if found := _UNIT.search(value):
            unit, value = found[0].strip().lower(), value.replace(found[0], "", 1)
        if _DECIMAL_COMMA.fullmatch(value):
            value = value.replace(".", "").replace(",", ".")
    number = as_number(value)
    return None if number is None else Quantity(number, unit)


def as_unitless(value: Any) -> Decimal | None:
    """The number by which a value is put in order. `20%` has none, as it may be 20 or 0.2."""
    quantity = as_quantity(value)
    return quantity.number if quantity and not quantity.unit else None


def as_amount(value: Any) -> float | None:
    """A reported count of tokens or a cost, unless it is no number or an absurd one."""
    number = as_number(value)
    return float(number) if number is not None and 0 <= number < 10**12 else None


def as_truth(value: Any) -> bool | None:
    """The yes or no in `true`, `"Yes"`, `"non"` and their like."""
    if isinstance(value, str):
        return _TRUTHS.get(folded(value))
    return value if isinstance(value, bool) else None


def refuse_unclear_number(typed: str) -> None:
    """Raises `UnreadableText` for `1.000`, which is one in London and a thousand in Rome."""
    if _DOT_FOR_THOUSANDS.fullmatch(typed):
        digits = re.sub(r"[$€£\s]", "", typed)
        raise UnreadableText(
            f'the dot in "{typed}" may mark thousands or decimals. '
            f"Write {digits.replace('.', '')} or {digits.rstrip('0').rstrip('.')}."
        )


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def holds(actual: Any, sign: str, wanted: Any) -> bool | None:
    """Numbers and times compare by value, lists and objects by item, the rest as text in any case.

    None where an order is asked of something that is not a number.
    """
    if sign in ("=", "!="):
        return _equal(actual, wanted) == (sign == "=")
    left, right = as_unitless(actual), as_unitless(wanted)
    return None if left is None or right is None else _OPERATORS[sign](left, right)


def _equal(left: Any, right: Any) -> bool:
    if (truth := as_truth(left)) is not None:
        return truth is as_truth(right)
    if isinstance(right, list | Mapping) and isinstance(left, str):
        left, right = right, left
    if isinstance(left, list | Mapping) and isinstance(right, str):
        try:
            right = json.loads(right)
        except ValueError, RecursionError:
            return False
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right, strict=True))
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    return folded(left) == folded(right) or _same_quantity(left, right) or _same_time(left, right)


def _same_quantity(left: Any, right: Any) -> bool:
    if not (ours := as_quantity(left)) or not (theirs := as_quantity(right)):
        return False
    return ours.number == theirs.number and len({ours.unit, theirs.unit} - {""}) < 2


def _same_time(left: Any, right: Any) -> bool:
    if not (ours := as_moment(left)) or not (theirs := as_moment(right)):
        return False
    return ours.covers(theirs) and theirs.covers(ours) and ours.agrees_with(theirs)


def folded(value: Any) -> str:
    return unicodedata.normalize("NFC", as_text(value).strip().casefold())
