"""Turning a panel's scores into a ranking, for many pools at once.

`scores` is [seat, position], and pool `p` holds the positions from `starts[p]` to `starts[p + 1]`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from simulator.common.arrays import Array, compiled

NOBODY = -1


@dataclass(frozen=True)
class Vote:
    """Under `majority`, résumés rank by how many others they beat, then by mean score."""

    rule: Literal["majority", "mean"] = "mean"
    ties: Literal["mean", "first"] | None = None  # Who decides a pair that splits an even panel.

    def best(self, scores: Array, starts: Array, count: int) -> Array:
        """[pool, place]: the positions of each pool's best, padded with NOBODY."""
        return self._best(*self._ballots(scores), starts, count)[0]

    def places_if(self, scores: Array, changed: Array, starts: Array, count: int) -> Array:
        """Each résumé's place, from 0 and at most `count`, had it alone got the changed scores."""
        ballots, mean = self._ballots(scores)
        best, wins = self._best(ballots, mean, starts, count + 1, exact=True)
        places = np.empty((len(changed), len(mean)), dtype=np.int64)
        for row, other in zip(places, changed, strict=True):
            row[:] = _places_if(ballots, mean, wins, *self._ballots(other), starts, best, count)
        return places

    def _ballots(self, scores: Array) -> tuple[Array, Array]:
        """An odd number of voters' scores (none, if only the mean counts), and the mean."""
        scores = np.ascontiguousarray(scores, dtype=np.float32)
        if len(scores) == 1:
            return scores[:0], scores[0]
        mean = scores.sum(axis=0) / np.float32(len(scores))
        if self.rule == "mean":
            return scores[:0], mean
        if len(scores) % 2 == 0:
            scores = np.vstack([scores, scores[0] if self.ties == "first" else mean])
        return scores, mean

    @staticmethod
    def _best(
        ballots: Array, mean: Array, starts: Array, count: int, exact: bool = False
    ) -> tuple[Array, Array]:
        width = min(count, int((starts[1:] - starts[:-1]).max(initial=1)))
        best = np.full((len(starts) - 1, width), NOBODY, dtype=np.int64)
        wins = np.zeros(len(mean), dtype=np.int32)
        _rank(ballots, mean, starts, exact, wins, best)
        return best, wins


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
def _count_wins(ballots: Array, position: int, rivals: Array, start: int, end: int) -> int:
    if len(ballots) != 3:
        wins = 0
        for rival in range(start, end):
            wins += _beats(ballots, position, rivals, rival)
        return wins
    # The usual panel, unrolled so that the loop runs on vectors.
    x, y, z = ballots[0, position], ballots[1, position], ballots[2, position]
    won = np.int32(0)
    for other in range(np.uint64(start), np.uint64(end)):
        a, b, c = x > rivals[0, other], y > rivals[1, other], z > rivals[2, other]
        won = np.int32(won + np.int32((a & b) | (c & (a | b))))
    return int(won)


@compiled
def _select(wins: Array, mean: Array, first: int, best: Array, held: tuple[Array, Array]) -> None:
    """An insertion sort that keeps only the best, with their wins and means beside them."""
    held_wins, held_mean = held
    held_wins[:], last = -1, len(best) - 1
    for n in range(len(mean)):
        won, score = wins[n], mean[n]
        if not _ahead(won, score, held_wins[last], held_mean[last]):
            continue
        place = min(n, last)
        while place and _ahead(won, score, held_wins[place - 1], held_mean[place - 1]):
            here, above = np.uint64(place), np.uint64(place - 1)
            best[here], held_wins[here] = best[above], held_wins[above]
            held_mean[here] = held_mean[above]
            place -= 1
        best[place], held_wins[place], held_mean[place] = first + n, won, score


@compiled
def _rank(
    ballots: Array, mean: Array, starts: Array, exact: bool, wins: Array, best: Array
) -> None:
    floor = np.empty(len(ballots), dtype=np.float32)
    held = np.empty(best.shape[1], dtype=np.int32), np.zeros(best.shape[1], dtype=np.float32)
    for pool in range(len(starts) - 1):
        start, end = starts[pool], starts[pool + 1]
        _select(wins[start:end], mean[start:end], start, best[pool], held)
        if len(ballots) == 0 or start == end:
            continue
        # A résumé that every judge puts below all the best by mean has fewer wins than each of
        # them, so it cannot place, and its wins need no counting.
        for seat in range(len(ballots)):
            floor[seat] = np.inf
            for place in range(min(best.shape[1], end - start)):
                floor[seat] = min(floor[seat], ballots[seat, best[pool, place]])
        for position in range(start, end):
            contender = exact
            for seat in range(len(ballots)):
                contender |= ballots[seat, position] >= floor[seat]
            if contender:
                wins[position] = _count_wins(ballots, position, ballots, start, end)
        _select(wins[start:end], mean[start:end], start, best[pool], held)


@compiled
def _places_if(
    ballots: Array,
    mean: Array,
    wins: Array,
    new_ballots: Array,
    new_mean: Array,
    starts: Array,
    best: Array,
    count: int,
) -> Array:
    places = np.full(len(mean), count)
    voting = len(ballots) > 0
    for pool in range(len(starts) - 1):
        start, end = starts[pool], starts[pool + 1]
        last = best[pool, count] if end - start > count else NOBODY
        for me in range(start, end):
            my_wins = 0
            if voting:
                my_wins = _count_wins(new_ballots, me, ballots, start, end)
                my_wins -= _beats(new_ballots, me, ballots, me)
            # My change costs any rival one win at most, so those far below the cut stay out.
            if last != NOBODY and (
                my_wins < wins[last] - 1 if voting else new_mean[me] < mean[last]
            ):
                continue
            place = 0
            for rival in range(start, end):
                rival_wins = wins[rival]
                if rival == me or rival_wins + 1 < my_wins:
                    continue
                if voting:
                    rival_wins += _beats(ballots, rival, new_ballots, me)
                    rival_wins -= _beats(ballots, rival, ballots, me)
                place += _ahead(rival_wins, mean[rival], my_wins, new_mean[me])
            places[me] = min(place, count)
    return places
