"""Lists of criteria as they are typed: the checklist, and the lines of a case's own cell."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from operator_evals.criteria.reading import read_pass_mark
from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.placeholders import name_of
from operator_evals.domain.text import excerpt
from operator_evals.domain.workbook import Grid
from operator_evals.golden.applies_when import check_condition
from operator_evals.golden.checklist_labels import senses
from operator_evals.golden.criteria_columns import (
    are_known_forms,
    are_sentences,
    first_lines,
    holds_criteria,
)
from operator_evals.golden.polarity import Sense, as_wanted, is_heading, sense_of_header
from operator_evals.golden.required_columns import required_rows
from operator_evals.golden.shape import overflow
from operator_evals.golden.tables import Table, find_table, tidy
from operator_evals.golden.values import meant

MOST_CRITERIA = 200

_COLUMNS = {
    "criterion": "Criterion, Criteria, Check, Checks, Checklist item, Pass rule, Rule, Rules, "
    "Requirement, Requirements, Question, Questions, Criterio, Criteri, Domanda, Critère, Critères",
    "required": "Required, Mandatory, Must pass, Obbligatorio, Richiesto, Obligatoire, Requis",
    "applies_when": "Applies when, Applies if, Only when, Only if, When, Condition, "
    "Si applica quando, Quando, S'applique quand, S'applique si, Quand",
    "pass_mark": "Pass mark",
}
_NARROWING = ("case", "cases", "case_id", "input", "applies_to", "status", "active", "enabled")
_ALWAYS = ("", "always", "all", "all_cases", "sempre", "toujours")
_REQUIRED = re.compile(r"[(\[](?:required|obbligatorio|obligatoire|requis)[)\]][.:]?", re.I)
_BULLET = re.compile(r"(?:[-*•–]|\d+[.)])\s")


@dataclass(frozen=True, slots=True)
class Line:
    """A criterion before any case's values are put into it."""

    text: str
    place: str
    required: bool = False
    applies_when: Line | None = None


@dataclass(frozen=True, slots=True)
class PassMark:
    needed: int
    total: int
    place: str


@dataclass(slots=True)
class Checklist:
    lines: list[Line] = field(default_factory=list)
    pass_mark: PassMark | None = None
    problems: list[Problem] = field(default_factory=list)

    def add(
        self,
        text: str,
        place: str,
        required: bool = False,
        applies_when: Line | None = None,
        sense: Sense = Sense.WANTED,
    ) -> None:
        """Take in one line: a criterion, perhaps marked `(required)`, or a pass mark."""
        sentence, markers = _REQUIRED.subn("", text)
        sentence = tidy(sentence)
        try:
            if mark := read_pass_mark(sentence):
                self._set_pass_mark(PassMark(*mark, place))
            elif sentence.endswith(":") or is_heading(sentence):
                # What follows `Must not:` would be read as its own opposite.
                raise UnreadableText(
                    f'"{excerpt(sentence)}" is a heading, but each criterion is read by itself. '
                    "Take it out, and make each one a whole sentence."
                )
            elif any(map(str.isalnum, sentence)):
                sentence = as_wanted(sentence, sense)
                self.lines.append(Line(sentence, place, required or markers > 0, applies_when))
        except UnreadableText as error:
            self.problems.append(Problem(place, str(error)))

    def add_pass_mark(self, score: str, place: str) -> None:
        """Take in a `4 of 5` whose label is in another cell."""
        self.add(f"Pass mark: {score}", place)

    def _set_pass_mark(self, mark: PassMark) -> None:
        first = self.pass_mark or mark
        if (first.needed, first.total) != (mark.needed, mark.total):
            raise UnreadableText(f"there is another pass mark in {first.place}. Keep only one.")
        self.pass_mark = first


def checklist_table(grid: Grid) -> Table | None:
    columns = {key: each.split(", ") for key, each in _COLUMNS.items()}
    return find_table(grid, columns, ["criterion"])


def read_checklist(grid: Grid) -> Checklist:
    """A table with a `Criterion` column, or a bare list."""
    table = checklist_table(grid)
    checklist = Checklist()
    if table is None:
        _read_list(grid, checklist)
    else:
        columns = _criteria_columns(table)
        checklist.problems += _doubts(table, columns)
        labels = senses(table, checklist.problems)
        for row in range(table.header_row):
            _take_pass_marks(grid, row, checklist)
        required, unclear = required_rows(table, columns)
        for row in table.rows:
            is_required = unclear.get(row) or row in required
            _read_row(table, row, columns, labels.get(row), is_required, checklist)
    if len(checklist.lines) > MOST_CRITERIA:
        fault = f"a checklist may have {MOST_CRITERIA} criteria, and this one goes on. Shorten it."
        return Checklist(problems=[Problem(checklist.lines[MOST_CRITERIA].place, fault)])
    return checklist


def _criteria_columns(table: Table) -> list[int]:
    """`Criterion`, and any other column that plainly holds criteria too."""

    def is_read(column: int, header: str) -> bool:
        if sense_of_header(header) is Sense.WANTED:
            return holds_criteria(table, column)
        # Prose under `Fail if` as a rule only explains the criterion beside it.
        return are_known_forms(first_lines(table, column))

    more = (column for column, header in table.others.items() if is_read(column, header))
    return [table.columns["criterion"], *more]


def _doubts(table: Table, read: Sequence[int]) -> Iterator[Problem]:
    """Warnings where the checklist may do more, or less, than its author thinks."""
    header = table.header_row
    for column, text in table.others.items():
        if name_of(text) in _NARROWING:
            fault = (
                f'"{text}" is not read: every criterion here applies to every case. Use Applies '
                "when, or a Criteria column beside the cases."
            )
            yield Problem(table.place_at(header, column), fault, is_error=False)
        is_alike = (
            column in table.rivals.get("criterion", ()) or sense_of_header(text) is not Sense.WANTED
        )
        if is_alike and column not in read and are_sentences(first_lines(table, column)):
            fault = (
                f'"{text}" is not read: the criteria are taken from "{table.headers[read[0]]}". '
                "If it holds more of them, give each a row there. If not, head it Notes."
            )
            yield Problem(table.place_at(header, column), fault, is_error=False)
    if len(table.headers) == 1 and header > 1 and table.text(header - 1, "criterion"):
        fault = "this is taken for the header. Any criteria above it are not read: move them below."
        yield Problem(table.place(header, "criterion"), fault, is_error=False)


def _take_pass_marks(grid: Grid, row: int, checklist: Checklist) -> set[int]:
    """Take in a pass mark in any cell of the row, or split over two; give the columns it fills."""
    taken: set[int] = set()
    for column, text in enumerate(map(tidy, grid.rows[row])):
        if name_of(text) == "pass_mark":
            checklist.add_pass_mark(tidy(grid.text(row, column + 1)), grid.place(row, column))
            taken |= {column, column + 1}
        elif "\n" not in text and any(map(str.isdigit, text)) and _is_pass_mark(text):
            checklist.add(text, grid.place(row, column))
            taken.add(column)
    return taken


def _is_pass_mark(text: str) -> bool:
    """True for a faulty one too, so that it is reported."""
    try:
        return read_pass_mark(text) is not None
    except UnreadableText:
        return True


def _read_row(
    table: Table,
    row: int,
    columns: Sequence[int],
    label: Sense | None,
    required: bool | Problem,
    checklist: Checklist,
) -> None:
    """`label` is what the row's other cells make of the criterion in the first of `columns`.

    An unclear `required` is no problem in a row that only holds a pass mark.
    """
    faults = [
        Problem(table.place_at(row, column), table.fault_at(row, column))
        for column in (*table.columns.values(), *columns[1:])
        if table.fault_at(row, column)
    ]
    if problems := faults or overflow(table, row):
        checklist.problems += problems
        return
    taken = _take_pass_marks(table.grid, row, checklist)
    if (score := table.text(row, "pass_mark")) and table.columns["pass_mark"] not in taken:
        checklist.add_pass_mark(score, table.place(row, "pass_mark"))
    filled = [at for at in columns if at not in taken and meant(table.text_at(row, at))]
    if taken and not filled:
        return
    condition = _condition(table, row, checklist)
    if isinstance(required, Problem):
        checklist.problems.append(required)
        required = False
    if not filled and (required or condition):
        fault = "this row has no criterion, so nothing is checked for it. Fill it in or clear it."
        checklist.problems.append(Problem(table.place(row, "criterion"), fault, is_error=False))
    for column in filled:
        sense = label if label and column == columns[0] else sense_of_header(table.headers[column])
        for sentence in _sentences(table.text_at(row, column)):
            checklist.add(sentence, table.place_at(row, column), required, condition, sense)


def _condition(table: Table, row: int, checklist: Checklist) -> Line | None:
    when, place = meant(table.text(row, "applies_when")), table.place(row, "applies_when")
    if name_of(when) in _ALWAYS:
        return None
    try:
        check_condition(when)
    except UnreadableText as error:
        checklist.problems.append(Problem(place, str(error)))
    return Line(when, place)


def _sentences(cell: str) -> list[str]:
    """A checklist's cell is one criterion, however it is wrapped, unless it is a bulleted list."""
    lines = [line for line in map(tidy, cell.split("\n")) if line]
    return lines if all(map(_BULLET.match, lines)) else [" ".join(lines)]


def _read_list(grid: Grid, checklist: Checklist) -> None:
    checklist.problems += [Problem(grid.place(*at), fault) for at, fault in grid.faults.items()]
    cells = list(_listed(grid, checklist))
    if cells and _is_title(cells[0][2], grid):
        del cells[0]
    beside = next((cell for cell in cells if cell[1] != cells[0][1]), None)
    if beside:
        fault = (
            "this checklist has several columns, and none is headed Criterion. Put Criterion over "
            "the sentences to check; Required and Applies when may stand beside it."
        )
        checklist.problems.append(Problem(grid.place(*cells[0][:2]), fault))
        return
    for row, column, text in cells:
        for sentence in _sentences(text):
            checklist.add(sentence, grid.place(row, column))


def _is_title(text: str, grid: Grid) -> bool:
    words = name_of(text).split("_")
    is_named = len(words) <= 4 and "checklist" in (words[0], words[-1]) and "a" not in words
    return is_named or name_of(text) == name_of(grid.tab)


def _listed(grid: Grid, checklist: Checklist) -> Iterator[tuple[int, int, str]]:
    """Each cell's row, column and text, less pass marks and the list's own numbers or bullets."""
    for row, cells in enumerate(grid.rows):
        taken = _take_pass_marks(grid, row, checklist)
        for column, text in enumerate(map(tidy, cells)):
            if column not in taken and any(map(str.isalpha, text)):
                yield row, column, text
