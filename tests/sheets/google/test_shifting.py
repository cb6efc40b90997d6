"""A person changes the sheet between our last read and our write, or a long write is cut short."""

import pytest

from operator_evals.domain.errors import WorkbookBusy
from operator_evals.sheets.google import batches, tables
from operator_evals.workflows.books.write_back import write_back
from operator_evals.workflows.project import Project

CASES = [["Input", "Owner"], ["a good", "Ops"], ["b bad", "Sales"]]
CHECKLIST = [["Criterion"], ['Includes "good"']]


@pytest.fixture
def book(google_book, operator, agent_server):
    google_book.agent = agent_server()
    google_book.fill({"Cases": CASES, "Checklist": CHECKLIST})
    operator.settings(
        google_book.settings, sheet=google_book.sheet, url=google_book.agent.url, pause_after=9
    )
    return google_book


def just_before_results_are_written(book, act):
    """The act is done once, before the first batch that carries any cell."""

    def watch():
        if any("updateCells" in request for request in book.server.calls[-1].body["requests"]):
            act()
        else:
            book.server.before("write", watch)

    book.server.before("write", watch)


def columns(book, tab, header=0):
    names, *rows = book.rows(tab)[header:]
    cells = [[*row, *[""] * len(names)] for row in rows]
    return {name: [row[at] for row in cells] for at, name in enumerate(names)}


SHIFTS = {
    "column inserted": lambda tab: tab.insert_column(0, ["New", "n1", "n2"]),
    "column deleted": lambda tab: tab.delete_column(1),
    "column moved": lambda tab: tab.move_column(1, 4),
    "our columns deleted": lambda tab: [tab.delete_column(2) for _ in range(4)],
    "title inserted": lambda tab: tab.insert(0, ["Golden set"]),
}


@pytest.mark.parametrize(
    ("shift", "has_run"),
    [*((shift, True) for shift in SHIFTS), ("column inserted", False), ("title inserted", False)],
)
def test_a_shift_overwrites_nothing(operator, book, shift, has_run):
    tab, header = book["Cases"], int(shift == "title inserted")
    if has_run:
        operator("run", code=1)
        tab.insert_column(6, ["Notes", "=A2", 7])
        book.agent.script = lambda call: call.json["input"] + "!"
    theirs = {}

    def act():
        SHIFTS[shift](tab)
        theirs.update(columns(book, "Cases", header))

    just_before_results_are_written(book, act)
    operator("run", code=1)
    now = columns(book, "Cases", header)
    assert theirs["Input"]
    assert all(now[name] == theirs[name] for name in theirs if name and "Eval" not in name)
    assert now["Eval output"] == [text + "!" * has_run for text in ("a good", "b bad")]
    assert not header or book.rows("Cases")[0] == ["Golden set"]
    assert len(book.rows("Eval history")) == 3 + 2 * has_run


@pytest.mark.parametrize(
    "act",
    [
        lambda tab: tab.move_column(3, 0),
        lambda tab: tab.insert(1, ["", "A row of my own"]),
        lambda tab: tab.sort(1, reverse=True),
    ],
)
def test_answers_stay_with_their_rows_when_the_review_tab_shifts(operator, book, act):
    book.fill({"Cases": CASES, "Checklist": [["Criterion"], ["Sounds friendly"]]})
    operator("run", code=4)
    book.type("Eval review", 1, 3, "NO")
    just_before_results_are_written(book, lambda: act(book["Eval review"]))
    operator("sync", code=1)
    now = columns(book, "Eval review")
    rows = set(zip(now["Case"], now["Answer"], now["Status"], strict=True))
    assert rows - {("A row of my own", "", "")} == {("a good", "NO", "done"), ("b bad", "", "OPEN")}


def test_a_refused_write_leaves_no_stale_output(operator, book):
    book.agent.script = lambda call: "good " * 100 + "old"
    operator("run", code=0)
    book.agent.script = lambda call: "good " * 100 + "new"
    book.server.fail("write", None, 429)
    operator("run", code=0)
    assert [text[-3:] for text in columns(book, "Cases")["Eval output"]] == ["new", "new"]


def test_a_long_write_that_is_cut_short_anywhere_doubles_nothing(operator, book, monkeypatch):
    cases = [["Input"], *([f"case {n} " + "word " * 40] for n in range(40))]
    book.fill({"Cases": cases, "Checklist": [["Criterion"], ["Sounds friendly"]]})
    book.server.quota = 10_000
    book.server.before("write", None, lambda: setattr(book.server, "access", "viewer"))
    operator("run", code=2)
    book.server.access = "editor"
    monkeypatch.setattr(batches, "BATCH_BYTES", 30_000)
    monkeypatch.setattr(tables, "_APPEND_BYTES", 5_000)
    partly_written = 0
    while "Eval runs" not in book.tabs or len(book.rows("Eval runs")) < 2:
        # Each attempt lands two batches more, and then Google stays down.
        book.server.fail("write", None, None, *[503] * 8)
        with Project(operator.folder / "operator-evals.toml") as project:
            target = project.target("bot")
            target.book.workbook = book.open()
            try:
                write_back(target)
            except WorkbookBusy:
                partly_written += (
                    "Eval history" in book.tabs and 1 < len(book.rows("Eval history")) < 41
                )
    assert partly_written
    for tab in ("Eval history", "Eval review"):
        listed = columns(book, tab)["Case"]
        assert len(listed) == len(set(listed)) == 40
        assert book[tab].extras["basicFilter"]["range"]["endRowIndex"] == 41
    assert all("dataValidation" in book["Eval review"].cell(row, 3) for row in range(1, 41))
