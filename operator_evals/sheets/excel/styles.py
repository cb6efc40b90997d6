"""The workbook's list of cell styles, which gains each of our looks at most once."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

from operator_evals.domain.workbook import COLOURS, HEADER_COLOURS, Look
from operator_evals.sheets.excel.book import Book
from operator_evals.sheets.excel.formats import BUILT_IN
from operator_evals.sheets.excel.markup import (
    Element,
    add,
    ensure,
    local_name,
    namespace,
    parse,
    recount,
    remove,
    unescape,
)

Flow = Literal["", "wrap", "clip"]
"""What text that is too long for its cell does, where its look does not settle that."""

_FIRST_CUSTOM_FORMAT = 164
_RULE = "D4D4D8"


@dataclass(frozen=True, slots=True)
class _Dress:
    """What a look sets. All else comes from the style that the cell, row or column had."""

    horizontal: str = "left"
    wrap: bool = False
    number_format: str = ""
    bold: bool = False
    size: int | None = None
    ink: str | None = None
    paper: str | None = None


_DRESSES = {
    Look.TEXT: _Dress(),
    Look.WRAPPED: _Dress(wrap=True),
    Look.RESULT: _Dress("center", bold=True),
    Look.COUNT: _Dress("right"),
    Look.SECONDS: _Dress("right", number_format="0.00"),
    Look.MONEY: _Dress("right", number_format='"$"0.0000'),
    Look.TIME: _Dress(number_format=r"yyyy\-mm\-dd\ hh:mm"),
    Look.HEADER: _Dress(wrap=True, bold=True, paper=HEADER_COLOURS[0], ink=HEADER_COLOURS[1]),
    Look.TITLE: _Dress(bold=True, size=18, ink=HEADER_COLOURS[0]),
    Look.HEADING: _Dress(bold=True, size=13, ink=HEADER_COLOURS[0]),
    Look.NOTE: _Dress(size=9, ink="6B7280"),
}


def number_formats(book: Book) -> dict[str, str]:
    """The format of each style that has one, by the style's number as cells spell it."""
    parts = book.package.linked(book.part, "styles")
    if not parts:
        return {}
    root = book.package.xml(parts[0])
    codes = BUILT_IN | _custom_formats(root)
    styles = _entries(ensure(root, "cellXfs"))
    found = (codes.get(int(style.get("numFmtId", 0)), "General") for style in styles)
    return {str(number): code for number, code in enumerate(found) if code != "General"}


class Styles:
    def __init__(self, book: Book) -> None:
        self._book = book
        parts = book.package.linked(book.part, "styles")
        if parts:
            self._part, self._root = parts[0], book.package.xml(parts[0])
        else:
            self._part = book.add_part("styles", "styles").part
            self._root = parse(f'<styleSheet xmlns="{namespace(book.root)[1:-1]}"/>'.encode())
        self._add_defaults()
        self._fonts, self._fills, self._borders, self._styles = (
            _Catalogue(ensure(self._root, name))
            for name in ("fonts", "fills", "borders", "cellXfs")
        )
        self._ruled: dict[int, int] = {}
        self._known: dict[tuple[int, Look, str, Flow], int] = {}

    def number(self, base: int, look: Look, text: str = "", flow: Flow = "") -> int:
        """The style that dresses `base` in the look. `text` colours a result or aligns a header."""
        key = base, look, text, flow
        if key not in self._known:
            self._known[key] = self._styles.number(self._derive(*key))
        return self._known[key]

    def ruled(self, base: int) -> int:
        """With a faint line below, unless it has borders. Fills and printers hide the gridlines."""
        if base not in self._ruled:
            style = self._styles.copy(base)
            if style.get("borderId", "0") == "0":
                border = self._root.makeelement(namespace(self._root) + "border")
                add(add(border, "bottom", {"style": "thin"}), "color", {"rgb": f"FF{_RULE}"})
                style.set("borderId", str(self._borders.number(border)))
                style.set("applyBorder", "1")
            self._ruled[base] = self._styles.number(style)
        return self._ruled[base]

    def store(self) -> None:
        self._book.package.put_xml(self._part, self._root)

    def _derive(self, base: int, look: Look, text: str, flow: Flow) -> Element:
        dress = _DRESSES[look]
        paper, ink = COLOURS.get(text, (dress.paper, dress.ink))
        style = self._styles.copy(base)
        style.set("numFmtId", str(self._format_number(dress.number_format)))
        if ink or dress.bold:
            style.set("fontId", str(self._font(int(style.get("fontId", 0)), dress, ink)))
        if paper or look is Look.RESULT:
            style.set("fillId", str(self._fill(paper) if paper else 0))
        remove(style, "alignment")
        horizontal = text if look is Look.HEADER and text else dress.horizontal
        alignment = add(style, "alignment", {"vertical": "top"})
        alignment.set("horizontal", "fill" if flow == "clip" else horizontal)
        if dress.wrap or flow == "wrap":
            alignment.set("wrapText", "1")
        if alignment.get("horizontal") == "right":
            # Or a number would touch the text in the next column.
            alignment.set("indent", "1")
        for aspect in ("NumberFormat", "Font", "Fill", "Alignment"):
            style.set(f"apply{aspect}", "1")
        return style

    def _font(self, base: int, dress: _Dress, ink: str | None) -> int:
        font = self._root.makeelement(namespace(self._root) + "font")
        # Copied trait by trait, which puts them in the schema's order. Not every writer does.
        for trait in self._fonts.copy(base).findall("*"):
            if local_name(trait) not in ("b", "color"):
                add(font, local_name(trait), dict(trait.items()))
        if dress.bold:
            add(font, "b")
        if dress.size:
            ensure(font, "sz").set("val", str(dress.size))
        if ink:
            add(font, "color", {"rgb": f"FF{ink}"})
        return self._fonts.number(font)

    def _fill(self, colour: str) -> int:
        fill = self._root.makeelement(namespace(self._root) + "fill")
        pattern = add(fill, "patternFill", {"patternType": "solid"})
        add(pattern, "fgColor", {"rgb": f"FF{colour}"})
        add(pattern, "bgColor", {"indexed": 64})
        return self._fills.number(fill)

    def _format_number(self, code: str) -> int:
        if not code:
            return 0
        custom = _custom_formats(self._root)
        for number, known in (BUILT_IN | custom).items():
            if known == code:
                return number
        # Conditional formats and tables number their own formats from the same range.
        taken = [int(other.attrib["numFmtId"]) for other in self._root.iter("{*}numFmt")]
        number = max([_FIRST_CUSTOM_FORMAT - 1, *taken]) + 1
        formats = ensure(self._root, "numFmts")
        add(formats, "numFmt", {"numFmtId": number, "formatCode": code})
        recount(formats)
        return number

    def _add_defaults(self) -> None:
        """Excel takes the first entries of each list for granted, the first two fills included."""
        fonts, fills, borders = (ensure(self._root, name) for name in ("fonts", "fills", "borders"))
        if not len(fonts):
            font = add(fonts, "font")
            add(font, "sz", {"val": 11})
            add(font, "name", {"val": "Calibri"})
        for pattern in ("none", "gray125")[len(fills) :]:
            add(add(fills, "fill"), "patternFill", {"patternType": pattern})
        if not len(borders):
            add(borders, "border")
        for name in ("cellStyleXfs", "cellXfs"):
            if not len(styles := ensure(self._root, name)):
                add(styles, "xf", {"numFmtId": 0, "fontId": 0, "fillId": 0, "borderId": 0})
        for entries in (fonts, fills, borders):
            recount(entries)


class _Catalogue:
    """A list that cells refer to by position, such as the fonts. It is only ever added to."""

    def __init__(self, parent: Element) -> None:
        self._parent = parent
        self._entries = _entries(parent)
        self._numbers = {_traits(entry): number for number, entry in enumerate(self._entries)}

    def copy(self, number: int) -> Element:
        return deepcopy(self._entries[number if number < len(self._entries) else 0])

    def number(self, entry: Element) -> int:
        number = self._numbers.setdefault(_traits(entry), len(self._entries))
        if number == len(self._entries):
            self._entries.append(entry)
            self._parent.append(entry)
            recount(self._parent)
        return number


def _entries(parent: Element) -> list[Element]:
    """Where an entry is offered in two versions, the one that every program understands."""
    entries = parent.findall("*")
    return [next(iter(entry.findall("{*}Fallback/*")), entry) for entry in entries]


def _traits(entry: Element) -> tuple[object, ...]:
    return local_name(entry), frozenset(entry.items()), frozenset(map(_traits, entry.findall("*")))


def _custom_formats(root: Element) -> dict[int, str]:
    return {
        int(code.attrib["numFmtId"]): unescape(code.get("formatCode", ""))
        for code in root.iterfind("{*}numFmts/{*}numFmt")
    }
