"""The tables of `tipping`."""

import tomllib
from math import hypot
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Tables
from simulator.experiments.intervals import as_columns, wilson
from simulator.experiments.search.crossings import likely_sides
from simulator.scenario.lifts import own_text_edge
from simulator.scenario.parameters import RULE_COLUMNS
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.tipping.spans import edge_per_unit
from simulator.studies.tipping.subjects import INTENSITIES, Subject

RISES, FALLS, NEVER, ALWAYS, UNCLEAR = "rises", "falls", "never", "always", "unclear"
OWN = "this scenario"
CURVE_POINTS = 101
NO_INTERVAL = (np.nan, np.nan, np.nan)


def thresholds(subjects: list[Subject]) -> pd.DataFrame:
    rows = [row for subject in subjects for row in _threshold_rows(subject)]
    return pd.DataFrame(rows).astype({"settled": "boolean"})


def of_searches(arms: list[Subject], intensities: list[Subject]) -> Tables:
    tables = {
        "threshold": _with_shifts(thresholds(arms)),
        "chances": pd.concat(map(_chances, arms), ignore_index=True),
        "replicates": pd.concat(map(_replicates, arms), ignore_index=True),
    }
    if curves := [curve for subject in arms for curve in _curves(subject)]:
        tables["curves"] = pd.concat(curves, ignore_index=True)
    if intensities:
        own = [subject for subject in arms if subject.arm == BASELINE][-1]
        rows = [
            _intensities(subject.scenario) | row
            for subject in (own, *intensities)
            for row in _threshold_rows(subject)
        ]
        tables["intensities"] = pd.DataFrame(rows).drop(columns=["settled", "key_acts"])
    return tables


def by_rules(subjects: list[Subject]) -> pd.DataFrame:
    """With `usual_ending`: what happens at the higher values, which tells why none may lock in."""
    rows = []
    for subject in subjects:
        rules = subject.scenario.applicants.rule, subject.scenario.employers.rule
        values = np.array(subject.search.values)
        ending = pd.Series(subject.endings)[values >= np.median(values)].mode()[0]
        named = dict(zip(RULE_COLUMNS, rules, strict=True))
        rows += [named | row | {"usual_ending": ending} for row in _threshold_rows(subject)]
    return pd.DataFrame(rows).astype({"settled": "boolean"})


def _intensities(scenario: Scenario) -> dict[str, float]:
    values = scenario.applicants.intensity, scenario.employers.intensity
    return dict(zip(INTENSITIES, values, strict=True))


def _threshold_rows(subject: Subject) -> list[dict[str, Any]]:
    """A row for each crossing, or one without a threshold."""
    search, span = subject.search, subject.span
    found = [
        (crossing.estimate(), RISES if crossing.rises else FALLS, search.is_precise(crossing))
        for crossing in search.crossings()
    ]
    unit = edge_per_unit(subject.scenario, span.key)
    rows = []
    for (middle, low, high), course, precise in found or [(NO_INTERVAL, _level(subject), False)]:
        rows.append(
            {"arm": subject.arm, "key": span.key, "event": str(subject.event)}
            | {"threshold": middle, "low": low, "high": high, "crossing": course}
            | as_columns("edge", [unit * middle, *sorted([unit * low, unit * high])])
            | {"range_low": span.low, "range_high": span.high, "precise": precise}
            | {"happened": sum(search.events), "replicates": len(search.events)}
            | {"rounds": subject.scenario.rounds, "settled": subject.settled}
            | {"key_acts": not subject.is_idle}
        )
    return rows


def _level(subject: Subject) -> str:
    """With no crossing: on which side of half the chance stays, if that is clear."""
    counts = subject.search.counts()
    is_above = likely_sides(counts)[0]
    against = counts.totals - counts.hits if is_above else counts.hits
    if (2 * against > counts.totals).any() or wilson(against.sum(), counts.totals.sum())[2] > 0.5:
        return UNCLEAR
    return ALWAYS if is_above else NEVER


def _with_shifts(table: pd.DataFrame) -> pd.DataFrame:
    """How far each arm moves the baseline's first crossing in the same direction."""
    firsts = table.dropna(subset="threshold").drop_duplicates(["arm", "key", "crossing"])
    bases = {(row.key, row.crossing): row for row in firsts.itertuples() if row.arm == BASELINE}
    shifts = np.full((len(table), 3), np.nan)
    for row in firsts.itertuples():
        if row.arm != BASELINE and (base := bases.get((row.key, row.crossing))):
            shift = row.threshold - base.threshold
            below = hypot(row.threshold - row.low, base.high - base.threshold)
            above = hypot(row.high - row.threshold, base.threshold - base.low)
            shifts[row.Index] = shift, shift - below, shift + above
    return table.assign(**as_columns("shift", shifts.T))


def _frame(subject: Subject, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"arm": subject.arm, "key": subject.span.key, **columns})


def _chances(subject: Subject) -> pd.DataFrame:
    counts = subject.search.counts()
    chance, low, high = wilson(counts.hits, counts.totals)
    tally = {"happened": counts.hits.astype(int), "replicates": counts.totals}
    return _frame(subject, value=counts.values, **tally, chance=chance, low=low, high=high)


def _replicates(subject: Subject) -> pd.DataFrame:
    search = subject.search
    numbers = np.arange(len(search.values))
    return _frame(
        subject,
        value=search.values,
        replicate=numbers,
        happened=search.events,
        ending=subject.endings,
    )


def _curves(subject: Subject) -> list[pd.DataFrame]:
    curves = []
    for number, crossing in enumerate(subject.search.crossings(), start=1):
        middle, (first, last) = crossing.estimate()[0], crossing.window
        offsets = np.linspace(-1, 1, CURVE_POINTS)
        # Closer together near the threshold, where the curve is steep.
        values = middle + offsets * np.abs(offsets) * np.where(
            offsets < 0, middle - first, last - middle
        )
        chance, low, high = crossing.curve(values)
        curves.append(
            _frame(subject, curve=number, value=values, chance=chance, low=low, high=high)
        )
    return curves


def edges(scenario: Scenario) -> pd.DataFrame:
    """The scenario's own-text edge, and then those measured in real data."""
    text = Path(__file__).with_name("measured_edges.toml").read_text("utf-8")
    edge, low, high = own_text_edge(scenario)
    own = {"label": OWN, "edge": edge, "low": low, "high": high, "source": "The scenario's lifts"}
    columns = ["label", "edge", "low", "high", "least", "most", "source", "about"]
    return pd.DataFrame([own, *tomllib.loads(text)["edges"]], columns=columns)
