"""Rows that are not quite cases, or are the same case twice."""

from collections.abc import Iterator

from operator_evals.domain.cases import Status
from operator_evals.domain.errors import Problem
from operator_evals.domain.placeholders import names_in
from operator_evals.domain.text import excerpt
from operator_evals.golden.columns import SPELLINGS, Layout
from operator_evals.golden.entries import Entries
from operator_evals.golden.row import Row
from operator_evals.golden.shape import overflow
from operator_evals.golden.tables import spelling

# A row may be prepared with these before there is a case to put in it.
_BOOKKEEPING = ("severity", "status", "trials", "tags", "last_reviewed")


def without_input(row: Row) -> list[Problem]:
    """An error where the row was meant as a case; a warning where it may be a heading or a note."""
    layout, entry = row.layout, row.entry
    sent = [
        layout.names.get(name) for name in ("input", "scenario", *names_in(layout.source.input))
    ]
    if broken := overflow(layout.table, entry.row) or [
        row.faults[column] for column in sent if column in row.faults
    ]:
        return broken
    prepared = {entry.columns.get(key) for key in _BOOKKEEPING}
    filled = {
        column: text
        for column, text in entry.cells.items()
        if text and column not in prepared and column not in row.faults and text != "FALSE"
    }
    if not filled:
        return []
    column = next((at for at in sent[2:] or sent if at is not None), min(filled))
    is_case = len(filled) > 1 or any(at in layout.grading and at > column for at in filled)
    seen = f'"{excerpt(next(iter(filled.values())), 40)}"'
    if is_case:
        fault = (
            f"this row has {seen} but no input. Fill it in, clear the row, or set its Status to "
            "draft."
        )
    else:
        fault = f"this row has only {seen} and no input, so it is taken for a note and is not run."
    return [Problem(row.place_at(column), fault, is_case)]


def second_headers(entries: Entries, layout: Layout) -> Iterator[Problem]:
    """An error where another table starts below the first, since its columns would be misread."""
    words = {spelling(word): key for key, each in SPELLINGS.items() for word in each}
    typed = {word.casefold() for each in SPELLINGS.values() for word in each}
    for entry in (*entries.cases, *entries.strays):
        short = [text for text in entry.cells.values() if len(text) < 30]
        keys = {words[spelling(text)] for text in short if text.casefold() in typed}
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
