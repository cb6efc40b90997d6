import time

import pytest

from operator_evals.domain.production import Category, Step
from operator_evals.workflows.production.streak import reaching, stretches

KINDS = {
    "P": (Category.PASSED, False),
    "C": (Category.FAILED_UNJUDGED, True),
    "J": (Category.FAILED, False),
    "u": (Category.UNJUDGED, False),
    "i": (Category.INCOMPLETE, False),
}


def steps(marks, live=True):
    """C failed by code and J by the judge; u is unjudged, and i incomplete."""
    return [
        Step(str(n), category, time.time(), by_code, live, False, False)
        for n, (category, by_code) in enumerate(map(KINDS.get, marks))
    ]


@pytest.mark.parametrize(
    ("marks", "streak"),
    [("", 0), ("CJ", 2), ("CCP", 0), ("CiC", 2), ("CuC", 1), ("JuuJ", 2), ("JCuJ", 2)],
)
def test_a_row_of_failures_ends_with_a_trace_that_passed_the_same_checks(marks, streak):
    assert len(stretches(steps(marks))[-1]) == streak


def test_a_past_streak_counts_in_live_traffic_but_not_in_a_backlog():
    assert len(reaching(steps("CCP"), 2)) == 1
    assert reaching(steps("CCP", live=False), 2) == []
    assert reaching(steps("CC"), 0) == []
