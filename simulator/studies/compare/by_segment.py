"""A comparison by segment of employers."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.summary import final_rows, summarise
from simulator.reporting import style, wording
from simulator.reporting.assumptions import footnote
from simulator.reporting.report import Report, ReportFigure
from simulator.reporting.wording import indexed
from simulator.scenario.schema import Scenario
from simulator.scenario.segments import OTHERS
from simulator.studies.compare.parts import draw_metrics, tables_by_arm

SHOWN = ["top_screener_share", "displaced", "hire_quality", "cost", "switch_rate"]


def make_tables(tables: Tables, scenario: Scenario) -> Tables:
    rounds, keys = tables["segment_rounds"], ["arm", "segment", "replicate"]
    totals = final_rows(rounds, ["arm"]).groupby(keys, sort=False).mean()

    def ratio(part: str, whole: str) -> pd.Series:
        return totals[part] / totals[whole].where(totals[whole] > 0)

    # Switches are rare, so they are counted over all rounds and not only the last.
    employers = rounds["segment"].map(scenario.segment_sizes())
    switching = rounds.assign(rate=rounds["switches"] / employers).groupby(keys)["rate"].mean()
    finals = {
        "top_screener_share": ratio("top_screener_calls", "judge_calls"),
        "human_penalty": 1 - ratio("sample_callbacks_by_hand", "sample_callbacks_with_leader"),
        "displaced": ratio("sample_displaced", "sample_callbacks"),
        "hires": totals["hires"],
        "hire_quality": ratio("total_quality", "hires"),
        "cost": ratio("dollars", "applications"),
        "switch_rate": switching.reindex(totals.index),
    }
    return {"segments": summarise(pd.DataFrame(finals).reset_index(), keys[:2])}


def build_report(outcome: Outcome) -> Report:
    arms, sizes, report = outcome.options["arms"], outcome.market.segment_sizes(), Report("")
    found = indexed(outcome.tables["segments"], "arm", "segment", "metric")
    harms = [found.get((arms[0], name, "displaced")) for name in sizes]
    known = sorted((row for row in harms if row and pd.notna(row["mean"])), key=lambda r: r["mean"])
    if len(known) > 1 and known[0]["high"] < known[-1]["low"]:
        said = (f"{wording.level(row)} at {_place(row)}" for row in (known[0], known[-1]))
        report.findings.append(f"The share of callbacks displaced runs from {' to '.join(said)}.")
    note = (
        "Cost is that of screening, without what a policy spends on reviews or subsidies. "
        "Switching is averaged over all rounds."
    )
    parts = {name: f"{size:,}" for name, size in sizes.items()}
    report.tables = tables_by_arm(found, arms, ("segment", "employers"), parts, SHOWN, note)
    caption = "A vendor uses one judge for all its customers. Where people screen, no model does."
    report.figures.append(ReportFigure("segments", caption, partial(draw, outcome)))
    return report


def _place(row: Any) -> str:
    return "employers in no segment" if row["segment"] == OTHERS else str(row["segment"])


def draw(outcome: Outcome) -> Any:
    arms, table = outcome.options["arms"], outcome.tables["segments"]
    names = outcome.market.segment_names()
    height = max(0.3, 0.11 * len(arms)) * len(names) + 0.8
    figure, axes = style.canvas(3, 3, height, footnote(outcome.market), sharey=True)
    style.legend(figure, draw_metrics(axes, table, "segment", names, arms, SHOWN[:3]))
    return figure
