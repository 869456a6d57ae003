"""Observed shares over time, among a scenario's models and in its rounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from simulator.common.english import counted, listing
from simulator.common.errors import InputError
from simulator.files.cells import fold, heading
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import Scenario
from simulator.studies.fit.dates import Reading, describe, read_dates
from simulator.studies.fit.series_file import ROUNDING, read_long, read_rows, read_sides

Whole = Literal["listed", "everybody"]
FEWEST_TIMES = 3  # One to start from, one to fit and one to hold out.
MOST_ROUNDS = 1000
MONTHLY = 12  # Rounds per year, where the scenario does not say.
NOBODY = 0.005  # A share that is left over only through rounding.


@dataclass(frozen=True)
class Series:
    rows: pd.DataFrame  # round, side, model, share, n; only of the scenario's models.
    whole: list[str]  # The sides whose shares are among the listed models, and not of everybody.
    notes: list[str]


def offers(scenario: Scenario) -> dict[str, dict[str, float]]:
    return {"writer": scenario.applicants.writers, "judge": scenario.employers.judges}


def read_series(
    path: Path,
    scenario: Scenario,
    columns: Mapping[str, str],
    rename: Mapping[str, str],
    side: str | None = None,
    dates: Reading | None = None,
    shares_of: Whole | None = None,
) -> Series:
    table = read_long(path, columns)
    notes = list(table.notes)
    if "round" in table.columns:
        if dates:
            raise InputError("its times are rounds, and not dates. Remove --dates.")
        times = table.numbers("round", step=1).astype(int)
        rounds = times.astype(float)
    else:
        times = read_dates(table, dates)
        rounds = times.astype(int) / 365.25 * (scenario.rounds_per_year or MONTHLY)
        notes.append(describe(times))
        if not scenario.rounds_per_year:
            notes[-1] += " A round is taken as a month. To change that, --set rounds_per_year=N."
    rows = read_rows(table, times.astype(str), read_sides(table, side))
    if rows["side"].isna().any():
        raise InputError(
            "it does not say whose shares these are. Add --side writer for what applicants write "
            "with, or --side judge for what employers screen with."
        )
    rows["round"] = (rounds - rounds.min())[rows.index]
    rows["known"] = _known_names(rows, scenario, rename, notes)
    parts, whole = [], []
    for name, own in rows.groupby("side", sort=False):
        part, is_whole = _of_one_side(own, offers(scenario)[str(name)], shares_of, notes)
        parts.append(part.assign(side=name))
        if is_whole:
            whole.append(str(name))
    found = _from_common_start(pd.concat(parts, ignore_index=True), notes)
    if found["n"].isna().any():
        found["n"] = _implied_size(found)
        notes.append(
            f"The series has no column n. Its wiggles are taken as those of a sample of "
            f"{found['n'].iloc[0]:,.0f}."
        )
    return Series(found, whole, notes)


def _known_names(
    rows: pd.DataFrame, scenario: Scenario, rename: Mapping[str, str], notes: list[str]
) -> list[str | None]:
    """The scenario's name for each row's model, if that side is offered it."""
    new = {fold(old): name for old, name in rename.items()}
    offered = {(side, heading(m)): m for side, offer in offers(scenario).items() for m in offer}
    if idle := new.keys() - set(map(fold, rows["model"])):
        names = listing(rows["model"].unique(), 8)
        raise InputError(f"--rename {min(idle)}: the series has no such model. It has {names}.")
    renamed = rows["model"].map(lambda name: new.get(fold(name), name))
    known = [offered.get(key) for key in zip(rows["side"], map(heading, renamed), strict=True)]
    if lacking := list(renamed[pd.isna(known)].unique()):
        notes.append(
            f"The scenario does not offer {listing(lacking, 6)}, so their users are left out. "
            "If it does under another name, add --rename OLD=NEW."
        )
    return known


def _of_one_side(
    rows: pd.DataFrame, offer: Mapping[str, float], asked: Whole | None, notes: list[str]
) -> tuple[pd.DataFrame, bool]:
    """Its shares without the users of other models, and whether they are among those listed."""
    seen = rows.pivot(index="round", columns="model", values="share")
    known = rows.groupby("model")["known"].first()
    # Before its first share and after its last, a rival has none. Nor has a name that another
    # name of the same model takes over from.
    may_be_gone = seen.notna().T.groupby(known.fillna("")).transform("any").T | known.isna()
    seen = seen.mask(seen.interpolate(limit_area="inside").isna() & may_be_gone, 0)
    left = (1 - seen.sum(axis=1)).clip(lower=0)
    seen.loc[left < NOBODY] = seen.fillna(0)  # The others leave no room for a missing model.
    # Gaps are filled only to find the whole that the shares are part of.
    gaps = seen.interpolate("index", limit_direction="both").where(seen.isna(), 0)
    stretch = (left / gaps.sum(axis=1)).where(gaps.any(axis=1), 0)
    is_full = left - gaps.sum(axis=1) <= ROUNDING + 1e-9
    unlisted = [name for name in offer if name not in set(known)]
    side, sums_to_one = rows["side"].iloc[0], bool(is_full.mean() >= 0.5)
    is_whole = not unlisted or (asked == "listed" if asked else sums_to_one)
    if known.nunique() < (2 if is_whole else 1):
        raise InputError(
            f"too few of its models are in the scenario. It has {listing(seen.columns, 8)}, and "
            f"the scenario's {side}s are {listing(offer, 8)}. Match them with --rename OLD=NEW, "
            "or choose another scenario."
        )
    if not asked and sums_to_one and (is_short := ~is_full & seen.notna().all(axis=1)).any():
        short = rows[rows["round"] == is_short.idxmax()]
        raise InputError(
            f"the {side}s' shares mostly sum to 100%, but to {short['share'].sum():.0%} at "
            f"{short['time'].iloc[0]}. Correct them, or say what they are shares of with "
            "--shares-of listed or --shares-of everybody."
        )
    if not (asked or is_whole or unlisted == [HUMAN]):
        raise InputError(
            f"the {side}s' shares sum to under 100%, and none is given for {listing(unlisted)}. "
            "Add those. Or add --shares-of listed to compare only the models listed, or "
            "--shares-of everybody to divide the rest as the scenario does."
        )
    if unlisted:
        notes.append(_describe_whole(side, is_whole, unlisted))
    filled = seen.fillna(gaps.mul(stretch if sums_to_one else stretch.clip(upper=1), axis=0))
    ours, others = (filled.loc[:, mask].sum(axis=1) for mask in (known.notna(), known.isna()))
    whole = ours if is_whole else 1 - others
    added = seen.T.groupby(known).sum(skipna=False).T  # Models that were renamed to one add up.
    part = added.div(whole, axis=0).clip(upper=1)
    part["n"] = rows.groupby("round")["n"].mean() * whole
    part = part[whole > 0].reset_index().melt(["round", "n"], var_name="model", value_name="share")
    return part.dropna(subset="share"), is_whole


def _describe_whole(side: str, is_whole: bool, unlisted: list[str]) -> str:
    start, names = f"The {side}s' shares are read as shares of", listing(unlisted)
    if is_whole:
        return f"{start} the models listed. For {names}, the scenario gives the starting share."
    divided = ", divided as in the scenario" if len(unlisted) > 1 else ""
    return f"{start} everybody. The rest are {names}{divided}."


def _from_common_start(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """From the first round in which every model has a share, since every path starts there."""
    rounds = rows.groupby([rows["round"].round().astype(int), "side", "model"])
    found = rounds.agg({"share": "mean"}).assign(n=rounds["n"].sum(skipna=False)).reset_index()
    if len(found) < len(rows):
        notes.append("Dates that fall in the same round are averaged.")
    counts = found.groupby("round").size()
    start = counts.index[counts == found.groupby(["side", "model"]).ngroups].min()
    found = found[found["round"] >= start].reset_index(drop=True)
    if found["round"].nunique() < FEWEST_TIMES:
        raise InputError(
            f"a fit needs shares in at least {FEWEST_TIMES} different rounds, and the first needs "
            "one for every model and side. Add more, and write 0 for a model that nobody used."
        )
    if start:
        notes.append(
            f"The fit starts {counted(int(start), 'round')} into the series, when every model "
            "first has a share on each side. If one had no users before, write 0 there."
        )
    if np.ptp(found["round"]) > MOST_ROUNDS:
        raise InputError(
            f"the series spans over {MOST_ROUNDS:,} rounds. Check its rounds or dates."
        )
    return found.assign(round=found["round"] - start)


def _implied_size(rows: pd.DataFrame) -> float:
    """From how far each share lies from the line between its neighbours. At most 10,000."""
    squares = []
    for _, own in rows.groupby(["side", "model"]):
        time, angle = own["round"].to_numpy(), np.arcsin(np.sqrt(own["share"].to_numpy()))
        later = (time[1:-1] - time[:-2]) / (time[2:] - time[:-2])
        off = angle[1:-1] - (1 - later) * angle[:-2] - later * angle[2:]
        squares += list(off**2 / (1 + later**2 + (1 - later) ** 2))
    return float(round(1 / (4 * max(np.mean(squares or [1e-3]), 2.5e-5))))
