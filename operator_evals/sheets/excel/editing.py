"""Applying a plan's edits to a workbook in memory."""

from collections.abc import Sequence

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Area, Cell, Column, Edit, EditTable, Look, ReplaceTab
from operator_evals.sheets.excel import layout, ranges
from operator_evals.sheets.excel.book import PLACEHOLDER, Book
from operator_evals.sheets.excel.cells import FORMULA_IN_THE_WAY, CellWriter, height_of
from operator_evals.sheets.excel.markup import MAX_COLUMNS, MAX_ROWS, namespace, remove
from operator_evals.sheets.excel.reading import TabReader
from operator_evals.sheets.excel.sheet import Sheet
from operator_evals.sheets.excel.styles import Styles

_HEADER_ALIGNMENT = {
    Look.RESULT: "center",
    Look.COUNT: "right",
    Look.SECONDS: "right",
    Look.MONEY: "right",
}
_LARGE_LINE_POINTS = {Look.TITLE: 30.0, Look.HEADING: 21.0}
_UNDECLARED = Column("")


def apply(book: Book, edits: Sequence[Edit]) -> None:
    book.check_can_be_changed()
    styles = Styles(book)
    for edit in edits:
        sheet = (
            Sheet(book, book.tab(edit.tab)) if book.find(edit.tab) else _add_sheet(book, edit.tab)
        )
        sheet.check_can_be_changed()
        if isinstance(edit, EditTable):
            _edit_table(sheet, styles, edit)
        else:
            _replace_tab(sheet, styles, edit)
        sheet.store()
    styles.store()
    book.store()


def _add_sheet(book: Book, name: str) -> Sheet:
    only = book.tabs[0]
    is_unused = len(book.tabs) == 1 and only.name == PLACEHOLDER and not Sheet(book, only).blocks
    tab = book.add_tab(name, replacing=only if is_unused else None)
    book.package.put(tab.part, [layout.blank_sheet(namespace(book.root))])
    return Sheet(book, tab)


def _edit_table(sheet: Sheet, styles: Styles, edit: EditTable) -> None:
    is_new = not sheet.blocks
    present = TabReader(sheet.book, sheet.tab, {}).read(edit.header_row + 1)
    headers = {
        number: column.header
        for number, column in edit.columns.items()
        if not present.text(edit.header_row, number).strip()
    }
    first_free = max(sheet.first_free_row(), edit.header_row + 1, max(edit.update, default=0) + 1)
    appended = range(first_free, first_free + len(edit.append))
    rows = {
        number: {x: Cell(value, edit.columns.get(x, _UNDECLARED).look) for x, value in row.items()}
        for number, row in [*edit.update.items(), *zip(appended, edit.append, strict=True)]
    }
    for number, header in headers.items():
        rows.setdefault(edit.header_row, {})[number] = Cell(header, Look.HEADER)

    _check_room(sheet, rows)
    reserved = ranges.reserved_areas(sheet)
    ranges.check_free(sheet, rows, reserved)
    ranges.check_table_headers(sheet, rows)
    ranges.grow_ranges(sheet, edit.header_row, headers, appended, [cells for cells, _ in reserved])

    for number, column in edit.columns.items():
        if number in headers:
            # In a tab of our making, what a person types later is dressed like the rest.
            style = styles.number(0, column.look) if is_new else None
            layout.set_column(sheet.frame, number, column.width, style)
        if column.choices:
            layout.offer_choices(sheet.frame, edit.header_row + 1, number, column.choices)
    heights = {number: height_of(lines) for number, lines in edit.row_height.items()}
    if is_new:
        layout.set_view(sheet.frame, edit.header_row + 1, gridlines=True)
    if is_new and headers:
        ranges.set_filter(sheet, Area(edit.header_row, min(headers), max(rows), max(headers)))
        # The filter's buttons sit at the foot of the row, and would cover a one-line header.
        heights.setdefault(edit.header_row, height_of(2))
    alignment = {
        (edit.header_row, x): _HEADER_ALIGNMENT.get(column.look, "")
        for x, column in edit.columns.items()
    }
    CellWriter(sheet, styles, heights, alignment, ruled=True).write(rows)


def _replace_tab(sheet: Sheet, styles: Styles, edit: ReplaceTab) -> None:
    """Charts and notes that a person added to the tab stay."""
    _clear(sheet)
    layout.set_view(sheet.frame, edit.frozen_rows, gridlines=False)
    for number, width in enumerate(edit.widths):
        layout.set_column(sheet.frame, number, width)

    rows: dict[int, dict[int, Cell]] = {}
    merges, heights = [], {}
    for number, cells in enumerate(edit.rows):
        row = rows[number] = {}
        for cell in cells:
            left = len(row)
            row[left] = cell
            if cell.span > 1:
                merges.append(Area(number, left, number, left + cell.span - 1))
                row |= dict.fromkeys(range(left + 1, left + cell.span), Cell(None, cell.look))
        large = max((_LARGE_LINE_POINTS.get(cell.look, 0) for cell in cells), default=0)
        if large or number in edit.row_height:
            lines = edit.row_height.get(number, 1)
            heights[number] = max(height_of(lines), min(large * lines, 409))
    _check_room(sheet, rows)
    layout.set_merges(sheet.frame, merges)
    alignment = {
        (y - 1, x): _HEADER_ALIGNMENT.get(cell.look, "")
        for y, row in rows.items()
        for x, cell in row.items()
    }
    CellWriter(sheet, styles, heights, alignment, ruled=False).write(rows)


def _clear(sheet: Sheet) -> None:
    for row, column, _ in sheet.formulas(marked_by=rb"[<:]f[\s>/]"):
        raise sheet.refusal(row, column, FORMULA_IN_THE_WAY)
    if sheet.linked("table") or sheet.linked("pivotTable"):
        raise WorkbookError(
            f'{sheet.book.name}: the tab "{sheet.tab.name}" is laid out afresh each time, but '
            "holds a table or pivot table. Rename the tab to keep that, and a new one is started."
        )
    sheet.clear()
    remove(sheet.frame, "cols", "autoFilter", "sortState", "hyperlinks")
    sheet.book.name_filter(sheet.tab, None)
    for dimension in sheet.frame.iterfind("{*}dimension"):
        dimension.set("ref", "A1")


def _check_room(sheet: Sheet, rows: dict[int, dict[int, Cell]]) -> None:
    place = f'{sheet.book.name}: the tab "{sheet.tab.name}"'
    if max(rows, default=0) >= MAX_ROWS:
        raise WorkbookError(
            f"{place} is full: Excel allows {MAX_ROWS:,} rows. "
            "Rename the tab, and a new one is started."
        )
    if any(max(cells, default=0) >= MAX_COLUMNS for cells in rows.values()):
        raise WorkbookError(
            f"{place} has no free column on its right. Delete the stray cells in its last columns."
        )
