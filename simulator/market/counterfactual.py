"""Who would be called back with another writer, or by judges with no lifts?

Both are found by screening a sample of the pools again, on the same random numbers.
"""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import Pools, Sampled
from simulator.market.reading import AS_SENT, WITHOUT_LIFTS, read, read_in_styles
from simulator.market.screening import best_of, called_if
from simulator.market.state import MarketState
from simulator.market.terms import Screening
from simulator.market.voting import NOBODY
from simulator.scenario.evidence.lifts import BY_HAND

SAMPLE = 2000  # Applications per round, or 1000 per occupation if that is more.
FEWEST_CALLBACKS = 100  # One huge pool has too few, and only one judge.
POOLED_ROUNDS = 10  # In one round's sample, some model would look best treated by chance.


def screen_again(state: MarketState) -> Sampled:
    sent, employers = state.applications, len(state.employers.judge)
    leader = BY_HAND
    if state.table.has_human:
        leader = _leading_model(state.tally.writer_shares, state.costs)
    writers = [BY_HAND, leader] if leader != BY_HAND else []
    models = np.flatnonzero(state.writers_on_offer()[BY_HAND + 1 :]) + BY_HAND + 1
    versions, totals = np.array([WITHOUT_LIFTS, AS_SENT, *writers]), np.zeros((4, employers))
    by_model, fair_lists = np.zeros((len(models), employers)), []
    is_sampled = _sample_of_employers(state)
    for screening, members in state.screenings:
        pools = sent.pools.of(members[is_sampled[members] & (sent.pools.sizes[members] > 0)])
        if len(pools.applications):
            seats = screening.seats(state.employers.judge[pools.employers])
            scores = read(state, screening, pools, seats, versions)
            fair = best_of(state, screening, pools, scores[0])
            styled = read_in_styles(state, screening, pools, seats, models, scores[0])
            called = _callbacks_if(state, screening, pools, writers, scores[1:], styled)
            totals[: len(writers), pools.employers] = called[: len(writers)]
            by_model[:, pools.employers] = called[len(writers) :]
            is_place = fair != NOBODY  # The two shortlists are equally long.
            is_displaced = is_place & ~sent.called.take(pools.applications[fair])
            totals[2:, pools.employers] = is_place.sum(axis=1), is_displaced.sum(axis=1)
            fair_lists.append((pools, fair))
    return Sampled(totals, fair_lists, _pooled(state, models, by_model))


def _callbacks_if(
    state: MarketState,
    screening: Screening,
    pools: Pools,
    writers: list[int],
    scores: Array,
    styled: Array,
) -> Array:
    """[version, pool]: the résumés that would be called back, had each alone been that version."""
    as_read = [*writers, *[None] * len(styled)]  # A style changes nothing that a person sees.
    called = called_if(state, screening, pools, as_read, np.concatenate([scores, styled]))
    return np.add.reduceat(called, pools.starts[:-1], axis=1, dtype=np.int64)


def _sample_of_employers(state: MarketState) -> Array:
    """A flag for each. They are taken at even steps in order of lead judge, so that every judge
    has its share of the sample."""
    employers = len(state.employers.judge)
    applications = max(SAMPLE, 1000 * len(state.tally.users))
    count = -(-applications * employers // len(state.applications.pools.applications))
    count = min(max(count, FEWEST_CALLBACKS // state.scenario.employers.shortlist), employers)
    luck = state.streams.uniform("counterfactual", np.arange(employers + 1))
    in_order = (state.employers.judge + luck[1:]).argsort()
    is_sampled = np.zeros(employers, dtype=bool)
    is_sampled[in_order[((np.arange(count) + luck[0]) * employers / count).astype(int)]] = True
    return is_sampled


def _pooled(state: MarketState, models: Array, by_model: Array) -> Array:
    """Summed over the last rounds, back to any change in the models on offer or the policies."""
    terms, recent = (models.tolist(), state.policies_in_force), state.recent_callbacks
    recent[:] = [(then, counts) for then, counts in recent[1 - POOLED_ROUNDS :] if then == terms]
    recent.append((terms, by_model))
    return np.asarray(sum(counts for _, counts in recent))


@compiled
def _leading_model(shares: Array, costs: Array) -> int:
    """Among those in use or on offer; BY_HAND if there is none."""
    leader, most = BY_HAND, -1.0
    for writer in range(BY_HAND + 1, len(shares)):
        if shares[writer] > most and (shares[writer] > 0 or costs[:, writer].min() < np.inf):
            leader, most = writer, shares[writer]
    return leader
