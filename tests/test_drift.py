from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.histories import rates
from support.journals import add_run, result

from operator_evals.domain.drift import Drift, Measure
from operator_evals.domain.events import STOPPED, Scope
from operator_evals.drift import MOST_CASES, compare, compare_cases
from operator_evals.store import measures
from operator_evals.store.store import Store
from operator_evals.workflows.monitoring import drift as workflow
from operator_evals.workflows.monitoring.drift import drift_of


@pytest.fixture
def journal(tmp_path):
    store = Store(tmp_path)
    yield store.journal("cases.xlsx", "bot")
    store.close()


def cases(ids=range(5), **measures):
    return [result(case, **{"tokens": 400, "words": 120, **measures}) for case in ids]


def steady(journal, runs=3, **fields):
    for _ in range(runs):
        add_run(journal, cases(), **fields)


def flagged(journal):
    return [flag.measure for flag in drift_of(journal).flags]


def test_planted_shifts_are_caught_and_steady_weeks_left_alone():
    steady_weeks, caught = rates(range(50_000, 50_400))
    assert steady_weeks <= 0.02
    assert min(caught.values()) >= 0.95, caught


def test_tripled_tokens_are_flagged_with_both_numbers_though_every_case_passes(journal):
    steady(journal)
    add_run(journal, cases(tokens=1200))
    [flag] = drift_of(journal).flags
    assert (flag.measure, flag.usual, flag.latest) == ("tokens", 400, 1200)
    assert "from a usual 400 tokens to 1,200 tokens" in flag.sentence
    assert "cannot see behind a URL" in flag.sentence


@pytest.mark.parametrize(
    ("measure", "usual", "latest", "is_drift"),
    [
        (Measure.LENGTH, 120, 40, True),
        (Measure.LENGTH, 120, 90, False),
        (Measure.LENGTH, 3, 1, False),
        (Measure.LENGTH, 120, 0, True),
        (Measure.LATENCY, 2, 6, True),
        (Measure.LATENCY, 6, 2, False),
        (Measure.LATENCY, 0.005, 0.015, False),
        (Measure.COST, 0.002, 0.006, True),
        (Measure.COST, 0, 0.006, True),
    ],
)
def test_a_change_must_be_large_in_ratio_and_in_itself(measure, usual, latest, is_drift):
    before, now = (dict.fromkeys("abcde", value) for value in (usual, latest))
    assert bool(compare_cases(measure, now, [before] * 3)) is is_drift
    assert bool(compare(measure, [latest] * 5, [[usual] * 5] * 3)) is is_drift


def test_one_slow_call_is_not_drift():
    usual = dict.fromkeys("abcde", 2.0)
    assert not compare_cases(Measure.LATENCY, usual | {"c": 110.0}, [usual] * 3)


@given(st.sampled_from(Measure), st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_a_run_like_all_those_before_it_never_drifts(measure, shares):
    values = [round(s) if measure is Measure.ERRORS else s * 5000 for s in shares]
    run = dict(enumerate(values))
    assert not compare_cases(measure, run, [run] * 4)
    assert not compare(measure, values, [values] * 4)


def test_crashes_are_drift_but_a_single_one_is_not(journal):
    steady(journal)
    add_run(journal, [*cases(range(4)), result(4, crash="500")])
    assert flagged(journal) == []
    add_run(journal, [*cases(range(2)), *(result(n, crash="500") for n in (2, 3, 4))])
    [flag] = drift_of(journal).flags
    assert (flag.measure, flag.usual, flag.latest) == ("errors", 0, 0.6)


def test_too_little_history_is_said_to_be_so(journal):
    steady(journal, 2)
    add_run(journal, cases(tokens=4000))
    assert not flagged(journal)
    assert "3 earlier runs of the same cases, and there are 2" in drift_of(journal).note


def test_new_long_cases_and_filtered_runs_are_not_drift(journal):
    for _ in range(3):
        add_run(journal, [*cases(), result("essay", tokens=9000)])
    add_run(journal, [result("essay", tokens=9000)], scope=Scope.SOME)
    assert drift_of(journal) == Drift()
    add_run(journal, [*cases(), *cases(range(5, 30), tokens=9000)])
    assert drift_of(journal) == Drift()


def test_a_reworded_case_starts_its_history_again(journal):
    steady(journal)
    add_run(journal, cases(tokens=4000, version="v2"))
    assert not flagged(journal)
    assert "there are none" in drift_of(journal).note


@pytest.mark.parametrize(
    "kind", [{"scope": Scope.GATE}, {"scope": Scope.REGRADE}, {"note": f"{STOPPED} Budget."}]
)
def test_gates_regrades_and_stopped_runs_are_neither_baseline_nor_subject(journal, kind):
    steady(journal)
    for _ in range(5):
        other = add_run(journal, cases(tokens=1200), **kind)
    assert not flagged(journal)
    assert not drift_of(journal, other.id).flags
    add_run(journal, cases(tokens=1200))
    assert flagged(journal) == ["tokens"]


@pytest.mark.parametrize("days", [7, 1])
def test_a_lasting_change_is_flagged_for_weeks_and_then_becomes_usual(journal, days):
    after = timedelta(days=days)
    steady(journal, 70 // days, after=after)
    told = []
    for _ in range(42 // days):
        add_run(journal, cases(words=40), after=after, agent_version="a2")
        told.append(drift_of(journal).flags)
    assert all("model, prompt or address" in flag.sentence for [flag] in told[: 21 // days])
    assert not told[-1]


def test_a_flag_says_that_the_cases_changed(journal):
    steady(journal, cases_version="c1")
    add_run(journal, cases(words=40), cases_version="c2")
    assert drift_of(journal).flags[0].sentence.endswith("the cases or their criteria.")


def test_in_a_log_new_outputs_are_held_against_earlier_ones(journal):
    for row, words in enumerate([280, 310, 330, 295]):
        add_run(journal, [result(row, words=words)], scope=Scope.LOG)
    assert drift_of(journal) == Drift()
    add_run(journal, [result(9, words=100)], scope=Scope.LOG)
    assert flagged(journal) == ["length"]


def test_a_large_run_is_sampled_and_read_only_once(journal, monkeypatch):
    for tokens in (400, 400, 400, 1200):
        add_run(journal, cases(range(1000), tokens=tokens))
    read = []

    def counted(journal, run, cases, **options):
        read.append(len(cases))
        return measures.readings(journal, run, cases, **options)

    monkeypatch.setattr(workflow, "readings", counted)
    assert flagged(journal) == flagged(journal) == ["tokens"]
    assert read == [MOST_CASES] * 4
