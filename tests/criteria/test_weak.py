import pytest

from operator_evals.criteria.weak import weakness


@pytest.mark.parametrize(
    "text",
    [
        "Is good",
        "1. Is the reply helpful? (YES/NO)",
        "The post is well written and engaging",
        "The tone is appropriate",
        "High quality",
        "Makes sense",
        "La risposta è buona",
    ],
)
def test_a_vague_criterion_is_named(text):
    assert "vague" in weakness(text)


@pytest.mark.parametrize(
    "text",
    [
        "Is polite and includes the price",
        "Is it polite? Does it give the price?",
        "Is the name right and is the date right?",
        "Apologises; offers a refund",
    ],
)
def test_two_questions_in_one_are_named(text):
    assert "two questions" in weakness(text)


@pytest.mark.parametrize(
    "text",
    [
        "States the right date and time",
        "Is inviting, with no filler",
        "Gives a good reason for the refusal",
        "Lists the prices and offers in full",
        "Explains that the order is late and has been refunded",
        'Quotes the slogan "good and is cheap? Really?"',
        "Is the date right? (YES/NO)",
        "The reply is true to what the tools did",
    ],
)
def test_a_sound_criterion_draws_no_warning(text):
    assert weakness(text) is None
