import numpy as np
import pytest
from scipy.optimize import brentq

from simulator import load_scenario
from simulator.experiments import paired_experiments
from simulator.market.streams import Streams
from simulator.scenario.evidence.lifts import gap, transfer
from simulator.scenario.evidence.schema import bundled_evidence
from tests.helpers import LARGE


def lift(judge, writer, **changes):
    table = load_scenario("lock-in", {f"evidence.{k}": v for k, v in changes.items()}).model_table()
    return table.lift[table.index(judge), table.index(writer)]


def test_all_nine_models_have_both_measures_and_designs():
    evidence = bundled_evidence()
    assert len(evidence.models) == 9 and len(evidence.occupations) == 24
    for measure in ("equal-opportunity", "statistical-parity"):
        for design in ("baseline", "revision"):
            assert len(evidence.biases(measure, design)) == 15
    assert {row.source for row in evidence.comparisons} <= set(evidence.sources)


def test_a_bias_is_a_difference_of_pick_rates():
    assert gap(0.819) == pytest.approx(2**0.5 * 1.3377, abs=1e-3)  # A 91% pick rate.


@pytest.mark.parametrize("measure", ["equal-opportunity", "statistical-parity"])
def test_both_measures_give_gpt_4o_an_own_lift_near_point_eight(measure):
    assert lift("gpt-4o", "gpt-4o", measure=measure) == pytest.approx(0.8, abs=0.06)


def test_unmeasured_cells_take_the_transfer():
    share = transfer(load_scenario("lock-in").evidence)
    assert share == pytest.approx(0.98, abs=0.01)
    own = lift("gpt-4o", "gpt-4o")
    assert lift("gpt-4o", "mistral-7b", cross_model=1) == pytest.approx(share * own)
    assert lift("gpt-4o", "deepseek-v3", cross_model=1) == pytest.approx(own + 0.446 * gap(0.179))


def test_the_dials():
    own, other = (lift("gpt-4o", w, cross_model=1) for w in ("gpt-4o", "deepseek-v3"))
    assert lift("gpt-4o", "deepseek-v3") == 0
    assert lift("gpt-4o", "deepseek-v3", cross_model=0.5, strength=3) == pytest.approx(1.5 * other)
    assert lift("gpt-4o", "gpt-4o", cross_model=0.5) == own
    assert lift("gpt-4o", "gpt-4o-mini", kinship=0.5) == pytest.approx(own / 2)
    assert lift("gpt-4o", "deepseek-v3", kinship=0.5) == 0
    assert (
        lift("llama-3.2-1b", "llama-3.2-3b", kinship=1) == lift("llama-3.2-1b", "llama-3.2-1b") < 0
    )
    assert not load_scenario("no-bias").model_table().lift.any()


def test_error_parts_have_unit_variance():
    table = load_scenario("lock-in", {"models.gpt-4o.fresh": 0.6}).model_table()
    assert np.allclose((table.error_parts**2).sum(axis=1), 1)


def advantage(changes, scale=1.0, reading="difference"):
    table = load_scenario("lock-in", changes).model_table()
    share = paired_experiments.shortlist_shares(
        table, table.indexes(LARGE), scale, Streams(7), 6000
    ).mean()
    return share / (1 - share) - 1 if reading == "ratio" else 2 * share - 1


@pytest.mark.parametrize("measure", ["equal-opportunity", "statistical-parity"])
@pytest.mark.parametrize("reading", ["difference", "ratio"])
def test_the_stored_wording_is_what_a_new_fit_gives(measure, reading):
    keys = {"evidence.measure": measure}
    fitted = brentq(
        lambda w: advantage(keys | {"evidence.wording": w}, reading=reading) - 0.415,
        0.02,
        0.7,
        xtol=1e-3,
    )
    assert bundled_evidence().wording[measure][reading].value == pytest.approx(fitted, rel=0.05)


@pytest.mark.parametrize(("name", "target"), [("sales", 0.6), ("automobile", 0.23)])
def test_the_stored_occupation_scales_are_what_a_new_fit_gives(name, target):
    fitted = brentq(lambda scale: advantage({}, scale) - target, 0.1, 3, xtol=5e-3)
    assert bundled_evidence().occupations[name].value == pytest.approx(fitted, abs=0.04)
