"""Judges that change while in service."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.common.sections import Number, Whole, assumed, setting
from simulator.market.columns import Screening
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.evidence.schema import Lift
from simulator.scenario.model_names import Judge
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

# Keys of `screening.notes`. A monitor says in which round it last retuned each judge.
RETUNED, BEFORE, AFTER = "retuned", "before drift", "after drift"


@register("drift")
class Drift(Policy):
    """Judges change in validity or in their lift for their own text, gradually or at once."""

    is_shock = True
    priority = -1
    judges: list[Judge] | None = setting(None, "The judges that drift; by default all")
    validity: Number = assumed(0.0, "The whole change in validity", ge=-1, le=1)
    lift: Lift = assumed(0.0, "The whole change in the lift for its own text")
    over: Whole = assumed(1, "Rounds that the change takes; 1 is at once", ge=1, le=10**6)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not {"validity", "lift"} & self.model_fields_set:
            raise ValueError("nothing drifts. Give a change in `validity` or in `lift`.")
        return self

    def _progress(self, round: Array | int) -> Array:
        return np.asarray(np.clip((round - self.start + 1) / self.over, 0, 1))

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        judges = np.arange(1, len(state.table.names))
        judges = judges if self.judges is None else np.unique(state.table.indexes(self.judges))
        # Retuning undoes the drift so far, but not what is still to come.
        retuned = [screening.notes.get(RETUNED, {}).get(judge, -1) for judge in judges]
        share = self._progress(state.round) - self._progress(np.array(retuned))
        screening.notes.setdefault(BEFORE, _drifting_values(screening))
        screening.validity[judges] = (screening.validity[judges] + share * self.validity).clip(0, 1)
        screening.lift[judges, judges] += share * self.lift
        screening.notes[AFTER] = _drifting_values(screening)

    def describe(self, scenario: Scenario) -> str:
        return f"a drift in the scores of {listing(self.judges or ['all judges'])}"


def _drifting_values(screening: Screening) -> Array:
    """[(validity, lift for its own text), judge]"""
    return np.array([screening.validity, screening.lift.diagonal()])


def has_drifted(screening: Screening, judge: int) -> bool:
    notes = screening.notes
    return BEFORE in notes and bool((notes[BEFORE] != notes[AFTER])[:, judge].any())


def without_drift(screening: Screening) -> Screening:
    """The same screening with sound judges. Later policies are taken to scale the drift."""
    if BEFORE not in screening.notes:
        return screening
    before, after, now = (
        screening.notes[BEFORE],
        screening.notes[AFTER],
        _drifting_values(screening),
    )
    scaling = np.divide(now, after, out=np.ones_like(now), where=after != 0)
    validity, own_lift = now + (before - after) * scaling
    sound = replace(screening, validity=validity.clip(-1, 1), lift=screening.lift.copy())
    np.fill_diagonal(sound.lift, own_lift)
    return sound
