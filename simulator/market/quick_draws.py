"""Normal draws for the terms of a score, which take most of a round's time.

A person, or a pair of a person and an employer, is hashed once to a 32-bit tag. Each term then
multiplies the tag by a key of its own. There is no branch or table, so loops run on vectors.
"""

import numpy as np
from numpy import float32, int32, uint32

from simulator.common.arrays import compiled
from simulator.market.streams import hashed

# Fitted to the normal quantiles by least squares, and scaled to a variance of 1.
ABOVE = tuple(map(float32, (0.8321162, 1.069048, 0.04024999, 3.272162e-05)))
BELOW = tuple(map(float32, (0.5278602, 0.01305463, 7.682596e-06)))


@compiled
def term_key(key: int, number: int) -> uint32:
    """It is odd, so that multiplying by it loses no bit of a tag."""
    return uint32(hashed(key, number) >> np.uint64(32) | np.uint64(1))


@compiled
def tag_of(person: uint32, salt: uint32) -> uint32:
    """Wellons's `lowbias32` hash. The salt stands for the market, and for any employer."""
    bits = uint32(uint32(person * uint32(0x9E3779B9)) + salt)
    bits = uint32(uint32(bits ^ (bits >> uint32(16))) * uint32(0x7FEB352D))
    bits = uint32(uint32(bits ^ (bits >> uint32(15))) * uint32(0x846CA68B))
    return uint32(bits ^ (bits >> uint32(16)))


@compiled
def quick_normal(tag: uint32, key: uint32) -> float32:
    """Within 0.01 of the true quantile up to 3 SDs, and never beyond 4.3."""
    x = float32(int32(tag * key)) * float32(2.0**-31)
    y = float32(1) - x * x
    above = ((ABOVE[0] * y + ABOVE[1]) * y + ABOVE[2]) * y + ABOVE[3]
    return x * above / (((y + BELOW[0]) * y + BELOW[1]) * y + BELOW[2])
