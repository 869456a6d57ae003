"""Who really reads the applications: concentration among screeners, their calls and their cost."""

from collections import defaultdict

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import Screeners
from simulator.market.state import MarketState
from simulator.scenario.evidence.lifts import BY_HAND


def count_screeners(state: MarketState) -> Screeners:
    employers, segments, models = state.employers, len(state.segments), len(state.prices)
    readings, totals = np.zeros((segments, models)), np.zeros((3, segments))
    users: dict[tuple[int, ...], int] = defaultdict(int)
    for screening, members in state.screenings:
        extra = screening.extra_calls
        leads = _count(
            (members, screening.seats(employers.judge[members]), state.applications.pools.starts),
            (employers.segment, employers.judge, employers.last_judge, employers.reading_price),
            (state.prices, state.table.family),
            (screening.lead_votes, len(extra), float(sum(state.prices[m] for m in extra))),
            readings,
            totals,
        )
        for lead, count in enumerate(leads.tolist()):
            if count and lead != BY_HAND:  # No two employers have the same person.
                voters = [lead, *screening.panel] if screening.lead_votes else screening.panel
                users[tuple(sorted(voters))] += count
    employers.last_judge[:] = employers.judge
    alike = sum(count * count for count in users.values()) / len(employers.judge) ** 2
    return Screeners(readings, totals[0], totals[1], totals[2], alike)


@compiled
def _count(
    tier: tuple[Array, Array, Array],
    employers: tuple[Array, Array, Array, Array],
    models: tuple[Array, Array],
    terms: tuple[bool, int, float],
    readings: Array,
    totals: Array,
) -> Array:
    """Add to the readings and the other totals. Returns how many have each lead judge."""
    members, seats, starts = tier
    segments, judge, last_judge, reading_price = employers
    prices, family = models
    lead_votes, extra_calls, extra_price = terms
    leads = np.zeros(len(prices), dtype=np.int64)
    for row, employer in enumerate(members):
        size, segment, price = starts[employer + 1] - starts[employer], segments[employer], 0.0
        for seat in range(seats.shape[1]):
            reader = seats[row, seat]
            readings[segment, reader] += size
            price += reading_price[employer] if reader == BY_HAND else prices[reader]
        totals[0, segment] += size * extra_calls
        totals[1, segment] += size * (price + extra_price)
        totals[2, segment] += lead_votes and family[judge[employer]] != family[last_judge[employer]]
        leads[judge[employer]] += 1
    return leads
