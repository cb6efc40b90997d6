"""`Eval history`: a row for each case in each run."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache

from operator_evals.domain.cases import Severity
from operator_evals.domain.events import Event, wall_clock
from operator_evals.domain.runs import CaseResult, Measures
from operator_evals.domain.text import excerpt
from operator_evals.domain.workbook import Column, Look
from operator_evals.golden.tables import Table
from operator_evals.scoring import score
from operator_evals.tabs.layout import Layout, Row, decimal_number, whole_number
from operator_evals.tabs.scorecard import with_scorecard, write_scorecard

HISTORY = Layout(
    "Eval history",
    {
        "when": Column("When", 17, Look.TIME),
        "agent": Column("Agent", 18),
        "case": Column("Case", 24),
        "result": Column("Result", 13, Look.RESULT),
        "why": Column("Why", 64),
        "trials": Column("Trials", 9, Look.COUNT),
        "passes": Column("Passed", 10, Look.COUNT),
        "severity": Column("Severity", 11),
        "tags": Column("Tags", 14),
        "words": Column("Words", 9, Look.COUNT),
        "seconds": Column("Seconds", 11, Look.SECONDS),
        "tokens": Column("Tokens", 10, Look.COUNT),
        "cost": Column("Agent cost", 13, Look.MONEY),
        "run": Column("Run", 28),
        "version": Column("Case version", 15),
        "scorecard": Column("Scorecard", 36),
    },
    needs=("run", "case", "result"),
)
REVISABLE = ("result", "why", "trials", "passes", "words", "seconds", "tokens", "cost", "scorecard")
"""The cells that late ticks, or continuing a run, can change."""
ASKED = "#r"
"""It is in the scorecard of every case that has a review row."""


def rows_of(run: Event, cases: Iterable[CaseResult], zone: tzinfo | None) -> Iterator[Row]:
    when = wall_clock(run.id, zone)
    for case in cases:
        measures = case.measures
        yield {
            "when": when,
            "agent": run.agent,
            "case": case.id,
            "result": str(case.result),
            "why": excerpt(case.why, 300),
            "trials": len(case.trials),
            "passes": case.passes,
            "severity": str(case.severity),
            "tags": ", ".join(case.tags) or None,
            "words": measures.words and round(measures.words),
            "seconds": measures.seconds and round(measures.seconds, 2),
            "tokens": measures.tokens and round(measures.tokens),
            "cost": measures.cost_usd,
            "run": run.id,
            "version": case.version,
            "scorecard": write_scorecard(case),
        }


def find_rows(
    table: Table | None, runs: Collection[str], *, only_asked: bool = False
) -> dict[str, dict[str, int]]:
    """For each of these runs, the row of each of its cases, or of those with review rows."""
    found: dict[str, dict[str, int]] = {run: {} for run in runs}
    if table:
        for row, cells in enumerate(table.grid.rows):
            if row <= table.header_row or not cells:
                continue
            run = table.text(row, "run")
            if run in found and (not only_asked or ASKED in table.text(row, "scorecard")):
                found[run][table.text(row, "case")] = row
    return found


def row_differs(before: CaseResult, after: CaseResult) -> bool:
    return write_scorecard(before) != write_scorecard(after)


def read_results(table: Table, rows: Iterable[int]) -> list[CaseResult]:
    """Results without their evidence, or none at all if a row has been tampered with."""
    try:
        return [_result(table, row) for row in rows]
    except ValueError:
        return []


def _result(table: Table, row: int) -> CaseResult:
    text = {key: table.text(row, key) for key in HISTORY.columns}
    return replace(
        _scored(text["scorecard"]),
        id=text["case"],
        version=text["version"],
        severity=Severity(text["severity"]),
        tags=tuple(filter(None, text["tags"].split(", "))),
        measures=Measures(
            seconds=decimal_number(text["seconds"]),
            words=whole_number(text["words"]),
            tokens=whole_number(text["tokens"]),
            cost_usd=decimal_number(text["cost"]),
        ),
        why=text["why"],
    )


@lru_cache(maxsize=256)
def _scored(scorecard: str) -> CaseResult:
    """Most rows share a few scorecards."""
    return score(with_scorecard(CaseResult(""), scorecard))
