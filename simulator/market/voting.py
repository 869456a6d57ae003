"""Turning a panel's scores into a ranking, for many pools at once.

`scores` is [seat, position], and pool `p` holds the positions from `starts[p]` to `starts[p + 1]`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.common.errors import InputError
from simulator.market.columns import largest_pool
from simulator.market.contenders import (
    TOP_LEVEL,
    count_sure_losses,
    find_levels,
    level_of_best,
    padded,
    round_scores,
)

NOBODY = -1
Workspace = tuple[Array, Array, Array, Array]


@dataclass(frozen=True)
class Vote:
    """How a panel decides.

    Args:
        rule: Under "majority", résumés rank by how many others they beat, then by mean score.
            Under "mean", by mean score alone.
        ties: What decides a pair that splits an even panel: the "mean" score or the "first" judge.
    """

    rule: Literal["majority", "mean"] = "mean"
    ties: Literal["mean", "first"] | None = None

    def __post_init__(self) -> None:
        if self.rule not in ("majority", "mean") or self.ties not in ("mean", "first", None):
            raise InputError('a Vote is "majority" or "mean", and its ties "mean" or "first".')

    def best(self, scores: Array, starts: Array, count: int) -> Array:
        """[pool, place]: the positions of each pool's best, padded with NOBODY."""
        return _best(*self._ballots(scores), starts, count)

    def places_if(self, scores: Array, changed: Array, starts: Array, count: int) -> Array:
        """[version, position]: each résumé's place, from 0 and at most `count`, had it alone got
        the `changed` scores of that version."""
        sent, new = self._ballots(scores), self._ballots(changed)
        if len(sent[0]):
            return _places_by_vote(sent, new, starts, count)
        return _places_by_mean(sent, new[1], starts, count)

    def _ballots(self, scores: Array) -> tuple[Array, Array]:
        """An odd number of voters' scores (none, if only the mean counts), and the mean."""
        scores = np.ascontiguousarray(scores, dtype=np.float32)
        seats = scores.shape[-2]
        mean = scores[..., 0, :] if seats == 1 else scores.sum(axis=-2) / np.float32(seats)
        if seats == 1 or self.rule == "mean":
            return scores[..., :0, :], mean
        if seats % 2 == 0:
            decider = scores[..., 0, :] if self.ties == "first" else mean
            scores = np.concatenate([scores, decider[..., None, :]], axis=-2)
        return scores, mean


@compiled
def _ahead(wins: int, mean: float, other_wins: int, other_mean: float) -> bool:
    return (wins > other_wins) | ((wins == other_wins) & (mean > other_mean))


@compiled
def _beats(ballots: Array, position: int, rivals: Array, rival: int) -> int:
    votes = 0
    for seat in range(len(ballots)):
        votes += ballots[seat, position] > rivals[seat, rival]
    return int(2 * votes > len(ballots))


@compiled
def _count_wins(ballots: Array, position: int, rivals: Array, size: int) -> int:
    """Against a pool's scores, which are padded with infinity."""
    if len(ballots) != 3:
        wins = 0
        for rival in range(size):
            wins += _beats(ballots, position, rivals, rival)
        return wins
    # The usual panel, unrolled so that the loop runs on vectors.
    x, y, z = ballots[0, position], ballots[1, position], ballots[2, position]
    won = np.int32(0)
    for other in range(np.uint64(padded(size))):
        a, b, c = x > rivals[0, other], y > rivals[1, other], z > rivals[2, other]
        won = np.int32(won + np.int32((a & b) | (c & (a | b))))
    return int(won)


@compiled
def _workspace(seats: int, largest: int) -> Workspace:
    """For one pool at a time: its scores, their levels, and rows for the work on them."""
    width = padded(largest)
    return (
        np.empty((seats, width), dtype=np.float32),
        np.zeros((seats, width), dtype=np.uint8),
        np.zeros((3, width), dtype=np.uint8),
        np.empty((3, width + 1), dtype=np.int32),
    )


@compiled
def _rank_pool(
    ballots: Array, mean: Array, pool: tuple[int, int], count: int, slack: int, work: Workspace
) -> tuple[Array, Array, Array]:
    """The positions in the pool of its best `count` and a few more, in order, and their wins.

    Those with up to `slack` wins fewer than the last of the best are included too. The third
    result lists the strong rivals, by mean score, against which the rest were ruled out.
    """
    start, end = pool
    scores, levels, bytes_, numbers = work
    size, merit, peaks = end - start, bytes_[0], bytes_[1]
    round_scores(mean[start:end], mean[start], merit)
    strong = numbers[2, :0]
    if len(ballots):
        cut = level_of_best(merit[:size], 2 * count + size // 32, peaks)
        strong = numbers[2, : find_levels(merit[:size], cut, TOP_LEVEL + 1, numbers[2])]
        for seat in range(len(ballots)):
            own, copy = ballots[seat, start:end], scores[seat]
            for n in range(size):
                copy[n] = own[n]
            copy[size : padded(size)] = np.inf
            round_scores(own, own[0], levels[seat])
        count_sure_losses(levels, levels, strong, size, bytes_[1], merit)
    order, wins = numbers[0], numbers[1]
    cut, above, ranked = level_of_best(merit[:size], count, peaks), TOP_LEVEL + 1, 0
    while cut < above:
        found = ranked + find_levels(merit[:size], cut, above, order[ranked:])
        for n in range(ranked, found):  # An insertion sort.
            me, place = order[n], n
            won = _count_wins(scores, me, scores, size) if len(ballots) else 0
            while place:
                other = order[place - 1]
                mine, theirs = mean[start + me], mean[start + other]
                is_tie = (won == wins[place - 1]) & (mine == theirs) & (me < other)
                if not (_ahead(won, mine, wins[place - 1], theirs) | is_tie):
                    break
                order[place], wins[place] = other, wins[place - 1]
                place -= 1
            order[place], wins[place] = me, won
        ranked, above = found, cut
        if len(ballots) and ranked < size:
            # Only those with more sure losses than the last of the best has real ones are out.
            cut = TOP_LEVEL - (size - 1 - wins[count - 1]) - slack
    return order[:ranked], wins[:ranked], strong


@compiled
def _best(ballots: Array, mean: Array, starts: Array, count: int) -> Array:
    largest = largest_pool(starts)
    best, work = (
        np.full((len(starts) - 1, min(count, largest)), NOBODY),
        _workspace(len(ballots), largest),
    )
    for pool in range(len(best)):
        start, end = starts[pool], starts[pool + 1]
        if start < end:
            order, _, _ = _rank_pool(ballots, mean, (start, end), count, 0, work)
            for place in range(min(len(order), count)):
                best[pool, place] = start + order[place]
    return best


@compiled
def _places_by_mean(sent: tuple[Array, Array], changed: Array, starts: Array, count: int) -> Array:
    ballots, mean = sent
    places, work = np.zeros(changed.shape, dtype=np.int32), _workspace(0, largest_pool(starts))
    for pool in range(len(starts) - 1):
        start, end = starts[pool], starts[pool + 1]
        if start == end:
            continue
        order, _, _ = _rank_pool(ballots, mean, (start, end), count + 1, 0, work)
        for version in range(len(places)):
            new_mean, place = changed[version, start:end], places[version, start:end]
            for rival in order[: count + 1]:
                theirs = mean[start + rival]
                for me in range(len(place)):
                    place[me] += theirs > new_mean[me]
                place[rival] -= theirs > new_mean[rival]  # Nobody is their own rival.
            for me in range(len(place)):
                place[me] = min(place[me], count)
    return places


@compiled
def _places_by_vote(
    sent: tuple[Array, Array], changed: tuple[Array, Array], starts: Array, count: int
) -> Array:
    (ballots, mean), seats = sent, len(sent[0])
    places, work = np.full(changed[1].shape, count), _workspace(seats, largest_pool(starts))
    scores, levels, bytes_, _ = work
    new_levels, merit = np.zeros_like(levels), bytes_[2]
    for pool in range(len(starts) - 1):
        start, end = starts[pool], starts[pool + 1]
        size = end - start
        if not size:
            continue
        # One résumé's change costs any rival one win at most, so those far below the cut stay out.
        order, wins, strong = _rank_pool(ballots, mean, (start, end), count + 1, 2, work)
        fewest_wins = wins[count] - 1 if size > count else -1
        for version in range(len(places)):
            new_ballots, new_mean = changed[0][version], changed[1][version]
            for seat in range(seats):
                round_scores(new_ballots[seat, start:end], ballots[seat, start], new_levels[seat])
            count_sure_losses(new_levels, levels, strong, size, bytes_[1], merit)
            for me in range(start, end):
                if size - (TOP_LEVEL - merit[me - start]) < fewest_wins:
                    continue
                my_wins = _count_wins(new_ballots, me, scores, size)
                my_wins -= _beats(new_ballots, me, ballots, me)
                if my_wins < fewest_wins:
                    continue
                place = 0
                for n in range(len(order)):
                    rival, rival_wins = start + order[n], wins[n]
                    if abs(rival_wins - my_wins) <= 1:
                        rival_wins += _beats(ballots, rival, new_ballots, me)
                        rival_wins -= _beats(ballots, rival, ballots, me)
                    place += (rival != me) & _ahead(rival_wins, mean[rival], my_wins, new_mean[me])
                places[version, me] = min(place, count)
    return places
