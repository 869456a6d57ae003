"""The tables of `decide`, from a finished search."""

import numpy as np
import pandas as pd

from simulator.engine.outcome import Tables
from simulator.experiments.intervals import means_by, wilson
from simulator.experiments.settling import settledness
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.answer import FRESH, SEARCH
from simulator.studies.decide.choice import closest_first, near_the_best
from simulator.studies.decide.efficacy import efficacy_table
from simulator.studies.decide.measurements import measurement_table
from simulator.studies.decide.search import Search
from simulator.studies.decide.targets import Target
from simulator.studies.decide.trials import LATE_CHANGES

CELL = ["sample", "arm", "hypothesis"]


def make_tables(search: Search, chosen: str, suffices: bool) -> Tables:
    samples = {SEARCH: search.outcomes, FRESH: pd.concat(search.fresh.values())}
    outcomes = pd.concat(samples, names=["sample"]).reset_index("sample").reset_index(drop=True)
    markets = pd.DataFrame(
        {"hypothesis": market.hypothesis, "draw": market.draw, **market.point.values}
        for market in search.markets
    )
    markets.insert(0, "sample", np.where(markets["draw"] < search.standard.draws, SEARCH, FRESH))
    tables = {
        "decision": _decision(search, chosen, suffices),
        "hypotheses": _by_hypothesis(search, outcomes),
        "targets": pd.concat([_by_target(outcomes, t) for t in search.targets], ignore_index=True),
        "measurements": measurement_table(outcomes, markets, chosen),
    }
    if chosen != BASELINE:
        tables["efficacy"] = efficacy_table(search, chosen)
    return tables | {"worlds": markets, "outcomes": outcomes}


def _shares(outcomes: pd.DataFrame, by: list[str], column: str = "meets") -> pd.DataFrame:
    counts = outcomes.groupby(by, sort=False)[column].agg(["sum", "size"])
    meets, low, high = wilson(counts["sum"].to_numpy(), counts["size"].to_numpy())
    return pd.DataFrame({"meets": meets, "low": low, "high": high, "worlds": counts["size"]})


def _costs(outcomes: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    parts = []
    for name, least in (("cost", 0), ("extra_cost", None)):
        means = means_by(outcomes, by, name, least).set_index(by)[["mean", "low", "high"]]
        parts.append(means.set_axis([name, f"{name}_low", f"{name}_high"], axis="columns"))
    return pd.concat(parts, axis="columns")


def _decision(search: Search, chosen: str, suffices: bool) -> pd.DataFrame:
    outcomes = search.balanced
    order = list(dict.fromkeys([chosen, *closest_first(outcomes)]))
    table = _shares(outcomes, ["arm"]).join(_costs(outcomes, ["arm"])).loc[order]
    table["recommended"] = (table.index == chosen) & suffices
    table["closest"] = (table.index == chosen) & (not suffices)
    table["tied"] = table.index.isin([] if suffices else near_the_best(outcomes))
    table["status"] = [_status(search, str(arm), n) for arm, n in table["worlds"].items()]
    each = _shares(search.outcomes, ["arm", "hypothesis"]).reset_index()
    worst = each.sort_values("meets", kind="stable").drop_duplicates("arm").set_index("arm")
    table["worst_hypothesis"] = worst["hypothesis"]
    fresh = _shares(pd.concat(search.fresh.values()), ["arm"])
    for prefix, shares in (("worst", worst), ("fresh", fresh)):
        table[[prefix, f"{prefix}_low", f"{prefix}_high"]] = shares[["meets", "low", "high"]]
    first = ["meets", "low", "high", "cost", "recommended"]
    return table[[*first, *table.columns.drop(first)]].reset_index()


def _status(search: Search, arm: str, markets: int) -> str:
    if markets < search.standard.draws * len(search.samplers):
        return "dropped early"
    if arm not in search.standard.not_failed(search.outcomes):
        return "falls short"
    if arm not in search.fresh:
        return "suffices"
    return "confirmed" if search.standard.not_failed(search.fresh[arm]) else "not confirmed"


def _by_hypothesis(search: Search, outcomes: pd.DataFrame) -> pd.DataFrame:
    trends = outcomes[[*CELL, "rounds", "long_enough", *LATE_CHANGES.values()]]
    trends = trends.rename(columns={column: name for name, column in LATE_CHANGES.items()})
    table = _shares(outcomes, CELL).join(_costs(outcomes, CELL))
    table = table.join(settledness(trends, CELL).set_index(CELL))
    by_hypothesis = search.outcomes.groupby("hypothesis")
    answers = [(SEARCH, search.standard.answer(rows), name) for name, rows in by_hypothesis]
    return table.assign(cheapest=[cell in answers for cell in table.index]).reset_index()


def _by_target(outcomes: pd.DataFrame, target: Target) -> pd.DataFrame:
    values = outcomes.groupby(CELL, sort=False)[str(target)]
    table = _shares(outcomes, CELL, target.met_column).assign(
        median=values.median(),
        best=values.min() if target.is_ceiling else values.max(),
        worst=values.max() if target.is_ceiling else values.min(),
    )
    table.insert(0, "target", str(target))
    return table.reset_index()
