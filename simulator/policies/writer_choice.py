"""Policies that change what applicants can write with."""

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Share, assumed, setting
from simulator.market.policy import Policy, Reach
from simulator.market.state import MarketState
from simulator.market.streams import SET_UP
from simulator.market.voting import NOBODY
from simulator.scenario.policy_spec import Writer
from simulator.scenario.schema import Cost, Scenario


class Subsidy(Policy):
    """Gives applicants access to a writer, or lowers its cost, or both."""

    reaches_employers = False
    priority = 1  # After a release has put its writer on offer.
    writer: Writer = setting(..., "The subsidised writer")
    access: bool = setting(True, "Whether it opens the writer to those who lacked access")
    discount: Cost = assumed(0.0, "Taken off the writer's cost, in log odds; may go below zero")

    def change_costs(self, costs: Array, state: MarketState) -> None:
        if self.access:
            open_writer(costs, state, self.writer)
        costs[:, state.table.index(self.writer)] -= self.discount


def open_writer(costs: Array, state: MarketState, writer: str, rows: slice = slice(None)) -> None:
    """Put a writer on offer, at each group's own price, where it was barred."""
    price = state.scenario.applicants.costs.get(writer, 0.0)
    prices = [group.costs.get(writer, price) for group in state.scenario.groups.values()] or [price]
    column = costs[rows, state.table.index(writer)]
    np.copyto(column, np.repeat(prices, 2)[rows], where=np.isinf(column))


class Tailoring(Policy):
    """Employers name their lead judge, and applicants may write to each with that model."""

    exclusive = "who tailors"
    uptake: Share = assumed(0.5, "Share of applicants who tailor, where they have access", (0, 1))

    def check(self, scenario: Scenario) -> None:
        if not set(scenario.employers.judges) & set(scenario.applicants.writers):
            raise ValueError("no judge is on offer as a writer. Add one to applicants.writers.")

    def after_applying(self, state: MarketState, reach: Reach) -> None:
        sent = state.applications
        habit = state.streams.at(SET_UP).uniform("tailoring", state.applicants.person)
        tailors = np.flatnonzero(habit < self.uptake)
        employer = sent.employer[tailors]
        named = state.employers.judge[employer]
        usable = np.isfinite(state.costs[state.cost_row[tailors, None], named])
        usable &= reach.employers[employer] & (employer != NOBODY)
        sent.writers_to_change()[tailors] = np.where(usable, named, sent.writer[tailors])
