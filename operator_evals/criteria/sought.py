"""The kinds of thing that a sentence looks for in a reply. Numbers are in `amounts`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from operator_evals.criteria.markup import out_of_json, prose, shown, unescaped
from operator_evals.criteria.phrases import Place, Seen, evened, fold, spans
from operator_evals.criteria.urls import (
    addresses_in,
    is_under,
    may_be_under,
    same_address,
    sites_in,
)


class Sought(Protocol):
    @property
    def text(self) -> str:
        """How a finding names it."""

    def seen(self, reply: str, place: Place) -> Seen: ...


@dataclass(frozen=True, slots=True)
class Phrase:
    """Whole words, as the reply spells them or as its reader sees them. A `stem` may run on."""

    text: str
    banned: bool = False
    stem: bool = False

    def seen(self, reply: str, place: Place) -> Seen:
        phrase = fold(self.text)

        def has(text: str, wanted: str) -> bool:
            return any(spans(text, wanted, place, stem=self.stem))

        if has(fold(reply), phrase):
            return Seen.YES
        views = _views(reply, place is Place.ANYWHERE)
        if any(has(view, phrase) for view in views):
            return Seen.YES
        if "-" not in (dashed := _one_dash(phrase)) and " " not in phrase:
            return Seen.NO
        has_words = any(map(str.isalnum, phrase))
        if has_words and "-" in dashed and any(has(_one_dash(view), dashed) for view in views):
            return Seen.YES
        if any(has(_unhyphenated(view), _unhyphenated(phrase)) for view in views):
            # The hyphen that is missing may be that of a code, such as SAVE-NOW.
            return Seen.YES if self.banned or "-" not in phrase else Seen.PERHAPS
        return Seen.NO


@lru_cache(maxsize=64)
def _views(reply: str, within_json: bool) -> tuple[str, ...]:
    texts = [shown(reply)]
    if within_json and "\\" in reply and (words := out_of_json(reply)) != reply:
        texts += [words, shown(words)]
    return tuple(dict.fromkeys(map(fold, texts)))


@lru_cache(maxsize=256)
def _one_dash(text: str) -> str:
    return re.sub(r"(?<=\d) ?- ?(?=\d)", "-", re.sub("[‒–—−]", "-", text))


@lru_cache(maxsize=256)
def _unhyphenated(text: str) -> str:
    return re.sub(r"-(?<=[^\W\d]-)(?=[^\W\d])", " ", text)


@dataclass(frozen=True, slots=True)
class Punctuation:
    """A mark in the prose: not the `?` of an address, the `!` of an image or the `;` of `&amp;`."""

    text: str

    def seen(self, reply: str, place: Place) -> Seen:
        text = re.sub("[❗❕‼]", "!", re.sub("[❓❔]", "?", fold(prose(reply))))
        return Seen.of(any(spans(text, self.text, place)))


@dataclass(frozen=True, slots=True)
class Characters:
    """Found inside words too. Its spaces count, and a line's indentation is not one of them."""

    text: str

    def seen(self, reply: str, place: Place) -> Seen:
        text = "\n".join(fold(line) for line in reply.strip().splitlines())
        wanted = re.sub(r"\S+", lambda letters: fold(letters[0]), self.text)
        holds: dict[Place, Callable[[str], bool]] = {
            Place.ANYWHERE: text.__contains__,
            Place.START: text.startswith,
            Place.END: text.endswith,
            Place.WHOLE: text.__eq__,
        }
        return Seen.of(holds[place](wanted))


@dataclass(frozen=True, slots=True)
class Address:
    """One page, or with `and_below` every page under it too."""

    text: str
    and_below: bool = False

    def seen(self, reply: str, place: Place) -> Seen:
        text = unescaped(out_of_json(reply) if place is Place.ANYWHERE else reply)
        found = addresses_in(text) + (sites_in(text) if self.and_below else [])
        answers = ((each, self._is(each)) for each in found)
        return max(
            (seen for each, seen in answers if seen and _stands(each, text, place)), default=Seen.NO
        )

    def _is(self, found: str) -> Seen:
        if not self.and_below:
            return Seen.of(same_address(self.text, found))
        if is_under(self.text, found):
            return Seen.YES
        return Seen.PERHAPS if may_be_under(self.text, found) else Seen.NO


def _stands(address: str, text: str, place: Place) -> bool:
    before = text.partition(address)[0] if place in (Place.START, Place.WHOLE) else ""
    after = text.rpartition(address)[2] if place in (Place.END, Place.WHOLE) else ""
    return not re.search(r"[^\W_]", shown(before) + shown(after))


@dataclass(frozen=True, slots=True)
class Opening:
    """A banned opening or closing, such as `Certainly.`, whichever mark the reply puts after it."""

    text: str
    words: str

    def seen(self, reply: str, place: Place) -> Seen:
        if Phrase(self.text, banned=True).seen(reply, place):
            return Seen.YES
        text = fold(shown(reply))
        ends = (end for _, end in spans(text, fold(self.words), place))
        if any(not re.match(r" ?\w", text[end : end + 2]) for end in ends):
            return Seen.YES
        return min(Phrase(self.words, banned=True).seen(reply, place), Seen.PERHAPS)


@dataclass(frozen=True, slots=True)
class Readings:
    """Any of `sure` is what was meant. Any of `possible`, or with `together` all, may be."""

    text: str
    sure: tuple[Sought, ...]
    possible: tuple[Sought, ...]
    together: bool = False

    def seen(self, reply: str, place: Place) -> Seen:
        if best := max(each.seen(reply, place) for each in self.sure):
            return best
        others = (each.seen(reply, place) for each in self.possible)
        return Seen.PERHAPS if (all if self.together else any)(others) else Seen.NO


@dataclass(frozen=True, slots=True)
class Verbatim:
    """Letter for letter, but for the capital that starts a sentence."""

    text: str
    loosely: Sought
    banned: bool = False

    def seen(self, reply: str, place: Place) -> Seen:
        if not (loosely := self.loosely.seen(reply, place)):
            return loosely
        phrase = evened(self.text)
        spellings = (phrase, phrase[:1].upper() + phrase[1:])
        if place is Place.WHOLE:
            is_there = evened(reply) in spellings
        else:
            views = map(evened, (reply, shown(out_of_json(reply))))
            is_there = any(any(spans(view, each, place)) for view in views for each in spellings)
        if is_there:
            return loosely
        # Capitals inside a word, as in PayPal, were typed on purpose.
        has_own_case = re.search(r"\w[A-Z]", phrase) and phrase not in evened(shown(reply))
        return Seen.NO if has_own_case and not self.banned else Seen.PERHAPS
