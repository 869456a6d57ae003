"""Stage 3: each employer's panel ranks its pool and calls back the best."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.reading import AS_SENT, read, read_by_person, seats_for
from simulator.market.state import MarketState, Pools, Review, Screening
from simulator.market.voting import NOBODY

# Scores are held for this many applications at a time, which keeps them within the cache.
BLOCK = 100_000


def screen(state: MarketState) -> None:
    pools, called = state.applications.pools, state.applications.called.reshape(-1)
    step = max(1, BLOCK * len(pools.employers) // len(pools.applications))
    for screening, employers in state.screenings:
        for first in range(0, len(employers), step):
            block = pools.of(employers[first : first + step])
            chosen = shortlists(state, screening, block, state.employers.judge[block.employers])
            called[chosen.applications] = True


def shortlists(state: MarketState, screening: Screening, pools: Pools, leads: Array) -> Pools:
    """The applications that these employers would call back with these lead judges."""
    places = state.scenario.employers.shortlist
    scores = read(state, screening, pools, seats_for(screening, leads))
    if review := screening.review:
        best = screening.vote.best(scores, pools.starts, review.depth)
        rows = np.flatnonzero(_overruled(state, review, pools))
        order = np.argsort(-_second_opinion(state, review, pools, best[rows]), axis=1)
        best[rows] = np.take_along_axis(best[rows], order, axis=1)
        best = best[:, :places]
    else:
        best = screening.vote.best(scores, pools.starts, places)
    starts = np.zeros(len(best) + 1, dtype=np.int64)
    np.cumsum(np.minimum(pools.sizes, places), out=starts[1:])
    return Pools(pools.employers, starts, pools.applications[best[best != NOBODY]])


def called_if(state: MarketState, screening: Screening, pools: Pools, writers: list[int]) -> Array:
    """[writer, position]: whether a résumé is called back if it alone uses that writer."""
    places, review = state.scenario.employers.shortlist, screening.review
    seats = seats_for(screening, state.employers.judge[pools.employers])
    scores = read(state, screening, pools, seats)
    changed = np.array([read(state, screening, pools, seats, writer) for writer in writers])
    depth = review.depth if review else places
    place = screening.vote.places_if(scores, changed, pools.starts, depth)
    if review:
        best = screening.vote.best(scores, pools.starts, depth)
        opinion = _second_opinion(state, review, pools, best)
        pool = np.repeat(np.arange(len(best)), pools.sizes)
        for row, writer in zip(place, writers, strict=True):
            seen = np.flatnonzero((row < depth) & _overruled(state, review, pools)[pool])
            mine = _second_opinion(state, review, pools, seen, writer)
            others = best[pool[seen]] != seen[:, None]
            others &= others.cumsum(axis=1) < depth  # A newcomer to the list pushes the last off.
            row[seen] = (others & (opinion[pool[seen]] > mine[:, None])).sum(axis=1)
    return np.asarray(place < places)


def _overruled(state: MarketState, review: Review, pools: Pools) -> Array:
    return state.streams.uniform("deference", pools.employers) >= review.deference


def _second_opinion(
    state: MarketState, review: Review, pools: Pools, positions: Array, writer: int = AS_SENT
) -> Array:
    opinion = np.full(positions.shape, -np.inf)
    ids = pools.applications[positions[positions != NOBODY]]
    opinion[positions != NOBODY] = read_by_person(state, "review", ids, review.noise, writer)
    return opinion
