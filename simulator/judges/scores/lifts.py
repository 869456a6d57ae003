"""The judge-by-writer table that a log of scores gives, with errors clustered by item."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z, t_margin
from simulator.judges.scores.latent import deviations
from simulator.judges.scores.readings import Readings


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
        effect = np.vstack([self.effect[:-1], 0 * self.lifts])
        return replace(self, lifts=0 * self.lifts, effect=effect)


def _comparable(item: Array, writer: Array, writers: int) -> Array:
    """Which texts can be compared: those of the largest set of writers that shared items link."""
    keep = np.ones(len(item), dtype=bool)
    while True:
        has_twin = keep & (np.bincount(item, keep)[item] > 1)
        usable = has_twin & (np.bincount(writer, has_twin)[writer] > 1)
        if (usable == keep).all():
            break
        keep = usable
    texts = sparse.csr_array((keep * 1.0, (item, writer)), (item.max() + 1, writers))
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
