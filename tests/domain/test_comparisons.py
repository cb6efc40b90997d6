import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.comparisons import holds


@pytest.mark.parametrize(
    ("actual", "wanted"),
    [
        (30, "30"),
        (30.0, "30.00"),
        ("$1,030.50", 1030.5),
        ("30 €", "30"),
        ("o-42 ", "O-42"),
        ("Cafe\u0301", "café"),
        (True, "TRUE"),
        (True, "yes"),
        ("no", False),
        (None, "null"),
        (12.5, "12,50 €"),
        (1234.5, "1.234,50"),
        (30, "CHF 30.00"),
        (100, "100%"),
        (0.1 + 0.2, "0.3"),
        ("09:00", "9:00"),
        ("18:30:00", "6:30 pm"),
        ("2027-02-10T18:30:00Z", "2027-02-10 18:30"),
        ("2027-02-10T18:30:00+01:00", "2027-02-10T17:30Z"),
        ({"a": 1, "b": [2.0]}, {"b": [2], "a": "1"}),
        ({"a": 1, "b": 2}, '{"b":2,"a":1}'),
    ],
)
def test_one_value_in_two_spellings_is_equal(actual, wanted):
    assert (holds(actual, "=", wanted), holds(actual, "!=", wanted)) == (True, False)


@pytest.mark.parametrize(
    ("actual", "wanted"),
    [
        (42, "0042"),
        (True, 1),
        (False, "yes"),
        ("30,50", 3050),
        ("30 USD", "30 EUR"),
        ("09:00", "9:00 pm"),
        ("2027-02-10T18:30", "2027-02-11T18:30"),
        ("2027-02-10T18:30+01:00", "2027-02-10T18:30Z"),
        ("2027-02-30", "2027-03-02"),
        (10**20 + 1, str(10**20)),
        ([1, 2], [2, 1]),
        ([1], [1, 1]),
        ({"a": 1, "b": 2}, {"a": 1}),
        ([1], "[1"),
    ],
)
def test_different_values_are_not_equal(actual, wanted):
    assert (holds(actual, "=", wanted), holds(actual, "!=", wanted)) == (False, True)


@pytest.mark.parametrize(
    ("sign", "answer"), [("<", False), ("<=", True), (">", False), (">=", True)]
)
def test_order_at_the_boundary(sign, answer):
    assert holds(50.0, sign, "$50") is answer


@pytest.mark.parametrize("actual", ["eighty", None, True, [1], float("nan"), float("inf")])
def test_only_numbers_have_an_order(actual):
    assert holds(actual, "<=", "50") is None


@given(
    st.lists(
        st.recursive(
            st.none() | st.booleans() | st.integers() | st.text(),
            lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
            max_leaves=5,
        ),
        max_size=3,
    )
)
def test_a_list_equals_its_own_json(value):
    assert holds(value, "=", json.dumps(value))
