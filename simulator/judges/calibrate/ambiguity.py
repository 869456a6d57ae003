"""A pairwise log that has two readings is fitted both ways, and stops if the results differ."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from simulator.common.errors import InputError
from simulator.common.shell import quoted
from simulator.judges.calibrate.logs import FEWEST_ITEMS, Judgements
from simulator.judges.calibrate.probit import Estimate, Fit, fit

CLEARLY_LIKELIER = 5  # A difference in log likelihood, at which the log itself tells the reading.
CLEARLY_WIDER = 1.3  # A ratio of standard errors, beyond what noise in clustering usually gives.


def settled(log: Judgements) -> tuple[Judgements, Fit]:
    fitted = fit(log)
    if log.item is None:
        _refuse_unnamed_items(log, fitted)
    if log.doubtful_winner.any():
        other = fit(replace(log, wins=np.where(log.doubtful_winner, log.n - log.wins, log.wins)))
        if _likelihood(fitted) < _likelihood(other) + CLEARLY_LIKELIER and _differ(fitted, other):
            raise InputError(log.questions["winner"])
    if not log.doubtful_order.any():
        return log, fitted
    unordered = replace(log, a_first=np.where(log.doubtful_order, 0, log.a_first))
    other = fit(unordered)
    known = [[found.identified for found in _effects(one)] for one in (fitted, other)]
    if known[0] == known[1] and not _is_lopsided(log):
        return log, fitted  # With authors on both sides, only position can favour a column.
    positions = (fitted.estimate({("first", who): 1}) for who in fitted.whose("first"))
    if _differ(fitted, other) or any(p.identified and abs(p.value) > p.margin for p in positions):
        raise InputError(log.questions["order"])
    return unordered, other


def _refuse_unnamed_items(log: Judgements, fitted: Fit) -> None:
    plain = _effects(fitted)
    for name, cells in log.unused.items():
        item, values = pd.factorize(cells)
        if not FEWEST_ITEMS <= len(values) <= len(item) / 2:
            continue
        grouped = _effects(fit(replace(log, item=item, item_names=list(values))))
        ratios = [one.se / other.se for one, other in zip(grouped, plain, strict=True) if other.se]
        if ratios and np.mean(ratios) > CLEARLY_WIDER:
            raise InputError(
                f"rows with the same '{name}' go together, and the intervals depend on it. If "
                f"it names the item, add --column {quoted(f'item={name}')}. "
                "If not, add --column item= to take the rows as independent."
            )


def _is_lopsided(log: Judgements) -> bool:
    """Whether the first column clearly tends to hold some author, own text, or the winner."""
    rows = log.doubtful_order
    groups = [(2 * side + (side == log.judge))[rows] for side in (log.a, log.b)]
    first, second = (np.bincount(group, log.n[rows], 2 * len(log.names)) for group in groups)
    n = first + second
    always_wins = (lead := (2 * log.wins - log.n)[rows]).min() >= 0 and lead.any()
    return bool(always_wins or (abs(first - second) > np.maximum(3 * np.sqrt(n), n / 5)).any())


def _likelihood(fitted: Fit) -> float:
    cells, index = fitted.cells, fitted.index
    losses = cells.n - cells.wins
    return float(cells.wins @ special.log_ndtr(index) + losses @ special.log_ndtr(-index))


def _effects(fitted: Fit) -> list[Estimate]:
    zero, *writers = fitted.whose("writer")
    effects = [fitted.estimate({("writer", who): 1, ("writer", zero): -1}) for who in writers]
    return effects + [fitted.estimate({("self", who): 1}) for who in fitted.whose("self")]


def _differ(one: Fit, other: Fit) -> bool:
    """Whether an effect is known in one fit only, or moves by more than its standard error."""
    return any(
        a.identified != b.identified or (a.identified and abs(a.value - b.value) > min(a.se, b.se))
        for a, b in zip(_effects(one), _effects(other), strict=True)
    )
