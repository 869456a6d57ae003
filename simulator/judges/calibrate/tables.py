"""A pairwise log's raw rates, its fit and the correlations of its errors, as tables."""

from collections import Counter, defaultdict
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import optimize, special

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z, t_margin, wilson
from simulator.judges.calibrate.logs import FEWEST_ITEMS, Judgements
from simulator.judges.calibrate.probit import Fit, Term, pearson_residuals
from simulator.scenario.evidence.schema import HUMAN

NOT_IDENTIFIED, SEPARATED, REFERENCE = "not identified", "one-sided", "reference"
TERMS = {"writer": "writer effect", "self": "self-preference", "first": "position effect"}
ALL = "all"  # Stands for both models in the row of the mean edge.
LIFT_COLUMNS = ["judge", "writer", "lift", "low", "high", "status"]
EDGE_COLUMNS = ["a", "b", "edge", "low", "high"]
EFFECT_COLUMNS = ["term", "name", "estimate", "low", "high", "se", "flag"]
# An effect's columns from `estimate` on, where there is nothing to estimate.
AT_REFERENCE = (0.0, np.nan, np.nan, np.nan, REFERENCE)
UNKNOWN = (np.nan, np.nan, np.nan, np.nan, NOT_IDENTIFIED)

ALL_MODELS = "(all models)"
MOST_JUDGES = 20  # Pairs grow with the square, so only the busiest are compared.
LIMIT = 0.995
NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
CORRELATION_COLUMNS = ["judge", "other", "items", "correlation", "low", "high", "se"]


def _rates(log: Judgements, column: str, own_only: bool) -> pd.DataFrame:
    """Rates by judge and author. Where rows of one item go together, they count for fewer."""
    sides = []
    for author, other, wins in ((log.a, log.b, log.wins), (log.b, log.a, log.n - log.wins)):
        keep = (author != other) & ((author == log.judge) | (not own_only))
        item = np.zeros(len(keep), dtype=int) if log.item is None else log.item
        who = other if own_only else author
        side = {"judge": log.judge, column: who, "item": item, "wins": wins, "n": log.n}
        sides.append(pd.DataFrame({name: values[keep] for name, values in side.items()}))
    keys = ["judge", column]
    items = pd.concat(sides).groupby([*keys, "item"]).sum()
    totals = items.groupby(keys).transform("sum")
    items["excess"] = (items["wins"] - items["n"] * totals["wins"] / totals["n"]) ** 2
    table = items.assign(items=1).groupby(keys).sum().reset_index()
    rate = table["wins"] / table["n"]
    effective = rate * (1 - rate) * table["n"] ** 2 / table["excess"].where(table["excess"] > 0)
    # Korn and Graubard's allowance for a variance that rests on few items.
    effective *= (Z / t_margin(1.0, table["items"].to_numpy())) ** 2
    effective = np.fmin(effective.fillna(table["items"]), table["n"])
    effective = effective.where(table["items"] > 1, table["n"])
    _, low, high = wilson(rate * effective, effective)
    names = np.array(log.names, dtype=object)
    named = {key: names[table[key].to_numpy(dtype=int)] for key in keys}
    return pd.DataFrame(
        {**named, "n": table["n"].astype(int), "rate": rate, "low": low, "high": high}
    )


def pairs(log: Judgements) -> pd.DataFrame:
    table = _rates(log, "opponent", own_only=True).rename(columns={"rate": "bias"})
    table[["bias", "low", "high"]] = 2 * table[["bias", "low", "high"]] - 1
    return table


def win_rates(log: Judgements) -> pd.DataFrame:
    return _rates(log, "author", own_only=False)[["judge", "author", "rate", "low", "high", "n"]]


def effects(log: Judgements, fit: Fit, reference: int) -> pd.DataFrame:
    rows = []
    for kind, who in fit.terms:
        weights = {(kind, who): 1.0}
        if kind == "writer":
            weights[kind, reference] = 0.0 if who == reference else -1.0
        found = fit.estimate(weights)
        row = (*found.interval(), found.se, SEPARATED if found.separated else None)
        if (kind, who) == ("writer", reference):
            row = AT_REFERENCE
        elif not found.identified:
            row = UNKNOWN
        rows.append((kind, log.names[who], *row))
    return pd.DataFrame(rows, columns=EFFECT_COLUMNS).astype({"flag": object})


def lift_weights(judge: int, writer: int, reference: int) -> dict[Term, float]:
    """The terms whose sum is a judge's liking for a writer's text over the reference's."""
    weights: dict[Term, float] = defaultdict(float)
    for who, sign in ((writer, 1), (reference, -1)):
        weights["writer", who] += sign
        if who == judge:
            weights["self", who] += sign
    return weights


def lifts(log: Judgements, fit: Fit, reference: int, wording: float) -> pd.DataFrame:
    rows, estimates = [], {}
    for judge, writer in product(fit.whose("first"), fit.whose("writer")):
        weights = lift_weights(judge, writer, reference)
        if (key := tuple(weights)) not in estimates:  # Judges share all but their own text's.
            estimates[key] = fit.estimate(weights)
        numbers = estimates[key].interval(wording)
        status = "fitted" if estimates[key].identified else NOT_IDENTIFIED
        if writer == reference:
            numbers, status = (0.0, np.nan, np.nan), REFERENCE
        rows.append((log.names[judge], log.names[writer], *numbers, status))
    return pd.DataFrame(rows, columns=LIFT_COLUMNS)


def edges(log: Judgements, fit: Fit, wording: float) -> pd.DataFrame:
    """Writer effects cancel, so an edge is the mean of the two models' self-preference."""
    both = [who for who in fit.whose("self") if log.names[who] != HUMAN]
    rows, times = [], Counter[int]()
    for a, b in combinations(both, 2):
        found = fit.estimate({("self", a): 0.5, ("self", b): 0.5})
        if found.identified:
            rows.append((log.names[a], log.names[b], *found.interval(wording)))
            times.update((a, b))
    mean = (np.nan, np.nan, np.nan)
    if rows:
        weights = {("self", who): count / times.total() for who, count in times.items()}
        mean = fit.estimate(weights).interval(wording)
    return pd.DataFrame([*rows, (ALL, ALL, *mean)], columns=EDGE_COLUMNS)


def observed_and_fitted(log: Judgements, fit: Fit) -> pd.DataFrame:
    cells, names = fit.cells, np.array(log.names, dtype=object)
    table = pd.DataFrame({"judge": names[cells.judge], "a": names[cells.a], "b": names[cells.b]})
    table["n"] = cells.n.astype(int)
    table["observed"], table["low"], table["high"] = wilson(cells.wins, cells.n)
    table["fitted"] = special.ndtr(fit.index)
    table["residual"] = pearson_residuals(cells, fit.index)
    return table


def misfit(log: Judgements, fits: list[Fit]) -> pd.DataFrame:
    """Of one fit to the whole log, or of one for each judge."""
    freedom = sum(fit.freedom for fit in fits)
    chi_square = sum(fit.dispersion * fit.freedom for fit in fits if fit.freedom > 0)
    row = {
        "judgements": int(log.n.sum()),
        "items": 0 if log.item is None else len(np.unique(log.item)),
        "dispersion": chi_square / freedom if freedom > 0 else np.nan,
        "degrees_of_freedom": freedom,
        "p_value": special.chdtrc(freedom, chi_square) if freedom > 0 else np.nan,
    }
    return pd.DataFrame([row])


def error_correlations(log: Judgements, fit: Fit) -> pd.DataFrame:
    """For each two judges, the correlation at which the probit expects their residuals' products.

    Real differences between an item's two texts count as shared error, so it errs high.
    """
    if log.item is None:
        return pd.DataFrame(columns=CORRELATION_COLUMNS)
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
    return pd.DataFrame(rows, columns=CORRELATION_COLUMNS)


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
