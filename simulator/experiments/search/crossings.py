"""Where a chance crosses one half, estimated from replicates that each gave a yes or a no."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import logsumexp, xlogy

from simulator.common.arrays import Array

CROSSING_PENALTY = 4.0  # The deviance that a crossing must explain: about a test at the 5% level.
CANDIDATES = 160  # Thresholds at which the likelihood is worked out.
# Of the logistic curve, as shares of its window.
WIDTHS = 0.5 ** np.array([13, 10, 8, 7, 6, 5, 4, 3, 2, 1])
WIDTH_PRIOR = WIDTHS  # Flat in the width itself: a curve is taken to be steep only on evidence.
# How far short of 0 or 1 the chance may level off. Without these, one surprise far from the
# threshold would flatten the whole curve.
SHORTFALLS = np.array([0.002, 0.1, 0.3])
SHORTFALL_PRIOR = np.array([0.6, 0.25, 0.15])


@dataclass(frozen=True)
class Counts:
    """At each value, in rising order: the replicates with the event, and all replicates."""

    values: Array
    hits: Array
    totals: Array

    @classmethod
    def of(cls, values: list[float], events: list[bool]) -> Self:
        distinct, place = np.unique(values, return_inverse=True)
        return cls(distinct, np.bincount(place, np.array(events, float)), np.bincount(place))

    def between(self, low: float, high: float) -> "Counts":
        inside = (low <= self.values) & (self.values <= high)
        return Counts(self.values[inside], self.hits[inside], self.totals[inside])


def likely_sides(counts: Counts) -> Array:
    """Whether the chance is above half at each value, with no more crossings than the data need."""
    rate = counts.hits / counts.totals
    deviance = 2 * counts.totals * (xlogy(rate, 2 * rate) + xlogy(1 - rate, 2 * (1 - rate)))
    # The cheapest labelling so far that ends below half, and the cheapest that ends above.
    best: list[tuple[float, list[bool]]] = [(0.0, []), (0.0, [])]
    for is_above, misfit in zip(rate > 0.5, deviance, strict=True):
        extended = []
        for side in (False, True):
            other_cost, other_labels = best[not side]
            cost, labels = min(best[side], (other_cost + CROSSING_PENALTY, other_labels))
            extended.append((cost + (0 if side == is_above else misfit), [*labels, side]))
        best = extended
    return np.array(min(best)[1])


@dataclass(frozen=True)
class Crossing:
    """A logistic curve through one half, with flat priors on its place and its width."""

    counts: Counts  # Only those in this crossing's window.
    rises: bool

    @property
    def window(self) -> tuple[float, float]:
        return float(self.counts.values[0]), float(self.counts.values[-1])

    def quantiles(self, levels: Array | list[float]) -> Array:
        edges, weights = self._posterior
        return np.asarray(np.interp(levels, np.append(0, np.cumsum(weights)), edges))

    def estimate(self) -> tuple[float, float, float]:
        middle, low, high = map(float, self.quantiles([0.5, 0.025, 0.975]))
        return middle, low, high

    def curve(self, values: Array) -> tuple[Array, Array, Array]:
        """The fitted chance at these values, and its 95% band."""
        thresholds = _midpoints(self._posterior[0])
        left, right = self._log_likelihoods(thresholds)
        bands = []
        for value in values:
            is_left = (value < thresholds)[:, None, None]
            own, other = np.where(is_left, left, right), np.where(is_left, right, left)
            weights = own + logsumexp(other, axis=-1, keepdims=True)
            chances = self._chances(np.array([value]), thresholds).reshape(-1)
            order = np.argsort(chances)
            mass = np.cumsum(np.exp(weights - weights.max()).reshape(-1)[order])
            bands.append(np.interp([0.5, 0.025, 0.975], mass / mass[-1], chances[order]))
        middle, low, high = np.array(bands).T
        return middle, low, high

    @cached_property
    def _posterior(self) -> tuple[Array, Array]:
        """The edges of bins for the threshold, and each bin's probability."""
        edges = np.linspace(*self.window, CANDIDATES + 1)
        weights = self._weights(edges)
        held = np.flatnonzero(weights > 1e-4 * weights.max())
        if held[-1] - held[0] < CANDIDATES // 5:  # Too few bins hold it: look closer.
            ends = edges[[max(held[0] - 1, 0), min(held[-1] + 2, CANDIDATES)]]
            edges = np.linspace(ends[0], ends[1], CANDIDATES + 1)
            weights = self._weights(edges)
        return edges, weights

    def _weights(self, edges: Array) -> Array:
        left, right = (np.exp(side) for side in self._relative(_midpoints(edges)))
        weights = (left.sum(axis=-1) * right.sum(axis=-1)).sum(axis=-1)
        return np.asarray(weights / weights.sum())

    def _relative(self, thresholds: Array) -> tuple[Array, Array]:
        """The log likelihoods, shifted so that their exponentials neither vanish nor overflow."""
        left, right = self._log_likelihoods(thresholds)
        shift = left.max(axis=-1, keepdims=True)
        left, right = left - shift, right + shift
        return left, right - right.max()

    def _log_likelihoods(self, thresholds: Array) -> tuple[Array, Array]:
        """[threshold, width, shortfall], for the values to its left and for those to its right."""
        counts = self.counts
        chances = self._chances(counts.values, thresholds)
        each = counts.hits * np.log(chances) + (counts.totals - counts.hits) * np.log1p(-chances)
        is_left = (counts.values < thresholds[:, None])[:, None, None, :]
        left, prior = (each * is_left).sum(axis=-1), np.log(SHORTFALL_PRIOR)
        return left + prior + np.log(WIDTH_PRIOR)[:, None], each.sum(axis=-1) - left + prior

    def _chances(self, values: Array, thresholds: Array) -> Array:
        """[threshold, width, shortfall, value]."""
        low, high = self.window
        distance = (values - thresholds[:, None]) * (1 if self.rises else -1) / (high - low)
        swing = np.tanh(distance[:, None, :] / (2 * WIDTHS[:, None]))
        return np.asarray(0.5 + swing[:, :, None, :] * (0.5 - SHORTFALLS[:, None]))


def _midpoints(edges: Array) -> Array:
    return np.asarray((edges[1:] + edges[:-1]) / 2)


def find_crossings(counts: Counts) -> list[Crossing]:
    """Neighbouring crossings share the stretch between them, half each."""
    sides = likely_sides(counts)
    starts = np.flatnonzero(sides[1:] != sides[:-1]) + 1
    limits = [counts.values[0]]
    for first, end in pairwise(starts):
        agreeing = counts.hits if sides[first] else counts.totals - counts.hits
        limits.append(_middle(counts.values[first:end], (2 * agreeing - counts.totals)[first:end]))
    limits.append(counts.values[-1])
    return [
        Crossing(counts.between(limits[at], limits[at + 1]), bool(sides[start]))
        for at, start in enumerate(starts)
    ]


def _middle(values: Array, lead: Array) -> float:
    """The value nearest the middle of a stretch, among those whose majority is on its side."""
    clear = values[lead > 0]
    return float(clear[np.argmin(np.abs(clear - (clear[0] + clear[-1]) / 2))])
