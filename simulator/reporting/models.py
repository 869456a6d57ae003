"""Models in figures: one colour and one marker each, and only as many as can be told apart."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from simulator.scenario.evidence.schema import HUMAN

GREY = "#8c8c8c"
OTHER = "other models"
MOST_MODELS = 8
# Okabe and Ito's palette, then Tol's: both are safe for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#AA4499", "#661100", "#44AA99"),
)
MARKERS = "os^DvPX<>p*h"  # One for each colour.
BUNDLED = (
    *("gpt-4o", "llama-3.3-70b", "deepseek-v3", "qwen-2.5-72b", "gpt-4o-mini", "mistral-7b"),
    *("gpt-4-turbo", "llama-3.2-3b", "llama-3.2-1b"),
)


def model_styles(names: Sequence[str], leaders: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """Each model's `color` and `marker`. A bundled model has the same ones everywhere.

    Other models take the free ones in order. If those run out, the `leaders` still differ.
    """
    own = [name for name in names if name not in (*BUNDLED, HUMAN, OTHER)]
    taken = [name for name in BUNDLED if name in names]
    if leaders and len(own) + len(taken) > len(PALETTE):
        own.sort(key=lambda name: name not in leaders)
        taken = [name for name in taken if name in leaders]
    free = sorted(set(range(len(PALETTE))) - set(map(BUNDLED.index, taken)))
    places = {name: (n, n) for n, name in enumerate(BUNDLED)}
    for n, name in enumerate(own):
        repeat, place = divmod(n, len(free))
        places[name] = free[place], (free[place] + repeat) % len(MARKERS)
    styles = {name: (PALETTE[colour], MARKERS[mark]) for name, (colour, mark) in places.items()}
    styles = {HUMAN: (GREY, "d")} | styles | {OTHER: ("#222222", ".")}
    return {name: {"color": colour, "marker": mark} for name, (colour, mark) in styles.items()}


def model_colours(names: Sequence[str], leaders: Sequence[str] = ()) -> dict[str, str]:
    return {name: look["color"] for name, look in model_styles(names, leaders).items()}


def leading_models(table: pd.DataFrame, name: str = "model", value: str = "share") -> list[str]:
    """The models to show by name: `human`, and those whose value is ever highest."""
    peaks = table.groupby(name, sort=False)[value].max().drop(HUMAN, errors="ignore")
    # "Other" never stands for a single model.
    kept = peaks.index if len(peaks) <= MOST_MODELS + 1 else peaks.nlargest(MOST_MODELS).index
    return [model for model in table[name].unique() if model == HUMAN or model in kept]


def with_others(
    table: pd.DataFrame,
    leaders: Sequence[str],
    keys: Sequence[str],
    name: str = "model",
    value: str = "share",
) -> pd.DataFrame:
    """The leaders' rows, then the sum of the rest as OTHER for each combination of `keys`."""
    leads = table[name].isin(leaders)
    if leads.all():
        return table
    rest = table[~leads].groupby(list(keys), sort=False, as_index=False)[value].sum()
    return pd.concat([table[leads], rest.assign(**{name: OTHER})], ignore_index=True)
