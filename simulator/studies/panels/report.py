"""The report of `panels`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.market.metrics import LEADER, metric_named
from simulator.policies.panel import METHODS, WITHOUT_GUESSES
from simulator.reporting import style, wording
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, columns, records, share
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.targets import MOST_PENALTY, MOST_QUALITY_LOST
from simulator.studies.panels.screens import CANDIDATES
from simulator.studies.worlds import standing_in

TARGETS = (
    f"a model penalty of at most {MOST_PENALTY:.0%}, and hires at most {MOST_QUALITY_LOST} "
    "standard deviations worse than with no change"
)
IN_MARKETS = ("model_penalty", LEADER, "hire_quality", "cost")
PRICES = {"price: the same or less": 1.1, "price: up to double": 2.1, "price: more": np.inf}
PRICE_COLOURS = ("#0072B2", "#E69F00", "#CC79A7")
QUICK_TRIAL = (
    "From the quick trial, in which nobody learns and all writers are equally common. Its quality "
    "of hires leaves out competition between employers, so read its change from {lead} alone."
)


def shortfall(penalty: Any, quality_change: Any) -> Any:
    """By how much the further target is missed, as a share of what it allows. Below 0, none is."""
    return np.maximum(penalty / MOST_PENALTY, -quality_change / MOST_QUALITY_LOST) - 1


def arm_of(row: Any) -> str:
    corrected = ", corrected" if row["correction"] != "none" else ""
    return f"{row['panel']} ({row['vote']}{corrected})"


def build_report(outcome: Outcome) -> Report:
    table, lead = outcome.tables["panels"], outcome.options["lead"]
    report = Report(f"Which way of screening keeps '{outcome.market.name}' open?")
    if "confirmation" in outcome.tables:
        _add_recommendation(report, outcome)
    else:
        text = "These results were stored before `panels` made a recommendation. Run it again."
        report.findings.append(Finding("none", text))
    for name, title in (("confirmation", "In fresh markets"), ("long_run", "The finalists")):
        if name in outcome.tables:
            report.tables.append(_markets(title, outcome.tables[name]))
    note = QUICK_TRIAL.format(lead=lead)
    caption = f"Each dot is a way to screen. Up and to the left is better. {note}"
    report.figures.append(ReportFigure("frontier", caption, partial(_trade_off, outcome)))

    is_control = table["role"].str.contains("repeated|coin|lottery")
    unbeaten = table[table["unbeaten_in_dollars"]]
    report.tables.append(_screens("Screens that nothing beats", unbeaten, note))
    report.tables.append(_screens("Controls", table[is_control], note, "role"))
    if "small_validity" in outcome.tables:
        title, varied = "By the small judges' validity", outcome.tables["small_validity"]
        report.tables.append(_screens(title, varied, note, "small_validity"))
    add_assumptions(report, outcome.market, [BASELINE])
    for world, replaced in outcome.options.get("replaced", {}).items():
        if replaced:
            report.assumptions.append(f"In {world}, {standing_in(replaced)}.")
    return report


def _add_recommendation(report: Report, outcome: Outcome) -> None:
    panels, fresh = outcome.tables["panels"], outcome.tables["confirmation"]
    chosen = records(panels[panels["recommended"]])[0]
    arm, rows = arm_of(chosen), wording.indexed(fresh, "world", "arm", "metric")
    missed = {
        world: shortfall(
            np.nan_to_num(rows[world, arm, "model_penalty"]["mean"]),
            rows[world, arm, "hire_quality"]["diff"],
        )
        for world in fresh["world"].unique()
    }
    hardest = max(missed, key=lambda world: missed[world])
    meets, tried = bool(missed[hardest] <= 0), panels["role"].isin(CANDIDATES).sum() // len(missed)
    everywhere = " in every world" if len(missed) > 1 else ""
    if meets:
        answer = f"Screen with {_name(chosen)}. Of {tried:,} ways to screen, it is the cheapest "
        answer += f"that we found to meet the targets{everywhere}: {TARGETS}."
        ends = (
            rows[hardest, arm, "model_penalty"]["high"],
            rows[hardest, arm, "hire_quality"]["diff_low"],
        )
        if not shortfall(*ends) <= 0:
            answer += " It is too near a limit to be sure."
    else:
        played = outcome.tables["long_run"]["arm"].nunique() - 1
        answer = f"We found no screen that meets the targets{everywhere}: {TARGETS}. Of {tried:,} "
        answer += f"ways to screen, we played the market under the most promising {played}. The "
        answer += f"closest is {_name(chosen)}, which misses them in fresh markets."
    if filled_in := outcome.options.get("filled_in"):
        answer += f" The tastes of {listing(filled_in)} are partly assumed, so measure them first."
    report.findings.append(Finding("recommendation", answer, arm=arm, meets=meets))

    penalty, leader, _, _ = (rows[hardest, arm, name] for name in IN_MARKETS)
    before, leader_before = (rows[hardest, BASELINE, name] for name in IN_MARKETS[:2])
    where = f"In {hardest}, where it does worst" if len(missed) > 1 else "In fresh markets"
    effect = (
        f"{where}, using another model than the best-treated one then costs "
        f"{wording.level(penalty)} of callbacks, against {wording.level(before)} with no change. "
        f"The leading model has {wording.typical(leader)}, against "
        f"{wording.typical(leader_before)}. The quality of hires changes by "
        f"{wording.change(rows[hardest, arm, 'hire_quality'])}."
    )
    report.findings.append(Finding("effect", effect, model_penalty=wording.level(penalty)))
    report.snippet = f"# To play it, add this to your scenario.\n{outcome.options['policy']}"
    if chosen["correction"] != "none" or chosen["vote"] not in WITHOUT_GUESSES:
        report.assumptions.append(
            "This screen may rely on a classifier of writers. Nobody has measured one on "
            "résumés, so its accuracy (employers.attribution) is assumed, and nobody evades it."
        )


def _name(row: Any) -> str:
    judges = listing(row["panel"].split(" + "))
    method = METHODS.get(row["vote"], f"the rule {row['vote']} on the scores")
    name = f"{judges} alone" if row["vote"] == "alone" else f"{method} of {judges}"
    return name if row["correction"] == "none" else f"{name}, corrected by an audit"


def _worlds(table: pd.DataFrame) -> list[str]:
    """The column of worlds, if there are several."""
    return ["world"] if "world" in table and table["world"].nunique() > 1 else []


def _markets(title: str, summary: pd.DataFrame) -> ReportTable:
    by = [*_worlds(summary), "arm"]
    rows = wording.indexed(summary, *by, "metric")
    shown = [name for name in IN_MARKETS if name in set(summary["metric"])]
    body = [
        [*labels, *(wording.typical(rows[*labels, name]) for name in shown)]
        for labels in summary[by].drop_duplicates().itertuples(index=False)
    ]
    note = f"Each market draws the evidence from its ranges. Figures are {wording.RANGES}."
    headings = [*by[:-1], "screen", *(metric_named(name).label for name in shown)]
    return ReportTable(title, headings, body, note if "median" in summary else "")


def _screens(title: str, table: pd.DataFrame, note: str, first: str = "") -> ReportTable:
    labels = [first, *_worlds(table)] if first else _worlds(table)
    cells: dict[str, str | Callable[[Any], str]] = {
        **{name.replace("_", " "): name for name in labels},
        "screen": arm_of,
        "model penalty": lambda row: share(*columns(row, "model_penalty")),
        "bias in pairs": lambda row: share(*columns(row, "bias")),
        "change in quality": lambda row: cell(*columns(row, "quality_change"), signed=True),
        "$ per 1,000 applications": lambda row: cell(*(1000 * np.array(columns(row, "cost")))),
    }
    return ReportTable.of(title, table, cells, note, is_open=False)


def _trade_off(outcome: Outcome) -> Any:
    table, lead = outcome.tables["panels"], outcome.options["lead"]
    across = "model_penalty" if table["model_penalty"].notna().any() else "bias"
    worlds = list(table.groupby("world", sort=False))
    height = 4.2 if len(worlds) == 1 else 3
    figure, axes = style.canvas(
        len(worlds),
        2,
        height,
        f"Price and quality are relative to {lead} alone. Bars are 95% intervals",
        sharey=True,
    )
    marks = {}
    for axis, (world, rows) in zip(axes, worlds, strict=True):
        screens = rows[rows["role"].isin(CANDIDATES)]
        alone = rows[(rows["panel"] == lead) & (rows["correction"] == "none")]
        alone = alone.sort_values("quality_change")
        # Results from before costs were in dollars have only calls.
        price = (screens["cost"] / alone["cost"].iloc[0]).fillna(screens["judge_calls"])
        tiers = pd.cut(price, [-np.inf, *PRICES.values()], labels=list(PRICES))
        for (tier, kind), own in screens.groupby([tiers, "correction"], observed=True):
            colour = PRICE_COLOURS[list(PRICES).index(str(tier))]
            look: dict[str, Any] = {
                "edgecolors": colour,
                "facecolors": "none" if kind == "none" else colour,
            }
            axis.scatter(own[across], own["quality_change"], 11, lw=0.6, alpha=0.7, **look)
        for tier, colour in zip(PRICES, PRICE_COLOURS, strict=True):
            marks[tier] = axis.scatter([], [], 20, color=colour, marker="s")
        for name, fill in (("corrected", style.GREY), ("not corrected", "none")):
            marks[name] = axis.scatter([], [], 20, edgecolors=style.GREY, facecolors=fill)
        (marks["lead judge, with lotteries"],) = axis.plot(
            alone[across], alone["quality_change"], "o-", color=style.INK, ms=3, lw=1
        )
        for row in records(rows[rows["recommended"]]):
            x, left, right = columns(row, across)
            y, low, high = columns(row, "quality_change")
            errors = {"xerr": [[x - left], [right - x]], "yerr": [[y - low], [high - y]]}
            star: dict[str, Any] = {
                "marker": "*",
                "ms": 16,
                "color": style.INK,
                "mec": "white",
                "lw": 1,
                "zorder": 5,
            }
            marks["recommended"] = axis.errorbar(x, y, linestyle="none", **errors, **star)
        if across == "model_penalty":
            top = max(rows["quality_change"].max(), 0) + MOST_QUALITY_LOST
            marks["meets the targets"] = axis.fill_between(
                [0, MOST_PENALTY], -MOST_QUALITY_LOST, top, color="#DDEEE4", lw=0, zorder=0
            )
        label = "Callbacks lost by not using the favoured model"
        axis.set(title=world, xlabel=label if across == "model_penalty" else "Bias in pairs")
        style.percent(axis.xaxis)
    for axis in axes[::2]:
        axis.set_ylabel("Change in the quality of hires (SD)")
    style.legend(figure, marks, 3)
    return figure
