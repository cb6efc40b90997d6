"""`Eval summary`: each agent's state and findings, and its cases by recent runs."""

from collections.abc import Sequence

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.overview import CaseGrid, Overview
from operator_evals.domain.text import count, letters_and_digits
from operator_evals.domain.workbook import Cell, Look, ReplaceTab, Snapshot
from operator_evals.golden.tables import find_tab
from operator_evals.tabs.layout import lines_needed
from operator_evals.tabs.runs import RUNS

SUMMARY = "Eval summary"
RECENT_RUNS = 8
_WIDTHS = (28, *[13] * RECENT_RUNS)
_ACROSS = len(_WIDTHS)
_ABOUT = "Written afresh after every run. The agent that most needs attention comes first."

Rows = list[Sequence[Cell]]


def edits(snapshot: Snapshot, agents: Sequence[Overview]) -> list[ReplaceTab]:
    """The tab laid out afresh, unless it already says all this."""
    agents = sorted(agents, key=lambda agent: agent.urgency)
    rows: Rows = [
        [Cell("Evaluation summary", Look.TITLE, _ACROSS)],
        [Cell(_ABOUT, Look.NOTE, _ACROSS)],
    ]
    # Every agent's findings come before any grid, which may be screens long.
    for agent in agents:
        rows += [[], *_findings(agent)]
    for agent in agents:
        rows += _grid(agent.agent, agent.grid)
    tab = find_tab(snapshot.tabs, SUMMARY)
    said = [[str(cell.value or "") for cell in row] for row in rows]
    shown = _words(snapshot.grid(tab).rows) if tab else []
    if not agents or shown == _words(said):
        return []
    if shown and shown[0] != _words(said)[0] and not RUNS.wanted(snapshot):
        raise WorkbookError(
            f'{snapshot.book}: the tab "{tab}" seems to be your own, and would be replaced. '
            'Rename it: names that start with "Eval " are for results.'
        )
    heights = {at: lines for at, row in enumerate(rows) if (lines := _height(row)) > 1}
    return [ReplaceTab(tab or SUMMARY, _WIDTHS, rows, row_height=heights)]


def _findings(agent: Overview) -> Rows:
    lines = [*agent.concerns, *(line for line in agent.lines if not line.concern)]
    return [
        [Cell(agent.agent, Look.HEADING, _ACROSS)],
        [Cell(agent.state, Look.RESULT), Cell(agent.sentence, Look.WRAPPED, RECENT_RUNS)],
        *([Cell(line.label), Cell(line.text, Look.WRAPPED, RECENT_RUNS)] for line in lines),
    ]


def _grid(agent: str, grid: CaseGrid) -> Rows:
    if not grid.cases:
        return []
    rows: Rows = [
        [],
        [Cell(f"{agent}: cases by run", Look.HEADING, _ACROSS)],
        [Cell("Case", Look.HEADER), *(Cell(run.name, Look.HEADER) for run in grid.runs)],
        [Cell(None), *(Cell(run.when, Look.NOTE) for run in grid.runs)],
    ]
    for case in grid.cases:
        results = (str(run.results.get(case, "")) or None for run in grid.runs)
        rows.append([Cell(case), *(Cell(result, Look.RESULT) for result in results)])
    if grid.more:
        rows.append(
            [Cell(f"Eval history has {count(grid.more, 'more case')}.", Look.NOTE, _ACROSS)]
        )
    return rows


def _height(row: Sequence[Cell]) -> int:
    sentences = (str(cell.value) for cell in row if cell.look is Look.WRAPPED)
    return max((lines_needed(text, sum(_WIDTHS[1:]), 12) for text in sentences), default=1)


def _words(rows: Sequence[Sequence[str]]) -> list[str]:
    return [text for row in rows if (text := letters_and_digits("".join(row)))]
