"""Taking a cell's text apart: its quotes, its separators and the value that it stands for."""

import re
from typing import Any

import msgspec

_QUOTED = re.compile(
    r"""(?<!\w)(?:"(?:[^"\\]|\\.)*"|[“„][^“”„]*[”“]|«[^«»]*»|'[^'\n]*'|‘[^‘’\n]*’)(?!\w)""", re.S
)
_BRACKETED = re.compile(r"\([^()\n]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_DEEPEST = 20
_HIDDEN = "\0"
_BULLET = re.compile(r"^(?:[-*•–]|\d{1,3}[.)])\s+")
# Past 15 digits it is a card or tracking number, which a JSON reader would round.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]+)?")
# The Italian and French words count only as a spreadsheet shows them: "faux" is also a leather.
_LOCAL_TRUTHS = {"VERO": True, "VRAI": True, "FALSO": False, "FAUX": False}
_TRUTHS = {"true": True, "false": False}

COMMA = r",(?!\d)"
"""A comma between items, as opposed to the one in 1,000."""


def outline(text: str) -> str:
    """The text at the same length, with all that is in quotes or brackets blanked out."""
    shape = without_quotations(text)
    for _ in range(_DEEPEST):
        shape, found = _BRACKETED.subn(_blank, shape)
        if not found:
            break
    return shape


def without_quotations(text: str) -> str:
    """The text at the same length, with all that is in quotes blanked out."""
    return _QUOTED.sub(_blank, text)


def _blank(found: re.Match[str]) -> str:
    return _HIDDEN * len(found[0])


def split(text: str, separator: str) -> list[str]:
    """The items between separators that are outside quotes and brackets, without bullets."""
    items, start = [], 0
    for found in re.finditer(separator, outline(text), re.I):
        items.append(text[start : found.start()])
        start = found.end()
    return [without_bullet(item) for item in (*items, text[start:]) if item.strip()]


def cut(text: str, separator: str) -> tuple[str, str, str]:
    """Like `str.partition`, at the first separator that is outside quotes and brackets."""
    found = re.search(separator, outline(text), re.I)
    if not found:
        return text.strip(), "", ""
    return text[: found.start()].strip(), found[0].strip(), text[found.end() :].strip()


def without_bullet(line: str) -> str:
    return _BULLET.sub("", line.strip())


def unquoted(text: str) -> str | None:
    """What is between the quotes, if the whole text is in one pair."""
    if not _QUOTED.fullmatch(text):
        return None
    try:
        return msgspec.json.decode(text, type=str)
    except ValueError:
        return text[1:-1].strip() if text[0] == "«" else text[1:-1]


def value_in(text: str) -> Any:
    """A number, true or false, a JSON list or object, or else text, as `0042` and `"30"` are."""
    text = text.strip()
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    if (truth := _LOCAL_TRUTHS.get(text, _TRUTHS.get(text.lower()))) is not None:
        return truth
    if text.startswith(("[", "{")):
        try:
            return msgspec.json.decode(text)
        except ValueError, RecursionError:
            return text
    inner = unquoted(text)
    return text if inner is None else inner
