"""Telling a date or time, which has many right spellings, from text that has one."""

import re

from operator_evals.criteria.phrases import fold

_MONTH = (
    "(?:january|february|march|april|may|june|july|august|september|october|november|december"
    "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
    "|gennaio|febbraio|marzo|aprile|maggio|giugno|luglio|agosto|settembre|ottobre|novembre|dicembre"
    "|gen|mag|giu|lug|ago|set|ott|dic"
    "|janvier|f[ée]vrier|mars|avril|mai|juin|juillet|ao[uû]t|septembre|octobre|d[ée]cembre"
    r"|janv|f[ée]vr|avr|juil|déc)\b\.?"
)
_DAY = r"[0-3]?\d(?:st|nd|rd|th|er|°)?"
_TO = r"(?: ?[-–—] ?| (?:to|and|au?|al) )"
_DAYS = rf"{_DAY}(?:{_TO}{_DAY})?"
_DATE_IN_DIGITS = (
    r"\d{4}[-/.][01]?\d[-/.][0-3]?\d"
    r"|[0-3]?\d[-/.][0-3]?\d[-/.]\d{4}|[0-3]?\d[-/][0-3]?\d[-/]\d\d"
)
_DATE_IN_WORDS = (
    rf"{_DAYS}(?: of)?[ -]{_MONTH}(?:,?[ -]\d{{2,4}}(?![:.h]\d))?"
    rf"|{_MONTH} (?:\d{{4}}|{_DAYS}(?:,? \d{{4}})?)"
    r"|(?:\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日일]"
)
_HOUR = r"[01]?\d(?:[:.][0-5]\d){0,2}"
_TIME_IN_WORDS = rf"(?:{_HOUR}{_TO})?{_HOUR} ?[ap]\.?m\b\.?|\d\d? o'clock"
_TIME_IN_DIGITS = r"[0-2]?\d(?::[0-5]\d){1,2}(?:\.\d{1,6})?z?|[0-2]?\d ?h ?[0-5]\d"
_WITH_A_DOT = r"([01]?\d|2[0-3])\.([0-5]\d)"
# These are dates or times as a value of their own, but may be anything in the midst of a reply.
_ALONE = (
    rf"{_WITH_A_DOT}{_TO}{_WITH_A_DOT}|(?<=[a-zà,] ){_WITH_A_DOT}"
    rf"|(?:\d\d?h?{_TO})?(?:[01]?\d|2[0-3])h\b|(?<=[a-z] )\d\d?{_TO}\d\d?"
    r"|(?:[0-2]\d|3[01])/(?:0\d|1[0-2])|(?:0\d|1[0-2])/(?:[0-2]\d|3[01])"
)
IN_DIGITS = re.compile(rf"(?<!\d)(?:{_DATE_IN_DIGITS}|{_TIME_IN_DIGITS})(?!\d)")
IN_WORDS = re.compile(rf"(?<!\d)(?:{_DATE_IN_WORDS}|{_TIME_IN_WORDS})(?!\d)")
_ANY = "|".join((_DATE_IN_DIGITS, _DATE_IN_WORDS, _TIME_IN_WORDS, _TIME_IN_DIGITS, _ALONE))
_FILLER = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
    "|(?:lune|marte|mercole|giove|vener)d[iì]|sabato|domenica"
    "|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche"
    "|on|the|at|from|to|until|il|alle|dalle|ore|le|à|de|t|utc|gmt|bst|ces?t|[ecmp][sd]?t"
    "|eastern|central|mountain|pacific|dal|du"
)
_LONGEST = 80


def is_date_or_time(text: str) -> bool:
    """True of `2027-02-10`, `6:30 pm` and `Friday 12 March at 18:30`, but not of a sentence."""
    if len(text) > _LONGEST or not re.search(r"\d", text):
        return False
    rest, found = re.subn(rf"(?<!\d)(?:{_ANY})(?!\d)", " ", fold(text))
    return found > 0 and all(re.fullmatch(_FILLER, word) for word in re.findall(r"\w+", rest))


def clock_spellings(text: str) -> str | None:
    """For `18.30`, which may be a price, a pattern for the other ways to write it as a time."""
    if not (found := re.fullmatch(_WITH_A_DOT, text)):
        return None
    hour, minutes = int(found[1]), found[2]
    past = f"(?:[:.]{minutes})" + ("?" if minutes == "00" else "")
    half = "p" if hour >= 12 else "a"
    return (
        rf"(?<![\d:.])(?:0?{hour}(?::| ?h ?){minutes}(?!\d)"
        rf"|0?{hour % 12 or 12}{past} ?{half}\.?m\b)"
    )
