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
_DATE = (
    r"\d{4}[-/.][01]?\d[-/.][0-3]?\d"
    r"|[0-3]?\d[-/.][0-3]?\d[-/.]\d{4}|[0-3]?\d[-/][0-3]?\d[-/]\d\d"
    rf"|{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -]\d{{2,4}}(?![:.h]\d))?"
    rf"|{_MONTH} (?:\d{{4}}|{_DAY}(?:,? \d{{4}})?)"
    r"|(?:\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日일]"
)
_TIME = (
    r"[01]?\d(?:[:.][0-5]\d){0,2} ?[ap]\.?m\.?"
    r"|[0-2]?\d(?::[0-5]\d){1,2}(?:\.\d{1,6})?z?|[0-2]?\d ?h ?[0-5]\d|\d\d? o'clock"
)
_FILLER = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
    "|(?:lune|marte|mercole|giove|vener)d[iì]|sabato|domenica"
    "|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche"
    "|on|the|at|from|to|until|il|alle|dalle|ore|le|à|de|t|utc|gmt|bst|ces?t|[ecmp][sd]?t"
)
_LONGEST = 80


def is_date_or_time(text: str) -> bool:
    """True of `2027-02-10`, `6:30 pm` and `Friday 12 March at 18:30`, but not of a sentence."""
    if len(text) > _LONGEST or not re.search(r"\d", text):
        return False
    rest, found = re.subn(rf"(?<!\d)(?:{_DATE}|{_TIME})(?!\d)", " ", fold(text))
    return found > 0 and all(re.fullmatch(_FILLER, word) for word in re.findall(r"\w+", rest))
