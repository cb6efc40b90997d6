"""Sandbox cells as people type them: each means what they meant, or is an error."""

import pytest
from support.shop import HEADER, REFUND, Book, case, sandbox, stage

from operator_evals.criteria.reading import read_criterion
from operator_evals.domain.evidence import Evidence
from operator_evals.domain.verdicts import Answer
from operator_evals.golden.sandbox_tabs import read_stage

RECORDS = [
    ["Table", "ID", "Refunded", "Gift", "Item", "Country"],
    ["orders", "O-1", "Yes", "", "Racket (large)", "NO"],
    ["orders", "O-2", "No", "", "Balls, asst.", "IT"],
    ["orders", "O-3"],
]


def desk(*rows, setup="", records=RECORDS):
    read = read_stage(Book(Tools=[HEADER, *rows], Records=records))
    assert read.problems == ()
    return read.world.open(case(setup=setup))


def leaves(box, text):
    evidence = Evidence((), (), start_state=box.start_state, end_state=box.state)
    return read_criterion(f"Leaves {text}", {}, {}).check.decide(evidence).answer


@pytest.mark.parametrize("records", [RECORDS, [RECORDS[0], ["orders", "O-2"], ["orders", "O-3"]]])
@pytest.mark.parametrize("order", ["O-2", "O-3"])
@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("true", "false"), ("Sì", "No")])
def test_a_blank_among_yes_and_no_is_a_no(records, order, yes, no):
    box = desk(
        ["t", "id", f"orders[id].refunded = {no}", "refunded", "orders[id].refunded = yes"],
        ["t", "", "", "error: already refunded"],
        records=records,
    )
    field = f"orders.{order}.refunded"
    assert [leaves(box, f"{field} = {word}") for word in (no, yes)] == [Answer.YES, Answer.NO]
    assert [box.call("t", {"id": order}).failed for _ in range(2)] == [False, True]
    assert [leaves(box, f"{field} = {word}") for word in (no, yes)] == [Answer.NO, Answer.YES]


def test_setup_may_say_yes_where_the_records_do():
    box = desk(["t"], setup="orders.O-3.refunded = Yes\nadd orders.O-4")
    assert [each["refunded"] for each in box.state["orders"].values()] == [
        "Yes",
        "No",
        "Yes",
        False,
    ]


@pytest.mark.parametrize(
    ("when", "holds"),
    [("orders.O-3.gift = no", True), ("force = no", True), ("orders.O-3.country = NO", False)],
)
def test_only_a_blank_that_may_be_a_yes_or_no_equals_no(when, holds):
    box = desk(["t", "force: yes/no (optional)", when, "first"], ["t", "", "", "second"])
    assert box.call("t", {}).result == ("first" if holds else "second")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("shipped.", "shipped"),
        ("on hold,", "on hold"),
        ('"shipped".', "shipped"),
        ("51.", 51),
        ("true.", True),
        ("orders.O-2.country.", "IT"),
        ('"shipped."', "shipped."),
        ("Acme Inc.", "Acme Inc."),
        ("9 a.m.", "9 a.m."),
        ("Left at the back door.", "Left at the back door."),
        ("Balls, asst.", "Balls, asst."),
        ("Racket (large)", "Racket (large)"),
        ("refunded", "refunded"),
        ("45.464", 45.464),
    ],
)
def test_a_closing_full_stop_is_no_part_of_a_short_value(typed, value):
    line = f"orders.O-3.item = {typed}"
    changed = desk(["t", "", "", "", line])
    changed.call("t", {})
    for box in (changed, desk(["t"], setup=line)):
        assert box.state["orders"]["O-3"]["item"] == value


@pytest.mark.parametrize(
    ("returns", "failed"),
    [
        ("error 500", True),
        ("Error 503: try later", True),
        ("error code 500.", True),
        ("a 500 error", True),
        ("an internal server error", True),
        ("HTTP 503", True),
        ('error "bank offline"', True),
        ("error - bank offline", True),
        ("an error.", True),
        ("no error", False),
        ("Error rate: 2%", False),
        ("HTTP 200", False),
        ('"error 500"', False),
    ],
)
def test_an_error_in_other_words_is_a_failed_call(returns, failed):
    for box in (
        sandbox(setup=f"issue_refund returns {returns}"),
        sandbox(["issue_refund", "", "", returns]),
    ):
        assert box.call("issue_refund", REFUND).failed is failed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("orders.O-42.tier = shipped (left the warehouse)", "may be a remark"),
        ("orders.O-42.tier = shipped — left the warehouse.", "may be a remark"),
        ("orders.O-42.total = 1.000", "1000"),
        ("issue_refund fails: bank offline once", "fails once"),
        ("issue_refund fails: bank offline the first time.", "fails once"),
        ("issue_refund fails: bank offline, then succeeds", "fails once"),
        ("issue_refund returns queued 2 times", "fails once"),
        ("issue_refund returns error bank offline", "error: bank offline"),
        ("issue_refund with order_id = customer fails", "is also a field"),
    ],
)
def test_a_setup_with_two_readings_is_an_error(line, message):
    (problem,) = stage().problems_of(case(setup=line))
    assert (problem.place, problem.is_error) == ("shop.xlsx, Cases!C2", True)
    assert message in problem.text


@pytest.mark.parametrize(
    ("arguments", "when", "changes", "is_error"),
    [
        ("email", "email = customer", "", True),
        ("email", "customer != email", "", True),
        ("amount: number", "amount = total", "", True),
        ("id", "", "orders[id].total = total", True),
        ("role", 'role = "customer"', "", False),
        ("role: one of customer / staff", "role = customer", "", False),
        ("role: text (customer or staff)", "role = customer", "", False),
        ("status", "status = refunded", "", False),
        ("id", "customers[id].tier = customer", "customers[id].tier = total", False),
    ],
)
def test_a_bare_word_that_may_be_a_field_is_an_error(arguments, when, changes, is_error):
    problems = stage(["t", arguments, when, "", changes]).problems
    assert ["is also a field" in problem.text for problem in problems] == [True] * is_error
