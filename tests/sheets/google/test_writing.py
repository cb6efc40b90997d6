import pytest

from operator_evals.domain.errors import WorkbookBusy, WorkbookError
from operator_evals.domain.workbook import COLOURS, Column, EditTable, Look
from operator_evals.sheets.google import service
from operator_evals.sheets.google.batches import STAMPS_KEPT

RESULTS = {1: Column("Eval result", look=Look.RESULT), 2: Column("Eval output", look=Look.WRAPPED)}
RUNS = {0: Column("Run"), 1: Column("Result", look=Look.RESULT, choices=("PASS", "FAIL"))}


@pytest.fixture
def book(google_book):
    google_book.fill({"Cases": [["ID"], ["a"], ["b"], ["c"]]})
    return google_book


def record(run, output="!"):
    """A convergent plan: each case's own output beside it, and one row for the run."""

    def plan(snapshot):
        snapshot.prefetch({"Cases": None, "Eval runs": None})
        cases = snapshot.grid("Cases")
        update = {}
        for row in range(1, len(cases.rows)):
            case = cases.text(row, 0)
            wanted = {1: "PASS", 2: case + output} if case != "new" else {1: "", 2: ""}
            if cases.text(row, 2) != wanted[2]:
                update[row] = wanted
        edits = [EditTable("Cases", RESULTS, update=update, row_height=dict.fromkeys(update, 3))]
        runs = snapshot.grid("Eval runs").rows if "Eval runs" in snapshot.tabs else []
        if [run, "PASS"] not in runs:
            return [*edits, EditTable("Eval runs", RUNS, append=[{0: run, 1: "PASS"}])]
        return edits if update else []

    return plan


@pytest.mark.parametrize("size", [10, 1000])
def test_a_run_makes_at_most_ten_requests(book, size):
    book.fill({"Cases": [["ID"], *([f"c{n}"] for n in range(size))], "Eval runs": []})
    workbook = book.open()
    workbook.read().grid("Cases")
    workbook.check_writable("Cases")
    workbook.read().grid("Eval runs")
    workbook.update(record("r1", "x" * 1500))
    assert len(book.server.calls) == 9
    assert book.rows("Cases")[size][1] == "PASS"


def test_a_large_write_is_split_with_its_appends_last(book):
    book.fill({"Cases": [["ID"], *([f"c{n}"] for n in range(150))]})
    book.open().update(record("r1", "x" * 30_000))
    writes = [call for call in book.server.calls if call.kind == "write"]
    appends = [any("appendCells" in step for step in call.body["requests"]) for call in writes]
    assert appends == [False, False, False, True]
    assert max(call.size for call in writes) < 2_000_000


@pytest.mark.parametrize("fault", [429, 503, "html 502", "lost request", "lost reply", "silence"])
def test_a_fault_loses_and_doubles_nothing(book, fault, monkeypatch):
    monkeypatch.setattr(service, "_TIMEOUT", 0.5)
    book.server.fail("read", 429, "html 200")
    book.server.fail("write", fault, None, fault)
    book.open().update(record("r1"))
    assert book.rows("Eval runs")[1:] == [["r1", "PASS"]]


@pytest.mark.parametrize("lands_first", [True, False])
def test_a_write_that_lands_late_is_not_doubled(book, lands_first):
    book.open().update(record("r1"))
    book.server.fail("write", "late")
    book.server.before("write", None, book.server.land_late_writes if lands_first else None)
    book.open().update(record("r2"))
    book.open().update(record("r3"))
    assert not any(book.server.land_late_writes())
    assert [row[0] for row in book.rows("Eval runs")[1:]] == ["r1", "r2", "r3"]


@pytest.mark.parametrize(
    "act",
    [
        lambda book: book.sort("Cases", reverse=True),
        lambda book: book.insert("Cases", 1, ["new"]),
        lambda book: book.delete("Cases", 1),
    ],
)
def test_rows_that_move_just_before_the_write_are_mended(book, act):
    book.server.before("write", None, lambda: act(book))
    book.open().update(record("r1"))
    for row in book.rows("Cases")[1:]:
        assert row in (["new"], [row[0], "PASS", row[0] + "!"])


def test_retries_outlast_the_quota_window_unless_hurried(book):
    book.server.quota = 1
    book.open().read()
    with pytest.raises(WorkbookBusy):
        book.open(patient=False).read()
    assert book.open().read().tabs == ["Cases"]


def test_a_long_outage_is_busy(book):
    book.server.fail("write", *[503] * 20)
    with pytest.raises(WorkbookBusy):
        book.open().update(record("r1"))
    assert book.tabs == ["Cases"]


def test_a_full_or_protected_workbook_is_left_as_it_was(book):
    book.server.spreadsheet.cell_limit = 26_000
    with pytest.raises(WorkbookError, match="is full"):
        book.open().update(record("r1"))
    book["Cases"].protect(startRowIndex=3)
    book.server.spreadsheet.cell_limit *= 2
    with pytest.raises(WorkbookError, match="is protected"):
        book.open().update(record("r1"))
    assert (book.tabs, book.rows("Cases")[0]) == (["Cases"], ["ID"])


def test_rules_and_stamps_do_not_pile_up(book):
    book.server.quota = 1000
    workbook = book.open()
    for run in range(STAMPS_KEPT + 2):
        workbook.update(record(f"r{run}"))
    runs = book["Eval runs"]
    ends = [rule["ranges"][0]["endRowIndex"] for rule in runs.extras["conditionalFormats"]]
    assert ends == [STAMPS_KEPT + 3] * len(COLOURS)
    assert (len(runs.rows), runs.columns) == (STAMPS_KEPT + 3, 2)
    assert runs.cell(STAMPS_KEPT + 2, 1)["dataValidation"]["showCustomUi"]
    assert len(book["Cases"].extras["conditionalFormats"]) == len(COLOURS)
    assert len(book.server.spreadsheet.metadata) == STAMPS_KEPT
    assert len(runs.marks()) == 4


def test_a_filter_is_widened_and_a_set_height_is_kept(book):
    tab = book["Cases"]
    criteria = [{"filterCriteria": {"hiddenValues": ["b"]}}]
    tab.extras["basicFilter"] = {
        "range": {"endRowIndex": 4, "endColumnIndex": 1},
        "filterSpecs": criteria,
        "sortSpecs": [{"sortOrder": "DESCENDING"}],
    }
    tab.rows[2].height = 90
    book.open().update(record("r1"))
    assert tab.extras["basicFilter"]["range"]["endColumnIndex"] == 3
    assert tab.extras["basicFilter"]["filterSpecs"] == criteria
    assert [row[0] for row in book.rows("Cases")] == ["ID", "a", "b", "c"]
    assert [row.height for row in tab.rows[1:4]] == [53, 90, 53]


def test_a_native_table_is_widened_but_not_one_that_does_not_adjoin(book):
    beside = {"tableId": "a", "range": {"endRowIndex": 4, "endColumnIndex": 1}}
    below = {"tableId": "b", "range": {"startRowIndex": 9, "endRowIndex": 12, "endColumnIndex": 1}}
    book["Cases"].extras["tables"] += [beside, below]
    book["Cases"].extras["basicFilter"] = {"tableId": "a", "range": beside["range"]}
    book.open().update(record("r1"))
    ranges = [table["range"] for table in book["Cases"].extras["tables"]]
    assert [(r["endRowIndex"], r["endColumnIndex"]) for r in ranges] == [(4, 3), (12, 1)]
    assert book["Cases"].extras["basicFilter"]["tableId"] == "a"


def test_a_new_tab_gets_a_filter_that_keeps_its_criteria_and_takes_in_new_rows(book):
    book.open().update(record("r1"))
    criteria = [{"columnIndex": 1, "filterCriteria": {"hiddenValues": ["PASS"]}}]
    extras_of(book)["basicFilter"]["filterSpecs"] = criteria
    book.open().update(record("r2"))
    area = extras_of(book)["basicFilter"]["range"]
    assert (area["endRowIndex"], area["endColumnIndex"]) == (3, 2)
    assert extras_of(book)["basicFilter"]["filterSpecs"] == criteria
    del extras_of(book)["basicFilter"]
    book.open().update(record("r3"))
    assert "basicFilter" not in extras_of(book)


def extras_of(book):
    return book["Eval runs"].extras


@pytest.mark.parametrize(
    ("formula", "results"),
    [("=A1:A4", ["Eval result", "x", "y", "z"]), ("=ARRAYFORMULA(T(A:A))", ["Eval result", ""])],
)
def test_cells_that_an_array_formula_fills_are_not_overwritten(book, formula, results):
    book["Cases"].spill(0, 1, formula, results)
    before = book.rows("Cases")
    with pytest.raises(WorkbookError, match=r"Cases!B.*filled by one"):
        book.open().update(record("r1"))
    assert book.rows("Cases") == before


@pytest.mark.parametrize(
    "act", [lambda tab: tab.delete(500), lambda tab: tab.protect(endColumnIndex=1)]
)
def test_pins_that_google_will_not_take_do_not_keep_results_out(book, act):
    workbook = book.open()
    workbook.read().grid("Cases")
    act(book["Cases"])
    workbook.check_writable("Cases")
    workbook.update(record("r1"))
    assert book.rows("Cases")[1] == ["a", "PASS", "a!"]


def test_error_cells_are_faults(book):
    book["Cases"].type(1, 1, "=Gone!A1", "#REF!")
    book["Cases"].type(2, 1, "=IMPORTRANGE(A1, A2)", "Loading...")
    faults = book.open().read().grid("Cases").faults
    assert "#REF!" in faults[1, 1]
    assert "loading" in faults[2, 1]
