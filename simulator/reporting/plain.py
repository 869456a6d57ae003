"""The report of a study that makes none of its own."""

from dataclasses import replace

from simulator.engine.outcome import Outcome
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.export import with_intervals
from simulator.reporting.report import Report
from simulator.reporting.wording import capitalised
from simulator.scenario.schema import BASELINE

MOST_ROWS = 200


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
