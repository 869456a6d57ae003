"""Logit choice, computed in logs so that no intensity overflows."""

import numpy as np

from simulator.common.arrays import Array, compiled


@compiled
def logit_weights(signal: Array, intensity: float, cost: Array) -> Array:
    """[agent, option]: proportional to `exp(intensity * signal - cost)`, at most 1.

    An option with an infinite cost or a signal of NaN gets none; a row may be all zeros.
    """
    weights = np.zeros(signal.shape)
    logs = np.empty(signal.shape[1])
    for agent in range(len(signal)):
        best = top = -np.inf
        for option in range(len(logs)):
            if cost[agent, option] < np.inf and signal[agent, option] > best:
                best = signal[agent, option]
        for option in range(len(logs)):
            pull = intensity * (signal[agent, option] - best) if intensity else 0.0
            known = not (np.isnan(signal[agent, option]) or np.isnan(pull))
            open_to_it = known and cost[agent, option] < np.inf
            logs[option] = pull - cost[agent, option] if open_to_it else -np.inf
            top = max(top, logs[option])
        for option in range(len(logs)):
            if logs[option] > -np.inf:
                weights[agent, option] = np.exp(logs[option] - top)
    return weights


@compiled
def draw_weighted(weights: Array, luck: Array) -> Array:
    """An option for each row, in proportion to its weights; -1 where all are zero."""
    drawn = np.full(len(weights), -1)
    for agent in range(len(weights)):
        total = 0.0
        for option in range(weights.shape[1]):
            total += weights[agent, option]
        left = luck[agent] * total
        for option in range(weights.shape[1]):
            if weights[agent, option] > 0 and left >= 0:
                drawn[agent] = option
                left -= weights[agent, option]
    return drawn


@compiled
def choose(signal: Array, intensity: float, cost: Array, luck: Array) -> Array:
    """A logit choice for each agent, or -1 for one with nothing to go on."""
    return draw_weighted(logit_weights(signal, intensity, cost), luck)


@compiled
def chosen_or_present(chosen: Array, options: Array, present: Array) -> Array:
    """An agent that chose nothing keeps what it has."""
    taken = np.empty(len(chosen), dtype=np.int64)
    for agent in range(len(chosen)):
        taken[agent] = present[agent] if chosen[agent] < 0 else options[chosen[agent]]
    return taken
