"""Putting values in cells, and leaving the rest of each row as it is."""

import math
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from html import escape as escape_xml
from itertools import islice

from operator_evals.domain.text import fit
from operator_evals.domain.workbook import (
    COLOURS,
    Area,
    Cell,
    Look,
    Position,
    Value,
    column_letters,
)
from operator_evals.sheets.excel.dates import to_days
from operator_evals.sheets.excel.layout import column_settings
from operator_evals.sheets.excel.markup import Element, escape, is_on, namespace
from operator_evals.sheets.excel.sheet import Sheet
from operator_evals.sheets.excel.sheet_xml import numbered_cells
from operator_evals.sheets.excel.styles import Flow, Styles

MAX_CELL_UNITS = 32_767
FORMULA_IN_THE_WAY = (
    "this cell holds a formula, which is never overwritten. Move it to a column or tab of your own."
)

Rows = Mapping[int, Mapping[int, Cell]]

_LINE_POINTS = 15
# Dragging a row never gives this fraction, so it tells our heights from those a person chose.
_PADDING_POINTS = 3.35
_MAX_LINES = 27
_ROWS_PER_BLOCK = 50

_letters = cache(column_letters)


def height_of(lines: int) -> float:
    return min(max(lines, 1), _MAX_LINES) * _LINE_POINTS + _PADDING_POINTS


class CellWriter:
    """`heights` are in points. `header_alignment` lines a header up with the values below it."""

    def __init__(
        self,
        sheet: Sheet,
        styles: Styles,
        heights: Mapping[int, float],
        header_alignment: Mapping[Position, str],
        *,
        ruled: bool,
    ) -> None:
        self._sheet = sheet
        self._styles = styles
        self._heights = heights
        self._ruled = ruled
        self._header_alignment = header_alignment
        self._column = cache(lambda column: column_settings(sheet.frame, column))

    def write(self, rows: Rows) -> None:
        sheet = self._sheet
        unstored = sheet.first_unstored_row()
        by_block = defaultdict(list)
        for number in sorted(rows):
            by_block[sheet.block_of(number) if number < unstored else None].append(number)
        new = iter(by_block.pop(None, []))
        for index, numbers in by_block.items():
            assert index is not None
            self._merge(index, {number: rows[number] for number in numbers})
        while batch := list(islice(new, _ROWS_PER_BLOCK)):
            block = "".join(self._row_xml(number, rows[number], {}) for number in batch).encode()
            sheet.xml.parse(block)  # Nothing that is malformed may reach the file.
            sheet.blocks.append(block)
        if columns := {column for cells in rows.values() for column in cells}:
            sheet.cover(Area(min(rows), min(columns), max(rows), max(columns)))

    def _merge(self, index: int, rows: Rows) -> None:
        sheet = self._sheet
        parent, stored = sheet.rows(index)
        stored_cells = {
            number: dict(numbered_cells(stored[number], sheet.cell_tag))
            for number in rows.keys() & stored.keys()
        }
        xml = "".join(
            self._row_xml(number, cells, self._bases(number, cells, stored, stored_cells))
            for number, cells in rows.items()
        )
        for number, fresh in zip(rows, list(sheet.xml.parse(xml.encode())), strict=True):
            if number in stored:
                cells = stored_cells[number] | dict(zip(sorted(rows[number]), fresh, strict=True))
                self._refill(number, stored[number], cells)
            else:
                stored[number] = fresh
        for number, row in stored.items():
            row.set("r", str(number + 1))
        if len(stored_cells) < len(rows):
            parent[:] = [stored[number] for number in sorted(stored)]
        sheet.put_rows(index, parent)

    def _bases(
        self,
        number: int,
        cells: Mapping[int, Cell],
        stored: Mapping[int, Element],
        stored_cells: Mapping[int, Mapping[int, Element]],
    ) -> dict[int, int]:
        """The styles that these cells have now, where the cell or its row says."""
        if number not in stored:
            return {}
        row = stored[number]
        bases = dict.fromkeys(cells, int(row.get("s", 0))) if is_on(row, "customFormat") else {}
        for column in cells.keys() & stored_cells[number].keys():
            cell = stored_cells[number][column]
            if cell.find("{*}f") is not None:
                raise self._sheet.refusal(number, column, FORMULA_IN_THE_WAY)
            bases[column] = int(cell.get("s", 0))
        return bases

    def _refill(self, number: int, row: Element, cells: Mapping[int, Element]) -> None:
        present = set(row)
        previous = None
        for column in sorted(cells):
            cell = cells[column]
            if cell.get("r") is None:
                cell.set("r", f"{_letters(column)}{number + 1}")
            if cell in present:
                present.remove(cell)
            elif previous is None:
                row.insert(0, cell)
            else:
                previous.addnext(cell)
            previous = cell
        for replaced in present:
            if replaced.tag != namespace(row) + "extLst":
                row.remove(replaced)
        row.attrib.pop("spans", "")
        if number in self._heights:
            _set_height(row, self._heights[number])

    def _row_xml(self, number: int, cells: Mapping[int, Cell], bases: Mapping[int, int]) -> str:
        p = self._sheet.xml.prefix
        height = self._heights.get(number)
        size = f' ht="{height:g}" customHeight="1"' if height else ""
        xml = [f'<{p}row r="{number + 1}"{size}>']
        for column in sorted(cells):
            value = self._storable(cells[column].value)
            base = bases[column] if column in bases else self._column(column)[1]
            style = self._style(base, (number, column), cells)
            start = f'<{p}c r="{_letters(column)}{number + 1}" s="{style}"'
            if isinstance(value, str):
                text = escape_xml(escape(fit(value, MAX_CELL_UNITS)), quote=False)
                space = ' xml:space="preserve"' if "\n" in text or text != text.strip() else ""
                xml.append(
                    f'{start} t="inlineStr"><{p}is><{p}t{space}>{text}</{p}t></{p}is></{p}c>'
                )
            elif value is None:
                xml.append(f"{start}/>")
            else:
                xml.append(f"{start}><{p}v>{value}</{p}v></{p}c>")
        return "".join(xml) + f"</{p}row>"

    def _storable(self, value: Value) -> str | float | None:
        """What Excel has no number for is stored as text."""
        if isinstance(value, str) or value is None:
            return value or None
        if isinstance(value, datetime):
            days = to_days(value, self._sheet.book.counts_from_1904)
            return days if days >= 1 else value.isoformat(" ", "minutes")[:16]
        if isinstance(value, int):
            return int(value) if abs(value) < 10**15 else str(value)
        return value if math.isfinite(value) else str(value)

    def _style(self, base: int, position: Position, cells: Mapping[int, Cell]) -> int:
        number, column = position
        base = self._styles.ruled(base) if self._ruled else base
        cell = cells[column]
        look, value = cell.look, cell.value
        if isinstance(value, datetime) and look is not Look.HEADER:
            return self._styles.number(base, Look.TIME)
        if look is Look.RESULT:
            return self._styles.number(base, look, str(value) if value in COLOURS else "")
        if look is Look.HEADER:
            return self._styles.number(base, look, self._header_alignment.get(position, ""))
        flow: Flow = ""
        if look is Look.TEXT and self._would_spill(column, cells):
            flow = "clip"
        elif look is Look.NOTE and self._heights.get(number, 0) > height_of(1):
            flow = "wrap"
        return self._styles.number(base, look, flow=flow)

    def _would_spill(self, column: int, cells: Mapping[int, Cell]) -> bool:
        """Excel's one way to clip text repeats it when short, so it is used only where needed."""
        cell, neighbour = cells[column], cells.get(column + 1)
        if cell.span > 1 or (neighbour and neighbour.value not in (None, "")):
            return False
        return isinstance(cell.value, str) and len(cell.value) > self._column(column)[0]


def _set_height(row: Element, points: float) -> None:
    """A person's choice stays, and so does the room that Excel found their own text to need."""
    present = float(row.get("ht", 0))
    if not is_on(row, "customHeight"):
        points = max(points, present)
    elif abs(present % _LINE_POINTS - _PADDING_POINTS) > 0.01:
        return
    row.set("ht", f"{points:g}")
    row.set("customHeight", "1")
