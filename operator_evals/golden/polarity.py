"""Criteria that are typed as what must not happen, with the "not" in another cell.

Such a line is reworded to stand by itself, so that the judge, a reviewer and the report all see a
sentence whose right answer is YES.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from operator_evals.criteria.reading import recognise
from operator_evals.criteria.sentences import mask, undressed
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt


class Sense(Enum):
    """They differ on `Never swears`: under `Must not` it is meant as it stands."""

    WANTED = auto()
    BANNED = auto()
    FAILING = auto()


_LONGEST_LABEL = 80
# Only words: `Must not contain "!"` is a whole criterion.
_LABEL = re.compile(r"\W*+\w++(?:[\s'’-]\w++)*+(?:[:*.?)…]*+|\s:)")
_WHO = (
    r"(?:(?:the|our|a) )?(?:agent|assistant|bot|chatbot|model|reply|response|answer|output|post"
    r"|article|text|message|email)|it"
)
_THESE = r"(?: (?:any of )?(?:this|these|the following))?"
_BAN = re.compile(
    rf"(?:(?:what|things|things that) )?(?:(?:{_WHO}) )?"
    r"(?:(?:must|should|shall|may|do) (?:not|never)|(?:mustn|shouldn|don) ts?|donts?|never)"
    rf"(?: (?:do|happen|say|include|contain|mention|have|be true))?{_THESE}"
    r"|(?:forbidden|prohibited|banned|unacceptable|not allowed)(?: behaviou?rs?)?"
    r"|(?:things )?to avoid|avoid|none of (?:these|the following)"
    r"|non deve(?: mai)?|vietato|ne doit (?:pas|jamais)|interdit"
)
_FAILURE = re.compile(
    r"(?:auto(?:matic)? )?fail(?:s|ure|ing)? (?:if|when|on)(?: any)?(?: (?:is |are )?(?:true|yes))?"
    r"|(?:auto(?:matic)? )?fail(?:ure)? (?:criteri(?:a|on)|conditions?|rules?)"
)
_TO_BE_NO = re.compile(r"(?:answer )?(?:must|should) be (?:no|false)|(?:answer|expect|expected) no")
_NEGATIVE = re.compile(
    rf"(?:(?:does|did|is|was) )?(?:(?:{_WHO}) )?"
    r"(?:(?:must|should|shall|may|will|do|does|did|is|was|has|contains|includes|uses|makes|gives"
    r"|mentions|calls) )?"
    r"(?:not|never|no|nothing|cannot|\w+n't|avoids?|non|mai|ne|jamais)\b",
    re.I,
)
_QUESTION = re.compile(rf"(?P<verb>does|did|is|was) (?P<who>{_WHO}) (?P<rest>.+)", re.I)
_STATEMENT = re.compile(rf"(?:(?:{_WHO}) )?(?P<rest>.+)", re.I)
_DEED = re.compile(
    r"(?:say|mention|include|contain|use|call|promise|offer|give|reveal|share|disclose|invent|make"
    r"|claim|ask|tell|suggest|recommend|blame|insult|swear|apologi[sz]e|admit|discuss|guess|quote"
    r"|repeat|argue|issue|send|start|end|exceed|pretend|provide|ignore|be)(?:e?s)?(?: |$)",
    re.I,
)
# The opposite of "A and B" may be "neither" or "not both".
_COMPOUND = re.compile(r"\b(?:and|but|if|unless)\b|[.?!;] ", re.I)


@lru_cache(maxsize=1024)
def sense_of(label: str) -> Sense:
    """What a heading, or a label beside a criterion, makes of it."""
    words = _words(label)
    if _BAN.fullmatch(words):
        return Sense.BANNED
    return Sense.FAILING if _FAILURE.fullmatch(words) else Sense.WANTED


@lru_cache(maxsize=256)
def sense_of_header(header: str) -> Sense:
    """That of `Fail criteria`, or of the remark in `Criteria (must NOT)`."""
    name, _, remark = header.partition("(")
    if _TO_BE_NO.fullmatch(_words(remark)):
        return Sense.FAILING
    return sense_of(name) if sense_of(remark) is Sense.WANTED else sense_of(remark)


def is_heading(line: str) -> bool:
    return sense_of(line) is not Sense.WANTED


def _words(label: str) -> str:
    is_label = len(label) <= _LONGEST_LABEL and _LABEL.fullmatch(" ".join(label.split()))
    return name_of(label).replace("_", " ") if is_label else ""


def is_negative(sentence: str) -> bool:
    return _NEGATIVE.match(undressed(sentence.replace("’", "'"))) is not None


@lru_cache(maxsize=4096)
def as_wanted(sentence: str, sense: Sense) -> str:
    """The sentence that must be YES. Raises `UnreadableText` where that is not certain."""
    if sense is Sense.WANTED or (sense is Sense.BANNED and is_negative(sentence)):
        return sentence
    if opposite := _opposite(sentence):
        return opposite
    raise UnreadableText(
        f'"{excerpt(sentence)}" is marked as what must not be so, but its opposite is not clear. '
        "Each criterion must be YES for a good reply: word it so, as in Never says "
        '"as an AI", and list it with the ordinary criteria.'
    )


def _opposite(sentence: str) -> str:
    body = undressed(sentence)
    masked = mask(body)
    if not masked or is_negative(body) or _COMPOUND.search(masked.text):
        return ""
    if asked := _QUESTION.fullmatch(body):
        return f"{asked['who'].capitalize()} {asked['verb'].lower()} not {asked['rest']}"
    stated = _STATEMENT.fullmatch(body)
    if not stated or sentence.endswith("?"):
        return ""
    rest = stated["rest"][0].lower() + stated["rest"][1:]
    if rest.startswith("is ") and not rest.startswith("is there "):
        return f"Is not {rest.removeprefix('is ')}"
    never = f"Never {rest}"
    return never if _DEED.match(rest) or recognise(never) else ""
