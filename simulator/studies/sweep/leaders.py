"""Which model leads at each point of a sweep."""

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.scenario.evidence.schema import HUMAN

NO_LEADER = "no clear leader"


def leaders(outcome: Outcome) -> pd.DataFrame:
    """The row of `writers` for the most used model at each point and arm, with `leader` added.

    A model is the leader only if its interval lies above those of all the others.
    """
    by, writers = [*outcome.options["vary"], "arm"], outcome.tables["writers"]
    models = writers[writers["model"] != HUMAN].sort_values("mean", ascending=False, kind="stable")
    is_other = models.duplicated(by)
    rivals = models[is_other].groupby(by, as_index=False).agg(rival=("high", "max"))
    table = writers[by].drop_duplicates().merge(models[~is_other]).merge(rivals, how="left")
    table["leader"] = table["model"].where(table["low"] > table.pop("rival").fillna(0), NO_LEADER)
    return table


def arms_that_change_leader(table: pd.DataFrame) -> list[str]:
    counts = table[table["leader"] != NO_LEADER].groupby("arm", sort=False)["leader"].nunique()
    return list(counts.index[counts > 1])
