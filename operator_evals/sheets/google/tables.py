"""The requests for an `EditTable`."""

from collections.abc import Iterator, Mapping, Sequence, Set

import msgspec

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import OURS, Column, EditTable, Look, Value
from operator_evals.sheets.google.cells import RESULT_FORMATS, Json, colour_rule, runs, stored
from operator_evals.sheets.google.draft import USUAL_HEIGHT, Draft, dress
from operator_evals.sheets.google.replies import NO_END, Range, Rule
from operator_evals.sheets.google.snapshot import Fetched

# Small enough that a block of the longest cells is near the size of a batch.
_ROWS_A_BLOCK = 20
_APPEND_BYTES = 250_000


def edit_table(edit: EditTable, draft: Draft, seen: Fetched) -> None:
    """`seen` holds at least the header row, and every row if the edit updates any."""
    new = {
        column
        for column in edit.columns.keys() - draft.headed
        if not seen.grid.text(edit.header_row, column).strip()
    }
    _refuse_formulas(edit, new, seen)
    written = [*edit.update.values(), *edit.append, edit.columns]
    is_new = not draft.rows
    draft.make_room(
        # Google will not freeze every row of a tab, so there is always one under the header.
        rows=max(edit.header_row + 1, max(edit.update, default=0)) + 1,
        columns=max((max(cells) for cells in written if cells), default=0) + 1,
        frozen_if_new=edit.header_row + 1,
    )
    draft.headed |= new
    draft.writes.first += [*_new_columns(edit, draft, new), *_widened(edit, draft, new)]
    draft.writes.values += _blocks(edit.update, draft)
    appends = [*_appends(edit.append, draft)]
    if len(appends) > 1:
        # A long append may be cut short, so its rows are made and dressed before they are filled.
        top = draft.rows if seen.first_rows else _first_free(edit, seen)
        foot = draft.rows - 1
        draft.make_room(top + len(edit.append), draft.columns, frozen_if_new=0)
        draft.writes.first += _dress_appended(edit, draft, seen, foot)
        draft.writes.first += _filter(edit, draft, new, is_new)
        draft.writes.values += appends
    else:
        draft.writes.last += [*appends, *_dress_appended(edit, draft, seen, draft.rows - 1)]
        draft.writes.last += _filter(edit, draft, new, is_new)
    draft.writes.last += [*_dress_updated(edit, draft, new), *_colours(edit, draft)]
    draft.writes.finish += draft.heights(_unset_heights(edit, draft, seen))


def _refuse_formulas(edit: EditTable, new: Set[int], seen: Fetched) -> None:
    in_the_way = [
        (row, column)
        for row, column in seen.grid.formulas
        if column in edit.update.get(row, ()) or (row == edit.header_row and column in new)
    ]
    for top, column in seen.arrays:
        updated = (cells for row, cells in edit.update.items() if row > top)
        if any(cells.get(column) is not None for cells in (*updated, *edit.append)):
            in_the_way.append((top, column))
    if in_the_way:
        raise WorkbookError(
            f"{seen.grid.place(*min(in_the_way))}: this cell holds a formula or is filled by one, "
            "and we never write over that. Move the formula to a column of your own."
        )


def _new_columns(edit: EditTable, draft: Draft, new: Set[int]) -> Iterator[Json]:
    header = edit.header_row
    for run in runs(new):
        yield draft.put(header, run.start, [[stored(edit.columns[at].header) for at in run]])
        yield dress(draft.area(header, header + 1, run.start, len(run)), Look.HEADER)
    for at in sorted(new):
        yield draft.width(at, edit.columns[at].width)
        yield from _dress_column(draft.area(header + 1, None, at), edit.columns[at])


def _wider(old: Range, edit: EditTable, draft: Draft, new: Set[int]) -> Json | None:
    """A filter or table sorts only its own columns, and would leave our results behind."""
    end = {run.start: run.stop for run in runs(new)}.get(old.end_column_index)
    if end is None or not old.has_row(edit.header_row):
        return None
    foot = None if old.end_row_index == NO_END else old.end_row_index
    left = old.start_column_index
    return draft.area(old.start_row_index, foot, left, end - left)


def _widened(edit: EditTable, draft: Draft, new: Set[int]) -> Iterator[Json]:
    for table in draft.sheet.tables:
        if area := _wider(table.range, edit, draft, new):
            wider_table = {"tableId": table.table_id, "range": area}
            yield {"updateTable": {"table": wider_table, "fields": "range"}}
    basic = draft.sheet.basic_filter
    if basic and not basic.table_id and (area := _wider(basic.range, edit, draft, new)):
        yield _set_filter(area, basic.filter_specs)


def _filter(edit: EditTable, draft: Draft, new: Set[int], is_new: bool) -> Iterator[Json]:
    """A tab that we add gets a filter, and a tab of ours keeps its new rows inside that."""
    basic = draft.sheet.basic_filter
    if is_new:
        yield _set_filter(draft.area(edit.header_row, None, 0, draft.columns), ())
    elif edit.append and edit.tab.startswith(OURS) and basic and not basic.table_id:
        old = basic.range
        width = min(old.end_column_index, draft.columns) - old.start_column_index
        area = draft.area(old.start_row_index, None, old.start_column_index, width)
        area = _wider(old, edit, draft, new) or area
        area.pop("endRowIndex", None)
        yield _set_filter(area, basic.filter_specs)


def _set_filter(area: Json, specs: Sequence[Json]) -> Json:
    # Its sort order is left out: sending that would sort the person's rows again.
    return {"setBasicFilter": {"filter": {"range": area, "filterSpecs": specs}}}


def _blocks(update: Mapping[int, Mapping[int, Value]], draft: Draft) -> Iterator[Json]:
    """Rectangles that hold just the given cells, since any other cell in one would be cleared."""
    rows_by_columns: dict[range, list[int]] = {}
    for row, cells in update.items():
        for columns in runs(cells):
            rows_by_columns.setdefault(columns, []).append(row)
    for columns, rows in rows_by_columns.items():
        for run in runs(rows):
            for top in run[::_ROWS_A_BLOCK]:
                block = range(top, min(top + _ROWS_A_BLOCK, run.stop))
                values = [[stored(update[row][at]) for at in columns] for row in block]
                yield draft.put(top, columns.start, values)


def _dress_updated(edit: EditTable, draft: Draft, new: Set[int]) -> Iterator[Json]:
    for at, column in edit.columns.items():
        rows = [row for row, cells in edit.update.items() if at in cells]
        if rows and at not in new:
            spans = [range(min(rows), max(rows) + 1)] if _is_ours(edit, column) else runs(rows)
            for span in spans:
                yield from _dress_column(draft.area(span.start, span.stop, at), column)


def _appends(append: Sequence[Mapping[int, Value]], draft: Draft) -> Iterator[Json]:
    """Google picks the row, so that a row typed a moment ago is not written over."""
    blocks: list[list[msgspec.Raw]] = []
    room = 0
    for cells in append:
        values = [stored(cells.get(at)) for at in range(max(cells, default=0) + 1)]
        row = msgspec.Raw(msgspec.json.encode({"values": values}))
        if len(row) > room:
            blocks.append([])
            room = _APPEND_BYTES
        blocks[-1].append(row)
        room -= len(row)
    for rows in blocks:
        yield {"appendCells": {"sheetId": draft.id, "rows": rows, "fields": "userEnteredValue"}}


def _first_free(edit: EditTable, seen: Fetched) -> int:
    filled = [row for row, cells in edit.update.items() if any(map(stored, cells.values()))]
    return max(len(seen.grid.rows), edit.header_row + 1, max(filled, default=0) + 1)


def _dress_appended(edit: EditTable, draft: Draft, seen: Fetched, foot: int) -> Iterator[Json]:
    """`foot` was the tab's last row before it grew."""
    if not edit.append:
        return
    if seen.first_rows is None:
        top = _first_free(edit, seen)
        end = top + sum(any(map(stored, cells.values())) for cells in edit.append)
        draft.rows = max(draft.rows, end)
    else:
        # We did not read where the rows end. Those above the foot were dressed with their column.
        top = end = foot
    for at, column in edit.columns.items():
        if _is_ours(edit, column):
            yield from _dress_column(draft.area(min(top, draft.rows - 1), None, at), column)
        elif end > top and any(at in cells for cells in edit.append):
            yield from _dress_column(draft.area(top, end, at), column)


def _unset_heights(edit: EditTable, draft: Draft, seen: Fetched) -> dict[int, int]:
    set_already = {row for row, pixels in enumerate(seen.heights) if pixels != USUAL_HEIGHT}
    return {
        row: lines
        for row, lines in edit.row_height.items()
        if row < draft.rows and row not in set_already
    }


def _colours(edit: EditTable, draft: Draft) -> Iterator[Json]:
    """One rule for each result in each column. A rule that is there is stretched, not repeated."""
    for at, column in edit.columns.items():
        if column.look is not Look.RESULT or not (at in draft.headed or _is_ours(edit, column)):
            continue
        area = [draft.area(edit.header_row + 1, None, at)]
        rules = enumerate(draft.sheet.conditional_formats)
        there = {_word(rule, at): (index, rule) for index, rule in rules}
        for word, cell_format in RESULT_FORMATS.items():
            if word not in there:
                if at not in draft.coloured:
                    yield draft.add_rule(colour_rule(word, cell_format, area))
                continue
            index, rule = there[word]
            short = max(part.end_row_index for part in rule.ranges) < draft.rows
            only_here = all(p.end_column_index - p.start_column_index == 1 for p in rule.ranges)
            if (short or edit.append) and only_here:
                longer = colour_rule(word, rule.boolean_rule.format, area)
                yield {
                    "updateConditionalFormatRule": {
                        "sheetId": draft.id,
                        "index": index,
                        "rule": longer,
                    }
                }
        draft.coloured.add(at)


def _word(rule: Rule, column: int) -> str | None:
    """The text that the rule colours in this column, if it is such a rule."""
    condition = rule.boolean_rule.condition
    if condition.type == "TEXT_EQ" and all(part.has_column(column) for part in rule.ranges):
        return condition.values[0].get("userEnteredValue")
    return None


def _dress_column(area: Json, column: Column) -> Iterator[Json]:
    yield dress(area, column.look)
    if column.choices:
        choices = [{"userEnteredValue": choice} for choice in column.choices]
        rule = {"condition": {"type": "ONE_OF_LIST", "values": choices}, "showCustomUi": True}
        yield {"setDataValidation": {"range": area, "rule": rule, "filteredRowsIncluded": True}}


def _is_ours(edit: EditTable, column: Column) -> bool:
    return edit.tab.startswith(OURS) or column.header.startswith(OURS)
