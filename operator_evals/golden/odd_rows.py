"""Rows that are not quite cases, or are the same case twice."""

from collections.abc import Iterator
from dataclasses import replace

from operator_evals.domain.cases import Status
from operator_evals.domain.errors import Problem
from operator_evals.domain.placeholders import names_in
from operator_evals.domain.text import excerpt
from operator_evals.golden.columns import SPELLINGS, Layout
from operator_evals.golden.entries import Entries, is_total
from operator_evals.golden.row import Row
from operator_evals.golden.shape import overflow
from operator_evals.golden.tables import tidy

# A row may be prepared with these before there is a case to put in it.
_BOOKKEEPING = ("severity", "status", "trials", "tags", "last_reviewed")
_MOST_WARNINGS = 3
_KEYS = {word.casefold(): key for key, words in SPELLINGS.items() for word in words}


def without_input(row: Row) -> list[Problem]:
    """An error where the row was meant as a case; a warning where it may be a heading or a note."""
    layout, entry = row.layout, row.entry
    names = (*names_in(layout.source.input), "input", "scenario")
    sent = [layout.names[name] for name in names if name in layout.names]
    faults = [row.faults[column] for column in sent if column in row.faults]
    if broken := overflow(layout.table, entry.row) or faults:
        return broken
    # An unticked checkbox reads as FALSE, and they often run far below the last case.
    filled = {at: text for at, text in entry.cells.items() if text not in ("", "FALSE")}
    if not filled:
        return []
    column = sent[0] if sent else min(filled)
    telling = filled.keys() - {entry.columns.get(key) for key in _BOOKKEEPING}
    seen = f'this row has "{excerpt(filled[min(telling or filled)], 40)}" but no input'
    if (len(telling) > 1 or telling & layout.grading) and not is_total(entry):
        fix = "Fill it in, clear the row, or set its Status to draft."
        return [Problem(row.place_at(column), f"{seen}. {fix}")]
    return [Problem(row.place_at(column), f"{seen}, so it is not run.", is_error=False)]


def gathered(problems: list[Problem]) -> list[Problem]:
    """The problems of rows without input, where a long run of warnings is told as one."""
    warnings = [problem for problem in problems if not problem.is_error]
    if len(warnings) <= _MOST_WARNINGS:
        return problems
    more = f" {len(warnings) - 1:,} more rows have no input, down to {warnings[-1].place}."
    errors = [problem for problem in problems if problem.is_error]
    return [*errors, replace(warnings[0], text=warnings[0].text + more)]


def table_above(layout: Layout) -> Iterator[Problem]:
    """A warning where what was taken for notes above the header may be a list of cases."""
    grid, header_row = layout.table.grid, layout.table.header_row
    for row in range(header_row - 2):
        for column, text in enumerate(grid.rows[row]):
            is_header = _KEYS.get(tidy(text).casefold()) == "input"
            if is_header and grid.text(row + 1, column) and grid.text(row + 2, column):
                fault = (
                    f"the header is in row {header_row + 1}, so the rows under this cell are taken "
                    "for notes. If they are cases, move them below the header."
                )
                yield Problem(grid.place(row, column), fault, is_error=False)
                return


def second_headers(entries: Entries, layout: Layout) -> Iterator[Problem]:
    """An error where another table starts below the first, since its columns would be misread."""
    for entry in (*entries.cases, *entries.strays):
        short = [text.casefold() for text in entry.cells.values() if len(text) < 30]
        keys = {_KEYS[text] for text in short if text in _KEYS}
        if len(keys) > 1 and keys & {"input", "scenario"} and keys & {"id", "expected", "criteria"}:
            yield Problem(
                layout.table.place(entry.row, "input"),
                f"this is a second header, unlike the one in row {layout.table.header_row + 1}. "
                "Give the tables the same columns, or move one to a tab of its own.",
            )


def repeats(entries: Entries, layout: Layout) -> Iterator[Problem]:
    """An error for an ID that two active cases have, and a warning for a repeated input."""
    table = layout.table
    for twins in entries.twins:
        active = [entry for entry in twins if entry.status is Status.ACTIVE]
        typed = [entry for entry in active if entry.text("id")]
        for entry in typed[1:]:
            yield Problem(
                table.place(entry.row, "id"),
                f'the ID "{excerpt(entry.id)}" is in both row {typed[0].row + 1} and row '
                f"{entry.row + 1}. Give each case its own.",
            )
        untyped = [entry for entry in active if not entry.text("id")]
        for entry in () if layout.source.is_log else untyped[1:]:
            yield Problem(
                table.place(entry.row, "input" if entry.input else "scenario"),
                f"row {entry.row + 1} sends the same as row {untyped[0].row + 1}. Both are run. "
                "Give each an ID, so that its history survives edits, or delete one.",
                is_error=False,
            )
