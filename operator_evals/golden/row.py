"""Reading one case's cells, so that whatever is wrong is put down to the right one."""

from collections.abc import Callable

from operator_evals.domain.cases import Written
from operator_evals.domain.errors import Problem, UnreadableText
from operator_evals.domain.placeholders import EmptyPlaceholder, name_of
from operator_evals.domain.workbook import column_letters
from operator_evals.golden.columns import Layout
from operator_evals.golden.entries import Entry
from operator_evals.golden.values import meant


class Row:
    """`values` are all that a criterion may mention, and `variables` those safe for the agent.

    A cell with a fault has no value, so that nothing can use it unnoticed.
    """

    def __init__(self, entry: Entry, layout: Layout) -> None:
        self.entry = entry
        self.layout = layout
        self.problems: list[Problem] = []
        self.faults = self._faults() if layout.table.grid.faults else {}
        self.values = {
            name: "" if column in self.faults or name in layout.twins else entry.cells[column]
            for name, column in layout.names.items()
        }
        self.values["input"] = entry.input
        if "input" in entry.columns and not layout.source.input:
            self.values[name_of(layout.headers[entry.columns["input"]])] = entry.input
        if entry.scenario:
            self.values["scenario"] = entry.scenario

    @property
    def variables(self) -> dict[str, str]:
        variables = {name: self.values[name] for name in self.layout.sendable}
        variables.update(input=self.entry.input, id=self.entry.id)
        return variables

    def text(self, key: str) -> str:
        """The text in a column that the run uses, so that a fault there is an error."""
        column = self.entry.columns.get(key)
        return "" if column is None else self.text_at(column)

    def text_at(self, column: int) -> str:
        if column in self.faults:
            self.problems.append(self.faults[column])
            return ""
        return self.entry.cells[column]

    def meant(self, key: str) -> str:
        return meant(self.text(key))

    def written(self, key: str) -> Written:
        text = self.meant(key)
        return Written(text, self.place(key)) if text else Written()

    def read[T](self, key: str, reader: Callable[[str], T], otherwise: T) -> T:
        """The cell's meaning; `otherwise` where it is blank, or after noting that it is wrong."""
        text = self.meant(key)
        try:
            return reader(text) if text else otherwise
        except UnreadableText as error:
            self.blame(error, self.place(key))
            return otherwise

    def place(self, key: str) -> str:
        return self.layout.table.place(self.entry.row, key)

    def place_at(self, column: int) -> str:
        return self.layout.table.place_at(self.entry.row, column)

    def warn(self, place: str, text: str) -> None:
        self.problems.append(Problem(place, text, is_error=False))

    def blame(self, error: UnreadableText, place: str) -> None:
        """Note an error in the text at `place` or, for an empty placeholder, in the empty cell."""
        column = self.layout.names.get(error.name) if isinstance(error, EmptyPlaceholder) else None
        if not isinstance(error, EmptyPlaceholder) or column is None:
            self.problems.append(Problem(place, str(error)))
        elif error.name in self.layout.twins:
            other = column_letters(self.layout.twins[error.name])
            fault = f"{{{{{error.name}}}}} could be this column or column {other}. Rename one."
            self.problems.append(Problem(self.layout.header_place(column), fault))
        else:
            empty = Problem(self.place_at(column), str(error))
            self.problems.append(self.faults.get(column, empty))

    def _faults(self) -> dict[int, Problem]:
        table = self.layout.table
        return {
            column: Problem(table.place_at(row, column), fault)
            for row in self.entry.rows
            for column in self.entry.cells
            if (fault := table.fault_at(row, column))
        }
