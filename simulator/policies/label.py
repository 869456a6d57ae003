"""Telling the judge who wrote a résumé."""

from typing import Annotated, Literal

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Amount, AnyCase, Share, assumed, setting
from simulator.market.columns import Reading, Screening
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

SOURCE = "disclosure weakened a random label by 0-17% in an audit of survey prediction, not hiring"


@register("label")
class Label(Policy):
    """The judge is shown "written with X", which adds a share of X's lift."""

    exclusive = "the label"
    mode: Annotated[Literal["random", "disclosed", "truthful"], AnyCase] = setting(
        "truthful", "`truthful`, `random`, or `disclosed`: at random, and the judge is told so"
    )
    uptake: Share = assumed(0.5, "Share of a writer's lift that its label adds", (0, 1))
    disclosure: Amount = assumed(
        0.085, "Share by which disclosure weakens a label", (0, 0.17), SOURCE, le=1
    )

    def added_share(self) -> float:
        """The share of the named writer's lift that the label adds."""
        return self.uptake * (1 - self.disclosure) if self.mode == "disclosed" else self.uptake

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        if self.mode == "truthful":
            screening.style += self.added_share() * np.eye(len(screening.style))
        else:
            screening.adjustments.append(self._random_labels)

    def _random_labels(self, state: MarketState, screening: Screening, reading: Reading) -> Array:
        offer = np.sort(state.table.indexes(state.scenario.applicants.writers))
        labels = offer[state.streams.integers("label", reading.applications, len(offer))]
        added = self.added_share() * screening.lift[reading.judges, labels]
        return np.asarray(added * state.employers.scale[reading.employers])

    def describe(self, scenario: Scenario) -> str:
        return {
            "truthful": "a label that tells the judge who wrote each résumé",
            "random": "a label that names a writer at random",
            "disclosed": "a random label that the judge knows to be random",
        }[self.mode]

    def assumption(self) -> str:
        return f"assumes that a label adds {self.added_share():.0%} of its writer's lift"
