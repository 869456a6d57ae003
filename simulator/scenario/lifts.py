"""A scenario's lifts and own-text edge, with the uncertainty that its evidence gives them."""

from itertools import product
from statistics import NormalDist

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.evidence.schema import HUMAN
from simulator.scenario.evidence_parameters import correlations
from simulator.scenario.loading import load_scenario
from simulator.scenario.parameters import models_in_use, parameters
from simulator.scenario.schema import BASELINE, Scenario

Z = NormalDist().inv_cdf(0.975)


def _uncertain_lifts(
    scenario: Scenario, arms: list[str], judges: list[str], writers: list[str]
) -> tuple[Array, Array]:
    """The lifts, judge by judge, and a square root of their covariance (by the delta method)."""
    table = scenario.model_table()
    in_use = np.ix_(table.indexes(judges), table.indexes(writers))
    lifts = table.lift[in_use].reshape(-1)
    uncertain = [p for p in parameters(scenario, arms) if p.se and p.key.startswith("models.")]
    shifts = np.empty((len(lifts), len(uncertain)))  # For one standard error of each.
    for at, parameter in enumerate(uncertain):
        nudged = load_scenario(scenario, {parameter.key: parameter.value + 1e-6}).model_table()
        shifts[:, at] = (nudged.lift[in_use].reshape(-1) - lifts) / 1e-6 * parameter.se
    sizes, axes = np.linalg.eigh(correlations(scenario, uncertain))
    return lifts, shifts @ axes * np.sqrt(np.maximum(sizes, 0))


def own_text_edge(scenario: Scenario) -> tuple[float, float, float]:
    """The mean edge over the pairs of models that both write and judge, and its 95% interval.

    All three are NaN with fewer than two such models.
    """
    writers, judges = models_in_use(scenario, [BASELINE])
    both = [name for name in writers if name in judges]
    if len(both) < 2:
        return np.nan, np.nan, np.nan
    lifts, root = _uncertain_lifts(scenario, [BASELINE], both, both)
    count = len(both)
    weights = (count * np.eye(count) - 1).reshape(-1) / (count * (count - 1))
    edge, margin = float(weights @ lifts), float(Z * np.linalg.norm(weights @ root)) or np.nan
    return edge, edge - margin, edge + margin


def lift_table(scenario: Scenario, arms: list[str]) -> pd.DataFrame:
    writers, judges = models_in_use(scenario, arms)
    lifts, root = _uncertain_lifts(scenario, arms, judges, writers)
    variances = (root**2).sum(axis=1)
    rows = []
    for (judge, writer), lift, variance in zip(
        product(judges, writers), lifts, variances, strict=True
    ):
        margin = Z * np.sqrt(variance) or np.nan
        status = _status(scenario, judge, writer)
        rows.append((judge, writer, lift, lift - margin, lift + margin, status))
    return pd.DataFrame(rows, columns=["judge", "writer", "lift", "low", "high", "status"])


def _status(scenario: Scenario, judge: str, writer: str) -> str:
    settings, data = scenario.evidence, scenario.evidence.data
    change = scenario.models.get(judge)
    overridden = change and (
        writer in (*change.lifts, *change.against)
        or (change.bias, change.self_effect) != (None, None)
    )
    if writer == HUMAN and not overridden:
        return "reference"
    as_published = settings.strength == 1 and (judge == writer or settings.cross_model == 1)
    if overridden or not as_published or settings.wording is not None or writer not in data.models:
        return "assumed"
    if effect := data.models[writer].writer_effect:
        return effect.status
    pair = (judge, HUMAN if judge == writer else writer)
    return "measured" if pair in data.biases(settings.measure, settings.design) else "assumed"
