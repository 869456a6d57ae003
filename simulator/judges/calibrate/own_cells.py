"""Each judge's own row of lifts, from its own pairwise judgements."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z
from simulator.judges.calibrate.lift_table import MOST_CELLS, LiftTable, is_connected
from simulator.judges.calibrate.logs import Judgements
from simulator.judges.calibrate.probit import Fit, fit
from simulator.judges.calibrate.tables import lift_weights


def own_cells(log: Judgements) -> tuple[LiftTable, list[Fit]] | None:
    """In probit units. None where only one taste for all can be fitted, or there is one judge."""
    judges, writers = np.unique(log.judge).tolist(), np.union1d(log.a, log.b).tolist()
    if len(judges) < 2 or len(judges) * len(writers) > MOST_CELLS:
        return None
    lifts, items = np.zeros((2, len(judges), len(writers)))
    covariance = np.zeros((len(judges), len(writers)) * 2)
    fits, influences = [], []
    for row, judge in enumerate(judges):
        fits.append(fitted := fit(own := judged_by(log, judge)))
        items[row] = [_items_with(own, writer) for writer in writers]
        anchor = writers[items[row].argmax()]
        sums = [lift_weights(judge, writer, anchor) for writer in writers]
        found = [fitted.estimate(weights) for weights in sums]
        items[row] *= [estimate.identified for estimate in found]
        if (known := items[row] > 0).sum() < 2:
            return None
        # From the mean of the judge's writers, so that no cell passes for exact.
        centring = np.diag(known * 1.0) - np.outer(known, known) / known.sum()
        contrasts = np.array([fitted.contrast(weights) for weights in sums])
        spread = contrasts @ fitted.covariance @ contrasts.T
        np.fill_diagonal(spread, [estimate.se**2 for estimate in found])
        lifts[row] = centring @ contrasts @ fitted.coefficients
        covariance[row, :, row] = centring @ spread @ centring * (fitted.quantile / Z) ** 2
        influences.append(centring @ contrasts @ fitted.plain_covariance)
    for one, other in combinations(range(len(judges)), 2):
        covariance[one, :, other] = _between(
            fits[one], fits[other], influences[one], influences[other]
        )
        covariance[other, :, one] = covariance[one, :, other].T
    names = ([log.names[who] for who in side] for side in (judges, writers))
    table = LiftTable(next(names), next(names), lifts, covariance.reshape(lifts.size, -1), items)
    return (table, fits) if is_connected(table) else None


def judged_by(log: Judgements, judge: int) -> Judgements:
    rows = log.judge == judge
    columns = {name: values for name, values in vars(log).items() if isinstance(values, np.ndarray)}
    return replace(log, **{name: values[rows] for name, values in columns.items()})


def _items_with(log: Judgements, writer: int) -> float:
    rows = (log.a == writer) != (log.b == writer)
    return float(log.n[rows].sum() if log.item is None else len(np.unique(log.item[rows])))


def _between(one: Fit, other: Fit, its: Array, others: Array) -> Array | float:
    """The covariance of two judges' rows, through the items that both judged."""
    if one.by_item is None or other.by_item is None:
        return 0.0
    return np.asarray(its @ (one.by_item.T @ other.by_item).toarray() @ others.T)
