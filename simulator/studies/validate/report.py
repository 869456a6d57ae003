"""The report of `validate`."""

import textwrap
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.reporting import style
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable
from simulator.reporting.wording import records
from simulator.studies.validate.checks import HELD_OUT, HIT_WITHIN, judged

RULE = f"A hit is within {HIT_WITHIN:.0%} of the published figure."
HIT, MISS = "#0072B2", "#D55E00"
ENDS = 0.25, 8  # A ratio beyond these is drawn at the end, with its size in words.


def failures(table: pd.DataFrame) -> list[str]:
    """Of what was put in or fitted. A held-out miss is a result, and no fault of the code."""
    return list(judged(table).query("role != @HELD_OUT and not holds")["check"])


def _table(title: str, table: pd.DataFrame, note: str) -> ReportTable:
    body = []
    for row in records(table):
        result = "hit" if row["holds"] else "miss"
        if row["role"] != HELD_OUT:
            result = f"{row['role']}, {'within' if row['holds'] else 'NOT within'} "
            result += f"{100 * row['tolerance']:g}"
        published, value, low, high = (
            f"{100 * row[name]:,.1f}" for name in ("published", "simulated", "low", "high")
        )
        body.append([row["check"], published, f"{value} [{low}, {high}]", result])
    return ReportTable(title, ["check", "published", "simulated", "result"], body, note)


def build_report(outcome: Outcome) -> Report:
    table, controls = (judged(outcome.tables[name]) for name in ("validation", "controls"))
    tests, others = table[table["role"] == HELD_OUT], table[table["role"] != HELD_OUT]
    misses, failed = list(tests.loc[~tests["holds"], "check"]), failures(table)
    report = Report("Does the model reproduce what was published?")
    answer = f"The model misses {len(misses)} of {len(tests)} held-out figures. {RULE}"
    arithmetic = f"The other {len(others)} were put in or fitted, and test only the arithmetic. "
    arithmetic += f"These do not come back: {'; '.join(failed)}." if failed else "All come back."
    report.findings += [
        Finding("misses", answer, missed=misses),
        Finding("checks", arithmetic, failed=failed),
    ]
    report.tables += [
        _table("Held-out figures, in percent", tests, RULE),
        _table("Inputs and fitted figures, in percent", others, ""),
        _table("The votes under other assumptions", controls, "They tell little apart."),
    ]
    caption = "Only the held-out figures test the model."
    report.figures.append(ReportFigure("validation", caption, partial(_draw, table)))
    report.assumptions += [
        "How applicants and employers learn is not validated. One survey gives the employers' "
        "rate of switching, and no data exist on the applicants'.",
        "The checks of the market use the bundled mixed-market, whatever --set changes.",
        outcome.market.evidence.data.note,
        "Brackets are 95% intervals of the simulation. The published figures have errors too.",
    ]
    return report


def _draw(table: pd.DataFrame) -> Any:
    tests = table[table["role"] == HELD_OUT].reset_index(drop=True)
    note = "Bars are 95% intervals of the simulation, mostly narrower than the marks"
    figure, (axis,) = style.canvas(1, 1, 0.36 * len(tests) + 0.9, note)
    band = axis.axvspan(1 - HIT_WITHIN, 1 + HIT_WITHIN, color="#e6e6e6", lw=0, zorder=0)
    axis.axvline(1, color=style.GREY, lw=0.9)
    ratios = tests[["simulated", "low", "high"]].div(tests["published"], axis=0)
    shown, marks = ratios.clip(*ENDS), {f"within {HIT_WITHIN:.0%}": band}
    for name, is_hit, colour, marker in (("hit", True, HIT, "o"), ("miss", False, MISS, "s")):
        rows = shown[tests["holds"] == is_hit]
        ends = np.sort(rows[["low", "high"]].to_numpy(), axis=1).T
        look = {"color": colour, "marker": marker}
        marks[name] = style.dots(axis, rows.index, rows["simulated"], *ends, **look)
    for y, ratio in ratios.loc[ratios["simulated"] > ENDS[1], "simulated"].items():
        axis.text(ENDS[1] / 1.12, y, f"{ratio:,.0f} times", ha="right", va="center", color=MISS)
    axis.set(xscale="log", xlim=(ENDS[0] / 1.1, ENDS[1] * 1.1), xlabel="Simulated over published")
    axis.set_xticks([0.25, 0.5, 1, 2, 4, 8], ["0.25", "0.5", "1", "2", "4", "8"])
    axis.minorticks_off()
    style.label_rows(axis, [textwrap.fill(check, 36) for check in tests["check"]], 80)
    axis.set_title("Held-out figures")
    style.legend(figure, marks)
    return figure
