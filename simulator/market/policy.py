"""The interface behind which every policy stands, and applying an arm's policies to a round."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import floor
from typing import ClassVar

import numpy as np

from simulator.common.arrays import Array
from simulator.evidence.lifts import BY_HAND
from simulator.market.guards import check_costs, check_screening
from simulator.market.state import MarketState, Screening
from simulator.scenario.policy_spec import PolicySpec
from simulator.scenario.schema import Scenario


@dataclass(frozen=True)
class Reach:
    """Whom a policy reaches, as masks."""

    employers: Array
    applicants: Array


class Policy(PolicySpec):
    """Subclass this, add fields for its keys, and override any of the hooks.

    Hooks run in the order below, from round `start` until `end`, and not at all at zero reach.
    """

    priority: ClassVar[int] = 0  # Within an arm, lower numbers act first.
    exclusive: ClassVar[str | None] = None

    def decides(self) -> set[str]:
        """Two policies that decide the same thing at once contradict each other."""
        return {self.exclusive} if self.exclusive else set()

    def check(self, scenario: Scenario) -> None:
        """Raise a ValueError, with the reason and the fix, if this cannot work there."""

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        """Change how the employers that it reaches screen."""

    def change_costs(self, costs: Array, state: MarketState) -> None:
        """Change `costs[:, writer]` for the applicants that it reaches. Infinity bars a writer."""

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        """Act on the agents, once newcomers have entered."""

    def after_applying(self, state: MarketState, reach: Reach) -> None:
        """Act on the applications, before they are read."""

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        """Observe the round, before anybody learns from it."""


def adopters(adoption: float, count: int) -> int:
    return floor(adoption * count + 0.5)


class Arm:
    """An arm's policies in one market.

    Agents have one place in the queue to adopt, so adopters are nested as adoption rises, and
    are the same for every policy.
    """

    def __init__(self, policies: Sequence[Policy], state: MarketState) -> None:
        self._state = state
        scenario, table = state.scenario, state.table
        queues = (
            state.streams.order("adoption/employers", scenario.employers.count),
            state.streams.order("adoption/applicants", scenario.applicants.count),
        )
        self.policies = [
            (policy, Reach(*(queue < adopters(policy.adoption, len(queue)) for queue in queues)))
            for policy in sorted(policies, key=lambda policy: policy.priority)
            if policy.adoption
        ]
        self._employer_tiers = _tiers([reach.employers for _, reach in self.policies], queues[0])
        self._applicant_tiers = _tiers([reach.applicants for _, reach in self.policies], queues[1])
        partial = (
            reach.employers
            for policy, reach in self.policies
            if policy.reaches_employers and not policy.every_arm
        )
        self.partial_adopters = next((m for m in partial if m.any() and not m.all()), None)
        self._judges = table.spread(dict.fromkeys(scenario.employers.judges, 1)) > 0
        self._costs = _group_costs(state)
        state.cost_row = state.applicants.group * 2 + state.applicants.has_access
        for tier, (members, _) in enumerate(self._applicant_tiers):
            state.cost_row[members] += tier * len(self._costs)
        state.costs = np.tile(self._costs, (len(self._applicant_tiers), 1))

    def in_force(self) -> Iterator[tuple[Policy, Reach]]:
        return (entry for entry in self.policies if entry[0].acts_in(self._state.round))

    def set_terms(self) -> None:
        """Work out how employers screen in this round, and what writers cost applicants."""
        state = self._state
        state.screenings = []
        for members, reached in self._employer_tiers:
            screening = self._screening(reached, may_drift=True)
            if screening.drifted.any():
                screening.undrifted = self._screening(reached, may_drift=False)
            state.screenings.append((screening, members))
        tiers = state.costs.reshape(-1, *self._costs.shape)
        for costs, (_, reached) in zip(tiers, self._applicant_tiers, strict=True):
            costs[:] = self._costs
            for policy in self._acting(reached):
                policy.change_costs(costs, state)
                check_costs(costs, policy.kind)

    def _screening(self, reached: list[bool], may_drift: bool) -> Screening:
        screening = Screening.plain(self._state.table, self._judges)
        screening.may_drift = may_drift
        for policy in self._acting(reached):
            policy.change_screening(screening, self._state)
            check_screening(screening, policy.kind)
        return screening

    def _acting(self, reached: list[bool]) -> Iterator[Policy]:
        for (policy, _), is_reached in zip(self.policies, reached, strict=True):
            if is_reached and policy.acts_in(self._state.round):
                yield policy


def _tiers(masks: list[Array], queue: Array) -> list[tuple[Array, list[bool]]]:
    """The sets of agents that the same policies reach, each with which policies those are."""
    depth = sum(masks, np.zeros(len(queue), dtype=np.int64))
    tiers = (np.flatnonzero(depth == level) for level in range(len(masks) + 1))
    return [(tier, [bool(mask[tier[0]]) for mask in masks]) for tier in tiers if len(tier)]


def _group_costs(state: MarketState) -> Array:
    """Two rows a group: for its members without access to models, and for those with."""
    settings, rows = state.scenario.applicants, []
    for group in state.scenario.groups.values() or [None]:
        usable = settings.writers if not group or group.writers is None else group.writers
        prices = {**settings.costs, **(group.costs if group else {})}
        offer = [w for w in settings.writers if w in usable or w == state.table.names[BY_HAND]]
        with_access = state.table.spread({w: prices.get(w, 0.0) for w in offer}, missing=np.inf)
        without = np.full_like(with_access, np.inf)
        without[BY_HAND] = with_access[BY_HAND]
        rows += [without, with_access]
    return np.array(rows)
