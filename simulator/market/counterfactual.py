"""Who would be called back with another writer, or by judges with no lifts?

Both are found by screening a sample of the pools again, on the same random numbers.
"""

from collections.abc import Sequence
from math import ceil

import numpy as np

from simulator.common.arrays import Array
from simulator.market import ranking
from simulator.market.columns import AS_SENT, NOBODY, MarketData, Pools, Sampled, Screening, Version
from simulator.market.scoring import read
from simulator.market.screening import ballots_of, guessed_writers, second_ratings, shortlists
from simulator.scenario.evidence.lifts import BY_HAND

SAMPLE = 2000  # Applications per round, or 1000 per occupation if that is more.
FEWEST_CALLBACKS = 100  # So that a market with huge pools samples several employers.
POOLED_ROUNDS = 10  # In one round's sample, some model would look best treated by chance.


def called_if(
    state: MarketData, screening: Screening, pools: Pools, versions: Sequence[Version]
) -> Array:
    """[version, position]: whether a résumé is called back, had it alone been that version.

    This is the one place that asks what would have happened with another writer.
    """
    seats, ids = screening.seats(state.employers.judge[pools.employers]), pools.applications
    scores = read(state, screening, pools, seats, [Version(), *versions])
    ballots = ballots_of(state, screening, pools, seats, scores[0])
    guesses = [guessed_writers(state, screening, ids, version.lifts_of) for version in versions]
    length, stage = screening.settings.shortlist, screening.second_stage
    depth = stage.depth if stage else length
    places = ranking.places_if(ballots, scores[1:], np.array(guesses), depth)
    if stage:
        best = ranking.best(ballots, depth)
        ratings = second_ratings(state, stage, pools, best)
        pool = np.repeat(np.arange(len(best)), pools.sizes)
        is_rated_again = stage.used_by(state, pools.employers)[pool]
        for row, (writer, _) in enumerate(versions):
            seen = np.flatnonzero((places[row] < depth) & is_rated_again)
            mine = second_ratings(state, stage, pools, seen, None if writer == AS_SENT else writer)
            others = best[pool[seen]] != seen[:, None]
            others &= others.cumsum(axis=1) < depth  # A newcomer to the list pushes the last off.
            places[row, seen] = (others & (ratings[pool[seen]] > mine[:, None])).sum(axis=1)
    return np.asarray(places < length)


def screen_again(state: MarketData) -> Sampled:
    sent, employers = state.applications, len(state.employers.judge)
    models = [model for model in state.writers_on_offer().nonzero()[0].tolist() if model != BY_HAND]
    leader = _leading_model(state, models) if state.table.has_human else BY_HAND
    writers = [BY_HAND, leader] if leader != BY_HAND else []
    # The penalty for writing by hand includes polish. The model penalty counts only the lifts.
    versions = [Version(writer, writer) for writer in writers]
    versions += [Version(lifts_of=model) for model in models]

    by_version, fair_lists = np.zeros((len(versions), employers)), []
    callbacks, displaced, none = np.zeros((3, employers))
    is_sampled = _sample_of_employers(state) & (sent.pools.sizes > 0)
    for screening, members in state.screenings:
        pools = sent.pools.of(members[is_sampled[members]])
        if not len(pools.employers):
            continue
        if versions:
            called = called_if(state, screening, pools, versions)
            by_pool = np.add.reduceat(called, pools.starts[:-1], axis=1, dtype=np.int32)
            by_version[:, pools.employers] = by_pool
        fair = _shortlists_without_lifts(state, screening, pools)
        is_place = fair != NOBODY  # The two shortlists are equally long.
        is_displaced = is_place & ~sent.called.take(pools.applications[fair])
        callbacks[pools.employers] = is_place.sum(axis=1)
        displaced[pools.employers] = is_displaced.sum(axis=1)
        fair_lists.append((pools, fair))
    by_hand, with_leader = by_version[:2] if writers else (none, none)
    by_model = _pooled(state, models, by_version[len(writers) :])
    return Sampled(by_hand, with_leader, callbacks, displaced, by_model, fair_lists)


def nothing_sampled(state: MarketData) -> Sampled:
    state.recent_callbacks.clear()
    none = np.zeros(len(state.employers.judge))
    return Sampled(none, none, none, none, by_model=np.zeros((0, len(none))), fair_lists=[])


def _shortlists_without_lifts(state: MarketData, screening: Screening, pools: Pools) -> Array:
    unbiased = screening.without_lifts()
    seats = screening.seats(state.employers.judge[pools.employers])
    return shortlists(state, unbiased, pools, seats, read(state, unbiased, pools, seats)[0])


def _sample_of_employers(state: MarketData) -> Array:
    """A flag for each. They are taken at even steps in order of lead judge, so that every judge
    has its share of the sample."""
    employers = len(state.employers.judge)
    applications = max(SAMPLE, 1000 * len(state.tally.users))
    count = ceil(applications * employers / len(state.applications.pools.applications))
    count = min(max(count, FEWEST_CALLBACKS // state.scenario.employers.shortlist), employers)
    luck = state.streams.uniform("counterfactual", np.arange(employers + 1))
    in_order = (state.employers.judge + luck[1:]).argsort()
    is_sampled = np.zeros(employers, dtype=bool)
    is_sampled[in_order[((np.arange(count) + luck[0]) * employers / count).astype(int)]] = True
    return is_sampled


def _pooled(state: MarketData, models: list[int], by_model: Array) -> Array:
    """Summed over the last rounds, back to any change in the models on offer or the policies."""
    terms, recent = (models, state.policies_in_force), state.recent_callbacks
    recent[:] = [(then, counts) for then, counts in recent[1 - POOLED_ROUNDS :] if then == terms]
    recent.append((terms, by_model))
    return np.asarray(sum(counts for _, counts in recent))


def _leading_model(state: MarketData, on_offer: list[int]) -> int:
    """Among those in use or on offer; BY_HAND if there is none."""
    shares = state.tally.writer_shares.tolist()
    models = [model for model in range(1, len(shares)) if shares[model] or model in on_offer]
    return max(models, key=lambda model: shares[model], default=BY_HAND)
