"""Stage 3: each employer's panel ranks its pool and calls back the best."""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import Pools
from simulator.market.reading import read
from simulator.market.state import MarketState
from simulator.market.terms import Screening, SecondStage
from simulator.market.voting import NOBODY

# Scores are held for this many applications at a time, which keeps them within the cache.
BLOCK = 100_000


def screen(state: MarketState) -> None:
    pools, called = state.applications.pools, state.applications.called
    step = max(1, BLOCK * len(pools.employers) // len(pools.applications))
    for screening, employers in state.screenings:
        for first in range(0, len(employers), step):
            block = pools.of(employers[first : first + step])
            seats = screening.seats(state.employers.judge[block.employers])
            scores = read(state, screening, block, seats)[0]
            mark(best_of(state, screening, block, scores), block.applications, called)


def shortlists(
    state: MarketState, screening: Screening, pools: Pools, leads: Array
) -> tuple[Pools, Array]:
    """Whom these employers would call back with these lead judges, and their scores by seat."""
    scores = read(state, screening, pools, screening.seats(leads))[0]
    best = best_of(state, screening, pools, scores)
    starts, ids, own = _listed(best, pools.applications, scores)
    return Pools(pools.employers, starts, ids), own


def best_of(state: MarketState, screening: Screening, pools: Pools, scores: Array) -> Array:
    """[pool, place]: the positions of those who are called back, padded with NOBODY."""
    places, stage = screening.settings.shortlist, screening.second_stage
    if not stage:
        return screening.vote.best(scores, pools.starts, places)
    best = screening.vote.best(scores, pools.starts, stage.depth)
    rows = np.flatnonzero(stage.used_by(state, pools.employers))
    order = np.argsort(-_second_ratings(state, stage, pools, best[rows]), axis=1)
    best[rows] = np.take_along_axis(best[rows], order, axis=1)
    return best[:, :places].copy()


@compiled
def mark(best: Array, ids: Array, marks: Array) -> None:
    """Set the marks of the applications at these positions."""
    flat = marks.reshape(-1)
    for position in best.reshape(-1):
        if position != NOBODY:
            flat[ids[position]] = True


@compiled
def _listed(best: Array, ids: Array, scores: Array) -> tuple[Array, Array, Array]:
    starts, positions = np.zeros(len(best) + 1, dtype=np.int64), np.empty(best.size, dtype=np.int64)
    for pool in range(len(best)):
        filled = starts[pool]
        for position in best[pool]:
            positions[filled] = position
            filled += position != NOBODY
        starts[pool + 1] = filled
    positions = positions[: starts[-1]]
    return starts, ids[positions], scores[:, positions]


def called_if(
    state: MarketState,
    screening: Screening,
    pools: Pools,
    writers: list[int | None],
    scores: Array,
) -> Array:
    """[writer, position]: whether a résumé is called back if it alone uses that writer.

    The scores are those of the résumés as sent, and then with each of the writers.
    """
    places, stage = screening.settings.shortlist, screening.second_stage
    depth = stage.depth if stage else places
    place = screening.vote.places_if(scores[0], scores[1:], pools.starts, depth)
    if stage:
        best = screening.vote.best(scores[0], pools.starts, depth)
        ratings = _second_ratings(state, stage, pools, best)
        pool = np.repeat(np.arange(len(best)), pools.sizes)
        is_used = stage.used_by(state, pools.employers)[pool]
        for row, writer in zip(place, writers, strict=True):
            seen = np.flatnonzero((row < depth) & is_used)
            mine = _second_ratings(state, stage, pools, seen, writer)
            others = best[pool[seen]] != seen[:, None]
            others &= others.cumsum(axis=1) < depth  # A newcomer to the list pushes the last off.
            row[seen] = (others & (ratings[pool[seen]] > mine[:, None])).sum(axis=1)
    return np.asarray(place < places)


def _second_ratings(
    state: MarketState,
    stage: SecondStage,
    pools: Pools,
    positions: Array,
    writer: int | None = None,
) -> Array:
    ratings, filled = np.full(positions.shape, -np.inf), positions != NOBODY
    ratings[filled] = stage.rate(state, pools.applications[positions[filled]], writer)
    return ratings
