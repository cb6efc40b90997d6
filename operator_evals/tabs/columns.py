"""The four columns beside the cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from operator_evals.domain.placeholders import name_of
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.text import fit
from operator_evals.domain.verdicts import Result
from operator_evals.domain.workbook import Column, EditTable, Grid, Look, Value
from operator_evals.golden.locating import Located
from operator_evals.tabs.layout import LONGEST_CELL, lines_needed
from operator_evals.tabs.transcript import transcript

COLUMNS = (
    Column("Eval result", 13, Look.RESULT),
    Column("Eval why", 44, Look.WRAPPED),
    Column("Eval output", 60, Look.WRAPPED),
    Column("Eval checked", 17, Look.TIME),
)
_OUR_LINES = 6
_THEIR_LINES = 12
_GUESSED_WIDTH = 44
_CHANGED = "This row has changed since it was run. "


@dataclass(frozen=True, slots=True)
class Beside:
    """What stands beside one case. `output` is None where only another machine has it."""

    result: str
    why: str
    output: str | None
    checked: datetime | str
    version: str = ""

    @classmethod
    def of(cls, case: CaseResult, checked: datetime) -> Beside:
        evidence = case.telling_trial.evidence
        output = fit(transcript(evidence), LONGEST_CELL) if evidence.turns else None
        return cls(str(case.result), fit(case.why, LONGEST_CELL), output, checked, case.version)

    @property
    def values(self) -> tuple[Value, ...]:
        return self.result or None, self.why or None, self.output or None, self.checked or None


_BLANK = Beside("", "", "", "")


class ResultColumns:
    """Brings the columns into line with the current results, however the rows have moved.

    One is used for a whole write, and remembers what first stood beside each case. If someone
    sorts the sheet between our reading and our writing, the next pass puts that back.
    """

    def __init__(self, suffix: str, results: Mapping[str, Beside], *, is_log: bool) -> None:
        self._columns = [replace(column, header=column.header + suffix) for column in COLUMNS]
        self._results = results
        self._is_log = is_log
        self._first_seen: dict[str, Beside] | None = None

    def edits(self, tab: str, grid: Grid, found: Located) -> list[EditTable]:
        place = self._place(found)

        def shown(row: int) -> Beside:
            result, why, output, checked = (grid.text(row, column) for column in place)
            return Beside(result, why, output, checked)

        if self._first_seen is None:
            self._first_seen = {case: shown(row) for case, row in found.rows.items()}
        # A write that was refused or cut short leaves rows as they first were.
        untouched = {r for case, r in found.rows.items() if shown(r) == self._first_seen.get(case)}
        wanted = {
            row: _BLANK
            for row in range(found.header_row + 1, len(grid.rows))
            if grid.text(row, place[0]) in Result.__members__
        }
        results = self._results if self._is_log else _renumbered(self._results, found.versions)
        for case, row in found.rows.items():
            before = self._first_seen.get(case, _BLANK)
            wanted[row] = self._wanted(results.get(case), found.versions[case], before)
        changed = {
            row: new
            for row, new in sorted(wanted.items())
            if not (_same if row in untouched else _alike)(shown(row), new)
        }
        if not changed:
            return []
        return [
            EditTable(
                tab,
                dict(zip(place, self._columns, strict=True)),
                found.header_row,
                {row: dict(zip(place, new.values, strict=True)) for row, new in changed.items()},
                row_height=_heights(grid, changed, place),
            )
        ]

    def _place(self, found: Located) -> list[int]:
        existing = {name_of(header): column for header, column in found.ours.items()}
        free = iter(range(found.free_column, found.free_column + len(self._columns)))
        names = (name_of(column.header) for column in self._columns)
        return [existing[name] if name in existing else next(free) for name in names]

    def _wanted(self, beside: Beside | None, version: str, before: Beside) -> Beside:
        if beside is None:
            return before
        if beside.result and beside.version != version:
            if self._is_log:
                return _BLANK
            beside = replace(beside, why=_CHANGED + beside.why)
        if beside.output is not None:
            return beside
        return before if before.result == beside.result else replace(beside, output=before.output)


def _renumbered(results: Mapping[str, Beside], versions: Mapping[str, str]) -> dict[str, Beside]:
    """The results by today's IDs. One whose input is now under another ID goes with its input."""
    displaced = {
        each.version: each for case, each in results.items() if versions.get(case) != each.version
    }
    unmatched = {
        case: version
        for case, version in versions.items()
        if case not in results or results[case].version != version
    }
    moved = {
        case: displaced[version] for case, version in unmatched.items() if version in displaced
    }
    arrived = {each.version for each in moved.values()}
    left = {c: _BLANK for c in unmatched if c in results and results[c].version in arrived}
    return {**results, **left, **moved}


def _same(shown: Beside, wanted: Beside) -> bool:
    checked = str(wanted.checked).startswith(str(shown.checked))
    return checked and shown.values[:3] == wanted.values[:3] and _alike(shown, wanted)


def _alike(shown: Beside, wanted: Beside) -> bool:
    """Enough to check a write: a sheet may show spaces, odd characters and dates its own way."""
    return (
        shown.result == wanted.result
        and bool(shown.checked) == bool(wanted.checked)
        and _begin_alike(shown.why, wanted.why)
        and _begin_alike(shown.output or "", wanted.output or "")
    )


def _begin_alike(one: str, other: str) -> bool:
    return one == other or _letters(one) == _letters(other)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text[:1000]))[:200]


def _heights(grid: Grid, changed: Mapping[int, Beside], ours: Sequence[int]) -> dict[int, int]:
    """Room for the start of our text, and for the person's own, whose width we do not know."""
    heights = {}
    for row, beside in changed.items():
        texts = zip((beside.why, beside.output or ""), COLUMNS[1:], strict=False)
        lines = [lines_needed(text, column.width, _OUR_LINES) for text, column in texts]
        theirs = (text for at, text in enumerate(grid.rows[row]) if at not in ours)
        lines += (lines_needed(text, _GUESSED_WIDTH, _THEIR_LINES) for text in theirs)
        if beside.result and max(lines) > 1:
            heights[row] = max(lines)
    return heights
