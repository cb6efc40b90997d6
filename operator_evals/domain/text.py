"""Small pieces of wording that several packages need."""

import hashlib
import re

CUT_MARK = " … [cut]"
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 case`, `1,200 cases`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def excerpt(text: str, limit: int = 80) -> str:
    """The text on one line, shortened to the limit."""
    line = " ".join(text[: limit * 20].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def fit(text: str, units: int) -> str:
    """The text within a cell's limit, which spreadsheets count in UTF-16 units."""
    if len(text) * 2 <= units:
        return text
    encoded = text.encode("utf-16-le", "replace")
    if len(encoded) <= units * 2:
        return text
    return encoded[: (units - len(CUT_MARK)) * 2].decode("utf-16-le", "ignore") + CUT_MARK


def letters_and_digits(text: str) -> str:
    """What is left of a text however a sheet or an export has spaced and punctuated it."""
    return _NOT_ALPHANUMERIC.sub("", text)


def fingerprint(*parts: str, length: int = 10) -> str:
    """A short, stable name for this exact content."""
    content = "\0".join(parts).encode("utf-8", "replace")
    return hashlib.sha256(content).hexdigest()[:length]
