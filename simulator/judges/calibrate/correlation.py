"""How two judges' errors correlate, from comparisons that both made.

The estimate is the latent correlation at which the probit expects the observed products of their
residuals. Real differences between an item's two texts count as shared error, so it errs high.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import optimize, special

from simulator.common.arrays import Array
from simulator.experiments.intervals import t_margin
from simulator.judges.calibrate.logs import FEWEST_ITEMS, Judgements
from simulator.judges.calibrate.probit import Fit
from simulator.scenario.evidence.schema import HUMAN

ALL_MODELS = "(all models)"
MOST_JUDGES = 20  # Pairs grow with the square, so only the busiest are compared.
LIMIT = 0.995
NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
COLUMNS = ["judge", "other", "items", "correlation", "low", "high", "se"]


def error_correlations(log: Judgements, fit: Fit) -> pd.DataFrame:
    if log.item is None:
        return pd.DataFrame(columns=COLUMNS)
    residuals, items = _residuals(log, fit), int(log.item.max()) + 1
    busiest = residuals["judge"].value_counts().index[:MOST_JUDGES]
    by_judge = {judge: residuals[residuals["judge"] == judge] for judge in sorted(busiest)}
    rows, pooled, total = [], [], np.zeros(items)
    for one, other in combinations(by_judge, 2):
        both = by_judge[one].merge(by_judge[other], on=["item", "pair"])
        shared = both["item"].nunique()
        if shared < FEWEST_ITEMS:
            continue
        correlation, influence = _estimate(both, items)
        rows.append((log.names[one], log.names[other], *_row(correlation, influence, shared)))
        if HUMAN not in rows[-1][:2]:
            pooled.append(correlation)
            total += influence
    if pooled:
        overall = _row(float(np.mean(pooled)), total / len(pooled), int(np.count_nonzero(total)))
        rows.append((ALL_MODELS, ALL_MODELS, *overall))
    return pd.DataFrame(rows, columns=COLUMNS)


def _row(correlation: float, influence: Array, items: int) -> tuple[float, ...]:
    se = float(np.sqrt((influence**2).sum() * items / max(items - 1, 1)))
    margin = np.nan_to_num(t_margin(se, np.array(items)), nan=2.0)
    return items, correlation, max(correlation - margin, -1), min(correlation + margin, 1), se


def _residuals(log: Judgements, fit: Fit) -> pd.DataFrame:
    """Seen from the author with the lower code. Repeated raters of one set-up are averaged."""
    cell = fit.cells.of_row
    index = np.where(fit.cells.a <= fit.cells.b, fit.index, -fit.index)[cell]
    won = np.where(log.a <= log.b, log.wins, log.n - log.wins) / log.n
    pair = np.minimum(log.a, log.b) * len(log.names) + np.maximum(log.a, log.b)
    keys = {"judge": log.judge, "item": log.item, "pair": pair, "index": index.round(3)}
    rows = pd.DataFrame({**keys, "residual": won - special.ndtr(index)})[log.a != log.b]
    return rows.groupby(list(keys)).mean().reset_index()


def _density(x: Array, y: Array, correlation: Array | float) -> Array:
    rest = 1 - correlation**2
    exponent = -(x**2 - 2 * correlation * x * y + y**2) / (2 * rest)
    return np.asarray(np.exp(exponent) / (2 * np.pi * np.sqrt(rest)))


def _covariance(x: Array, y: Array, correlation: float) -> Array:
    """Of two picks: the bivariate normal density, integrated over the correlation from 0."""
    end = np.arcsin(correlation)
    angle = (NODES[:, None] + 1) * end / 2
    return np.asarray(WEIGHTS @ (_density(x, y, np.sin(angle)) * np.cos(angle)) * end / 2)


def _estimate(both: pd.DataFrame, items: int) -> tuple[float, Array]:
    """The correlation, and each item's influence on it."""
    kinds = both.groupby(["index_x", "index_y"])
    kind, counts = kinds.ngroup().to_numpy(), kinds.size()
    x, y = (counts.index.get_level_values(level).to_numpy() for level in (0, 1))
    products = (both["residual_x"] * both["residual_y"]).to_numpy()

    def shortfall(correlation: float) -> float:
        return float(counts.to_numpy() @ _covariance(x, y, correlation) - products.sum())

    if shortfall(-LIMIT) < 0 < shortfall(LIMIT):
        correlation = optimize.brentq(shortfall, -LIMIT, LIMIT, xtol=1e-6)
    else:
        correlation = LIMIT if shortfall(LIMIT) <= 0 else -LIMIT
    slope = max(counts.to_numpy() @ _density(x, y, correlation), 1e-9)
    excess = products - _covariance(x, y, correlation)[kind]
    return correlation, np.bincount(both["item"], excess, items) / slope
