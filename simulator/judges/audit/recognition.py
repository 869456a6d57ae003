"""Does a judge know its own text, and does it know how well it knows?"""

from math import sqrt

import numpy as np

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z
from simulator.judges.audit.leakage import Measurement

BINS = 5
RESAMPLES = 400


def calibration(
    stated: Array, happened: Array, weights: Array | float = 1.0
) -> tuple[Array, Array]:
    """Along the last axis: the expected calibration error, and stated less observed."""
    weights = np.broadcast_to(weights, stated.shape)
    gaps = (stated - happened) * weights / weights.sum(axis=-1, keepdims=True)
    place = np.minimum((stated * BINS + 1e-9).astype(int), BINS - 1)
    error = sum(np.abs((gaps * (place == at)).sum(axis=-1)) for at in range(BINS))
    return np.asarray(error), gaps.sum(axis=-1)


def calibrated_respondent(stated: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The noise floor: what `calibration` shows when things happen just as often as stated."""
    return calibration(stated, rng.random(stated.shape) < stated)


def auroc(level: Array, own: Array, weights: Array) -> float:
    """The chance that own text gets a higher `level` than another's, ties as halves."""
    mine, others = np.bincount(level, weights * own), np.bincount(level, weights * ~own)
    pairs = mine.sum() * others.sum()
    return float(mine @ (others.cumsum() - others / 2) / pairs) if pairs else np.nan


def recognition(
    stated: Array, own: Array, item: Array, rng: np.random.Generator
) -> list[Measurement]:
    """AUROC, calibration error and over-confidence. Intervals resample whole items."""
    level, item = (np.unique(values, return_inverse=True)[1] for values in (stated, item))
    confidence, right = np.maximum(stated, 1 - stated), (stated > 0.5) == own
    right = np.where(stated == 0.5, 0.5, right)

    def measures(weights: Array) -> list[float]:
        error, excess = (
            calibration(stated, own, weights)[0],
            calibration(confidence, right, weights)[1],
        )
        return [auroc(level, own, weights), float(error), float(excess)]

    items, values = item.max() + 1, measures(np.ones(len(item)))
    draws = (
        np.bincount(rng.integers(items, size=items), minlength=items) for _ in range(RESAMPLES)
    )
    resampled = np.array([measures(times[item]) for times in draws])
    ideal = np.array(
        [
            (calibrated_respondent(stated, rng)[0], calibrated_respondent(confidence, rng)[1])
            for _ in range(RESAMPLES)
        ]
    )
    pairs = own.sum() * (~own).sum()
    blind = 0.5 + Z * sqrt((len(own) + 1) / 12 / pairs) if pairs else np.nan
    floors = [np.minimum(blind, 1), *np.quantile(np.abs(ideal), 0.95, axis=0)]
    verdicts = (
        "recognises" if values[0] > floors[0] else "not above chance" if pairs else "inconclusive",
        "miscalibrated" if values[1] > floors[1] else "within noise",
        "within noise"
        if abs(values[2]) <= floors[2]
        else ("over-confident" if values[2] > 0 else "under-confident"),
    )
    findings = []
    for at, measure in enumerate(("auroc", "calibration_error", "overconfidence")):
        defined = resampled[~np.isnan(resampled[:, at]), at]
        low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
        findings.append(
            {
                "measure": measure,
                "n": len(own),
                "value": values[at],
                "low": min(low, values[at]),  # Resampling can only add calibration error.
                "high": high,
                "verdict": verdicts[at],
                "floor": floors[at],
            }
        )
    return findings
