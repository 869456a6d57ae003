"""The parts of a comparison that only some scenarios have: breakdowns, and policies' own."""

from collections.abc import Iterator
from functools import partial

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.intervals import excludes_zero
from simulator.experiments.summary import summary_by_part
from simulator.market.metrics import metric_named
from simulator.policies.base import Policy
from simulator.reporting import wording
from simulator.reporting.findings import Finding
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable
from simulator.reporting.wording import Rows, cell, columns, level_in
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import by_group, by_part, figures

DISPLACED_BY = {"writer": "model", "group": "group", "access": "access"}  # Each table's column.


def _policy_classes(scenario: Scenario, arms: list[str]) -> dict[type[Policy], list[str]]:
    """Each with the arms that have it."""
    found: dict[type[Policy], list[str]] = {}
    for arm in arms:
        for kind in dict.fromkeys(map(type, scenario.policies_of(arm).values())):
            if issubclass(kind, Policy):  # A stored one may not be registered.
                found.setdefault(kind, []).append(arm)
    return found


def make_tables(tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
    parts = [part for part in by_part.SHOWN if f"{part}_rounds" in tables]
    derived = {f"{part}s": summary_by_part(tables[f"{part}_rounds"], part) for part in parts}
    if "group_rounds" in tables:
        derived |= by_group.make_tables(tables, scenario)
    for kind, its_arms in _policy_classes(scenario, arms).items():
        derived |= kind.make_tables(tables, scenario, its_arms)
    return derived


def add(report: Report, outcome: Outcome, rows: Rows) -> None:
    """A part that most of the arms are about answers the scenario's question, and so leads."""
    arms = outcome.options["arms"]
    tried = {arm for arm in arms if arm != BASELINE}

    def merge(part: Report, leads: bool) -> None:
        if leads:
            report.findings += part.findings
            report.figures = part.figures + report.figures
        else:
            report.details += part.findings
            report.figures += part.figures
        report.details += part.details
        report.tables += part.tables
        report.assumptions += part.assumptions

    if adopting := [arm for arm in arms if (arm, "adopter_gain") in rows]:
        merge(_adopters(outcome, rows, adopting), 2 * len(adopting) > len(tried))
    for kind, its_arms in _policy_classes(outcome.market, arms).items():
        has_it = [arm for arm in tried if arm in its_arms and BASELINE not in its_arms]
        merge(kind.build_report(outcome, its_arms), 2 * len(has_it) > len(tried))
    for part in by_part.SHOWN:
        if f"{part}s" in outcome.tables:
            merge(by_part.build_report(outcome, part), part == "occupation")
    if "groups" in outcome.tables:
        merge(by_group.build_report(outcome), True)


def _adopters(outcome: Outcome, rows: Rows, arms: list[str]) -> Report:
    sides: dict[str, list[str]] = {}
    for arm in arms:
        row = rows[arm, "adopter_gain"]
        side = "better" if row["mean"] > 0 else "worse"
        if not excludes_zero(row["low"], row["high"]):
            side = "unclear"
        sides.setdefault(side, []).append(arm)
    found, said = dict(sides), []
    unclear = sides.pop("unclear", [])
    if clear := [f"{side} hires under {listing(its_arms)}" for side, its_arms in sides.items()]:
        said.append(f"Compared with other employers, adopters make {', but '.join(clear)}.")
    if unclear:
        said.append(
            f"Under {listing(unclear)}, the quality of adopters' hires is not clearly different "
            "from that of other employers."
        )
    shown: Columns = {
        "arm": str,
        "adopters' quality of hires": lambda arm: wording.level(rows[arm, "adopter_hire_quality"]),
        "minus the others'": lambda arm: cell(
            *columns(rows[arm, "adopter_gain"], "mean"), signed=True
        ),
    }
    note = f"Quality of hires: {metric_named('hire_quality').meaning.lower()}."
    table = ReportTable.of("Does an adopter gain?", arms, shown, note)
    caption = "Right of the line, adopters hire better than the other employers in their market."
    figure = ReportFigure("adopters", caption, partial(figures.adopters, outcome))
    return Report("", [Finding("adopters", " ".join(said), **found)], [table], [figure])


def displaced_tables(outcome: Outcome) -> Iterator[ReportTable]:
    """Whose callbacks the judges' lifts displace."""
    shown = ["gained", "lost"]
    for name, part in DISPLACED_BY.items():
        if (table := outcome.tables.get(f"displaced_by_{name}")) is not None:
            rows = wording.indexed(table, "arm", part, "metric")
            body = [
                [arm, who, *(level_in(rows, arm, who, metric) for metric in shown)]
                for arm, who in table[["arm", part]].drop_duplicates().to_numpy()
            ]
            names = ["arm", name, *(metric_named(metric).label for metric in shown)]
            title = f"Callbacks displaced, by {name}"
            yield ReportTable(title, names, body, wording.define_metrics(shown), is_open=False)
