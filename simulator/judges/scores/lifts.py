"""Each judge's scores on a common scale, and its row of lifts, with errors clustered by item.

Fine scores are divided by their SD within writers. A coarse scale is read as an ordered probit:
each grade stands for a stretch of a normal score with SD 1, and is replaced by a stand-in whose
mean is that score's. Neither depends on the judge's own scale or offset.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special, stats
from scipy.sparse.csgraph import connected_components

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.experiments.intervals import Z, t_margin

MOST_GRADES = 12  # With more, rounding adds about a hundredth to the variance of scores.
READINGS_PER_GRADE = 3  # With fewer, there are few distinct scores only because there are few rows.
HEAP = 0.1  # So large a share of scores at one end shows a ceiling or a floor.
TERMS = 300  # Of the series for a correlation; enough for one of 0.99.
LIMIT = 0.999

NAMED = 6  # A note names this many judges or writers, and counts the rest.


@dataclass(frozen=True)
class Scale:
    """How the stand-ins of each writer's scores relate to the normal scores behind them."""

    series: Array  # [writer, term]: their coefficients on the normalised Hermite polynomials.
    variance: Array  # [writer]: 1, plus what rounding adds.


def deviations(values: Array, group: Array) -> Array:
    """Each value less the mean of its group."""
    means = np.bincount(group, values) / np.maximum(np.bincount(group), 1)
    return np.asarray(values - means[group])


def spread_within(scores: Array, writer: Array) -> float:
    """The pooled SD within writers; 0 if each writer's scores are all alike."""
    freedom = max(len(scores) - len(np.unique(writer)), 1)
    spread = float(np.sqrt((deviations(scores, writer) ** 2).sum() / freedom))
    return spread if spread > 1e-12 * np.abs(scores).max() else 0.0


def _grades(scores: Array) -> Array | None:
    """The scores as grades, if their scale is coarse or is cut off at one end."""
    most = min(MOST_GRADES, len(scores) // READINGS_PER_GRADE)
    if len(np.unique(scores)) <= most:
        return scores
    heap = max((scores == end).sum() for end in (scores.min(), scores.max()))
    if heap <= max(HEAP * len(scores), READINGS_PER_GRADE):
        return None
    # Grades of about equal size. An end grade is open, so it allows for what was cut off.
    return np.asarray(np.floor(most * (stats.rankdata(scores) - 0.5) / len(scores)))


def from_grades(scores: Array, writer: Array, writers: int) -> tuple[Array, Scale]:
    """The stand-ins for a coarse scale's scores, and their scale."""
    grade = np.unique(scores, return_inverse=True)[1]
    counts = np.zeros((writers, grade.max() + 1))
    np.add.at(counts, (writer, grade), 1)
    # Half a typical reading keeps the mean finite for a writer who always gets the top grade.
    means, cuts = _ordered_probit(counts + 0.5 * counts.sum(axis=0) / counts.sum())
    edges = cuts - means[:, None]
    chance, density = _chances(edges), stats.norm.pdf(edges)
    expected = -np.diff(density, prepend=0, append=0) / chance  # The normal score, given the grade.
    information = (chance * expected**2).sum(axis=1)
    stand_ins = expected / information[:, None]

    jumps, series = np.diff(stand_ins) * density, np.empty((writers, TERMS))
    previous, hermite = np.zeros_like(edges), np.ones_like(edges)
    for k in range(TERMS):
        series[:, k] = (jumps * hermite).sum(axis=1) / np.sqrt(k + 1)
        previous, hermite = hermite, (edges * hermite - np.sqrt(k) * previous) / np.sqrt(k + 1)
    # The stand-ins of a writer are centred on its fitted mean, whatever the half reading did.
    centred = means[writer] + deviations(stand_ins[writer, grade], writer)
    return centred, Scale(series, 1 / information)


def _chances(edges: Array) -> Array:
    return np.asarray(np.maximum(np.diff(special.ndtr(edges), prepend=0, append=1), 1e-12))


def _ordered_probit(counts: Array) -> tuple[Array, Array]:
    """Each writer's mean and the cuts between grades, from counts by writer and grade.

    The `OrderedModel` of statsmodels takes no weights, and these counts are not whole numbers.
    """
    writers, weights = len(counts), counts / counts.sum()

    def unpack(x: Array) -> tuple[Array, Array]:
        # The first cut is 0, and the gaps between cuts are positive.
        return x[:writers], np.append(0, np.cumsum(np.exp(x[writers:])))

    def loss(x: Array) -> tuple[float, Array]:
        means, cuts = unpack(x)
        edges = cuts - means[:, None]
        chance = _chances(edges)
        by_edge = np.diff(weights / chance) * stats.norm.pdf(edges)
        by_gap = np.cumsum(by_edge.sum(axis=0)[::-1])[::-1][1:] * np.exp(x[writers:])
        return -(weights * np.log(chance)).sum(), np.append(-by_edge.sum(axis=1), by_gap)

    pooled = special.ndtri(np.cumsum(weights.sum(axis=0))[:-1])
    start = np.append(np.full(writers, -pooled[0]), np.log(np.diff(pooled)))
    found = optimize.minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-8})
    return unpack(found.x)


@dataclass(frozen=True)
class Readings:
    """One judge's scores in SDs, sorted by text. A text is one writer's version of one item."""

    item: Array
    writer: Array
    text: Array
    repeat: Array  # 0 for the first reading of a text, 1 for the second.
    score: Array
    uncorrected: Array  # In SDs too, but with no allowance for a coarse scale.
    scale: Scale
    is_coarse: bool


def readings_of(rows: pd.DataFrame, column: str, may_be_graded: bool) -> Readings | None:
    """None if the scores do not vary within writers."""
    writers = len(rows["writer"].cat.categories)
    item, writer = (rows[key].cat.codes.to_numpy(np.int64) for key in ("item", "writer"))
    order = np.argsort(item * writers + writer, kind="stable")
    item, writer, scores = item[order], writer[order], rows[column].to_numpy()[order]
    if not (spread := spread_within(scores, writer)):
        return None
    text = item * writers + writer
    repeat = np.arange(len(text)) - np.searchsorted(text, text)
    plain, grades = (scores - scores.mean()) / spread, _grades(scores) if may_be_graded else None
    if grades is None:
        score, scale = plain, Scale(np.tile(np.eye(1, TERMS), (writers, 1)), np.ones(writers))
    else:
        score, scale = from_grades(grades, writer, writers)
    return Readings(item, writer, text, repeat, score, plain, scale, is_coarse=grades is not None)


def correlate(
    one: Readings, rows: Array, other: Readings, other_rows: Array
) -> tuple[float, Array] | None:
    """The correlation within writers of the normal scores, and each row's influence on it."""
    writer, other_writer = one.writer[rows], other.writer[other_rows]
    x, y = deviations(one.score[rows], writer), deviations(other.score[other_rows], other_writer)
    if min(x.std(), y.std()) < 1e-9:
        return None
    x, y = x / x.std(), y / y.std()
    observed = float(np.mean(x * y))
    influence = (x * y - observed * (x**2 + y**2) / 2) / len(x)

    # Mehler's formula gives the observed correlation as a power series in the one behind it.
    writers = len(one.scale.variance)
    pairs, counts = np.unique(writer * writers + other_writer, return_counts=True)
    left, right = np.divmod(pairs, writers)
    terms = counts @ (one.scale.series[left] * other.scale.series[right])
    size = np.sqrt((counts @ one.scale.variance[left]) * (counts @ other.scale.variance[right]))
    curve = np.polynomial.Polynomial(np.append(0, terms / size)).trim()
    if not curve(-LIMIT) < observed < curve(LIMIT):
        return float(np.sign(observed)), influence
    behind = optimize.brentq(lambda value: curve(value) - observed, -LIMIT, LIMIT)
    return float(behind), influence / curve.deriv()(behind)


def by_judge(log: pd.DataFrame, notes: list[str]) -> dict[str, Readings]:
    judges, constant = {}, []
    for judge, rows in log.groupby("judge", observed=True):
        if not (readings := readings_of(rows, "score", may_be_graded=True)):
            constant.append(str(judge))
            continue
        judges[str(judge)] = readings
    if constant:
        notes.append(
            f"The scores of {listing(constant, NAMED)} do not vary from item to item, so there "
            "is no standard deviation to measure lifts in, and they are left out."
        )
    if coarse := [judge for judge, readings in judges.items() if readings.is_coarse]:
        notes.append(
            f"The scale of {listing(coarse, NAMED)} is coarse or cut off, so scores are read as "
            "grades of a normal score. `uncorrected` in lifts.csv has the lifts without that."
        )
    return judges


def rated_quality(log: pd.DataFrame) -> Readings | None:
    """The quality of each text, as if from one more judge."""
    if "quality" not in log:
        return None
    texts = log.groupby(["item", "writer"], observed=True)["quality"].mean().dropna().reset_index()
    return readings_of(texts, "quality", may_be_graded=False) if len(texts) else None


@dataclass(frozen=True)
class Row:
    """One judge's lifts, from the mean of its writers. An item's influence is `parts @ effect`."""

    lifts: Array
    uncorrected: Array
    items: Array  # For each writer; 0 where the log says nothing.
    parts: sparse.csr_array  # [item, each writer's residual and then the SD's relative error]
    effect: Array
    unseen: Array  # The variance of differences too rare to have shown on a coarse scale.

    def difference(self, writer: int, other: int) -> tuple[float, float]:
        """One writer's lift over another's, and its standard error."""
        influence = self.parts @ (self.effect[:, writer] - self.effect[:, other])
        variance = influence @ influence + self.unseen[writer] + self.unseen[other]
        return float(self.lifts[writer] - self.lifts[other]), float(np.sqrt(variance))

    def without_lifts(self) -> "Row":
        """The same noise in a fair judge, where an error in the SD scales nothing."""
        none = np.zeros_like(self.lifts)
        return replace(self, lifts=none, effect=np.vstack([self.effect[:-1], none]))


def _comparable(item: Array, writer: Array, writers: int) -> Array:
    """Which texts can be compared: those of the largest set of writers that shared items link."""
    keep = np.ones(len(item), dtype=bool)
    while True:
        has_twin = keep & (np.bincount(item, keep)[item] > 1)
        usable = has_twin & (np.bincount(writer, has_twin)[writer] > 1)
        if (usable == keep).all():
            break
        keep = usable
    texts = sparse.csr_array((keep.astype(float), (item, writer)), (item.max() + 1, writers))
    texts.eliminate_zeros()
    group = connected_components(texts.T @ texts)[1][writer]
    return np.asarray(keep & (group == np.bincount(group, keep).argmax()))


def fit_row(readings: Readings, items: int, writers: int) -> Row | None:
    """Least squares with a term for each item. On complete items, that is the mean difference."""
    first = readings.repeat == 0
    of_text = np.cumsum(first) - 1
    keep = _comparable(readings.item[first], readings.writer[first], writers)
    if not keep.any():
        return None
    item, writer = readings.item[first][keep], readings.writer[first][keep]
    score, plain = (
        (np.bincount(of_text, values) / np.bincount(of_text))[keep]
        for values in (readings.score, readings.uncorrected)
    )
    counts, versions = np.bincount(writer, minlength=writers), np.bincount(item)[item]
    linked = sparse.csr_array((versions**-0.5, (item, writer)), (items, writers))
    information = np.diag(counts) - (linked.T @ linked).toarray()
    inverse = np.linalg.pinv(information, rcond=1e-10, hermitian=True)
    lifts, uncorrected = (
        inverse @ np.bincount(writer, deviations(values, item), writers)
        for values in (score, plain)
    )

    # Errors are used as normal ones, so each writer's take in Student's widening for its items.
    n = np.maximum(counts, 2)
    widening = np.sqrt(n / (n - 1)) * t_margin(1.0, n) / Z
    residuals = deviations(score - lifts[writer], item) * widening[writer]
    squares = deviations(readings.score, readings.writer) ** 2
    of_spread = (squares - squares.mean()) / (2 * squares.sum()) * widening[counts.argmax()]
    places = (np.append(item, readings.item), np.append(writer, np.full(len(squares), writers)))
    parts = sparse.csr_array((np.append(residuals, of_spread), places), (items, writers + 1))
    # As in Wilson's interval, about four more differences of one step are allowed for.
    step = np.ptp(readings.uncorrected) / (len(np.unique(readings.uncorrected)) - 1)
    unseen = np.where(counts > 0, (Z * step / n) ** 2 / 2, 0)
    return Row(lifts, uncorrected, counts, parts, np.vstack([inverse, -lifts]), unseen)


def covariance_of(rows: list[Row]) -> Array:
    """Between all the rows' lifts, in order."""
    parts = sparse.hstack([row.parts for row in rows], format="csr")
    effect = sparse.csr_array(sparse.block_diag([sparse.coo_array(row.effect) for row in rows]))
    covariance = effect.T @ (effect.T @ (parts.T @ parts).toarray()).T
    return np.asarray(covariance + np.diag(np.concatenate([row.unseen for row in rows])))
