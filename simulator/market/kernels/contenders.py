"""Narrowing a pool to the few résumés that could make its shortlist.

Scores are rounded to one byte, so that the processor compares dozens at once. Rounding keeps their
order, so it can only let in a few too many: the ranking itself uses the exact scores.
"""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.kernels.compiling import inlined

TOP_LEVEL = 255
LEVELS_PER_SD = 16
LANES = 64
WIDTH = 32  # Buffers are padded to a multiple of this, so that loops have no slow remainder.


@inlined
def largest_pool(starts: Array) -> int:
    largest = 1
    for pool in range(len(starts) - 1):
        largest = max(largest, starts[pool + 1] - starts[pool])
    return largest


@inlined
def padded(size: int) -> int:
    return (size + WIDTH - 1) // WIDTH * WIDTH


@inlined
def round_scores(scores: Array, centre: float, levels: Array) -> None:
    offset, most = np.float32(TOP_LEVEL / 2 - LEVELS_PER_SD * centre), np.float32(TOP_LEVEL)
    for n in range(len(scores)):
        level = scores[n] * np.float32(LEVELS_PER_SD) + offset
        level = level if level > np.float32(0) else np.float32(0)
        levels[n] = np.int32(level if level < most else most)


@inlined
def count_sure_losses(
    levels: Array, pool: Array, rivals: Array, size: int, votes: Array, out: Array
) -> None:
    """TOP_LEVEL less the number of `rivals` that a majority surely prefers to each résumé.

    `levels` and `pool` are [seat, position], and `rivals` are positions in `pool`. Any rivals give
    a bound on the losses, and the strongest give a close one.
    """
    width, seats = padded(size), len(levels)
    out[:width] = TOP_LEVEL
    if seats == 3:  # The usual panel needs no tally.
        first, second, third = levels[0], levels[1], levels[2]
        for rival in rivals[:TOP_LEVEL]:
            x, y, z = pool[0, rival], pool[1, rival], pool[2, rival]
            for n in range(np.uint64(width)):
                a, b, c = x > first[n], y > second[n], z > third[n]
                out[n] -= np.uint8((a & b) | (c & (a | b)))
        return
    for rival in rivals[:TOP_LEVEL]:
        votes[:width] = 0
        for seat in range(seats):
            x = pool[seat, rival]
            for n in range(np.uint64(width)):
                votes[n] += np.uint8(x > levels[seat, n])
        for n in range(np.uint64(width)):
            out[n] -= np.uint8(votes[n] > np.uint8(seats // 2))


@inlined
def level_of_best(levels: Array, count: int, peaks: Array) -> int:
    """A level that at least `count` résumés reach, and not many more; or 0.

    The pool is dealt into heaps. As many résumés reach a level as heaps do, or more.
    """
    heaps = min(len(levels), (3 * count + LANES - 1) // LANES * LANES)
    peaks[:heaps] = 0
    for start in range(0, len(levels), heaps):
        row = levels[start : start + heaps]
        for n in range(np.uint64(len(row))):
            peaks[n] = max(peaks[n], row[n])
    cut = 0
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        level, reached = np.uint8(cut + bit), np.int32(0)
        for n in range(np.uint64(heaps)):
            reached = np.int32(reached + np.int32(peaks[n] >= level))
        cut += bit if reached >= count else 0
    return cut


@inlined
def find_levels(levels: Array, lowest: int, above: int, found: Array) -> int:
    """Write to `found` the positions with a level from `lowest` to below `above`; count them."""
    count = np.uint64(0)
    for n in range(len(levels)):
        found[count] = n
        count += np.uint64((levels[n] >= lowest) & (levels[n] < above))
    return np.int64(count)  # type: ignore[return-value]
