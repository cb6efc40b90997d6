"""What tokens cost, by the price list that comes with genai-prices. Nothing is fetched."""

import math
from decimal import Decimal
from functools import lru_cache

# Prose runs near four characters a token and JSON nearer three, so estimates err on the high side.
_CHARACTERS_PER_TOKEN = 3
# Some models charge more for a long prompt, from a round number of tokens on.
_TIER_STEP = 1000


def cost(
    model: str, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
) -> float | None:
    """US dollars, or None for a model with no known price. `input_tokens` includes cached ones."""
    if (rates := _rates(model, max(1, math.ceil(input_tokens / _TIER_STEP)) * _TIER_STEP)) is None:
        return None
    counts = (input_tokens - cache_read - cache_write, output_tokens, cache_read, cache_write)
    return float(sum(count * rate for count, rate in zip(counts, rates, strict=True)))


@lru_cache(maxsize=1024)
def _rates(model: str, size: int) -> tuple[Decimal, ...] | None:
    """A token's price as input, output, cache read and cache write, in a prompt of this size.

    Asking the price list about every reply took a twentieth of a run's CPU time.
    """
    import genai_prices  # a quarter of a second, which most commands never need

    def price(**tokens: int) -> Decimal:
        usage = genai_prices.Usage(input_tokens=size, **tokens)
        return genai_prices.calc_price(usage, model, provider_id="anthropic").total_price

    try:
        totals = (
            price(),
            price(output_tokens=size) - price(),
            price(cache_read_tokens=size),
            price(cache_write_tokens=size),
        )
    except LookupError:
        return None
    return tuple(total / size for total in totals)


def estimate(model: str, input_characters: int, output_tokens: int) -> float | None:
    """The likely cost of ONE call. Multiply it for many: some models charge more for long ones."""
    return cost(model, math.ceil(input_characters / _CHARACTERS_PER_TOKEN), output_tokens)
