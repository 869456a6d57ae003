"""Ranking many pools by mean score or by majority vote, without comparing every pair.

`voters` is [seat, position], with an odd number of seats, or none if only the mean counts. Pool
`p` holds the positions from `starts[p]` to `starts[p + 1]`.
"""

from typing import NamedTuple

import numpy as np

from simulator.common.arrays import Array
from simulator.market.columns import NOBODY
from simulator.market.kernels.compiling import compiled, inlined
from simulator.market.kernels.contenders import (
    TOP_LEVEL,
    count_sure_losses,
    find_levels,
    largest_pool,
    level_of_best,
    padded,
    round_scores,
)


class Workspace(NamedTuple):
    """Buffers for one pool at a time."""

    scores: Array  # [seat, position], padded with infinity.
    levels: Array  # The same, rounded to one byte.
    promise: Array  # A level for each résumé, which is high if it could make the shortlist.
    spare: Array
    order: Array
    wins: Array
    strong: Array  # The rivals, by mean score, against which the rest are ruled out.


@compiled
def _workspace(seats: int, largest: int) -> Workspace:
    width = padded(largest)
    return Workspace(
        np.empty((seats, width), dtype=np.float32),
        np.zeros((seats, width), dtype=np.uint8),
        np.zeros(width, dtype=np.uint8),
        np.zeros(width, dtype=np.uint8),
        np.empty(width + 1, dtype=np.int32),
        np.empty(width + 1, dtype=np.int32),
        np.empty(width + 1, dtype=np.int32),
    )


@inlined
def _is_ahead(wins: int, mean: float, other_wins: int, other_mean: float) -> bool:
    return (wins > other_wins) | ((wins == other_wins) & (mean > other_mean))


@inlined
def _beats(voters: Array, position: int, rivals: Array, rival: int) -> int:
    votes = 0
    for seat in range(len(voters)):
        votes += voters[seat, position] > rivals[seat, rival]
    return int(2 * votes > len(voters))


@inlined
def _count_wins(voters: Array, position: int, rivals: Array, size: int) -> int:
    """Against a pool's scores, which are padded with infinity."""
    if len(voters) != 3:
        wins = 0
        for rival in range(size):
            wins += _beats(voters, position, rivals, rival)
        return wins
    # The usual panel, unrolled so that the loop runs on vectors.
    x, y, z = voters[0, position], voters[1, position], voters[2, position]
    won = np.int32(0)
    for other in range(np.uint64(padded(size))):
        a, b, c = x > rivals[0, other], y > rivals[1, other], z > rivals[2, other]
        won = np.int32(won + np.int32((a & b) | (c & (a | b))))
    return int(won)


@compiled
def _rank_pool(
    voters: Array, mean: Array, start: int, end: int, count: int, slack: int, work: Workspace
) -> tuple[Array, Array, Array]:
    """The positions in the pool of its best `count` and a few more, their wins, and `strong`.

    Those with up to `slack` wins fewer than the last of the best are included too.
    """
    size, promise, order, wins = end - start, work.promise, work.order, work.wins
    round_scores(mean[start:end], mean[start], promise)
    strong = work.strong[:0]
    if len(voters):
        cut = level_of_best(promise[:size], 2 * count + size // 32, work.spare)
        strong = work.strong[: find_levels(promise[:size], cut, TOP_LEVEL + 1, work.strong)]
        for seat in range(len(voters)):
            own, copy = voters[seat, start:end], work.scores[seat]
            for n in range(size):
                copy[n] = own[n]
            copy[size : padded(size)] = np.inf
            round_scores(own, own[0], work.levels[seat])
        count_sure_losses(work.levels, work.levels, strong, size, work.spare, promise)
    cut, above, ranked = level_of_best(promise[:size], count, work.spare), TOP_LEVEL + 1, 0
    while cut < above:
        found = ranked + find_levels(promise[:size], cut, above, order[ranked:])
        for n in range(ranked, found):  # An insertion sort.
            me, place = order[n], n
            won = _count_wins(work.scores, me, work.scores, size) if len(voters) else 0
            while place:
                other = order[place - 1]
                mine, theirs = mean[start + me], mean[start + other]
                wins_tie = (won == wins[place - 1]) & (mine == theirs) & (me < other)
                if not (_is_ahead(won, mine, wins[place - 1], theirs) | wins_tie):
                    break
                order[place], wins[place] = other, wins[place - 1]
                place -= 1
            order[place], wins[place] = me, won
        ranked, above = found, cut
        if len(voters) and ranked < size:
            # Anybody with no more sure losses than this could still be ahead, so rank them too.
            losses_of_last_shortlisted = size - 1 - wins[count - 1]
            cut = TOP_LEVEL - (losses_of_last_shortlisted + slack)
    return order[:ranked], wins[:ranked], strong


@compiled
def best(voters: Array, mean: Array, starts: Array, count: int) -> Array:
    largest = largest_pool(starts)
    found = np.full((len(starts) - 1, min(count, largest)), NOBODY)
    work = _workspace(len(voters), largest)
    for pool in range(len(found)):
        start, end = starts[pool], starts[pool + 1]
        if start < end:
            order, _, _ = _rank_pool(voters, mean, start, end, count, 0, work)
            for place in range(min(len(order), count)):
                found[pool, place] = start + order[place]
    return found


@compiled
def places_by_mean(mean: Array, new_means: Array, leaders: Array, starts: Array) -> Array:
    """[version, position]: how many of its pool's `leaders` are ahead of each changed résumé."""
    places = np.zeros(new_means.shape, dtype=np.int32)
    for pool in range(len(starts) - 1):
        start, end = starts[pool], starts[pool + 1]
        for version in range(len(places)):
            new_mean, place = new_means[version, start:end], places[version, start:end]
            for rival in leaders[pool, : end - start]:
                theirs = mean[rival]
                for me in range(len(place)):
                    place[me] += theirs > new_mean[me]
                place[rival - start] -= theirs > new_mean[rival - start]  # Not its own rival.
    return places


@compiled
def places_by_vote(
    voters: Array, mean: Array, new_voters: Array, new_means: Array, starts: Array, count: int
) -> Array:
    places, work = np.full(new_means.shape, count), _workspace(len(voters), largest_pool(starts))
    new_levels, promise = np.zeros_like(work.levels), np.zeros_like(work.promise)
    # One résumé's change costs any rival one win at most, so those far below the cut stay out.
    slack = 2
    for pool in range(len(starts) - 1):
        start, end = starts[pool], starts[pool + 1]
        size = end - start
        if not size:
            continue
        order, wins, strong = _rank_pool(voters, mean, start, end, count + 1, slack, work)
        fewest_wins = wins[count] - 1 if size > count else -1
        for version in range(len(places)):
            changed, new_mean = new_voters[version], new_means[version]
            for seat in range(len(voters)):
                round_scores(changed[seat, start:end], voters[seat, start], new_levels[seat])
            count_sure_losses(new_levels, work.levels, strong, size, work.spare, promise)
            for me in range(start, end):
                sure_losses = TOP_LEVEL - promise[me - start]
                if size - sure_losses < fewest_wins:
                    continue
                my_wins = _count_wins(changed, me, work.scores, size)
                my_wins -= _beats(changed, me, voters, me)  # Not against its former self.
                if my_wins < fewest_wins:
                    continue
                place = 0
                for n in range(len(order)):
                    rival, rival_wins = start + order[n], wins[n]
                    if abs(rival_wins - my_wins) <= 1:
                        rival_wins += _beats(voters, rival, changed, me)
                        rival_wins -= _beats(voters, rival, voters, me)
                    is_ahead = _is_ahead(rival_wins, mean[rival], my_wins, new_mean[me])
                    place += (rival != me) & is_ahead
                places[version, me] = min(place, count)
    return places
