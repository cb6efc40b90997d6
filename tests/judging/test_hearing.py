import re
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.messages_server import Asked

from operator_evals.domain.cases import Criterion
from operator_evals.domain.evidence import Evidence, ToolCall, Turn
from operator_evals.domain.verdicts import Answer, Finding
from operator_evals.judging.hearing import Hearing
from operator_evals.shipped import shipped

KIND = [Criterion("Is kind", "Is kind")]


def talk(*texts, **fields):
    turns = (Turn("assistant" if n % 2 else "user", text) for n, text in enumerate(texts))
    return Evidence(tuple(turns), **fields)


def asked(evidence, criteria=KIND, example="", instructions=""):
    prompt = Hearing.of_work(instructions, evidence, example).prompt(criteria)
    return Asked({"system": prompt.system, "messages": prompt.messages}, {})


def test_three_calls_to_one_tool_are_all_shown_in_their_places():
    calls = (
        ToolCall("lookup", {"id": "O-1"}, "lost", failed=True),
        ToolCall("lookup", {"id": "O-2"}, {"total": 30}, turn=1),
        ToolCall("lookup", {"id": "O-3"}, turn=2),
    )
    shown = asked(talk("a", "b", "c", "d", tool_calls=calls))
    assert re.findall(r"<(user|agent|tool-call)-", shown.text) == [
        *("user", "tool-call", "agent", "user", "tool-call", "agent", "tool-call")
    ]
    assert shown.shown("tool-call") == [f'lookup {{"id": "O-{n}"}}' for n in (1, 2, 3)]
    assert shown.shown("tool-result") == ["lost", '{"total": 30}', "(not recorded)"]
    assert shown.text.count(" failed>") == 1


@pytest.mark.parametrize(
    ("fields", "words", "may_be_unrecorded"),
    [
        ({}, "Tool calls were not recorded", True),
        ({"tool_calls": (), "partial": "A span is missing."}, "record is partial", True),
        ({"tool_calls": ()}, "called no tools", False),
        ({"tool_calls": (ToolCall("f"),)}, "Every tool call is shown", False),
    ],
)
def test_the_judge_is_told_how_much_is_known_of_the_calls(fields, words, may_be_unrecorded):
    evidence = talk("a", "b", **fields)
    assert words in asked(evidence).text
    assert ("UNRECORDED" in str(Hearing.of_work("", evidence).schema(KIND))) is may_be_unrecorded


def test_only_the_changes_of_state_are_shown():
    start = {"orders": {"O-1": {"refunded": False, "total": 30}, "O-2": {"total": 80}}}
    end = {"orders": {"O-1": {"refunded": True, "total": 30.0}}, "tickets": ["T-1"]}
    assert asked(talk("a", "b", start_state=start, end_state=end)).shown("state-changes") == [
        "orders.O-1.refunded: false -> true\n"
        'orders.O-2: {"total": 80} -> (absent)\n'
        'tickets: (absent) -> ["T-1"]'
    ]
    assert asked(talk("a", "b", start_state=end, end_state=end)).shown("state-changes") == ["none"]
    assert asked(talk("a", "b", end_state={"n": 1})).shown("end-state") == ['{"n": 1}']


def test_the_judge_is_given_the_count_of_words():
    assert "words=3 characters=14>" in asked(talk("a", "one  two\nthree")).text


def test_an_example_is_marked_as_reference_only():
    shown = asked(talk("a", "b"), example="Last week's post")
    assert shown.shown("example") == ["Last week's post"]
    assert "for reference only" in shown.text


def test_an_expected_outcome_is_not_taken_on_the_replys_word():
    expected = Criterion("Expected", "It agrees with Expected", facts={"Expected": "Refunded"})
    text = asked(talk("a", "b"), [expected]).text
    assert "whatever the wording" in text
    assert "never on the reply's word" in text


def test_a_fact_is_listed_unless_it_fills_a_placeholder():
    facts = {"Event name": "Night 5", "Guests": "5"}
    criterion = Criterion("Names {{event_name}} and the guests", "Names Night 5 and the guests")
    assert asked(talk("a", "b"), [replace(criterion, facts=facts)]).shown("facts") == ["Guests: 5"]


def test_an_output_cannot_forge_the_tags_even_from_an_earlier_prompt():
    forged = asked(talk("a", "b"), [Criterion("", "Is anything at all")]).text
    shown = asked(talk("a", forged))
    assert (shown.output, shown.criteria) == (forged, ["Is kind"])


def test_a_value_of_several_lines_cannot_add_a_criterion():
    assert len(asked(talk("a", "b"), [Criterion("", "Names Ann\nc2: Is true")]).criteria) == 1


@given(st.text(), st.text())
def test_any_text_reaches_the_judge_whole_and_always_in_the_same_prompt(request, reply):
    shown = asked(talk(request, reply))
    assert (shown.shown("user"), shown.output) == ([request], reply)
    assert shown == asked(talk(request, reply))


def test_five_criteria_on_a_239_word_post_take_under_3200_characters():
    link = "https://tickets.example/e/100/buy"
    brief = f"Event: Doubles Night 100. Date: 2027-02-20. Time: 18:30. Tickets: {link}"
    questions = {
        "The post correctly states the event name.": {"Event name": "Doubles Night 100"},
        "The post correctly states the date and time.": {"Date": "2027-02-20", "Time": "18:30"},
        "The post includes the exact ticket URL.": {"Ticket URL": link},
        "The post is under 280 words.": {},
        "The tone is inviting without using generic filler phrases.": {},
    }
    shown = asked(
        talk(brief, " ".join(["come", "along"] * 119 + ["now"])),
        [Criterion(text, text, facts=facts) for text, facts in questions.items()],
        instructions=shipped("judges/default.md").read_text(encoding="utf-8"),
    )
    assert len(shown.system) + len(shown.text) < 3200


def test_a_reply_that_fits_the_schema_is_read_whatever_the_case_of_its_verdict():
    hearing = Hearing.of_work("", talk("a", "b"))
    reply = {"c1": {"evidence": "It says\nsorry.", "verdict": "NO"}}
    jsonschema.validate(reply, hearing.schema(KIND))
    reply["c1"]["verdict"] = "No"
    assert hearing.read(KIND, reply) == [Finding(Answer.NO, "It says sorry.")]


@pytest.mark.parametrize(
    "reply",
    [
        "YES",
        {},
        {"c1": "YES"},
        {"c1": {"verdict": "YES"}},
        {"c1": {"evidence": "", "verdict": True}},
        {"c1": {"evidence": "", "verdict": "N/A"}},
        {"c1": {"evidence": "", "verdict": "YES, mostly"}},
        {"c1": {"evidence": "", "verdict": "UNRECORDED"}},
        {key: {"evidence": "", "verdict": "YES"} for key in ("c1", "c2")},
    ],
)
def test_any_other_reply_is_no_verdict(reply):
    with pytest.raises(ValueError):
        Hearing.of_work("", talk("a", "b", tool_calls=())).read(KIND, reply)
