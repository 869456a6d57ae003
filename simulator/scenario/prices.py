"""What a call to a model costs, where the scenario does not say."""

SOURCE = (
    "By size, as for 1,000 tokens in and 100 out at the list prices of GPT-5.4, Gemini 3 Flash "
    "and DeepSeek V4 Flash (models.dev, July 2026)"
)
LARGE, MEDIUM, SMALL = 0.004, 0.0008, 0.0002  # Dollars per call.
SMALLER = {
    "gpt-4o-mini": MEDIUM,
    "mistral-7b": MEDIUM,
    "llama-3.2-3b": SMALL,
    "llama-3.2-1b": SMALL,
}


def usual_price(model: str) -> float:
    return SMALLER.get(model, LARGE)
