"""Telling `refund, guarantee`, which is a list, from `Sorry, I cannot`, which is one phrase."""

import re
from typing import NamedTuple

from operator_evals.criteria.urls import is_address

# `1,200` and `TL;DR` are not parted.
_LINES = re.compile(r"(?i)\n|(?<!\btl);")
_PARTING = re.compile(r" \| |(?<!\d),|,(?!\d)")
_BEFORE_AN_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)]|and|or) +")
_IN_QUOTES = re.compile(r'["“]([^"“”]++)["”]')
_SPEECH = re.compile(
    r"(?i)\b(?:i|we|you|it|they|he|she|that|this|there|but|so|not?|yes|please|thanks|well|oh)\b"
)
_NAME_OF_A_LIST = re.compile(r"(?<![su])s$|must|banned|forbidden|avoid|never|list|vietat|interdit")
_WORDS_IN_AN_ITEM = 4


class Items(NamedTuple):
    """`is_plain` unless the text may as well be one phrase, such as an address.

    An item that is a line may be a list itself.
    """

    texts: tuple[str, ...]
    is_plain: bool
    are_lines: bool = False


def items_in(text: str, column: str) -> Items | None:
    """None for what is plainly one phrase. `column` is empty for text typed in the sentence."""
    if is_address(text):
        return None
    quoted = tuple(filter(str.strip, _IN_QUOTES.findall(text)))
    if len(quoted) > 1 and re.fullmatch(r"(?:[\s,;]|and|or)*+", _IN_QUOTES.sub("", text)):
        return Items(quoted, is_plain=True)
    is_named_so = _NAME_OF_A_LIST.search(column) is not None
    # Where lines or semicolons part the items, a comma may be inside one.
    by_line = _LINES.split(text)
    has_lines = len(by_line) > 1
    pieces = by_line if has_lines else _PARTING.split(text)
    if len(pieces) < 2 or (column and not is_named_so and re.search(r" \w+[.?!]$", text)):
        return None
    if not has_lines:
        pieces += re.split(r"(?<=\w) (?:and|or) ", pieces.pop())
    texts = tuple(item for piece in pieces if (item := _bare(piece)))
    if len(texts) < 2 or not all(re.search(r"\w", item) for item in texts):
        return None
    are_short = all(len(item.split()) <= _WORDS_IN_AN_ITEM for item in texts)
    is_speech = any(map(_SPEECH.search, texts))
    if not column and (not are_short or (is_speech and len(texts) == 2)):
        return None
    has_street = any(re.search(r"\d \w|\w \d", item) for item in texts)
    are_words = are_short and not is_speech and not has_street
    if column and has_lines:
        return Items(texts, is_named_so or (are_short and not has_street), are_lines=True)
    if " and " in text.rpartition(",")[2].strip():  # It may be in "terms and conditions".
        return Items(texts, is_plain=False)
    if is_named_so:
        return Items(texts, are_short and not (is_speech and len(texts) == 2))
    are_common = all(item[0].islower() for item in texts)
    return Items(texts, are_words and are_common and (bool(column) or len(texts) > 2))


def unquoted(text: str) -> str:
    found = _IN_QUOTES.fullmatch(text)
    return (found and found[1].strip()) or text


def _bare(piece: str) -> str:
    item = piece.strip()
    lead = _BEFORE_AN_ITEM.match(item)
    return unquoted(item[lead.end() :] if lead else item)
