"""`Eval review`: a row for each answer that is asked of a person.

Rows are only ever added. Of a row that exists we change `Status` and `Judge said`, nothing else.
The `Ref` cell holds the verdict's ref, and then a seal of each cell that the answer is about.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo

from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.events import wall_clock
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import fingerprint, fit, letters_and_digits
from operator_evals.domain.verdicts import Answer, By, Gap, Tick, Verdict
from operator_evals.domain.workbook import Column, EditTable, Look
from operator_evals.golden.tables import Table
from operator_evals.golden.ticks import read_answer
from operator_evals.review import OTHERWISE, is_judged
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
        "input": Column("Input", 48, Look.WRAPPED),
        "note": Column("Note", 26, Look.WRAPPED),
        "reviewer": Column("Reviewer", 14),
        "reason": Column("Why it is here", 26, Look.WRAPPED),
        "judge": Column("Judge said", 13),
        "agent": Column("Agent", 18),
        "when": Column("When", 17, Look.TIME),
        "ref": Column("Ref", 29),
    },
    needs=("ref", "answer"),
)
_TALLEST_ROW = 26
_NO_REF = "this row has lost its Ref, so its answer cannot be used. Put the Ref back."
_ALTERED = (
    "this row's Case, Criterion or Output does not go with its Ref, so its answer cannot be used. "
    "Undo the edit or the sorting of only some columns, or delete the row to be asked again."
)
_ALWAYS_APPLIES = 'N/A is only for a criterion that says "Only if". Type YES or NO.'
_CHECKBOX = "FALSE is also what an untouched checkbox holds. Type NO, or add a note or your name."
_NOT_APPLICABLE = re.compile(
    r"(?i)(?:n ?[/.]? ?a|not applicable|does not apply|non applicab(?:i?le))\.?"
)
_SEALED = ("case", "criterion", "output")


def read_ticks(table: Table | None) -> tuple[dict[str, Tick], list[Problem]]:
    """Each row's tick by ref. One that is blank, or that cannot be understood, has no answer.

    A row that no longer shows what was asked says nothing of its ref, and is left out.
    """
    if table is None:
        return {}, []
    ticks: dict[str, Tick] = {}
    problems: list[Problem] = []
    doubtful: set[str] = set()
    for row in table.rows:
        ref = _ref(table, row)
        is_intact = bool(ref) and _is_intact(table, row)
        blank = Tick(table.text(row, "criterion"))
        other = ticks.setdefault(ref, blank) if is_intact else blank
        try:
            if (answer := _answer(table, row)) is None:
                continue
            if not is_intact:
                raise UnreadableText(_ALTERED if ref else _NO_REF)
            if other.answer not in (None, answer):
                raise UnreadableText("a copy of this row has the opposite answer. Delete one.")
            said = (table.text(row, key) for key in ("note", "reviewer"))
            ticks[ref] = Tick(blank.criterion, answer, *said)
        except UnreadableText as error:
            problems.append(Problem(table.place(row, "answer"), str(error), is_error=False))
            if is_intact:
                doubtful.add(ref)
    return ticks | {ref: Tick(ticks[ref].criterion) for ref in doubtful}, problems


def _answer(table: Table, row: int) -> Answer | None:
    if fault := table.fault(row, "answer"):
        raise UnreadableText(fault)
    is_signed = table.text(row, "note") or table.text(row, "reviewer")
    if table.text(row, "answer") == "FALSE" and not is_signed:
        raise UnreadableText(_CHECKBOX)
    if _NOT_APPLICABLE.fullmatch(table.text(row, "answer")):
        if not table.text(row, "criterion").endswith(OTHERWISE):
            raise UnreadableText(_ALWAYS_APPLIES)
        return Answer.NOT_APPLICABLE
    return read_answer(table.text(row, "answer"))


def _ref(table: Table, row: int) -> str:
    return table.text(row, "ref").partition("-")[0]


def _seal(text: str) -> str:
    """Of the letters and digits alone, since a sheet may keep the rest in its own way."""
    return fingerprint(letters_and_digits(text), length=3)


def _is_intact(table: Table, row: int) -> bool:
    """Sorting only some of the columns parts an answer from its ref. The seals tell."""
    texts = (table.text(row, key) for key in _SEALED)
    seals = table.text(row, "ref").split("-")[1:]
    return len(seals) == len(_SEALED) and all(
        not text or _seal(text) == seal for text, seal in zip(texts, seals, strict=True)
    )


def refs_in(table: Table | None) -> set[str]:
    return {_ref(table, row) for row in table.rows} if table else set()


def rows_of(
    agent: str, run: str, cases: Iterable[CaseResult], zone: tzinfo | None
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
    update = _marks(table, statuses, judge_said) if table else {}
    missing = {str(row["ref"]): row for row in asked}
    append = [
        {**row, "status": statuses.get(ref, "optional"), "ref": _sealed(row)}
        for ref, row in missing.items()
    ]
    questions = [str(row["criterion"]) for row in append]
    questions += [table.text(row, "criterion") for row in table.rows] if table else []
    return _layout_for(questions).edit(table, update, append, [_height(row) for row in append])


def _marks(
    table: Table, statuses: Mapping[str, str], judge_said: Mapping[str, str]
) -> dict[int, Row]:
    """`Status` and `Judge said`, for the rows in which either is out of date."""
    update: dict[int, Row] = {}
    for row in table.rows:
        if ref := _ref(table, row):
            wanted = {"status": statuses.get(ref, "optional"), "judge": judge_said.get(ref, "")}
            if any(table.text(row, key) != text for key, text in wanted.items()):
                update[row] = {key: text or None for key, text in wanted.items()}
    return update


def _layout_for(questions: Sequence[str]) -> Layout:
    """A dropdown serves its whole column, so it offers N/A only if some row can take that."""
    if not any(question.endswith(OTHERWISE) for question in questions):
        return REVIEW
    answer = replace(REVIEW.columns["answer"], choices=("YES", "NO", "N/A"))
    return replace(REVIEW, columns={**REVIEW.columns, "answer": answer})


def _sealed(row: Row) -> str:
    return "-".join([str(row["ref"]), *(_seal(str(row[key])) for key in _SEALED)])


def _height(row: Row) -> int:
    return max(
        lines_needed(str(row[key] or ""), REVIEW.columns[key].width, _TALLEST_ROW)
        for key in ("criterion", "output", "against", "input", "reason")
    )
