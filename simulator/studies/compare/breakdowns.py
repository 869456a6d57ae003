"""The parts of a comparison that only some scenarios have: breakdowns, and policies' own."""

from functools import partial

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.intervals import excludes_zero
from simulator.experiments.summary import summary_by_part
from simulator.market.metrics import metric_named
from simulator.policies.base import Policy
from simulator.reporting import wording
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import Rows, cell
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import by_group, by_part, figures


def _policy_classes(scenario: Scenario, arms: list[str]) -> dict[type[Policy], list[str]]:
    """Each with the arms that have it."""
    found: dict[type[Policy], dict[str, None]] = {}
    for arm in arms:
        for policy in scenario.policies_of(arm).values():
            if isinstance(policy, Policy):  # A stored one may not be registered.
                found.setdefault(type(policy), {})[arm] = None
    return {kind: list(its_arms) for kind, its_arms in found.items()}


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
        (report.findings if leads else report.details).extend(part.findings)
        report.figures = part.figures + report.figures if leads else report.figures + part.figures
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
    body, sides = [], dict[str, list[str]]()
    for arm in arms:
        row = rows[arm, "adopter_gain"]
        side = "better" if row["mean"] > 0 else "worse"
        if not excludes_zero(row["low"], row["high"]):
            side = "unclear"
        sides.setdefault(side, []).append(arm)
        lead = cell(row["mean"], row["low"], row["high"], signed=True)
        body.append([arm, wording.level(rows[arm, "adopter_hire_quality"]), lead])
    found, said = dict(sides), []
    unclear = sides.pop("unclear", [])
    if clear := [f"{side} hires under {listing(its_arms)}" for side, its_arms in sides.items()]:
        said.append(f"Compared with other employers, adopters make {', but '.join(clear)}.")
    if unclear:
        said.append(
            f"Under {listing(unclear)}, the quality of adopters' hires is not clearly different "
            "from that of other employers."
        )
    columns = ["arm", "adopters' quality of hires", "minus the others'"]
    note = f"Quality of hires: {metric_named('hire_quality').meaning.lower()}."
    table = ReportTable("Does an adopter gain?", columns, body, note)
    caption = "Right of the line, adopters hire better than the other employers in their market."
    figure = ReportFigure("adopters", caption, partial(figures.adopters, outcome))
    return Report("", [Finding("adopters", " ".join(said), **found)], [table], [figure])
