"""`Eval summary`: each agent's state in a sentence, and its cases by recent runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from operator_evals.domain.events import Event, wall_clock
from operator_evals.domain.text import count
from operator_evals.domain.verdicts import Result
from operator_evals.domain.workbook import Cell, Look, ReplaceTab, Snapshot
from operator_evals.golden.tables import find_tab
from operator_evals.pause import Standing, in_a_sentence, tally
from operator_evals.scoring import concern
from operator_evals.tabs.layout import lines_needed

SUMMARY = "Eval summary"
RECENT_RUNS = 8
_MOST_CASES = 200
_WIDTHS = (28, *[13] * RECENT_RUNS)


@dataclass(frozen=True, slots=True)
class AgentSummary:
    """`runs` are the recent ones, oldest first. `findings` are further lines, each with a label."""

    name: str
    standing: Standing
    runs: Sequence[tuple[Event, Mapping[str, Result]]]
    findings: Sequence[tuple[str, str]]
    zone: tzinfo | None

    @property
    def state(self) -> str:
        last = self.standing.last_run
        return "PAUSED" if self.standing.paused else str((last and last.result) or "Not run")


def edits(snapshot: Snapshot, agents: Sequence[AgentSummary]) -> list[ReplaceTab]:
    """The tab laid out afresh, unless it already says all this."""
    rows: list[Sequence[Cell]] = [
        [Cell("Evaluation summary", Look.TITLE, len(_WIDTHS))],
        [Cell("This tab is written afresh after every run.", Look.NOTE, len(_WIDTHS))],
    ]
    for agent in sorted(agents, key=_urgency):
        rows += [[], *_findings(agent), *_grid(agent)]
    tab = find_tab(snapshot.tabs, SUMMARY)
    said = [[str(cell.value or "") for cell in row] for row in rows]
    if not agents or (tab and _words(snapshot.grid(tab).rows) == _words(said)):
        return []
    heights = {at: lines for at, row in enumerate(rows) if (lines := _height(row)) > 1}
    return [ReplaceTab(tab or SUMMARY, _WIDTHS, rows, row_height=heights)]


def _urgency(agent: AgentSummary) -> tuple[bool, int, str]:
    last = agent.standing.last_run
    return not agent.standing.paused, concern((last and last.result) or Result.PASS), agent.name


def _findings(agent: AgentSummary) -> list[Sequence[Cell]]:
    lines = list(agent.findings)
    if last := agent.standing.last_run:
        when = f"{wall_clock(last.id, agent.zone):%A %Y-%m-%d %H:%M}"
        lines.insert(0, ("Last run", f"{when}: {tally(last)}. {last.note}".strip()))
    sentence = in_a_sentence(agent.name, agent.standing, agent.zone)
    return [
        [Cell(agent.name, Look.HEADING, len(_WIDTHS))],
        [Cell(agent.state, Look.RESULT), Cell(sentence, Look.WRAPPED, RECENT_RUNS)],
        *([Cell(label), Cell(text, Look.WRAPPED, RECENT_RUNS)] for label, text in lines),
    ]


def _grid(agent: AgentSummary) -> list[Sequence[Cell]]:
    newest: dict[str, Result] = {}
    for _, outcomes in reversed(agent.runs):
        newest |= {case: result for case, result in outcomes.items() if case not in newest}
    if not newest:
        return []
    cases = sorted(newest, key=lambda case: concern(newest[case]))
    headers = (Cell(_heading(run, agent.zone), Look.HEADER) for run, _ in agent.runs)
    rows: list[Sequence[Cell]] = [[], [Cell("Case", Look.HEADER), *headers]]
    for case in cases[:_MOST_CASES]:
        results = (str(outcomes.get(case, "")) or None for _, outcomes in agent.runs)
        rows.append([Cell(case), *(Cell(result, Look.RESULT) for result in results)])
    if more := len(cases[_MOST_CASES:]):
        rows.append(
            [Cell(f"Eval history has {count(more, 'more case')}.", Look.NOTE, len(_WIDTHS))]
        )
    return rows


def _heading(run: Event, zone: tzinfo | None) -> str:
    when = wall_clock(run.id, zone)
    return f"{when.day} {when:%b %H:%M}"


def _height(row: Sequence[Cell]) -> int:
    sentences = (str(cell.value) for cell in row if cell.look is Look.WRAPPED)
    return max((lines_needed(text, sum(_WIDTHS[1:]), 12) for text in sentences), default=1)


def _words(rows: Sequence[Sequence[str]]) -> list[str]:
    return [text for row in rows if (text := "".join(filter(str.isalnum, "".join(row))))]
