"""Random numbers that depend only on who draws them, when, and for what.

A draw is a hash of a stream's key and an agent's index. No generator has a position, so a policy
that draws more or less shifts nobody else's luck, and only needed draws are computed.
"""

from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from simulator.common.arrays import Array
from simulator.market.kernels import draws
from simulator.market.kernels.compiling import sped_up_by

SET_UP = -1  # The "round" of draws that are made once for a market.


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
        flat = indexes.astype(np.int64, copy=False).ravel()
        return uniforms(self.key(purpose), flat).reshape(indexes.shape)

    def normal(self, purpose: str, indexes: Array) -> Array:
        return np.asarray(ndtri(self.uniform(purpose, indexes)))

    def integers(self, purpose: str, indexes: Array, below: int | Array) -> Array:
        return np.asarray(self.uniform(purpose, indexes) * below).astype(np.int64)

    def order(self, purpose: str, count: int) -> Array:
        """The numbers below `count`, shuffled."""
        return self.uniform(purpose, np.arange(count)).argsort()


@sped_up_by(draws.uniforms)
def uniforms(key: int, indexes: Array) -> Array:
    return np.asarray(draws.uniform_at(key, indexes))


@sped_up_by(draws.quick_normals)
def quick_normals(key: int, indexes: Array) -> Array:
    tags = draws.tag_of(indexes, draws.term_key(key, 0))
    return np.asarray(draws.quick_normal(tags, np.uint32(1)))


@sped_up_by(draws.lucky)
def lucky(key: int, chances: Array) -> Array:
    """The agents to whom something happens, each with its own chance."""
    tags = draws.tag_of(np.arange(len(chances)), draws.term_key(key, 0))
    return np.flatnonzero(tags < chances * 2.0**32)


@lru_cache(maxsize=1024)
def _keys_by_round(seed: int, replicate: int, purpose: str) -> tuple[int, int]:
    digest = blake2b(f"{seed}/{replicate}/{purpose}".encode(), digest_size=16).digest()
    return int.from_bytes(digest[:8]), int.from_bytes(digest[8:])
