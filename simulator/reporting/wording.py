"""Numbers and their intervals as text."""

import re
from collections.abc import Iterable
from math import floor, isnan, log10, nan
from typing import Any

from simulator.common.english import counted
from simulator.experiments.intervals import excludes_zero
from simulator.market.metrics import metric_named
from simulator.scenario.schema import Scenario

UNDEFINED = "n/a"
IN_DOLLARS = ("cost",)
SPANS_ZERO = "† marks an interval that includes zero: no clear change."
RANGES = "the median over drawn assumptions (and the middle 80%, which is not a probability)"
Rows = dict[tuple[Any, ...], Any]  # A table's rows, by the values of some of its columns.


class Estimate(str):
    """A number with its interval as text, which keeps the three numbers."""

    value: float
    low: float
    high: float


def _estimate(text: str, value: float, low: float, high: float) -> Estimate:
    estimate = Estimate(text)
    estimate.value, estimate.low, estimate.high = float(value), float(low), float(high)
    return estimate


def _digits(scale: float, low: float, high: float, usual: int) -> int:
    """Enough decimals that an interval has width, and that one clear of zero looks it."""
    if isnan(low) or isnan(high) or high - low < 1e-9:
        return usual
    for digits in range(usual, usual + 2):
        ends = round(low * scale, digits), round(high * scale, digits)
        is_wide = (high - low) * scale * 10**digits >= 1.5
        if is_wide and excludes_zero(*ends) == excludes_zero(low, high):
            return digits
    return usual + 2


def _decimals(value: float) -> int:
    """Two, or enough for two significant digits."""
    return 1 - floor(log10(abs(value))) if 1e-7 < abs(value) < 0.1 else 2


def cell(
    value: float,
    low: float,
    high: float,
    percent: bool = False,
    signed: bool = False,
    unit: str = "%",
    decimals: int | None = None,
) -> str:
    """`98% [96, 99]`. A value that does not vary stands alone."""
    if isnan(value):
        return _estimate(UNDEFINED, value, low, high)
    scale = 100 if percent else 1
    usual = 0 if percent or abs(value) >= 50 else 2
    if usual and not high - low >= 1e-9:  # No interval says how many digits are needed.
        usual = _decimals(value)
    digits = _digits(scale, low, high, usual if decimals is None else decimals)

    def text(number: float, sign: str = "") -> str:
        if isnan(number):
            return UNDEFINED
        return f"{round(number * scale, digits) + 0.0:{sign},.{digits}f}"

    sign = "+" if signed and round(value * scale, digits) else ""
    middle = text(value, sign) + (unit if percent else "")
    interval = "" if isnan(low) or high - low < 1e-9 else f" [{text(low)}, {text(high)}]"
    return _estimate(middle + interval, value, low, high)


def share(value: float, low: float, high: float) -> str:
    return cell(value, low, high, percent=True)


def share_of(row: Any, name: str) -> str:
    return share(*columns(row, name))


def dollars(value: float, low: float = nan, high: float = nan, signed: bool = False) -> str:
    """`$0.0040 [0.0038, 0.0042]`: in cents, or to two significant digits if that is finer."""
    text = cell(value, low, high, signed=signed, decimals=_decimals(value))
    return _estimate(re.sub(r"^([-+]?)(?=\d)", r"\1$", text), value, low, high)


def level(row: Any) -> str:
    """Of a summary's row."""
    if row["metric"] in IN_DOLLARS:
        return dollars(row["mean"], row["low"], row["high"])
    return cell(row["mean"], row["low"], row["high"], metric_named(row["metric"]).percent)


def ranged(median: float, low: float, high: float, percent: bool = False) -> str:
    """`67% (33 to 89)`: a range over assumptions, which supports no more digits."""
    if isnan(median):
        return _estimate(UNDEFINED, median, low, high)
    scale, digits = (100, 0) if percent else (1, 0 if abs(median) >= 50 else 2)
    middle, *ends = (f"{round(n * scale, digits) + 0.0:,.{digits}f}" for n in (median, low, high))
    span = "" if ends[0] == ends[1] else f" ({ends[0]} to {ends[1]})"
    return _estimate(middle + ("%" if percent else "") + span, median, low, high)


def typical(row: Any) -> str:
    """Of a summary's row: its range over the assumptions, or else its interval for chance."""
    if isnan(row.get("median", nan)) or row["metric"] in IN_DOLLARS:
        return level(row)
    return ranged(row["median"], row["p10"], row["p90"], metric_named(row["metric"]).percent)


def change(row: Any, unit: str = "", decimals: int | None = None) -> str:
    if row["metric"] in IN_DOLLARS:
        return dollars(row["diff"], row["diff_low"], row["diff_high"], signed=True)
    percent = metric_named(row["metric"]).percent
    return cell(row["diff"], row["diff_low"], row["diff_high"], percent, True, unit, decimals)


def is_effect(row: Any) -> bool:
    return excludes_zero(row["diff_low"], row["diff_high"]) and abs(row["diff"]) > 1e-9


def marked_change(row: Any, decimals: int | None = None) -> str:
    if isnan(row["diff"]):
        return ""
    text = change(row, decimals=decimals)
    return text if is_effect(row) or "[" not in text else f"{text} †"


def columns(row: Any, name: str) -> tuple[float, float, float]:
    """A value and its interval, which is in NAME_low and NAME_high, or else in low and high."""
    prefix = f"{name}_" if f"{name}_low" in row else ""
    return row[name], row[f"{prefix}low"], row[f"{prefix}high"]


def level_in(rows: Rows, *key: Any) -> str:
    return level(rows[key]) if key in rows else UNDEFINED


def plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {plain(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(plain, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def records(table: Any) -> list[dict[str, Any]]:
    return list(table.to_dict("records"))


def indexed(table: Any, *keys: str) -> Rows:
    return {tuple(row[key] for key in keys): row for row in records(table)}


def duration(scenario: Scenario, rounds: float) -> str:
    """A number of rounds, in months or years if the scenario has dates."""
    if not scenario.rounds_per_year:
        return counted(round(rounds), "round")
    years = rounds / scenario.rounds_per_year
    if years < 2:
        return counted(round(12 * years), "month")
    return f"{round(years, 1 if years < 10 else 0):,g} years"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves names and abbreviations as they are."""
    return text[:1].upper() + text[1:]


def define_metrics(names: Iterable[str]) -> str:
    """A sentence for each, for the note under a table or a figure."""
    metrics = [metric_named(name) for name in dict.fromkeys(names) if metric_named(name).meaning]
    return " ".join(
        f"{capitalised(each.label)}: {uncapitalised(each.meaning)}." for each in metrics
    )


def uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]
