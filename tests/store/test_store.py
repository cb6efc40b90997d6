from contextlib import closing

import pytest

from operator_evals.domain.events import Scope
from operator_evals.domain.runs import CaseResult
from operator_evals.domain.verdicts import Answer, Finding
from operator_evals.store import store as store_module
from operator_evals.store.measures import result_of


@pytest.fixture
def store(tmp_path):
    with closing(store_module.Store(tmp_path)) as store:
        yield store


def test_a_run_that_is_packed_takes_less_room_and_reads_the_same(store):
    journal = store.journal("cases.xlsx", "bot")
    cases = [CaseResult(name, why="Too long. " * 100) for name in "ba"]
    journal.replace_results("1", cases)
    journal.mark_latest("1", Scope.ALL)
    journal.pack_run_before("2")
    journal.pack_run_before("2")
    assert journal.rows("SELECT max(length(body)) FROM results WHERE agent = ?").fetchone()[0] < 500
    assert journal.results("1") == cases
    assert result_of(journal, "1", "a") == cases[1]
    assert dict(journal.latest())["1"] in cases


def test_packing_makes_room_for_the_next_run(store):
    journal = store.journal("cases.xlsx", "bot")
    sizes = []
    for run in "123":
        journal.pack_run_before(run)
        journal.replace_results(run, (CaseResult(str(n), why="Long. " * 400) for n in range(200)))
        sizes += journal.rows("SELECT page_count FROM pragma_page_count WHERE ?").fetchone()
    assert sizes[-1] < 1.5 * sizes[0]


def test_only_the_newest_answers_are_kept(store, monkeypatch):
    monkeypatch.setattr(store_module, "ANSWERS_KEPT", 3)
    for key in "abcad":
        store.save_answers({key: Finding(Answer.YES, key)})
    assert [key for key in "abcd" if store.answer(key)] == ["a", "c", "d"]
