import csv
import io
from datetime import datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.public_data import public

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Column, EditTable, Look
from operator_evals.sheets import delimited
from operator_evals.sheets.delimited import DelimitedWorkbook, read_delimited

FRENCH = [["id", "input"], ["1", "Où est mon colis ?"]]
WHEN = datetime.fromisoformat("2027-01-04 09:00")
RUNS = EditTable("Eval runs", {0: Column("Run")}, append=[{0: "first"}])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cases.csv"


def read(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return read_delimited(path).rows


def workbook(path, text):
    path.write_bytes(text.encode())
    return DelimitedWorkbook(path, path.parent / "backups")


def record(book, results, header_row=0, at=2):
    columns = {
        at: Column("Eval result", look=Look.RESULT),
        at + 1: Column("Eval at", look=Look.TIME),
    }
    update = {row: {at: result, at + 1: WHEN} for row, result in results.items()}
    book.update(lambda _: [EditTable("Cases", columns, header_row, update)])


def results(book):
    grid = book.read().grid("Cases")
    return [(grid.text(row, 0), grid.text(row, 2)) for row in range(len(grid.rows))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "id;input\r\n1;Où est mon colis ?\r\n",
        "id\tinput\r1\tOù est mon colis ?",
        "sep=|\nid|input\n1|Où est mon colis ?\n",
        'id, input\n1, "Où est mon colis ?"\n',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(path, text, encoding):
    assert read(path, text, encoding) == FRENCH


@pytest.mark.parametrize(
    "text", ["Sì, è così", "Perché è così?", "Très bien, à côté", "30 €", "It’s “late”"]
)
def test_a_short_file_from_excel_on_windows_keeps_its_accents(path, text):
    assert read(path, f"id;input\r\n1;{text}\r\n", "cp1252")[1] == ["1", text]


def test_one_accent_far_down_a_long_file_is_kept(path):
    assert read(path, "id,input\n" + "1,hello\n" * 40_000 + "2,Où\n", "cp1252")[-1] == ["2", "Où"]


def test_a_chinese_file_from_excel_is_read():
    path = public("data/golden-sheets/coze-chinese-excel-gb.csv")
    text = io.StringIO(path.read_text(encoding="gb18030"))
    assert read_delimited(path).rows == list(csv.reader(text))


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Cases, March\nKept by support, weekly\n\nid;input\n1;Hi, you\n", ["1", "Hi, you"]),
        ("id;amount\n1;2,5\n", ["1", "2,5"]),
        ('id;input\n1;"a,b\nc,d\ne,f\ng,h"\n', ["1", "a,b\nc,d\ne,f\ng,h"]),
        ("id,input,tags\n1,a\n2,b,x;y;z\n", ["2", "b", "x;y;z"]),
        ("input\nFirst this; then that\n", ["First this; then that"]),
        ("id; input\n1; Hi\n", ["1", "Hi"]),
        ("id,input\n1,Hi, you\n", ["1", "Hi", " you"]),
        ('id,input\n1,a 5" nail\n', ["1", 'a 5" nail']),
        ("id,input\n1," + "x" * 300_000, ["1", "x" * 300_000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_separator_is_not_confused_with_punctuation(path, text, last):
    assert read(path, text)[-1] == last


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.text('aé ,;\t"\n', max_size=8), min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_writes_is_read_back(path, rows, separator):
    rows, text = [["id", "input", "expected"], *rows], io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    assert read(path, text.getvalue()) == rows


@pytest.mark.parametrize("rest", ["3,c\n", '3,"c"\n'])
def test_an_unclosed_quote_names_its_line(path, rest):
    with pytest.raises(WorkbookError, match=r"cases\.csv, line 4: .*not closed"):
        read(path, 'id,input\n1,"two\nlines"\n2,"oops\n' + rest)


@pytest.mark.parametrize(("content", "message"), [(b"", "empty"), (bytes(range(256)), "CSV UTF-8")])
def test_what_is_not_text_is_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(WorkbookError, match=message):
        read_delimited(path)


def test_too_many_rows_are_refused(path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 2)
    with pytest.raises(WorkbookError, match="limit of 2 rows"):
        read(path, "id\n1\n2\n")


def test_results_go_beside_the_file_which_is_never_changed(path):
    book = workbook(path, "id,input\n0004,=1+1\n")
    book.check_writable("Cases")
    book.update(lambda _: [])
    assert list(path.parent.iterdir()) == [path]
    record(book, {1: "PASS"})
    book.update(lambda _: [RUNS])
    assert path.read_bytes() == b"id,input\n0004,=1+1\n"
    assert book.location == str(path.with_name("cases.results.xlsx"))
    copy = openpyxl.load_workbook(book.location)["Cases"]
    assert list(copy.values)[1] == ("0004", "=1+1", "PASS", WHEN)
    assert copy["B2"].data_type == "s"
    assert book.read().tabs == ["Cases", "Eval runs"]
    assert book.read().grid("Cases").place(2, 1) == "cases.csv, B3"


def test_results_follow_their_rows_and_leave_rows_that_changed(path):
    record(workbook(path, "id,input\na,1\nb,2\nc,3\n"), {1: "PASS", 2: "FAIL", 3: "PASS"})
    book = workbook(path, "Title\nid,input\nb,2\nd,4\nc,changed\na,1\n")
    record(book, {3: "REVIEW"}, header_row=1)
    assert results(book)[2:] == [("b", "FAIL"), ("d", "REVIEW"), ("c", ""), ("a", "PASS")]
    assert openpyxl.load_workbook(book.location)["Cases"]["D3"].value == WHEN


def test_twin_rows_keep_their_own_results(path):
    book = workbook(path, "id,input\na\na\n")
    record(book, {1: "PASS", 2: "FAIL"})
    assert results(book)[1:] == [("a", "PASS"), ("a", "FAIL")]


def test_the_owners_column_is_never_taken_for_ours(path):
    record(workbook(path, "id,Eval criteria\na,old\n"), {1: "PASS"})
    rows = workbook(path, "id,Eval criteria\na,new\n").read().grid("Cases").rows
    assert rows == [["id", "Eval criteria", "Eval result", "Eval at"], ["a", "new"]]


def test_earlier_results_do_not_hide_a_row_that_is_too_wide(path):
    record(workbook(path, "id,input\na,1\n"), {1: "PASS"})
    rows = workbook(path, "id,input\na,1\nb,Hi, you\n").read().grid("Cases").rows
    assert [len(row) for row in rows] == [2, 2, 3]


def test_cases_cannot_be_added(path):
    with pytest.raises(WorkbookError, match="never changed"):
        workbook(path, "id\n").update(lambda _: [EditTable("Cases", {}, append=[{0: "a"}])])
    assert list(path.parent.iterdir()) == [path]


def test_another_agents_results_stay_and_keep_their_colour(path):
    book = workbook(path, "id,input\na,1\n")
    record(book, {1: "PASS"})
    other = {4: Column("Eval result (other)", look=Look.RESULT)}
    book.update(lambda _: [EditTable("Cases", other, update={1: {4: "FAIL"}})])
    copy = openpyxl.load_workbook(book.location)["Cases"]
    assert [(copy[at].value, copy[at].fill.fill_type) for at in ("C2", "E2")] == [
        ("PASS", "solid"),
        ("FAIL", "solid"),
    ]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac_roman", "Où est mon colis ?\nJe voudrais être remboursé"),
        ("cp1250", "Gdzie jest moja przesyłka?\nProszę o zwrot pieniędzy"),
        ("cp1251", "Где моя посылка?\nХочу вернуть деньги"),
        ("cp1254", "Siparişim nerede\nKırık geldi, teşekkürler"),
        ("cp932", "荷物はどこですか\n返金してください"),
    ],
)
def test_another_code_page_is_refused_and_not_misread(tmp_path, encoding, text):
    (tmp_path / "cases.csv").write_text(f"input\n{text}\n", encoding=encoding)
    with pytest.raises(WorkbookError, match="CSV UTF-8"):
        read_delimited(tmp_path / "cases.csv")


def test_a_saved_formula_error_is_a_fault_of_its_cell(path):
    path.write_text("input,price\nWhy #N/A?,#DIV/0!\n", encoding="utf-8")
    assert list(read_delimited(path).faults) == [(1, 1)]
