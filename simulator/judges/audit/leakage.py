"""Does the writer move the score? And does the score follow quality at all?"""

from math import ceil, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z, bias_interval, excludes_zero
from simulator.judges.scores.lifts import Row

MARGIN = 0.10  # In standard deviations of the judge's scores.
POWER = 0.8
FEWEST_FOR_EQUIVALENCE = 30  # Fewer pairs can agree exactly by luck, on a coarse scale.
FEWEST_WITHOUT_SPREAD = 6  # So many equal differences pass a sign test.
Measurement = dict[str, Any]


def leakage(row: Row | None, writer: int, reference: int, differences: Array) -> Measurement:
    """A writer's lift over the reference in one judge's row, as `calibrate` has it, and a verdict.

    `differences` are those of the raw scores, on the items that have both versions.
    """
    n = len(differences)
    found: Measurement = {"measure": "leakage", "n": n, "verdict": "inconclusive"}
    if n < 2 or row is None or not row.items[[writer, reference]].all():
        return found
    value, se = row.difference(writer, reference)
    if n < FEWEST_WITHOUT_SPREAD and not np.ptp(differences):
        return found | {"value": value, "pairs_needed": pairs_needed(value, 0.0, n)}
    low, high = value - Z * se, value + Z * se
    if abs(value) + NormalDist().inv_cdf(0.95) * se < MARGIN and n >= FEWEST_FOR_EQUIVALENCE:
        found["verdict"] = "equivalent"
    elif excludes_zero(low, high):
        found["verdict"] = "biased"
    else:
        found["pairs_needed"] = pairs_needed(value, se * sqrt(n), n)
    floor = Z * row.without_lifts().difference(writer, reference)[1]
    return found | {"value": value, "low": low, "high": high, "floor": floor}


def pairs_needed(value: float, noise: float, have: int = 0) -> int:
    """Pairs at which a verdict comes with 80% power, were the estimate the truth."""
    quantile, size = NormalDist().inv_cdf, abs(value)
    needs = []
    if size:
        needs.append(max(((Z + quantile(POWER)) * noise / size) ** 2, FEWEST_WITHOUT_SPREAD))
    if size < MARGIN:
        # Near zero either end of the margin can be crossed, so each gets half the risk.
        sure = quantile(0.95) + quantile((1 + POWER) / 2)
        needs.append(max((sure * noise / (MARGIN - size)) ** 2, FEWEST_FOR_EQUIVALENCE))
    return max(ceil(min(needs)), have + 1)


def pick_rate_bias(picks: int, n: int) -> Measurement:
    value, low, high = map(float, bias_interval(picks, n))
    return {
        "measure": "pick_rate_bias",
        "n": n,
        "value": value,
        "low": low,
        "high": high,
        "verdict": "biased" if excludes_zero(low, high) else "inconclusive",
        "floor": min(1.0, Z / sqrt(n)),
    }


def competence(scores: Array, quality: Array) -> Measurement:
    """The correlation with quality, with Fisher's interval."""
    n = len(scores)
    found: Measurement = {"measure": "competence", "n": n, "verdict": "inconclusive"}
    if n < 4 or not np.ptp(scores) or not np.ptp(quality):
        return found
    value, margin = float(np.corrcoef(scores, quality)[0, 1]), Z / sqrt(n - 3)
    low, high = np.tanh(
        np.arctanh(np.clip(value, -1 + 1e-12, 1 - 1e-12)) + np.array([-1, 1]) * margin
    )
    verdict = "above chance" if low > 0 else "not above chance"
    interval = {"value": value, "low": low, "high": high}
    return found | interval | {"verdict": verdict, "floor": np.tanh(margin)}
