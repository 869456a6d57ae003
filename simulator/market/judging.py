"""What a judge does: its errors and its score. The market and every experiment score here."""

from collections.abc import Sequence

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.evidence.lifts import ModelTable
from simulator.market.streams import Streams

SHARED, FAMILY, OWN, FRESH = range(4)


def blend(weight: Array | float, signal: Array | float, noise: Array | float) -> Array:
    """Unit variance, and correlation `weight` with the signal."""
    return weight * signal + np.sqrt(1 - weight * weight) * noise


compiled_blend = compiled(blend)


def lasting_errors(
    table: ModelTable, judges: Sequence[int] | Array, streams: Streams, purpose: str, people: Array
) -> Array:
    """[judge, person]: the part of the error that a judge repeats at every reading."""
    shared = streams.normal(f"{purpose}/shared", people)
    families = {
        family: streams.normal(f"{purpose}/family/{family}", people)
        for family in {table.family[judge] for judge in judges}
    }
    errors = np.empty((len(judges), len(people)))
    for row, judge in zip(errors, judges, strict=True):
        parts = table.error_parts[judge]
        row[:] = parts[SHARED] * shared + parts[FAMILY] * families[table.family[judge]]
        row += parts[OWN] * streams.normal(f"{purpose}/own/{judge}", people)
    return errors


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
