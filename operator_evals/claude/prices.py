"""What tokens cost, by the price list that comes with genai-prices. Nothing is fetched."""

import math

# Prose runs near four characters a token and JSON nearer three, so estimates err on the high side.
_CHARACTERS_PER_TOKEN = 3


def cost(
    model: str, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
) -> float | None:
    """US dollars, or None for a model with no known price. `input_tokens` includes cached ones."""
    import genai_prices  # a quarter of a second, which most commands never need

    usage = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )
    try:
        return float(genai_prices.calc_price(usage, model, provider_id="anthropic").total_price)
    except LookupError:
        return None


def estimate(model: str, input_characters: int, output_tokens: int) -> float | None:
    """The likely cost of ONE call. Multiply it for many: some models charge more for long ones."""
    return cost(model, math.ceil(input_characters / _CHARACTERS_PER_TOKEN), output_tokens)
