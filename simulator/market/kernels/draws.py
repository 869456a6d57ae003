"""The hashes behind every random number. Each `inlined` one takes numbers or whole arrays.

The terms of a score take most of a round's time, so they use a quicker draw than the rest. A
person, or a pair of a person and an employer, is hashed once to a 32-bit tag. Each term then
multiplies the tag by a key of its own. There is no branch or table, so loops run on vectors.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint32, uint64

from simulator.common.arrays import Array
from simulator.market.kernels.compiling import compiled, inlined

# A ratio of polynomials, fitted to the normal quantiles and scaled to a variance of 1.
ABOVE = tuple(map(float32, (0.8321162, 1.069048, 0.04024999, 3.272162e-05)))
BELOW = tuple(map(float32, (0.5278602, 0.01305463, 7.682596e-06)))
# The number of each term within a stream. Families and judges take the numbers from 0 up.
SHARED_TERM, PERSON_TERM, FIT_TERM, FIRST_EMPLOYER_TERM = -1, -2, -3, -4


@inlined
def hashed(key: int, index: Any) -> Any:
    """SplitMix64."""
    bits = uint64(int64(key)) + uint64(int64(index)) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@inlined
def uniform_at(key: int, index: Any) -> Any:
    """Strictly between 0 and 1."""
    return (np.float64(int64(hashed(key, index) >> uint64(12))) + 0.5) * 2.0**-52


@inlined
def term_key(key: int, term: Any) -> Any:
    """It is odd, so that multiplying by it loses no bit of a tag."""
    return uint32(hashed(key, term) >> uint64(32) | uint64(1))


@inlined
def family_key(key: int, family: Any) -> Any:
    return term_key(key, 2 * family)


@inlined
def judge_key(key: int, judge: Any) -> Any:
    return term_key(key, 2 * judge + 1)


@inlined
def employer_key(key: int, employer: Any) -> Any:
    return term_key(key, FIRST_EMPLOYER_TERM - employer)


@inlined
def tag_of(person: Any, salt: Any) -> Any:
    """Wellons's `lowbias32` hash. The salt stands for the market, and for any employer."""
    bits = uint32(uint32(uint32(person) * uint32(0x9E3779B9)) + salt)
    bits = uint32(uint32(bits ^ (bits >> uint32(16))) * uint32(0x7FEB352D))
    bits = uint32(uint32(bits ^ (bits >> uint32(15))) * uint32(0x846CA68B))
    return uint32(bits ^ (bits >> uint32(16)))


@inlined
def quick_normal(tag: Any, key: Any) -> Any:
    """Within 0.01 of the true quantile up to 3 SDs, and never beyond 4.3."""
    x = float32(int32(tag * key)) * float32(2.0**-31)
    y = float32(1) - x * x
    above = ((ABOVE[0] * y + ABOVE[1]) * y + ABOVE[2]) * y + ABOVE[3]
    return x * above / (((y + BELOW[0]) * y + BELOW[1]) * y + BELOW[2])


@compiled
def uniforms(key: int, indexes: Array) -> Array:
    drawn = np.empty(len(indexes))
    for n in range(len(indexes)):
        drawn[n] = uniform_at(key, indexes[n])
    return drawn


@compiled
def quick_normals(key: int, indexes: Array) -> Array:
    drawn, salt = np.empty(len(indexes), float32), term_key(key, 0)
    for n in range(len(indexes)):
        drawn[n] = quick_normal(tag_of(indexes[n], salt), uint32(1))
    return drawn


@compiled
def lucky(key: int, chances: Array) -> Array:
    is_lucky, salt = np.empty(len(chances), np.bool_), term_key(key, 0)
    for n in range(len(chances)):
        is_lucky[n] = tag_of(n, salt) < chances[n] * 2.0**32
    found, count = np.empty(len(chances) + 1, int64), uint64(0)
    for n in range(len(chances)):  # Writing every index spares a branch that is hard to predict.
        found[count] = n
        count += uint64(is_lucky[n])
    return found[: int64(count)]
