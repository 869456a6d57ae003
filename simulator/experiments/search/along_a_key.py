"""Where to put the next replicates: a coarse grid first, and then near each crossing."""

from dataclasses import dataclass, field
from math import floor, log10

import numpy as np

from simulator.experiments.search.crossings import Counts, Crossing, find_crossings, likely_sides

GRID = 9
DOUBTFUL = 1 / 3  # A grid value gets more replicates if this share disagrees with its neighbours,
MOST_ON_GRID = 12  # up to this many.
# A step's replicates go to these quantiles of what is known about the threshold.
PLACES = [0.02, 0.1, 0.35, 0.65, 0.9, 0.98]


@dataclass
class Search:
    """One arm's search along one key. Every replicate has random numbers of its own."""

    low: float
    high: float
    precision: float  # The half-width of the 95% interval at which to stop.
    budget: int  # The most replicates beyond the grid, for each crossing.
    first: int = 3  # Replicates at each value of the grid.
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
