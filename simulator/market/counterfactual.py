"""Who would be called back with another writer, or by judges with no lifts?

Both are found by screening a sample of the pools again, on the same random numbers.
"""

from dataclasses import replace

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import Pools
from simulator.market.screening import called_if, shortlists
from simulator.market.state import MarketState
from simulator.market.terms import Screening
from simulator.scenario.evidence.lifts import BY_HAND

SAMPLE = 2000  # Applications per round, or 1000 per occupation if that is more.
FEWEST_CALLBACKS = 100  # One huge pool has too few, and only one judge.
Sample = list[tuple[Screening, Pools]]


def sampled_pools(state: MarketState) -> Sample:
    pools, employers = state.applications.pools, len(state.employers.judge)
    sample = max(SAMPLE, 1000 * len(state.tally.users))
    count = -(-sample * employers // len(pools.applications))
    count = max(count, FEWEST_CALLBACKS // state.scenario.employers.shortlist)
    sampled = state.streams.order("counterfactual", employers) < count
    chosen = [(way, pools.of(members[sampled[members]])) for way, members in state.screenings]
    return [(way, pools) for way, pools in chosen if len(pools.applications)]


def counterfactual_callbacks(state: MarketState, sample: Sample, writer_shares: Array) -> Array:
    """[(by hand, with the leading model), employer]: callbacks, had each résumé alone been
    written that way."""
    callbacks = np.zeros((2, len(state.employers.judge)))
    leader = _leading_model(writer_shares, state.writers_on_offer())
    if state.table.has_human and leader != BY_HAND:
        for screening, pools in sample:
            called = called_if(state, screening, pools, [BY_HAND, leader])
            _count(called, pools.starts, pools.employers, callbacks)
    return callbacks


def callbacks_without_lifts(state: MarketState, sample: Sample) -> tuple[Array, Array, Array]:
    """Applications that were called back, or would be with no lifts, and which of the two."""
    called = state.applications.called.reshape(-1)
    deserved, ids = np.zeros_like(called), [np.empty(0, dtype=np.int32)]
    for screening, pools in sample:
        fair = replace(screening, lift=np.zeros_like(screening.lift))
        chosen, _ = shortlists(state, fair, pools, state.employers.judge[pools.employers])
        deserved[chosen.applications] = True
        own = pools.applications
        ids.append(own[called[own] | deserved[own]])
    either = np.concatenate(ids)
    return either, called[either], deserved[either]


@compiled
def _leading_model(shares: Array, on_offer: Array) -> int:
    """Among those in use or on offer; BY_HAND if there is none."""
    leader, most = BY_HAND, -1.0
    for writer in range(BY_HAND + 1, len(shares)):
        if shares[writer] > most and (shares[writer] > 0 or on_offer[writer]):
            leader, most = writer, shares[writer]
    return leader


@compiled
def _count(called: Array, starts: Array, employers: Array, callbacks: Array) -> None:
    for version in range(len(called)):
        for pool, employer in enumerate(employers):
            callbacks[version, employer] = called[version, starts[pool] : starts[pool + 1]].sum()
