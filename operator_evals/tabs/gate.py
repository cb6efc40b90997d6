"""`Eval gate`: each agent's last gate, as a decision, its conditions and its cases.

A row is known by its `Ref`, which starts with the gate's id. So a tick covers one gate run, and
until the agent's next gate no row is moved and no `Answer`, `Reviewer` or `Note` is written.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo

from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.events import wall_clock
from operator_evals.domain.gate import Change, Decision, Pair, Terms, Ticks
from operator_evals.domain.text import excerpt, fingerprint
from operator_evals.domain.verdicts import Answer, By, Result, Tick
from operator_evals.domain.workbook import Column, EditTable, Look
from operator_evals.gate.deciding import in_a_sentence, with_cases
from operator_evals.golden.tables import Table, tidy
from operator_evals.golden.ticks import read_answer
from operator_evals.golden.values import meant
from operator_evals.tabs.layout import Layout, Row, lines_needed

GATE = Layout(
    "Eval gate",
    {
        "part": Column("Part", 12),
        "what": Column("Condition or case", 44, Look.WRAPPED),
        "current": Column("Current", 13, Look.RESULT),
        "result": Column("Candidate", 13, Look.RESULT),
        "why": Column("Why", 60, Look.WRAPPED),
        "answer": Column("Answer", 10, Look.RESULT, choices=("YES", "NO")),
        "reviewer": Column("Reviewer", 14),
        "note": Column("Note", 30, Look.WRAPPED),
        "ref": Column("Ref", 12),
    },
    needs=("ref", "answer"),
)
_TALLEST_ROW = 8
_REF = re.compile(r"(\S+) (decision|condition (\d{1,6})|case (\w+)((?: \d{1,6})*))")


def _case_key(case_id: str) -> str:
    return fingerprint(case_id, length=16)


def _rows_of(table: Table, gates: Collection[str]) -> Iterator[tuple[int, re.Match[str]]]:
    for row in table.rows:
        if (ref := _REF.fullmatch(table.text(row, "ref"))) and ref[1] in gates:
            yield row, ref


def read_terms(table: Table | None, gate: str, case_ids: Iterable[str]) -> Terms:
    """The terms as the tab shows them. Only their seal can tell whether they are the true ones."""
    if table is None:
        return Terms()
    ids = {_case_key(case): case for case in case_ids}
    conditions: dict[int, str] = {}
    actions = {}
    for row, ref in _rows_of(table, [gate]):
        if ref[3]:
            conditions[int(ref[3])] = table.text(row, "what")
        elif ref[4] in ids and ref[5]:
            actions[ids[ref[4]]] = tuple(map(int, ref[5].split()))
    return Terms(tuple(text for _, text in sorted(conditions.items())), actions)


def read_ticks(
    table: Table | None, gate: str, case_ids: Iterable[str]
) -> tuple[Ticks, list[Problem]]:
    """An unclear answer counts as none. Of two copies of a row, a NO stands."""
    if table is None:
        return Ticks(), []
    ids = {_case_key(case): case for case in case_ids}
    ticks: dict[int | str, Tick] = {}
    problems = []
    for row, ref in _rows_of(table, [gate]):
        try:
            answer = read_answer(table.text(row, "answer"))
        except UnreadableText as error:
            problems.append(Problem(table.place(row, "answer"), str(error), is_error=False))
            continue
        note = "" if table.fault(row, "note") else meant(table.text(row, "note"))
        key = int(ref[3]) - 1 if ref[3] else ids.get(ref[4], "")
        if (answer or note) and (key not in ticks or ticks[key].answer is not Answer.NO):
            ticks[key] = Tick(table.text(row, "what"), answer, note, table.text(row, "reviewer"))
    conditions = {key: tick for key, tick in ticks.items() if isinstance(key, int)}
    cases = {key: tick for key, tick in ticks.items() if isinstance(key, str)}
    return Ticks(conditions, cases), problems


def rows_for(gate: Decision, zone: tzinfo | None) -> Iterator[dict[str, str]]:
    when = f"{wall_clock(gate.id, zone):%Y-%m-%d %H:%M}"
    yield {
        "part": "DECISION",
        "what": f"Current: {gate.agent}\nCandidate: {gate.candidate}\nRun on {when}",
        "result": str(gate.result),
        "why": in_a_sentence(gate),
        "ref": f"{gate.id} decision",
    }
    for number, ruling in enumerate(gate.rulings, 1):
        yield {
            "part": "condition" if ruling.by is By.CODE else "to confirm",
            "what": ruling.text,
            "result": str(ruling.result),
            "why": with_cases(ruling),
            "ref": f"{gate.id} condition {number}",
        }
    for pair in gate.pairs:
        actions = "".join(f" {at}" for at in gate.terms.actions.get(pair.id, ()))
        yield {
            "part": str(pair.change),
            "what": excerpt(pair.id, 200),
            "current": str(pair.current.result),
            "result": str(pair.candidate.result),
            "why": reason_of(pair),
            "ref": f"{gate.id} case {_case_key(pair.id)}{actions}",
        }


def reason_of(pair: Pair) -> str:
    is_about_current = pair.change is Change.MENDED or (
        pair.change is Change.UNKNOWN and pair.candidate.result is Result.FAIL
    )
    why = f"The current agent: {pair.current.why}" if is_about_current else pair.candidate.why
    return excerpt(why.replace("\n", " · "), 300)


def edits(
    table: Table | None, wanted: Sequence[Mapping[str, str]], superseded: Collection[str]
) -> list[EditTable]:
    """Show these rows, in the place of the superseded gates' where those are in the tab."""
    by_ref = {row["ref"]: row for row in wanted}
    missing = dict(by_ref)
    update: dict[int, Row] = {}
    blank: Row = dict.fromkeys(GATE.columns)
    free: list[int] = []
    if table:
        for at in table.rows:
            if row := by_ref.get(table.text(at, "ref")):
                missing.pop(row["ref"], None)
                if any(table.text(at, key) != tidy(text) for key, text in row.items()):
                    update[at] = row
        old = [at for at, _ in _rows_of(table, superseded)]
        update |= dict.fromkeys(old, blank)
        free = sorted([*old, *_gaps(table)])
    new: list[Row] = [{**blank, **row} for row in missing.values()]
    update.update(zip(free, new, strict=False))
    append = new[len(free) :]
    found = GATE.edit(table, update, append, list(map(_height, append)))
    heights = {at: lines for edit in found for at, lines in edit.row_height.items()}
    heights |= {at: _height(row) for at, row in update.items()}
    # A row of one line is given no height, so that it can grow with a person's note.
    tall = {at: lines for at, lines in heights.items() if lines > 1}
    return [replace(edit, row_height=tall) for edit in found]


def _height(row: Row) -> int:
    return max(
        lines_needed(str(row[key] or ""), GATE.columns[key].width, _TALLEST_ROW)
        for key in ("what", "why")
    )


def _gaps(table: Table) -> list[int]:
    """The blank rows that an earlier, longer gate left above another agent's."""
    if not table.rows:
        return []
    return sorted(set(range(table.header_row + 1, table.rows[-1])) - set(table.rows))
