"""Reading a workbook's golden set: its cases, and everything that is wrong with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType

from operator_evals.domain.cases import Case, Status
from operator_evals.domain.errors import Problem
from operator_evals.domain.text import count
from operator_evals.domain.workbook import Grid, Snapshot
from operator_evals.golden.cases import read_case
from operator_evals.golden.checklist import Checklist, read_checklist
from operator_evals.golden.columns import Layout, find_layout, missing_header
from operator_evals.golden.entries import read_entries
from operator_evals.golden.grading import Grading
from operator_evals.golden.idle_columns import idle_columns
from operator_evals.golden.labels import LastResults, with_label
from operator_evals.golden.odd_rows import (
    gathered,
    repeats,
    second_headers,
    table_above,
    without_input,
)
from operator_evals.golden.other_tools import unused_columns
from operator_evals.golden.row import Row
from operator_evals.golden.shape import headless_columns
from operator_evals.golden.source import Source
from operator_evals.golden.spelling import Spelling
from operator_evals.golden.tabs import choose_tabs

MOST_ROWS = 100_000


@dataclass(frozen=True, slots=True)
class GoldenSet:
    """`cases` are of every status, in row order. They are fit to run if no problem is an error."""

    tab: str
    cases: tuple[Case, ...] = ()
    problems: tuple[Problem, ...] = ()


def read_golden_set(
    snapshot: Snapshot,
    source: Source,
    also: Mapping[str, int | None] = MappingProxyType({}),
    last_results: LastResults = dict,
) -> GoldenSet:
    """Bad content is reported, all at once, and never raised.

    `also` are tabs that the caller will want, to be fetched in the same request.
    """
    tab, checklist_tab, problems = choose_tabs(snapshot, source, also)
    checklist = Checklist()
    if isinstance(source.checklist, Grid):
        checklist = read_checklist(source.checklist)
    elif checklist_tab is not None:
        checklist = read_checklist(snapshot.grid(checklist_tab))
    if tab is None:
        return GoldenSet("", problems=(*problems, *checklist.problems))
    grid = snapshot.grid(tab)
    layout = find_layout(grid, source)
    if layout is None or len(layout.table.rows) > MOST_ROWS:
        refusal = _too_long(layout) if layout else missing_header(grid, source)
        return GoldenSet(tab, problems=(*problems, refusal, *checklist.problems))
    grading = Grading(checklist, layout, Spelling(snapshot, own_state=source.own_state))
    cases, in_rows = _read_rows(layout, grading, cache(last_results))
    problems += [*_header_problems(layout), *in_rows]
    return GoldenSet(tab, tuple(cases), tuple(dict.fromkeys(problems)))


def _too_long(layout: Layout) -> Problem:
    rows = layout.table.rows
    return Problem(
        layout.table.place(rows[MOST_ROWS], "input"),
        f"there are {len(rows):,} rows of cases, and the limit is {MOST_ROWS:,}. "
        "Split them between several tabs or files.",
    )


def _header_problems(layout: Layout) -> Iterator[Problem]:
    table = layout.table
    yield from layout.problems()
    yield from table_above(layout)
    yield from unused_columns(layout)
    yield from headless_columns(table)
    if layout.source.is_log and "output" not in table.columns:
        fault = "no agent is set, and there is no Output column to grade. A run needs one of them."
        yield Problem(table.place(table.header_row, "input"), fault, is_error=False)


def _read_rows(
    layout: Layout, grading: Grading, last_results: LastResults
) -> tuple[list[Case], list[Problem]]:
    entries = read_entries(layout)
    cases, unchecked = [], []
    problems: list[Problem] = []
    for entry in entries.cases:
        row = Row(entry, layout)
        case = read_case(row, grading)
        if layout.source.is_log:
            case = with_label(case, row, last_results)
        cases.append(case)
        problems += _by_status(row.problems, case.status)
        is_checked = case.criteria or case.human_result or row.problems
        if case.status is Status.ACTIVE and not is_checked:
            unchecked.append(case)
    strays = (_by_status(without_input(Row(each, layout)), each.status) for each in entries.strays)
    problems += gathered([problem for found in strays for problem in found])
    problems += [*second_headers(entries, layout), *repeats(entries, layout)]
    if not cases:
        place = layout.table.place(layout.table.header_row, "input")
        problems.append(Problem(place, "there are no cases under this header. Add one a row."))
    problems += idle_columns(cases, layout, grading.columns)
    if unchecked and not grading.problems:
        problems.append(_nothing_to_check(unchecked, layout))
    return cases, [*grading.problems, *grading.miscount(), *problems]


def _by_status(problems: Sequence[Problem], status: Status) -> Sequence[Problem]:
    """A draft's faults are worth knowing but hold up no run. A retired case's are history."""
    if status is Status.ACTIVE:
        return problems
    return [replace(each, is_error=False) for each in problems if status is Status.DRAFT]


def _nothing_to_check(cases: Sequence[Case], layout: Layout) -> Problem:
    others = f", nor for {count(len(cases) - 1, 'other case')}" if cases[1:] else ""
    fix = "Fill in Expected or Criteria, or add a Checklist tab."
    if layout.source.is_log:
        fix = "Fill in Expected, Criteria or Human result, or add a Checklist tab."
    return Problem(cases[0].place, f"there is nothing to check here{others}. {fix}", False)
