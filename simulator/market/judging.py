"""What a judge does: its errors and its score. The market and every experiment score here."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.streams import Streams, fill_normal
from simulator.scenario.evidence.lifts import ModelTable

SHARED, FAMILY, OWN, FRESH = range(4)


def blend(weight: Array | float, signal: Array | float, noise: Array | float) -> Array:
    """Unit variance, and correlation `weight` with the signal."""
    return weight * signal + np.sqrt(1 - weight * weight) * noise


def lasting_errors(
    table: ModelTable, judges: Sequence[int] | Array, streams: Streams, purpose: str, people: Array
) -> Array:
    """[judge, person]: the part of the error that a judge repeats at every reading."""
    families = tuple(table.family.tolist())
    shared, keys = lasting_keys(streams, purpose, tuple(judges), families)
    errors = np.empty((len(judges), len(people)))
    _fill_lasting(shared, keys, table.error_parts.take(judges, axis=0), people, errors)
    return errors


@lru_cache(maxsize=16)  # Every round's newcomers need the same ones.
def lasting_keys(
    streams: Streams, purpose: str, judges: tuple[int, ...], families: tuple[int, ...]
) -> tuple[int, Array]:
    """The key of the shared error, and each judge's keys of its family's and its own."""
    keys = [
        (streams.key(f"{purpose}/family/{families[j]}"), streams.key(f"{purpose}/own/{j}"))
        for j in judges
    ]
    return streams.key(f"{purpose}/shared"), np.array(keys)


@compiled
def _fill_lasting(key: int, keys: Array, parts: Array, people: Array, errors: Array) -> None:
    shared, family = np.empty(len(people)), np.empty(len(people))
    fill_normal(key, people, shared)
    for judge, row in enumerate(errors):
        fill_normal(keys[judge, 0], people, family)
        fill_normal(keys[judge, 1], people, row)
        a, b, c = parts[judge, SHARED], parts[judge, FAMILY], parts[judge, OWN]
        for n in range(len(row)):
            row[n] = a * shared[n] + b * family[n] + c * row[n]


def fresh_purpose(purpose: str, judge: int, reading: int) -> str:
    """A judge's first reading has the same luck on every panel; a second one has its own."""
    return f"{purpose}/fresh/{judge}/{reading}"


def whole_errors(
    table: ModelTable, seats: Sequence[int], streams: Streams, purpose: str, people: Array
) -> Array:
    """[seat, person]: standard normal errors, correlated between the seats' judges."""
    errors = lasting_errors(table, seats, streams, purpose, people)
    for seat, judge in enumerate(seats):
        reading = fresh_purpose(purpose, judge, list(seats[:seat]).count(judge))
        errors[seat] += table.error_parts[judge, FRESH] * streams.normal(reading, people)
    return errors
