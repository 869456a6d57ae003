"""A comparison by segment of employers, or by occupation."""

from functools import partial
from typing import Any

from simulator.engine.outcome import Outcome
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import style, wording
from simulator.reporting.arm_figures import dot_figure, metric_panel
from simulator.reporting.assumptions import footnote
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import indexed, records
from simulator.scenario.registry import MEASURES, users_own
from simulator.scenario.schema import Scenario

SHOWN = {  # The figure draws the first three.
    "segment": ["top_screener_share", "model_penalty", "hire_quality", "cost", "switch_rate"],
    "occupation": ["displaced", "model_penalty", "human_penalty", "hire_quality", LEADER],
}
NOTES = {
    "segment": "A vendor uses one judge for all its customers. Cost is that of screening alone.",
    "occupation": "An occupation's scale multiplies every lift. Most scales are assumed. All "
    "occupations learn from one public record, so their writers' shares follow the whole market's.",
}


def _parts(scenario: Scenario, part: str) -> tuple[str, dict[str, float]]:
    """What tells the parts apart, and each one's amount of it."""
    if part == "segment":
        return "employers", dict(scenario.segment_sizes())
    scales = zip(scenario.occupations, scenario.occupation_scales(), strict=True)
    return "scale", dict(sorted(scales, key=lambda pair: -pair[1]))


def build_report(outcome: Outcome, part: str) -> Report:
    arms, table, report = outcome.options["arms"], outcome.tables[f"{part}s"], Report("")
    found, (heading, parts) = indexed(table, "arm", part, "metric"), _parts(outcome.market, part)
    harms = table[(table["arm"] == arms[0]) & (table["metric"] == "displaced")]
    ranked = records(harms.dropna(subset="mean").sort_values("mean"))
    if len(ranked) > 1 and ranked[0]["high"] < ranked[-1]["low"]:
        ends = {row[part]: wording.level(row) for row in (ranked[0], ranked[-1])}
        said = " to ".join(f"{share} for {name}" for name, share in ends.items())
        text = f"By {part}, the share of callbacks that the bias displaces runs from {said}."
        report.findings.append(Finding(f"{part}s", text, displaced=ends))
    shown = [name for name in [*SHOWN[part], *users_own(MEASURES)] if name in set(table["metric"])]
    columns = [part, heading, *(metric_named(name).label for name in shown)]
    for arm in arms:
        body = [
            [name, f"{amount:,g}", *(wording.level(found[arm, name, m]) for m in shown)]
            for name, amount in parts.items()
        ]
        report.tables.append(ReportTable(f"By {part}: {arm}", columns, body, "", arm == arms[0]))
    report.figures.append(
        ReportFigure(f"{part}s", NOTES[part], partial(_draw, outcome, part, shown))
    )
    return report


def _draw(outcome: Outcome, part: str, shown: list[str]) -> Any:
    heading, parts = _parts(outcome.market, part)
    table = outcome.tables[f"{part}s"].set_index(part).loc[list(parts)]
    table["label"] = [f"{style.short(name, 22)} ({parts[name]:,g})" for name in table.index]
    panels = [metric_panel(table, name) for name in shown[:3]]
    note = f"{footnote(outcome.market)}; {heading} in brackets"
    return dot_figure(panels, "label", note, by="arm")
