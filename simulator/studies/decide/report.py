"""The report of `decide`: a memo, and the tables and the figure behind it."""

import textwrap
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.reporting import style
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Report, ReportFigure
from simulator.reporting.wording import capitalised
from simulator.scenario.loading import DIALS
from simulator.studies.decide import memo
from simulator.studies.decide.analysis import SEARCH
from simulator.studies.decide.memo import Answer, name_of
from simulator.studies.worlds import standing_in

MOST_ROWS = 18
MOST_CELLS_ACROSS = 16
ENOUGH = "#0b5394"


def build_report(outcome: Outcome) -> Report:
    answer, options = Answer(outcome), outcome.options
    report = Report(f"What is the cheapest rule that meets the targets in '{outcome.market.name}'?")
    report.findings += memo.findings(answer)
    report.memo = memo.sections(answer)
    caption = (
        "The first markets in which each option met each target. An option that had clearly "
        "failed was dropped, and so faced fewer."
    )
    report.figures.append(ReportFigure("decision", caption, partial(_draw_decision, answer)))
    report.tables.append(memo.options_table(answer, "Every option", answer.options, is_open=False))
    report.assumptions.append(
        f"Judges behave as under {listing(answer.hypotheses)}, in equal shares of the simulated "
        f"markets. {_learning(outcome)}"
    )
    for name, replaced in options["replaced"].items():
        report.assumptions.append(f"Under {name}, {standing_in(replaced)}.")
    if options["replaced"] and outcome.market.evidence.unmeasured_taste:
        report.assumptions.append(
            "A judge that a policy names, and that a hypothesis's evidence lacks, keeps its "
            "validity there, and gets the other judges' shared taste in proportion to it."
        )
    is_given = [each["name"] for each in options["hypotheses"]] == ["as-given"]
    drawn = [*outcome.tables["worlds"].columns, *(() if is_given else DIALS)]
    add_assumptions(report, outcome.market, options["arms"], drawn, moving=False)
    return report


def _learning(outcome: Outcome) -> str:
    if outcome.market.behaviours:
        return "Both sides learn as was fitted to a series."
    applicants = outcome.options.get("applicant_rules", [outcome.market.applicants.rule])
    employers = outcome.options["rules"]
    return f"Applicants follow {listing(applicants)}, and employers {listing(employers)}."


def _draw_decision(answer: Answer) -> Any:
    arms = [row["arm"] for row in answer.options]
    arms = list(dict.fromkeys([*arms[: MOST_ROWS - 1], answer.baseline["arm"]]))
    each = answer.rows("targets", SEARCH)
    panels = {capitalised(t.describe()): each[each["target"] == str(t)] for t in answer.targets}
    if len(panels) > 1:
        panels["Every target at once"] = answer.rows("hypotheses", SEARCH)
    across = min(5, max(1, MOST_CELLS_ACROSS // len(answer.hypotheses)))
    note = (
        "Darker cells met the target in more of the simulated markets. "
        f"Dark blue is {100 * answer.outcome.options['require']:g}% or more."
    )
    height = 0.17 * len(arms) + 1.45
    figure, axes = style.canvas(len(panels), across, height, note, extra=0.25, sharey=True)
    letters = 13 if style.is_narrow() else 80 // min(across, len(panels))
    for axis, (title, rows) in zip(axes, panels.items(), strict=True):
        _draw_cells(axis, rows, arms, answer)
        style.label_rows(axis, [name_of(arm) for arm in arms], 30)
        # Wrapped at once, or the layout would leave gaps for the titles' whole length.
        axis.set_title(textwrap.fill(title, letters), size=6 if style.is_narrow() else 8)
    return figure


def _draw_cells(axis: Any, rows: pd.DataFrame, arms: list[str], answer: Answer) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import to_rgba

    names = list(answer.hypotheses)
    meets, markets = (
        rows.pivot(index="arm", columns="hypothesis", values=column).loc[arms, names].to_numpy()
        for column in ("meets", "worlds")
    )
    is_enough = meets >= answer.outcome.options["require"]
    colours = colormaps["Blues"](0.02 + 0.4 * meets)
    colours[is_enough] = to_rgba(ENOUGH)
    edges = np.arange(len(names) + 1) - 0.5, np.arange(len(arms) + 1) - 0.5
    axis.grid(False)
    axis.pcolormesh(*edges, colours, edgecolors="white", linewidth=0.8)
    labels = style.distinct(names, 18)
    if not style.is_narrow():
        labels = [textwrap.fill(label, 10) for label in labels]
        for (y, x), count in np.ndenumerate(markets):
            text = f"{round(meets[y, x] * count)}/{count}"
            colour = "white" if is_enough[y, x] else style.INK
            axis.text(x, y, text, ha="center", va="center", size=7, color=colour)
    axis.set_xticks(range(len(names)), labels, rotation=90)
    axis.tick_params(length=0)
    axis.spines[:].set_visible(False)
