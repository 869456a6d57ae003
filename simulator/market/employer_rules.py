"""Stage 6: employers choose their lead judge. Why they would is the least known link."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.choice import choose
from simulator.market.columns import Pools
from simulator.market.reading import interview, read
from simulator.market.screening import shortlists
from simulator.market.state import MarketState
from simulator.market.terms import Screening
from simulator.scenario.sides import EmployerSettings


class EmployerRule(ABC):
    """How employers choose a lead judge. Subclass it, and name it with `register`."""

    @abstractmethod
    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        """How good each candidate judge looks, as [candidate] or [employer, candidate]."""


class Tryout(EmployerRule):
    """Tries each candidate as lead judge on this round's pool."""

    @abstractmethod
    def rate(
        self, state: MarketState, screening: Screening, chosen: Pools, leads: Array, scores: Array
    ) -> Array:
        """What the employer sees of each shortlisted application, given the panel's scores."""

    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        pools = state.applications.pools.of(employers.repeat(len(candidates)))
        leads = candidates.reshape(1, -1).repeat(len(employers), axis=0).reshape(-1)
        chosen, scores = shortlists(state, screening, pools, leads)
        ratings = self.rate(state, screening, chosen, leads, scores)
        return _means(ratings, chosen.starts).reshape(len(employers), len(candidates))


@compiled
def _means(values: Array, starts: Array) -> Array:
    """By pool. An empty pool gives NaN: nothing to go on."""
    totals = np.zeros(len(starts) - 1)
    for pool in range(len(totals)):
        for position in range(starts[pool], starts[pool + 1]):
            totals[pool] += values[position]
        totals[pool] /= starts[pool + 1] - starts[pool]
    return totals


class ScoreChasing(Tryout):
    """The judge marks its own homework: its mean score of the shortlist."""

    def rate(
        self, state: MarketState, screening: Screening, chosen: Pools, leads: Array, scores: Array
    ) -> Array:
        if screening.settings.trial_score == "panel":
            return np.asarray(scores.mean(axis=0))
        if not screening.lead_votes:
            scores = read(state, screening, chosen, leads.reshape(-1, 1))[0]
        return np.asarray(scores[0])


class HireQuality(Tryout):
    """The shortlist's mean interview reading."""

    def rate(
        self, state: MarketState, screening: Screening, chosen: Pools, leads: Array, scores: Array
    ) -> Array:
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


def employers_learn(state: MarketState, rules: dict[str, EmployerRule]) -> None:
    employers, streams = state.employers, state.streams
    judge, segment = employers.judge, employers.segment
    rates = np.array([0 if s.is_human else s.settings.revision_rate for s in state.segments])
    luck = streams.uniform("employer revises", state.applications.pools.employers)
    revises = (luck < rates[segment]) & ~employers.follows_vendor
    chosen = judge.copy()  # All choose at once, on what this round showed.
    for screening, members in state.screenings:
        if len(revising := members[revises[members]]):
            candidates = screening.candidates.nonzero()[0]
            signal = _signal(state, rules, screening, revising, candidates)
            luck = streams.uniform("judge", revising)
            chosen[revising] = _choice(
                state, screening.settings, candidates, signal, judge[revising], luck
            )
    if vendors := [n for n, each in enumerate(state.segments) if each.together]:
        luck = streams.uniform("vendor revises", np.array(vendors))
        for vendor in np.array(vendors)[luck < rates[vendors]]:
            chosen[segment == vendor] = _vendors_choice(state, rules, vendor)
    employers.since[chosen != judge] = state.round + 1
    judge[:] = chosen


def _vendors_choice(state: MarketState, rules: dict[str, EmployerRule], vendor: int) -> Array:
    """One judge for all its customers, on the mean of their signals."""
    is_customer = state.employers.segment == vendor
    parts = [(s, members[is_customer[members]]) for s, members in state.screenings]
    parts = [(screening, customers) for screening, customers in parts if len(customers)]
    candidates = np.all([screening.candidates for screening, _ in parts], axis=0).nonzero()[0]
    signals = np.vstack([_signal(state, rules, *part, candidates) for part in parts])
    with np.errstate(invalid="ignore"):
        pooled = np.nansum(signals, axis=0, keepdims=True) / (~np.isnan(signals)).sum(axis=0)
    present = np.bincount(state.employers.judge[is_customer]).argmax(axis=0, keepdims=True)
    luck = state.streams.uniform("vendor's judge", np.array([vendor]))
    return _choice(state, state.segments[vendor].settings, candidates, pooled, present, luck)


def _signal(
    state: MarketState,
    rules: dict[str, EmployerRule],
    screening: Screening,
    employers: Array,
    candidates: Array,
) -> Array:
    signal = rules[screening.settings.rule].signal(state, screening, employers, candidates)
    return np.asarray(np.zeros((len(employers), len(candidates))) + signal)


def _choice(
    state: MarketState,
    settings: EmployerSettings,
    candidates: Array,
    signal: Array,
    present: Array,
    luck: Array,
) -> Array:
    cost = state.table.spread(settings.costs) + settings.price_sensitivity * state.prices
    cost = cost[candidates] + settings.switching_cost * (candidates != present[:, None])
    pick = choose(signal, float(settings.intensity), cost, luck)
    return np.where(pick < 0, present, candidates[pick])
