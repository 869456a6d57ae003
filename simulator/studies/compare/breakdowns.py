"""The parts of a comparison that only some scenarios have."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.policies.shocks import Release
from simulator.reporting import wording
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import Rows, cell, indexed, records
from simulator.scenario.schema import Scenario
from simulator.stats import impact, oversight
from simulator.stats.intervals import excludes_zero, mean_interval
from simulator.stats.metrics import metric
from simulator.stats.oversight import NOT_SHARES
from simulator.stats.summary import Tables, by_occupation, final_rows, final_shares
from simulator.storage.outcome import Outcome
from simulator.studies.compare import breakdown_figures as figures
from simulator.studies.compare.figures import over_rounds

# Each is said only where the measure that it stands under has a value.
MONITORING_CLAUSES = {
    "false_alarms": "{false_alarms} of checks with no drift raise an alarm",
    "ratings_a_round": "raters give {ratings_a_round} ratings a round",
}
MONITORING_SENTENCES = {
    "alarms_when_drifted": "On a drifted judge the alarm rings in {alarms_when_drifted} of checks, "
    "against {alarms_without_the_drift} without the drift.",
    "detection_delay": "An alarm follows {drifts_detected} of drifts, "
    "after {detection_delay} rounds.",
    "delay_by_chance": "False alarms alone would follow {detected_by_chance} of drifts, "
    "after {delay_by_chance} rounds.",
    "probe_one_writer": "Once nearly all use one writer, the raters' alarm rings in "
    "{alarms_one_writer} of checks, and a probe that swaps the writer in {probe_one_writer}.",
}


def make_tables(tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
    derived = {}
    if "group_rounds" in tables:
        if not scenario.evidence.data.human:
            tables["group_rounds"]["by_hand"] = np.nan
        derived["groups"] = impact.by_group(final_rows(tables["group_rounds"], ["arm"]))
        audits = impact.by_employer(tables["employer_counts"], scenario.seed)
        derived["employer_audits"], derived["employer_flags"] = audits
    if "occupation_rounds" in tables:
        derived["occupations"] = by_occupation(tables["occupation_rounds"])
    if "monitor_rounds" in tables:
        derived["drifts"] = oversight.drift_episodes(tables["monitor_rounds"])
        derived["monitoring"] = oversight.monitoring(
            tables["monitor_rounds"],
            derived["drifts"],
            {arm: _end_of_drift(scenario, arm) for arm in arms},
        )
    return derived


def _end_of_drift(scenario: Scenario, arm: str) -> int:
    ends = [policy.end for policy in scenario.policies_of(arm).values() if policy.kind == "drift"]
    return max((scenario.rounds if end is None else end for end in ends), default=scenario.rounds)


def add(report: Report, outcome: Outcome, rows: Rows) -> None:
    for table, section in (
        ("groups", _groups),
        ("occupations", _occupations),
        ("monitoring", _monitoring),
    ):
        if table in outcome.tables:
            section(report, outcome)
    _releases(report, outcome)
    _adopters(report, outcome, rows)
    _redrafting(report, outcome, rows)


def _shown(row: Any, percent: bool = False) -> str:
    return cell(row["mean"], row["low"], row["high"], percent) if row else wording.UNDEFINED


def _groups(report: Report, outcome: Outcome) -> None:
    arms, table = outcome.options["arms"], outcome.tables["groups"]
    found = indexed(table, "arm", "group", "measure")
    sentences = []
    for arm, ratios in (
        table[table["measure"] == "callback_ratio"].dropna(subset="mean").groupby("arm", sort=False)
    ):
        row = records(ratios.nsmallest(1, "mean"))[0]
        side = row["four_fifths"].replace("unclear", "not clearly on either side of")
        sentences.append(
            f"under {arm}, {row['group']} gets {_shown(row)} of the callback rate of "
            f"{row['reference']}, {side} the four-fifths line"
        )
    if sentences:
        report.findings.append(
            f"Who pays: {'; '.join(sentences)}. This is a simulation, not a legal audit."
        )
    measures = {
        "callback_rate": True,
        "hire_rate": True,
        "callback_ratio": False,
        "hire_ratio": False,
    }
    body = [
        [
            arm,
            group,
            *(
                _shown(found[arm, group, m], p) if (arm, group, m) in found else "reference"
                for m, p in measures.items()
            ),
        ]
        for arm in arms
        for group in outcome.market.groups
    ]
    columns = [
        "arm",
        "group",
        "callbacks an application",
        "hired in a round",
        "impact ratio: callbacks",
        "impact ratio: hires",
    ]
    report.tables.append(ReportTable("By group, pooled over employers", columns, body))
    flags = indexed(outcome.tables["employer_flags"], "arm", "measure")
    kinds = {
        "flagged": "ratio below 0.8",
        "clearly_below": "whole interval below",
        "flagged_by_chance": "below by chance alone",
    }
    body = [[arm, *(_shown(flags[arm, kind], True) for kind in kinds)] for arm in arms]
    note = (
        "Shares of employers, each audited on its last ten rounds. "
        "Small audits flag many by chance."
    )
    report.tables.append(ReportTable("By employer", ["arm", *kinds.values()], body, note))
    caption = "Ratios are to the group with the highest callback rate in that arm."
    report.figures.insert(1, ReportFigure("groups", caption, partial(figures.groups, outcome)))


def _occupations(report: Report, outcome: Outcome) -> None:
    arms, market, table = outcome.options["arms"], outcome.market, outcome.tables["occupations"]
    found = indexed(table, "arm", "occupation", "metric")
    scales = dict(zip(market.occupations, market.occupation_scales(), strict=True))
    names = sorted(scales, key=lambda name: -scales[name])
    ends = [
        (name, found[arms[0], name, "human_penalty"])
        for name in dict.fromkeys([names[0], names[-1]])
    ]
    if said := [
        f"{wording.level(row)} in {name} (scale {scales[name]:g})"
        for name, row in ends
        if not pd.isna(row["mean"])
    ]:
        report.findings.append(
            f"By occupation, under {arms[0]}, the penalty for writing by hand is {listing(said)}. "
            "Occupations learn from one public record, so their writers' shares mostly follow the "
            "whole market's. For an occupation's own course, run it alone."
        )
    shown = ["human_penalty", "human_share", "top_writer_share", "hire_quality"]
    for arm in arms:
        body = [
            [name, f"{scales[name]:g}", *(wording.level(found[arm, name, m]) for m in shown)]
            for name in names
        ]
        columns = ["occupation", "scale", *(metric(name).label for name in shown)]
        report.tables.append(
            ReportTable(f"By occupation: {arm}", columns, body, in_terminal=arm == arms[0])
        )
    caption = "An occupation's scale multiplies every lift. Most scales are assumed."
    report.figures.insert(
        1, ReportFigure("occupations", caption, partial(figures.occupations, outcome))
    )


def _monitoring(report: Report, outcome: Outcome) -> None:
    table = outcome.tables["monitoring"]
    found, arms = indexed(table, "arm", "measure"), list(table["arm"].unique())
    labels = {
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
        "ratings_a_round": "ratings a round",
    }

    shown = {arm: {m: _shown(found[arm, m], m not in NOT_SHARES) for m in labels} for arm in arms}
    for arm in arms:
        clauses, sentences = (
            [text.format_map(shown[arm]) for needs, text in texts.items() if found[arm, needs]["n"]]
            for texts in (MONITORING_CLAUSES, MONITORING_SENTENCES)
        )
        report.findings.append(
            " ".join([f"Monitoring under {arm}: {listing(clauses)}.", *sentences])
        )
    body = [[label, *(shown[arm][measure] for arm in arms)] for measure, label in labels.items()]
    note = "A fair, stable judge sets off about 9% of raters' alarms and 5% of the probe's."
    report.tables.append(ReportTable("Monitoring, over all rounds", ["measure", *arms], body, note))
    caption = "Raters can see a large drift in validity, but not a lift that every résumé gets."
    report.figures.insert(
        0, ReportFigure("monitoring", caption, partial(figures.monitoring, outcome))
    )
    names = {"hire_quality": "Quality of hires", "human_penalty": "Penalty for writing by hand"}
    report.figures.insert(
        1,
        ReportFigure(
            "over_rounds", "What monitoring changes.", partial(over_rounds, outcome, names)
        ),
    )


def _releases(report: Report, outcome: Outcome) -> None:
    said = []
    for arm in outcome.options["arms"]:
        for policy in outcome.market.policies_of(arm).values():
            if isinstance(policy, Release) and policy.writes:
                shares = outcome.tables["shares"]
                own = shares[(shares["arm"] == arm) & (shares["model"] == policy.model)]
                if len(final := final_shares(own, ["arm"])["share"]):
                    share = wording.share(*np.clip(mean_interval(final), 0, 1))
                    said.append(f"{policy.model} ends with {share} under {arm}")
    if said:
        report.findings.append(f"A released model's share of applicants: {'; '.join(said)}.")


def _adopters(report: Report, outcome: Outcome, rows: Rows) -> None:
    body, said = [], []
    for arm in outcome.options["arms"]:
        if row := rows.get((arm, "adopter_gain")):
            lead = cell(row["mean"], row["low"], row["high"], signed=True)
            side = "better" if row["mean"] > 0 else "worse"
            clear = excludes_zero(row["low"], row["high"])
            said.append(f"under {arm}, {side if clear else 'not clearly differently'}, {lead}")
            body.append([arm, wording.level(rows[arm, "adopter_hire_quality"]), lead])
    if body:
        report.findings.append(
            f"Against other employers in the same market, adopters hire: {'; '.join(said)}."
        )
        columns = ["arm", "adopters' quality of hires", "less the others'"]
        report.tables.append(ReportTable("Does an adopter gain?", columns, body))


def _redrafting(report: Report, outcome: Outcome, rows: Rows) -> None:
    arms = [arm for arm in outcome.options["arms"] if (arm, "pass_rate") in rows]
    names = [
        "first_pass_rate",
        "pass_rate",
        "critic_gain",
        "held_out_gain",
        "first_pass_quality",
        "pass_quality",
    ]
    shown = {
        arm: [wording.level(rows[arm, n]) if (arm, n) in rows else wording.UNDEFINED for n in names]
        for arm in arms
    }
    for arm, (first, last, critic, held_out, before, after) in shown.items():
        report.findings.append(
            f"Redrafting under {arm} takes the pass rate from {first} to {last}. The critic's "
            f"score moves by {critic} and a held-out judge's by {held_out}, though nobody's "
            f"quality changes: that of those who pass goes from {before} to {after}."
        )
    if arms:
        body = [
            [metric(name).label, *(shown[arm][at] for arm in arms)] for at, name in enumerate(names)
        ]
        report.tables.append(ReportTable("Redrafting", ["measure", *arms], body))
        caption = "Judges share most of their error, so a held-out judge is partly fooled too."
        report.figures.insert(
            0, ReportFigure("redrafting", caption, partial(figures.redrafting, outcome))
        )
