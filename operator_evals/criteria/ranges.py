"""How many: `under 280`, `between 800 and 2,000`, `at most once`."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from operator_evals.criteria.sentences import VARIABLE
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt

_NAMES = "zero one two three four five six seven eight nine ten eleven twelve"
_WORDS = {word: number for number, word in enumerate(_NAMES.split())}
_WORDS |= {"once": 1, "twice": 2, "thrice": 3}
# A count is whole, so 2.000 and 2 000 can only be two thousand.
_DIGITS = r"[1-9]\d{0,2}(?:[,.' ]\d{3}){1,3}|\d{1,12}"
COUNT = rf"(?:{_DIGITS}|{'|'.join(_WORDS)}|{VARIABLE})"

_UNDER = "under|below|(?:fewer|less|shorter) than|<"
_OVER = "over|above|exceeds?|(?:more|longer|greater) than|>"
_AT_MOST = rf"at most|up to|within|(?:a )?max(?:imum|\.)?(?: of|:)?|no (?:{_OVER})|<=|≤"
_AT_LEAST = rf"at least|(?:a )?min(?:imum|\.)?(?: of|:)?|no (?:{_UNDER})|>=|≥"
_OR_FEWER = r"or (?:fewer|less|under)|max(?:imum)?|at most"
_OR_MORE = r"or (?:more|over|longer)|min(?:imum)?|at least|\+"
RANGE = (
    rf"(?={_UNDER}|{_OVER}|{_AT_MOST}|{_AT_LEAST}|exactly|only|just|between|from|{COUNT})"
    ".{1,60}?"
)
_Bounds = Callable[..., tuple[int, int | None]]
_SHAPES: tuple[tuple[str, _Bounds], ...] = (
    (rf"(?:{_UNDER}) ?({COUNT})", lambda n: (0, n - 1)),
    (rf"(?:{_OVER}) ?({COUNT})", lambda n: (n + 1, None)),
    (rf"(?:{_AT_MOST}|not (?:{_OVER})) ?({COUNT})|({COUNT}) (?:{_OR_FEWER})", lambda n: (0, n)),
    (
        rf"(?:{_AT_LEAST}|not (?:{_UNDER})) ?({COUNT})|({COUNT}) ?(?:{_OR_MORE})",
        lambda n: (n, None),
    ),
    (rf"(?:exactly|only|just) ({COUNT})", lambda n: (n, n)),
    (
        rf"between ({COUNT}) and ({COUNT})|(?:from |between )?({COUNT})(?: to | ?[-–—] ?)({COUNT})",
        lambda low, high: (low, high),
    ),
    (rf"(?:{_AT_LEAST}) ({COUNT})(?:,| and| but) (?:{_AT_MOST}) ({COUNT})", lambda a, b: (a, b)),
)


@dataclass(frozen=True, slots=True)
class Range:
    """Whole numbers from `low` to `high`, both included. No `high` means no limit."""

    low: int = 0
    high: int | None = None

    def __contains__(self, number: int) -> bool:
        return self.low <= number and (self.high is None or number <= self.high)


def read_range(words: str, fill: Callable[[str], str]) -> Range | None:
    """The range in masked words that have lost their unit; None if they are not one."""
    for pattern, bounds in _SHAPES:
        if found := re.fullmatch(pattern, words, re.IGNORECASE):
            low, high = bounds(*(_count(fill(group)) for group in found.groups() if group))
            if high is not None and high < low:
                raise UnreadableText(
                    f'no count can be "{excerpt(fill(words))}". '
                    'Give a range such as "under 280" or "between 800 and 2,000".'
                )
            return Range(low, high)
    return None


def _count(text: str) -> int:
    plain = " ".join(text.lower().split())
    if plain in _WORDS:
        return _WORDS[plain]
    if not (found := re.fullmatch(rf"({_DIGITS})(?:\.00?)?", plain)):
        raise UnreadableText(f'"{excerpt(text)}" is not a whole number. Give one, such as 280.')
    return int(re.sub(r"\D", "", found[1]))
