"""Dates of birth, told from other dates by the words before them or by their field's name."""

import re
from collections.abc import Iterator

from operator_evals.privacy.details import Detail

_CUE = (
    r"d\.?o\.?b|birth(?:[ _]?(?:day|date))?|dateofbirth|born|nat[oa] (?:il|a)|nascita"
    r"|née? (?:le|à)|naissance"
)
BIRTH_FIELD = re.compile(rf"\b(?:{_CUE})(?: (?:on|at|date|year|month|day))?$")
"""For a field's name in words."""

_HINTS = ("birth", "born", "dob", "d.o.b", "nato ", "nata ", "nascita", "né", "naissance")
_MONTHS = (
    *("jan|gen", "f[eé][bv]", "mar", "a[pv]r", "ma[yig]", "jun|giu|juin", "jul|lug|juil"),
    *("aug|ago|ao[uû]", "se[pt]", "o[ct]t", "nov", "d[eéi]c"),
)
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-zéû]{{0,7}}\.?"
_DAY = r"[0-3]?\d(?:st|nd|rd|th|er|°)?"
_DATE = (
    r"(?:(?:19|20)\d\d(?:[./-][01]?\d[./-][0-3]?\d|[01]\d[0-3]\d)"
    r"|[0-3]?\d[./ -][0-3]?\d[./ -](?:19|20)?\d\d|[0-3]\d[0-3]\d(?:19|20)\d\d"
    rf"|(?:{_DAY}[ -]?(?:of )?{_MONTH}|{_MONTH} {_DAY}),?[ -]?(?:(?:19|20)\d\d|'?\d\d(?![:.]\d)))"
    r"(?!\d)"
)
_ANY_DATE = re.compile(rf"(?<!\w)({_DATE})")
# A few words may come between, as in "born in Rome on", but not the end of a sentence.
_AFTER_A_CUE = re.compile(
    rf"(?<![a-z])(?:{_CUE})(?![a-z]|\ (?:party|gift|present|cake|card|order))\.?"
    rf"[^\d.!?;\0]{{0,24}}?(?<!\w)({_DATE})"
)


def find_births(text: str, label: str) -> Iterator[Detail]:
    """`text` is searchable, and `label` is the name of the field that holds it, in words."""
    is_labelled = BIRTH_FIELD.search(label)
    if is_labelled or any(hint in text for hint in _HINTS):
        for found in (_ANY_DATE if is_labelled else _AFTER_A_CUE).finditer(text):
            yield Detail(*found.span(1), "birth", _day_in(found[1]))


def _day_in(date: str) -> str:
    """The same for each way of writing it. Where figures leave it open, the day comes first."""
    if date.isdecimal():
        is_year_first = re.match(r"(?:19|20)\d\d[01]", date)
        date = re.sub(r"(....)(..)" if is_year_first else r"(..)(..)", r"\1 \2 ", date, count=1)
    numbers = [int(digits) for digits in re.findall(r"\d+", date)]
    if len(numbers) == 2:
        month = next(at for at, name in enumerate(_MONTHS, 1) if re.search(name, date))
        numbers.insert(1, month)
    day, month, year = reversed(numbers) if numbers[0] > 31 else numbers
    return f"{year % 100}-{month}-{day}" if month <= 12 else f"{year % 100}-{day}-{month}"
