"""Rotating the lead judge."""

import numpy as np

from simulator.common.english import listing
from simulator.common.sections import setting
from simulator.market.columns import Screening
from simulator.market.hooks import Reach
from simulator.market.state import MarketState
from simulator.policies.base import LEAD, Policy
from simulator.scenario.model_names import Judge
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario


@register("rotation")
class Rotation(Policy):
    """The lead judge is drawn from a list, for each employer and round."""

    exclusive = LEAD
    judges: list[Judge] | None = setting(
        None, "The list to draw from; by default the judges on offer", min_length=1
    )

    def _list(self, state: MarketState) -> list[int]:
        return sorted(map(state.table.index, self.judges or state.scenario.employers.judges))

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.candidates[self._list(state)] = True

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        judges, employers = np.array(self._list(state)), np.flatnonzero(reach.employers)
        drawn = state.streams.integers("rotation", employers, len(judges))
        state.employers.judge[employers] = judges[drawn]

    def describe(self, scenario: Scenario) -> str:
        judges = listing(self.judges or scenario.employers.judges)
        return f"drawing each employer's judge anew in every round, from {judges}"
