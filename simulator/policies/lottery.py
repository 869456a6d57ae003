"""Drawing callbacks by lot from the top of the list."""

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Whole, setting
from simulator.market.columns import Screening, SecondStage
from simulator.market.state import MarketState
from simulator.policies.base import Reranking
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario


@register("lottery")
class Lottery(Reranking):
    """Callbacks are drawn at random from the judges' best. It removes no bias, and adds noise."""

    reaches_human_screeners = True
    usual_depth = 3
    depth: Whole | None = setting(None, "Résumés in the draw; by default three shortlists", ge=1)

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.second_stage = SecondStage(self._depth(screening), _everybody, _ticket)

    def describe(self, scenario: Scenario) -> str:
        return "a lottery among the judge's best résumés"


def _everybody(state: MarketState, employers: Array) -> Array:
    return np.ones(len(employers), dtype=bool)


def _ticket(state: MarketState, applications: Array, writer: int | None) -> Array:
    return state.streams.uniform("lottery", applications)
