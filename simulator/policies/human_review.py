"""A person who reviews the top of the list."""

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Amount, Whole, assumed, setting
from simulator.market.columns import Screening, SecondStage
from simulator.market.hooks import Reach
from simulator.market.state import MarketState
from simulator.policies.base import Reranking
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

SOURCE = "people followed a biased screener up to 90% of the time (Wilson et al., 2509.04404)"


@register("human-review")
class HumanReview(Reranking):
    """A person reads the top of the list and re-ranks it, unless deferring to the judge."""

    usual_depth = 2
    depth: Whole | None = setting(None, "Résumés read; by default twice the shortlist", ge=1)
    deference: Amount = assumed(
        0.5, "Chance that the reviewer keeps the judge's order", (0, 0.9), SOURCE, le=1
    )
    noise: Amount = assumed(
        1.0, "Size of the reviewer's error, in standard deviations of quality", (0.5, 1.5), le=1e6
    )

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.second_stage = SecondStage(self._depth(screening), self._overrules, self._rate)

    def _overrules(self, state: MarketState, employers: Array) -> Array:
        return state.streams.uniform("deference", employers) >= self.deference

    def _rate(self, state: MarketState, applications: Array, writer: int | None) -> Array:
        return state.read_by_person("review", applications, self.noise, writer)

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        sizes = state.applications.pools.sizes
        for screening, members in state.screenings:
            read = np.minimum(sizes[members[reach.employers[members]]], self._depth(screening))
            state.add_cost("human_readings", read.sum() / sizes.sum())

    def describe(self, scenario: Scenario) -> str:
        return "a review of the judge's best résumés by a person"

    def assumption(self) -> str:
        return f"assumes a reviewer with no bias, who defers {self.deference:.0%} of the time"
