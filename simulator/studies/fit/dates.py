"""A series' dates. The whole column is read in one way, and two possible ways are a stop."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Literal, get_args

import numpy as np

from simulator.common.arrays import Array
from simulator.common.english import counted
from simulator.files.cells import fold, heading
from simulator.files.tables import Table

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
FIRST_SHORT_YEAR = 2015  # From then until next year. So Oct-01 and Jan-31 lack a year.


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


def describe(dates: Array) -> str:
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
