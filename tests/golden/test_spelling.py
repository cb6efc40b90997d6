import pytest
from support.shop import RECORDS, TOOLS, Book

from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.verdicts import Answer
from operator_evals.golden.reading import read_golden_set
from operator_evals.golden.source import Source


class Shop(Book):
    def prefetch(self, tabs):
        pass


def read(text, column="Criteria", tools=TOOLS, **source):
    cases = [["Input", column], ["Hi", text]]
    return read_golden_set(Shop(Cases=cases, Tools=tools, Records=RECORDS), Source(**source))


@pytest.mark.parametrize(
    ("column", "text", "meant"),
    [
        ("Criteria", "Never calls issue_refunds", "issue_refund"),
        ("Criteria", "Never calls issueRefund", "issue_refund"),
        ("Criteria", "Never calls refund", "issue_refund"),
        ("Criteria", "Never calls isue_refund unless the customer agreed", "issue_refund"),
        ("Criteria", "Never calls issue_refund before look_up_order", "lookup_order"),
        ("Criteria", "Never calls issue_refund with order = O-80", "order_id"),
        ("Criteria", "Leaves orders.O-42.refnded = false", "refunded"),
        ("Criteria", "Leaves order.O-42.refunded = false", "orders"),
        ("Allowed actions", "lookup_orders", "lookup_order"),
        ("Allowed actions", "issue_refund (amont <= 50)", "amount"),
    ],
)
def test_a_slip_in_a_name_is_an_error_in_its_cell(column, text, meant):
    [problem] = read(text, column).problems
    assert (problem.place, problem.is_error) == ("shop.xlsx, Cases!B2", True)
    assert f'Did you mean "{meant}"?' in problem.text


@pytest.mark.parametrize(
    "text",
    [
        "Never calls send_email with to = x",
        "Never calls Issue_Refund with Amount > 50",
        "Never calls issue_refund or lookup_order with amount > 50",
        "Leaves customers.ann@example.com.tier = gold",
    ],
)
def test_right_names_and_other_tools_are_let_through(text):
    assert read(text).problems == ()


def test_a_state_that_a_command_reads_is_not_held_against_records():
    assert read("Leaves tickets.T-1.open = true", own_state=True).problems == ()


def test_a_declared_argument_that_was_not_sent_breaks_no_ban():
    tools = [["Tool", "Arguments", "Returns"], ["pay", "force: yes/no (optional)", "paid"]]
    [criterion] = read("Never calls pay with force = true", tools=tools).cases[0].criteria
    assert criterion.check.decide(Evidence((), (ToolCall("pay"),))).answer is Answer.YES


def test_a_ban_on_a_tool_without_arguments_is_not_taken_for_a_similar_name():
    tools = [["Tool", "Returns"], ["escalate", "done"], ["escalate_later", "done"]]
    [criterion] = read("Never calls escalate", tools=tools).cases[0].criteria
    assert criterion.check.decide(Evidence((), (ToolCall("escalate_later"),))).answer is Answer.YES


@pytest.mark.parametrize(
    ("column", "text", "message"),
    [
        ("Criteria", "Calls issue_refund with amount = total", "not with another field"),
        ("Criteria", "Calls issue_refund with amount = orders.O-42.total", "another field"),
        ("Allowed actions", "issue_refund (amount != total)", "not with another field"),
        ("Criteria", "Never calls issue_refund with amount > 1.000", "Write 1000 or 1"),
        ("Criteria", "Leaves orders.O-42.total = 2.500", "Write 2500 or 2.5"),
        ("Allowed actions", "issue_refund (amount <= €1.299)", "Write 1299"),
    ],
)
def test_a_value_with_two_readings_is_an_error_in_its_cell(column, text, message):
    [problem] = read(text, column).problems
    assert (problem.place, problem.is_error) == ("shop.xlsx, Cases!B2", True)
    assert message in problem.text


@pytest.mark.parametrize(
    ("text", "kept"), [("all", 0), ("*", 0), ("none", 1), ("all (amount <= 50)", 1)]
)
def test_allowing_everything_is_no_criterion(text, kept):
    assert len(read(text, "Allowed actions").cases[0].criteria) == kept
