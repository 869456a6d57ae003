"""`sweep`, `sensitivity` and `panels`."""

import pytest

import simulator
from simulator import InputError
from simulator.studies.sampling import unknowns, value_at
from tests.helpers import row, small


def test_every_range_and_standard_error_can_be_sampled_to_its_ends():
    scenario = small(name="mitigations")
    found = unknowns(scenario, ["baseline", *scenario.default_arms()], [])
    keys = {parameter.key for parameter in found}
    assert {
        "models.gpt-4o.bias",
        "models.llama-3.2-1b.validity",
        "policies.steering.removes",
    } <= keys
    for unit, end in ((0, 0), (1, 1)):
        values = {parameter.key: value_at(parameter, unit) for parameter in found}
        assert list(values.values()) == pytest.approx([p.plausible[end] for p in found])
        assert simulator.load_scenario(scenario, values) != scenario


@pytest.mark.parametrize(("method", "samples"), [("morris", 6), ("sobol", 16)])
def test_sensitivity_finds_the_key_that_matters_and_not_one_that_cannot(tmp_path, method, samples):
    vary = ["evidence.strength=0:1", "models.mistral-7b.validity=0:1"]
    results = simulator.sensitivity(
        small({"policies.peer-vote.adoption": 0}),
        method=method,
        samples=samples,
        markets=6,
        metric="human_penalty",
        vary=vary,
        out=tmp_path,
    )
    assert results.sensitivity["parameter"].iloc[0] == "evidence.strength"
    assert row(results.sensitivity, parameter="models.mistral-7b.validity")["index"] == 0
    assert row(results.robustness, arm="peer-vote", metric="hire_quality")[
        ["better", "worse"]
    ].tolist() == [0, 0]
    assert "quality of hires in 0% [0, 39] (6 ties)" in str(results)
    assert row(results.robustness, arm="majority-vote", metric="hire_quality")["worse"] > 0.5


def test_a_small_sample_is_warned_of():
    results = simulator.sensitivity(small({"rounds": 3}), "baseline", samples=2)
    assert "too small" in str(results) and len(results.sensitivity) > 25


def test_a_key_that_was_set_is_held_and_a_policys_key_is_ranked_for_that_policy():
    scenario = small({"rounds": 2})
    held = simulator.sensitivity(
        scenario, "baseline", samples=2, overrides=["evidence.cross_model=1"]
    )
    assert "evidence.cross_model" not in held.samples and "evidence.kinship" in held.samples
    key = "policies.peer-vote.adoption"
    ranked = simulator.sensitivity(
        scenario, vary=f"{key}=0:1", samples=2, markets=1, metric="judge_calls"
    )
    assert row(ranked.sensitivity, arm="peer-vote", parameter=key)["index"] == pytest.approx(
        2, abs=0.3
    )
    with pytest.raises(InputError, match="finite"):
        simulator.sensitivity(scenario, vary="applicants.patience=1:inf")
