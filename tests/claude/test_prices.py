import pytest

from operator_evals.claude.messages import Tokens
from operator_evals.claude.prices import estimate
from operator_evals.domain.evidence import Usage


def test_cached_tokens_are_counted_once_and_at_their_own_rates():
    tokens = Tokens(100, 10, cache_read_input_tokens=2000, cache_creation_input_tokens=400)
    dollars = (100 * 2 + 10 * 10 + 2000 * 0.1 + 400 * 2.5) / 1e6
    assert tokens.priced("claude-sonnet-5-6") == Usage(2500, 10, pytest.approx(dollars))


def test_an_estimate_counts_three_characters_as_a_token():
    assert estimate("claude-sonnet-5-6", 4500, 150) == pytest.approx(0.0045)


def test_a_long_prompt_pays_the_higher_rate_where_there_is_one():
    assert estimate("claude-haiku-5-5", 600_000, 0) == pytest.approx(0.2 * 0.5)


def test_an_unknown_model_is_not_free():
    assert estimate("claude-sonnet-9", 4500, 150) is None
