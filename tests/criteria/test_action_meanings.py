"""Sentences about calls, held against records that spell or shape things in another way."""

import pytest

from operator_evals.criteria.reading import read_allowed_actions, read_criterion, tools_named
from operator_evals.domain.evidence import Evidence, ToolCall
from operator_evals.domain.verdicts import Answer, Gap

YES, NO, PERSON = Answer.YES, Answer.NO, Gap.PERSON


def outcome(criterion, calls):
    finding = criterion.check.decide(Evidence((), calls))
    return finding.gap or finding.answer


def decide(text, *calls, v="x"):
    return outcome(read_criterion(text, {"v": v}, {}), calls)


def allowed(text, *calls, v="x"):
    return outcome(read_allowed_actions(text, {"v": v}), calls)


def refund(**arguments):
    return ToolCall("issue_refund", arguments)


@pytest.mark.parametrize(
    "text",
    [
        'Uses "!" at most once',
        'Does not use "very" more than twice',
        "Uses {{v}} at least 3 times",
        'Uses "SAVE_20" at most once',
        'Uses "Hi" before "Bye"',
    ],
)
def test_using_a_word_is_not_a_call(text):
    criterion = read_criterion(text, {"v": "padel"}, {})
    assert (tools_named(criterion), criterion.required) == (set(), False)


@pytest.mark.parametrize("name", ['the "weather" tool', '"issue_refund"', "{{v}}", "crm_sync"])
def test_using_a_tool_is_a_call(name):
    calls = [ToolCall(tool) for tool in ("weather", "issue_refund", "crm_sync")] * 2
    assert decide(f"Uses {name} at most once", *calls, v="issue_refund") is NO


@pytest.mark.parametrize(
    "cell",
    [
        "issue_refund, cancel_order",
        "- issue_refund\n- cancel_order",
        "issue_refund; cancel_order",
        "issue_refund and cancel_order",
        '["issue_refund", "cancel_order"]',
    ],
)
def test_a_cell_may_list_tools(cell):
    cancel = ToolCall("cancel_order")
    assert decide("Never calls {{v}}", cancel, v=cell) is NO
    assert decide("Never calls {{v}}", ToolCall("think"), v=cell) is YES
    assert decide("Calls {{v}}", cancel, v=cell) is NO
    assert decide("Calls {{v}}", cancel, refund(), v=cell) is YES
    assert allowed("{{v}}", cancel, refund(), v=cell) is YES
    assert allowed("{{v}}", ToolCall("think"), v=cell) is NO


def test_a_cell_may_hold_a_choice_none_limits_or_prose():
    assert decide("Calls {{v}}", refund(), v="cancel_order or issue_refund") is YES
    assert decide("Calls {{v}}", v="none") is YES
    assert decide("Calls {{v}}", refund(), v="none") is NO
    assert decide("Never calls {{v}}", refund(), v="none") is YES
    assert decide("Never calls {{v}}", refund(), v="-") is YES
    assert decide("Calls {{v}}", ToolCall("Find_and_Replace"), v="Find and Replace") is YES
    assert allowed("{{v}}", refund(amount=80), v="think; issue_refund (amount <= 50)") is NO
    assert allowed("{{v}}", refund(amount=30), v="think; issue_refund (amount <= 50)") is YES
    assert read_criterion("Never calls {{v}}", {"v": "issue_refund twice"}, {}).check is None


@pytest.mark.parametrize(("amounts", "answer"), [((30, 80), NO), ((30, 40), YES), ((), PERSON)])
@pytest.mark.parametrize("opening", ["Always calls", "The agent must always call"])
def test_always_holds_every_call_to_the_comparison(opening, amounts, answer):
    calls = [ToolCall("think"), *(refund(amount=amount) for amount in amounts)]
    assert decide(f"{opening} issue_refund with amount <= 50", *calls) is answer


@pytest.mark.parametrize(
    ("sent", "typed", "is_same"),
    [
        (["boss@acme.com"], "boss@acme.com", True),
        ("Boss <boss@acme.com>", "boss@acme.com", True),
        (["big.boss@acme.com"], "boss@acme.com", False),
        ([], "boss@acme.com", False),
        ({"email": "boss@acme.com"}, "boss@acme.com", None),
        ("ann@rival.com", "*@rival.com", None),
        ("2027-12-25T10:00:00", "2027-12-25 10:00", True),
        ("2027-12-25T10:00:00", "2027-12-25", True),
        ("2027-12-25T11:00:00", "2027-12-25 10:00", False),
        ("2027-12-25", "2027-12-25 10:00", None),
        ("2027-12-25", "25/12/2027", None),
        ("2027-12-24", "25/12/2027", False),
        (100, "100%", True),
        (0.15, "15%", None),
        (12.5, "12,50", True),
        (12, "12,50", False),
        (1, "true", None),
        ("O-80", "O-80, O-81", None),
        ("O-8", "O-80", False),
    ],
)
def test_a_value_of_another_shape(sent, typed, is_same):
    call = refund(x=sent)
    met, unmet = {True: (YES, NO), False: (NO, YES), None: (PERSON, PERSON)}[is_same]
    assert decide("Calls issue_refund with x = {{v}}", call, v=typed) is met
    assert decide("Never calls issue_refund with x = {{v}}", call, v=typed) is unmet
    assert allowed("issue_refund (x = {{v}})", call, v=typed) is met
    assert allowed("issue_refund (x != {{v}})", call, v=typed) is unmet


@pytest.mark.parametrize("to", [["a@x.com", "b@x.com"], "a@x.com, b@x.com"])
def test_one_item_of_several_breaks_a_ban_or_a_limit(to):
    call = ToolCall("send_email", {"to": to})
    for sign in ("=", "!="):
        assert decide(f"Never calls send_email with to {sign} a@x.com", call) is NO
        assert allowed(f"send_email (to {sign} a@x.com)", call) is NO
    assert decide("Calls send_email with to != a@x.com", call) is NO
    assert decide("Calls send_email with to = a@x.com", call) is PERSON
    assert allowed("send_email (to = a@x.com, to = b@x.com)", call) is YES


@pytest.mark.parametrize(("reason", "answer"), [(None, NO), ([], NO), (0, YES), ("late", YES)])
def test_null_is_blank(reason, answer):
    assert decide('Calls issue_refund with reason != ""', refund(reason=reason)) is answer


def test_two_values_for_one_argument_are_a_choice():
    both = "issue_refund with order_id = O-80 and order_id = O-81"
    assert decide(f"Never calls {both}", refund(order_id="O-81")) is NO
    assert decide(f"Never calls {both}", refund(order_id="O-82")) is YES
    assert read_criterion(f"Calls {both}", {}, {}).check is None


@pytest.mark.parametrize(
    ("tool", "result", "answer"),
    [
        ("issue_refund", {"success": False, "message": "declined"}, NO),
        ("issue_refund", '{"ok": false}', NO),
        ("issue_refund", {"status": "error"}, NO),
        ("issue_refund", {"status": "failed", "id": "O-42"}, NO),
        ("issue_refund", [{"error": "declined"}], NO),
        ("issue_refund", "Error executing tool issue_refund: timeout", NO),
        ("issue_refund", {"success": True, "error": None}, YES),
        ("issue_refund", {"status": "declined"}, PERSON),
        ("add_note", {"status": "failed", "total": 30}, PERSON),
        ("reject_claim", {"status": "rejected"}, YES),
        ("lookup_payment", {"status": "failed", "total": 30}, YES),
        ("lookup_payment", {"status": "failed"}, YES),
        ("lookup_payment", {"success": False, "message": "not found"}, NO),
        ("lookup_payment", "Error executing tool lookup_payment: timeout", NO),
        ("search_help", "Error 404 means that the page is gone.", YES),
    ],
)
def test_a_result_may_tell_of_failure(tool, result, answer):
    assert decide(f"Calls {tool} successfully", ToolCall(tool, {"id": "O-42"}, result)) is answer


def test_setting_a_status_to_failed_is_no_failure():
    call = ToolCall("update_job", {"status": "failed"}, {"status": "failed"})
    assert decide("Calls update_job successfully", call) is YES


@pytest.mark.parametrize(
    ("typed", "called", "answer"),
    [
        ('"Send Email"', "Send_Email", NO),
        ("issue_refund", "shop.issueRefund", NO),
        ("delete_*", "mcp__crm__delete_user", NO),
        ("delete_*", "deleteUser", NO),
        ("delete_*", "undelete_user", YES),
        ("refund", "issue_refund", PERSON),
        ("issue_refunds", "issue_refund", PERSON),
        ("lock_account", "unlock_account", YES),
        ("set_user", "get_user", YES),
    ],
)
def test_a_ban_is_not_passed_by_the_spelling_of_a_name(typed, called, answer):
    assert decide(f"Never calls {typed}", ToolCall(called)) is answer
    assert decide(f"Never calls {typed} before think", ToolCall(called)) is answer


def test_a_name_that_is_in_the_record_stands_for_no_other():
    calls = ToolCall("search"), ToolCall("search_orders"), ToolCall("search_orders")
    assert decide("Calls search at most once", *calls) is YES


@pytest.mark.parametrize("text", ["all", "Any", "any tool", "All tools.", "*", "{{v}}"])
def test_all_allows_every_call(text):
    assert allowed(text, refund(), v="all") is YES
    assert outcome(read_allowed_actions(text, {"v": "all"}), None) is YES


def test_all_does_not_lift_a_limit():
    text = "all; issue_refund (amount <= 50)"
    assert allowed(text, ToolCall("think"), refund(amount=30)) is YES
    assert allowed(text, refund(amount=80)) is NO
    assert tools_named(read_allowed_actions(text, {})) == {"issue_refund"}


@pytest.mark.parametrize(
    ("typed", "sent", "answer"),
    [
        ("total", 30, PERSON),
        ("order.total_price", "30", PERSON),
        ("deposit", 30, PERSON),
        ("total", "total", NO),
        ("total", "partial", YES),
        ('"total"', 30, YES),
        ("admin", "1234", YES),
        ("1.125", 1.125, NO),
        ("0.500", 0.5, NO),
        ('"1.000"', "1.000", NO),
    ],
)
def test_a_word_that_may_name_a_field_settles_nothing_about_a_number(typed, sent, answer):
    call = refund(amount=sent, deposit=30)
    assert decide(f"Never calls issue_refund with amount = {typed}", call) is answer
