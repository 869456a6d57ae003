"""Reading observed shares over time."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.common.errors import InputError, find_name
from simulator.files.cells import fold, heading
from simulator.files.columns import Table
from simulator.files.tables import read_table
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import Scenario

HEADINGS = {
    "round": ["round"],
    "date": ["date", "month", "quarter", "year", "period"],
    "side": ["side"],
    "model": ["model", "vendor"],
    "share": ["share", "percent", "percentage"],
    "n": ["n", "respondents", "sample_size"],
}
SIDES = dict.fromkeys(["writer", "writers", "applicant", "applicants"], "writer")
SIDES |= dict.fromkeys(["judge", "judges", "employer", "employers", "screener"], "judge")
ROUNDING = 0.03  # By which published shares may miss a sum of one.
FEWEST_TIMES = 3  # One to start from, one to fit and one to hold out.
MOST_ROUNDS = 1000


@dataclass(frozen=True)
class Series:
    rows: pd.DataFrame  # round, side, model, share, n; only of the scenario's models.
    whole: list[str]  # The sides whose shares are among the listed models, and not of everybody.
    notes: list[str]


def offers(scenario: Scenario) -> dict[str, dict[str, float]]:
    return {"writer": scenario.applicants.writers, "judge": scenario.employers.judges}


def read_series(
    path: Path, scenario: Scenario, columns: Mapping[str, str], rename: Mapping[str, str]
) -> Series:
    layouts = [[time, "side", "model", "share"] for time in ("round", "date")]
    table = read_table(path, HEADINGS, layouts, columns)
    table = table.without(table.is_missing("share"), "the share is missing")
    side = table.convert("side", lambda cell: SIDES.get(heading(cell), ""), object)
    table.refuse(side == "", "side", "Write writer for applicants, or judge for employers.")
    new = {fold(old): name for old, name in rename.items()}
    names, (model,) = table.names("model")
    if idle := new.keys() - set(map(fold, names)):
        raise InputError(f"--rename {min(idle)}: the series has no such model. Remove it.")
    time = table.numbers("round", step=1) if "round" in table.columns else _years(table, scenario)
    rows = pd.DataFrame({"time": time, "side": side, "model": np.array(names, object)[model]})
    table.refuse(rows.duplicated().to_numpy(), "model", "It has two shares at this time. Keep one.")
    rows["share"], rows["n"] = _shares(table, rows), np.nan
    if "n" in table.columns:
        rows["n"] = table.numbers("n", step=1)
        table.refuse((rows["n"] == 0).to_numpy(), "n", "A share needs people. Delete the row.")
    per_unit = 1 if "round" in table.columns else scenario.rounds_per_year
    rows["round"] = ((rows["time"] - rows["time"].min()) * per_unit).round().astype(int)
    renamed = [new.get(fold(name), name) for name in rows["model"]]
    return _of_known_models(rows.assign(model=renamed), scenario, list(table.notes))


def _years(table: Table, scenario: Scenario) -> Array:
    if not scenario.rounds_per_year:
        raise InputError("dates need a length of round. For a month, add --set rounds_per_year=12.")
    cells, readings = table.columns["date"], []
    with warnings.catch_warnings(action="ignore"):  # Pandas warns of each guess that it makes.
        for options in ({"format": "ISO8601"}, {"dayfirst": False}, {"dayfirst": True}):
            readings.append(pd.to_datetime(cells, errors="coerce", utc=True, **options))
    whole = [dates for dates in readings if dates.notna().all()]
    problem = "Write each date in the same way, as in 2026-03-31, 2026-03 or 2026Q1."
    table.refuse(readings[0].isna() & readings[1].isna() & (not whole), "date", problem)
    if not whole or (whole[0] is not readings[0] and not whole[0].equals(whole[-1])):
        raise InputError(f"it is not clear whether the day or the month comes first. {problem}")
    return np.asarray((whole[0] - whole[0].min()).days / 365.25)


def _shares(table: Table, rows: pd.DataFrame) -> Array:
    shares = table.numbers("share")
    table.refuse(shares < 0, "share", "A share cannot be negative.")
    totals = pd.Series(shares).groupby([rows["time"], rows["side"]]).transform("sum").to_numpy()
    if shares.max() > 1 and not table.columns["share"][shares.argmax()].endswith("%"):
        problem = "Other shares are percentages, and this may be a fraction. Add a % sign to each."
        table.refuse((totals > 0) & (totals <= 1 + ROUNDING), "share", problem)
        shares, totals = shares / 100, totals / 100
    problem = "One side's shares at this time sum to over 100%. Count each person once."
    table.refuse(totals > 1 + ROUNDING, "share", problem)
    return np.asarray(shares / np.maximum(totals, 1))


def _of_known_models(rows: pd.DataFrame, scenario: Scenario, notes: list[str]) -> Series:
    """Users of a model that the scenario lacks are left out of the whole."""
    totals = rows.groupby(["side", "time"])["share"].sum().groupby("side").max()
    offered = offers(scenario)
    known = [
        find_name(m, offered[side]) for side, m in zip(rows["side"], rows["model"], strict=True)
    ]
    is_known = pd.notna(known)
    if lacking := list(rows.loc[~is_known, "model"].unique()):
        notes.append(
            f"The scenario does not offer {listing(lacking, 6)}, so the shares are among everybody "
            "else. If it does under another name, add --rename OLD=NEW."
        )
    parts = []
    for side, own in rows.assign(known=known).groupby("side", sort=False):
        others = own[own["known"].isna()].pivot_table("share", "time", "model", "sum")
        others = others.reindex(np.unique(own["time"])).interpolate("index", limit_direction="both")
        rest = own["time"].map(1 - others.sum(axis=1))
        own = own.assign(share=(own["share"] / rest).clip(upper=1), n=own["n"] * rest)[rest > 0]
        # Models that were renamed to one add up, and times within one round are averaged.
        own = own.groupby(["round", "time", "known"]).agg({"share": "sum", "n": "first"})
        own = own.groupby(["round", "known"]).agg(share=("share", "mean"), n=("n", _total))
        parts.append(own.rename_axis(["round", "model"]).reset_index().assign(side=side))
    found = pd.concat(parts, ignore_index=True)[["round", "side", "model", "share", "n"]]
    _check(found, offered, list(totals.index[totals >= 1 - ROUNDING]))
    found["round"] -= found["round"].min()
    if found["n"].isna().any():
        found["n"] = _implied_size(found)
        notes.append(
            f"The series has no column n. Its wiggles are taken as those of a sample of "
            f"{found['n'].iloc[0]:,.0f}."
        )
    return Series(found, list(totals.index[totals >= 1 - ROUNDING]), notes)


def _total(sizes: "pd.Series[float]") -> float:
    return float(sizes.sum(skipna=False))


def _check(
    rows: pd.DataFrame, offered: Mapping[str, Mapping[str, float]], whole: list[str]
) -> None:
    models = rows.groupby("side")["model"].nunique()
    if rows.empty or (models[models.index.isin(whole)] < 2).any():
        names = dict.fromkeys(name for offer in offered.values() for name in offer if name != HUMAN)
        raise InputError(
            f"too few of its models are in the scenario, which offers {listing(names, 8)}. "
            "Match them with --rename OLD=NEW, or choose another scenario."
        )
    if rows["round"].nunique() < FEWEST_TIMES:
        raise InputError(
            f"a fit needs shares in at least {FEWEST_TIMES} different rounds. Add more."
        )
    if np.ptp(rows["round"]) > MOST_ROUNDS:
        raise InputError(
            f"the series spans over {MOST_ROUNDS:,} rounds. Check its rounds or dates."
        )


def _implied_size(rows: pd.DataFrame) -> float:
    """From how far each share lies from the line between its neighbours. At most 10,000."""
    squares = []
    for _, own in rows.groupby(["side", "model"]):
        time, angle = own["round"].to_numpy(), np.arcsin(np.sqrt(own["share"].to_numpy()))
        later = (time[1:-1] - time[:-2]) / (time[2:] - time[:-2])
        off = angle[1:-1] - (1 - later) * angle[:-2] - later * angle[2:]
        squares += list(off**2 / (1 + later**2 + (1 - later) ** 2))
    return float(round(1 / (4 * max(np.mean(squares or [1e-3]), 2.5e-5))))
