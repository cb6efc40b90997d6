from dataclasses import dataclass, field, replace

import pytest

from operator_evals.domain.workbook import Grid
from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.source import Source


@dataclass
class Book:
    """A snapshot in memory, which notes what was announced and what was then read."""

    grids: dict
    linked_tab: str | None = None
    book: str = "book.xlsx"
    announced: list = field(default_factory=list)
    asked: list = field(default_factory=list)

    @property
    def tabs(self):
        return list(self.grids)

    def prefetch(self, tabs):
        self.announced.append(dict(tabs))

    def grid(self, tab, first_rows=None):
        self.asked.append((tab, first_rows))
        return self.grids[tab]


def _grid(*lines, tab="Cases", **rest):
    rows = [line.split("|") if isinstance(line, str) else line for line in lines]
    return Grid("book.xlsx", tab, rows, **rest)


def _book(tabs, **rest):
    return Book({tab: _grid(*lines, tab=tab) for tab, lines in tabs.items()}, **rest)


def _read(
    *lines, checklist=("Under 500 words",), faults=None, merges=(), formulas=(), csv=False, **source
):
    book = _book({"Cases": lines, "Checklist": checklist})
    cases = replace(book.grids["Cases"], faults=faults or {}, merges=merges, formulas=set(formulas))
    book.grids["Cases"] = replace(cases, tab="") if csv else cases
    return read_golden_set(book, Source(**source))


def _said(golden, *, errors=True):
    found = (problem for problem in golden.problems if problem.is_error == errors)
    return {problem.place.removeprefix("book.xlsx, "): problem.text for problem in found}


@pytest.fixture(scope="session")
def grid():
    """Makes a grid from lines such as `ID|Input`."""
    return _grid


@pytest.fixture(scope="session")
def book():
    return _book


@pytest.fixture(scope="session")
def read():
    """Reads such lines as the Cases tab, beside a checklist of one criterion."""
    return _read


@pytest.fixture(scope="session")
def errors():
    """A golden set's errors, by cell."""
    return _said


@pytest.fixture(scope="session")
def warnings():
    return lambda golden: _said(golden, errors=False)
