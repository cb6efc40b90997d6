import tracemalloc
from datetime import date, datetime, time

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Area
from operator_evals.sheets.excel import files, package, reading

COMPOUND = bytes.fromhex("D0CF11E0A1B11AE1")


@pytest.mark.parametrize("from_1904", [False, True])
def test_values_read_as_a_person_sees_them(file, from_1904):
    def dress(tab):
        tab["A1"].number_format = "0000"
        if from_1904:
            tab.parent.epoch = CALENDAR_MAC_1904

    moment = datetime.fromisoformat("2027-02-10 18:30")
    file.make([[4, 7.0, True, date(2027, 2, 10), time(18, 30), moment, None, " é "]], dress)
    assert file.rows() == [
        ["0004", "7", "TRUE", "2027-02-10", "18:30", "2027-02-10 18:30", "", " é "]
    ]


def test_errors_and_uncalculated_formulas_are_faults_not_blanks(file):
    grid = file.with_rows(
        '<row r="1"><c r="A1" t="e"><f>1/0</f><v>#DIV/0!</v></c><c r="B1"><f>1+1</f><v/></c>'
        '<c r="C1" t="str"><f>""</f><v></v></c><c r="D1"><f>1+1</f><v>2</v></c></row>'
    ).grid()
    assert grid.faults.keys() == {(0, 0), (0, 1)}
    assert "#DIV/0!" in grid.faults[0, 0]
    assert "no stored result" in grid.faults[0, 1]
    assert grid.formulas == {(0, 0), (0, 1), (0, 2), (0, 3)}
    assert grid.text(0, 3) == "2"


@pytest.mark.parametrize(("calculated", "shown"), [(False, ""), (True, "0")])
def test_a_placeholder_zero_is_told_from_a_true_one_before_and_after_a_save(
    file, calculated, shown
):
    file.with_rows('<row r="1"><c r="A1"><f>1-1</f><v>0</v></c></row>')
    if calculated:
        file.swap(' fullCalcOnLoad="1"', "", "xl/workbook.xml")
    for _ in range(2):
        assert (file.grid().text(0, 0), bool(file.grid().faults)) == (shown, not calculated)
        file.mark()


def test_rich_text_is_joined_without_its_reading_aids(file):
    runs = (
        "<r><t>東</t></r><r><rPr><b/></rPr><t>京</t></r><rPh sb='0' eb='2'><t>とうきょう</t></rPh>"
    )
    assert file.with_rows(f'<row><c t="inlineStr"><is>{runs}</is></c></row>').rows() == [["東京"]]


def test_merges_are_known_even_from_the_first_rows(file):
    file.make([[number] for number in range(50)], lambda tab: tab.merge_cells("A1:C1"))
    grid = file.grid(first_rows=2)
    assert (grid.rows, grid.merges) == ([["0"], ["1"]], [Area(0, 0, 0, 2)])


def test_the_first_rows_do_not_need_the_rest_to_be_parsed(file):
    rows = "".join(f'<row r="{n}"><c r="A{n}"><v>{n}</v></c></row>' for n in range(1, 20_000))
    file.with_rows(rows + '<row r="20000"><c><broken></c></row>')
    assert file.grid(first_rows=1).rows == [["1"]]
    with pytest.raises(WorkbookError, match="damaged"):
        file.grid()


def test_a_stray_cell_in_the_far_corner_costs_little_memory(file):
    file.make(dress=lambda tab: tab.cell(1_048_576, 16_384, "stray"))
    tracemalloc.start()
    grid = file.grid()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (grid.text(1, 0), grid.text(1_048_575, 16_383)) == ("a", "stray")
    assert peak < 40e6


def test_a_snapshot_outlives_its_file(file):
    snapshot = file.make().workbook.read()
    file.path.unlink()
    assert snapshot.grid("Cases").text(1, 0) == "a"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (b"id,input\n", "not an Excel workbook.*Save As"),
        (b"PK\x03\x04 cut short", "damaged or incomplete"),
        (COMPOUND + b"Workbook", r"old \.xls format.*Save As"),
        (COMPOUND + "EncryptedPackage".encode("utf-16-le"), "encrypted.*remove the password"),
        ({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}, r"\.ods.*Save As"),
        ({"[Content_Types].xml": "<Types/>", "xl/workbook.bin": ""}, r"\.xlsb.*Save As"),
    ],
)
def test_a_file_that_is_no_workbook_says_what_to_do(file, content, message):
    if isinstance(content, dict):
        file.rewrite(content)
    elif content is not None:
        file.path.write_bytes(content)
    with pytest.raises(WorkbookError, match=f"cases.xlsx: .*{message}"):
        file.workbook.read()


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (files, "MAX_FILE_BYTES", "file is larger than the limit"),
        (package, "MAX_UNPACKED_BYTES", "unpacked, the workbook is larger"),
        (reading, "MAX_CELLS", "more than 5 cells"),
    ],
)
def test_a_workbook_past_a_limit_is_refused(file, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 5)
    with pytest.raises(WorkbookError, match=message):
        file.make().grid()
