"""Which cases nobody has looked at for long, going by `Last reviewed`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from operator_evals.domain.cases import Case
from operator_evals.domain.placeholders import name_of

_MONTHS = (
    "january gennaio janvier",
    "february febbraio fevrier",
    "march marzo mars",
    "april aprile avril",
    "may maggio mai",
    "june giugno juin",
    "july luglio juillet",
    "august agosto aout",
    "september settembre septembre",
    "october ottobre octobre",
    "november novembre",
    "december dicembre decembre",
)
_TIME = re.compile(r"[T ]\s*\d\d?:\d\d.*")
_LONGEST = 60


@dataclass(slots=True)
class Reviews:
    """`unclear` cases have a date that cannot be read, or that is old on only one reading."""

    old: list[Case] = field(default_factory=list)
    undated: list[Case] = field(default_factory=list)
    unclear: list[Case] = field(default_factory=list)


def reviews(cases: Sequence[Case], today: date, after_days: int) -> Reviews:
    """A sheet that dates none of its cases has no undated ones: it does not keep track."""
    found = Reviews()
    for case in cases if any(case.last_reviewed for case in cases) else ():
        ages = [(today - day).days for day in readings(case.last_reviewed)]
        # Nobody has reviewed a case in the future, though tomorrow has begun somewhere.
        is_old = {age > after_days for age in ages if age >= -1}
        if not case.last_reviewed:
            found.undated.append(case)
        elif len(is_old) != 1:
            found.unclear.append(case)
        elif is_old == {True}:
            found.old.append(case)
    return found


def readings(text: str) -> set[date]:
    """Every day that the text could mean: two for `03/04/2027`, and none for `last spring`."""
    found = set()
    for year, month, day in _orders(name_of(_TIME.sub("", text[:_LONGEST])).split("_")):
        with suppress(ValueError):
            found.add(date(year + 2000 * (year < 100), month, day))
    return found


def _orders(words: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    digits = [found[1] for word in words if (found := re.fullmatch(r"(\d{1,4})[a-z]{0,2}", word))]
    months = {
        number
        for number, names in enumerate(_MONTHS, 1)
        for word in words
        if len(word) >= 3 and any(name.startswith(word) for name in names.split())
    }
    numbers = [int(each) for each in digits]
    is_year_first = bool(digits) and len(digits[0]) == 4
    if len(numbers) == 2:
        year, day = numbers if is_year_first else reversed(numbers)
        yield from ((year, month, day) for month in months)
    elif len(numbers) == 3:
        first, second, third = numbers
        if is_year_first:
            yield first, second, third
        else:
            yield from ((third, second, first), (third, first, second))
