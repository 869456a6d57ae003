"""A file of shares over time, in any layout, as a row for each time, side and model."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.files.cells import fold, heading, is_total
from simulator.files.tables import PANDAS_INDEX, Table, read_headings, read_table

HEADINGS = {
    "round": ["round"],
    "date": ["date", "month", "quarter", "year", "period", "week", "day", "time"],
    "side": ["side"],
    "model": ["model", "vendor"],
    "share": ["share", "percent", "percentage"],
    "n": ["n", "respondents", "sample_size"],
}
SIDES = dict.fromkeys(["writer", "writers", "applicant", "applicants"], "writer")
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
