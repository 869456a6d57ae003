"""Each judge's scores on a common scale, and its row of lifts, with errors clustered by item."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.experiments.intervals import Z, t_margin
from simulator.judges.scores import latent
from simulator.judges.scores.latent import deviations

NAMED = 6


@dataclass(frozen=True)
class Readings:
    """One judge's scores in SDs, sorted by text. A text is one writer's version of one item."""

    item: Array
    writer: Array
    text: Array
    repeat: Array  # 0 for the first reading of a text, 1 for the second.
    score: Array
    uncorrected: Array  # In SDs too, but with no allowance for a coarse scale.
    scale: latent.Scale
    is_coarse: bool

    def side(self, rows: Array) -> latent.Side:
        return latent.Side(self.score[rows], self.writer[rows], self.scale)


def readings_of(rows: pd.DataFrame, column: str, may_be_graded: bool) -> Readings | None:
    """None if the scores do not vary within writers."""
    writers = len(rows["writer"].cat.categories)
    item, writer = (rows[key].cat.codes.to_numpy(np.int64) for key in ("item", "writer"))
    order = np.argsort(item * writers + writer, kind="stable")
    item, writer, scores = item[order], writer[order], rows[column].to_numpy()[order]
    if not (spread := latent.spread_within(scores, writer)):
        return None
    text = item * writers + writer
    repeat = np.arange(len(text)) - np.searchsorted(text, text)
    plain, is_coarse = (scores - scores.mean()) / spread, may_be_graded and latent.is_coarse(scores)
    score, scale = plain, latent.Scale.fine(writers)
    if is_coarse:
        score, scale = latent.from_grades(scores, writer, writers)
    elif is_coarse := may_be_graded and latent.is_cut_off(scores):
        score, scale = latent.from_grades(latent.as_grades(scores), writer, writers)
    return Readings(item, writer, text, repeat, score, plain, scale, is_coarse)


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
