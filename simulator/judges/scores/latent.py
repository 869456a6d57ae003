"""A judge's scores on a common scale, and correlations that rounding does not weaken.

Fine scores are divided by their SD within writers. A coarse scale is read as an ordered probit:
each grade stands for a stretch of a normal score with SD 1, and is replaced by a stand-in whose
mean is that score's. Neither depends on the judge's own scale or offset.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from simulator.common.arrays import Array

MOST_GRADES = 12  # With more, rounding adds about a hundredth to the variance of scores.
READINGS_PER_GRADE = 3  # With fewer, there are few distinct scores only because there are few rows.
HEAP = 0.1  # So large a share of scores at one end shows a ceiling or a floor.
TERMS = 300  # Of the series for a correlation; enough for one of 0.99.
LIMIT = 0.999


@dataclass(frozen=True)
class Scale:
    """How the stand-ins of each writer's scores relate to the normal scores behind them."""

    series: Array  # [writer, term]: their coefficients on the normalised Hermite polynomials.
    variance: Array  # [writer]: 1, plus what rounding adds.

    @classmethod
    def fine(cls, writers: int) -> "Scale":
        return cls(np.tile(np.eye(1, TERMS), (writers, 1)), np.ones(writers))


def deviations(values: Array, group: Array) -> Array:
    """Each value less the mean of its group."""
    means = np.bincount(group, values) / np.maximum(np.bincount(group), 1)
    return np.asarray(values - means[group])


def spread_within(scores: Array, writer: Array) -> float:
    """The pooled SD within writers; 0 if each writer's scores are all alike."""
    freedom = max(len(scores) - len(np.unique(writer)), 1)
    spread = float(np.sqrt((deviations(scores, writer) ** 2).sum() / freedom))
    return spread if spread > 1e-12 * np.abs(scores).max() else 0.0


def is_coarse(scores: Array) -> bool:
    return len(np.unique(scores)) <= min(MOST_GRADES, len(scores) / READINGS_PER_GRADE)


def is_cut_off(scores: Array) -> bool:
    heap = max((scores == end).sum() for end in (scores.min(), scores.max()))
    return bool(heap > max(HEAP * len(scores), READINGS_PER_GRADE))


def as_grades(scores: Array) -> Array:
    """Grades of about equal size. An end grade is open, so it allows for what was cut off."""
    grades = min(MOST_GRADES, len(scores) // READINGS_PER_GRADE)
    return np.asarray(np.floor(grades * (stats.rankdata(scores) - 0.5) / len(scores)))


def from_grades(scores: Array, writer: Array, writers: int) -> tuple[Array, Scale]:
    """The stand-ins for a coarse scale's scores, and their scale."""
    grade = np.unique(scores, return_inverse=True)[1]
    counts = np.zeros((writers, grade.max() + 1))
    np.add.at(counts, (writer, grade), 1)
    # Half a typical reading keeps the mean finite for a writer who always gets the top grade.
    means, cuts = _ordered_probit(counts + 0.5 * counts.sum(axis=0) / counts.sum())
    edges = cuts - means[:, None]
    chance, density = _chances(edges), _density(edges)
    expected = -np.diff(density, prepend=0, append=0) / chance  # The normal score, given the grade.
    information = (chance * expected**2).sum(axis=1)
    stand_ins = expected / information[:, None]

    jumps, series = np.diff(stand_ins) * density, np.empty((writers, TERMS))
    previous, hermite = np.zeros_like(edges), np.ones_like(edges)
    for k in range(TERMS):
        series[:, k] = (jumps * hermite).sum(axis=1) / np.sqrt(k + 1)
        previous, hermite = hermite, (edges * hermite - np.sqrt(k) * previous) / np.sqrt(k + 1)
    # The stand-ins of a writer are centred on its fitted mean, whatever the half reading did.
    return means[writer] + deviations(stand_ins[writer, grade], writer), Scale(
        series, 1 / information
    )


def _density(x: Array) -> Array:
    return np.asarray(np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi))


def _chances(edges: Array) -> Array:
    return np.asarray(np.maximum(np.diff(special.ndtr(edges), prepend=0, append=1), 1e-12))


def _ordered_probit(counts: Array) -> tuple[Array, Array]:
    """Each writer's mean and the cuts between grades, from counts by writer and grade."""
    writers, weights = len(counts), counts / counts.sum()

    def unpack(x: Array) -> tuple[Array, Array]:
        # The first cut is 0, and the gaps between cuts are positive.
        return x[:writers], np.append(0, np.cumsum(np.exp(x[writers:])))

    def loss(x: Array) -> tuple[float, Array]:
        means, cuts = unpack(x)
        edges = cuts - means[:, None]
        chance = _chances(edges)
        by_edge = np.diff(weights / chance) * _density(edges)
        by_gap = np.cumsum(by_edge.sum(axis=0)[::-1])[::-1][1:] * np.exp(x[writers:])
        return -(weights * np.log(chance)).sum(), np.append(-by_edge.sum(axis=1), by_gap)

    pooled = special.ndtri(np.cumsum(weights.sum(axis=0))[:-1])
    start = np.append(np.full(writers, -pooled[0]), np.log(np.diff(pooled)))
    found = optimize.minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-8})
    return unpack(found.x)


@dataclass(frozen=True)
class Side:
    """One of two matched columns of scores."""

    values: Array
    writer: Array
    scale: Scale


def correlate(one: Side, other: Side) -> tuple[float, Array] | None:
    """The correlation within writers of the normal scores, and each row's influence on it."""
    x, y = (deviations(side.values, side.writer) for side in (one, other))
    if min(x.std(), y.std()) < 1e-9:
        return None
    x, y = x / x.std(), y / y.std()
    observed = float(np.mean(x * y))
    influence = (x * y - observed * (x**2 + y**2) / 2) / len(x)

    # Mehler's formula gives the observed correlation as a power series in the one behind it.
    writers = len(one.scale.variance)
    pairs, counts = np.unique(one.writer * writers + other.writer, return_counts=True)
    left, right = np.divmod(pairs, writers)
    terms = counts @ (one.scale.series[left] * other.scale.series[right])
    size = np.sqrt((counts @ one.scale.variance[left]) * (counts @ other.scale.variance[right]))
    curve = np.polynomial.Polynomial(np.append(0, terms / size)).trim()
    if not curve(-LIMIT) < observed < curve(LIMIT):
        return float(np.sign(observed)), influence
    behind = optimize.brentq(lambda value: curve(value) - observed, -LIMIT, LIMIT)
    return float(behind), influence / curve.deriv()(behind)
