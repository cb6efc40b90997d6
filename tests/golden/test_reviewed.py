from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.cases import Case
from operator_evals.golden.reviewed import readings, reviews


@pytest.mark.parametrize(
    "typed",
    [
        "2026-08-25",
        "2026-08-25 18:30",
        "2026-08-25T18:30:00Z",
        "25/08/2026",
        "8/25/26",
        "25.8.2026",
        "25 Aug 2026",
        "Tuesday, August 25th, 2026",
        "25 agosto 2026",
        "mardi 25 août 2026",
    ],
)
def test_a_date_is_read_as_people_type_it(typed):
    assert readings(typed) == {date(2026, 8, 25)}


@pytest.mark.parametrize(
    ("typed", "group"),
    [
        ("2026-01-15", "old"),
        ("03/04/2026", "old"),
        ("01/12/2026", "unclear"),
        ("last spring", "unclear"),
        ("2062-01-15", "unclear"),
        ("", "undated"),
        ("2026-12-01", None),
        ("11/12/2026", None),
    ],
)
def test_an_ambiguous_date_counts_only_where_both_readings_agree(typed, group):
    cases = [Case("a", "Hi", last_reviewed=typed), Case("b", "Hi", last_reviewed="2027-01-01")]
    found = reviews(cases, date(2027, 1, 4), 90)
    groups = [name for name in ("old", "undated", "unclear") if getattr(found, name)]
    assert groups == ([group] if group else [])


def test_a_sheet_that_keeps_no_dates_is_not_nagged():
    assert not reviews([Case("a", "Hi")], date(2027, 1, 4), 90).undated


@given(st.text("0123456789/-. :Tmarch²", max_size=30))
def test_no_text_has_more_than_two_readings(typed):
    assert len(readings(typed)) <= 2
