"""What a call to a model costs, for the market and for `measure`."""

SOURCE = (
    "By size, as for 1,000 tokens in and 100 out at the list prices of GPT-5.4, Gemini 3 Flash "
    "and DeepSeek V4 Flash (models.dev, July 2026)"
)
TOKENS_PER_CALL = 1000, 100  # In and out, for screening one résumé.
CACHE_WRITE_PREMIUM = 0.25  # Of the input price, at OpenAI and Anthropic.
LARGE, MEDIUM, SMALL = 0.004, 0.0008, 0.0002  # Dollars per call.
SMALLER = {
    "gpt-4o-mini": MEDIUM,
    "mistral-7b": MEDIUM,
    "llama-3.2-3b": SMALL,
    "llama-3.2-1b": SMALL,
}


def token_cost(tokens: tuple[float, float], prices: tuple[float, float]) -> float:
    """In dollars. Each pair is in and out, and prices are per million tokens."""
    return (tokens[0] * prices[0] + tokens[1] * prices[1]) / 1e6
