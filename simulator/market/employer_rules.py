"""Stage 6: employers choose their lead judge. Why they would is the least known link."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Amount, assumed
from simulator.market.choice import NO_CHOICE, choose
from simulator.market.columns import NOBODY, Pools, Screening
from simulator.market.hiring import interview
from simulator.market.scoring import read
from simulator.market.screening import shortlists
from simulator.market.state import MarketState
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


def employers_learn(state: MarketState, rules: dict[str, EmployerRule]) -> None:
    employers, streams, judge = state.employers, state.streams, state.employers.judge
    revises = streams.uniform("employer revises", np.arange(len(judge))) < employers.revision_rate
    employers.last_judge[:] = judge
    choices = []  # All choose at once, on what this round showed.
    for screening, members in state.screenings:
        revising = members[revises[members]]
        if len(revising):
            settings, candidates = screening.settings, screening.candidates.nonzero()[0]
            signal = _signal(state, rules, screening, revising, candidates)
            luck = streams.uniform("judge", revising)
            chosen = _choice(state, settings, candidates, signal, judge[revising], luck)
            choices.append((revising, chosen))
    for vendor, segment in enumerate(state.segments):
        if segment.together and not segment.is_human:
            luck = streams.uniform("vendor revises", np.array([vendor]))
            if luck[0] < segment.settings.revision_rate:
                customers = np.flatnonzero(employers.segment == vendor)
                choices.append((customers, _vendors_choice(state, rules, vendor)))
    for choosers, chosen in choices:
        employers.since[choosers[judge[choosers] != chosen]] = state.round + 1
        judge[choosers] = chosen


def _signal(
    state: MarketState,
    rules: dict[str, EmployerRule],
    screening: Screening,
    employers: Array,
    candidates: Array,
) -> Array:
    """[employer, candidate]"""
    rule = with_keys(rules[screening.settings.rule], screening.settings)
    signal = np.empty((len(employers), len(candidates)))
    signal[:] = rule.signal(state, screening, employers, candidates)
    return signal


def _choice(
    state: MarketState,
    settings: EmployerSettings,
    candidates: Array,
    signal: Array,
    present: Array,
    luck: Array,
) -> Array:
    """Each candidate's weight is exp(intensity * signal - cost)."""
    stated = [settings.costs.get(state.table.names[judge], 0.0) for judge in candidates.tolist()]
    cost = stated + settings.price_sensitivity * state.prices[candidates]
    cost = cost + settings.switching_cost * (candidates != present[:, None])
    chosen = choose(signal, float(settings.intensity), cost, luck)
    return np.where(chosen == NO_CHOICE, present, candidates[chosen])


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
        leads = np.concatenate([candidates] * len(employers))
        seats = screening.seats(leads)
        scores = read(state, screening, pools, seats)[0]
        places = shortlists(state, screening, pools, seats, scores)
        pool, place = (places != NOBODY).nonzero()
        positions, starts = places[pool, place], pool.searchsorted(np.arange(len(leads) + 1))
        chosen = Pools(pools.employers, starts, pools.applications[positions])
        ratings = self.rate(state, screening, chosen, leads, scores.take(positions, axis=1))
        with np.errstate(invalid="ignore"):  # An empty pool gives NaN: nothing to go on.
            means = np.bincount(pool, ratings, len(leads)) / chosen.sizes
        return means.reshape(len(employers), len(candidates))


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
class ImitateEmployers(EmployerRule):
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


def _vendors_choice(state: MarketState, rules: dict[str, EmployerRule], vendor: int) -> Array:
    """One judge for all its customers, on the mean of their signals."""
    is_customer = state.employers.segment == vendor
    parts = [(screening, members[is_customer[members]]) for screening, members in state.screenings]
    parts = [(screening, customers) for screening, customers in parts if len(customers)]
    candidates = np.all([screening.candidates for screening, _ in parts], axis=0).nonzero()[0]
    signals = np.vstack([_signal(state, rules, *part, candidates) for part in parts])
    with np.errstate(invalid="ignore"):
        pooled = np.nansum(signals, axis=0, keepdims=True) / (~np.isnan(signals)).sum(axis=0)
    present = np.bincount(state.employers.judge[is_customer]).argmax(axis=0, keepdims=True)
    luck = state.streams.uniform("vendor's judge", np.array([vendor]))
    return _choice(state, state.segments[vendor].settings, candidates, pooled, present, luck)
