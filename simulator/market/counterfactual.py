"""The penalty for writing by hand: who would be called back with another writer?"""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.evidence.lifts import BY_HAND
from simulator.market.screening import called_if
from simulator.market.state import MarketState

SAMPLE = 2000  # Applications per round, or 1000 per occupation if that is more.
FEWEST_CALLBACKS = 100  # One huge pool has too few, and only one judge.


def counterfactual_callbacks(state: MarketState, writer_shares: Array) -> Array:
    """[(by hand, with the leading model), employer]: callbacks in a sample of pools, had each
    résumé alone been written that way."""
    pools, employers = state.applications.pools, len(state.employers.judge)
    callbacks = np.zeros((2, employers))
    leader = _leading_model(writer_shares, state.writers_on_offer())
    if not state.table.has_human or leader == BY_HAND:
        return callbacks
    sample = max(SAMPLE, 1000 * len(state.tally.users))
    count = -(-sample * employers // len(pools.applications))
    count = max(count, FEWEST_CALLBACKS // state.scenario.employers.shortlist)
    sampled = state.streams.order("counterfactual", employers) < count
    for screening, members in state.screenings:
        chosen = pools.of(members[sampled[members]])
        if len(chosen.applications):
            called = called_if(state, screening, chosen, [BY_HAND, leader])
            _count(called, chosen.starts, chosen.employers, callbacks)
    return callbacks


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
