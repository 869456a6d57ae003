"""Random numbers that depend only on who draws them, when, and for what.

A draw is a hash (SplitMix64) of a stream's key and an agent's index. No generator has a position,
so a policy that draws more or less shifts nobody else's luck, and only needed draws are computed.
"""

from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from simulator.common.arrays import Array, compiled

SET_UP = -1  # The "round" of draws that are made once for a market.
TAIL = 0.02425


@compiled
def hashed(key: int, index: int) -> np.uint64:
    bits = np.uint64(key) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def uniform_at(key: int, index: int) -> float:
    """Strictly between 0 and 1."""
    return (float(np.int64(hashed(key, index) >> np.uint64(12))) + 0.5) * 2.0**-52


@compiled
def _central_quantile(p: float) -> float:
    x = p - 0.5
    r = x * x
    above = (-39.69683028665376 * r + 220.9460984245205) * r - 275.9285104469687
    above = ((above * r + 138.3577518672690) * r - 30.66479806614716) * r + 2.506628277459239
    below = (-54.47609879822406 * r + 161.5858368580409) * r - 155.6989798598866
    below = ((below * r + 66.80131188771972) * r - 13.28068155288572) * r + 1.0
    return x * above / below


@compiled
def _tail_quantile(p: float) -> float:
    r = float(np.sqrt(-2.0 * np.log(min(p, 1.0 - p))))
    above = (-0.007784894002430293 * r - 0.3223964580411365) * r - 2.400758277161838
    above = ((above * r - 2.549732539343734) * r + 4.374664141464968) * r + 2.938163982698783
    below = (0.007784695709041462 * r + 0.3224671290700398) * r + 2.445134137142996
    below = (below * r + 3.754408661907416) * r + 1.0
    return above / below if p < 0.5 else -above / below


@compiled
def _fill_uniform(key: int, indexes: Array, out: Array) -> None:
    for n in range(len(indexes)):
        out[n] = uniform_at(key, indexes[n])


@compiled
def fill_normal(key: int, indexes: Array, out: Array) -> None:
    """Normal quantiles by Acklam's approximation (relative error about 1e-9)."""
    # These two loops have no branch, so they run on vectors.
    _fill_uniform(key, indexes, out)
    for n in range(len(indexes)):
        out[n] = _central_quantile(out[n])
    # The 5% in the tails need another formula. Listing them first avoids a branch for each draw.
    edge, tails = _central_quantile(1.0 - TAIL), np.empty(len(indexes) + 1, np.uint32)
    count = np.uint64(0)
    for n in range(len(indexes)):
        tails[count] = n
        count += np.uint64(abs(out[n]) > edge)
    for n in tails[:count]:
        out[n] = _tail_quantile(uniform_at(key, indexes[n]))


class Streams(NamedTuple):
    """One round's streams. A purpose is any name; the same index always gets the same draw."""

    seed: int
    replicate: int = 0
    round: int = SET_UP

    def at(self, round: int) -> "Streams":
        return Streams(self.seed, self.replicate, round)

    @property
    def lasting(self) -> "Streams":
        """Streams that give the same draws in every round."""
        return self.at(SET_UP)

    def key(self, purpose: str) -> int:
        first, step = _keys_by_round(self.seed, self.replicate, purpose)
        return (first + self.round * step) % 2**64 - 2**63

    def uniform(self, purpose: str, indexes: Array) -> Array:
        out = np.empty(indexes.shape)
        _fill_uniform(self.key(purpose), _flat(indexes), out.ravel())
        return out

    def normal(self, purpose: str, indexes: Array) -> Array:
        out = np.empty(indexes.shape)
        fill_normal(self.key(purpose), _flat(indexes), out.ravel())
        return out

    def integers(self, purpose: str, indexes: Array, below: int | Array) -> Array:
        return np.asarray(self.uniform(purpose, indexes) * below).astype(np.int64)

    def order(self, purpose: str, count: int) -> Array:
        """The numbers below `count`, shuffled."""
        return self.uniform(purpose, np.arange(count)).argsort()


def _flat(indexes: Array) -> Array:
    return indexes.astype(np.int64, copy=False).ravel()


@lru_cache(maxsize=1024)
def _keys_by_round(seed: int, replicate: int, purpose: str) -> tuple[int, int]:
    digest = blake2b(f"{seed}/{replicate}/{purpose}".encode(), digest_size=16).digest()
    return int.from_bytes(digest[:8]), int.from_bytes(digest[8:])
