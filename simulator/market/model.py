"""The hiring market as a Mesa model."""

from functools import cached_property
from typing import Any

import mesa
import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.market import entry
from simulator.market.agents import Applicant, Employer
from simulator.market.applicant_rules import APPLICANT_RULES, applicants_learn
from simulator.market.applying import send_applications
from simulator.market.employer_rules import EMPLOYER_RULES, employers_learn
from simulator.market.guards import check_choices
from simulator.market.hiring import hire
from simulator.market.measuring import count_round, measure
from simulator.market.policy import Arm, Policy
from simulator.market.screening import screen
from simulator.market.streams import Streams
from simulator.scenario.schema import BASELINE, Scenario


class HiringMarket(mesa.Model):  # type: ignore[misc]
    """One replicate of one arm. `rng` is the seed, by default the scenario's.

    `round` counts the rounds played, and `metrics` describes the latest. The agents are views of
    the columns in `state`, and are made when first asked for.
    """

    def __init__(
        self, scenario: Scenario, rng: int | None = None, policy: str = BASELINE, replicate: int = 0
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError("HiringMarket takes a scenario. Get one from load_scenario(...).")
        seed = scenario.seed if rng is None else rng
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"rng: {rng!r} is not a seed. Give a whole number, 0 or more.")
        self._has_agents = True  # Mesa's own set-up must not make them.
        super().__init__(rng=int(seed))
        self._has_agents = False
        self.round = 0
        self.state = entry.open_market(scenario, Streams(int(seed), replicate))
        policies = [p for p in scenario.policies_of(policy).values() if isinstance(p, Policy)]
        self._arm = Arm(policies, self.state)
        self._applicant_rule = APPLICANT_RULES[scenario.applicants.rule]()
        self._employer_rule = EMPLOYER_RULES[scenario.employers.rule]()
        entry.replace_lost_writers(self.state, np.arange(scenario.applicants.count))
        self._candidates: list[Array] = []
        self._penalty_from = 0

    def step(self) -> None:
        state = self.state
        state.streams, state.metrics, state.records = state.streams.at(self.round), {}, []
        policies = list(self._arm.in_force())

        entry.replace_leavers(state)
        self._set_terms()
        for policy, reach in policies:
            policy.before_applying(state, reach)
        send_applications(state)
        for policy, reach in policies:
            policy.after_applying(state, reach)
        check_choices(state)
        screen(state)
        hire(state)
        count_round(state)
        for policy, reach in policies:
            policy.after_screening(state, reach)
        measure(state, self._arm.partial_adopters, self.round >= self._penalty_from)
        applicants_learn(state, self._applicant_rule)
        employers_learn(state, self._employer_rule)

        self.round += 1
        self.running = self.round < state.scenario.rounds

    def skip_penalty_until(self, round: int) -> None:
        """Leave `human_penalty` empty before this round. It is faster, and changes no choice."""
        self._penalty_from = round

    def _set_terms(self) -> None:
        """Apply the policies in force, and move agents off any model that was just withdrawn."""
        state = self.state
        had_access = np.isfinite(state.costs)
        self._arm.set_terms()
        withdrawn = had_access & np.isinf(state.costs)
        if withdrawn.any():
            holders = np.flatnonzero(withdrawn[state.cost_row, state.applicants.writer])
            entry.replace_lost_writers(state, holders)
        for (screening, employers), before in zip(state.screenings, self._candidates, strict=False):
            if (before & ~screening.candidates).any():
                entry.replace_lost_judges(state, employers, screening.candidates)
        self._candidates = [screening.candidates for screening, _ in state.screenings]

    @property
    def metrics(self) -> dict[str, float]:
        return self.state.metrics

    @cached_property
    def network(self) -> Any:
        """A networkx copy of the network. Node `n` is the applicant with `index` n."""
        return self.state.network.graph()

    def _make_agents(self) -> None:
        if not self._has_agents:
            self._has_agents = True
            for index in range(self.state.scenario.applicants.count):
                Applicant(self, index)
            for index in range(self.state.scenario.employers.count):
                Employer(self, index)

    @property
    def agents(self) -> Any:
        self._make_agents()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        self._make_agents()
        return super().agents_by_type

    @property
    def agent_types(self) -> Any:
        self._make_agents()
        return super().agent_types

    @property
    def applicants(self) -> Any:
        return self.agents_by_type[Applicant]

    @property
    def employers(self) -> Any:
        return self.agents_by_type[Employer]
