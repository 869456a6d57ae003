"""The leader's share over time, with a panel for each world and a line for each arm."""

from string import ascii_lowercase
from typing import Any

from simulator.common.english import counted
from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import concentrated_above
from simulator.experiments.intervals import means_by
from simulator.market.metrics import LEADER
from simulator.policies.panel import Panel
from simulator.reporting import style
from simulator.reporting.arm_wording import arm_name
from simulator.reporting.wording import records
from simulator.scenario.evidence.schema import SMALL_VALIDITY
from simulator.scenario.schema import Scenario

Worlds = dict[str, Outcome]


def draw(worlds: Worlds, about: dict[str, Any]) -> Any:
    from simulator.reporting.layout import add_legend  # Matplotlib is slow to import.

    market = next(iter(worlds.values())).market
    is_ranged = any(own.market.draws_keys for own in worlds.values())
    note = _footnote(market, is_ranged)
    figure, axes = style.canvas(len(worlds), 2, 2.3, note, sharex=True, sharey=True)
    for letter, axis, (name, own) in zip(ascii_lowercase * 9, axes, worlds.items(), strict=False):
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
