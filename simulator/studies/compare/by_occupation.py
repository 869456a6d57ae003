"""A comparison by occupation."""

from functools import partial
from typing import Any

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.summary import by_occupation
from simulator.reporting import style, wording
from simulator.reporting.assumptions import footnote
from simulator.reporting.report import Report, ReportFigure
from simulator.reporting.wording import indexed
from simulator.scenario.schema import Scenario
from simulator.studies.compare.parts import draw_metrics, tables_by_arm

SHOWN = ["displaced", "human_penalty", "human_share", "top_model_share", "hire_quality"]
DRAWN = ["displaced", "human_penalty", "hire_quality"]


def make_tables(tables: Tables, scenario: Scenario) -> Tables:
    return {"occupations": by_occupation(tables["occupation_rounds"])}


def _scales(scenario: Scenario) -> dict[str, float]:
    """Largest first."""
    scales = zip(scenario.occupations, scenario.occupation_scales(), strict=True)
    return dict(sorted(scales, key=lambda pair: -pair[1]))


def build_report(outcome: Outcome) -> Report:
    arms, scales, report = outcome.options["arms"], _scales(outcome.market), Report("")
    found = indexed(outcome.tables["occupations"], "arm", "occupation", "metric")
    harms = {name: found.get((arms[0], name, "displaced")) for name in scales}
    if known := {name: row for name, row in harms.items() if row and row["mean"] > 0}:
        ends = dict.fromkeys([*known][:: max(1, len(known) - 1)])
        said = listing(f"{wording.level(known[name])} in {name}" for name in ends)
        if len(ends) > 1:
            said += ", the occupations with the most and the least bias"
        report.findings.append(f"The share of callbacks that the bias displaces is {said}.")
    note = (
        "An occupation's scale multiplies every lift. All occupations learn from one public "
        "record, so their writers' shares mostly follow the whole market's."
    )
    parts = {name: f"{scale:g}" for name, scale in scales.items()}
    report.tables = tables_by_arm(found, arms, ("occupation", "scale"), parts, SHOWN, note)
    caption = "An occupation's scale multiplies every lift. Most scales are assumed."
    report.figures.append(ReportFigure("occupations", caption, partial(draw, outcome)))
    return report


def draw(outcome: Outcome) -> Any:
    arms, table, market = outcome.options["arms"], outcome.tables["occupations"], outcome.market
    scales = _scales(market)
    names = list(scales)
    height = max(0.22, 0.09 * len(arms)) * len(names) + 0.8
    note = f"{footnote(market)}; scale in brackets; all occupations learn from one public record"
    figure, axes = style.canvas(3, 3, height, note, sharey=True)
    marks = draw_metrics(axes, table, "occupation", names, arms, DRAWN)
    style.label_rows(axes[0], [f"{style.short(n, 22)} ({scales[n]:g})" for n in names], 32)
    style.legend(figure, marks)
    return figure
