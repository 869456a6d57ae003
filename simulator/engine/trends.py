"""What a job keeps of how its market was changing at the end."""

import numpy as np

from simulator.common.arrays import Array
from simulator.scenario.schema import Scenario

WATCHED = ("top_writer_share", "top_model_share", "top_screener_share")
TAKEN_OVER = 0.9  # The leader's share of model users.
LOOKS = (120, 240)  # The rounds after which a market that was taken over may stop.


def is_long_enough(scenario: Scenario, arm: str) -> bool:
    """Whether two quiet quarters would be more than a pause.

    Within each, 95% of the slower side must have had a turn to choose again, and no policy may
    start or end in them or later.
    """
    events = [at for p in scenario.policies_of(arm).values() for at in (p.start, p.end) if at]
    is_early = max(events, default=0) <= scenario.rounds / 2
    return is_early and _all_had_a_turn(scenario, scenario.rounds // 4)


def is_taken_over(leaders: Array, scenario: Scenario, arm: str) -> bool:
    """Whether, going by the leader's share in each round so far, the winner is beyond doubt.

    It has held nearly all of the market for the second half of those rounds and is not losing it,
    both sides have had time to react, and no policy will bring anything new.
    """
    rounds, policies = len(leaders), scenario.policies_of(arm).values()
    if any(policy.is_shock or policy.start or policy.end is not None for policy in policies):
        return False
    is_holding = leaders[rounds // 2 :].min() > TAKEN_OVER and late_change(leaders[:, None]) > -0.01
    return bool(is_holding) and _all_had_a_turn(scenario, rounds // 2)


def _all_had_a_turn(scenario: Scenario, rounds: int) -> bool:
    """Whether 95% of the slower side get to choose again within so many rounds."""
    rates = [each.settings.revision_rate for each in scenario.employer_segments()]
    slowest = min(filter(None, [*scenario.revision_rates(), *rates]), default=1.0)
    return (1 - slowest) ** rounds <= 0.05


def late_change(series: Array) -> Array:
    """Each column's mean over the last quarter of the rows, less that over the quarter before."""
    quarter = len(series) // 4
    if not quarter:
        return np.full(series.shape[1], np.nan)
    return np.asarray(series[-quarter:].mean(axis=0) - series[-2 * quarter : -quarter].mean(axis=0))
