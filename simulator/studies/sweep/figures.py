"""Figures of a sweep along one key."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.outcome import Outcome
from simulator.experiments.variants import scenario_keys
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import style
from simulator.reporting.arm_figures import dot_rows
from simulator.reporting.assumptions import footnote
from simulator.reporting.key_labels import axis_label, is_share
from simulator.reporting.wording import capitalised, duration
from simulator.studies.sweep.findings import SCREENER, is_measured, shown_metric

USUAL = (SCREENER, "model_penalty", "hire_quality", "impact_ratio")
MOST_MODELS = 8


def conditions(outcome: Outcome) -> str:
    market, keys = outcome.market, scenario_keys(outcome.options["vary"])
    text = capitalised(
        footnote(market, [*keys, "replicates"] if outcome.options["refine"] else keys)
    )
    if market.long_run:
        return f"{text}; in the long run"
    return text if "rounds" in keys else f"{text}; after {duration(market, market.rounds)}"


def curve_metrics(outcome: Outcome) -> list[str]:
    names = dict.fromkeys([shown_metric(outcome), LEADER, *USUAL])
    return [name for name in names if is_measured(outcome, name)]


def curves(outcome: Outcome) -> Any:
    (key,), table, names = outcome.options["vary"], outcome.tables["sweep"], curve_metrics(outcome)
    figure, axes = style.canvas(len(names), 2, 2.3, conditions(outcome))
    looks = {arm: style.arm_style(at, 1) for at, arm in enumerate(outcome.options["arms"])}
    for axis, name in zip(axes, names, strict=True):
        lines, values = _draw(axis, table[table["metric"] == name], key, "arm", looks)
        axis.set_title(capitalised(metric_named(name).label))
        if metric_named(name).percent:
            style.percent(values, whole=metric_named(name).least == 0)
    style.legend(figure, lines)
    return figure


def writers(outcome: Outcome) -> Any:
    (key,), arms = outcome.options["vary"], outcome.options["arms"]
    table = outcome.tables["writers"]
    largest = table.groupby("model", sort=False)["mean"].max().nlargest(MOST_MODELS).index
    models = [model for model in table["model"].unique() if model in largest]
    note = conditions(outcome)
    if table["model"].nunique() > len(models):
        note += f"; the {len(models)} most used writers"
    figure, axes = style.canvas(len(arms), 2 if len(arms) <= 4 else 3, 2.3, note, sharey=True)
    styles = style.model_styles(models)
    for axis, arm in zip(axes, arms, strict=True):
        looks = {model: styles[model] for model in models}
        lines, values = _draw(axis, table[table["arm"] == arm], key, "model", looks)
        axis.set_title(f"Share of applicants: {style.short(arm)}")
        style.percent(values, whole=True)
    style.legend(figure, lines)
    return figure


def _draw(
    axis: Any, table: pd.DataFrame, key: str, series: str, looks: dict[str, dict[str, Any]]
) -> tuple[dict[str, Any], Any]:
    """Lines along a numeric key, or else rows of dots. Returns them, and the axis of values."""
    lines, values = {}, table[key].unique()
    if not pd.api.types.is_numeric_dtype(table[key]):
        axis.set_ylabel(axis_label(key))
        return dot_rows(axis, table, key, list(values), series, list(looks), looks), axis.xaxis
    for name, look in looks.items():
        rows = table[table[series] == name]
        lines[name] = style.band(axis, rows[key], rows, **look)
    if _spans_magnitudes(values):
        axis.set_xscale("symlog", linthresh=values[values > 0].min())
        axis.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    if is_share(key):
        style.percent(axis.xaxis)
    axis.set_xlabel(axis_label(key))
    return lines, axis.yaxis


def _spans_magnitudes(values: Array) -> bool:
    """On a linear axis, most of these would fall in its first tenth."""
    return bool(len(values) > 3 and values.min() >= 0 and np.median(values) < values.max() / 10)
