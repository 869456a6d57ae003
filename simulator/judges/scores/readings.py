"""A log of scores, judge by judge and on a common scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.judges.scores import latent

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
