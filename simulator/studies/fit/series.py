"""Reading observed shares over time, in any layout, into a scenario's models and rounds."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import counted, listing
from simulator.common.errors import InputError
from simulator.files.cells import fold, heading, is_total
from simulator.files.tables import PANDAS_INDEX, Table, read_headings, read_table
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import Scenario

Whole = Literal["listed", "everybody"]
FEWEST_TIMES = 3  # One to start from, one to fit and one to hold out.
MOST_ROUNDS = 1000
MONTHLY = 12  # Rounds per year, where the scenario does not say.
NOBODY = 0.005  # A share that is left over only through rounding.
HEADINGS = {
    "round": ["round"],
    "date": ["date", "month", "quarter", "year", "period", "week", "day", "time"],
    "side": ["side"],
    "model": ["model", "vendor"],
    "share": ["share", "percent", "percentage"],
    "n": ["n", "respondents", "sample_size"],
}
SIDES = dict.fromkeys(["writer", "writers", "applicant", "applicants"], "writer")
Reading = Literal["year-first", "month-first", "day-first", "quarters", "years"]
FORMATS = {  # Of a cell's words and numbers, whatever stands between them.
    "year-first": [
        "%Y %m %d",
        "%Y %b %d",
        "%Y %m",
        "%Y %b",
        "%Y%m",
        "%Y%m%d",
        "%y %m %d",
        "%y %m",
        "%y %b",
    ],
    "month-first": ["%m %d %Y", "%b %d %Y", "%m %Y", "%b %Y", "%m %d %y", "%m %y", "%b %y"],
    "day-first": ["%d %m %Y", "%d %b %Y", "%d %m %y", "%d %b %y"],
    # A quarter's number is read as a month's, and then multiplied out.
    "quarters": ["%Y q %m", "q %m %Y", "%m q %Y", "%y q %m", "q %m %y", "%m q %y", "%Y %m"],
}
PERIODS = {12: "year", 3: "quarter"}  # By their months.
MONTH = 365.25 / 12  # Days.
FIRST_SHORT_YEAR = 2015  # Two digits are a year from this one to next year, so Oct-01 has none.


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
        notes.append(_describe_dates(times))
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


SIDES |= dict.fromkeys(["judge", "judges", "employer", "employers", "screener"], "judge")
ROUNDING = 0.03  # By which published shares may miss their total.
ANY_MODEL = re.compile(r"(any|all|total|overall|at.least.one)(?![a-z])(?!.*(other|else))")


def read_long(path: Path, columns: Mapping[str, str]) -> Table:
    """With the roles `model`, `share`, and `round` or `date`."""
    roles = read_headings(path, HEADINGS, columns)[0].keys() | columns.keys()
    has_time = bool(roles & {"round", "date"})
    if "share" in roles or ("model" in roles and has_time):
        layouts = [[time, "model", "share"] for time in ("date", "round")]
    else:
        layouts = [["model"]] if "model" in roles else [["date"], ["round"]]
    table = read_table(path, HEADINGS, layouts, columns)
    if "share" not in table.columns:  # It has a column for each model, or for each date.
        wide = [
            name
            for name, cells in table.other.items()
            if any(re.match(r"\W*\d", cell) for cell in cells) and not PANDAS_INDEX.fullmatch(name)
        ]
        if not wide:
            raise InputError("no column holds shares. Add one for each model.")
        table = table.stack(wide, "model" if has_time else "date", "share")
    table = table.without_totals("date", "round")
    return table.without(table.is_missing("share"), "the share is missing")


def read_sides(table: Table, side: str | None) -> Array:
    if "side" not in table.columns:
        return np.full(len(table.rows), side, dtype=object)
    if side:
        raise InputError("it has a column for the side. Remove --side.")
    sides = table.convert("side", lambda cell: SIDES.get(heading(cell), ""), object)
    table.refuse(sides == "", "side", "Write writer for applicants, or judge for employers.")
    return sides


def read_rows(table: Table, times: Array, sides: Array) -> pd.DataFrame:
    """A row for each of the table's. A total of all models stands for those that are not named."""
    names, (model,) = table.names("model")
    rows = pd.DataFrame({"time": times, "side": sides, "model": np.array(names, object)[model]})
    table.refuse(rows.duplicated().to_numpy(), "model", "It has two shares at this time. Keep one.")
    rows["n"] = table.numbers("n", step=1) if "n" in table.columns else np.nan
    table.refuse((rows["n"] == 0).to_numpy(), "n", "A share needs people. Delete the row.")
    is_sum = table.convert("model", lambda c: is_total(c) or ANY_MODEL.match(fold(c)), bool)
    survey = rows.groupby(["time", "side"], dropna=False).ngroup().to_numpy()
    shares = _fractions(table, survey)
    sums = np.bincount(survey, shares * ~is_sum)[survey]
    # Shares that sum to 100% include those who use no model, whom a total may leave out.
    limits = np.where(is_sum & (abs(sums - 1) > ROUNDING), shares, 1)
    if (over := sums > limits + ROUNDING).any():
        at = int(np.argmax(over))
        raise InputError(
            f"{table.place(at)}: the models' shares at this time sum to {sums[at]:.0%}, which is "
            f"over the total of {limits[at]:.0%}. If the numbers are right, some firms or people "
            "use several vendors at once. The simulation cannot play that, since each uses one "
            "model at a time. Give shares by main vendor, or shares of usage or spending."
        )
    rows["share"] = np.where(is_sum, np.maximum(limits - sums, 0), shares / np.maximum(sums, 1))
    rows.loc[is_sum, "model"] = "the rest of " + rows["model"]
    return rows if (rows.loc[is_sum, "share"] > ROUNDING).any() else rows[~is_sum]


def _fractions(table: Table, survey: Array) -> Array:
    shares = table.numbers("share")
    table.refuse(shares < 0, "share", "A share cannot be negative.")
    if shares.max() > 1 and not table.columns["share"][shares.argmax()].endswith("%"):
        sums = np.bincount(survey, shares)[survey]
        problem = "Other shares are percentages, and this may be a fraction. Add a % sign to each."
        table.refuse((sums > 0) & (sums <= 1 + ROUNDING), "share", problem)
        shares = shares / 100
    table.refuse(shares > 1, "share", "That is over 100%. Give shares, and not counts.")
    return shares


def read_dates(table: Table, chosen: Reading | None) -> Array:
    table = replace(table, stacked=np.full(len(table.rows), ""))  # No model's column is at fault.
    unit, ways = heading(table.headings["date"]), [chosen] if chosen else get_args(Reading)
    readings = {way: _dates(table, way, unit) for way in ways}
    unread = min(map(np.isnat, readings.values()), key=np.sum)
    problem = f"It does not fit --dates {chosen}. " if chosen else ""
    problem += "Write all dates in one way, with the year: 2026-03-31, 2026-03 or Q1 2026."
    table.refuse(unread, "date", problem)
    possible = {way: dates for way, dates in readings.items() if not np.isnat(dates).any()}
    # The heading settles it: under "quarter", 2024-2 is a quarter.
    as_headed = {way: dates for way, dates in possible.items() if _step(dates) == (1, unit)}
    (way, dates), *others = (as_headed or possible).items()
    for other_way, other in others:
        at = int(np.argmax(other != dates))
        problem = f"For {dates[at]}, add --dates {way}. For {other[at]}, add --dates {other_way}."
        table.refuse(other != dates, "date", f"That can be read in two ways. {problem}")
    return dates


def _describe_dates(dates: Array) -> str:
    times, step = np.unique(dates), counted(*_step(dates))
    is_even = len({_step(times[at : at + 2]) for at in range(len(times) - 1)}) == 1
    apart = step if is_even else f"at least {step}"
    return f"The dates are read as {times[0]} to {times[-1]}, {apart} apart."


def _step(dates: Array) -> tuple[int, str]:
    """The shortest, as a count and a unit."""
    gaps = np.diff(np.unique(dates)).astype(int)
    days = int(gaps.min()) if len(gaps) else 0
    months = round(days / MONTH)
    if not months or abs(days - months * MONTH) > 4:
        return days, "day"
    return (1, PERIODS[months]) if months in PERIODS else (months, "month")


def _dates(table: Table, way: str, unit: str) -> Array:
    return table.convert("date", lambda cell: _date(fold(cell), way, unit), "datetime64[D]")


def _date(cell: str, way: str, unit: str) -> date | None:
    if way == "years":
        return _decimal_year(cell)
    if way == "quarters" and unit != "quarter" and re.search(r"\b0\d\b", cell):
        return None  # 2024-02 is a month.
    without_time = re.sub(r"[t ]\d\d?:\d\d.*", "", cell)
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", without_time))
    text = " ".join(word if word.isdigit() else word[:3] for word in words)
    for pattern in FORMATS[way]:
        with suppress(ValueError):
            found = datetime.strptime(text, pattern).date()
            years = (FIRST_SHORT_YEAR, date.today().year + 1) if "%y" in pattern else (1900, 2099)
            if years[0] <= found.year <= years[1]:
                return found.replace(month=3 * found.month - 2) if way == "quarters" else found
    return None


def _decimal_year(cell: str) -> date | None:
    if not re.fullmatch(r"(19|20)\d\d([.,]\d+)?", cell):
        return None
    year, part = divmod(float(cell.replace(",", ".")), 1)
    month, rest = divmod(12 * part, 1)
    return date(int(year), int(month) + 1, 1) + timedelta(days=rest * MONTH)
