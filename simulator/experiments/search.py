"""Searching for a boundary: play where it may lie, look, and play again closer to it.

Along a key (`Search`), each replicate gives a noisy yes or no, and a `Crossing` is where the
chance passes one half. On a map (`MapSearch`), a verdict from many replicates is taken as exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, product
from math import ceil, floor, log10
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
GRID = 9
DOUBTFUL = 1 / 3  # A grid value gets more replicates if this share disagrees with its neighbours,
MOST_ON_GRID = 12  # up to this many.
# A step's replicates go to these quantiles of what is known about the threshold.
PLACES = [0.02, 0.1, 0.35, 0.65, 0.9, 0.98]
Place = tuple[int, ...]
Box = tuple[tuple[int, int], ...]  # Its first and last index along each axis.
STRIDE = 4  # The widest gap in the coarse grid.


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


@dataclass
class Search:
    """One arm's search along one key. Every replicate has random numbers of its own."""

    low: float
    high: float
    precision: float  # The half-width of the 95% interval at which to stop.
    budget: int  # The most replicates beyond the grid, for each crossing.
    first: int = 2  # Replicates at each value of the grid.
    whole: bool = False
    values: list[float] = field(default_factory=list)
    events: list[bool] = field(default_factory=list)
    _spent: int = 0

    def record(self, value: float, happened: bool) -> None:
        self.values.append(value)
        self.events.append(happened)

    def counts(self) -> Counts:
        return Counts.of(self.values, self.events)

    def crossings(self) -> list[Crossing]:
        return find_crossings(self.counts())

    def is_precise(self, crossing: Crossing) -> bool:
        _, low, high = crossing.estimate()
        return (high - low) / 2 <= max(self.precision, 0.5 if self.whole else 0)

    def agrees_with(self, other: "Search") -> bool:
        """Whether both have the same crossings, to within the precision."""
        ours, theirs = self.crossings(), other.crossings()
        if len(ours) != len(theirs):
            return False
        return all(
            one.rises == two.rises and abs(one.estimate()[0] - two.estimate()[0]) <= self.precision
            for one, two in zip(ours, theirs, strict=True)
        )

    def grid(self) -> list[float]:
        return sorted({self._rounded(value) for value in np.linspace(self.low, self.high, GRID)})

    def next_values(self) -> list[float]:
        """A value for each replicate to play next; none when the search is over."""
        if not self.values:
            return self.grid() * self.first
        crossings = self.crossings()
        wanted: list[float] = []
        if self._spent < self.budget * len(crossings):
            for crossing in crossings:
                if not self.is_precise(crossing):
                    wanted += map(self._rounded, crossing.quantiles(PLACES))
        self._spent += len(wanted)
        return wanted + self._doubtful(crossings) * self.first

    def _doubtful(self, crossings: list[Crossing]) -> list[float]:
        """Grid values that may hide a crossing other than those found."""
        counts, grid = self.counts(), self.grid()
        against = np.where(likely_sides(counts), counts.totals - counts.hits, counts.hits)
        is_doubtful = (against >= DOUBTFUL * counts.totals) & (counts.totals < MOST_ON_GRID)
        known = [crossing.estimate()[1:] for crossing in crossings]
        return [
            float(value)
            for value in counts.values[is_doubtful]
            if value in grid and not any(low <= value <= high for low, high in known)
        ]

    def _rounded(self, value: float) -> float:
        """To a round number well within the precision, so that values recur and read easily."""
        if value in (self.low, self.high):
            return float(value)
        finest = min(self.precision / 2, (self.high - self.low) / 40)
        digits = 0 if self.whole else -floor(log10(finest))
        return float(min(max(round(value, digits), self.low), self.high))


class MapSearch:
    """Nothing is inferred along an axis that is not `ordered`, such as a list of rules."""

    def __init__(self, shape: Sequence[int], ordered: Sequence[bool]) -> None:
        self._ordered = ordered
        self._boxes: list[Box] = list(product(*map(_coarse_sides, shape, ordered)))
        self._known: dict[Place, str] = {}
        self._copied: dict[Place, Place] = {}

    def record(self, place: Place, answer: str) -> None:
        self._known[place] = answer

    def next_values(self) -> list[Place]:
        known, copied = self._known, self._copied
        while True:
            corners = dict.fromkeys(place for box in self._boxes for place in product(*box))
            unknown = [place for place in corners if place not in known]
            sources = {p: _between_equals(p, self._ordered, known, copied) for p in unknown}
            for place, source in sources.items():
                if source:
                    copied[place], known[place] = source, known[source]
            if wanted := [place for place in unknown if place not in known]:
                return wanted
            # A place decided for a neighbour can lie on a box's side, and contradict its corners.
            parts = [_halves(box) if _is_mixed(box, known) else [box] for box in self._boxes]
            if sum(map(len, parts)) == len(self._boxes):
                return []
            self._boxes = [box for its_parts in parts for box in its_parts]

    def inferred(self) -> dict[Place, Place]:
        """Each place that was not played, and a played one with the same answer."""
        copied = dict(self._copied)
        for box in self._boxes:
            corner = tuple(first for first, _ in box)
            copied |= {p: copied.get(corner, corner) for p in _places(box) if p not in self._known}
        return copied


def _between_equals(
    place: Place, ordered: Sequence[bool], known: dict[Place, str], copied: dict[Place, Place]
) -> Place | None:
    """A neighbour to copy, if the two along some axis were both decided, and agree."""
    for axis in np.flatnonzero(ordered):
        before, after = ((*place[:axis], place[axis] + by, *place[axis + 1 :]) for by in (-1, 1))
        were_decided = all(side in known and side not in copied for side in (before, after))
        if were_decided and known[before] == known[after]:
            return before
    return None


def _coarse_sides(size: int, is_ordered: bool) -> list[tuple[int, int]]:
    if not is_ordered or size <= 3:
        return [(index, index) for index in range(size)]
    gaps = max(2, ceil((size - 1) / STRIDE))
    return list(pairwise(round(index) for index in np.linspace(0, size - 1, gaps + 1)))


def _places(box: Box) -> list[Place]:
    return list(product(*(range(first, last + 1) for first, last in box)))


def _is_mixed(box: Box, known: dict[Place, str]) -> bool:
    return len({known[place] for place in _places(box) if place in known}) > 1


def _halves(box: Box) -> list[Box]:
    sides = [
        list(pairwise((first, (first + last) // 2, last))) if last - first > 1 else [(first, last)]
        for first, last in box
    ]
    return list(product(*sides))
