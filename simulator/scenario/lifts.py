"""A scenario's lifts and own-text edge, with the uncertainty that its evidence gives them."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from simulator.common.arrays import Array
from simulator.scenario.evidence.lifts import ModelTable
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.parameters import (
    Parameter,
    correlations,
    is_lift_figure,
    measured_lift_key,
    models_in_use,
    parameters,
    with_figures,
)
from simulator.scenario.schema import BASELINE, Scenario

NUDGE = 1e-6


def _uncertain_lifts(
    scenario: Scenario, arms: list[str], judges: list[str], writers: list[str]
) -> tuple[Array, sparse.csr_array, Array]:
    """The lifts, judge by judge, and what the delta method needs for their covariance.

    That is their shift for one standard error of each parameter, and the parameters' correlations.
    """
    table = scenario.model_table()
    in_use = np.ix_(table.indexes(judges), table.indexes(writers))
    lifts = table.lift[in_use]
    uncertain = {p.key: p for p in parameters(scenario, arms) if p.se and is_lift_figure(p)}
    moved: list[Parameter] = []
    rows, columns, shifts = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0)]
    for nudged, causes in _nudges(scenario, uncertain, judges):
        slopes = (nudged.model_table().lift[in_use] - lifts) / NUDGE
        for parameter, its_judges in causes:
            changed = np.flatnonzero(slopes[its_judges])
            rows.append(changed + its_judges.start * len(writers))
            columns.append(np.full(len(changed), len(moved)))
            shifts.append(slopes.flat[rows[-1]] * (parameter.se or 0))
            moved.append(parameter)
    places = (np.concatenate(rows), np.concatenate(columns))
    matrix = sparse.csr_array((np.concatenate(shifts), places), (lifts.size, len(moved)))
    return lifts.reshape(-1), matrix, correlations(scenario, moved)


def _nudges(
    scenario: Scenario, uncertain: dict[str, Parameter], judges: list[str]
) -> Iterator[tuple[Scenario, list[tuple[Parameter, slice]]]]:
    """Slightly changed scenarios, each with its changed parameters and the judges that they move.

    A measured lift moves only its own judge's row, so a whole column is nudged at once.
    """
    if scenario.evidence.data.has_table():
        for writer in scenario.evidence.data.models:
            causes = [
                (cell, slice(row, row + 1))
                for row, judge in enumerate(judges)
                if (cell := uncertain.get(measured_lift_key(judge, writer)))
            ]
            if causes:
                yield with_figures(scenario, {c.key: c.value + NUDGE for c, _ in causes}), causes
    for key, parameter in uncertain.items():
        if ".measured_lifts." not in key:
            every_judge = slice(0, None)
            yield with_figures(scenario, {key: parameter.value + NUDGE}), [(parameter, every_judge)]


def _on_both_sides(scenario: Scenario) -> list[str]:
    writers, judges = models_in_use(scenario, [BASELINE])
    return [name for name in writers if name in judges]


def _edge_weights(count: int) -> Array:
    return np.asarray((count * np.eye(count) - 1).reshape(-1) / (count * (count - 1)))


def edge_weights(scenario: Scenario, table: ModelTable) -> Array:
    """What each lift of the flat table counts for in the edge. There are none if it is unknown."""
    both = table.indexes(_on_both_sides(scenario))
    if len(both) < 2 or table.unknown[np.ix_(both, both)].any():
        return np.zeros(0)
    weights = np.zeros(table.lift.shape)
    weights[np.ix_(both, both)] = _edge_weights(len(both)).reshape(len(both), -1)
    return weights.reshape(-1)


def played_edge(scenario: Scenario) -> float:
    """The edge of the table as it is played, with any unknown lifts filled in."""
    table = scenario.model_table()
    if len(both := table.indexes(_on_both_sides(scenario))) < 2:
        return np.nan
    return float(_edge_weights(len(both)) @ table.lift[np.ix_(both, both)].reshape(-1))


def unknown_for_edge(scenario: Scenario) -> list[tuple[str, str]]:
    """The judge and the writer of each lift that the edge needs, and that nobody measured."""
    table, both = scenario.model_table(), _on_both_sides(scenario)
    return [(j, w) for j, w in product(both, both) if table.unknown[table.index(j), table.index(w)]]


def own_text_edge(scenario: Scenario) -> tuple[float, float, float]:
    """The mean edge over the pairs of models that both write and judge, and its 95% interval.

    All three are NaN with fewer than two such models, or if one of their lifts is unknown. The
    ends are NaN if no error is known.
    """
    both = _on_both_sides(scenario)
    if len(both) < 2 or unknown_for_edge(scenario):
        return np.nan, np.nan, np.nan
    lifts, shifts, correlation = _uncertain_lifts(scenario, [BASELINE], both, both)
    weights = _edge_weights(len(both))
    edge, edge_shifts = float(weights @ lifts), weights @ shifts
    margin = float(_margins(edge_shifts @ correlation @ edge_shifts))
    return edge, edge - margin, edge + margin


def _margins(variances: Array) -> Array:
    margins: Array = ndtri(0.975) * np.sqrt(np.where(variances > 0, variances, np.nan))
    return margins


def lift_table(scenario: Scenario, arms: list[str]) -> pd.DataFrame:
    writers, judges = models_in_use(scenario, arms)
    lifts, shifts, correlation = _uncertain_lifts(scenario, arms, judges, writers)
    margins = _margins((shifts * (shifts @ correlation)).sum(axis=1))
    cells = list(product(judges, writers))
    frame = pd.DataFrame(cells, columns=["judge", "writer"])
    frame = frame.assign(lift=lifts, low=lifts - margins, high=lifts + margins)
    frame["status"] = [_status(scenario, judge, writer) for judge, writer in cells]
    table = scenario.model_table()
    unknown = table.unknown[np.ix_(table.indexes(judges), table.indexes(writers))].reshape(-1)
    is_unmeasured = frame["judge"].isin([table.names[judge] for judge in table.unmeasured])
    is_assumed = is_unmeasured & (frame["writer"] != HUMAN)
    frame.loc[is_assumed, ["low", "high", "status"]] = np.nan, np.nan, "assumed"
    frame.loc[unknown & ~is_unmeasured, ["low", "high", "status"]] = np.nan, np.nan, "unknown"
    return frame


def _status(scenario: Scenario, judge: str, writer: str) -> str:
    settings, data = scenario.evidence, scenario.evidence.data
    overridden = any(
        writer in (*change.lifts, *change.measured_lifts, *change.against)
        or (change.bias, change.self_effect) != (None, None)
        for models in (scenario.models, settings.revised)
        if (change := models.get(judge))
    )
    overridden |= writer in scenario.models and scenario.models[writer].writer_effect is not None
    if writer == HUMAN and not overridden:
        return "reference"
    as_published = settings.strength == 1 and (judge == writer or settings.cross_model == 1)
    resized = settings.wording is not None and data.lifts_need_wording()
    if overridden or not as_published or resized or writer not in data.models:
        return "assumed"
    if judge in data.models and (cell := data.models[judge].lifts.get(writer)):
        return cell.status
    if effect := data.models[writer].writer_effect:
        return effect.status
    pair = (judge, HUMAN if judge == writer else writer)
    return "measured" if pair in data.biases(settings.measure, settings.design) else "assumed"
