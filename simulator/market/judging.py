"""What a judge does: its errors and its score. The market and every experiment score here."""

from collections.abc import Sequence

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.quick_draws import quick_normal, tag_of, term_key
from simulator.market.streams import Streams
from simulator.scenario.evidence.lifts import ModelTable

SHARED, FAMILY, OWN, FRESH = range(4)


def blend(weight: Array | float, signal: Array | float, noise: Array | float) -> Array:
    """Unit variance, and correlation `weight` with the signal."""
    return weight * signal + np.sqrt(1 - weight * weight) * noise


def lasting_errors(
    table: ModelTable, judges: Sequence[int] | Array, streams: Streams, purpose: str, people: Array
) -> Array:
    """[judge, person]: the part of the error that a judge repeats at every reading."""
    key, rows = streams.key(purpose), np.asarray(judges, dtype=np.int64)
    return draw_lasting(key, rows, table.family, table.error_parts, people)


@compiled
def lasting_keys(key: int, judge: int, family: int) -> tuple[np.uint32, np.uint32, np.uint32]:
    """Of the error that all judges share, of a family's, and of a judge's own."""
    return term_key(key, -1), term_key(key, 2 * family), term_key(key, 2 * judge + 1)


@compiled
def draw_lasting(key: int, judges: Array, family: Array, parts: Array, people: Array) -> Array:
    tags, salt = people.astype(np.uint32), term_key(key, -2)
    for n in range(len(tags)):
        tags[n] = tag_of(tags[n], salt)
    errors = np.empty((len(judges), len(people)), dtype=np.float32)
    for row, judge in enumerate(judges):
        keys, error = lasting_keys(key, judge, family[judge]), errors[row]
        a, b = np.float32(parts[judge, SHARED]), np.float32(parts[judge, FAMILY])
        c = np.float32(parts[judge, OWN])
        for n in range(len(tags)):
            shared, own = quick_normal(tags[n], keys[0]), quick_normal(tags[n], keys[2])
            error[n] = a * shared + b * quick_normal(tags[n], keys[1]) + c * own
    return errors


def whole_errors(
    table: ModelTable, seats: Sequence[int], streams: Streams, purpose: str, people: Array
) -> Array:
    """[seat, person]: standard normal errors, correlated between the seats' judges."""
    errors = lasting_errors(table, seats, streams, purpose, people).astype(float)
    for seat, judge in enumerate(seats):
        # A judge's first reading has the same luck on every panel; a second one has its own.
        reading = f"{purpose}/fresh/{judge}/{list(seats[:seat]).count(judge)}"
        errors[seat] += table.error_parts[judge, FRESH] * streams.normal(reading, people)
    return errors
