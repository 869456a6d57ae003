"""The hiring market as a Mesa model."""

from collections.abc import Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import mesa
import numpy as np

from simulator.common.errors import InputError
from simulator.market.agents import Applicant, Employer
from simulator.market.applicant_rules import applicants_learn
from simulator.market.applying import send_applications
from simulator.market.arm import Arm, check_judges, check_writers
from simulator.market.breakdowns import record_breakdowns
from simulator.market.employer_rules import employers_learn
from simulator.market.entering import replace_leavers
from simulator.market.hiring import hire
from simulator.market.measuring import count_round, measure
from simulator.market.metrics import opening_metrics
from simulator.market.opening import open_market
from simulator.market.screening import screen
from simulator.market.streams import Streams
from simulator.scenario.checks import check_arm
from simulator.scenario.draws import as_drawn
from simulator.scenario.loading import Source, load_scenario
from simulator.scenario.registry import (
    APPLICANT_RULES,
    EMPLOYER_RULES,
    MEASURES,
    is_built_in,
    users_own,
)
from simulator.scenario.rules import with_keys
from simulator.scenario.schema import BASELINE, Scenario

Seed = int | np.integer[Any] | np.random.Generator | np.random.SeedSequence | None


def _whole_seed(seed: Seed) -> int:
    if seed is None or isinstance(seed, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**48))  # A float holds it exactly.
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"{seed!r} is not a seed. Give a whole number, 0 or more.")
    return int(seed)


class HiringMarket(mesa.Model):  # type: ignore[misc]
    """One replicate of one arm. It can be copied or pickled, and stepped past its last round.

    `round` counts the rounds played, and `metrics` describes the latest. The agents are views of
    the columns in `state`, and are made when first asked for.

    Args:
        scenario: A Scenario, or anything that `load_scenario` takes.
        rng: The seed. Without one a fresh seed is drawn, and `seed` records it.
        policy: The arm to play.
        replicate: Which of that seed's independent markets to play.
        seed: Another name for `rng`.
        **keys: Changes to the scenario, such as `rounds=30` or `**{"applicants.intensity": 2}`.
    """

    _own_collector: Any = None
    _collected: tuple[int, Any] = (-1, None)

    def __init__(
        self,
        scenario: Source,
        rng: Seed = None,
        policy: str = BASELINE,
        replicate: int = 0,
        *,
        seed: Seed = None,
        **keys: Any,
    ) -> None:
        if isinstance(scenario, tuple):  # As when batch_run iterates over a scenario's fields.
            raise InputError("HiringMarket takes a scenario. For batch_run, put it in a list.")
        if keys or not isinstance(scenario, Scenario):
            scenario = load_scenario(scenario, keys)
        if rng is not None and seed is not None:
            raise InputError("rng and seed are two names for the same thing. Give only one.")
        self.seed = _whole_seed(seed if rng is None else rng)
        check_arm(scenario, policy)
        scenario = as_drawn(scenario, self.seed, replicate)
        self._has_agents = True  # Mesa's own set-up must not make them.
        super().__init__(rng=self.seed)
        self._has_agents = False
        self.round = 0
        state = self.state = open_market(scenario, Streams(self.seed, replicate))
        self._arm = Arm(scenario.policies_of(policy).values(), state)
        side = scenario.applicants
        self._applicant_rule = with_keys(APPLICANT_RULES[side.rule](), side)
        rules = {segment.settings.rule for segment in state.segments}
        self._employer_rules = {rule: EMPLOYER_RULES[rule]() for rule in rules}
        state.metrics = opening_metrics(state)
        self._has_parts = bool(scenario.groups or scenario.occupations or scenario.segments)
        self._penalty_from = 0
        self._early_metrics: Sequence[str] | None = None
        self._history: list[dict[str, float]] = []

    def step(self) -> None:
        state = self.state
        state.streams, state.metrics, state.records = state.streams.at(self.round), {}, []
        policies = self._arm.in_force()

        replace_leavers(state)
        self._arm.set_terms()
        for policy, reach in policies:
            policy.before_applying(state, reach)
        send_applications(state)
        for policy, reach in policies:
            policy.after_applying(state, reach)
        check_writers(state.applications.writers, state)
        check_judges(state)
        screen(state)
        hire(state)
        count_round(state)
        for policy, reach in policies:
            policy.after_screening(state, reach)
        state.adopters = self._arm.partial_adopters()
        in_full = self.round >= self._penalty_from
        measure(state, in_full, None if in_full else self._early_metrics)
        if in_full and self._has_parts:
            record_breakdowns(state)
        applicants_learn(state, self._applicant_rule)
        employers_learn(state, self._employer_rules)

        self._history.append(state.metrics)
        self.round += 1
        self.running = self.round < state.scenario.rounds

    def skip_penalty_until(self, round: int, only: Sequence[str] | None = None) -> None:
        """For speed, leave out the penalties, `displaced` and breakdowns before this round.

        With `only`, leave out other metrics too, unless a user's rule or metric may need them.
        """
        rules = [self._applicant_rule, *self._employer_rules.values()]
        is_plain = all(is_built_in(type(rule)) for rule in rules) and not users_own(MEASURES)
        self._penalty_from, self._early_metrics = round, only if is_plain else None

    @property
    def datacollector(self) -> Any:
        """A `mesa.DataCollector` of the seed and each round's metrics, unless you set your own."""
        if self._own_collector is not None:
            return self._own_collector
        if self._collected[0] == self.round:
            return self._collected[1]
        # It is filled when asked for, since collecting in every round would slow the round.
        rounds = [self.metrics, *self._history]
        blank = dict.fromkeys(name for metrics in rounds for name in metrics) | {"seed": self.seed}
        collector = mesa.DataCollector({name: name for name in blank})
        for steps, metrics in enumerate(self._history, start=1):
            collector.collect(SimpleNamespace(**blank | metrics, steps=steps, time=steps))
        self._collected = self.round, collector
        return collector

    @datacollector.setter
    def datacollector(self, collector: Any) -> None:
        self._own_collector = collector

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
            # Mesa 3.3 keeps every model with agents alive, as the key of its id counter.
            getattr(mesa.Agent, "_ids", {}).pop(self, None)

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
