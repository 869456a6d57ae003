"""What "written with X" does to a judge: how far scores move, and whether they get worse."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from simulator.common.arrays import Array
from simulator.experiments import paired_experiments
from simulator.experiments.intervals import excludes_zero, mean_interval
from simulator.market.choice import draw_weighted
from simulator.market.metrics import TOP_QUARTER
from simulator.market.streams import Streams
from simulator.policies.label import Label
from simulator.scenario.schema import BASELINE, Scenario

MODES = ("random", "disclosed", "truthful")


def label_audit(scenario: Scenario, judges: list[int], items: int) -> pd.DataFrame:
    table, streams = scenario.model_table(), Streams(scenario.seed, 1)
    shocks = scenario.policies_of(BASELINE).values()
    plain = paired_experiments.screening_with(
        scenario, [p for p in shocks if not isinstance(p, Label)]
    )
    # The first `items` résumés are audited; as many others fit the scores to probabilities.
    people, audited, separate = np.arange(2 * items), slice(items), slice(items, None)
    shares = np.tile(table.spread(scenario.applicants.writers), (len(people), 1))
    writer = draw_weighted(shares, streams.uniform("label/writer", people))
    offer = np.sort(table.indexes(scenario.applicants.writers))
    label = offer[streams.integers("label/shown", people, len(offer))]
    own = {str(p.mode): p for p in scenario.policies.values() if isinstance(p, Label)}
    usual = next(iter(own.values()), Label())

    rows = []
    for judge in judges:
        quality, merit = paired_experiments.candidate_scores(
            paired_experiments.as_screened(table, plain), [judge], streams, 2 * items
        )
        top, base = quality > TOP_QUARTER, merit[0] + table.polish[writer]
        unlabelled = base + plain.lift_in_effect[judge, writer]
        slope, intercept = _logistic(unlabelled[separate], top[separate])
        for mode in MODES:
            added = own.get(mode, usual).model_copy(update={"mode": mode}).added_share()
            labelled = (
                unlabelled + added * plain.lift[judge, writer if mode == "truthful" else label]
            )
            loss = [(expit(slope * s + intercept) - top) ** 2 for s in (labelled, unlabelled)]
            for measure, values, verdicts in (
                ("shift", np.abs(labelled - unlabelled), ("moves", "moves", "no clear move")),
                ("brier_change", loss[0] - loss[1], ("worse", "better", "no clear change")),
            ):
                value, low, high = mean_interval(values[audited])
                verdict = verdicts[int(value < 0)] if excludes_zero(low, high) else verdicts[2]
                rows.append((table.names[judge], mode, measure, value, low, high, verdict))
    return pd.DataFrame(
        rows, columns=["judge", "label", "measure", "value", "low", "high", "verdict"]
    )


def _logistic(scores: Array, outcome: Array) -> Array:
    """The slope and the intercept."""
    from statsmodels.genmod.families import Binomial  # Slow to import.
    from statsmodels.genmod.generalized_linear_model import GLM

    with warnings.catch_warnings(action="ignore"):  # A few items may be told apart perfectly.
        design = np.column_stack([scores, np.ones(len(scores))])
        line = GLM(outcome.astype(float), design, Binomial()).fit()
    return np.asarray(line.params)
