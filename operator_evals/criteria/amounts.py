"""Numbers, prices and percentages, which are the same however they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from operator_evals.criteria.dates import IN_DIGITS, IN_WORDS, clock_spellings
from operator_evals.criteria.markup import LIST_NUMBER, out_of_json, prose
from operator_evals.criteria.phrases import Place, Seen, fold, has_phrase, is_in_word, room

_UNITS = {
    "$": r"\$|dollar[si]?",
    "us$": r"us\$|usd",
    "c$": r"c\$|cad",
    "a$": r"a\$|aud",
    "€": "€|euros?|eur",
    "£": "£|gbp|pounds?|sterline",
    "¥": "¥|jpy|yen|円",
    "₹": "₹|inr|rupees?",
    "chf": "chf|francs?",
    "%": "%|per ?cento?|pour ?cent",
}
_MEASURES = "[kmc]m|[km]?g|[mc]l|[kmgt]b|lbs?|oz|ft|mins?|hrs?|h|x"
_BEFORE = r"(?:(?<![a-z])(?:us|[ac]))?\$|[€£¥₹]|(?<![a-z])(?:usd|cad|aud|eur|gbp|jpy|inr|chf)"
_NUMBER = re.compile(
    rf"(?P<minus>(?<![^\s(:=])[-−])?(?:(?P<before>{_BEFORE}) ?)?"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3}(?!\d)){1,4}(?:[.,]\d++)?|\d++(?:[.,]\d++)*+)"
    r"(?P<scale> (?:thousand|million|billion)\b)?"
    # In `2 $30 tickets` the sign belongs to the next number.
    rf"(?: ?(?P<after>{'|'.join(_UNITS.values())})(?![a-z\d])|(?P<measure>{_MEASURES})\b)?"
)
_GROUPED = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<by>[,. '])(?:\d{2,3}(?P=by))*\d{3}|\d+)"
    r"(?:(?!(?P=by))[.,](?P<fraction>\d+))?"
)
_BEFORE_A_PRICE = re.compile(r"\b(?:costs?|price|total|amount|fee|pay|refund)(?::| is| of)? $")
_AFTER_A_PRICE = re.compile(r" (?:per|each)\b")
_SCALING = ("%", " thousand", " million", " billion")
_LONGEST = 40
_DIGITS_OF_AN_ID = 4


class _Number(NamedTuple):
    """A number in a text. `readings` says how surely it has each value that it may have."""

    digits: str
    readings: dict[Decimal, Seen]
    unit: str
    is_negative: bool
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Amount:
    """Found by its value. Part of a date, a time or an address is another number."""

    text: str
    banned: bool = False

    def seen(self, reply: str, place: Place) -> Seen:
        wanted = _wanted(self.text)
        text = _text_of(reply)
        first, last = room(text, place)
        best = Seen.NO
        for number in _numbers(text):
            if number.start <= first and number.end >= last:
                best = max(best, _compare(wanted, number, text, place))
            if best is Seen.YES:
                return best
        if place is not Place.ANYWHERE or wanted.unit:
            return best
        if (clock := clock_spellings(self.text)) and re.search(clock, fold(prose(reply))):
            return Seen.YES
        # A long number is the same order or account wherever it stands, even in a link.
        is_id = self.text.isdecimal() and len(self.text) >= _DIGITS_OF_AN_ID
        if is_id and not best and has_phrase(reply, self.text):
            return Seen.YES if self.banned else Seen.PERHAPS
        return best


def is_amount(text: str) -> bool:
    """True of `30`, `$1,200` and `12,50 €`, but not of `0004`, `1.2.3` or `555 123 456`."""
    found = _NUMBER.fullmatch(plain := fold(text)) if len(text) <= _LONGEST else None
    if not found or found["scale"] or found["measure"] or re.match(r"0\d", found["digits"]):
        return False
    is_phone = found["digits"].count(" ") > 1 and found["digits"] == plain
    return not is_phone and _GROUPED.fullmatch(found["digits"]) is not None


@lru_cache(maxsize=256)
def _wanted(text: str) -> _Number:
    """Alone in a cell, `1 200` is one number."""
    (number,) = _each_number(fold(text))
    return number._replace(readings=_readings(number.digits.replace(" ", "'"), number.unit))


@lru_cache(maxsize=64)
def _text_of(reply: str) -> str:
    text = prose(out_of_json(reply))
    unnumbered, items = LIST_NUMBER.subn("", text)
    # The bar keeps the numbers of two lines from being read as one with a space in it.
    lines = re.sub(r"(?<=\d)[ \t\r]*+\n\s*+(?=\d)", " | ", unnumbered if items > 1 else text)
    return IN_DIGITS.sub(_years_only, fold(lines))


def _years_only(date: re.Match[str]) -> str:
    return " ".join(["date", *re.findall(r"\d{4}", date[0]), "date"])


@lru_cache(maxsize=64)
def _numbers(text: str) -> tuple[_Number, ...]:
    return tuple(_each_number(text))


def _each_number(text: str) -> Iterator[_Number]:
    for found in _NUMBER.finditer(text):
        digits, (start, end) = found["digits"], found.span()
        sign = found["before"] or found["after"]
        is_in_a_word = (not found["before"] and is_in_word(text[start - 1 : start])) or (
            not found["after"] and is_in_word(text[end : end + 1])
        )
        if is_in_a_word or len(digits) > _LONGEST:
            continue
        named = (unit for unit, names in _UNITS.items() if re.fullmatch(names, sign))
        unit = found["scale"] or (next(named) if sign else found["measure"] or "")
        yield _Number(digits, _readings(digits, unit), unit, bool(found["minus"]), start, end)


def _readings(digits: str, unit: str) -> dict[Decimal, Seen]:
    if not (found := _GROUPED.fullmatch(digits)):
        is_list = "." not in digits and " " not in digits and "'" not in digits
        return dict.fromkeys(map(Decimal, digits.split(",")), Seen.YES) if is_list else {}
    whole = re.sub(r"\D", "", found["whole"])
    if re.match(r"0\d", whole):
        return {Decimal(whole): Seen.PERHAPS}
    value = Decimal(f"{whole}.{found['fraction'] or 0}")
    if found["by"] == "." and digits.count(".") == 1 and "," not in digits and unit != "€":
        return {value: Seen.PERHAPS, Decimal(digits): Seen.PERHAPS}
    if found["by"] == " " and not found["fraction"]:
        return dict.fromkeys(map(Decimal, digits.split()), Seen.PERHAPS) | {value: Seen.YES}
    return {value: Seen.YES}


def _compare(wanted: _Number, number: _Number, text: str, place: Place) -> Seen:
    shared = wanted.readings.keys() & number.readings.keys()
    if not shared or (wanted.is_negative and not number.is_negative):
        return Seen.NO
    if wanted.unit and not _is_same_unit(wanted.unit, number.unit):
        may_lack_it = place is Place.WHOLE or _may_be_a_price(number, text)
        return Seen.PERHAPS if may_lack_it and not number.unit else Seen.NO
    if number.is_negative != wanted.is_negative:
        return Seen.NO if place is Place.WHOLE else Seen.PERHAPS
    if place is Place.WHOLE and number.unit in _SCALING and not wanted.unit:
        return Seen.PERHAPS
    if not number.unit and _is_in_a_date(number, text):
        return Seen.PERHAPS
    if number.digits == wanted.digits:
        return Seen.YES
    if place is not Place.WHOLE and not number.unit and _may_be_a_version(wanted, number, text):
        return Seen.PERHAPS
    return max(min(wanted.readings[value], number.readings[value]) for value in shared)


def _is_same_unit(one: str, other: str) -> bool:
    """A plain `$` is any country's dollar."""
    return one == other or ("$" in (one, other) and one[-1:] == other[-1:])


def _may_be_a_price(number: _Number, text: str) -> bool:
    return bool(
        not number.digits.isdecimal()
        or _BEFORE_A_PRICE.search(text, max(number.start - _LONGEST, 0), number.start)
        or _AFTER_A_PRICE.match(text, number.end)
    )


def _is_in_a_date(number: _Number, text: str) -> bool:
    """Whether it is the day of `30 March` or the hour of `6 pm`, which may be what is wanted."""
    dates = IN_WORDS.finditer(text, max(number.start - _LONGEST, 0), number.end + _LONGEST)
    return len(number.digits) < 3 and any(d.start() <= number.start < d.end() for d in dates)


def _may_be_a_version(wanted: _Number, number: _Number, text: str) -> bool:
    """Version 5.10 is not 5.1. A cell that shows the zero may mean it."""
    is_named = text.endswith(("version ", "versione ", "release "), 0, number.start)
    return "." in number.digits and (is_named or wanted.digits == f"{number.digits}0")
