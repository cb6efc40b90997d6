import genai_prices
import pytest

from operator_evals.claude.messages import Tokens
from operator_evals.claude.prices import cost, estimate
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


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "claude-haiku-5-5"])
@pytest.mark.parametrize("size", [700, 99_999, 100_000, 100_001, 250_000])
def test_remembered_rates_give_the_price_lists_own_total(model, size):
    usage = genai_prices.Usage(
        input_tokens=size, output_tokens=150, cache_read_tokens=400, cache_write_tokens=200
    )
    listed = genai_prices.calc_price(usage, model, provider_id="anthropic").total_price
    assert cost(model, size, 150, 400, 200) == pytest.approx(float(listed))
