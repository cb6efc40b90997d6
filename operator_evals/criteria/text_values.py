"""From the values in a sentence, with its verb and qualifiers, to what is looked for."""

import re
from dataclasses import dataclass

from operator_evals.criteria.amounts import Amount, is_amount
from operator_evals.criteria.dates import clock_spellings, is_date_or_time
from operator_evals.criteria.form import Parts
from operator_evals.criteria.lists import items_in, unquoted
from operator_evals.criteria.phrases import Place, fold
from operator_evals.criteria.sentences import QUOTED, VARIABLE
from operator_evals.criteria.sought import (
    Address,
    Characters,
    Opening,
    Phrase,
    Punctuation,
    Readings,
    Sought,
    Verbatim,
)
from operator_evals.criteria.urls import is_address
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.placeholders import PLACEHOLDER, name_of

VALUE = rf"(?:{QUOTED}|[$€£]?(?:{VARIABLE}|\d++(?:[.,]\d++)*+)%?)"

_SLOT = r"(?:\[[^\W\d][\w ]*+\]|<[^\W\d][\w ]*+>|\{\w++\})"
# `Dear [Name]`, `not just ... but`, `not X but Y`, `guarantee(d)` and `\n` describe a text.
_DESCRIPTION = re.compile(
    rf"\w,? {_SLOT}|{_SLOT},? \w|\w ?(?:\.\.\.|…) ?\w"
    r"|\bX\b.{1,40}\bY\b|\w\([a-z]{1,3}\)|^\\[nt]$"
)
_STEM = re.compile(r"[^*]*[^\W\d]\*")
# In a cell, these stand for no value, or for a number that the sheet has shortened.
_NOT_AS_WRITTEN = re.compile(r"(?i:n/a)|-|-?\d(?:[.,]\d+)?E[+-]\d+")
_COLUMN_OF_TIMES = re.compile(r"(?:^|_)(?:time|starts?|ends?|doors|ora|orario|heure|horaire)$")


class _ForTheJudgeError(Exception):
    """A value is about a meaning or a pattern, and not about these very letters."""


def sought_in(
    parts: Parts, place: Place, *, banned: bool, one_is_enough: bool
) -> tuple[Sought, ...] | None:
    """Each thing that the sentence names. None if the judge must read one of them."""
    values = re.findall(VALUE, parts["values"])
    reader = _Reader(parts, place, banned, one_is_enough, is_alone=len(values) == 1)
    try:
        return tuple(each for value in values for each in reader.read(value))
    except _ForTheJudgeError:
        return None


@dataclass(frozen=True, slots=True)
class _Reader:
    parts: Parts
    place: Place
    banned: bool
    one_is_enough: bool
    is_alone: bool

    def read(self, value: str) -> list[Sought]:
        typed, padded = self.parts.masked.unmasked(value), self.parts.fill(value)
        text = padded.strip()
        if not fold(text):
            raise UnreadableText("there is nothing between the quotes. Type the text to look for.")
        placeholder = PLACEHOLDER.fullmatch(typed.strip())
        column = name_of(placeholder[1]) if placeholder else ""
        if not column:
            if "</" not in typed and _DESCRIPTION.search(PLACEHOLDER.sub("x", typed)):
                raise _ForTheJudgeError
            if padded != text and not re.search(r"\w", text):
                return [Characters(padded)]
        elif _NOT_AS_WRITTEN.fullmatch(text) or (
            _COLUMN_OF_TIMES.search(column) and clock_spellings(text)
        ):
            raise _ForTheJudgeError
        return self._listed(text, column, is_typed=not typed.rstrip().endswith("}}"))

    def _listed(self, text: str, column: str, *, is_typed: bool) -> list[Sought]:
        whole = self._qualified(text, is_typed=is_typed)
        may_be_a_list = self.place is Place.ANYWHERE or self.banned or self.parts["quantifier"]
        if not may_be_a_list or self._is_exact or not (items := items_in(text, column)):
            return [whole]
        # `Includes {{a}} or {{b}}` needs the whole of one list, so the items cannot be pooled.
        is_choice = self.banned or (self.one_is_enough and self.is_alone)
        can_pool = is_choice or (bool(column) and not self.one_is_enough)
        if items.is_plain and can_pool:
            if not is_choice and " or " in text:
                raise _ForTheJudgeError
            if not items.are_lines:
                return [self._qualified(item, is_typed=False) for item in items.texts]
            lists = (self._listed(item, column, is_typed=False) for item in items.texts)
            return [each for listed in lists for each in listed]
        pieces = tuple(self._plain(item) for item in items.texts)
        return [Readings(text, (whole,), pieces, together=not is_choice)]

    @property
    def _is_exact(self) -> bool:
        return any(self.parts[group] for group in ("exact", "verbatim", "exactly"))

    def _qualified(self, text: str, *, is_typed: bool) -> Sought:
        noun = self.parts["noun"].lower()
        if self.banned and not is_typed:
            text = unquoted(text)
        if (
            (self.place is Place.ANYWHERE and is_date_or_time(text))
            or (noun in ("link", "url") and not re.search("[./]", text))
            or (noun == "hashtag" and " " in text)
        ):
            raise _ForTheJudgeError
        if noun == "hashtag":
            text = f"#{text.removeprefix('#')}"
        if noun == "character" and len(text) == 1 and text.isalnum():
            return Characters(text)
        if is_address(text):
            return self._plain(text)
        if self._is_exact:
            return Verbatim(text, self._plain(text), self.banned)
        if (is_typed or self.banned) and (noted := self._with_notation(text)):
            return noted
        if self.parts["verb"].lower().startswith("mention") and not noun:
            return self._inflected(text)
        return self._plain(text)

    def _plain(self, text: str) -> Sought:
        if is_address(text):
            # `bit.ly/` names a site, as no page is written that way.
            return Address(text, self.banned or text.index("/") == len(text) - 1)
        if text in (",", ";", "!", "?"):
            return Punctuation(text)
        return Amount(text, self.banned) if is_amount(text) else Phrase(text, self.banned)

    def _with_notation(self, text: str) -> Sought | None:
        """For a phrase whose `*`, `...` or closing mark may be no part of it."""
        if _STEM.fullmatch(text):
            if not self.banned:  # The star of "Free*" may point to a footnote.
                raise _ForTheJudgeError
            return Phrase(text[:-1], banned=True, stem=True)
        words = text.replace("…", "...").removeprefix("...").removesuffix("...").strip()
        if words != text and re.search(r"\w", words):
            # One word may be banned for its dots alone, as "Well..." is.
            if " " in words or self.place in (Place.START, Place.END):
                return self._plain(words)
        elif self.banned and self.place is not Place.ANYWHERE and re.search(r"\w[.,!?:]$", text):
            return Opening(text, text[:-1])
        elif re.search(r"\w[.,]$| \w++[!?]$" if self.banned else r"\w[.,]$", text):
            words = text[:-1]
        else:
            return None
        return Readings(text, (self._plain(text),), (self._plain(words),))

    def _inflected(self, text: str) -> Sought:
        """To mention refunds is to mention "refund". The endings are those of English."""
        if not (word := re.search(r"(?<!\w)[A-Za-z]{3,}+$", text)):
            return self._plain(text)
        root = re.sub("(?<=[^aeiou])y$", "i", text)
        sure = [f"{root}es" if root != text or re.search("(?:[sxz]|[cs]h)$", text) else f"{text}s"]
        possible = [re.sub("(?<!s)s$", "", re.sub("ies$", "y", text))]
        if len(word[0]) > 3:
            stem = text.removesuffix("e")
            verbs = [f"{root.removesuffix('e')}ed", f"{stem}ing"]
            (sure if len(word[0]) > 4 else possible).extend(verbs)
            possible += [f"{stem}able", *(f"{text}{text[-1]}{end}" for end in ("ed", "ing"))]
        if not word[0].islower():  # Apples are not Apple.
            sure, possible = [], sure + possible
        return Readings(
            text, tuple(map(self._plain, [text, *sure])), tuple(map(self._plain, possible))
        )
