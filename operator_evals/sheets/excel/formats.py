"""Number formats: the text that a person sees for a stored number.

Dates and times are the exception. They always come out as `2027-02-10` and `18:30`, because what
Excel shows for them depends on the country of whoever opens the file.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from operator_evals.sheets.excel.dates import clock_text, date_text

BUILT_IN = {
    **dict.fromkeys([*range(14, 18), *range(27, 32), 34, 35, 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys([18, 20, 32], "h:mm"),
    **dict.fromkeys([19, 21, 33, 45, 47], "h:mm:ss"),
    **dict.fromkeys([5, 6], "$#,##0;($#,##0)"),
    **dict.fromkeys([7, 8], "$#,##0.00;($#,##0.00)"),
    **dict.fromkeys([37, 38], "#,##0;(#,##0)"),
    **dict.fromkeys([39, 40], "#,##0.00;(#,##0.00)"),
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    22: "yyyy-mm-dd h:mm",
    41: "#,##0;(#,##0);-",
    42: "$#,##0;$(#,##0);$-",
    43: "#,##0.00;(#,##0.00);-",
    44: "$#,##0.00;$(#,##0.00);$-",
    46: "[h]:mm:ss",
    48: "##0.0E+0",
}

_LONGEST_CODE = 1_000  # Excel itself stops at 255.
_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|e[+-]|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.I)
_FRACTION = re.compile(r"(?:([0#?,]+)[^0#?/]+)?([0#?]+)/([0#?]+|[1-9]\d*)")
_COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = "0#?"
_LITERAL = "\0"
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


@dataclass(frozen=True, slots=True)
class _Section:
    """One of a format's `;` parts. Each `_LITERAL` in `shape` stands for the next of `literals`."""

    shape: str
    literals: tuple[str, ...]
    condition: tuple[str, float] | None
    elapsed: bool

    def around(self, text: str) -> str:
        literals = iter(self.literals)
        return re.sub(_LITERAL, lambda _: next(literals, ""), text).strip()


def general(number: float) -> str:
    """The 15 digits that Excel keeps, so `0.1 + 0.2` is 0.3."""
    text = f"{number + 0.0:.15g}"
    if "e" in text and 1e-10 <= abs(number) < 1e21:
        return f"{Decimal(text):f}"
    return text.upper()


@lru_cache(maxsize=4096)
def number_text(number: float, code: str, from_1904: bool = False) -> str:
    """A number that its format hides, or cannot show, comes out plain rather than empty."""
    sections = code and [section for section in _sections(code)[:3] if "@" not in section.shape]
    if not sections:
        return general(number)
    section, signed = _choose(sections, number)
    try:
        if section.elapsed or re.search("[ymdhs]", section.shape):
            return _moment(number, section, from_1904)
        text = _digits(abs(number), section.shape)
    except ArithmeticError, ValueError:
        return general(number)
    minus = signed and number < 0 and re.search("[1-9]", text)
    return ("-" if minus else "") + section.around(text) or general(number)


def dressed_text(text: str, code: str) -> str:
    """Text in a format such as `"O-"@`."""
    for section in _sections(code)[-1:]:
        if "@" in section.shape and "".join(section.literals).strip():
            return section.around(section.shape).replace("@", text)
    return text


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[_Section]:
    if len(code) > _LONGEST_CODE:
        return []
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    return [_section(tokens) for tokens in groups] if code else []


def _section(tokens: list[str]) -> _Section:
    shape, literals, condition, elapsed = "", [], None, False
    for token in tokens:
        lower = token.lower()
        if found := _CONDITION.fullmatch(token):
            condition = found[1], float(found[2])
        elif _ELAPSED.fullmatch(token):
            shape, elapsed = shape + lower[1], True
        elif lower in ("general", "am/pm", "a/p", "e+", "e-"):
            shape += {"g": "G", "a": "h", "e": token.upper()}[lower[0]]
        elif lower in "0123456789#?.,%/@ymdhs":
            shape += lower
        elif literal := _literal(token):
            shape += _LITERAL
            literals.append(literal)
    return _Section(shape, tuple(literals), condition, elapsed)


def _literal(token: str) -> str:
    """Padding and colours show nothing. `[$€-40C]` shows its currency."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')


def _choose(sections: list[_Section], number: float) -> tuple[_Section, bool]:
    """The section for this number, and whether a minus sign is still to be added."""
    usual = [(">" if len(sections) > 2 else ">=", 0.0), ("<", 0.0)]
    for section, otherwise in zip(sections[:-1], usual, strict=False):
        sign, limit = section.condition or otherwise
        if _COMPARE[sign](number, limit):
            return section, not (sign in ("<", "<=", "=") and limit <= 0)
    is_for_negatives = len(sections) == 2 and not sections[0].condition
    return sections[-1], not is_for_negatives


def _moment(days: float, section: _Section, from_1904: bool) -> str:
    shape = section.shape
    has_time = "h" in shape or "s" in shape
    has_date = "y" in shape or "d" in shape or "mmm" in shape or not has_time
    if section.elapsed or not has_date:
        return clock_text(days, "s" in shape, section.elapsed)
    if days < 0:
        raise ValueError("before the first day")
    date = date_text(days, from_1904)
    return f"{date} {clock_text(days, 's' in shape)}" if has_time else date


def _digits(number: float, shape: str) -> str:
    if "G" in shape:
        return shape.replace("G", general(number))
    if fraction := _FRACTION.search(shape):
        return _fraction(number, shape, fraction)
    if not re.search("[0#?]", shape):
        return shape
    value = Decimal(f"{number:.15g}").scaleb(2 * shape.count("%"))
    if "E" in shape:
        return _scientific(value, shape)
    # Commas that follow the digits count in thousands.
    scaling = r"(?<=[0#?]),+(?![0#?,])"
    thousands = sum(map(len, re.findall(scaling, shape)))
    return _decimal(value.scaleb(-3 * thousands), re.sub(scaling, "", shape))


def _rounded(value: Decimal, shape: str) -> Decimal:
    places = sum(mark in _DIGITS for mark in shape.partition(".")[2])
    return value.quantize(Decimal(1).scaleb(-places), context=_EXACT)


def _decimal(value: Decimal, shape: str) -> str:
    before, point, after = shape.partition(".")
    whole, _, decimals = f"{_rounded(value, shape):f}".partition(".")
    digits = iter(decimals.rstrip("0"))
    tail = "".join(next(digits, "0" * (mark == "0")) if mark in _DIGITS else mark for mark in after)
    return _whole(whole.lstrip("0"), before) + point + tail


def _whole(digits: str, shape: str) -> str:
    """Deal the digits out from the right. The leftmost place takes all that remain."""
    grouped = re.search("[0#?],+[0#?]", shape)
    marks = list(shape.replace(",", "") if grouped else shape)
    places = [at for at, mark in enumerate(marks) if mark in _DIGITS]
    if not places:
        return shape + digits
    width = next((len(places) - n for n, at in enumerate(places) if marks[at] == "0"), 0)
    pieces = [
        digit + "," * bool(grouped and power and power % 3 == 0)
        for power, digit in enumerate(digits.rjust(width, "0")[::-1])
    ]
    for at in reversed(places):
        marks[at] = pieces.pop(0) if pieces else ""
    marks[places[0]] = "".join(reversed(pieces)) + marks[places[0]]
    return "".join(marks)


def _scientific(value: Decimal, shape: str) -> str:
    front, _, back = shape.partition("E")
    step = max(1, sum(mark in _DIGITS for mark in front.partition(".")[0]))
    power = value.adjusted() // step * step if value else 0
    if _rounded(value.scaleb(-power), front) >= 10**step:
        power += step
    sign = "-" if power < 0 else back[0].strip("-")
    return f"{_decimal(value.scaleb(-power), front)}E{sign}{_whole(str(abs(power)), back[1:])}"


def _fraction(number: float, shape: str, found: re.Match[str]) -> str:
    whole = int(number) if found[1] else 0
    if found[3][0] in _DIGITS:
        nearest = Fraction(number - whole).limit_denominator(10 ** len(found[3]) - 1)
        above, below = nearest.as_integer_ratio()
    else:
        below = int(found[3])
        above = int((number - whole) * below + 0.5)
    if found[1] and above in (0, below):
        text = str(whole + above // below) + _LITERAL * found[0].count(_LITERAL)
    else:
        text = f"{whole or ''}{_LITERAL * found[0].count(_LITERAL)}{above}/{below}"
    return shape[: found.start()] + text + shape[found.end() :]
