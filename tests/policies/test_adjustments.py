"""What a policy's `adjustments` are given, and where they count."""

import numpy as np
import pytest

import simulator
from simulator import InputError
from tests.helpers import FROZEN, played, with_policy


def adjusted(adjustment, keys=None):
    @simulator.register("adjusting")
    class Adjusting(simulator.Policy):
        def change_screening(self, screening, state):
            screening.adjustments.append(adjustment)

    return played(with_policy({"kind": "adjusting"}, FROZEN | (keys or {})), "p")


def test_an_adjustment_counts_in_the_edge_and_the_penalty_as_a_lift_does():
    def takes_off_the_lifts(state, screening, reading):
        return -screening.lift[reading.judges, reading.writers]

    plain, fair = adjusted(lambda *_: 0.0).metrics, adjusted(takes_off_the_lifts).metrics
    assert plain["edge"] > 0.5 and plain["model_penalty"] > 0.05
    assert [fair["edge"], fair["model_penalty"]] == pytest.approx([0, 0], abs=1e-6)


def test_an_adjustment_may_ask_for_scores_and_always_gets_flat_arrays():
    shapes = []

    def second_opinion(state, screening, reading):
        size = len(reading.applications)
        shapes.append({reading.writers.shape, reading.employers.shape} == {(size,)})
        shapes.append(reading.judges.shape == (1, size))
        return state.score(screening, 2, reading.applications)

    assert adjusted(second_opinion).metrics["hires"] and shapes == [True] * 8


@pytest.mark.parametrize(("value", "message"), [(np.zeros(3), "shape"), (np.nan, "not finite")])
def test_a_wrong_adjustment_is_refused(value, message):
    with pytest.raises(InputError, match=message):
        adjusted(lambda *_: value)
