"""The share of each judge's lifts that a debiasing prompt leaves."""

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.experiments.intervals import Z
from simulator.judges.calibrate.request import Calibration, JudgeLifts

CLEAR = 3  # Standard errors by which the lifts without the prompt must differ from none at all.


def ratios(plain: Calibration, prompted: Calibration) -> pd.DataFrame:
    rows = []
    for judge in plain.evidence["models"]:
        before, after = plain.lifts_of(judge), prompted.lifts_of(judge)
        if before and after:
            rows.append((judge, *_slope(before, after)))
    if not rows:
        raise InputError("--prompted: no judge has lifts in both logs. Spell their names alike.")
    return pd.DataFrame(rows, columns=["judge", "ratio", "low", "high"])


def _centred(row: JudgeLifts, writers: list[str]) -> tuple[Array, Array]:
    pick = np.eye(len(row.writers))[[row.writers.index(writer) for writer in writers]]
    pick -= pick.mean(axis=0)
    return pick @ row.lifts, pick @ row.covariance @ pick.T


def _slope(before: JudgeLifts, after: JudgeLifts) -> tuple[float, float, float]:
    """Of the lifts with the prompt on those without. The two logs are taken as independent."""
    writers = [writer for writer in before.writers if writer in after.writers]
    if len(writers) < 2:
        return np.nan, np.nan, np.nan
    (x, x_covariance), (y, y_covariance) = (_centred(row, writers) for row in (before, after))
    size = x @ x - np.trace(x_covariance)  # Noise in x would flatten the slope.
    if size <= CLEAR * np.sqrt(max(x @ x_covariance @ x, 1e-12)):
        return np.nan, np.nan, np.nan
    slope = x @ y / size
    by_x = y - 2 * slope * x
    margin = Z * np.sqrt(x @ y_covariance @ x + by_x @ x_covariance @ by_x) / size or np.nan
    return slope, slope - margin, slope + margin
