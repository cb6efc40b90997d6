from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.workbook import Grid
from operator_evals.golden.tables import find_table
from operator_evals.tabs.production import PRODUCTION, RECENT_FAILURES, edits

KEYS = list(PRODUCTION.columns)
TRACE, PROMOTE = KEYS.index("trace"), KEYS.index("promote")


def planned(rows, newest):
    spellings = {key: [column.header] for key, column in PRODUCTION.columns.items()}
    table = find_table(Grid("cases.xlsx", PRODUCTION.name, rows), spellings, PRODUCTION.needs)
    recent = range(max(0, newest - RECENT_FAILURES), newest)
    failures = [{"trace": f"{n:032x}", "result": "FAIL", "status": None} for n in recent]
    return edits(table, "bot", {"Totals": f"{newest} traces."}, failures)


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 99), st.booleans()), max_size=8))
def test_the_tab_stays_small_settles_at_once_and_keeps_each_tick_with_its_trace(rounds):
    rows, newest, ticked = [[column.header for column in PRODUCTION.columns.values()]], 0, set()
    for more, pick, is_sorted in rounds:
        newest += more
        for edit in planned(rows, newest):
            added = dict(enumerate(edit.append, len(rows)))
            rows += [[""] * len(KEYS) for _ in added]
            for row, cells in {**edit.update, **added}.items():
                assert PROMOTE not in cells
                for column, value in cells.items():
                    rows[row][column] = value or ""
        assert planned(rows, newest) == []
        assert {row[TRACE] for row in rows[1:] if row[PROMOTE]} == ticked
        assert len(rows) <= 2 + 2 * RECENT_FAILURES + len(ticked)
        chosen = rows[1 + pick % (len(rows) - 1)]
        chosen[PROMOTE] = "YES"
        ticked.add(chosen[TRACE])
        if is_sorted:
            rows[1:] = sorted(rows[1:], reverse=True)
