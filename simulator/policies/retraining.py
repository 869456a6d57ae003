"""Judges that are retrained on the text that the market produces."""

from typing import Annotated, Literal

import numpy as np

from simulator.common.english import listing
from simulator.common.sections import Amount, AnyCase, Share, Whole, assumed, setting
from simulator.market.hooks import Reach
from simulator.market.state import MarketState
from simulator.policies.base import NewModels
from simulator.scenario.model_names import Judge
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

TEXTS = {"applications": "all applications", "hires": "the hires", "balanced": "balanced text"}


@register("retraining")
class Retraining(NewModels):
    """Now and then, each judge comes to like each writer by how common that writer's text is."""

    cause = "learned taste"
    exclusive = "what judges are trained on"
    familiarity: Amount = assumed(
        0.3, "The lift that a judge learns for a writer who has all the text", (0, 1), le=100
    )
    every: Whole = assumed(12, "Rounds between retrainings", (4, 24), ge=1, le=10**6)
    step: Share = assumed(0.5, "Share of the way that one retraining moves a lift", (0.2, 1))
    on: Annotated[Literal["applications", "hires", "balanced"], AnyCase] = setting(
        "applications", "The text since the last retraining; `balanced` has as much of each writer"
    )
    frozen: list[Judge] = setting(list, "Judges that are never retrained")

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        sent, text = state.applications, state.tally.applications.sum(axis=0)
        if self.on == "hires":
            text = np.bincount(sent.writer_of(sent.hires), minlength=len(text))
        elif self.on == "balanced":
            text = state.writers_on_offer() * 1
        memory = state.memory(self)
        memory["text"] = memory.get("text", 0) + text

    def change_models(self, state: MarketState) -> None:
        memory, is_due = state.memory(self), (state.round - self.start) % self.every == 0
        if is_due and (total := np.sum(text := memory.pop("text", 0))):
            change = self.step * (self.familiarity * text / total - memory.get("learned", 0))
            memory["learned"] = memory.get("learned", 0) + change
            judges = [name for name in state.table.names[1:] if name not in self.frozen]
            state.table.lift[state.table.indexes(judges)] += change

    def describe(self, scenario: Scenario) -> str:
        apart = f", apart from {listing(self.frozen)}" if self.frozen else ""
        return f"judges that are retrained on {TEXTS[self.on]}{apart}"

    def assumption(self) -> str:
        return (
            f"assumes a familiarity of {self.familiarity:g}. Judges are known to prefer text that "
            "they find predictable, but nobody has measured by how much"
        )
