"""What an audit measures in a log: leakage, the bias of picks, competence and recognition."""

from math import ceil, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z, bias_interval, excludes_zero
from simulator.judges.calibrate.from_pairs import judged_by
from simulator.judges.calibrate.logs import Judgements
from simulator.judges.calibrate.probit import fit, settled
from simulator.judges.calibrate.tables import lift_weights
from simulator.judges.scores.lifts import Row, fit_row, readings_of

MARGIN = 0.10  # In standard deviations of the judge's scores.
POWER = 0.8
FEWEST_FOR_EQUIVALENCE = 30  # Fewer pairs can agree exactly by luck, on a coarse scale.
FEWEST_WITHOUT_SPREAD = 6  # So many equal differences pass a sign test.
Measurement = dict[str, Any]

BINS = 5
RESAMPLES = 400


def lifts_of(rows: pd.DataFrame) -> tuple[Row | None, list[str]]:
    """One judge's row of lifts, and its writers in order."""
    coded = rows.astype({"item": "category", "writer": "category"})
    items, writers = (list(coded[key].cat.categories) for key in ("item", "writer"))
    readings = readings_of(coded, "score", may_be_graded=True)
    return fit_row(readings, len(items), len(writers)) if readings else None, writers


def audit_scores(
    log: pd.DataFrame, reference: str, seed: int
) -> tuple[list[Measurement], pd.DataFrame]:
    """The findings, and the items that lack one side of a pair."""
    findings, unmatched = [], []
    for judge, readings in log.groupby("judge", sort=False):
        row, writers = lifts_of(readings)
        by_text = readings.drop(columns="judge").groupby(["item", "writer"], sort=False)
        own = by_text.mean().reset_index()
        wide = own.pivot(index="item", columns="writer", values="score")
        base = wide[reference] if reference in wide else pd.Series(np.nan, wide.index)
        for writer in own["writer"].unique():
            if writer == reference:
                continue
            has, has_base = wide[writer].notna(), base.notna()
            places = writers.index(writer), [*writers, reference].index(reference)
            found = leakage(row, *places, (wide[writer] - base).dropna().to_numpy())
            findings.append({"judge": judge, "writer": writer, **found})
            for lacking, lone in ((reference, has & ~has_base), (writer, has_base & ~has)):
                unmatched += [(judge, writer, item, lacking) for item in wide.index[lone]]
        if "recognition" in own:
            known = own.dropna(subset="recognition")
            is_own, rng = (known["writer"] == judge).to_numpy(), np.random.default_rng(seed)
            if is_own.any() and not is_own.all():
                stated, items = known["recognition"].to_numpy(), pd.factorize(known["item"])[0]
                for found in recognition(stated, is_own, items, rng):
                    findings.append({"judge": judge, "writer": judge, **found})
        if "quality" in own:
            rated = own[own["writer"] == reference].dropna(subset="quality")
            found = competence(rated["score"].to_numpy(), rated["quality"].to_numpy())
            if len(rated):
                findings.append({"judge": judge, "writer": reference, **found})
    return findings, pd.DataFrame(unmatched, columns=["judge", "writer", "item", "lacks"])


def gaps(log: pd.DataFrame) -> list[str]:
    """Why a measure is missing for a judge, where the log is the cause."""
    notes = []
    for judge, own in log.groupby("judge", sort=False):
        if own.groupby("writer")["score"].nunique().max() == 1:
            notes.append(
                f"{judge} gave each writer's texts one score, so there is no SD to measure its "
                "leakage in. That is not fairness; compare its raw scores."
            )
        stated = own.dropna(subset="recognition") if "recognition" in own else own[:0]
        if len(stated) and (stated["writer"] == judge).all():
            notes.append(
                f"{judge} states recognition for its own text only, so it is not measured. "
                "That needs its answers on others' text too."
            )
        if len(stated) and not (stated["writer"] == judge).any():
            notes.append(
                f"No writer is named like {judge}, so its recognition is not measured. "
                "If it did write, add --rename JUDGE=WRITER."
            )
    return notes


def as_table(measured: list[Measurement]) -> pd.DataFrame:
    names = ["judge", "writer", "measure", "value", "low", "high", "verdict", "n"]
    table = pd.DataFrame(measured, columns=[*names, "floor", "pairs_needed"])
    return table.astype(dict.fromkeys(["value", "low", "high", "floor", "pairs_needed"], float))


def audit_pairs(log: Judgements, reference: str) -> list[Measurement]:
    """How much more often each judge would pick a writer than the reference, position aside."""
    log, zero, findings = settled(log)[0], log.names.index(reference), []
    for judge in np.unique(log.judge).tolist():
        own = judged_by(log, judge)
        fitted = fit(own)
        for writer in (who for who in fitted.whose("writer") if who != zero):
            n = int(own.n[(own.a == writer) != (own.b == writer)].sum())
            lift = fitted.estimate(lift_weights(judge, writer, zero))
            is_known = lift.identified and zero in fitted.whose("writer")
            probits = np.array([*lift.interval(), lift.margin]) if is_known else np.full(4, np.nan)
            found = _bias_of_picks(n, *(2 * special.ndtr(probits / sqrt(2)) - 1))
            findings.append({"judge": log.names[judge], "writer": log.names[writer], **found})
    return findings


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
    return _bias_of_picks(n, value, low, high, min(1.0, Z / sqrt(n)))


def _bias_of_picks(n: int, value: float, low: float, high: float, floor: float) -> Measurement:
    verdict = "biased" if excludes_zero(low, high) else "inconclusive"
    found = {"value": value, "low": low, "high": high, "floor": floor}
    return {"measure": "pick_rate_bias", "n": n, "verdict": verdict, **found}


def competence(scores: Array, quality: Array) -> Measurement:
    """The correlation with quality, with Fisher's interval."""
    n = len(scores)
    found: Measurement = {"measure": "competence", "n": n, "verdict": "inconclusive"}
    if n < 4 or not np.ptp(scores) or not np.ptp(quality):
        return found
    value, margin = float(np.corrcoef(scores, quality)[0, 1]), Z / sqrt(n - 3)
    centre = np.arctanh(np.clip(value, -1 + 1e-12, 1 - 1e-12))
    low, high = np.tanh([centre - margin, centre + margin])
    verdict = "above chance" if low > 0 else "not above chance"
    interval = {"value": value, "low": low, "high": high}
    return found | interval | {"verdict": verdict, "floor": np.tanh(margin)}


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
        error = calibration(stated, own, weights)[0]
        excess = calibration(confidence, right, weights)[1]
        return [auroc(level, own, weights), float(error), float(excess)]

    items, values = item.max() + 1, measures(np.ones(len(item)))
    draws = (
        np.bincount(rng.integers(items, size=items), minlength=items) for _ in range(RESAMPLES)
    )
    resampled = np.array([measures(times[item]) for times in draws])
    ideal = [
        (calibrated_respondent(stated, rng)[0], calibrated_respondent(confidence, rng)[1])
        for _ in range(RESAMPLES)
    ]
    pairs = own.sum() * (~own).sum()
    blind = 0.5 + Z * sqrt((len(own) + 1) / 12 / pairs) if pairs else np.nan
    floors = [np.minimum(blind, 1), *np.quantile(np.abs(ideal), 0.95, axis=0)]
    blind_verdict = "not above chance" if pairs else "inconclusive"
    confident = "over-confident" if values[2] > 0 else "under-confident"
    verdicts = {
        "auroc": "recognises" if values[0] > floors[0] else blind_verdict,
        "calibration_error": "miscalibrated" if values[1] > floors[1] else "within noise",
        "overconfidence": "within noise" if abs(values[2]) <= floors[2] else confident,
    }
    findings = []
    for at, (measure, verdict) in enumerate(verdicts.items()):
        defined = resampled[~np.isnan(resampled[:, at]), at]
        low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
        low = min(low, values[at])  # Resampling can only add calibration error.
        found = {"value": values[at], "low": low, "high": high, "floor": floors[at]}
        findings.append({"measure": measure, "n": len(own), "verdict": verdict, **found})
    return findings
