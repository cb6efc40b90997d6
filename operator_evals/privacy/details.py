"""A personal detail's place in a text, and the form of the text in which it is looked for."""

import re
from typing import NamedTuple

PLACEHOLDER = re.compile(
    r"\[(?:email|phone|card|iban|account|id|ip|birth|secret|name|address)-[0-9a-f]{6}\]"
)
MASKED = "\0"
"""Stands in a searchable text for each character of a placeholder."""

_LOOKALIKES = {
    **dict.fromkeys("\u00a0\u2009\u202f", " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013", "-"),
    # The one letter that grows when it is put in lower case.
    "\u0130": "i",
}
_ESCAPE = re.compile(r"\\{1,8}[nrt]")


class Detail(NamedTuple):
    """`value` is the same however the detail was written."""

    start: int
    end: int
    kind: str
    value: str


def searchable(text: str) -> str:
    """The text at the same length, in lower case, with escaped line breaks as real ones."""
    if not text.isascii():
        for lookalike, plain in _LOOKALIKES.items():
            text = text.replace(lookalike, plain)
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: "\n" * len(found[0]), text)
    if "[" in text:
        text = PLACEHOLDER.sub(lambda found: MASKED * len(found[0]), text)
    return text.lower()
