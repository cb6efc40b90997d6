import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.shop import REFUND, case, sandbox, stage

from operator_evals.simulation.cell_text import value_in


def test_a_refund_changes_the_order_and_a_second_one_fails():
    box = sandbox()
    assert box.call("lookup_order", {"order_id": "O-42"}).result == {
        "id": "O-42",
        "customer": "ann@example.com",
        "total": 30,
        "refunded": False,
    }
    box.turn = 1
    box.call("issue_refund", REFUND)
    box.call("issue_refund", REFUND)
    assert [(call.result, call.failed, call.turn) for call in box.calls[1:]] == [
        ("refunded", False, 1),
        ("already refunded", True, 1),
    ]
    assert box.start_state["orders"]["O-42"]["refunded"] is False
    assert box.state["orders"]["O-42"]["refunded"] is True


def test_trials_share_no_changes_even_through_a_result():
    world = stage(["tag", "tags: list", "", "{{orders.O-42}}", "orders.O-42.tier = tags"]).world
    first, tags = world.open(case()), ["a"]
    first.call("tag", {"tags": tags}).result["tier"].append("from the result")
    tags.append("from the argument")
    assert first.state["orders"]["O-42"]["tier"] == first.calls[0].arguments["tags"] == ["a"]
    assert "tier" not in world.open(case()).state["orders"]["O-42"]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("issue_refnd", REFUND, 'Did you mean "issue_refund"?'),
        ("pay", {}, "The tools are lookup_order, issue_refund."),
        ("issue_refund", {"order_id": "O-42"}, "amount is missing"),
        ("issue_refund", {"order_id": "O-42", "amount": "30"}, "amount must be a JSON number"),
        ("issue_refund", {"order_id": "O-42", "amount": True}, "amount must be a JSON number"),
        ("issue_refund", {"order_id": "O-7", "amount": 3}, 'no record "O-7" in orders'),
    ],
)
def test_a_bad_call_fails_helpfully_and_is_recorded_as_sent(name, arguments, message):
    box = sandbox()
    box.call(name, arguments)
    (call,) = box.calls
    assert (call.name, call.arguments, call.failed) == (name, arguments, True)
    assert message in call.result
    assert box.state == box.start_state


def test_arguments_become_a_schema():
    cell = "id: text (as on the receipt); n: whole number (optional)\nsize?: one of S / L, any"
    box = sandbox(["t", cell])
    assert box.tools[0].schema == {
        "type": "object",
        "properties": {
            "id": {"type": "string", "description": "as on the receipt"},
            "n": {"type": "integer"},
            "size": {"type": "string", "enum": ["S", "L"]},
            "any": {},
        },
        "required": ["id", "any"],
    }
    assert box.call("t", {"id": "1", "any": 0, "n": None, "extra": 1}).result == "done"
    assert "one of: S, L" in box.call("t", {"id": "1", "any": 0, "size": "M"}).result


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ("amount <= orders[order_id].total", True),
        ("amount > 30", False),
        ("50 ≥ amount and order_id = o-42", True),
        ("amount < $1,000\namount <> 30", False),
        ("amount > 50 or order_id = “O-42”", True),
        ('order_id = "O-42 and amount = 30"', False),
        ("orders[order_id] exists", True),
        ("orders[order_id] is missing", False),
        ("note is missing and note != urgent", True),
        ("customers[orders[order_id].customer].tier = gold", True),
        ("customers.ann@example.com.pin = 42", False),
        ("Orders.O-80.Refunded = false", True),
        ("orders.O-80.refunded is blank", True),
        ("{{amount}} == 30.00", True),
        ('order_id contains "-4"', True),
    ],
)
def test_the_first_row_whose_when_holds_answers(when, holds):
    arguments = "order_id: text, amount: number, note: optional text"
    box = sandbox(["t", arguments, when, "first"], ["", "", "", "second"])
    assert box.call("t", REFUND).result == ("first" if holds else "second")


def test_a_call_that_no_row_answers_fails():
    call = sandbox(["t", "n: number", "n > 1", "big"]).call("t", {"n": 1})
    assert call.failed and "none of its rows applies" in call.result


def test_an_invented_record_never_falls_through_to_success():
    owned = ["t", "order_id", 'orders[order_id].customer != "ann@example.com"', "error: not yours"]
    missing = ["t", "", "orders[order_id] is missing", "error: which order?"]
    otherwise = ["t", "", "", "sent"]
    assert "no record" in sandbox(owned, otherwise).call("t", {"order_id": "X"}).result
    assert sandbox(owned, missing, otherwise).call("t", {"order_id": "X"}).result == "which order?"


@pytest.mark.parametrize(
    ("returns", "result"),
    [
        ("{{amount}}", 30),
        ("0042", "0042"),
        ("Sent {{amount}} for {{ order_id }}.", "Sent 30 for O-42."),
        (
            '{"n": {{amount}}, "s": "{{amount}}", "o": {"k": 1}}',
            {"n": 30, "s": "30", "o": {"k": 1}},
        ),
        ("[urgent] {{order_id}}", "[urgent] O-42"),
        ("{{orders where total < amount}}", []),
        (
            "{{orders where total > amount}}",
            [{"id": "O-80", "customer": "bo@example.com", "total": 80.5, "refunded": False}],
        ),
        ("{{customers}}", [{"id": "ann@example.com", "tier": "gold", "pin": "0042"}]),
        ("Error: no {{order_id}}", "no O-42"),
    ],
)
def test_returns_are_filled_in(returns, result):
    box = sandbox(["t", "order_id: text, amount: number", "", returns])
    assert box.call("t", REFUND).result == result


@given(st.text() | st.sampled_from(["{{orders}}", '", "x": "', "error: no", "orders.O-42.total"]))
def test_an_argument_is_only_ever_data(text):
    box = sandbox(
        ["t", "a: text", "", '{"a": {{a}}, "b": "<{{a}}>"}', "orders.O-42.tier = a"],
    )
    call = box.call("t", {"a": text})
    assert (call.result, call.failed) == ({"a": text, "b": f"<{text}>"}, False)
    assert box.state["orders"]["O-42"]["tier"] == text


def test_changes_add_records_and_count_exactly():
    changes = "add to tickets with order_id, state = open, cost = 0.1\ntickets[new_id].cost += 0.2"
    box = sandbox(["escalate", "order_id: text", "", "Ticket {{new_id}}", changes])
    assert box.start_state["tickets"] == {}
    assert [box.call("escalate", REFUND).result for _ in range(2)] == ["Ticket 1", "Ticket 2"]
    assert box.state["tickets"]["2"] == {"order_id": "O-42", "state": "open", "cost": 0.3}


@pytest.mark.parametrize("between", ["\n", "; ", ", ", " and "])
def test_changes_are_made_together_or_not_at_all(between):
    changes = f"orders.O-42.tier = on hold{between}orders[order_id].total -= 5"
    box = sandbox(["t", "order_id", "", "", changes])
    assert box.call("t", {"order_id": "none"}).failed
    assert box.state == box.start_state
    box.call("t", {"order_id": "O-80"})
    assert box.state["orders"]["O-42"]["tier"] == "on hold"
    assert box.state["orders"]["O-80"]["total"] == 75.5


def test_a_blank_in_a_yes_no_field_starts_as_false():
    box = sandbox(["t", "", "", "", "orders.O-42.tier = true"], setup="add orders.O-9")
    orders = box.start_state["orders"]
    assert orders["O-80"]["refunded"] is orders["O-80"]["tier"] is orders["O-9"]["tier"] is False
    assert "refunded" not in box.start_state["customers"]["ann@example.com"]


def test_adding_never_overwrites_a_record():
    box = sandbox(["t", "order_id", "", "", "add orders[order_id] with total = 1"])
    assert "already a record" in box.call("t", REFUND).result


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("30", 30),
        ("-1.50", -1.5),
        ("0042", "0042"),
        ("4111111111111111", "4111111111111111"),
        ("TRUE", True),
        ("FAUX", False),
        ("faux", "faux"),
        ('"30"', "30"),
        ("« oui »", "oui"),
        ('["a"]', ["a"]),
        ("2027-02-10", "2027-02-10"),
    ],
)
def test_a_cell_keeps_its_meaning(text, value):
    assert (value_in(text), type(value_in(text))) == (value, type(value))
