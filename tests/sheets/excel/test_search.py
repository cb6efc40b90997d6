import pytest
from support.libreoffice import convert

from operator_evals.sheets.excel import package

ROWS = [[f"case {number}", f"run {'abcdefg'[number % 7]}"] for number in range(700)]


def inline(numbered=lambda number: True, run="<t>{}</t>"):
    starts = (f'<row r="{n + 1}">' if numbered(n) else "<row>" for n in range(len(ROWS)))
    cells = f'<c t="inlineStr"><is><t>{{}}</t></is></c><c t="inlineStr"><is>{run}</is></c></row>'
    return "".join(start + cells.format(*row) for start, row in zip(starts, ROWS, strict=True))


def found(file):
    rows = file.workbook.read().search("Cases", 3, ["run b", "run e"]).rows
    return {number: list(row) for number, row in enumerate(rows) if row}


def assert_all_are_found(rows):
    assert all(row == ROWS[number] for number, row in rows.items())
    assert rows.keys() >= {0, 1, 2, *range(1, 700, 7), *range(4, 700, 7)}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(package, "CHUNK_BYTES", 2000)


@pytest.mark.parametrize("shared_strings", [False, True])
def test_rows_without_the_words_are_mostly_left_out(file, tmp_path, shared_strings):
    file.with_rows(inline())
    if shared_strings:
        (saved,) = convert([file.path], tmp_path / "saved", "xlsx")
        file.path.write_bytes(saved.read_bytes())
        assert b't="s"' in file.parts()["xl/worksheets/sheet1.xml"]
    assert_all_are_found(rows := found(file))
    assert len(rows) < 350


@pytest.mark.parametrize("every", [2, 50, 1000])
def test_rows_that_do_not_state_their_number_keep_their_place(file, every):
    assert_all_are_found(found(file.with_rows(inline(lambda number: number % every != 1))))


def test_a_word_that_is_stored_in_styled_pieces_is_found(file):
    xml = inline(run="<r><t>{}</t></r>").replace("<t>run ", "<t>ru</t></r><r><t>n ")
    assert_all_are_found(found(file.with_rows(xml)))


def test_a_row_that_has_the_word_by_a_merge_is_found(file):
    file.make(ROWS, dress=lambda tab: tab.merge_cells("B352:B353"))
    assert found(file)[352] == ["case 352"]
