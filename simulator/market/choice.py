"""Logit choice, which both sides use. It is computed in logs so that no intensity overflows."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.kernels import agents
from simulator.market.kernels.compiling import sped_up_by

NO_CHOICE = -1


@sped_up_by(agents.choose)
def choose(signal: Array, intensity: float, cost: Array, luck: Array) -> Array:
    """An option for each agent, or NO_CHOICE for one with nothing to go on."""
    return draw_weighted(logit_weights(signal, intensity, cost), luck)


@np.errstate(invalid="ignore", over="ignore")
def logit_weights(signal: Array, intensity: float, cost: Array) -> Array:
    """[agent, option]: proportional to `exp(intensity * signal - cost)`, and at most 1.

    An option with an infinite cost or a signal of NaN gets none, so a row may be all zeros.
    """
    is_open = (cost < np.inf) & ~np.isnan(signal)
    best = signal.max(axis=1, where=is_open, initial=-np.inf, keepdims=True)
    pull = intensity * (signal - best) if intensity else np.zeros(signal.shape)
    logs = np.where(is_open & ~np.isnan(pull), pull - cost, -np.inf)
    return np.where(logs > -np.inf, np.exp(logs - logs.max(axis=1, keepdims=True)), 0.0)


def draw_weighted(weights: Array, luck: Array) -> Array:
    """An option for each row, in proportion to its weights; NO_CHOICE where all are zero."""
    up_to = weights.cumsum(axis=1)
    is_reached = up_to > luck[:, None] * up_to[:, -1:]
    return np.where(is_reached.any(axis=1), is_reached.argmax(axis=1), NO_CHOICE)
