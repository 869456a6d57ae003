"""Stored tables with their intervals: as LaTeX, as Markdown, or as a study's plain report."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Report, ReportTable
from simulator.reporting.wording import (
    IN_DOLLARS,
    UNDEFINED,
    capitalised,
    cell,
    dollars,
    plain,
    records,
)
from simulator.scenario.schema import BASELINE

# In a table with a `metric` column, these are in that metric's unit.
LEVELS, CHANGES = ("mean",), ("diff", "change")
LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "\N{MINUS SIGN}": "$-$",
}
MOST_ROWS = 200


def _intervals(table: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """The columns of each estimate's ends: NAME_low and NAME_high, or the low and high after it."""
    names = list(table.columns)
    ends = {name: (f"{name}_low", f"{name}_high") for name in names}
    ends["first_order"] = "first_low", "first_high"
    if "low" in names[1:]:
        ends[names[names.index("low") - 1]] = "low", "high"
    numbers = set(table.select_dtypes("number").columns)
    return {name: pair for name, pair in ends.items() if {name, *pair} <= numbers}


def _text(row: dict[str, Any], name: str, ends: tuple[str, str] | None) -> str:
    value = row[name]
    if pd.isna(value):
        return UNDEFINED if ends else ""
    if ends:
        low, high = (row[end] for end in ends)
        if name in IN_DOLLARS or (name in (*LEVELS, *CHANGES) and row.get("metric") in IN_DOLLARS):
            return dollars(value, low, high, signed=name in CHANGES)
        percent = name in (*LEVELS, *CHANGES) and metric_named(str(row.get("metric"))).percent
        if not percent and not high - low > 1e-9:
            return plain(value)
        if name in CHANGES:
            return cell(value, low, high, percent, signed=True, unit=" points")
        return cell(value, low, high, percent)
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, float) and abs(value) >= 1000:
        return f"{value:,.0f}"
    return metric_named(value).label if name == "metric" else plain(value)


def with_intervals(title: str, table: pd.DataFrame) -> ReportTable:
    intervals = _intervals(table)
    merged = {end for ends in intervals.values() for end in ends}
    names = [name for name in table.columns if name not in merged]
    rows = [[_text(row, name, intervals.get(name)) for name in names] for row in records(table)]
    # A knock-out is compared with its own arm, not with the baseline.
    change = "change" if "knockout" in names else "change from baseline"
    headings = [change if name == "diff" else str(name) for name in names]
    # A dotted heading is a scenario's key, which readers may want to type.
    headings = [name if "." in name else name.replace("_", " ") for name in headings]
    return ReportTable(title, headings, rows, "Brackets hold 95% intervals." if intervals else "")


def _are_numbers(sheet: ReportTable) -> list[bool]:
    number = re.compile(rf"[-+]?\$?\d[\d,.]*(%| |e[-+]|$)|{UNDEFINED}$|$")
    return [all(number.match(row[at]) for row in sheet.rows) for at in range(len(sheet.columns))]


def _latex_text(text: str) -> str:
    text = " ".join(text.split()).translate(str.maketrans(LATEX))
    text = re.sub(r"(?<![^\s\[])-(?=\d|\\\$\d)", "$-$", text)  # A minus sign, not a hyphen.
    text = re.sub(r"-(?=-)", "-{}", text)
    # At the start of a row, these would be read as arguments of the line break before it.
    return f"{{}}{text}" if text.startswith(("[", "*", "(")) else text


def _escaped(sheet: ReportTable, escape: Callable[[str], str]) -> pd.DataFrame:
    # Pandas' own escapes leave `<`, `|` and minus signs, which LaTeX and Markdown both misread.
    return pd.DataFrame(sheet.rows, columns=list(map(escape, sheet.columns))).map(escape)


def to_latex(sheet: ReportTable) -> str:
    """A `tabular` for the booktabs package, with the table's note as a comment after it."""
    alignment = "".join("r" if is_number else "l" for is_number in _are_numbers(sheet))
    table = _escaped(sheet, _latex_text).to_latex(index=False, column_format=alignment)
    return f"{table}% {_latex_text(sheet.note)}\n" if sheet.note else table


def _markdown_text(text: str) -> str:
    # Square brackets stay as they are: without round ones after them they make no link.
    return re.sub(r"[\\`*_<>|&~$@^]|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))


def to_markdown(sheet: ReportTable) -> str:
    sides = ["right" if is_number else "left" for is_number in _are_numbers(sheet)]
    table = _escaped(sheet, _markdown_text).to_markdown(
        index=False, disable_numparse=True, colalign=sides if sheet.rows else None
    )
    return "\n\n".join(filter(None, [table, _markdown_text(sheet.note)])) + "\n"


def plain_report(title: str, outcome: Outcome) -> Report:
    """Its tables with their intervals. A summary's rows on the leading model come first."""
    report, tables = Report(title or outcome.command), list(outcome.tables.items())
    if tables:
        name, table = tables[0]
        metrics = set(table.get("metric", ()))
        if len(metrics) > 1 and LEADER in metrics:
            name, table = metric_named(LEADER).label, table[table["metric"] == LEADER]
        else:
            del tables[0]
        report.tables.append(with_intervals(capitalised(name), table))
    for name, table in tables:
        if len(table) <= MOST_ROWS:
            report.tables.append(replace(with_intervals(capitalised(name), table), is_open=False))
    if outcome.scenario:
        varied = [str(key) for table in outcome.tables.values() for key in table if "." in str(key)]
        add_assumptions(report, outcome.scenario, outcome.options.get("arms") or [BASELINE], varied)
    return report
