"""The parts of a comparison that only some scenarios have: breakdowns, and policies' own."""

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.intervals import excludes_zero
from simulator.market.metrics import metric
from simulator.policies.base import Policy
from simulator.reporting import wording
from simulator.reporting.report import Report, ReportTable
from simulator.reporting.wording import Rows, cell
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import by_group, by_occupation, by_segment

BREAKDOWNS = {"segment": by_segment, "occupation": by_occupation, "group": by_group}


def _policy_classes(scenario: Scenario, arms: list[str]) -> dict[type[Policy], list[str]]:
    """Each with the arms that have it."""
    found: dict[type[Policy], dict[str, None]] = {}
    for arm in arms:
        for policy in scenario.policies_of(arm).values():
            if isinstance(policy, Policy):  # A stored one may not be registered.
                found.setdefault(type(policy), {})[arm] = None
    return {kind: list(its_arms) for kind, its_arms in found.items()}


def make_tables(tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
    derived: Tables = {}
    for name, breakdown in BREAKDOWNS.items():
        if f"{name}_rounds" in tables:
            derived |= breakdown.make_tables(tables, scenario)
    for kind, its_arms in _policy_classes(scenario, arms).items():
        derived |= kind.make_tables(tables, scenario, its_arms)
    return derived


def add(report: Report, outcome: Outcome, rows: Rows) -> None:
    """A part that the scenario is mostly about answers its question, and so comes first."""
    arms = outcome.options["arms"]
    tried = {arm for arm in arms if arm != BASELINE}
    adopting = [arm for arm in arms if (arm, "adopter_gain") in rows]
    if adopting:
        _merge(report, _adopters(rows, adopting), "adopt" in outcome.market.question.casefold())
    for kind, its_arms in _policy_classes(outcome.market, arms).items():
        leads = 2 * len(tried.intersection(its_arms)) > len(tried)
        _merge(report, kind.build_report(outcome, its_arms), leads)
    for name, breakdown in BREAKDOWNS.items():
        if f"{name}s" in outcome.tables:
            _merge(report, breakdown.build_report(outcome), name != "segment")


def _merge(report: Report, part: Report, leads: bool) -> None:
    report.findings = part.findings + report.findings if leads else report.findings + part.findings
    report.figures = part.figures + report.figures if leads else report.figures + part.figures
    report.tables += part.tables
    report.assumptions += part.assumptions


def _adopters(rows: Rows, arms: list[str]) -> Report:
    body, sides = [], dict[str, list[str]]()
    for arm in arms:
        row = rows[arm, "adopter_gain"]
        side = "better" if row["mean"] > 0 else "worse"
        if not excludes_zero(row["low"], row["high"]):
            side = "unclear"
        sides.setdefault(side, []).append(arm)
        lead = cell(row["mean"], row["low"], row["high"], signed=True)
        body.append([arm, wording.level(rows[arm, "adopter_hire_quality"]), lead])
    unclear, said = sides.pop("unclear", []), []
    if clear := [f"{side} hires under {listing(its_arms)}" for side, its_arms in sides.items()]:
        said.append(f"Compared with other employers, adopters make {', but '.join(clear)}.")
    if unclear:
        said.append(
            f"Under {listing(unclear)}, the quality of adopters' hires is not clearly different "
            "from that of other employers."
        )
    columns = ["arm", "adopters' quality of hires", "minus the others'"]
    note = f"Quality of hires: {metric('hire_quality').meaning.lower()}."
    table = ReportTable("Does an adopter gain?", columns, body, note)
    return Report("", [" ".join(said)], [table])
