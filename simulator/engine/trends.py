"""What a job keeps of how its market was changing at the end."""

import numpy as np

from simulator.common.arrays import Array
from simulator.scenario.schema import Scenario

WATCHED = ("top_writer_share", "top_model_share", "top_screener_share")


def is_long_enough(scenario: Scenario, arm: str) -> bool:
    """Whether two quiet quarters would be more than a pause.

    Within each, 95% of the slower side must have had a turn to choose again, and no policy may
    start or end in them or later.
    """
    rates = [each.settings.revision_rate for each in scenario.employer_segments()]
    slowest = min(filter(None, [*scenario.revision_rates(), *rates]), default=1.0)
    events = [at for p in scenario.policies_of(arm).values() for at in (p.start, p.end) if at]
    is_slow = (1 - slowest) ** (scenario.rounds // 4) > 0.05
    return not is_slow and max(events, default=0) <= scenario.rounds / 2


def late_change(series: Array) -> Array:
    """Each column's mean over the last quarter of the rows, less that over the quarter before."""
    quarter = len(series) // 4
    if not quarter:
        return np.full(series.shape[1], np.nan)
    return np.asarray(series[-quarter:].mean(axis=0) - series[-2 * quarter : -quarter].mean(axis=0))
