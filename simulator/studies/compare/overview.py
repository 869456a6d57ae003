"""A comparison across worlds: where one model takes over, why, and where a policy helps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import mean_interval
from simulator.experiments.playing import NEGLIGIBLE, all_settled
from simulator.experiments.summary import RANGE, final_values
from simulator.experiments.verdicts import UNCLEAR
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import (
    CAUSES,
    across_worlds,
    arm_name,
    cause_in_words,
    describe_arms,
    known_causes,
    majority,
)
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable
from simulator.reporting.wording import duration, records, typical
from simulator.studies.compare import overview_figure
from simulator.studies.compare.report import summary_rows, winners_of
from simulator.studies.decide.targets import MOST_QUALITY_LOST
from simulator.studies.worlds import each_world

MOVING = "‡"
NOTE = (
    "The leader's share is of the applicants who use a model. Its excess is what it has beyond the "
    "same market with no bias, and is counted where that is over ten points. With no bias, the "
    "share depends on how many models are on offer."
)
Worlds = dict[str, Outcome]


def leading(whole: Report, outcome: Outcome, worlds: Worlds, reports: dict[str, Report]) -> Report:
    """The worlds' own reports, behind a few sentences, one figure and one table."""
    about = {world["name"]: world for world in outcome.options["hypotheses"]}
    causes = {name: why for name, own in worlds.items() for why in known_causes(own).values()}
    caption = (
        "Each line or dot is one simulated market, in the colour of the model that ends with a "
        "majority there. The leader is whichever model leads in that market and round."
    )
    figure = ReportFigure("convergence", caption, partial(overview_figure.draw, worlds, about))
    first = outcome.options["arms"][0]
    said = {name: [*own.findings, *own.details] for name, own in reports.items()}
    for name in causes:
        said[name].insert(1, Finding("cause", cause_in_words(worlds[name], first)))
    return replace(
        whole,
        findings=[_where(outcome, worlds, causes), *_what_helps(worlds, causes), *_harms(worlds)],
        details=each_world(said),
        tables=[_table(outcome, worlds), *(replace(t, is_open=False) for t in whole.tables)],
        figures=[figure, *(own for own in whole.figures if not own.name.startswith(figure.name))],
    )


def _where(outcome: Outcome, worlds: Worlds, causes: dict[str, str]) -> Finding:
    first, market = outcome.options["arms"][0], outcome.market
    winners = {name: winners_of(own, first) for name, own in worlds.items()}
    wins = {name: sum(won.values()) for name, won in winners.items()}
    clauses, reasons = list[str](), []
    for name in sorted(worlds, key=lambda name: -wins[name]):
        total = "" if clauses else f" of {counted(market.replicates, 'simulated market')}"
        clauses.append(f"{wins[name] or 'none'}{total} in {name}")
        if causes.get(name, UNCLEAR) != UNCLEAR:
            reasons.append(f" In {name}, the cause is {CAUSES[causes[name]]}.")
    needed = across_worlds({name: majority(own.market) for name, own in worlds.items()})
    text = (
        f"With {arm_name(first)}, one model takes {needed} of the applicants who use a model in "
        f"{listing(clauses)}.{''.join(reasons)}"
    )
    return Finding("where", text, concentrated=list(causes), wins=wins)


def _what_helps(worlds: Worlds, causes: dict[str, str]) -> Iterator[Finding]:
    """In the worlds that concentrate: how much of the leader's excess each policy removes."""
    found: dict[str, dict[str, list[str]]] = {}
    for name in causes:
        for row in records(worlds[name].tables.get("concentration", pd.DataFrame())):
            if not np.isnan(removed := row.get("removed", np.nan)):
                amount = "most" if removed > 1 / 2 else "part" if removed > 1 / 4 else "little"
                found.setdefault(row["arm"], {"most": [], "part": [], "little": []})
                found[row["arm"]][amount].append(name)
    said = []
    for arm, amounts in found.items():
        parts = (f"{amount} of that in {listing(its)}" for amount, its in amounts.items() if its)
        said.append(f"{arm} removes {', and '.join(parts)}")
    if found:
        text = f"Where the bias adds over ten points to the leader's share, {'; '.join(said)}."
        yield Finding("removed", text, amounts=found)


def _harms(worlds: Worlds) -> Iterator[Finding]:
    """Each policy's largest rise in concentration, and any loss of quality that `decide` bars."""
    rows = pd.concat(own.tables["summary"].assign(world=name) for name, own in worlds.items())
    rises = rows[(rows["metric"] == LEADER) & (rows["diff_low"] > NEGLIGIBLE)]
    losses = rows[(rows["metric"] == "hire_quality") & (rows["diff_high"] < -MOST_QUALITY_LOST)]
    said = [
        f"{row['arm']} changes the {metric_named(row['metric']).label} by "
        f"{wording.change(row, ' points')} in {row['world']}"
        for table in (rises.sort_values("diff", ascending=False), losses.sort_values("diff"))
        for row in records(table.drop_duplicates("arm"))
    ]
    if said:
        yield Finding("worst_harms", f"Policies can also do harm. At worst, {listing(said)}.")


def _table(outcome: Outcome, worlds: Worlds) -> ReportTable:
    arms, market = outcome.options["arms"], outcome.market
    biased = {name: own for name, own in worlds.items() if own.tables["lifts"]["lift"].any()}
    lines = [[f"leader's share: {name}", *_leaders(own)] for name, own in worlds.items()]
    lines += [
        [f"excess removed: {name}", "", *map(_removed, records(own.tables["concentration"]))]
        for name, own in biased.items()
        if own.market.draws_keys and "removed" in own.tables.get("concentration", ())
    ]
    for name, own in biased.items():
        if (arms[0], "model_penalty") in (rows := summary_rows(own)):
            penalties = (typical(rows[arm, "model_penalty"]) for arm in arms)
            lines.append([f"model penalty: {name}", *penalties])
    lines += _in_every_world(worlds)
    is_ranged = any(own.market.draws_keys for own in worlds.values())
    horizons = [own.tables["rounds"]["round"].max() + 1 for own in worlds.values()]
    spans = dict.fromkeys(duration(market, rounds) for rounds in (min(horizons), max(horizons)))
    title = f"After {' to '.join(spans)}" + (f": {wording.RANGES}" if is_ranged else "")
    if any(MOVING in cell for line in lines for cell in line):
        title += f" ({MOVING} unsettled)"
    lines.insert(0, ["measure", *map(arm_name, arms)])
    if len(arms) > 2 * len(worlds) + 2:  # The longer side runs down the page.
        lines = [list(column) for column in zip(*lines, strict=True)]
        lines[0][0] = "arm"
    meanings = wording.define_metrics(["model_penalty", "hire_quality"])
    note = f"{NOTE} {meanings} {describe_arms(outcome, worlds)}"
    return ReportTable(title, lines[0], lines[1:], note)


def _removed(row: Any) -> str:
    """The share of the leader's excess over no bias that a policy removes."""
    return wording.ranged(row["removed"], row["removed_p10"], row["removed_p90"], percent=True)


def _leaders(own: Outcome) -> Iterator[str]:
    rows, settled = summary_rows(own), all_settled(own.tables["settling"], ["arm"]).fillna(False)
    for arm in own.options["arms"]:
        yield typical(rows[arm, LEADER]) + ("" if settled[arm] else f" {MOVING}")


def _in_every_world(worlds: Worlds) -> list[list[str]]:
    """The quality of hires and the cost, over the markets of all worlds."""
    finals = pd.concat(final_values(own.tables, ["arm"]) for own in worlds.values())
    finals["cost"] *= 1000
    is_ranged = any(own.market.draws_keys for own in worlds.values())

    def cell(markets: pd.DataFrame, metric: str) -> str:
        if is_ranged:
            return wording.ranged(*markets[metric].quantile(list(RANGE.values())))
        # Worlds share their random numbers, so only replicates are independent.
        return wording.cell(*mean_interval(markets.groupby("replicate")[metric].mean()))

    labels = {"hire_quality": "quality of hires", "cost": "dollars per 1,000 applications"}
    by_arm = [markets for _, markets in finals.groupby("arm", sort=False)]
    return [[label, *(cell(markets, name) for markets in by_arm)] for name, label in labels.items()]
