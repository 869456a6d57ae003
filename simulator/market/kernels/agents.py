"""The loops of hiring, counting and learning, in which each agent has a short list."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.kernels.compiling import compiled, inlined

EMPTY = -1  # A seat that holds no pair.


@compiled
def deferred_acceptance(applicant: Array, employer: Array, rating: Array, openings: Array) -> Array:
    seats = np.zeros(len(openings) + 1, dtype=np.int64)
    for each in employer:
        seats[each + 1] = min(seats[each + 1] + 1, openings[each])
    first_seat = np.cumsum(seats)
    held = np.full(first_seat[-1], EMPTY)
    for favourite in range(len(applicant)):
        if favourite and applicant[favourite] == applicant[favourite - 1]:
            continue
        pair = favourite
        while pair != EMPTY:
            weakest = first_seat[employer[pair]]
            for seat in range(weakest, first_seat[employer[pair] + 1]):
                if held[seat] == EMPTY:
                    weakest = seat
                    break
                if rating[held[seat]] < rating[held[weakest]]:
                    weakest = seat
            if held[weakest] == EMPTY or rating[pair] > rating[held[weakest]]:
                pair, held[weakest] = held[weakest], pair
            # Whoever was turned away goes on to the next choice, if there is one.
            goes_on = 0 <= pair < len(applicant) - 1 and applicant[pair + 1] == applicant[pair]
            pair = pair + 1 if goes_on else EMPTY
    is_matched = np.zeros(len(applicant), dtype=np.bool_)
    for pair in held:
        if pair != EMPTY:
            is_matched[pair] = True
    return np.flatnonzero(is_matched)


@compiled
def take_pools(starts: Array, applications: Array, rows: Array) -> tuple[Array, Array]:
    new_starts, are_neighbours = np.zeros(len(rows) + 1, dtype=np.int64), len(rows) > 0
    for n, row in enumerate(rows):
        new_starts[n + 1] = new_starts[n] + starts[row + 1] - starts[row]
        are_neighbours &= row == rows[0] + n
    if are_neighbours:  # They need no copy.
        return new_starts, applications[starts[rows[0]] : starts[rows[-1] + 1]]
    ids = np.empty(new_starts[-1], dtype=applications.dtype)
    for n, row in enumerate(rows):
        pool, copy = applications[starts[row] : starts[row + 1]], ids[new_starts[n] :]
        for position in range(len(pool)):
            copy[position] = pool[position]
    return new_starts, ids


@compiled
def add_up(
    outcomes: tuple[Array, Array, Array], counts: Array, occupation: Array, shape: tuple[int, int]
) -> tuple[Array, Array, Array]:
    writers, sends, calls = outcomes
    users, whole_users = np.zeros(shape), np.zeros(shape, np.int64)
    applications, callbacks = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for applicant in range(len(counts)):
        row, first = np.uint32(occupation[applicant]), np.uint16(writers[applicant, 0])
        is_mixed = False
        for column in range(writers.shape[1]):
            writer = np.uint16(writers[applicant, column])
            applications[row, writer] += sends[applicant, column]
            callbacks[row, writer] += calls[applicant, column]
            is_mixed |= writer != first
        if not is_mixed:
            whole_users[row, first] += 1  # Whole numbers are quicker, and exact.
            continue
        for column in range(writers.shape[1]):
            users[row, writers[applicant, column]] += sends[applicant, column] / counts[applicant]
    return users + whole_users, applications, callbacks


@inlined
def _rate(calls: float, sends: float, imaginary: float, prior: float, unknown: float) -> float:
    return (calls + imaginary * prior) / (sends + imaginary) if sends + imaginary > 0 else unknown


@compiled
def log_beliefs(
    network: tuple[Array, Array],
    outcomes: tuple[Array, Array, Array],
    public: tuple[Array, Array, float, float],
    listeners: Array,
    offer: Array,
    overall: float,
) -> Array:
    (starts, neighbours), (writers, sends, calls) = network, outcomes
    public_sends, public_calls, prior, weight = public
    signal, heard = (
        np.empty((len(listeners), len(offer))),
        np.empty((len(public_sends), 2), np.int32),
    )
    rates = [_rate(public_calls[w], public_sends[w], prior, overall, overall) for w in offer]
    for row, me in enumerate(listeners):
        heard[:] = 0
        for tie in range(starts[me], starts[me + 1] + 1):  # The last turn is the listener's own.
            teller = np.uint32(neighbours[np.uint64(tie)] if tie < starts[me + 1] else me)
            for column in range(writers.shape[1]):
                writer = np.uint16(writers[teller, column])
                heard[writer, 0] += sends[teller, column]
                heard[writer, 1] += calls[teller, column]
        for column, option in enumerate(offer):
            belief = _rate(heard[option, 1], heard[option, 0], weight, rates[column], overall)
            signal[row, column] = np.log(belief)
    return signal


@compiled
def choose(signal: Array, intensity: float, cost: Array, luck: Array) -> Array:
    chosen, weights = np.full(len(signal), -1), np.empty(signal.shape[1])
    for agent in range(len(signal)):
        best = top = -np.inf
        for option in range(len(weights)):
            if cost[agent, option] < np.inf and signal[agent, option] > best:
                best = signal[agent, option]
        for option in range(len(weights)):  # At first they hold logs.
            pull = intensity * (signal[agent, option] - best) if intensity else 0.0
            is_known = not (np.isnan(signal[agent, option]) or np.isnan(pull))
            weights[option] = pull - cost[agent, option] if is_known else -np.inf
            weights[option] = weights[option] if cost[agent, option] < np.inf else -np.inf
            top = max(top, weights[option])
        total = 0.0
        for option in range(len(weights)):
            weights[option] = np.exp(weights[option] - top) if weights[option] > -np.inf else 0.0
            total += weights[option]
        left = luck[agent] * total
        for option in range(len(weights)):
            if weights[option] > 0 and left >= 0:
                chosen[agent] = option
                left -= weights[option]
    return chosen
