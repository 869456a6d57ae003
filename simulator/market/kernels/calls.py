"""Handing a market's arrays to the kernels. Each function has its plain twin's signature.

NumPy allocates the large arrays, since it asks for huge pages and numba does not.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from simulator.common.arrays import Array
from simulator.market.columns import MarketData, Pools, Screening, Version
from simulator.market.kernels import agents, applying, ranking, scoring
from simulator.market.voting import Ballots
from simulator.scenario.evidence.lifts import ModelTable

COMPILED_RULES = ("mean", "majority")


def pick_employers(state: MarketData, counts: Array) -> Array:
    picks = np.empty((len(counts), state.choices), np.int32)
    key, occupation = state.streams.key("apply"), state.applicants.occupation
    applying.pick_employers(key, occupation, state.employers.first, counts, picks)
    return picks


def sort_into_pools(employer: Array, employers: int) -> Pools:
    ids = np.empty(employer.size, np.int32)
    starts = applying.sort_by_employer(employer.reshape(-1), employers, ids)
    return Pools(np.arange(employers), starts, ids[: starts[-1]])


def errors_about_people(table: ModelTable, judges: Array, key: int, people: Array) -> Array:
    return scoring.errors_about_people(key, judges, table.family, table.error_parts, people)


def worth(state: MarketData, ids: Array) -> Array:
    flat, employer = ids.astype(np.int64, copy=False).ravel(), state.applications.employer
    return scoring.worth(_people(state), state.job_fit, employer, flat).reshape(ids.shape)


def score(
    state: MarketData, screening: Screening, pools: Pools, seats: Array, versions: Sequence[Version]
) -> Array:
    table, scale = state.table, state.employers.scale[pools.employers]
    piles = scoring.Piles(pools.employers, pools.starts, pools.applications, seats, scale)
    texts = scoring.Texts(state.applications.writers, state.choices, table.polish, state.masking)
    lift, fresh_key = screening.lift_in_effect, state.streams.key("screen")
    judges = scoring.Judges(screening.validity, lift, table.family, table.error_parts, fresh_key)
    scores = np.empty((len(versions), seats.shape[1], len(pools.applications)), dtype=np.float32)
    rows = _as_array(*versions)
    scoring.score(piles, _people(state), state.job_fit, texts, judges, rows, scores)
    return scores


def attributed(state: MarketData, ids: Array, writers: Array) -> Array:
    streams, offer = state.streams.lasting, state.writers_on_offer().nonzero()[0]
    keys = streams.key("attribution"), streams.key("guess")
    market = state.applicants.person, state.applications.employer, state.employers.attribution
    return scoring.attributed(keys, market, offer, ids.astype(np.int64), writers.astype(np.int64))


@cache
def _as_array(*versions: Version) -> Array:
    return np.array(versions)


def _people(state: MarketData) -> scoring.People:
    people = state.applicants
    return scoring.People(people.quality, people.person, people.group, people.errors)


def best(ballots: Ballots, count: int) -> Array:
    voters, mean = _voters_and_mean(ballots, ballots.scores)
    return ranking.best(voters, mean, ballots.starts, count)


def places_if(ballots: Ballots, scores: Array, attributed: Array, count: int) -> Array:
    voters, mean = _voters_and_mean(ballots, ballots.scores)
    new_voters, new_means = _voters_and_mean(ballots, scores)
    if len(voters):
        return ranking.places_by_vote(voters, mean, new_voters, new_means, ballots.starts, count)
    leaders = ranking.best(voters, mean, ballots.starts, count + 1)
    return np.asarray(ranking.places_by_mean(mean, new_means, leaders, ballots.starts))


def _voters_and_mean(ballots: Ballots, scores: Array) -> tuple[Array, Array]:
    """The rule for ties joins an even panel as one more voter."""
    vote, seats = ballots.vote, scores.shape[-2]
    scores = np.ascontiguousarray(scores, dtype=np.float32)
    if seats == 1:
        return scores[..., :0, :], scores[..., 0, :]
    if vote.weights:
        return scores[..., :0, :], np.average(scores, -2, vote.weights).astype(np.float32)
    mean = scores.sum(axis=-2) / np.float32(seats)
    if vote.rule == "mean":
        return scores[..., :0, :], mean
    if seats % 2 == 0:
        decider = scores[..., 0, :] if vote.ties == "first" else mean
        scores = np.concatenate([scores, decider[..., None, :]], axis=-2)
    return scores, mean


def add_up(state: MarketData) -> tuple[Array, Array, Array]:
    sent, shape = state.applications, (len(state.employers.first) - 1, len(state.prices))
    return agents.add_up(sent.outcomes(), sent.counts, state.applicants.occupation, shape)


def log_beliefs(state: MarketData, applicants: Array, offer: Array) -> Array:
    settings, sent = state.scenario.applicants, state.applications
    network = state.network.starts, state.network.neighbours
    weights = float(settings.public_prior), float(settings.public_weight)
    public = state.public_applications, state.public_callbacks, *weights
    overall = np.count_nonzero(sent.called) / len(sent.pools.applications)
    return agents.log_beliefs(network, sent.outcomes(), public, applicants, offer, overall)
