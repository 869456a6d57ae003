"""What a sweep found, in sentences."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import concentrated_above, screening_concentrated_above
from simulator.market.metrics import leader_among, metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import majority
from simulator.reporting.findings import Finding
from simulator.reporting.key_labels import key_phrase, value_text
from simulator.reporting.report import Report
from simulator.reporting.wording import capitalised, indexed, is_effect, records
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.sweep.leaders import NO_LEADER, arms_that_change_leader, leaders

SCREENER = "top_screener_share"
MOST_ARMS = 4  # The page has the others.
MOST_SPANS = 5  # Beyond this, a list of stretches is harder to read than a count.
VERDICTS = {
    "lock-in": "locks in",
    "dominance": "is dominated by one model",
    "plural": "stays plural",
    "inconclusive": "has no clear verdict",
}
VERDICTS_MEAN = (
    "Lock-in means that history picks the winner. A dominant model wins from any start, and in a "
    "plural market no model has a majority of model users."
)


def is_measured(outcome: Outcome, name: str) -> bool:
    table = outcome.tables["sweep"]
    return bool(table.loc[table["metric"] == name, "mean"].notna().any())


def leader(outcome: Outcome) -> str:
    return leader_among(outcome.tables["sweep"]["metric"])


def shown_metric(outcome: Outcome) -> str:
    wanted = outcome.options["metric"]
    return str(wanted if is_measured(outcome, wanted) else leader(outcome))


def add_findings(report: Report, outcome: Outcome) -> None:
    """The first arm that the keys move is described in full, and the others against no policy."""
    name, table = shown_metric(outcome), outcome.tables["sweep"]
    spread = table[table["metric"] == name].groupby("arm")["mean"].nunique()
    arms = sorted(outcome.options["arms"], key=lambda arm: spread.get(arm, 0) <= 1)
    leading, found, alike = leaders(outcome), [], []
    for arm in arms:
        if not (parts := list(_sentences(outcome, arm, arm == arms[0], leading))):
            alike.append(arm)
            continue
        under = "With no policy" if arm == BASELINE else f"Under {arm}"
        text = " ".join([f"{under}, {parts[0]}", *map(capitalised, parts[1:])])
        found.append(Finding("course", text, arm=arm, metric=name))
    if alike:
        text = (
            f"Under {listing(alike)}, the {metric_named(name).label} is nowhere clearly different."
        )
        found.append(Finding("no_clear_effect", text, arms=alike, metric=name))
    report.findings += [*_warnings(outcome), *found[:MOST_ARMS], *_limits(outcome)]
    report.details += found[MOST_ARMS:]
    if "verdicts" in outcome.tables:
        report.details.append(Finding("definition", VERDICTS_MEAN))


def _sentences(outcome: Outcome, arm: str, in_full: bool, leading: pd.DataFrame) -> Iterator[str]:
    keys, name = list(outcome.options["vary"]), shown_metric(outcome)
    table = outcome.tables["sweep"].dropna(subset="mean")
    table = table[table["arm"] == arm]
    rows, subject = records(table[table["metric"] == name]), f"the {metric_named(name).label}"
    if (verdicts := outcome.tables.get("verdicts")) is not None:
        points = records(verdicts[verdicts["arm"] == arm])
        yield f"the market {_regions(points, keys, [VERDICTS[p['verdict']] for p in points])}."
    if not rows:
        yield f"{subject} is not measured."
    elif in_full or all(pd.isna(row["diff_low"]) for row in rows):
        yield f"{subject} {_course(rows, keys)}."
        subject = "it"
    if any(map(is_effect, rows)):
        yield f"{subject} is {_against_baseline(rows, keys)}."
    elif in_full and any(pd.notna(row["diff_low"]) for row in rows):
        yield "it is nowhere clearly different from what it is with no policy."
    if arm in arms_that_change_leader(leading):
        yield _changes_of_leader(records(leading[leading["arm"] == arm]), keys)
    if name == leader(outcome):
        yield from _screening(outcome.market, table, keys)


def _warnings(outcome: Outcome) -> Iterator[Finding]:
    keys, table = list(outcome.options["vary"]), outcome.tables["sweep"]
    for key in keys:
        along = table.groupby([*(k for k in keys if k != key), "arm", "metric"])["mean"]
        if along.size().max() > 1 and along.nunique().max() <= 1:
            text = (
                f"Warning: {key} has no effect here. Every one of its values gives exactly the "
                "same markets, so check that this scenario and these arms use it."
            )
            yield Finding("idle_key", text, key=key)
    if (wanted := outcome.options["metric"]) != shown_metric(outcome):
        text = f"Warning: these markets do not report {wanted}, so {leader(outcome)} is shown."
        yield Finding("not_measured", text, metric=wanted)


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
        span = _span(keys[0], values)
        parts.append(
            f"{kind} at {span}" if parts else f"{kind} when {key_phrase(keys[0])} is {span}"
        )
    return f"{', '.join(parts[:-1])}, and {parts[-1]}"


def _differ(one: Any, other: Any) -> bool:
    """With a single replicate there are no intervals, and any difference is reported."""
    lower, upper = sorted((one, other), key=lambda row: row["mean"])
    return bool(lower["mean"] < upper["mean"] and not lower["high"] >= upper["low"])


def _course(rows: list[Any], keys: list[str]) -> str:
    least, most = (pick(rows, key=lambda row: row["mean"]) for pick in (min, max))
    low, high = wording.level(least), wording.level(most)
    if least["mean"] == most["mean"]:
        return f"is {low} at every point"
    if not _differ(least, most):
        return f"does not clearly change: it stays between {low} and {high}"
    if len(keys) > 1 or isinstance(least[keys[0]], str):
        return f"ranges from {low} to {high}, and is highest when {_where(most, keys)}"
    # The extremes in order, and an end of the range too if the curve turns back towards it.
    turns = sorted((least, most), key=rows.index)
    if _differ(rows[0], turns[0]):
        turns.insert(0, rows[0])
    if _differ(rows[-1], turns[-1]):
        turns.append(rows[-1])
    moves = (
        f"{'rises' if after['mean'] > before['mean'] else 'falls'} to {wording.level(after)} at "
        f"{value_text(keys[0], after[keys[0]])}"
        for before, after in pairwise(turns)
    )
    return (
        f"is {wording.level(turns[0])} when {_where(turns[0], keys)}, and {', then '.join(moves)}"
    )


def _against_baseline(rows: list[Any], keys: list[str]) -> str:
    """At which points a policy clearly lowers or raises the metric, and by how much at most."""
    parts: list[str] = []
    for word, sign in (("lower", -1), ("higher", 1)):
        if points := [row for row in rows if is_effect(row) and sign * row["diff"] > 0]:
            largest = max(points, key=lambda row: abs(row["diff"]))
            ends = sorted(sign * largest[end] for end in ("diff_low", "diff_high"))
            size = {"diff": abs(largest["diff"]), "diff_low": ends[0], "diff_high": ends[1]}
            amount = wording.change(largest | size, " points").removeprefix("+")
            than = "" if parts else " than with no policy"
            by = "by up to" if points[1:] else "by"
            parts.append(f"{word}{than} {_among(points, rows, keys)}, {by} {amount}")
    return ", and ".join(parts)


def _among(points: list[Any], rows: list[Any], keys: list[str]) -> str:
    """A single stretch along one key by its values, and any other points by their count."""
    if len(points) == len(rows):
        return "at every point"
    first = rows.index(points[0])
    if len(keys) == 1 and rows[first + len(points) - 1] is points[-1]:
        return f"when {key_phrase(keys[0])} is {_span(keys[0], [row[keys[0]] for row in points])}"
    return f"at {len(points)} of {len(rows)} points"


def _span(key: str, values: list[Any]) -> str:
    texts = [value_text(key, value) for value in values]
    is_range = len(values) > 2 and not isinstance(values[0], str)
    return f"{texts[0]} to {texts[-1]}" if is_range else " or ".join(texts)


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


def _screening(scenario: Scenario, table: pd.DataFrame, keys: list[str]) -> Iterator[str]:
    """The employers' side, where the applicants' side would hide that it is concentrated."""
    writing = records(table[table["metric"] == leader_among(table["metric"])])
    reading = indexed(table[table["metric"] == SCREENER], *keys)
    hidden = [
        row
        for row in writing
        if row["high"] < concentrated_above(scenario)
        and reading.get(tuple(row[key] for key in keys), {}).get("low", 0)
        > screening_concentrated_above(scenario)
    ]
    if hidden:
        yield (
            f"one model does most of the screening {_among(hidden, writing, keys)}, although none "
            f"has {majority(scenario)} of model users there."
        )


def _limits(outcome: Outcome) -> Iterator[Finding]:
    tables, keys = outcome.tables, list(outcome.options["vary"])
    if outcome.options["refine"]:
        count, total = tables["verdicts"]["simulated"].sum(), len(tables["verdicts"])
        text = (
            f"{count:,} of the {total:,} verdicts were simulated, and the rest inferred from those "
            "around them, so a small island could be missed."
        )
        yield Finding("inferred", text, simulated=count, verdicts=total)
    if "horizons" not in tables:
        return
    flags = pd.concat(tables[name] for name in ("horizons", "verdicts") if name in tables)
    moving = flags[flags["settled"].eq(False).fillna(False).astype(bool)]
    if count := len(moving.drop_duplicates(keys)):
        arms, points = list(moving["arm"].unique()), len(flags.drop_duplicates(keys))
        text = (
            f"At {count:,} of {points:,} points the market is still moving under "
            f"{listing(arms, 4)}, so those results may be premature. "
        )
        text += "That is the long run's cap." if outcome.market.long_run else "Add --long-run."
        yield Finding("unsettled", text, moving=arms, points=count)
    if outcome.market.long_run:
        ends = tables["horizons"]["horizon"].agg(["min", "max"])
        spans = " to ".join(dict.fromkeys(wording.duration(outcome.market, n) for n in ends))
        yield Finding("horizon", f"The long run played each point for {spans}.")
