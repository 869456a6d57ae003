"""What counts as concentration, and as lock-in, in every study."""

from collections.abc import Collection, Sequence

import pandas as pd

from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import Scenario

NO_MAJORITY = "(no majority)"
TIPPED = 0.8  # A market has tipped once one model has this share of the models' users.


def majority_among(choices: int) -> float:
    """The share beyond which one model concentrates a side.

    Of two choices one always has half, so a little more is allowed there.
    """
    return 0.6 if choices == 2 else 0.5


def concentrated_above(scenario: Scenario) -> float:
    """For the leader's share of the applicants who use a model."""
    return majority_among(len(scenario.applicants.writers.keys() - {HUMAN}))


def screening_concentrated_above(scenario: Scenario) -> float:
    return majority_among(len(scenario.employers.judges))


def winners_in(shares: pd.DataFrame, by: Sequence[str]) -> "pd.Series[str]":
    """From `final_shares`: for each market, the model with a majority, or NO_MAJORITY."""
    keys = [*by, "replicate"]
    limit = shares.groupby(keys)["model"].transform("size").map(majority_among)
    won = shares["model"].where(shares["share"] > limit)
    return shares.assign(winner=won).groupby(keys, sort=False)["winner"].first().fillna(NO_MAJORITY)


def locks_in(keepers: Collection[str], keepers_without_bias: Collection[str]) -> bool:
    """Whether two models each keep a majority from their own head start, and owe that to bias.

    One unbiased market can keep its leader by chance or by better writing, but two cannot.
    """
    return len(keepers) > 1 and len(set(keepers) & set(keepers_without_bias)) < 2
