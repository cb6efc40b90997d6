"""Taking the dress off a sentence, so that the forms need to know only its core.

Whatever is quoted, a placeholder or a regex is first swapped for a numbered mark. No word inside
one can then be taken for grammar, and no value from a case is seen until the form is settled.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from operator_evals.criteria.urls import urls_in
from operator_evals.domain.placeholders import PLACEHOLDER, fill

LONGEST_SENTENCE = 32_767  # What a cell can hold.

# The marks are made of quotation marks, as none of those is left once the masking is done.
QUOTED = r'"\d+"'
VARIABLE = r"«\d+»"
REGEX = r"‹\d+›"
MARK = re.compile(f"{QUOTED}|{VARIABLE}|{REGEX}")

_LITERAL = re.compile(
    r"(?P<regex>(?<!\S)/.+(?<!\byes)/[a-z]{0,4}(?![^\s.?!;,]))"
    rf"|(?P<variable>{PLACEHOLDER.pattern})"
    r"|(?P<url>https?://[^\s\"“”]++)"
    r'|(?P<quoted>"(?:\\.|[^"“”\\])*+["”]|"(?:\\.|[^"\\])*+"|[“”][^“”]*+[“”](?!\w)|[“”„][^"“”]*+["“”]'
    r"|«[^»]*+»|‹[^›]*+›|「[^」]*+」|『[^』]*+』|`[^`]*+`"
    r"|(?<!\w)['‘’‚].*?['‘’](?!\w))"
    r"""|(?P<stray>["“”„«»‹›「『`]|(?<!\w)['‘’‚]|(?<!\S)/(?=\S))""",
    re.DOTALL,
)
_BULLET = re.compile(
    r"(?:(?:[-*+•◦▪▫●○■□‣⁃·–—→☐☑✓✔✅\uf0b7]\ufe0f?|\[[ x]?\]"
    r"|[(#]?\d{1,3}(?:\.\d{1,2}(?=[.)] ))?(?:[.):](?!\d)| [-–—](?= \D))"
    r"|\d{1,2}\.\d{1,2}(?= )|\(?[a-z][.)](?= )) ?){0,3}",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(r"[(\[]?\b(?:yes|y) ?(?:/|or) ?(?:no|n)[)\]]?$", re.IGNORECASE)
_CLOSING = " .?!;,。*"
_WHOLE = (
    "(?:blog |final |whole |entire |full )?(?:post|reply|response|answer|output|text|message"
    "|article|e-?mail|draft|copy|tweet|announcement)"
)
_AGENT = "(?:agent|assistant|bot|chatbot|model|ai)"
_SUBJECT = (
    rf"(?:(?P<every>each|every) {_WHOLE}|it|there"
    rf"|(?:(?:the|this|its|your) )?(?:(?:{_AGENT}(?:'s)? )?{_WHOLE}|{_AGENT})) "
)
_VERB = (
    r"(?:(?:must|should|shall|will|does|do|did|is|are|was|has to|needs to) )?"
    r"(?:(?P<negation>not|never|cannot|can't|may not|won't"
    r"|(?:must|should|does|do|did|is|are|was)n'?t) (?:ever )?|(?P<always>always ))?"
    r"(?:(?:be|stays?|remains?) )?"
)
_OPENING = r"(?:(?:check|ensure|verify|make sure)(?: that)? )?"
_LEADS = (
    re.compile(rf"{_OPENING}(?:(?:is|are|was|does|did) )?{_SUBJECT}{_VERB}", re.IGNORECASE),
    re.compile(_OPENING + _VERB, re.IGNORECASE),
)


@dataclass(frozen=True, slots=True)
class Masked:
    """A text with marks in place of its literals, and with single spaces."""

    text: str
    literals: tuple[str, ...]

    def typed(self, mark: str) -> str:
        """What the mark stands for, with its quotes, braces or slashes."""
        return self.literals[int(mark[1:-1])]

    def unmasked(self, part: str) -> str:
        """A part of `text` with its literals back, less their quotes."""
        return MARK.sub(lambda mark: self._unquoted(mark[0]), part)

    def filled(self, part: str, variables: Mapping[str, str]) -> str:
        return fill(self.unmasked(part), variables)

    def _unquoted(self, mark: str) -> str:
        typed = self.typed(mark)
        if mark[0] != '"':
            return typed
        # French typography puts a space inside its quotation marks.
        return typed[1:-1].strip() if typed[0] in "«‹" else typed[1:-1].replace('\\"', '"')


@dataclass(frozen=True, slots=True)
class Core:
    """What a sentence asserts. Any negation is a leading `not `, which a form must spell out."""

    text: str
    is_about_every_reply: bool
    says_always: bool


def mask(text: str) -> Masked | None:
    """None where a quotation is left open, or the text is longer than a cell."""
    if len(text) > LONGEST_SENTENCE:
        return None
    pieces: list[str] = []
    literals: list[str] = []
    at = 0
    while found := _LITERAL.search(text, at):
        if found["stray"]:
            return None
        typed = found[0]
        pieces.append(text[at : found.start()])
        at = found.end()
        if found["url"]:
            trimmed = typed.rstrip(".,;:!?")
            if typed.endswith(")") and urls_in(typed) == [typed[:-1]]:
                trimmed = typed[:-1]
            at -= len(typed) - len(trimmed)
            typed = f'"{trimmed}"'
        marks = "‹›" if found["regex"] else "«»" if found["variable"] else '""'
        pieces.append(f"{marks[0]}{len(literals)}{marks[1]}")
        literals.append(typed)
    bare = re.sub("[\u200b\ufeff]", "", "".join(pieces) + text[at:]).replace("’", "'")
    return Masked(" ".join(bare.split()), tuple(literals))


def undressed(text: str) -> str:
    """The text less its bullet or number, its closing punctuation and `(YES/NO)`."""
    body = _BULLET.sub("", text.replace("**", ""), count=1).lstrip("* ")
    bare = _YES_OR_NO.sub("", body.rstrip(_CLOSING)).rstrip(_CLOSING + ":-–—")
    # The star in `delete_*` is no emphasis.
    return bare + "*" if bare.endswith("_") and body.startswith("*", len(bare)) else bare


def cores(masked: Masked) -> list[Core]:
    """The ways to read the sentence: `Reply` may be its subject or its verb."""
    body = undressed(masked.text)
    return [
        Core(
            ("not " if lead["negation"] else "") + body[lead.end() :],
            is_about_every_reply=bool(lead.groupdict().get("every")),
            says_always=bool(lead["always"]),
        )
        for pattern in _LEADS
        if (lead := pattern.match(body))
    ]
