"""`Eval review`: a row for each answer that is asked of a person.

Rows are only ever added. Of a row that exists we change `Status` and `Judge said`, nothing else.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo

from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.events import wall_clock
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import fit
from operator_evals.domain.verdicts import Answer, By, Gap, Tick, Verdict
from operator_evals.domain.workbook import Column, EditTable, Look
from operator_evals.golden.tables import Table
from operator_evals.golden.ticks import read_tick
from operator_evals.review import is_judged
from operator_evals.tabs.layout import LONGEST_CELL, Layout, Row, lines_needed
from operator_evals.tabs.transcript import transcript

REVIEW = Layout(
    "Eval review",
    {
        "status": Column("Status", 10, Look.RESULT),
        "case": Column("Case", 16, Look.WRAPPED),
        "criterion": Column("Criterion", 32, Look.WRAPPED),
        "answer": Column("Answer", 10, Look.RESULT, choices=("YES", "NO")),
        "output": Column("Output", 70, Look.WRAPPED),
        "against": Column("Checked against", 30, Look.WRAPPED),
        "input": Column("Input", 34, Look.WRAPPED),
        "note": Column("Note", 26, Look.WRAPPED),
        "reviewer": Column("Reviewer", 14),
        "reason": Column("Why it is here", 26, Look.WRAPPED),
        "judge": Column("Judge said", 13),
        "agent": Column("Agent", 18),
        "when": Column("When", 17, Look.TIME),
        "ref": Column("Ref", 17),
    },
    needs=("ref", "answer"),
)
_TALLEST_ROW = 26


def read_ticks(table: Table | None) -> tuple[dict[str, Tick], list[Problem]]:
    """Each row's tick by ref, blank ones too. A row whose answer is in doubt is left out."""
    ticks: dict[str, Tick] = {}
    problems: list[Problem] = []
    doubtful: set[str] = set()
    for row in table.rows if table else ():
        assert table
        ref = table.text(row, "ref")
        try:
            tick = _tick(table, row)
            other = ticks.get(ref, tick)
            if tick.answer and not ref:
                raise UnreadableText("this row has lost its Ref, so its answer cannot be used.")
            if tick.answer and other.answer and tick.answer is not other.answer:
                raise UnreadableText("a copy of this row has the opposite answer. Delete one.")
        except UnreadableText as error:
            problems.append(Problem(table.place(row, "answer"), str(error), is_error=False))
            doubtful.add(ref)
            continue
        if ref:
            ticks[ref] = tick if tick.answer else other
    return {ref: tick for ref, tick in ticks.items() if ref not in doubtful}, problems


def _tick(table: Table, row: int) -> Tick:
    if fault := table.fault(row, "answer"):
        raise UnreadableText(fault)
    ticked = read_tick(table.text(row, "answer"))
    answer = None if ticked is None else Answer.YES if ticked else Answer.NO
    text = (table.text(row, key) for key in ("note", "reviewer"))
    return Tick(table.text(row, "criterion"), answer, *text)


def refs_in(table: Table | None) -> set[str]:
    return {table.text(row, "ref") for row in table.rows} if table else set()


def rows_of(
    agent: str, run: str, cases: Sequence[CaseResult], zone: tzinfo | None
) -> Iterator[Row]:
    """A row for each unanswered question of a run."""
    for case in cases:
        for trial in case.trials:
            for verdict in trial.verdicts:
                if not verdict.asked or verdict.overruled or not verdict.question:
                    continue
                facts = "\n".join(f"{name}: {value}" for name, value in verdict.facts.items())
                yield {
                    "case": case.id,
                    "criterion": fit(verdict.question, LONGEST_CELL),
                    "output": fit(transcript(trial.evidence, with_state=True), LONGEST_CELL),
                    "against": fit(facts, LONGEST_CELL) or None,
                    "input": fit("".join(trial.evidence.requests[:1]), LONGEST_CELL),
                    "reason": _reason(verdict),
                    "agent": agent,
                    "when": wall_clock(run, zone),
                    "ref": verdict.ref,
                }


def _reason(verdict: Verdict) -> str:
    if is_judged(verdict):
        return "A spot check of the judge."
    if verdict.by is By.JUDGE and verdict.gap is Gap.PERSON:
        return f"The judge was unsure. {verdict.evidence}"
    return verdict.evidence


def edits(
    table: Table | None,
    asked: Sequence[Row],
    statuses: Mapping[str, str],
    judge_said: Mapping[str, str],
) -> list[EditTable]:
    """Add the rows in `asked`, and keep `Status` true. A ref with no status is optional."""
    update: dict[int, Row] = {}
    for row in table.rows if table else ():
        assert table
        if ref := table.text(row, "ref"):
            wanted = {"status": statuses.get(ref, "optional"), "judge": judge_said.get(ref, "")}
            if any(table.text(row, key) != text for key, text in wanted.items()):
                update[row] = {key: text or None for key, text in wanted.items()}
    missing = {str(row["ref"]): row for row in asked}
    append = [{**row, "status": statuses.get(ref, "optional")} for ref, row in missing.items()]
    return REVIEW.edit(table, update, append, [_height(row) for row in append])


def _height(row: Row) -> int:
    return max(
        lines_needed(str(row[key] or ""), REVIEW.columns[key].width, _TALLEST_ROW)
        for key in ("criterion", "output", "against", "reason")
    )
