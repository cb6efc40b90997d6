import pytest
from hypothesis import given
from hypothesis import strategies as st

from operator_evals.domain.errors import UnreadableText
from operator_evals.simulation.script import Script, read_script, script_of

AWKWARD = ["Hi.", "Customer:", "Agent:", "She wants", "a refund", '"', "'", "\\", "(", ")", "è"]


@pytest.mark.parametrize(
    "scenario",
    [
        "Customer: Hi Customer: It's O-42",
        "Customer: Hi / Customer: It's O-42",
        '1. Customer: "Hi"; 2. Customer: "It\'s O-42"',
        "Turn 1: Hi Turn 2: It's O-42",
        "**Customer:** Hi\n**Customer:** It's O-42",
        "[10:02] Customer: Hi\nCustomer (10:03): It's O-42",
    ],
)
def test_each_label_starts_a_turn(scenario):
    assert read_script(scenario) == Script(("Hi", "It's O-42"), had_agent_lines=False)


@pytest.mark.parametrize("between", ["\n", " "])
@pytest.mark.parametrize("label", ["Support", "Chatbot", "Support agent", "Customer service"])
def test_the_other_side_of_a_transcript_is_left_out(label, between):
    lines = [f"{label}: Hello", "Customer: Hi", f"{label}: Which one?", "Customer: O-42"]
    assert read_script(between.join(lines)) == Script(("Hi", "O-42"), had_agent_lines=True)


@pytest.mark.parametrize(
    "words",
    [
        "Hello,\nmy racket came broken.\nThanks, Jane",
        "Refund\nO-42",
        "The customer service was rude.",
        "Says error 500 at the checkout.",
        "Please refund this.\nOrder: O-42\nName: Jane Doe",
        "My login is user: jane",
        "I wrote to Support: no answer",
        "It is for my wife. She wants a refund.",
        "I want this back.\nhttps://shop.example/o/42",
    ],
)
def test_a_customers_own_lines_and_colons_stay_in_their_turn(words):
    assert read_script(f"Customer: {words}").turns == (words,)
    assert read_script(f"Customer: {words}\nCustomer: Bye").turns == (words, "Bye")


def test_quotes_keep_everything_in_one_turn():
    words = "Hi. Customer: again\nAssistant: Sure.\nShe wants a refund."
    assert read_script(f'Customer: "{words}"').turns == (words,)


@pytest.mark.parametrize(
    "description",
    [
        "\nShe wants a refund, but gives the order number only when asked.",
        "\nWants a refund.",
        "\nYou want a refund.",
        "\nMood: angry",
        " She wants a refund.",
    ],
)
def test_a_customer_who_is_described_is_no_script(description):
    assert read_script(f"Customer: Jane, order O-1.{description}") is None


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("Customer: Jane, order O-1.\nBroken racket, refund wanted.", "may describe"),
        ("Customer: I want a refund.\nGives the order number only when asked.", "may describe"),
        ("Customer: Hi\n(waits for the answer)\nCustomer: O-42", "may describe"),
        ("Customer: Hi\nSam: How can I help?\nCustomer: O-42", '"Sam:"'),
        ("Customer: I want a refund. Agent: Which order?", '"Agent:"'),
    ],
)
def test_words_that_may_not_be_the_customers_are_refused(scenario, message):
    with pytest.raises(UnreadableText, match=message):
        read_script(scenario)


@given(st.lists(st.lists(st.sampled_from(AWKWARD), min_size=1).map(" ".join), min_size=1))
def test_a_real_customers_turns_are_written_so_as_to_be_read_back(turns):
    assert read_script(script_of(turns)).turns == tuple(turns)
