"""The text of cells, which is stored in the cell or in one list for the whole workbook."""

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

    def __getitem__(self, number: int) -> str:
        while number >= len(self._texts) and (chunk := next(self._chunks, None)):
            self._parser.feed(chunk)
            for _, string in self._parser.read_events():
                self._texts.append(text_of(string))
                string.clear()
        return self._texts[number]
