"""What a sweep found, in sentences."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.reporting import wording
from simulator.reporting.definitions import capitalised, describe_arm
from simulator.reporting.wording import is_effect, records
from simulator.scenario.schema import BASELINE
from simulator.stats.metrics import metric
from simulator.storage.outcome import Outcome
from simulator.studies.key_labels import key_phrase, value_text
from simulator.studies.sweep.design import DEFAULT_METRIC
from simulator.studies.sweep.leaders import NO_LEADER, arms_that_change_leader, leaders

SCREENER = "top_screener_share"
MOST_SPANS = 5  # Beyond this, a list of stretches is harder to read than a count.
VERDICTS = {
    "lock-in": "locks in (history picks the winner)",
    "dominance": "is dominated (one model wins from any start)",
    "plural": "stays plural (no model has half)",
    "inconclusive": "has no clear verdict",
}


def is_measured(outcome: Outcome, name: str) -> bool:
    table = outcome.tables["sweep"]
    return bool(table.loc[table["metric"] == name, "mean"].notna().any())


def shown_metric(outcome: Outcome) -> str:
    wanted = outcome.options.get("metric", DEFAULT_METRIC)
    return str(wanted if is_measured(outcome, wanted) else DEFAULT_METRIC)


def findings(outcome: Outcome) -> list[str]:
    keys, name, table = (
        list(outcome.options["vary"]),
        shown_metric(outcome),
        outcome.tables["sweep"],
    )
    found, leading = list(_warnings(outcome)), leaders(outcome)
    verdicts = outcome.tables.get("verdicts")
    # An arm that no key moves answers no question, so it comes last.
    spread = table[table["metric"] == name].groupby("arm")["mean"].nunique()
    for arm in sorted(outcome.options["arms"], key=lambda arm: spread.get(arm, 0) <= 1):
        parts = []
        if verdicts is not None:
            rows = records(verdicts[verdicts["arm"] == arm])
            parts.append(
                f"the market {_regions(rows, keys, [VERDICTS[r['verdict']] for r in rows])}."
            )
        own = table[table["arm"] == arm].dropna(subset="mean")
        parts += _course(records(own[own["metric"] == name]), keys, name)
        if arm in arms_that_change_leader(leading):
            parts.append(_changes_of_leader(records(leading[leading["arm"] == arm]), keys))
        if name == DEFAULT_METRIC:
            parts += _screening(own, keys)
        under = "With no policy"
        if arm != BASELINE:
            under = f"Under {arm} ({describe_arm(outcome.market, arm)})"
        found.append(" ".join([f"{under}, {parts[0]}", *map(capitalised, parts[1:])]))
    return [*found, *_limits(outcome)]


def _warnings(outcome: Outcome) -> Iterator[str]:
    keys, table = list(outcome.options["vary"]), outcome.tables["sweep"]
    for key in keys:
        along = table.groupby([*(k for k in keys if k != key), "arm", "metric"])["mean"]
        if along.size().max() > 1 and along.nunique().max() <= 1:
            yield (
                f"Warning: {key} has no effect here. Every one of its values gives exactly the "
                "same markets, so check that this scenario and these arms use it."
            )
    if (wanted := outcome.options.get("metric", DEFAULT_METRIC)) != shown_metric(outcome):
        yield f"Warning: these markets do not report {wanted}, so {DEFAULT_METRIC} is shown."


def _where(row: Any, keys: list[str]) -> str:
    return listing(f"{key_phrase(key)} is {value_text(key, row[key])}" for key in keys)


def _regions(rows: list[Any], keys: list[str], kinds: list[str]) -> str:
    """Stretches of points of one kind along a single key, or else counts."""
    stretches = [
        (kind, [row[keys[0]] for _, row in run])
        for kind, run in groupby(zip(kinds, rows, strict=True), key=lambda pair: pair[0])
    ]
    if len(stretches) == 1:
        return f"{kinds[0]} at every point"
    if len(keys) > 1 or len(stretches) > MOST_SPANS:
        (first, count), *rest = Counter(kinds).most_common()
        return listing(
            [f"{first} at {count} of {len(kinds)} points", *(f"{k} at {n}" for k, n in rest)]
        )
    parts: list[str] = []
    for kind, values in stretches:
        texts = [value_text(keys[0], value) for value in values]
        is_range = len(values) > 2 and not isinstance(values[0], str)
        span = f"{texts[0]} to {texts[-1]}" if is_range else " or ".join(texts)
        parts.append(
            f"{kind} at {span}" if parts else f"{kind} when {key_phrase(keys[0])} is {span}"
        )
    return f"{', '.join(parts[:-1])}, and {parts[-1]}"


def _course(rows: list[Any], keys: list[str], name: str) -> list[str]:
    subject = f"the {metric(name).label}"
    if not rows:
        return [f"{subject} is not measured."]
    least, most = (pick(rows, key=lambda row: row["mean"]) for pick in (min, max))
    if least["mean"] == most["mean"]:
        parts = [f"{subject} is {wording.level(least)} at every point."]
    elif least["high"] >= most["low"]:
        parts = [
            f"{subject} does not clearly change: it stays between {wording.level(least)} and "
            f"{wording.level(most)}."
        ]
    else:
        first, last = sorted((least, most), key=rows.index)
        end = (
            f"at {value_text(keys[0], last[keys[0]])}"
            if len(keys) == 1
            else f"when {_where(last, keys)}"
        )
        parts = [
            f"{subject} goes from {wording.level(first)} when {_where(first, keys)} to "
            f"{wording.level(last)} {end}."
        ]
    if pd.notna(least["diff_low"]):
        kinds = [
            ("lower" if row["diff"] < 0 else "higher")
            if is_effect(row)
            else "not clearly different"
            for row in rows
        ]
        parts.append(f"compared with no policy, it is {_regions(rows, keys, kinds)}.")
    return parts


def _changes_of_leader(rows: list[Any], keys: list[str]) -> str:
    clear = [row for row in rows if row["leader"] != NO_LEADER]
    changes = [pair for pair in pairwise(clear) if pair[0]["leader"] != pair[1]["leader"]]
    if len(keys) > 1 or len(changes) > 2 or isinstance(rows[0][keys[0]], str):
        kinds = [
            f"{row['leader']} leads".replace(f"{NO_LEADER} leads", "none clearly leads")
            for row in rows
        ]
        return f"the winner changes: {_regions(rows, keys, kinds)}."
    steps = (
        f"from {before['leader']} to {after['leader']} between "
        f"{value_text(keys[0], before[keys[0]])} and {value_text(keys[0], after[keys[0]])}"
        for before, after in changes
    )
    return f"the winner changes {', and '.join(steps)}."


def _screening(table: pd.DataFrame, keys: list[str]) -> list[str]:
    """The employers' side of the market."""
    rows = records(table[table["metric"] == SCREENER].dropna(subset="low"))
    if not rows:
        return []
    kinds = [
        "over half" if r["low"] > 0.5 else "under half" if r["high"] < 0.5 else "about half"
        for r in rows
    ]
    return [f"in screening, the leading model's share is {_regions(rows, keys, kinds)}."]


def _limits(outcome: Outcome) -> Iterator[str]:
    verdicts, horizons = outcome.tables.get("verdicts"), outcome.tables.get("horizons")
    if verdicts is not None and outcome.options.get("refine"):
        yield (
            f"{verdicts['simulated'].sum():,} of the {len(verdicts):,} verdicts were simulated, "
            "and the rest inferred from those around them, so a small island could be missed. "
            "Other results cover only the simulated points."
        )
    if horizons is None:
        return
    keys = [*outcome.options["vary"], "arm"]
    flags = pd.concat(
        table[[*keys, "settled"]] for table in (horizons, verdicts) if table is not None
    )
    moving = flags[flags["settled"].eq(False).fillna(False).astype(bool)]
    if count := len(moving.drop_duplicates(keys[:-1])):
        points = len(horizons.drop_duplicates(keys[:-1]))
        is_long = outcome.options["long_run"]
        yield (
            f"At {count:,} of {points:,} points the market is still moving under "
            f"{listing(moving['arm'].unique(), 4)}, so those results may be premature. "
            + ("The long run reached its cap there." if is_long else "--long-run plays on.")
        )
    if outcome.options["long_run"]:
        spans = (
            wording.duration(outcome.market, n) for n in horizons["horizon"].agg(["min", "max"])
        )
        yield f"The long run played each point for {' to '.join(dict.fromkeys(spans))}."
