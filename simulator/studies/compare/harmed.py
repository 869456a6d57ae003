"""Whose callbacks the judges' lifts displace."""

from collections.abc import Iterator

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.market.breakdowns import ACCESS
from simulator.market.metrics import metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import arms_in_words
from simulator.reporting.findings import Finding
from simulator.reporting.report import ReportTable
from simulator.scenario.evidence.schema import HUMAN

PARTS = {"writer": "model", "group": "group", "access": "access"}  # Each table's column.


def tables(outcome: Outcome) -> Iterator[ReportTable]:
    for name, part in PARTS.items():
        if (table := outcome.tables.get(f"displaced_by_{name}")) is not None:
            rows, shown = wording.indexed(table, "arm", part, "metric"), ["gained", "lost"]
            body = [
                [*key, *(wording.level(r) if (r := rows.get((*key, m))) else "n/a" for m in shown)]
                for key in dict.fromkeys(key[:2] for key in rows)
            ]
            names = ["arm", name, *(metric_named(m).label for m in shown)]
            title = f"Callbacks displaced, by {name}"
            yield ReportTable(title, names, body, wording.define_metrics(shown), is_open=False)


def findings(outcome: Outcome, arm: str) -> list[Finding]:
    """Who loses most, in each way of dividing the applicants."""
    losses = {}
    for name, part in PARTS.items():
        if (table := outcome.tables.get(f"displaced_by_{name}")) is not None:
            lost = table[(table["arm"] == arm) & (table["metric"] == "lost") & (table["low"] > 0)]
            for row in wording.records(lost.nlargest(1, "mean")):
                losses[_people(name, row[part])] = wording.level(row)
    text = (
        f"Under {arms_in_words([arm])}, of the callbacks that they would get with no lifts, "
        f"{listing(f'{who} lose {share}' for who, share in losses.items())}."
    )
    return [Finding("harmed", text, arm=arm, losses=losses)] if losses else []


def _people(by: str, name: str) -> str:
    if by == "access":
        return f"those who {'can' if name == ACCESS[0] else 'cannot'} get the leading model"
    if by == "group":
        return f"those in the group {name}"
    return "those who write by hand" if name == HUMAN else f"those who write with {name}"
