"""What a policy or rule must leave intact. The compiled loops would run on with any of it wrong."""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.common.errors import InputError
from simulator.market.state import MarketState
from simulator.market.terms import Screening
from simulator.scenario.evidence.lifts import BY_HAND, ModelTable

LARGEST = float(np.finfo(np.float32).max)  # Scores are held in single precision.
FIX = "Get each from state.table.index(name)."


def check_models(table: ModelTable, kind: str) -> None:
    if not (_all_within(table.polish, LARGEST) and _all_within(table.validity, 1.0)):
        raise InputError(f"policy '{kind}': polish must stay finite, and validity at most 1.")


def check_screening(screening: Screening, kind: str) -> None:
    lift, validity, models = screening.lift, screening.validity, len(screening.candidates)
    called = [*screening.panel, *screening.extra_calls]
    if np.shape(lift) != (models, models) or not _all_within(screening.lift_in_effect, LARGEST):
        problem = "screening.lift must stay a [judge, writer] table of finite numbers."
    elif np.shape(validity) != (models,) or not _all_within(np.asarray(validity, float), 1.0):
        problem = "screening.validity holds a correlation for each judge. Clip it to at most 1."
    elif not all(isinstance(j, int | np.integer) and BY_HAND < j < models for j in called):
        problem = f"screening.panel and .extra_calls list models by number. {FIX}"
    elif not screening.lead_votes and not screening.panel:
        problem = "nobody votes. Keep screening.lead_votes, or fill screening.panel."
    else:
        return
    raise InputError(f"policy '{kind}': {problem}")


def check_costs(costs: Array, kind: str) -> None:
    if not (costs > -np.inf).all():
        raise InputError(f"policy '{kind}': a cost is NaN or minus infinity. Use a number.")
    if not np.isfinite(costs).any():
        raise InputError(f"policy '{kind}': it bars every writer. Leave one a finite cost.")


def check_writers(writers: Array, state: MarketState) -> None:
    last = len(state.table.names) - 1
    if writers.dtype.kind not in "iu" or not _all_up_to(writers.ravel(), last):
        raise InputError(
            f"a policy or rule chose a writer that is not a number from 0 to {last}. {FIX}"
        )


def check_judges(state: MarketState) -> None:
    judge, last = state.employers.judge, len(state.table.names) - 1
    if judge.dtype.kind != "i" or not _can_screen(judge, state.employers.is_human, last):
        raise InputError(
            f"a policy chose a judge that is not a number from 1 to {last}, or chose one for an "
            f"employer where a person screens. {FIX}"
        )


@compiled
def _all_within(numbers: Array, size: float) -> bool:
    return bool((np.abs(numbers) <= size).all())


@compiled
def _all_up_to(numbers: Array, last: int) -> bool:
    return bool(((numbers >= 0) & (numbers <= last)).all())


@compiled
def _can_screen(judge: Array, is_human: Array, last: int) -> bool:
    return _all_up_to(judge, last) and bool(((judge == BY_HAND) == is_human).all())
