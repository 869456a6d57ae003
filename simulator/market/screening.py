"""Stage 3: each employer's panel scores its pool, and the best are called back."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market import ranking
from simulator.market.columns import AS_SENT, NOBODY, MarketData, Pools, Screening, SecondStage
from simulator.market.kernels.calls import COMPILED_RULES
from simulator.market.scoring import attributed, read, writers_in
from simulator.market.voting import Ballots

# Scores are held for this many applications at a time, which keeps them within the cache.
BLOCK = 100_000


def screen(state: MarketData) -> None:
    pools, called = state.applications.pools, state.applications.called
    step = max(1, BLOCK * len(pools.employers) // len(pools.applications))
    for screening, employers in state.screenings:
        for first in range(0, len(employers), step):
            block = pools.of(employers[first : first + step])
            seats = screening.seats(state.employers.judge[block.employers])
            scores = read(state, screening, block, seats)[0]
            places = shortlists(state, screening, block, seats, scores)
            called.put(block.applications[places[places != NOBODY]], True)


def shortlists(
    state: MarketData, screening: Screening, pools: Pools, seats: Array, scores: Array
) -> Array:
    """[pool, place]: the positions of those who are called back, padded with NOBODY.

    This is the one place where scores become callbacks.
    """
    ballots = ballots_of(state, screening, pools, seats, scores)
    length, stage = screening.settings.shortlist, screening.second_stage
    if not stage:
        return ranking.best(ballots, length)
    best = ranking.best(ballots, stage.depth)
    rows = np.flatnonzero(stage.used_by(state, pools.employers))
    order = np.argsort(-second_ratings(state, stage, pools, best[rows]), axis=1)
    best[rows] = np.take_along_axis(best[rows], order, axis=1)
    return best[:, :length]


def ballots_of(
    state: MarketData, screening: Screening, pools: Pools, seats: Array, scores: Array
) -> Ballots:
    table, guesses = state.table, guessed_writers(state, screening, pools.applications, AS_SENT)
    return Ballots(screening.vote, scores, pools.starts, seats, guesses, table.family, table.names)


def guessed_writers(state: MarketData, screening: Screening, ids: Array, writer: int) -> Array:
    if screening.vote.rule in COMPILED_RULES:  # They read no guess, so none is made.
        return np.zeros(len(ids), dtype=np.int8)
    return attributed(state, ids, writers_in(state, ids, writer))


def second_ratings(
    state: MarketData, stage: SecondStage, pools: Pools, positions: Array, writer: int | None = None
) -> Array:
    ratings, filled = np.full(positions.shape, -np.inf), positions != NOBODY
    ratings[filled] = stage.rate(state, pools.applications[positions[filled]], writer)
    return ratings
