"""Random edits, one save after another, must leave what a dictionary of cells would hold."""

import openpyxl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from operator_evals.domain.workbook import Cell, Column, EditTable, ReplaceTab

values = (
    st.none() | st.integers(-5, 5) | st.sampled_from(["a", "=1+1", "<&>", " x\n", "007", "é🙂"])
)
cells = st.dictionaries(st.integers(0, 28), values, max_size=3)
tables = st.builds(
    EditTable,
    tab=st.sampled_from(["Cases", "Eval runs"]),
    columns=st.dictionaries(st.integers(0, 28), st.just(Column("Eval x")), min_size=1, max_size=2),
    update=st.dictionaries(st.integers(1, 12), cells, max_size=3),
    append=st.lists(cells, max_size=2),
)
pages = st.builds(
    ReplaceTab,
    tab=st.just("Eval summary"),
    widths=st.just([10]),
    rows=st.lists(st.lists(st.builds(Cell, values), max_size=3), max_size=3),
)


def apply(model, edit):
    if isinstance(edit, ReplaceTab):
        tab, rows = (
            {},
            {y: dict(enumerate(c.value for c in row)) for y, row in enumerate(edit.rows)},
        )
    else:
        tab = model.get(edit.tab, {})
        end = max([0, *(y for y, _ in tab), *edit.update]) + 1
        headers = {x: column.header for x, column in edit.columns.items() if (0, x) not in tab}
        rows = {0: headers, **edit.update, **dict(enumerate(edit.append, end))}
    tab |= {(y, x): value for y, row in rows.items() for x, value in row.items()}
    model[edit.tab] = {place: value for place, value in tab.items() if value is not None}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(tables | pages, min_size=1, max_size=2), min_size=1, max_size=3))
def test_any_edits_leave_what_the_model_holds(file, saves):
    file.make([["ID", "Input"], ["a", "Hello"]])
    model = {"Cases": {(0, 0): "ID", (0, 1): "Input", (1, 0): "a", (1, 1): "Hello"}}
    for edits in saves:
        file.edit(*edits)
        for edit in edits:
            apply(model, edit)
    theirs = openpyxl.load_workbook(file.path)
    assert theirs.sheetnames == list(model)
    for name, wanted in model.items():
        filled = [cell for row in theirs[name] for cell in row if cell.value is not None]
        assert {(cell.row - 1, cell.column - 1): cell.value for cell in filled} == wanted
        assert not any(cell.data_type == "f" for cell in filled)
        rows = enumerate(file.rows(name))
        ours = {(y, x): text for y, row in rows for x, text in enumerate(row) if text}
        assert ours == {place: str(value) for place, value in wanted.items()}
