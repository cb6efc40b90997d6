"""A tab's XML, cut into blocks of whole rows so that only the blocks in use are ever parsed."""

import re
import zlib
from collections.abc import Iterable, Iterator

from lxml import etree

from operator_evals.sheets.excel.markup import Element, column_number, namespace, parse

MAX_ROW_BYTES = 20_000_000

_ROOT = re.compile(rb"<((?:[\w.-]+:)?worksheet)\b[^>]*>")
_DATA = re.compile(rb"<((?:[\w.-]+:)?)sheetData\b([^>]*?)(/?)>")


class SheetXml:
    """Go through `blocks` once; `frame` is known after that."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        start = b""
        while not (data := _DATA.search(start)):
            start = self._extended(start)
        root = _ROOT.search(start)
        if root is None:
            raise ValueError("not a worksheet")
        self.prefix = data[1].decode("ascii")
        self._open = b"<%ssheetData%s>" % (data[1], data[2])
        self._close = b"</%ssheetData>" % data[1]
        self._head = start[: data.start()]
        self._rest = (self._close if data[3] else b"") + start[data.end() :]
        self._wrapper = start[: root.end()] + self._open, self._close + b"</%s>" % root[1]

    def blocks(self) -> Iterator[bytes]:
        row = f"<{self.prefix}row".encode("ascii")
        while (end := self._rest.find(self._close[:-1])) < 0:
            cut = max(self._rest.rfind(row + b" "), self._rest.rfind(row + b">"))
            if cut > 0:
                block, self._rest = self._rest[:cut], self._rest[cut:]
                if row in block:
                    yield block
            self._rest = self._extended(self._rest)
        block, self._rest = self._rest[:end], self._rest[end:]
        if row in block:
            yield block

    def frame(self) -> Element:
        """The tab without its rows."""
        return parse(b"".join([self._head, self._open, self._rest, *self._chunks]))

    def parse(self, block: bytes) -> Element:
        """The block's rows, as the children of one element."""
        return parse(block.join(self._wrapper))[0]

    def _extended(self, pending: bytes) -> bytes:
        chunk = next(self._chunks, None)
        if chunk is None or len(pending) > MAX_ROW_BYTES:
            raise ValueError("the rows of the tab do not end")
        return pending + chunk


class Blocks:
    """A list of blocks that is kept packed, since a long history unpacks to ten times its size."""

    def __init__(self, blocks: Iterable[bytes] = ()) -> None:
        self._packed = list(map(_pack, blocks))

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[bytes]:
        return map(zlib.decompress, self._packed)

    def __getitem__(self, index: int) -> bytes:
        return zlib.decompress(self._packed[index])

    def __setitem__(self, index: int, block: bytes) -> None:
        self._packed[index] = _pack(block)

    def append(self, block: bytes) -> None:
        self._packed.append(_pack(block))

    def between(self, head: bytes, tail: bytes) -> Blocks:
        whole = Blocks([head, tail])
        whole._packed[1:1] = self._packed
        return whole


def _pack(block: bytes) -> bytes:
    return zlib.compress(block, 1)


def serialise_rows(rows: Element) -> bytes:
    """The opposite of `SheetXml.parse`."""
    xml = etree.tostring(rows, encoding="UTF-8", xml_declaration=False)
    return xml[xml.index(b">") + 1 : xml.rindex(b"<")]


def surroundings(frame_xml: bytes) -> tuple[bytes, bytes]:
    """What comes before and after the rows of a serialised frame."""
    data = _DATA.search(frame_xml)
    if data is None:
        raise ValueError("not a worksheet")
    head = frame_xml[: data.start()] + b"<%ssheetData%s>" % (data[1], data[2])
    return head, (b"</%ssheetData>" % data[1] if data[3] else b"") + frame_xml[data.end() :]


def numbered_rows(rows: Element, first: int) -> Iterator[tuple[int, Element]]:
    """A row that does not state its number follows the one before, or is `first`."""
    number = first - 1
    for row in rows.iterchildren(namespace(rows) + "row"):
        stated = row.get("r")
        number = int(stated) - 1 if stated else number + 1
        yield number, row


def numbered_cells(row: Element, tag: str) -> Iterator[tuple[int, Element]]:
    column = -1
    for cell in row.iterchildren(tag):
        stated = cell.get("r")
        column = column_number(stated.rstrip("0123456789")) if stated else column + 1
        yield column, cell
