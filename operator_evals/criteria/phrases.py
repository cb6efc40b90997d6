"""Looking for a phrase as a reader would: in any case and typography, and in whole words."""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from functools import lru_cache

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufe0f\ufeff", "")
    | {"…": "...", "İ": "i"}
    | {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}  # Full-width ASCII.
)
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no space between words, and Korean
# puts none before a particle.
_UNSPACED = (
    (0x0E00, 0x109F),
    (0x1780, 0x17FF),
    (0x3000, 0x9FFF),
    (0xAC00, 0xD7AF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x20000, 0x323AF),
)
_MORE_DIGITS = re.compile(r"[.,]\d")
_NO_CENTS = re.compile(r"[.,]00(?![.,]?\d)")
_DOMAIN = re.compile(r"\w\.[a-z]{2,24}$")
_MORE_DOMAIN = re.compile(r"\.[a-z]{2}")
_CONTRACTED_NOT = re.compile(r"(?<=n)'t\b")
_EMOJI = "\u200d\u20e3\u2190-\u2bff\U0001f000-\U0001faff"
# What may stand before a reply's first word, and after its last. Braces and code fences may not.
_LEAD = re.compile(f"[ \"'«‹(¿¡{_EMOJI}]*+")
_TAIL = re.compile(f"[ \"'»›).,;:!?。‼{_EMOJI}]*+")


class Place(Enum):
    """Where in a reply something must stand."""

    ANYWHERE = auto()
    START = auto()
    END = auto()
    WHOLE = auto()


class Seen(IntEnum):
    """Whether something is in a reply. PERHAPS is where two readers could differ."""

    NO = 0
    PERHAPS = 1
    YES = 2

    @classmethod
    def of(cls, is_there: bool) -> Seen:
        return cls.YES if is_there else cls.NO


def composed(text: str) -> str:
    """The text with one encoding for each accented letter and line break."""
    # Normalising is quadratic in a run of combining marks, so a long run is done in pieces.
    pieces = [text] if text.isascii() else re.split(r"([^\w\x00-\x7f]{30})", text)
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces).replace("\r\n", "\n")


def evened(text: str) -> str:
    """The text with white space, apostrophes and the encoding of accents evened out."""
    return " ".join((text if text.isascii() else composed(text).translate(_PLAIN)).split())


@lru_cache(maxsize=256)
def fold(text: str) -> str:
    """As `evened`, and letter case too."""
    return composed(evened(text).casefold())


def has_phrase(text: str, phrase: str) -> bool:
    return any(spans(fold(text), fold(phrase), Place.ANYWHERE))


def spans(text: str, phrase: str, place: Place, *, stem: bool = False) -> Iterator[tuple[int, int]]:
    """Each start and end of the phrase in whole words. Both texts are already evened out."""
    if (start := text.find(phrase)) < 0:
        return
    first, last = room(text, place)
    while 0 <= start <= first:
        end = start + len(phrase)
        while stem and is_in_word(text[end : end + 1]):
            end += 1
        is_longer_domain = _MORE_DOMAIN.match(text, end) and _DOMAIN.search(phrase)
        is_whole = _is_edge(text, start, phrase[:1]) and _is_edge(text, end, phrase[-1:])
        if is_whole and end >= last and not is_longer_domain:
            yield start, end
        start = text.find(phrase, end if stem else start + 1)


def room(text: str, place: Place) -> tuple[int, int]:
    """The latest start and the earliest end of something that stands in this place."""
    if place is Place.ANYWHERE:
        return len(text), 0
    if place is Place.WHOLE:
        # A question mark or an emoji can change what a one-word answer says.
        return len(text) - len(text.lstrip(" \"'")), len(text.rstrip(" \"'.!。"))
    if place is Place.START:
        return _length(_LEAD, text), 0
    return len(text), len(text) - _length(_TAIL, text[::-1])


def _length(dress: re.Pattern[str], text: str) -> int:
    found = dress.match(text)
    return found.end() if found else 0


def _is_edge(text: str, at: int, outermost: str) -> bool:
    """Whether a phrase whose first or last character is `outermost` may be cut off here."""
    if at in (0, len(text)) or not is_in_word(outermost):
        return True
    before, after = text[at - 1], text[at]
    if is_in_word(before) and is_in_word(after):
        return False
    if before.isdigit() and _MORE_DIGITS.match(text, at):
        return _NO_CENTS.match(text, at) is not None
    if at > 1 and text[at - 2].isdigit() and _MORE_DIGITS.match(text, at - 1):
        return False
    return _CONTRACTED_NOT.match(text, at) is None


@lru_cache(maxsize=4096)
def is_in_word(character: str) -> bool:
    if not character or any(first <= ord(character) <= last for first, last in _UNSPACED):
        return False
    kind = unicodedata.category(character)
    return kind[0] in "LM" or kind == "Nd"
