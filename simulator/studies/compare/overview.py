"""A comparison across worlds: where one model takes over, why, and where a policy helps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from string import ascii_lowercase
from typing import Any

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.causes import MEANINGS, known_causes
from simulator.experiments.concentration import TIPPED, concentrated_above
from simulator.experiments.intervals import means_by
from simulator.experiments.settling import all_settled
from simulator.market.metrics import LEADER
from simulator.policies.panel import Panel
from simulator.reporting import style
from simulator.reporting.arm_wording import describe_arms
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import capitalised, duration, is_effect, level
from simulator.scenario.evidence.settings import SMALL_VALIDITY
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare.findings import summary_rows

Worlds = dict[str, Outcome]
MOVING = "‡"


def leading(whole: Report, outcome: Outcome, worlds: Worlds) -> Report:
    """The worlds' own reports, behind one figure, one table and three sentences."""
    about = {world["name"]: world for world in outcome.options["hypotheses"]}
    causes = {name: cause for name, own in worlds.items() for cause in known_causes(own).values()}
    answers = [_where(worlds, causes), *_why(causes), *_what_helps(worlds, causes)]
    caption = (
        f"The leader is whichever model leads in that market and round. {describe_arms(outcome)}"
    )
    figure = ReportFigure("convergence", caption, partial(_draw, worlds, about))
    return replace(
        whole,
        findings=[*answers],
        details=[*whole.findings, *whole.details],
        tables=[_table(worlds, about), *(replace(sheet, is_open=False) for sheet in whole.tables)],
        # A world's own chart of the same would only repeat one panel.
        figures=[figure, *(own for own in whole.figures if not own.name.startswith(figure.name))],
    )


def _leader(own: Outcome, arm: str | None = None) -> Any:
    return summary_rows(own)[arm or own.options["arms"][0], LEADER]


def _name(arm: str) -> str:
    return "no policy" if arm == BASELINE else arm


def _where(worlds: Worlds, causes: dict[str, str]) -> Finding:
    over = [name for name in causes if _leader(worlds[name])["mean"] >= TIPPED]
    outcomes = {
        "one model takes over": over,
        "one model has a majority": [name for name in causes if name not in over],
        "none has a clear majority": [name for name in worlds if name not in causes],
    }
    clauses = [
        f"{said} in {listing(f'{name} ({level(_leader(worlds[name]))})' for name in names)}"
        for said, names in outcomes.items()
        if names
    ]
    first = _name(next(iter(worlds.values())).options["arms"][0])
    return Finding("where", f"With {first}, {'; '.join(clauses)}.", concentrated=list(causes))


def _why(causes: dict[str, str]) -> Iterator[Finding]:
    worlds = defaultdict(list)
    for world, cause in causes.items():
        worlds[cause].append(world)
    clauses = [f"in {listing(names)} it is {MEANINGS[cause]}" for cause, names in worlds.items()]
    if clauses:
        yield Finding("why", f"As for the cause, {'; '.join(clauses)}.", causes=causes)


def _what_helps(worlds: Worlds, causes: dict[str, str]) -> Iterator[Finding]:
    clauses, opening = [], {}
    for name in causes:
        own, limit = worlds[name], concentrated_above(worlds[name].market)
        first, *arms = own.options["arms"]
        if first != BASELINE or not arms:
            return
        best = _leader(own, min(arms, key=lambda arm: _leader(own, arm)["mean"]))
        opening[name] = [arm for arm in arms if _leader(own, arm)["high"] < limit]
        if opening[name]:
            verb = "leave" if opening[name][1:] else "leaves"
            clauses.append(
                f"in {name}, {listing(opening[name], 4)} {verb} no model with a majority"
            )
        elif is_effect(best) and best["diff"] < 0:
            clauses.append(
                f"in {name}, no policy ends the majority, and the best ({best['arm']}) leaves "
                f"{level(best)}"
            )
        else:
            clauses.append(f"in {name}, no policy clearly helps")
    if clauses:
        yield Finding("what_helps", f"{capitalised('; '.join(clauses))}.", opening=opening)


def _table(worlds: Worlds, about: dict[str, Any]) -> ReportTable:
    body, arms = [], next(iter(worlds.values())).options["arms"]
    for name, own in worlds.items():
        settled = all_settled(own.tables["settling"], ["arm"]).fillna(False)
        cells = [level(_leader(own, arm)) + ("" if settled[arm] else f" {MOVING}") for arm in arms]
        rounds = duration(own.market, own.tables["rounds"]["round"].max() + 1)
        body.append([name, about[name]["status"], rounds, *cells])
    has_moving = any(MOVING in cell for row in body for cell in row)
    title = "The leading model's share of the applicants who use a model"
    title += f" ({MOVING} not clearly settled)" * has_moving
    lines = [["world", "evidence", "after", *map(_name, arms)], *body]
    if len(arms) > len(worlds):  # The longer side runs down the page.
        lines = [list(column) for column in zip(*lines, strict=True)]
    return ReportTable(title, lines[0], lines[1:])


def _label(market: Scenario, arm: str) -> str:
    """The figure may stand alone, and a vote's name does not say who votes."""
    policy, name = market.policies.get(arm), style.short(_name(arm))
    if not isinstance(policy, Panel):
        return name
    if policy.judges:
        return f"{name}: a fixed panel of {len(policy.judges)}"
    table = market.model_table()
    are_small = (table.validity[table.indexes(policy.add or [])] < SMALL_VALIDITY).all()
    return f"{name}: own judge and {len(policy.add or [])} {'small ones' if are_small else 'more'}"


def _draw(worlds: Worlds, about: dict[str, Any]) -> Any:
    from simulator.reporting.layout import add_legend  # Matplotlib is slow to import.

    market = next(iter(worlds.values())).market
    note = (
        f"Rules of learning are assumed: {market.applicants.rule} applicants and "
        f"{market.employers.rule} employers. Means of {counted(market.replicates, 'market')} with "
        f"{counted(market.applicants.count, 'applicant')}; 95% intervals"
    )
    figure, axes = style.canvas(len(worlds), 2, 2.3, note, sharex=True, sharey=True)
    lines = {}
    for letter, axis, (name, own) in zip(ascii_lowercase * 9, axes, worlds.items(), strict=False):
        curves = means_by(own.tables["rounds"], ["arm", "round"], LEADER, 0, 1)
        for position, (arm, rows) in enumerate(curves.groupby("arm", sort=False)):
            look = style.arm_style(position, len(rows))
            look.update(linewidth=1.2, markersize=4)
            lines[_label(market, str(arm))] = style.band(axis, rows["round"], rows, **look)
        axis.axhline(concentrated_above(own.market), color=style.GREY, lw=0.7, zorder=1)
        title, status = about[name]["title"] or style.short(name), about[name]["status"]
        axis.set_title(f"{letter}. {title}" + (f"\n({status})" if status else ""))
        style.percent(axis.yaxis, whole=True)
    for axis in axes[-axes[0].get_gridspec().ncols :]:
        style.time_axis(axis, market)
    figure.supylabel("Leading model's share of model users", fontsize=9)
    add_legend(figure, list(lines.values()), list(lines), across=2)
    return figure
