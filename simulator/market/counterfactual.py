"""Who would be called back with another writer, or by judges with no lifts?

Both are found by screening a sample of the pools again, on the same random numbers.
"""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import Sampled
from simulator.market.reading import AS_SENT, WITHOUT_LIFTS, read
from simulator.market.screening import best_of, called_if
from simulator.market.state import MarketState
from simulator.market.streams import uniform_at
from simulator.market.voting import NOBODY
from simulator.scenario.evidence.lifts import BY_HAND

SAMPLE = 2000  # Applications per round, or 1000 per occupation if that is more.
FEWEST_CALLBACKS = 100  # One huge pool has too few, and only one judge.


def screen_again(state: MarketState) -> Sampled:
    sent, employers = state.applications, len(state.employers.judge)
    sample = max(SAMPLE, 1000 * len(state.tally.users))
    count = -(-sample * employers // len(sent.pools.applications))
    count = max(count, FEWEST_CALLBACKS // state.scenario.employers.shortlist)
    key, leader = state.streams.key("counterfactual"), BY_HAND
    if state.table.has_human:
        leader = _leading_model(state.tally.writer_shares, state.costs)
    writers = [BY_HAND, leader] if leader != BY_HAND else []
    versions, totals = np.array([WITHOUT_LIFTS, AS_SENT, *writers]), np.zeros((4, employers))
    fair_lists = []
    for screening, members in state.screenings:
        pools = sent.pools.of(_sampled(key, employers, count, members))
        if len(pools.applications):
            seats = screening.seats(state.employers.judge[pools.employers])
            scores = read(state, screening, pools, seats, versions)
            fair = best_of(state, screening, pools, scores[0])
            called = called_if(state, screening, pools, writers, scores[1:])
            _count(
                (pools.employers, pools.starts, pools.applications),
                called,
                fair,
                sent.called,
                totals,
            )
            fair_lists.append((pools, fair))
    return Sampled(totals, fair_lists)


@compiled
def _sampled(key: int, employers: int, count: int, members: Array) -> Array:
    """Those of the members who are in a sample of all the employers (Floyd's algorithm)."""
    is_drawn = np.zeros(employers, dtype=np.bool_)
    for last in range(max(0, employers - count), employers):
        drawn = int(uniform_at(key, last) * (last + 1))
        is_drawn[last if is_drawn[drawn] else drawn] = True
    return members[is_drawn[members]]


@compiled
def _leading_model(shares: Array, costs: Array) -> int:
    """Among those in use or on offer; BY_HAND if there is none."""
    leader, most = BY_HAND, -1.0
    for writer in range(BY_HAND + 1, len(shares)):
        if shares[writer] > most and (shares[writer] > 0 or costs[:, writer].min() < np.inf):
            leader, most = writer, shares[writer]
    return leader


@compiled
def _count(
    pools: tuple[Array, Array, Array], called_if: Array, fair: Array, called: Array, totals: Array
) -> None:
    employers, starts, ids = pools
    is_called = called.reshape(-1)
    for pool, employer in enumerate(employers):
        for version in range(len(called_if)):
            totals[version, employer] = called_if[version, starts[pool] : starts[pool + 1]].sum()
        for position in fair[pool]:  # The two shortlists are equally long.
            if position != NOBODY:
                totals[2, employer] += 1
                totals[3, employer] += not is_called[ids[position]]
