"""Subsidising a writer."""

import numpy as np

from simulator import MarketState, Policy, Reach, Scenario, Writer, assumed, register, setting
from simulator.common.arrays import Array
from simulator.market.voting import NOBODY
from simulator.scenario.parameters import models_with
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

    def why_idle(self, scenario: Scenario, arm: str) -> str | None:
        others = [p for p in scenario.policies_of(arm).values() if p is not self]
        on_offer = self.writer in models_with(scenario, others)[0]
        if not self.access and not on_offer:
            return f"{self.writer} is not on offer, and access = false does not open it"
        everybody_has_it = self.writer in scenario.applicants.writers and all(
            group.access == 1 and (group.writers is None or self.writer in group.writers)
            for group in scenario.groups.values()
        )
        if not self.discount and everybody_has_it:
            return f"everybody can use {self.writer} already, and its discount is 0"
        if not self.discount and not self.access:
            return "it gives neither access nor a discount"
        rates = [
            scenario.applicants.revision_rate,
            *(g.revision_rate for g in scenario.groups.values()),
        ]
        return None if any(rates) or others else "applicants never reconsider their writer"

    def describe(self, scenario: Scenario) -> str:
        return f"a subsidy for applicants who write with {self.writer}"
