"""What a comparison says of monitoring."""

from functools import partial
from typing import Any

from simulator.engine.outcome import Outcome
from simulator.policies.monitor.analysis import NOT_SHARES
from simulator.reporting import style, wording
from simulator.reporting.arm_figures import over_rounds
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, columns, records

MEASURES = {
    "detection_delay": "rounds from a drift to its alarm",
    "delay_by_chance": "the same, from false alarms alone",
    "drifts_detected": "drifts followed by an alarm",
    "detected_by_chance": "that share, from false alarms alone",
    "alarms_when_drifted": "alarms while a judge has drifted",
    "alarms_without_the_drift": "the same checks, without the drift",
    "false_alarms": "alarms when nothing has drifted",
    "alarms_mixed_writers": "those alarms, while writers are mixed",
    "alarms_one_writer": "those alarms, once 90% use one writer",
    "probe_mixed_writers": "swap probe's alarms, while writers are mixed",
    "probe_one_writer": "swap probe's alarms, once 90% use one writer",
    "ratings_a_round": "ratings per round",
}
PANELS = {
    "agreement": "Judge's agreement with raters",
    "alarm": "Checks with an alarm from the raters",
    "top_writer_share": "Sample written with one writer",
    "probe_alarm": "Checks with an alarm from the swap probe",
}


def build_report(outcome: Outcome) -> Report:
    table = outcome.tables["monitoring"]
    shown: dict[str, dict[str, str]] = {arm: {} for arm in table["arm"].unique()}
    for row in records(table[table["n"] > 0]):
        name = row["measure"]
        is_share, decimals = name not in NOT_SHARES, 1 if "delay" in name else None
        shown[row["arm"]][name] = cell(*columns(row, "mean"), is_share, decimals=decimals)
    body = [
        [label, *(values.get(measure, wording.UNDEFINED) for values in shown.values())]
        for measure, label in MEASURES.items()
    ]
    note = (
        "The swap probe scores each sampled résumé in the judge's words and in a person's. "
        "A fair, stable judge sets off about 9% of the raters' alarms and 5% of the probe's."
    )
    caption = "Raters can see a large drift in validity, but not a lift that every résumé gets."
    titles = {"hire_quality": "Quality of hires", "human_penalty": "Penalty for writing by hand"}
    effects = partial(over_rounds, outcome, outcome.tables["rounds"], titles)
    return Report(
        "",
        [Finding("monitor", _finding(arm, its), arm=arm, **its) for arm, its in shown.items()],
        [ReportTable("Monitoring, over all rounds", ["measure", *shown], body, note)],
        [
            ReportFigure("monitoring", caption, partial(_draw, outcome)),
            ReportFigure("over_rounds", "What monitoring changes.", effects),
        ],
    )


def _finding(arm: str, values: dict[str, str]) -> str:
    if "detection_delay" in values:
        text = f"Under {arm} an alarm follows a drift after {values['detection_delay']} rounds"
        if "delay_by_chance" in values:
            text += f", where false alarms alone would take {values['delay_by_chance']}"
    elif "alarms_when_drifted" in values:
        text = f"Under {arm} no alarm followed any drift"
    else:
        text = f"Under {arm} nothing drifts, yet {values['false_alarms']} of checks raise an alarm"
    if "probe_one_writer" in values:
        text += (
            f". Once nearly everybody uses one writer, raters raise an alarm in "
            f"{values['alarms_one_writer']} of checks, and a probe that swaps the writer in "
            f"{values['probe_one_writer']}"
        )
    return f"{text}."


def _draw(outcome: Outcome) -> Any:
    keys, checks = ["arm", "replicate", "round"], outcome.tables["monitor_rounds"]
    rounds = checks.groupby(keys, sort=False)[list(PANELS)].mean().reset_index()
    figure = over_rounds(outcome, rounds, PANELS)
    for axis in figure.axes[1:]:
        style.percent(axis.yaxis, whole=True)
    return figure
