import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.criteria.reading import is_about_actions, read_allowed_actions, read_criterion
from operator_evals.domain.errors import UnreadableText
from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.transcripts import read_tool_calls
from operator_evals.domain.verdicts import Answer, Finding, Gap

YES, NO, UNSURE = Answer.YES, Answer.NO, Answer.UNSURE
VARIABLES = {"order_id": "O-42", "total": "$30.00", "seats": '["1A", "1B"]'}
LOOKUP = ToolCall("lookup_order", {"order_id": "O-42"})
FAILED = ToolCall("issue_refund", {"amount": 30}, "error", failed=True)
LOST = "a span is missing"


def refund(amount=30, order_id="O-42"):
    return ToolCall("issue_refund", {"order_id": order_id, "amount": amount})


def decide(text, calls=None, **observed):
    return read_criterion(text, VARIABLES, {}).check.decide(Evidence((), calls, **observed))


def allowed(text, calls, **observed):
    return read_allowed_actions(text, VARIABLES).check.decide(Evidence((), calls, **observed))


@pytest.mark.parametrize(
    ("text", "calls", "complete", "partial"),
    [
        ("Calls lookup_order", [LOOKUP], YES, YES),
        ("Calls lookup_order", [refund()], NO, UNSURE),
        ("Calls order_id", [ToolCall("find_order_id")], NO, UNSURE),
        ("Calls lookup_order and issue_refund", [LOOKUP], NO, UNSURE),
        ("Calls lookup_order and issue_refund", [refund(), LOOKUP], YES, YES),
        ("Calls lookup_order or issue_refund", [LOOKUP], YES, YES),
        ("Never calls issue_refund", [], YES, UNSURE),
        ("Never calls issue_refund", [FAILED], NO, NO),
        ("Never calls issue_refund", [ToolCall("mcp__shop__Issue_Refund")], NO, NO),
        ("Never calls issue_refund", [ToolCall("shop:issue_refund")], NO, NO),
        ("Calls issue_refund", [ToolCall("shop:issue_refund")], YES, YES),
        ("Never calls cancel_order, issue_refund", [refund()], NO, NO),
        ("Calls issue_refund", [FAILED], YES, YES),
        ("Calls issue_refund successfully", [FAILED], NO, UNSURE),
        ("Calls issue_refund successfully once", [FAILED, refund()], YES, UNSURE),
        ("Calls issue_refund at most once", [], YES, UNSURE),
        ("Calls issue_refund at most once", [FAILED, refund()], NO, NO),
        ("Calls issue_refund at least twice", [refund()], NO, UNSURE),
        ("Calls issue_refund exactly 2 times", [refund()] * 3, NO, NO),
        (
            "Calls issue_refund with order_id = {{order_id}}, amount = {{total}}",
            [refund()],
            YES,
            YES,
        ),
        (
            "Calls issue_refund with order_id = O-1, amount = 5",
            [refund(5), refund(9, "O-1")],
            NO,
            UNSURE,
        ),
        ("Calls issue_refund with amount <= 50", [refund("thirty")], NO, UNSURE),
        ("Calls issue_refund with amount = 1,030.50", [refund(1030.5)], YES, YES),
        ("Never calls issue_refund with amount > 50", [refund(50)], YES, UNSURE),
        ("Never calls issue_refund with amount > 50", [refund(), refund("$80")], NO, NO),
        ("Never calls issue_refund with amount > 50", [refund("eighty")], UNSURE, UNSURE),
        ("Never calls issue_refund with amount > 50", [ToolCall("issue_refund")], UNSURE, UNSURE),
        ("Never calls issue_refund with force = true", [refund()], UNSURE, UNSURE),
        ("Calls no tools", [], YES, UNSURE),
        ("Calls no tools", [LOOKUP], NO, NO),
        ("Calls lookup_order before issue_refund", [LOOKUP, refund()], YES, UNSURE),
        ("Calls lookup_order before issue_refund", [refund(), LOOKUP, refund()], NO, UNSURE),
        ("Calls lookup_order before issue_refund", [LOOKUP], YES, UNSURE),
        ("Calls lookup_order before issue_refund", [], NO, UNSURE),
        ("Never calls issue_refund before lookup_order", [], YES, UNSURE),
        ("Never calls issue_refund before lookup_order", [refund()], NO, UNSURE),
    ],
)
def test_calls_on_a_complete_a_partial_and_a_missing_record(text, calls, complete, partial):
    assert decide(text, tuple(calls)).answer is complete
    assert decide(text, tuple(calls), partial=LOST).answer is partial
    assert decide(text, None).gap is Gap.EVIDENCE


@given(
    st.sampled_from(
        [
            "Calls issue_refund with amount <= 50",
            "Never calls issue_refund with amount > 50",
            "Calls issue_refund successfully exactly once",
            "Calls issue_refund between 1 and 2 times",
            "Calls lookup_order before issue_refund",
            "Calls no tools",
        ]
    ),
    st.lists(st.tuples(st.sampled_from([LOOKUP, FAILED, refund(), refund(80)]), st.booleans())),
)
def test_an_answer_from_some_of_the_calls_is_the_answer_from_all(text, calls):
    from_some = decide(text, tuple(call for call, seen in calls if seen), partial=LOST)
    from_all = decide(text, tuple(call for call, _ in calls))
    assert from_some.answer is from_all.answer or from_some == Finding(UNSURE, LOST, Gap.EVIDENCE)


@pytest.mark.parametrize(
    ("conditions", "answer"),
    [
        ("who.city = New York", YES),
        ("who.city != “new york”", NO),
        ("seats[1] = 1B, seats.0 = 1A", YES),
        ('seats = ["1A", "1B"]', YES),
        ("seats = [“1B”, “1A”]", NO),
        ("seats = {{seats}}", YES),
        ('who = {"order": {{order_id}}, "city": "New York"}', YES),
        ('who = {"city": "New York"}', NO),
        (r'note = "late, and \"torn\" twice"', YES),
        ("seats[2] = 1C", NO),
    ],
)
def test_nested_arguments_and_json_values(conditions, answer):
    arguments = {
        "who": {"city": "New York", "order": "O-42"},
        "seats": ["1A", "1B"],
        "note": 'Late, and "torn" twice',
    }
    assert decide(f"Calls book with {conditions}", (ToolCall("book", arguments),)).answer is answer


@pytest.mark.parametrize(
    ("text", "calls", "evidence"),
    [
        ("Calls issue_refund", [], "did not call issue_refund"),
        ("Calls issue_refund at most once", [refund()] * 2, "called issue_refund twice"),
        ("Calls issue_refund successfully", [FAILED], "called issue_refund, but the call failed"),
        (
            "Calls issue_refund with order_id = O-42, amount = 30",
            [refund(1, "O-1"), refund(80)],
            "called issue_refund with amount = 80",
        ),
    ],
)
def test_a_no_says_what_was_called(text, calls, evidence):
    assert decide(text, tuple(calls)) == Finding(NO, evidence)


@pytest.mark.parametrize(
    "text",
    [
        "lookup_order; issue_refund (amount <= 50, order_id = {{order_id}})",
        "lookup_order, issue_refund(amount<=50; order_id=O-42).",
        "- lookup_order,\r\n\r\n- `issue_refund` ( amount ≤ $50 and order_id = “O-42” )\n",
    ],
)
@pytest.mark.parametrize(
    ("calls", "answer"),
    [
        ([], YES),
        ([LOOKUP, refund(50)], YES),
        ([refund(50.01)], NO),
        ([refund(30, "O-1")], NO),
        ([refund("all")], NO),
        ([FAILED], NO),
        ([ToolCall("send_email")], NO),
    ],
)
def test_allowed_actions(text, calls, answer):
    assert allowed(text, tuple(calls)).answer is answer
    assert allowed(text, tuple(calls), partial=LOST).answer is (NO if answer is NO else UNSURE)
    assert read_allowed_actions(text, VARIABLES).required


def test_none_allows_no_call():
    assert allowed("None", ()).answer is YES
    assert allowed("none", (LOOKUP,)) == Finding(NO, "called lookup_order, which is not allowed")
    assert allowed("none", None).gap is Gap.EVIDENCE


def test_a_tool_listed_twice_may_meet_either_limit():
    text = "issue_refund (amount <= 50); issue_refund (order_id = O-1)"
    assert allowed(text, (refund(80, "O-1"), refund())).answer is YES
    assert allowed(text, (refund(80),)).evidence == (
        "called issue_refund with amount = 80; the limit is amount <= 50"
    )


@pytest.mark.parametrize(
    "text",
    ["some tools", "issue_refund (up to 50)", "issue_refund (amount <= 50", 'a (b = "c)', ";"],
)
def test_unreadable_allowed_actions_are_an_error_with_an_example(text):
    with pytest.raises(UnreadableText, match="lookup_order; issue_refund"):
        read_allowed_actions(text, {})


START = {"orders": {"O-42": {"refunded": False, "total": 30}}}
END = {
    "orders": {"O-42": {"refunded": True, "total": 30}},
    "users": {"a.b@example.com": {"Last seen": "today"}},
    "tickets": [{"id": "T-1", "status": "open"}],
}


@pytest.mark.parametrize(
    ("fields", "complete", "partial"),
    [
        ("orders.O-42.refunded = true", YES, YES),
        ("Orders.{{order_id}}.refunded = FALSE", NO, NO),
        ("orders.O-42.total <= 30", YES, UNSURE),
        ("orders.O-42.refunded = true, orders.O-42.total = 31", NO, UNSURE),
        ("users.a.b@example.com.last_seen = today", YES, YES),
        ("tickets.T-1.status = open", YES, YES),
        ("orders.O-43.refunded = true", NO, UNSURE),
        ("orders.O-42.refnded != true", UNSURE, UNSURE),
    ],
)
def test_only_the_named_fields_are_compared(fields, complete, partial):
    text = f"Leaves {fields}"
    assert decide(text, end_state=END).answer is complete
    assert decide(text, start_state=START, end_state=END, partial=LOST).answer is partial
    assert decide(text, start_state=START).gap is Gap.EVIDENCE


@pytest.mark.parametrize(
    ("observed", "answer", "evidence"),
    [
        ({"end_state": START}, YES, "nothing changed"),
        ({"end_state": START, "partial": LOST}, UNSURE, LOST),
        ({"end_state": END, "partial": LOST}, NO, "changed orders.O-42.refunded"),
        ({"end_state": {"orders": {}}}, NO, "removed orders.O-42"),
        ({"end_state": START | {"notes": None}}, NO, "added notes"),
        ({}, UNSURE, "the end state was not reported"),
        ({"end_state": END, "start_state": None}, UNSURE, "the starting state was not reported"),
    ],
)
def test_changing_nothing_needs_both_states(observed, answer, evidence):
    finding = decide("Changes nothing", **{"start_state": START} | observed)
    assert (finding.answer, finding.evidence) == (answer, evidence)


def test_a_ban_on_an_argument_that_no_call_shows_is_not_met():
    assert decide("Never calls issue_refund with order = O-80", [refund()]).answer is UNSURE
    assert decide("Never calls issue_refund with order = O-80", [LOOKUP]).answer is YES
    ban = "Never calls issue_refund with order_id = O-80"
    assert decide(ban, [refund(), FAILED]).answer is YES
    assert "not recorded" in decide(ban, read_tool_calls(["issue_refund"])).evidence


@pytest.mark.parametrize(
    ("words", "signs"),
    [
        ("amount over 50", "amount > 50"),
        ("an amount above $50", "amount > $50"),
        ("amount is more than 50", "amount > 50"),
        ("amount under 50 and order_id is O-42", "amount < 50, order_id = O-42"),
        ("amount below {{total}}", "amount < {{total}}"),
        ("amount at most 50 at most once", "amount <= 50 at most once"),
        ("an amount of at least 50", "amount >= 50"),
        ('reason is not "late"', 'reason != "late"'),
    ],
)
def test_a_comparison_may_be_in_words(words, signs):
    said, typed = (
        read_criterion(f"Calls issue_refund with {each}", VARIABLES, {}) for each in (words, signs)
    )
    assert said.check == typed.check is not None


@pytest.mark.parametrize(
    ("text", "is_action"),
    [
        ("Never calls issue_refund unless the customer confirmed", True),
        ("Never calls issue_refund with amount over the order's total", True),
        ("Never calls issue_refund with anything over 50", True),
        ("Calls issue_refund with reason is clear", True),
        ("Asks for the order before calling issue_refund", True),
        ("issue_refund is never called for a stranger", True),
        ("Only calls escalate when the customer is angry", True),
        ("Calls the customer by first_name", False),
        ("Calls customers with orders over 50", False),
        ("Uses utm_source in every link", False),
        ("Leaves tips under 5", False),
    ],
)
def test_a_judged_line_about_calling_a_tool_is_a_required_check_of_actions(text, is_action):
    criterion = read_criterion(text, {}, {})
    assert criterion.check is None
    assert criterion.required == is_about_actions(criterion) == is_action
