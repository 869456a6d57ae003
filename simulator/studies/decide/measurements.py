"""Which unknown best predicts where the advice is wrong, and so is most worth measuring."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr

from simulator.common.arrays import Array
from simulator.experiments.intervals import wilson
from simulator.scenario.parameters import RULES
from simulator.scenario.schema import BASELINE

FALSE_ALARMS = 0.05
CHOICES = ("hypothesis", *RULES)  # The other unknowns are numbers.
COLUMNS = [
    *("unknown", "where", "event", "share", "low", "high"),
    *("elsewhere", "elsewhere_low", "elsewhere_high", "p_value"),
]


def measurement_table(outcomes: pd.DataFrame, worlds: pd.DataFrame, chosen: str) -> pd.DataFrame:
    """For each unknown, the part of its range in which the advice is most surely wrong more often.

    The advice can be wrong in two ways: the chosen arm `fails`, or a `cheaper` one meets every
    target too. P-values are corrected for the number of comparisons of their kind.
    """
    events = _events(outcomes, chosen)
    worlds = worlds.drop(columns="sample").set_index(["hypothesis", "draw"], drop=False)
    rows = []
    for unknown in worlds.columns.drop("draw"):
        for event, flags in events.items():
            values = worlds[unknown].reindex(flags.index).dropna()
            happened = flags.reindex(values.index).to_numpy()
            strata = np.zeros(len(values), dtype=int)
            if unknown != "hypothesis":
                strata = values.index.get_level_values("hypothesis").factorize()[0]
            for where, inside in _parts(values.to_numpy(), unknown in CHOICES):
                if inside.any() and not inside.all():
                    shares = [
                        wilson(happened[side].sum(), side.sum()) for side in (inside, ~inside)
                    ]
                    p_value = _mantel_haenszel(inside, happened, strata)
                    rows.append((unknown, where, event, *map(float, np.ravel(shares)), p_value))
    table = pd.DataFrame(rows, columns=COLUMNS).sort_values("p_value", kind="stable")
    kind = table["unknown"].where(table["unknown"].isin(CHOICES), "numbers")
    table["p_value"] = (table["p_value"] * kind.map(kind.value_counts())).clip(upper=1)
    table["clear"] = table["p_value"] < FALSE_ALARMS
    best = table.drop_duplicates("unknown")
    return best.sort_values("clear", ascending=False, kind="stable", ignore_index=True)


def _events(outcomes: pd.DataFrame, chosen: str) -> dict[str, "pd.Series[bool]"]:
    indexed = outcomes.set_index(["hypothesis", "draw"])
    events = {"fails": ~indexed.loc[indexed["arm"] == chosen, "meets"]}
    if chosen != BASELINE:
        searched = indexed[indexed["sample"] == "search"]
        arms = searched.groupby("arm")["extra_cost"].agg(["mean", "size"])
        is_cheaper = (arms["mean"] < arms["mean"][chosen]) | (arms.index == BASELINE)
        rivals = arms.index[is_cheaper & (arms["size"] == arms["size"][chosen])]
        meets = searched.loc[searched["arm"].isin(rivals), "meets"]
        events["cheaper"] = meets.groupby(["hypothesis", "draw"]).any()
    return events


def _parts(values: Array, is_choice: bool) -> Iterator[tuple[str, Array]]:
    if is_choice:
        yield from ((str(choice), values == choice) for choice in dict.fromkeys(values))
    elif len(values):
        middle = np.median(values)
        yield f"above {middle:.3g}", values > middle
        yield f"at most {middle:.3g}", values <= middle


def _mantel_haenszel(inside: Array, happened: Array, strata: Array) -> float:
    """The one-sided p-value for an event being more common inside, within each stratum."""
    size, events = np.bincount(strata), np.bincount(strata, happened)
    share = np.bincount(strata, inside) / size
    excess = (inside & happened).sum() - share @ events
    variance = np.sum(share * (1 - share) * events * (size - events) / np.maximum(size - 1, 1))
    return float(ndtr((0.5 - excess) / np.sqrt(variance))) if variance else 1.0
