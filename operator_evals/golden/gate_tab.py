"""Reading the Gate tab: a condition a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from operator_evals.criteria.reading import is_about_actions
from operator_evals.domain.cases import Case
from operator_evals.domain.errors import Problem, UnreadableText, suggestion
from operator_evals.domain.workbook import Grid, Snapshot
from operator_evals.gate.conditions import Condition, NoActionFails, PassRate, tag_key
from operator_evals.gate.sentences import DEFAULT_GATE, read_condition
from operator_evals.golden.tables import Table, find_tab, find_table, is_ours, spelling, tidy

_HEADERS = (
    "Condition, Conditions, Gate condition, Criterion, Criteria, Rule, Rules, Check, Requirement, "
    "Gate, Condizione, Condizioni, Critère"
)


@dataclass(frozen=True, slots=True)
class WrittenGate:
    conditions: tuple[str, ...] = DEFAULT_GATE
    problems: tuple[Problem, ...] = ()


def read_gate(snapshot: Snapshot, cases: Sequence[Case]) -> WrittenGate:
    """The default gate is added to a tab whose own lines would check none of these cases."""
    tab = find_tab(snapshot.tabs, "Gate", "Release gate")
    if tab is None:
        return WrittenGate(problems=tuple(_unused_tabs(snapshot)))
    grid = snapshot.grid(tab)
    table = find_table(grid, {"condition": _HEADERS.split(", ")}, ["condition"])
    if table is None:
        return WrittenGate(problems=tuple(_headless(grid)))
    lines: list[str] = []
    problems = list(_strays(table))
    checks_results = False
    for row in table.rows:
        place = table.place(row, "condition")
        if fault := table.fault(row, "condition"):
            problems.append(Problem(place, fault))
        for line in filter(None, map(tidy, table.text(row, "condition").splitlines())):
            try:
                checks_results |= _covers(read_condition(line), cases)
            except UnreadableText as error:
                problems.append(Problem(place, str(error)))
            lines.append(" ".join(line.split()))
    if not checks_results and not problems:
        text = "no line here checks the results of these cases, so the default gate applies too."
        problems.append(Problem(table.place(table.header_row, "condition"), text, is_error=False))
        lines = [*DEFAULT_GATE, *lines]
    return WrittenGate(tuple(dict.fromkeys(lines)), tuple(problems))


def _covers(condition: Condition | None, cases: Sequence[Case]) -> bool:
    """Whether any case could block it. Raises `UnreadableText` for a tag that no case has."""
    if isinstance(condition, NoActionFails):
        return any(is_about_actions(each) for case in cases for each in case.criteria)
    if not isinstance(condition, PassRate):
        return condition is not None
    known = {tag_key(tag): tag for case in cases for tag in case.tags}
    for tag in condition.group.tags:
        if tag_key(tag) not in known and not condition.group.may_be_empty:
            raise UnreadableText(
                f'no active case is tagged "{tag}".{suggestion(tag, known.values())} Tag one, '
                'or end the line with "if there are any". If a person is to confirm the line, '
                'start it with "Confirm:".'
            )
    return any(map(condition.group.has, cases))


def _unused_tabs(snapshot: Snapshot) -> Iterator[Problem]:
    for tab in snapshot.tabs:
        if {"gate", "gates"} & set(map(spelling, tab.split())) and not is_ours(tab):
            text = 'this tab is not used. If it is the release gate, name it "Gate".'
            yield Problem(f"{snapshot.book}, {tab}", text, is_error=False)


def _headless(grid: Grid) -> Iterator[Problem]:
    if any(map(any, grid.rows)):
        text = 'there is no "Condition" header. Put one above the conditions.'
        yield Problem(grid.place(0, 0), text)


def _strays(table: Table) -> Iterator[Problem]:
    """A condition in another column would otherwise be passed over."""
    for row in table.rows:
        for column in range(len(table.grid.rows[row])) if not table.text(row, "condition") else ():
            try:
                is_condition = read_condition(table.text_at(row, column)) is not None
            except UnreadableText:
                continue
            if is_condition:
                text = "this condition is outside the Condition column. Move it there."
                yield Problem(table.place_at(row, column), text)
