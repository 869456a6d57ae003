"""Stage 6: employers choose their lead judge. Why they would is the least known link."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.common.arrays import Array
from simulator.market.choice import choose
from simulator.market.reading import interview, read, seats_for
from simulator.market.screening import shortlists
from simulator.market.state import MarketState, Pools, Screening


class EmployerRule(ABC):
    @abstractmethod
    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        """How good each candidate judge looks, as [candidate] or [employer, candidate]."""


class Trial(EmployerRule):
    """Tries each candidate as lead judge on this round's pool."""

    @abstractmethod
    def rate(self, state: MarketState, screening: Screening, chosen: Pools, leads: Array) -> Array:
        """What the employer sees of each shortlisted application."""

    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        pools = state.applications.pools.of(np.repeat(employers, len(candidates)))
        leads = np.tile(candidates, len(employers))
        chosen = shortlists(state, screening, pools, leads)
        trial = np.repeat(np.arange(len(leads)), chosen.sizes)
        totals = np.bincount(trial, self.rate(state, screening, chosen, leads), len(leads))
        with np.errstate(invalid="ignore"):  # An empty pool gives NaN: nothing to go on.
            return np.asarray(totals / chosen.sizes).reshape(len(employers), len(candidates))


class ScoreChasing(Trial):
    """The judge marks its own homework: its mean score of the shortlist."""

    def rate(self, state: MarketState, screening: Screening, chosen: Pools, leads: Array) -> Array:
        whole_panel = state.scenario.employers.trial_score == "panel"
        seats = seats_for(screening, leads) if whole_panel else leads.reshape(-1, 1)
        return np.asarray(read(state, screening, chosen, seats).mean(axis=0))


class HireQuality(Trial):
    """The shortlist's mean interview reading."""

    def rate(self, state: MarketState, screening: Screening, chosen: Pools, leads: Array) -> Array:
        return interview(state, chosen.applications)


class FollowMarket(EmployerRule):
    """The model's share among applicants: bundling, or brand."""

    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        users = state.tally.users.sum(axis=0)
        return np.asarray(users[candidates] / users.sum())


class Herd(EmployerRule):
    """The judge's share among employers."""

    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        judge = state.employers.judge
        return np.bincount(judge, minlength=len(state.table.names))[candidates] / len(judge)


EMPLOYER_RULES: dict[str, type[EmployerRule]] = {
    "score-chasing": ScoreChasing,
    "hire-quality": HireQuality,
    "follow-market": FollowMarket,
    "imitate": Herd,
}


def employers_learn(state: MarketState, rule: EmployerRule) -> None:
    settings, judge = state.scenario.employers, state.employers.judge
    chosen = judge.copy()  # All choose at once, on what this round showed.
    for screening, members in state.screenings:
        luck = state.streams.uniform("employer revises", members)
        revising = members[luck < settings.revision_rate]
        if not len(revising):
            continue
        candidates = np.flatnonzero(screening.candidates)
        cost = state.table.spread(settings.costs)[candidates]
        cost = cost + settings.switching_cost * (candidates != judge[revising, None])
        signal = np.zeros(cost.shape) + rule.signal(state, screening, revising, candidates)
        luck = state.streams.uniform("judge", revising)
        pick = choose(signal, settings.intensity, cost, luck, np.array(-1))
        chosen[revising] = np.where(pick < 0, judge[revising], candidates[pick])
    state.employers.since[chosen != judge] = state.round + 1
    judge[:] = chosen
