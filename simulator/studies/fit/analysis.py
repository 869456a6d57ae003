"""Keeping the behaviours whose surveyed paths lie nearest the data: rejection sampling.

Every draw has the market's own noise and the survey's, so the draws that are kept are a sample of
what could have given the data. They are only as close as the number of draws allows, so each key is
then corrected for the distance that remains (Beaumont, Zhang and Balding, 2002).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats
from scipy.spatial.distance import cdist

from simulator.common.arrays import Array
from simulator.engine.execution import Run, Runner
from simulator.experiments.intervals import wilson
from simulator.experiments.playing import with_rounds
from simulator.scenario.parameters import RULES, SIDES
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.fit.series import Series, offers

KEYS = {"writer": ("applicants", "writers"), "judge": ("employers", "judges")}
KEPT, FEWEST_KEPT = 0.05, 40
FALSE_ALARMS = 0.01  # Of calling an uninformative series informative.
NARROWED = 0.85  # Of the width of the prior's interval.
EXCLUDED = 1 / 4  # Of a rule's share in the prior.
FAR = 1.5  # Times the loneliest draw's distance from the others.
ENDS = [0.5, 0.025, 0.975]
NEIGHBOURS, COMPONENTS = 3, 8

ByRule = dict[tuple[str, str], pd.DataFrame]  # By side and rule: draws of that side's keys.


@dataclass(frozen=True)
class Paths:
    shares: pd.DataFrame  # A row per draw; a column per side, model and round.
    surveyed: Array  # [draw, row of the series]


def play_paths(
    runner: Runner, scenario: Scenario, series: Series, draws: int, rounds: int
) -> Paths:
    rng, market = np.random.default_rng([scenario.seed, 1]), with_rounds(scenario, rounds)
    starts = [_started(market, series, rng) for _ in range(draws)]
    runs = [Run({}, start, BASELINE, "paths", [draw]) for draw, start in enumerate(starts)]
    played = runner.simulate(runs, "Playing behaviours", only=["shares"])["shares"]
    shares = played.pivot(index="replicate", columns=["side", "model", "round"], values="share")
    parts = {}
    for side, rows in series.rows.groupby("side", sort=False):
        parts[side] = own = shares[side][list(rows["model"].unique())].fillna(0)
        if side in series.whole:
            parts[side] = (own / own.T.groupby(level="round").transform("sum").T).fillna(0)
    shares = pd.concat(parts, axis=1, names=["side"])
    return Paths(shares, survey(shares, series.rows, rng))


def survey(shares: pd.DataFrame, rows: pd.DataFrame, rng: np.random.Generator) -> Array:
    """With the sampling error of the series."""
    cells = list(rows[["side", "model", "round"]].itertuples(index=False))
    seen = shares[cells].to_numpy(copy=True)
    for places in rows.groupby(["side", "round"]).indices.values():
        n, chances = max(1, round(rows["n"].iloc[places].mean())), seen[:, places] * (1 - 1e-9)
        counts = rng.multinomial(n, np.column_stack([chances, 1 - chances.sum(axis=1)]))
        seen[:, places] = counts[:, :-1] / n
    return np.asarray(seen)


def _started(scenario: Scenario, series: Series, rng: np.random.Generator) -> Scenario:
    """From the series' first shares, which have sampling error too."""
    changes = {}
    for side, first in series.rows.query("round == 0").groupby("side", sort=False):
        offer, (section, key) = pd.Series(offers(scenario)[str(side)], dtype=float), KEYS[str(side)]
        unlisted, seen = offer.drop(first["model"]), list(first["share"])
        if side not in series.whole:
            seen.append(max(0, 1 - sum(seen)))
        drawn = rng.dirichlet(first["n"].mean() * np.array(seen) + 0.5)
        if side in series.whole:  # Those that are not listed keep the scenario's shares.
            drawn *= 1 - unlisted.sum()
        else:
            offer[unlisted.index] = drawn[-1] * (unlisted + 1e-9) / (unlisted + 1e-9).sum()
        offer[list(first["model"])] = drawn[: len(first)]
        changes[section] = getattr(scenario, section).model_copy(update={key: offer.to_dict()})
    return scenario.model_copy(update=changes)


@dataclass(frozen=True)
class Nearest:
    kept: Array  # Positions of the draws.
    behaviours: pd.DataFrame  # Theirs, corrected.
    is_near: bool  # Whether the data are like anything that was drawn.


def nearest(surveyed: Array, data: Array, sizes: Array, drawn: pd.DataFrame) -> Nearest:
    # On this scale, every share has the same sampling error.
    points = np.arcsin(np.sqrt(np.vstack([surveyed, data]))) * 2 * np.sqrt(np.minimum(sizes, 400))
    apart = cdist(points[-501:], points[:-1])  # The data, and the last 500 draws.
    loneliness = np.sort(apart[:-1], axis=1)[:, 1 : NEIGHBOURS + 1].mean(axis=1)
    usual = max(np.quantile(loneliness, 0.99), len(data) ** 0.5)
    is_near = np.sort(apart[-1])[:NEIGHBOURS].mean() <= FAR * usual
    count = max(FEWEST_KEPT, round(KEPT * len(surveyed)))
    near = np.argsort(apart[-1], kind="stable")[: 3 * count]
    # A key's range may depend on the rules, so it is placed among the draws with the same ones.
    by_rules = drawn.groupby(list(RULES))
    places = (by_rules.rank() - 0.5) / by_rules.transform("count")
    telling = _predictions(points, places.join(pd.get_dummies(drawn[list(RULES)], dtype=float)))
    off = telling[:-1] - telling[-1]
    kept = np.sort(near[np.argsort((off[near] ** 2).sum(axis=1), kind="stable")[:count]])
    return Nearest(kept, _corrected(drawn, places.iloc[kept], off[kept]), bool(is_near))


def _corrected(drawn: pd.DataFrame, places: pd.DataFrame, off: Array) -> pd.DataFrame:
    """Each key moved by regression to where a path equal to the data would put it, in range."""
    scores = pd.DataFrame(special.ndtri(places), places.index, places.columns)
    for key, distance in zip(scores, off.T, strict=False):
        if (known := scores[key].notna().to_numpy()).sum() >= FEWEST_KEPT / 2 and np.ptp(distance):
            scores[key] -= np.polyfit(distance[known], scores[key][known], 1)[0] * distance
    kept = drawn.loc[places.index].copy()
    for _, prior in drawn.groupby(list(RULES)):
        rows = kept.index.intersection(prior.index)
        for key in prior[places.columns].dropna(axis="columns"):
            new = special.ndtr(scores.loc[rows, key])
            kept.loc[rows, key] = np.quantile(prior[key], new, method="nearest")
    return kept


def _predictions(points: Array, targets: pd.DataFrame) -> Array:
    """What each path says of the parameters, by regression (Fearnhead and Prangle, 2012).

    Distance in these ignores the ways in which paths differ by chance.
    """
    centred = points - points[:-1].mean(axis=0)
    most = min(COMPONENTS, int(np.sqrt(len(targets) / 15)))  # Few enough not to overfit.
    parts = centred @ np.linalg.svd(centred[:-1], full_matrices=False)[2][:most].T
    one, other = np.triu_indices(parts.shape[1])
    terms = np.column_stack([np.ones(len(parts)), parts, parts[:, one] * parts[:, other]])
    scaled = ((targets - targets.mean()) / targets.std()).fillna(0).to_numpy()
    said = terms @ np.linalg.lstsq(terms[:-1], scaled, rcond=None)[0]
    # A regression says nothing of a key that it explains only by chance, or beyond its draws.
    draws, slopes = len(targets), terms.shape[1] - 1
    by_chance = stats.beta.isf(FALSE_ALARMS, slopes / 2, (draws - slopes - 1) / 2)
    said[:, said[:-1].var(axis=0) <= by_chance] = 0
    return np.asarray(said.clip(*np.quantile(said[:-1], [0.01, 0.99], axis=0)))


def priors(drawn: pd.DataFrame) -> ByRule:
    return {
        (side, str(rule)): own.filter(regex=rf"^{side}\.").drop(columns=key).dropna(axis="columns")
        for side, key in zip(SIDES, RULES, strict=True)
        for rule, own in drawn.groupby(key, sort=False)
    }


def of_one_rule(
    surveyed: Array, data: Array, sizes: Array, drawn: pd.DataFrame, prior: pd.DataFrame
) -> pd.DataFrame:
    """A key means something else under another rule, so each rule is fitted on its own draws."""
    found = nearest(surveyed[prior.index], data, sizes, drawn.loc[prior.index])
    return found.behaviours[prior.columns]


def behaviours(kept: pd.DataFrame, fits: ByRule) -> pd.DataFrame:
    """The rules of the draws that were kept, each with keys from that rule's own fit."""
    joined = kept.copy()
    for (side, rule), fit in fits.items():
        rows = kept.index[kept[f"{side}.rule"] == rule]
        joined.loc[rows, fit.columns] = fit.iloc[np.arange(len(rows)) % len(fit)].set_axis(rows)
    return joined


def fitted(drawn: pd.DataFrame, fits: ByRule) -> pd.DataFrame:
    rows, before = [], priors(drawn)
    tests = sum(fit.shape[1] for fit in fits.values())
    for (side, rule), fit in fits.items():
        for key, own in fit.items():
            prior = before[side, rule][key]
            # Weibull's quantiles of a small sample hold a further draw as often as they claim to.
            median, low, high = np.quantile(own, ENDS, method="weibull")
            prior_low, prior_high = np.quantile(prior, ENDS[1:], method="weibull")
            differs = stats.ks_2samp(own, prior).pvalue < FALSE_ALARMS / tests
            is_narrowed = bool(differs and high - low < NARROWED * (prior_high - prior_low))
            rows.append((key, median, low, high, prior_low, prior_high, is_narrowed, rule))
    names = ["key", "median", "low", "high", "prior_low", "prior_high", "narrowed", "rule"]
    return pd.DataFrame(rows, columns=names)


def rules(drawn: pd.DataFrame, kept: Array) -> pd.DataFrame:
    rows = []
    for side, key in zip(SIDES, RULES, strict=True):
        for rule, prior in drawn[key].value_counts(normalize=True, sort=False).items():
            share, low, high = wilson((drawn[key].iloc[kept] == rule).sum(), len(kept))
            rows.append((side, rule, share, low, high, prior, bool(high < EXCLUDED * prior)))
    return pd.DataFrame(rows, columns=["side", "rule", "share", "low", "high", "prior", "excluded"])


def is_informative(drawn: pd.DataFrame, kept: Array) -> bool:
    """Whether the kept draws differ clearly from all of them, in any key or rule."""
    columns = pd.get_dummies(drawn, dtype=float)
    is_kept = np.isin(np.arange(len(columns)), kept)
    samples = ((c[is_kept].dropna(), c[~is_kept].dropna()) for _, c in columns.items())
    chances = [stats.ks_2samp(*pair).pvalue for pair in samples if min(map(len, pair))]
    return bool(min(chances, default=1) < FALSE_ALARMS / columns.shape[1])
