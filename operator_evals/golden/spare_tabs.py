"""Tabs that are neither the cases nor named as the checklist, but may hold criteria or cases."""

from collections.abc import Iterator, Sequence

from operator_evals.criteria.reading import recognise
from operator_evals.domain.errors import Problem
from operator_evals.domain.workbook import Grid, Snapshot
from operator_evals.golden.checklist import checklist_table
from operator_evals.golden.columns import Layout, find_layout
from operator_evals.golden.criteria_columns import (
    are_sentences,
    first_lines,
    may_name_criteria,
    names_criteria,
)
from operator_evals.golden.source import Source
from operator_evals.golden.tables import HEADER_ROWS, is_misspelling, is_ours, spelling, tidy


def plain_checklist(snapshot: Snapshot, spare: Sequence[str]) -> str | None:
    """The only tab, such as `Rules`, that has sentences under `Criterion` and is no one agent's."""
    general = [tab for tab in spare if names_criteria(tab) or spelling(tab) == "rules"]
    found = [tab for tab in general if _has_criteria(snapshot.grid(tab, HEADER_ROWS))]
    return found[0] if len(found) == 1 else None


def unused_checklists(
    snapshot: Snapshot, spare: Sequence[str], checklist: str | None
) -> Iterator[Problem]:
    """Such a tab may be another agent's. If it is this one's, cases would pass unchecked."""
    for tab in snapshot.tabs:
        if is_ours(tab) and may_name_criteria(tab):
            fix = 'Names that start with "Eval " are kept for results: call it "Checklist".'
        elif tab not in spare or not _may_be_a_checklist(snapshot, tab, alone=checklist is None):
            continue
        elif checklist is None:
            fix = (
                'If it is the checklist, name it "Checklist", or put '
                f'checklist = "{tab}" in the settings.'
            )
        else:
            fix = (
                f"If its lines are to be checked, move them to {checklist}. If not, put "
                f'checklist = "{checklist}" in the settings.'
            )
        yield Problem(f"{snapshot.book}, {tab}", f"this tab is not used. {fix}", is_error=False)


def unused_cases(
    snapshot: Snapshot, spare: Sequence[str], cases: str, source: Source
) -> Iterator[Problem]:
    """A warning for each tab of cases besides the one that is run."""
    ours = find_layout(snapshot.grid(cases, HEADER_ROWS), source) if spare else None
    for tab in spare:
        theirs = find_layout(snapshot.grid(tab, HEADER_ROWS), source)
        if ours and theirs and theirs.table.rows and _are_cases(theirs, ours):
            fault = (
                f"this tab's cases are not run: only those in {cases} are. Move them there, or "
                f'give them an agent of their own with tab = "{tab}". To leave them out, put '
                f'tab = "{cases}" in the settings.'
            )
            yield Problem(f"{snapshot.book}, {tab}", fault, is_error=False)


def _are_cases(layout: Layout, like: Layout) -> bool:
    """A list of questions and answers may well be the agent's own knowledge."""
    headers = set(map(spelling, layout.headers.values()))
    if headers == set(map(spelling, like.headers.values())):
        return True
    is_graded = layout.criteria or any(name.startswith("expected") for name in headers)
    return layout.has_plain_input and bool(is_graded or "input" in headers)


def _has_criteria(grid: Grid) -> bool:
    table = checklist_table(grid)
    if table is None or find_layout(grid, Source()):
        return False
    column = table.columns["criterion"]
    return names_criteria(table.headers[column]) and are_sentences(first_lines(table, column))


def _may_be_a_checklist(snapshot: Snapshot, tab: str, *, alone: bool) -> bool:
    grid = snapshot.grid(tab, HEADER_ROWS)
    is_called_one = "checklist" in spelling(tab) or is_misspelling(tab, "Checklist")
    if (alone and is_called_one) or _has_criteria(grid):
        return True
    if not (is_called_one or may_name_criteria(tab) or names_criteria(tab)):
        return False
    rows = [[text for text in map(tidy, row) if text] for row in grid.rows[:HEADER_ROWS]]
    cells = [text for row in rows for text in row]
    is_a_list = all(len(row) < 2 for row in rows) and are_sentences(cells)
    return is_a_list or checklist_table(grid) is not None or any(map(recognise, cells))
