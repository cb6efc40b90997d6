"""All that a case is graded on: the checklist, its own criteria, `Expected` and the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from operator_evals.criteria.action_checks import CallsOnly, Permission
from operator_evals.criteria.reading import read_allowed_actions, read_criterion
from operator_evals.criteria.tool_names import ANY_TOOL
from operator_evals.domain.cases import Criterion, Status
from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.placeholders import EmptyPlaceholder, name_of, names_in, value_of
from operator_evals.domain.text import count
from operator_evals.golden.checklist import MOST_CRITERIA, Checklist, Line, PassMark
from operator_evals.golden.columns import Layout
from operator_evals.golden.criteria_columns import holds_criteria
from operator_evals.golden.other_tools import (
    expected_criterion,
    read_expected_calls,
    read_expected_tools,
)
from operator_evals.golden.polarity import sense_of_header
from operator_evals.golden.promptfoo import read_assertion
from operator_evals.golden.row import Row
from operator_evals.golden.spelling import Spelling
from operator_evals.golden.values import meant


class Grading:
    """Gives each row its criteria. `problems` are the checklist's own, each of them once.

    `columns` are those that a case's own criteria are read from.
    """

    def __init__(self, checklist: Checklist, layout: Layout, spelling: Spelling) -> None:
        self.columns = sorted([*layout.criteria, *_more_criteria(layout, checklist)])
        self._checked = spelling.checked
        self.problems = list(checklist.problems)
        self._pass_mark = checklist.pass_mark
        self._headers = {"input": "Input"}
        self._headers.update({name: layout.headers[at] for name, at in layout.names.items()})
        self._blamed: set[str] = set()
        self._shared = [each for line in checklist.lines if (each := self._prepare(line))]
        self._counts: set[int] = {
            len(checklist.lines),
            sum(not line.required for line in checklist.lines),
        }

    def criteria(self, row: Row, expected: str) -> tuple[tuple[Criterion, ...], int]:
        """The row's criteria, and how many NOs its pass mark forgives."""
        own = self._own(row)
        shared = [self._from_checklist(each, row) for each in self._shared]
        typed = [self._from_row(line, row) for line in own.lines]
        added = [each for each in self._added(row, expected) if each and not _allows_all(each)]
        criteria = _distinct(each for each in (*shared, *typed, *added) if each)
        mark = own.pass_mark or self._pass_mark
        if mark is None:
            return criteria, 0
        if own.pass_mark:
            totals = {len(shared) + len(typed), len(criteria)}
            if typed and mark.total in {len(typed), len(typed) + len(added)} - totals:
                return self._marked_apart(mark, shared, [*typed, *added], row)
            row.problems += _miscount(mark, len(criteria), totals)
        else:
            self._counts |= {len(shared) + len(typed), len(criteria)}
        return criteria, mark.total - mark.needed

    def miscount(self) -> list[Problem]:
        """A warning if, with every row read, the checklist's pass mark has fitted none of them."""
        if self._pass_mark is None or self.problems:
            return []
        return _miscount(self._pass_mark, len(self._shared), self._counts)

    def _marked_apart(
        self,
        mark: PassMark,
        shared: Sequence[Criterion | None],
        own: Sequence[Criterion | None],
        row: Row,
    ) -> tuple[tuple[Criterion, ...], int]:
        """A case's pass mark that counts only its own lines says nothing of the checklist's."""
        theirs = self._pass_mark
        misses, their_misses = (
            mark.total - mark.needed,
            theirs.total - theirs.needed if theirs else 0,
        )
        if misses and theirs and their_misses:
            total = len(shared) + len(own)
            fault = (
                f"this pass mark counts only the case's own criteria, and the checklist has "
                f"another in {theirs.place}. A case can have only one. Count them all, as in "
                f'"Pass mark: {total - misses} of {total}", or take this one out.'
            )
            row.problems.append(Problem(mark.place, fault))
        elif misses:
            shared = [each and replace(each, required=True) for each in shared]
        elif their_misses:
            own = [each and replace(each, required=True) for each in own]
        return _distinct(each for each in (*shared, *own) if each), misses or their_misses

    def _prepare(self, line: Line) -> Criterion | Line | None:
        """A line that mentions no column is the same for every case, so it is read only once."""
        parts = [line, line.applies_when] if line.applies_when else [line]
        before, fixed = len(self.problems), []
        for part in parts:
            try:
                for name in names_in(part.text):
                    value_of(name, self._headers)
                if not names_in(part.text):
                    # Each column stands in for its own value, to see which ones are mentioned.
                    read = read_criterion(part.text, self._headers, self._headers)
                    fixed.append(self._checked(read))
            except UnreadableText as error:
                self.problems.append(Problem(part.place, str(error)))
        if len(self.problems) > before:
            return None
        if len(fixed) < len(parts) or any(each.facts for each in fixed):
            return line
        criterion, when = fixed[0], fixed[1] if line.applies_when else None
        return replace(criterion, required=line.required or criterion.required, applies_when=when)

    def _from_checklist(self, line: Criterion | Line, row: Row) -> Criterion | None:
        if isinstance(line, Criterion):
            return line
        try:
            criterion = self._read(line, row)
        except EmptyPlaceholder as error:
            row.blame(error, line.place)
            return None
        except UnreadableText as error:
            if line.place not in self._blamed and row.entry.status is Status.ACTIVE:
                self._blamed.add(line.place)
                fault = f"with the values of row {row.entry.row + 1}, {error}"
                self.problems.append(Problem(line.place, fault))
            return None
        when = line.applies_when and self._from_checklist(line.applies_when, row)
        return replace(criterion, applies_when=when) if when else criterion

    def _from_row(self, line: Line, row: Row) -> Criterion | None:
        try:
            return self._read(line, row)
        except UnreadableText as error:
            row.blame(error, line.place)
            return None

    def _read(self, line: Line, row: Row) -> Criterion:
        criterion = read_criterion(line.text, row.values, self._headers, required=line.required)
        if row.faults:
            # A column that is mentioned in plain words would otherwise just look empty.
            names = row.layout.names
            broken = {name: "?" for name in names if names[name] in row.faults}
            facts = read_criterion(line.text, {**row.values, **broken}, {}).facts
            row.problems += [row.faults[names[name]] for name in broken if name in facts]
        return self._checked(criterion)

    def _own(self, row: Row) -> Checklist:
        own, table = Checklist(), row.layout.table
        for column in self.columns:
            for at in row.entry.rows if meant(row.text_at(column)) else ():
                place = table.place_at(at, column)
                for text in filter(None, table.text_at(at, column).split("\n")):
                    own.add(text, place, sense=sense_of_header(table.headers[column]))
        if mark := row.meant("pass_mark"):
            own.add_pass_mark(mark, row.place("pass_mark"))
        row.problems += own.problems
        if len(own.lines) > MOST_CRITERIA:
            fault = f"a case may have {MOST_CRITERIA} criteria, and this has more. Shorten it."
            row.problems.append(Problem(own.lines[0].place, fault))
            return Checklist()
        return own

    def _added(self, row: Row, expected: str) -> Iterator[Criterion | None]:
        """The criteria that columns other than `Criteria` stand for."""
        if row.meant("test_method"):
            yield row.read("test_method", lambda text: expected_criterion(expected, text), None)
        elif expected:
            yield expected_criterion(expected)
        yield from self._actions(
            row, "allowed_actions", lambda text: [read_allowed_actions(text, row.values)]
        )
        yield from self._actions(row, "expected_tools", read_expected_tools)
        yield from self._actions(row, "expected_calls", read_expected_calls)
        for column in row.layout.assertions:
            try:
                if cell := row.text_at(column):
                    yield read_assertion(cell, row.values, self._headers)
            except UnreadableText as error:
                row.blame(error, row.place_at(column))

    def _actions(
        self, row: Row, key: str, read: Callable[[str], Iterable[Criterion]]
    ) -> list[Criterion]:
        return row.read(key, lambda text: list(map(self._checked, read(text))), [])


def _more_criteria(layout: Layout, checklist: Checklist) -> Iterator[int]:
    """Columns such as `Extra checks`. One that fills a placeholder is only a value."""
    parts = (part for line in checklist.lines for part in (line, line.applies_when) if part)
    in_checklist = {name for part in parts for name in names_in(part.text)}
    for column, header in layout.headers.items():
        is_free = column not in layout.grading and name_of(header) not in in_checklist
        if is_free and holds_criteria(layout.table, column) and not layout.uses(column):
            yield column


def _allows_all(criterion: Criterion) -> bool:
    """Nothing can break `Allowed actions: all`, so it must not be what a case passes on."""
    check = criterion.check
    permissions = check.permissions if isinstance(check, CallsOnly) else ()
    return bool(permissions) and all(each == Permission(ANY_TOOL) for each in permissions)


def _distinct(criteria: Iterable[Criterion]) -> tuple[Criterion, ...]:
    """A sentence that is in both the checklist and the case must not count as two misses."""
    kept: dict[tuple[str, str], Criterion] = {}
    for criterion in criteria:
        key = (criterion.text, criterion.applies_when.text if criterion.applies_when else "")
        if key not in kept or criterion.required:
            kept[key] = criterion
    return tuple(kept.values())


def _miscount(mark: PassMark, criteria: int, plausible: set[int]) -> list[Problem]:
    if mark.total in plausible:
        return []
    misses = count(mark.total - mark.needed, "miss", "misses")
    fault = (
        f"the pass mark is {mark.needed} of {mark.total}, but it stands for "
        f"{count(criteria, 'criterion', 'criteria')}. It is taken to allow {misses}. "
        "Bring its numbers up to date."
    )
    return [Problem(mark.place, fault, is_error=False)]
