"""A debiasing system prompt."""

from simulator import MarketState, Policy, Scenario, Screening, register
from simulator.policies.base import NO_BIAS


@register("prompt")
class Prompt(Policy):
    """A system prompt scales each judge's lifts, by the ratio measured for that judge."""

    exclusive = "the system prompt"
    model_keys = ("prompt_ratio",)

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.lift *= state.table.prompt_ratio[:, None]

    def why_idle(self, scenario: Scenario, arm: str) -> str | None:
        return None if scenario.evidence.strength else NO_BIAS

    def describe(self, scenario: Scenario) -> str:
        return "a system prompt that tells the judge to ignore who wrote the text"
