"""A comparison across worlds: where one model takes over, why, and where a policy helps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import mean_interval, means_by
from simulator.experiments.playing import all_settled
from simulator.experiments.summary import RANGE, concentrated_above, final_values
from simulator.experiments.verdicts import UNCLEAR
from simulator.market.metrics import LEADER
from simulator.policies.panel import Panel
from simulator.reporting import style, wording
from simulator.reporting.arm_wording import (
    across_worlds,
    arm_name,
    cause_in_words,
    describe_arm,
    introduce,
    known_causes,
    majority,
    what_it_costs,
)
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable
from simulator.reporting.wording import duration, is_effect, records, typical
from simulator.scenario.evidence.schema import SMALL_VALIDITY
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare.report import summary_rows, winners_of

MOVING = "‡"
NOTE = (
    "The leader's share is of the applicants who use a model. Its excess is what it has beyond the "
    "same market with no bias, and is counted where that is over ten points. With no bias, the "
    "share depends on how many models are on offer."
)
Worlds = dict[str, Outcome]


def leading(whole: Report, outcome: Outcome, worlds: Worlds) -> Report:
    """The worlds' own reports, behind one figure, one table and a few sentences."""
    about = {world["name"]: world for world in outcome.options["hypotheses"]}
    causes = {name: why for name, own in worlds.items() for why in known_causes(own).values()}
    arms = _describe_arms(worlds)
    caption = f"The leader is whichever model leads in that market and round. {arms}"
    figure = ReportFigure("convergence", caption, partial(_draw, worlds, about))
    first = _arms(worlds)[0]
    parts = [Finding("cause", f"In {w}: {cause_in_words(worlds[w], first)}") for w in causes]
    return replace(
        whole,
        findings=[_where(worlds, causes), *_what_helps(worlds, list(causes))],
        details=[*parts, *whole.findings, *whole.details],
        tables=[_table(worlds, arms), *(replace(sheet, is_open=False) for sheet in whole.tables)],
        # A world's own chart of the same would only repeat one panel.
        figures=[figure, *(own for own in whole.figures if not own.name.startswith(figure.name))],
    )


def _arms(worlds: Worlds) -> list[str]:
    return list(next(iter(worlds.values())).options["arms"])


def _describe_arms(worlds: Worlds) -> str:
    texts = [
        f"{arm} is {across_worlds({w: describe_arm(own.market, arm) for w, own in worlds.items()})}"
        for arm in _arms(worlds)
        if arm != BASELINE
    ]
    return f"Of the arms, {'; '.join(texts)}." if texts else ""


def _where(worlds: Worlds, causes: dict[str, str]) -> Finding:
    first = _arms(worlds)[0]
    clauses: list[str] = []
    wins = {name: sum(winners_of(own, first).values()) for name, own in worlds.items()}
    needed = across_worlds({name: majority(own.market) for name, own in worlds.items()})
    market = next(iter(worlds.values())).market
    for name in sorted(worlds, key=lambda name: -wins[name]):
        count = f"{wins[name] or 'none'}" + ("" if clauses else f" of {market.replicates} markets")
        cause = causes.get(name, UNCLEAR)
        clauses.append(f"{count} in {name}" + ("" if cause == UNCLEAR else f" (cause: {cause})"))
    text = f"With {arm_name(first)}, one model ends with {needed} in {listing(clauses)}."
    if market.draws_keys:
        text += " Each market draws its own assumptions."
    return Finding("where", text, concentrated=list(causes), wins=wins)


def _what_helps(worlds: Worlds, concentrated: list[str]) -> Iterator[Finding]:
    """For each world that concentrates: the policy that does most, and what that costs."""
    first, *arms = _arms(worlds)
    if first != BASELINE or not arms:
        return
    for name in concentrated:
        own, rows = worlds[name], summary_rows(worlds[name])
        ends, limit = {arm: rows[arm, LEADER] for arm in arms}, concentrated_above(own.market)
        best = min(arms, key=lambda arm: ends[arm]["mean"])
        opening = [
            arm for arm, end in ends.items() if np.fmax(end["high"], end.get("p90", 0)) < limit
        ]
        if not is_effect(ends[best]) or ends[best]["diff"] > 0:
            text = f"In {name}, no policy clearly helps."
        else:
            lead = "" if opening else "no policy reliably keeps the market open, and "
            text = (
                f"In {name}, {lead}the leader's share falls most, to {typical(ends[best])}, with "
                f"{introduce(own.market, best)}. {what_it_costs(rows, best)}"
            )
        yield Finding("what_helps", text, world=name, opening={name: opening})


def _table(worlds: Worlds, arms_described: str) -> ReportTable:
    arms = _arms(worlds)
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
    market = next(iter(worlds.values())).market
    spans = dict.fromkeys(duration(market, rounds) for rounds in (min(horizons), max(horizons)))
    title = f"After {' to '.join(spans)}" + (f": {wording.RANGES}" if is_ranged else "")
    if any(MOVING in cell for line in lines for cell in line):
        title += f" ({MOVING} unsettled)"
    lines.insert(0, ["measure", *map(arm_name, arms)])
    if len(arms) > 2 * len(worlds) + 2:  # The longer side runs down the page.
        lines = [list(column) for column in zip(*lines, strict=True)]
        lines[0][0] = "arm"
    meanings = wording.define_metrics(["model_penalty", "hire_quality"])
    return ReportTable(title, lines[0], lines[1:], f"{NOTE} {meanings} {arms_described}")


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


def _draw(worlds: Worlds, about: dict[str, Any]) -> Any:
    from simulator.reporting.layout import add_legend  # Matplotlib is slow to import.

    market = next(iter(worlds.values())).market
    is_ranged = any(own.market.draws_keys for own in worlds.values())
    note = _footnote(market, is_ranged)
    figure, axes = style.canvas(len(worlds), 2, 2.3, note, sharex=True, sharey=True)
    for letter, axis, (name, own) in zip(
        cycle(ascii_lowercase), axes, worlds.items(), strict=False
    ):
        lines = _medians(axis, own) if is_ranged else _means(axis, own)
        axis.axhline(concentrated_above(own.market), color=style.GREY, lw=0.7, zorder=1)
        title, status = about[name]["title"] or style.short(name), about[name]["status"]
        axis.set_title(f"{letter}. {title}" + (f"\n({status})" if status else ""))
        style.percent(axis.yaxis, whole=True)
    for axis in axes[-axes[0].get_gridspec().ncols :]:
        style.time_axis(axis, market)
    figure.supylabel("Leading model's share of model users", fontsize=9)
    add_legend(figure, list(lines.values()), [_label(market, arm) for arm in lines], across=2)
    return figure


def _look(position: int, points: int) -> dict[str, Any]:
    return style.arm_style(position, points) | {"linewidth": 1.2, "markersize": 4}


def _means(axis: Any, own: Outcome) -> dict[str, Any]:
    curves = means_by(own.tables["rounds"], ["arm", "round"], LEADER, 0, 1)
    return {
        str(arm): style.band(axis, rows["round"], rows, **_look(position, len(rows)))
        for position, (arm, rows) in enumerate(curves.groupby("arm", sort=False))
    }


def _medians(axis: Any, own: Outcome) -> dict[str, Any]:
    """Bands this wide would hide one another, so each arm's range is a bar after the last round."""
    medians = own.tables["rounds"].groupby(["arm", "round"], sort=False)[LEADER].median()
    ends, lines = records(own.tables["summary"].query("metric == @LEADER")), {}
    for position, end in enumerate(ends):
        curve = medians[end["arm"]]
        look = _look(position, len(curve))
        (lines[end["arm"]],) = axis.plot(curve.index, curve, **look)
        place = len(curve) * (1.02 + 0.16 * (position + 0.5) / len(ends))
        axis.vlines(place, end["p10"], end["p90"], color=look["color"], lw=1.6)
        axis.plot(place, end["median"], look["marker"], color=look["color"], markersize=4)
    return lines


def _footnote(market: Scenario, is_ranged: bool) -> str:
    rules = f"{market.applicants.rule} applicants and {market.employers.rule} employers"
    size = f"{counted(market.replicates, 'market')} of {market.applicants.count:,} applicants"
    if not is_ranged:
        return f"Rules of learning are assumed: {rules}. Means of {size}; 95% intervals"
    return (
        f"Medians of {size}, each with its own drawn assumptions. Bars hold the middle 80% at the "
        f"end: a range, and not a probability. Rules of learning are assumed: {rules}"
    )


def _label(market: Scenario, arm: str) -> str:
    """The figure may stand alone, and a vote's name does not say who votes."""
    policy, name = market.policies.get(arm), style.short(arm_name(arm))
    if not isinstance(policy, Panel):
        return name
    if policy.judges:
        return f"{name}: a fixed panel of {len(policy.judges)}"
    table = market.model_table()
    are_small = (table.validity[table.indexes(policy.add or [])] < SMALL_VALIDITY).all()
    return f"{name}: own judge and {len(policy.add or [])} {'small ones' if are_small else 'more'}"
