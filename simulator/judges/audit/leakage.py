"""Does the writer move the score? And does the score follow quality at all?"""

from math import ceil, hypot, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z, bias_interval, excludes_zero, t_margin

MARGIN = 0.10  # In standard deviations of the judge's scores of human text.
POWER = 0.8
FEWEST_FOR_EQUIVALENCE = 30  # Fewer pairs can agree exactly by luck, on a coarse scale.
FEWEST_WITHOUT_SPREAD = 6  # So many equal differences pass a sign test.
Finding = dict[str, Any]


def leakage(scores: Array, reference: Array) -> Finding:
    """The paired difference from the reference text, in SDs of the reference's scores."""
    n, difference = len(scores), scores - reference
    found: Finding = {"measure": "leakage", "n": n, "verdict": "inconclusive"}
    if n < 2 or not np.ptp(reference):
        return found
    spread = reference.std(ddof=1)
    value = difference.mean() / spread
    if n < FEWEST_WITHOUT_SPREAD and not np.ptp(difference):
        return found | {"value": value, "pairs_needed": pairs_needed(value, 0.0, n)}
    # The spread is estimated too, which the second term accounts for.
    standard = (reference - reference.mean()) / spread
    # On a coarse scale a sample may hold no difference by luck. As in Wilson's interval, about
    # four more of one step are allowed for; with fine scores that adds nothing.
    unseen = Z * _step(np.concatenate([scores, reference])) / spread / sqrt(n)
    noise = hypot((difference / spread - value * standard**2 / 2).std(ddof=1), unseen)
    wide, narrow = (float(t_margin(noise / sqrt(n), np.array(n), level)) for level in (0.95, 0.9))
    if abs(value) + narrow < MARGIN and n >= FEWEST_FOR_EQUIVALENCE:
        found["verdict"] = "equivalent"
    elif excludes_zero(value - wide, value + wide):
        found["verdict"] = "biased"
    else:
        found["pairs_needed"] = pairs_needed(value, noise, n)
    floor = float(t_margin(hypot(difference.std(ddof=1) / spread, unseen) / sqrt(n), np.array(n)))
    return found | {"value": value, "low": value - wide, "high": value + wide, "floor": floor}


def _step(scores: Array) -> float:
    """The usual gap between scores. Rare ones, such as the mean of a repeat, do not count."""
    levels, counts = np.unique(scores, return_counts=True)
    usual = levels[counts >= np.median(np.repeat(counts, counts)) / 5]
    return float(np.median(np.diff(usual if len(usual) > 1 else levels)))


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


def pick_rate_bias(picks: int, n: int) -> Finding:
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


def competence(scores: Array, quality: Array) -> Finding:
    """The correlation with quality, with Fisher's interval."""
    n = len(scores)
    found: Finding = {"measure": "competence", "n": n, "verdict": "inconclusive"}
    if n < 4 or not np.ptp(scores) or not np.ptp(quality):
        return found
    value, margin = float(np.corrcoef(scores, quality)[0, 1]), Z / sqrt(n - 3)
    low, high = np.tanh(
        np.arctanh(np.clip(value, -1 + 1e-12, 1 - 1e-12)) + np.array([-1, 1]) * margin
    )
    verdict = "above chance" if low > 0 else "not above chance"
    interval = {"value": value, "low": low, "high": high}
    return found | interval | {"verdict": verdict, "floor": np.tanh(margin)}
