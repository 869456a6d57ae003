"""Tailoring a résumé to the judge that an employer names."""

import numpy as np

from simulator import MarketState, Policy, Reach, Scenario, assumed, register
from simulator.common.sections import Share
from simulator.market.voting import NOBODY


@register("tailoring")
class Tailoring(Policy):
    """Employers name their lead judge, and applicants may write to each with that model."""

    acts_on = "employers"
    exclusive = "who tailors"
    uptake: Share = assumed(
        0.5, "Share of applicants who write with the employer's judge, if they can", (0, 1)
    )

    def check(self, scenario: Scenario) -> None:
        if not set(scenario.employers.judges) & set(scenario.applicants.writers):
            raise ValueError("no judge is on offer as a writer. Add one to applicants.writers.")

    def after_applying(self, state: MarketState, reach: Reach) -> None:
        sent = state.applications
        habit = state.streams.lasting.uniform("tailoring", state.applicants.person)
        tailors = np.flatnonzero(habit < self.uptake)
        employer = sent.employer[tailors]
        named = state.employers.judge[employer]
        usable = np.isfinite(state.costs[state.cost_row[tailors, None], named])
        usable &= reach.employers[employer] & (employer != NOBODY)
        sent.writers_to_change()[tailors] = np.where(usable, named, sent.writer[tailors])

    def describe(self, scenario: Scenario) -> str:
        return "making employers name their judge, so that applicants can write with it"

    def assumption(self) -> str:
        return f"assumes that {self.uptake:.0%} of applicants tailor, whether or not that pays"
