"""Stage 6: employers choose their lead judge. Why they would is the least known link."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.common.sections import Amount, assumed
from simulator.market.choice import choose, chosen_or_present
from simulator.market.columns import Pools
from simulator.market.reading import interview, read
from simulator.market.screening import shortlists
from simulator.market.state import MarketState
from simulator.market.streams import uniform_at
from simulator.market.terms import Screening
from simulator.scenario.registry import EMPLOYER_RULES, register
from simulator.scenario.rules import Rule, with_keys
from simulator.scenario.sides import EmployerSettings


class EmployerRule(Rule, ABC):
    """How employers choose a lead judge. Subclass it, and name it with `register`."""

    __registry__ = EMPLOYER_RULES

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


@register("score-chasing")
class ScoreChasing(Tryout):
    """They move to the judge that gives their shortlist the highest scores."""

    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        leniency = state.table.leniency[candidates]
        if screening.settings.trial_score == "panel":
            leniency = state.table.leniency[screening.seats(candidates)].mean(axis=1)
        return np.asarray(super().signal(state, screening, employers, candidates) + leniency)

    def rate(
        self, state: MarketState, screening: Screening, chosen: Pools, leads: Array, scores: Array
    ) -> Array:
        if screening.settings.trial_score == "panel":
            return np.asarray(scores.mean(axis=0))
        if not screening.lead_votes:
            scores = read(state, screening, chosen, leads.reshape(-1, 1))[0]
        return np.asarray(scores[0])


@register("hire-quality")
class HireQuality(Tryout):
    """They move to the judge whose shortlist interviews best."""

    def rate(
        self, state: MarketState, screening: Screening, chosen: Pools, leads: Array, scores: Array
    ) -> Array:
        return interview(state, chosen.applications)


@register("follow-market")
class FollowMarket(EmployerRule):
    """They move to the model that most applicants use."""

    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        users = state.tally.users.sum(axis=0)
        return np.asarray(users[candidates] / users.sum())


@register("imitate")
class Herd(EmployerRule):
    """They move to the judge that most employers use."""

    intensity: Amount = assumed(
        1.0, "How sharply they follow other employers", (0, 2), title="Employers' intensity"
    )

    @classmethod
    def caution(cls, settings: EmployerSettings) -> str | None:
        if settings.intensity < 3:
            return None
        return (
            f"Employers who imitate at intensity {settings.intensity:g} herd onto one judge with "
            "no bias at all. This rule's default intensity is 1."
        )

    def signal(
        self, state: MarketState, screening: Screening, employers: Array, candidates: Array
    ) -> Array:
        return np.asarray(state.employers.judge_shares(len(state.table.names))[candidates])


def employers_learn(state: MarketState, rules: dict[str, EmployerRule]) -> None:
    employers, streams, judge = state.employers, state.streams, state.employers.judge
    rates = np.array([0.0 if s.is_human else s.settings.revision_rate for s in state.segments])
    key = streams.key("employer revises")
    choices = []  # All choose at once, on what this round showed.
    for screening, members in state.screenings:
        revising = _revising(key, members, rates, employers.segment, employers.follows_vendor)
        if len(revising):
            candidates = screening.candidates.nonzero()[0]
            signal = _signal(state, rules, screening, revising, candidates)
            present, luck = judge[revising], streams.uniform("judge", revising)
            choices.append(
                (revising, _choice(state, screening.settings, candidates, signal, present, luck))
            )
    for vendor, segment in enumerate(state.segments):
        if segment.together and uniform_at(streams.key("vendor revises"), vendor) < rates[vendor]:
            customers = np.flatnonzero(employers.segment == vendor)
            choices.append((customers, _vendors_choice(state, rules, vendor)))
    for choosers, chosen in choices:
        employers.since[choosers[judge[choosers] != chosen]] = state.round + 1
        judge[choosers] = chosen


@compiled
def _revising(key: int, members: Array, rates: Array, segment: Array, follows: Array) -> Array:
    revises = np.empty(len(members), dtype=np.bool_)
    for n, employer in enumerate(members):
        revises[n] = uniform_at(key, employer) < rates[segment[employer]] and not follows[employer]
    return members[revises]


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
    rule = with_keys(rules[screening.settings.rule], screening.settings)
    signal = rule.signal(state, screening, employers, candidates)
    return np.asarray(np.zeros((len(employers), len(candidates))) + signal)


def _choice(
    state: MarketState,
    settings: EmployerSettings,
    candidates: Array,
    signal: Array,
    present: Array,
    luck: Array,
) -> Array:
    names, prices = state.table.names, state.prices.tolist()
    costs, sensitivity = settings.costs, settings.price_sensitivity
    cost = np.array(
        [costs.get(names[j], 0.0) + sensitivity * prices[j] for j in candidates.tolist()]
    )
    terms = float(settings.intensity), float(settings.switching_cost)
    return _choose_judges(signal, cost, candidates, present, terms, luck)


@compiled
def _choose_judges(
    signal: Array,
    cost: Array,
    candidates: Array,
    present: Array,
    terms: tuple[float, float],
    luck: Array,
) -> Array:
    intensity, switching_cost = terms
    costs = np.empty(signal.shape)
    for row in range(len(costs)):
        for column, judge in enumerate(candidates):
            costs[row, column] = cost[column] + switching_cost * (judge != present[row])
    return chosen_or_present(choose(signal, intensity, costs, luck), candidates, present)
