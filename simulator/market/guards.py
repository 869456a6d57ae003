"""What a policy or rule must leave intact. The compiled loops would run on with any of it wrong."""

from numbers import Integral

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.evidence.lifts import BY_HAND
from simulator.market.state import MarketState, Screening


def check_screening(screening: Screening, kind: str) -> None:
    lift, validity, models = screening.lift, screening.validity, len(screening.candidates)
    if np.shape(lift) != (models, models) or not np.isfinite(lift).all():
        problem = "screening.lift must stay a [judge, writer] table of finite numbers. Fix it."
    elif np.shape(validity) != (models,) or not (np.abs(validity) <= 1).all():
        problem = "screening.validity holds a correlation for each judge. Clip it to at most 1."
    elif not all(isinstance(j, Integral) and BY_HAND < int(j) < models for j in screening.panel):
        problem = "screening.panel lists judges by number. Get each from state.table.index(name)."
    else:
        return
    raise InputError(f"policy '{kind}': {problem}")


def check_costs(costs: Array, kind: str) -> None:
    if not (costs > -np.inf).all():
        raise InputError(f"policy '{kind}': a cost is NaN or minus infinity. Use a number.")
    if not np.isfinite(costs).any():
        raise InputError(f"policy '{kind}': it bars every writer. Leave one a finite cost.")


def check_choices(state: MarketState) -> None:
    sent, last = state.applications.writer, len(state.table.names) - 1
    for name, column, first in (
        ("a writer", sent if sent.flags.writeable else sent[:, 0], BY_HAND),
        ("a judge", state.employers.judge, BY_HAND + 1),
    ):
        if column.dtype.kind != "i" or column.min() < first or column.max() > last:
            raise InputError(
                f"a policy or rule chose {name} that is not a number from {first} to {last}. "
                "Get each from state.table.index(name)."
            )
