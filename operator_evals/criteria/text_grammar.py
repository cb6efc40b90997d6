"""The wording of the forms about replies, and how their parts are read."""

import re
from collections.abc import Callable

from operator_evals.criteria.form import Parts
from operator_evals.criteria.patterns import read_pattern
from operator_evals.criteria.phrases import Place, fold
from operator_evals.criteria.ranges import COUNT, RANGE, Range, read_range
from operator_evals.criteria.sentences import REGEX, VARIABLE
from operator_evals.criteria.sought import Phrase, Punctuation, Sought
from operator_evals.criteria.text_checks import AnswersWithin, Includes, NeverSays
from operator_evals.criteria.text_values import VALUE, sought_in
from operator_evals.domain.cases import Check
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.text import excerpt

_JOIN = r"(?: ?[,;/] ?(?:(?:and|n?or) )?| (?:and|n?or|&) )"
_VALUES = (
    r":? (?:(?P<quantifier>any|either|(?:at least )?one|all|both|each)(?: of)?:? )?"
    r"(?:(?:the|these|this) )?(?:(?P<exact>exact )|following:? )?"
    r"(?:(?P<noun>word|phrase|text|string|term|name|link|url|hashtag|character)s?:? )?"
    rf"(?P<values>{VALUE}(?:{_JOIN}{VALUE})*+)(?:(?P<verbatim> exactly| verbatim)| anywhere)?"
)
_HAS = r"(?:includes?|contains?|has|have|uses?)"
_VERB = rf"(?P<verb>{_HAS}|says?|mentions?|writes?)"
_PUNCTUATION = {
    "comma": ",",
    "semicolon": ";",
    "exclamation mark": "!",
    "exclamation point": "!",
    "question mark": "?",
    "em dash": "—",
    "em-dash": "—",
}
_NONE_OF = rf"(?:not {_HAS}(?: any| an?)?|(?:{_HAS} )?no|avoids?(?: using)?|without|free of)"
_LINKS = r"(?:links?|urls?)"
_MEASURE = (
    r"(?P<not>not )?(?:(?:has|have|contains?|uses?|keeps? (?:it|the (?:post|reply))"
    r"|(?:answers?|reply|replies) in) )?"
)


def length(unit: str) -> tuple[str, ...]:
    return (
        rf"{_MEASURE}(?P<range>{RANGE}) {unit}s?(?: long| in length|(?: in)? total)?"
        r"(?P<after> or \w+| max(?:imum)?| min(?:imum)?| at (?:most|least))?",
        rf"(?:the |its )?length:? (?:(?:is|must be|should be) )?(?P<range>{RANGE}) {unit}s?",
        rf"(?:the )?{unit} count:? (?:(?:is|must be|should be) )?(?P<range>{RANGE})",
    )


INCLUDES = (rf"{_VERB}{_VALUES}(?: (?:in|within) (?:the|its) first (?P<first>{COUNT}) words)?",)
NEVER_SAYS = (
    rf"not {_VERB}{_VALUES}",
    rf"{_VERB} (?:no|none of|neither){_VALUES}",
    rf"(?P<verb>avoids?(?: saying| using)?|no|free of){_VALUES}",
)
NO_PUNCTUATION = (rf"{_NONE_OF} (?P<mark>{'|'.join(_PUNCTUATION)})(?:e?s)?",)
STARTS_WITH = (rf"(?:starts?|begins?|opens?) with{_VALUES}",)
ENDS_WITH = (rf"(?:ends?|finish(?:es)?|closes?) with{_VALUES}",)
EQUALS = (
    rf"(?P<exactly>exactly(?: equals?(?: to)?)?|equals? exactly){_VALUES}",
    rf"equals?(?: to)?{_VALUES}",
)
MATCHES = (
    rf"match(?:es)?(?: the)?(?: regexp?| pattern| regular expression)?:? (?P<regex>{REGEX})",
)
CONTAINS_NUMBER = (rf"{_HAS} (?:a|at least one) number",)
VALID_JSON = (r"(?:(?:returns?|outputs?) )?(?:a )?(?:valid|well-formed) json|parses as json",)
LINKS_WORK = (
    rf"(?:(?:all|every|each)(?: of)? )?(?:the |its )?{_LINKS}(?: in the (?:post|reply|output))?"
    r" (?:(?:must|should) )?(?:works?|(?:(?:are|is|be) )?working)",
    rf"{_NONE_OF} (?:broken|dead) {_LINKS}",
)
ANSWERS_WITHIN = (
    r"(?:answers?|responds?|reply|replies|(?:response|reply) time(?: is)?|takes?)(?: in)?"
    r" (?:(?P<under>under|less than|fewer than|below|<)|within|at most|no more than|<=) ?"
    rf"(?P<time>\d{{1,9}}(?:[.,]\d{{1,3}})?|{COUNT}) ?"
    r"(?P<unit>s|secs?|seconds?|ms|milliseconds?|mins?|minutes?)",
)


def negated(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"not {pattern}" for pattern in patterns)


def counted(check: Callable[[Range], Check]) -> Callable[[Parts], Check | None]:
    def build(parts: Parts) -> Check | None:
        allowed = read_range(parts["not"] + parts["range"] + parts["after"], parts.fill)
        return check(allowed) if allowed else None

    return build


def one_of(
    check: Callable[[tuple[Sought, ...]], Check], place: Place, *, banned: bool = False
) -> Callable[[Parts], Check | None]:
    """For forms in which a list can only be a choice."""

    def build(parts: Parts) -> Check | None:
        choices = sought_in(parts, place, banned=banned, one_is_enough=True)
        return check(choices) if choices and "and" not in _joins(parts) else None

    return build


def with_pattern(check: Callable[[str], Check]) -> Callable[[Parts], Check | None]:
    def build(parts: Parts) -> Check | None:
        pattern = read_pattern(parts.masked.typed(parts["regex"]), parts.variables)
        return None if pattern is None else check(pattern)

    return build


def includes(parts: Parts) -> Check | None:
    joins = _joins(parts)
    phrases = sought_in(parts, Place.ANYWHERE, banned=False, one_is_enough="or" in joins)
    if not phrases or len(joins) > 1 or "unclear" in joins or _is_loose(parts, phrases):
        return None
    first = read_range(f"exactly {parts['first']}", parts.fill) if parts["first"] else None
    return Includes(phrases, "or" in joins, first.high if first else None)


def never_says(parts: Parts) -> Check | None:
    phrases = sought_in(parts, Place.ANYWHERE, banned=True, one_is_enough=True)
    # `Does not include "a" and "b"` may forbid each of them, or only the two together.
    only_together = "and" in _joins(parts) and (
        parts["quantifier"] or re.fullmatch("(?i)includes?|contains?|has|have", parts["verb"])
    )
    if not phrases or only_together or _is_loose(parts, phrases):
        return None
    return NeverSays(phrases)


def no_punctuation(parts: Parts) -> Check:
    mark = _PUNCTUATION[fold(parts["mark"])]
    return NeverSays((Phrase(mark, banned=True) if mark == "—" else Punctuation(mark),))


def answers_within(parts: Parts) -> Check:
    typed = parts.fill(parts["time"]).strip()
    if re.fullmatch(r"\d{1,9}(?:\.\d+|,\d\d?)", typed):
        amount = float(typed.replace(",", "."))
    else:
        whole = read_range(f"exactly {parts['time']}", parts.fill)
        amount = whole.low if whole else 0
    if not amount:
        raise UnreadableText(f'no reply can come within "{excerpt(typed)}". Give a time above 0.')
    unit = parts["unit"].lower()
    if unit.startswith("min"):
        amount *= 60
    elif unit.startswith(("ms", "milli")):
        amount /= 1000
    return AnswersWithin(amount, limit_included=not parts["under"])


def _joins(parts: Parts) -> set[str]:
    """Which of `and` and `or` the list uses, in its joins or in a word such as `both`."""
    words = f"{parts['quantifier']} {parts['values']}".lower()
    kinds = {"and": r"and|&|all|both|each", "or": r"or|any|either|one", "unclear": "/"}
    return {kind for kind, signs in kinds.items() if re.search(signs, words)}


def _is_loose(parts: Parts, phrases: tuple[Sought, ...]) -> bool:
    """Whether the sentence may be about a meaning or a tool, and not about these very letters."""
    verb = parts["verb"].lower()
    if not parts["noun"] and not verb.startswith(("includ", "contain", "say")):
        if re.search(f'{VARIABLE}|^[^"]*$', parts["values"]):
            return True
        if ("us" in verb or "avoid" in verb) and any("_" in phrase.text for phrase in phrases):
            return True
    return False
