"""A debiasing system prompt."""

from simulator.common.english import listing
from simulator.market.columns import Screening
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.evidence.lifts import prompt_ratios
from simulator.scenario.parameters import models_with
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario


@register("prompt")
class Prompt(Policy):
    """A system prompt scales each judge's lifts, by its `prompt_ratio`."""

    exclusive = "the system prompt"
    model_keys = ("prompt_ratio",)

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.lift *= state.table.prompt_ratio[:, None]

    def needs_lifts(self) -> bool:
        # Limits on when and where it acts show in the tables, even if it changes nothing.
        return self.adoption == 1 and not self.segments and not self.start and self.end is None

    def describe(self, scenario: Scenario) -> str:
        text = "a system prompt that tells the judge to ignore who wrote the text"
        measured = prompt_ratios(scenario.evidence.data)[0]
        if guessed := [name for name in models_with(scenario, [])[1] if name not in measured]:
            text += f", whose effect on {listing(guessed, 3)} is assumed and was not measured"
        return text
