"""Subsidising a writer."""

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import assumed, setting
from simulator.market.columns import NOBODY
from simulator.market.hooks import Reach
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.model_names import Writer
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario
from simulator.scenario.sides import Cost


@register("subsidy")
class Subsidy(Policy):
    """Gives applicants access to a writer, or lowers its cost, or both."""

    acts_on = "applicants"
    priority = 1  # After a release has put its writer on offer.
    writer: Writer = setting(..., "The subsidised writer")
    access: bool = setting(True, "Whether it opens the writer to those who lacked access")
    discount: Cost = assumed(0.0, "Taken off the writer's cost, in log odds; may go below zero")
    bill: Cost | None = assumed(
        None, "Dollars per subsidised application; by default the price of one call to the writer"
    )

    def change_costs(self, costs: Array, state: MarketState) -> None:
        if self.access:
            state.open_writer(costs, self.writer, to_all=True)
        costs[:, state.table.index(self.writer)] -= self.discount

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        writer, sent = state.table.index(self.writer), state.applications
        is_cheaper = state.costs[:, writer] < state.usual_costs[:, writer]
        helped = reach.applicants & is_cheaper[state.cost_row]
        paid = np.count_nonzero((sent.writer[helped] == writer) & (sent.employer[helped] != NOBODY))
        bill = state.prices[writer] if self.bill is None else self.bill
        state.add_cost("cost", float(bill * paid / len(sent.pools.applications)))

    def describe(self, scenario: Scenario) -> str:
        return f"a subsidy for applicants who write with {self.writer}"
