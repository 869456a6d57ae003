"""The loops of hiring and learning, in which each agent acts on a short list of its own."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.kernels.compiling import compiled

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
def hear(
    starts: Array,
    neighbours: Array,
    writers: Array,
    sends: Array,
    calls: Array,
    listeners: Array,
    models: int,
) -> tuple[Array, Array]:
    applications = np.zeros((len(listeners), models), dtype=np.int32)
    callbacks = np.zeros_like(applications)
    for row, me in enumerate(listeners):
        for tie in range(starts[me], starts[me + 1] + 1):  # The last turn is the listener's own.
            teller = np.uint32(neighbours[np.uint64(tie)] if tie < starts[me + 1] else me)
            for column in range(writers.shape[1]):
                writer = np.uint16(writers[teller, column])
                applications[row, writer] += sends[teller, column]
                callbacks[row, writer] += calls[teller, column]
    return applications, callbacks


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
