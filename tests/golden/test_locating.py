import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.errors import WorkbookError
from operator_evals.domain.workbook import Area
from operator_evals.golden.locating import locate
from operator_evals.golden.source import Source


def ids(golden):
    return [case.id for case in golden.cases]


def test_without_an_id_a_case_is_known_by_its_input(read):
    long = "Please tell me " * 10
    short, first, second = ids(read("ID|Input", "|Hello", f"|{long}this", f"|{long}that"))
    assert short == "Hello"
    assert first != second
    assert first.startswith("Please tell me")
    assert len(first) <= 60


def test_a_repeated_input_is_a_warning_and_both_run(read, warnings):
    golden = read("Input|Expected", "a|1", "a|2", "a|2")
    assert len(set(ids(golden))) == 3
    assert "row 3 sends the same as row 2" in warnings(golden)["Cases!A3"]


def test_a_duplicate_id_names_both_rows(read, errors):
    assert "both row 2 and row 4" in errors(read("ID|Input", "1|a", "2|b", "1|c"))["Cases!A4"]


@pytest.mark.parametrize(("case_id", "known_as"), [("7", "7"), ("", "a")])
def test_a_retired_copy_leaves_the_active_case_its_id(read, case_id, known_as):
    golden = read("ID|Input|Status", f"{case_id}|a|retired", f"{case_id}|a")
    assert ids(golden)[0] != ids(golden)[1] == known_as
    assert not golden.problems


def test_in_a_log_the_output_is_part_of_the_identity_and_a_tick_is_not(read):
    before = read("Input|Output|Human result", "a|one", "a|two", "a|two", is_log=True)
    after = read("Input|Output|Human result", "a|one|PASS", "a|two|FAIL", "a|two", is_log=True)
    assert (len(set(ids(before))), before.problems) == (3, ())
    assert ids(before) == ids(after)


def test_the_version_follows_what_is_sent_and_nothing_else(read):
    def version(row, **source):
        return read("ID|Input|Setup|Expected|Output|Eval why", row, **source).cases[0].version

    assert version("1|a|s|e|o|w") == version("1|a|s|other|other|other")
    assert len({version("1|a|s"), version("1|b|s"), version("1|a|t")}) == 3
    assert version("1|a|s|e|o", is_log=True) != version("1|a|s|e|p", is_log=True)


ROW = st.tuples(
    st.sampled_from(["", "", "", "1", "2", "a"]),
    st.sampled_from(["a", "b", "a\nb", "x" * 70, "{{venue}}"]),
    st.sampled_from(["Hall", "Park", "a"]),
    st.sampled_from(["", "draft"]),
)


@given(st.data(), st.lists(ROW, min_size=1, max_size=8, unique=True), st.booleans())
def test_sorting_and_our_own_columns_put_no_case_on_another_row(read, grid, data, rows, is_log):
    header = ["ID", "Input", "Venue", "Status"]
    golden = read(header, *rows, is_log=is_log)
    moved = data.draw(st.permutations(rows))
    now = grid("A title", [*header, "Eval result"], *([*row, "PASS"] for row in moved))
    located = locate(now, Source(is_log=is_log))
    for case, row in zip(golden.cases, rows, strict=True):
        if ids(golden).count(case.id) == 1:
            # A log's rows with the same input and output, and no ID, stand for each other.
            assert moved[located.rows[case.id] - 2] == row or (is_log and not row[0])
            assert located.versions[case.id] == case.version
        else:
            assert case.id not in located.rows


def test_an_id_now_on_two_rows_is_found_only_by_an_exact_fit(read, grid):
    versions = {"1": read("ID|Input", "1|a").cases[0].version}
    assert locate(grid("ID|Input", "1|new", "1|a"), Source(), versions).rows == {"1": 2}
    assert locate(grid("ID|Input", "1|a", "1|a"), Source(), versions).rows == {}
    assert locate(grid("ID|Input", "1|new", "1|a"), Source()).rows == {}


def test_our_columns_and_the_first_free_one_are_found(grid):
    lines = ("Title", "Input|eval Result|result|Eval why", "a||||note||")
    located = locate(grid(*lines), Source())
    assert (located.header_row, located.free_column) == (1, 5)
    assert located.ours == {"eval Result": 1, "Eval why": 3}
    assert locate(grid(*lines, merges=[Area(0, 0, 0, 7)]), Source()).free_column == 8
    assert locate(grid(*lines, formulas={(2, 6)}), Source()).free_column == 7


def test_a_header_that_has_gone_is_an_error(grid):
    with pytest.raises(WorkbookError, match="no header row"):
        locate(grid("1|a"), Source())
