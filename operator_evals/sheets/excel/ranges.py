"""Tables, filters and the other ranges that new cells must join or keep out of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from operator_evals.domain.workbook import Area
from operator_evals.sheets.excel.cells import Rows
from operator_evals.sheets.excel.markup import (
    Element,
    add,
    area,
    ensure,
    escape,
    overlap,
    recount,
    reference,
    unescape,
)
from operator_evals.sheets.excel.reading import merged_areas
from operator_evals.sheets.excel.sheet import Sheet

_MERGED = "this cell is merged with others ({}), so nothing can be written in it. Unmerge them."
_SPILLED = "a formula fills this cell ({}), and is never overwritten. Move it to a tab of your own."
_PIVOT = "this cell is part of a pivot table ({}). Move the pivot table to a tab of your own."


def reserved_areas(sheet: Sheet) -> list[tuple[Area, str]]:
    """Where nothing may be written, and why."""
    spills = [
        area(formula.attrib["ref"])
        for _, _, formula in sheet.formulas(marked_by=rb"""t=["'](?:array|dataTable)""")
        if formula.get("t") in ("array", "dataTable") and formula.get("ref")
    ]
    kinds = (merged_areas(sheet.frame), _MERGED), (spills, _SPILLED), (pivot_areas(sheet), _PIVOT)
    return [(cells, why.format(reference(cells))) for areas, why in kinds for cells in areas]


def pivot_areas(sheet: Sheet) -> list[Area]:
    pivots = sheet.linked("pivotTable")
    return [area(ensure(pivot, "location").attrib["ref"]) for _, pivot in pivots]


def check_free(sheet: Sheet, rows: Rows, reserved: Sequence[tuple[Area, str]]) -> None:
    columns = {column for cells in rows.values() for column in cells}
    for cells, why in reserved:
        shared = sorted(column for column in columns if cells.left <= column <= cells.right)
        for number in range(cells.top, cells.bottom + 1) if shared else ():
            for column in shared if number in rows else ():
                if column in rows[number]:
                    raise sheet.refusal(number, column, why)


def set_filter(sheet: Sheet, cells: Area) -> None:
    ensure(sheet.frame, "autoFilter").set("ref", reference(cells))
    sheet.book.name_filter(sheet.tab, cells)


def grow_ranges(
    sheet: Sheet,
    header_row: int,
    headers: Mapping[int, str],
    appended: range,
    reserved: Sequence[Area],
) -> None:
    """Take new columns and rows into the table or filter that they adjoin.

    Otherwise a sort would move the cases and leave their results behind.
    """
    tables = sheet.linked("table")
    for part, table in tables:
        old = area(table.attrib["ref"])
        # The columns of a table that a query fills are listed in the query as well.
        is_plain = table.get("tableType", "worksheet") == "worksheet"
        if old.top != header_row or table.get("headerRowCount") == "0" or not is_plain:
            continue
        totals = int(table.get("totalsRowCount", 0))
        new = _grown(old, headers, range(0) if totals else appended)
        others = [area(other.attrib["ref"]) for _, other in tables if other is not table]
        if new != old and not any(overlap(new, other) for other in [*others, *reserved]):
            _resize_table(table, new, totals)
            _add_columns(table, [headers[x] for x in range(old.right + 1, new.right + 1)])
            sheet.book.package.put_xml(part, table)

    sheet_filter = sheet.frame.find("{*}autoFilter[@ref]")
    if sheet_filter is not None and (old := area(sheet_filter.attrib["ref"])).top <= header_row:
        new = _grown(old, headers, appended)
        if new != old and not any(overlap(new, area(table.attrib["ref"])) for _, table in tables):
            set_filter(sheet, new)
            _resize_sorts(sheet_filter, new)


def check_table_headers(sheet: Sheet, rows: Rows) -> None:
    """Excel calls a file damaged if a table's header differs from the name on record."""
    for _, table in sheet.linked("table"):
        cells = area(table.attrib["ref"])
        written = {} if table.get("headerRowCount") == "0" else rows.get(cells.top, {})
        for column, known in enumerate(table.iterfind("{*}tableColumns/*"), cells.left):
            if column in written and written[column].value != unescape(known.get("name", "")):
                problem = (
                    "this cell is the header of a table. Move the table, or rename the column."
                )
                raise sheet.refusal(cells.top, column, problem)


def _grown(cells: Area, headers: Mapping[int, str], appended: range) -> Area:
    while cells.right + 1 in headers:
        cells = replace(cells, right=cells.right + 1)
    if appended and appended.start <= cells.bottom + 1:
        cells = replace(cells, bottom=max(cells.bottom, appended[-1]))
    return cells


def _resize_table(table: Element, cells: Area, totals: int) -> None:
    table.set("ref", reference(cells))
    body = replace(cells, bottom=cells.bottom - totals)
    if (table_filter := table.find("{*}autoFilter")) is not None:
        table_filter.set("ref", reference(body))
    _resize_sorts(table, body)


def _resize_sorts(parent: Element, cells: Area) -> None:
    for sort in parent.iterfind(".//{*}sortState[@ref]"):
        sort.set("ref", reference(replace(area(sort.attrib["ref"]), right=cells.right)))


def _add_columns(table: Element, headers: Sequence[str]) -> None:
    columns = ensure(table, "tableColumns")
    for header in headers:
        number = max(int(column.get("id", 0)) for column in columns) + 1
        add(columns, "tableColumn", {"id": number, "name": escape(header).replace("\n", "_x000a_")})
    recount(columns)
