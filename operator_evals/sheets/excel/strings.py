"""The text of cells, which is stored in the cell or in one list for the whole workbook."""

import sys
from collections.abc import Iterator

from lxml import etree

from operator_evals.sheets.excel.markup import Element, unescape


def text_of(string: Element) -> str:
    """All the runs of a string, without the reading aids of Japanese text."""
    if len(string) == 1 and not len(only := string[0]):
        return unescape(only.text or "")
    pieces = string.findall("{*}t") + string.findall("{*}r/{*}t")
    return unescape("".join(piece.text or "" for piece in pieces))


class SharedStrings:
    """Reads only as far as it is asked to, because a long history is mostly at the end."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._parser = etree.XMLPullParser(["end"], tag="{*}si", resolve_entities=False)
        self._texts: list[str] = []

    def __iter__(self) -> Iterator[str]:
        self._read_to(sys.maxsize)
        return iter(self._texts)

    def __getitem__(self, number: int) -> str:
        if number >= len(self._texts):
            self._read_to(number)
        return self._texts[number]

    def _read_to(self, number: int) -> None:
        while number >= len(self._texts) and (chunk := next(self._chunks, None)):
            self._parser.feed(chunk)
            for _, string in self._parser.read_events():
                self._texts.append(text_of(string))
                string.clear()
