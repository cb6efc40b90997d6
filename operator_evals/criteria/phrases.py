"""Looking for a phrase as a reader would: in any case and typography, and in whole words."""

import json
import re
import unicodedata
from functools import lru_cache

from operator_evals.criteria.urls import addresses_in, is_address, same_address
from operator_evals.domain.json_values import decoded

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
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
_MORE_DIGITS = re.compile(r"[.,]\d")
_NO_CENTS = re.compile(r"[.,]00(?![.,]?\d)")
_DOMAIN = re.compile(r"\w\.[a-z]{2,24}$")
_MORE_DOMAIN = re.compile(r"\.[a-z]{2}")
_CONTRACTED_NOT = re.compile(r"(?<=n)'t\b")


def composed(text: str) -> str:
    """The text with one encoding for each accented letter and line break."""
    # Normalising is quadratic in a run of combining marks, so a long run is done in pieces.
    pieces = [text] if text.isascii() else re.split(r"([^\w\x00-\x7f]{30})", text)
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces).replace("\r\n", "\n")


@lru_cache(maxsize=64)
def fold(text: str) -> str:
    """The text with case, white space, apostrophes and the encoding of accents evened out."""
    plain = text if text.isascii() else composed(text).translate(_PLAIN)
    return " ".join(composed(plain.casefold()).split())


def has_phrase(text: str, phrase: str) -> bool:
    """An address must match whole; anything else must start and end where a word does."""
    if "\\" in text and (meant := _unescaped(text)) != text and has_phrase(meant, phrase):
        return True
    if is_address(phrase):
        return any(same_address(phrase, address) for address in addresses_in(text))
    text, phrase = fold(text), fold(phrase)
    if "*" not in phrase:
        text = text.replace("**", "")  # A reader sees "Price: $30" in "**Price:** $30".
    start = text.find(phrase)
    while start >= 0:
        end = start + len(phrase)
        is_longer_domain = _DOMAIN.search(phrase) and _MORE_DOMAIN.match(text, end)
        is_whole = _is_edge(text, start, phrase[:1]) and _is_edge(text, end, phrase[-1:])
        if is_whole and not is_longer_domain:
            return True
        start = text.find(phrase, start + 1)
    return False


@lru_cache(maxsize=64)
def _unescaped(text: str) -> str:
    """The words of a reply in JSON, where `caf\\u00e9` is café and `\\n` starts no word."""
    if isinstance(decoded(text), str):
        return text
    strings = (json.loads(each, strict=False) for each in _JSON_STRING.findall(text))
    return "\n".join(strings).replace("\\", " ")


def starts_with(text: str, phrase: str) -> bool:
    if is_address(phrase) and not has_phrase("".join(text.split(maxsplit=1)[:1]), phrase):
        return False
    text, phrase = fold(text), fold(phrase)
    return text.startswith(phrase) and _is_edge(text, len(phrase), phrase[-1:])


def ends_with(text: str, phrase: str) -> bool:
    if is_address(phrase) and not has_phrase("".join(text.rsplit(maxsplit=1)[-1:]), phrase):
        return False
    text, phrase = fold(text), fold(phrase)
    return text.endswith(phrase) and _is_edge(text, len(text) - len(phrase), phrase[:1])


def _is_edge(text: str, at: int, outermost: str) -> bool:
    """Whether a phrase whose first or last character is `outermost` may be cut off here."""
    if at in (0, len(text)) or not _is_in_word(outermost):
        return True
    before, after = text[at - 1], text[at]
    if _is_in_word(before) and _is_in_word(after):
        return False
    if before.isdigit() and _MORE_DIGITS.match(text, at):
        return _NO_CENTS.match(text, at) is not None
    if at > 1 and text[at - 2].isdigit() and _MORE_DIGITS.match(text, at - 1):
        return False
    return _CONTRACTED_NOT.match(text, at) is None


@lru_cache(maxsize=4096)
def _is_in_word(character: str) -> bool:
    if not character or any(first <= ord(character) <= last for first, last in _UNSPACED):
        return False
    kind = unicodedata.category(character)
    return kind[0] in "LM" or kind == "Nd"
