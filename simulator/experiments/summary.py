"""From rounds to final values, means and paired effects, and what counts as concentration."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from simulator.engine.outcome import Tables
from simulator.experiments.impact import GROUPS_COMPARED, lowest_impact_ratio
from simulator.experiments.intervals import extremes_multiplier, means_by, wilson
from simulator.market.metrics import FINAL_ROUNDS, STANDARD_METRICS, metric_named
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import BASELINE, Scenario

NO_MAJORITY = "(no majority)"
TIPPED = 0.8  # A market has tipped once one model has this share of the models' users.
RANGE = {"median": 0.5, "p10": 0.1, "p90": 0.9}


def majority_among(choices: int) -> float:
    """The share beyond which one model concentrates a side.

    Of two choices one always has half, so a little more is allowed there.
    """
    return 0.6 if choices == 2 else 0.5


def concentrated_above(scenario: Scenario) -> float:
    """For the leader's share of the applicants who use a model."""
    return majority_among(len(scenario.applicants.writers.keys() - {HUMAN}))


def screening_concentrated_above(scenario: Scenario) -> float:
    return majority_among(len(scenario.employers.judges))


def winners_in(shares: pd.DataFrame, by: Sequence[str]) -> "pd.Series[str]":
    """From `final_shares`: for each market, the model with a majority, or NO_MAJORITY."""
    keys = [*by, "replicate"]
    limit = shares.groupby(keys)["model"].transform("size").map(majority_among)
    won = shares["model"].where(shares["share"] > limit)
    return shares.assign(winner=won).groupby(keys, sort=False)["winner"].first().fillna(NO_MAJORITY)


def locks_in(keepers: Collection[str], keepers_without_bias: Collection[str]) -> bool:
    """Whether two models each keep a majority from their own head start, and owe that to bias.

    One unbiased market can keep its leader by chance or by better writing, but two cannot.
    """
    return len(keepers) > 1 and len(set(keepers) & set(keepers_without_bias)) < 2


def final_rows(frame: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    last = frame.groupby([*by, "replicate"], sort=False)["round"].transform("max")
    return frame[frame["round"] > last - FINAL_ROUNDS]


def final_values(tables: Tables, by: Sequence[str]) -> pd.DataFrame:
    """`by`, replicate, then each metric's mean over the last rounds in which it is defined.

    With groups, `impact_ratio` comes with the count GROUPS_COMPARED, which is not a metric.
    """
    keys, rounds = [*by, "replicate"], final_rows(tables["rounds"], by)
    finals = rounds.drop(columns="round").groupby(keys, sort=False).mean(numeric_only=True)
    finals = finals.reset_index()
    if "human_readings" in finals:
        finals["human_readings"] = finals["human_readings"].fillna(0.0)
    if "group_rounds" in tables:
        ratios = lowest_impact_ratio(final_rows(tables["group_rounds"], by), by)
        finals = finals.merge(ratios, on=keys, how="left")
    return finals


def summarise(
    finals: pd.DataFrame, by: Sequence[str], against: tuple[str, str] = ("arm", BASELINE)
) -> pd.DataFrame:
    """Means over replicates, and differences paired with the rows whose column has this value."""
    column, reference = against
    keys = [*by, "metric"]
    position = finals.groupby(list(by), sort=False).ngroup()
    long = finals.assign(_position=position).melt(
        [*by, "replicate", "_position"], var_name="metric"
    )
    long = long.sort_values("_position", kind="stable")
    pair = [key for key in [*keys, "replicate"] if key != column]
    base = long.loc[long[column] == reference, [*pair, "value"]]
    long = long.merge(base, on=pair, how="left", suffixes=("", "_base"))
    long["diff"] = (long["value"] - long["value_base"]).where(long[column] != reference)

    table, paired = means_by(long, keys, "value"), means_by(long, keys, "diff")
    _widen_impact_ratios(table)
    limits = table["metric"].map(metric_named)
    least, most = np.array([(limit.least, limit.most) for limit in limits], dtype=float).T
    table["low"], table["high"] = np.maximum(table["low"], least), np.minimum(table["high"], most)
    table["diff"] = paired["mean"]
    table["diff_low"] = np.maximum(paired["low"], least - most)
    table["diff_high"] = np.minimum(paired["high"], most - least)
    table["n"] = table.pop("n")
    # The standard metrics always have a row; a policy's own only where they are measured.
    shown = table["metric"].isin(STANDARD_METRICS) | (table["n"] > 0)
    return table[shown & (table["metric"] != GROUPS_COMPARED)].reset_index(drop=True)


def with_ranges(summary: pd.DataFrame, finals: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Where each replicate draws its own assumptions: the median market, and the middle 80%."""
    long = finals.drop(columns="replicate").melt(list(by), var_name="metric")
    values = long.groupby([*by, "metric"], sort=False)["value"]
    ranges = pd.DataFrame({name: values.quantile(level) for name, level in RANGE.items()})
    return summary.join(ranges, on=[*by, "metric"])


def _widen_impact_ratios(table: pd.DataFrame) -> None:
    """Allow for the lowest and the highest group having been picked among several."""
    ratios = table.index[table["metric"] == "impact_ratio"]
    counts = table.loc[table["metric"] == GROUPS_COMPARED, "mean"]
    for row, groups in zip(ratios, counts, strict=False):
        mean, high, n = (table[column][row] for column in ("mean", "high", "n"))
        if groups > 2 and n > 1:
            factor = extremes_multiplier(int(groups), n - 1) / extremes_multiplier(2, n - 1)
            margin = (high - mean) * factor
            table.loc[row, ["low", "high"]] = [mean - margin, mean + margin]


def final_shares(shares: pd.DataFrame, by: Sequence[str], side: str = "writer") -> pd.DataFrame:
    """`by`, replicate, model, share: among those who use a model."""
    rows = final_rows(shares[(shares["side"] == side) & (shares["model"] != HUMAN)], by)
    keys = [*by, "replicate"]
    ends = rows.groupby([*keys, "model"], sort=False)["share"].mean()
    return (ends / ends.groupby(keys, sort=False).transform("sum")).reset_index()


def winners(shares: pd.DataFrame) -> pd.DataFrame:
    """In how many replicates of each arm each model ends with a majority of the models' users."""
    finals, rows = final_shares(shares, ["arm"]), []
    for arm, ends in finals.groupby("arm", sort=False):
        won = winners_in(ends, [])
        for winner in [*ends["model"].unique(), NO_MAJORITY]:
            count, total = int((won == winner).sum()), len(won)
            rows.append((arm, winner, count, total, *wilson(count, total)))
    return pd.DataFrame(rows, columns=["arm", "winner", "wins", "of", "share", "low", "high"])


def summary_by_part(rounds: pd.DataFrame, part: str) -> pd.DataFrame:
    """A summary by segment or occupation. These are small, so ratios pool the last rounds."""
    rows = final_rows(rounds, ["arm"]).set_index(["arm", part, "replicate"])
    values = rows.drop(columns=["round", *rows.filter(regex="_weight$")])
    weights = rows.reindex(columns=values.columns + "_weight", fill_value=1)
    weights = weights.set_axis(values.columns, axis="columns") * values.notna()
    totals, wholes = (
        t.groupby(level=[0, 1, 2], sort=False).sum() for t in (values * weights, weights)
    )
    return summarise((totals / wholes).reset_index(), ["arm", part])


def displaced_by(counts: pd.DataFrame, part: str) -> pd.DataFrame:
    """What each writer or group gains from the lifts, and loses to them."""
    totals = counts.groupby(["arm", part, "replicate"], sort=False).sum()
    deserved = totals["callbacks"] - totals["gained"] + totals["lost"]
    shares = {"gained": totals["gained"] / totals["callbacks"], "lost": totals["lost"] / deserved}
    return summarise(pd.DataFrame(shares).reset_index(), ["arm", part])
