"""Times, as databases, spreadsheets and help desks export them."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from operator_evals.domain.comparisons import as_number
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt

_DAY = 86_400 * 10**9
_YEAR_2200 = 7_258_118_400
_LONGEST = 100
_CLOCK = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<zone>[a-z]{1,4}\b)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?"
)
_ZONES = {"bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11} | {
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}
# In English, Italian and French. The last that is named counts, since "mar" is also a Tuesday.
_MONTH = re.compile(
    r"\b(?:(jan|gen)|(f[eé][bv])|(mar)|(a[pv]r)|(ma[yig])|(jun|giu|juin)|(jul|lug|juil)"
    r"|(aug|ago|ao[uû])|(se[pt])|(oct|ott)|(nov)|(d[eéi]c))"
)
_DATE = re.compile(r"\d[./-]\d\d?[./-]\d|\b(?:19|20)\d\d\b")
_EITHER_WAY = re.compile(r"(?<![\d./:-])(\d\d?)[./-](\d\d?)[./-]\d\d")


def nanoseconds(written: Any, *, day_first: bool = False) -> int:
    """Since 1970, and in UTC unless it says otherwise; 0 for what is no date.

    Raises `UnreadableText` for a date that cannot be read.
    """
    seconds = float(as_number(written) or 0)
    while _YEAR_2200 < seconds < 1e20:
        seconds /= 1000
    try:
        moment = datetime.fromisoformat(str(written))
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        if not seconds and isinstance(written, str):
            seconds = _spelled_out(written[:_LONGEST], day_first)
    return round(seconds * 1e6) * 1000 if 0 < seconds < _YEAR_2200 else 0


def time_of_day(written: Any) -> float | None:
    """The seconds since midnight, for a time that is given with no date."""
    clock = _CLOCK.fullmatch(written.strip().lower()) if isinstance(written, str) else None
    return _seconds_of(clock) if clock else None


def _seconds_of(clock: re.Match[str]) -> float:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    ahead = _ZONES.get(clock["zone"], 0) * 60
    if clock["sign"]:
        ahead = int(clock["sign"] + "1") * (int(clock["hours"]) * 60 + int(clock["minutes"] or 0))
    return (hour * 60 + int(clock["minute"]) - ahead) * 60 + float(clock["second"] or 0)


def _spelled_out(written: str, day_first: bool) -> float:
    text = written.lower()
    clock = _CLOCK.search(text)
    date = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    numbers = re.findall(r"\d+", date)[:3]
    months = [str(found.lastindex) for found in _MONTH.finditer(date)]
    if not (_DATE.search(date) or (months and numbers[1:])) or not any(map(int, numbers)):
        return 0
    with suppress(ValueError, OverflowError):
        if months:
            day, year = sorted(numbers[:2], key=len)
            month = months[-1]
        elif len(numbers[0]) == 4:
            year, month, day = numbers
        else:
            month, day, year = numbers
            if int(month) > 12 or (day_first and int(day) <= 12):
                month, day = day, month
        midnight = datetime(int(year) + 2000 * (len(year) == 2), int(month), int(day), tzinfo=UTC)
        return midnight.timestamp() + (_seconds_of(clock) if clock else 0)
    raise UnreadableText(f'"{excerpt(written, 40)}" is not a time. Write it as 2027-01-31 18:30.')


def needs_an_order(written: Any) -> bool:
    """Whether it is a date such as 1/4/2027, which may start with its day or with its month."""
    return isinstance(written, str) and _EITHER_WAY.search(written[:_LONGEST]) is not None


def is_day_first(times: Iterable[Any]) -> bool:
    """The reading that is not in the future, then keeps the dates closest, then is the latest."""
    dates = {written for written in times if needs_an_order(written)}
    pairs = [found.groups() for written in dates if (found := _EITHER_WAY.search(written))]
    if not pairs or any(int(first) > 12 for first, _ in pairs):
        return True
    if any(int(second) > 12 for _, second in pairs):
        return False

    def oddness(day_first: bool) -> tuple[bool, int, int]:
        moments = [nanoseconds(written, day_first=day_first) for written in dates]
        now, latest = time.time_ns(), max(moments)
        return latest > now + _DAY, latest - min(moments), abs(now - latest)

    return oddness(True) < oddness(False)
