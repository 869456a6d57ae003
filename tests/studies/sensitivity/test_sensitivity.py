"""`sensitivity`, and the sampling that it shares with `decide`."""

import json

import pytest

import simulator
from simulator import InputError
from simulator.experiments.designs import unknowns
from simulator.scenario.parameters import value_at
from simulator.studies.results import build_report
from tests.helpers import assert_same_tables, row, small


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
        assert [*values.values()] == pytest.approx(
            [(p.choices or p.plausible)[-end] for p in found]
        )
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
    assert results.findings[0].startswith("evidence.strength, which is assumed, moves the penalty")
    assert row(results.robustness, arm="majority-vote", metric="hire_quality")["worse"] > 0.5


def test_a_key_without_a_range_is_not_called_unknown():
    with pytest.raises(simulator.InputError, match=r"write employers\.human_validity=LOW:HIGH"):
        simulator.sensitivity(small(), vary="employers.human_validity")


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


def test_sobol_estimates_outside_their_bounds_are_explained_and_shown_within_them():
    vary = ["evidence.strength=0:1", "applicants.intensity"]
    results = simulator.sensitivity(
        small({"rounds": 2}), "baseline", method="sobol", samples=2, vary=vary
    )
    results.sensitivity.loc[0, ["index", "low", "high"]] = [1.3, 0.6, 2.0]
    table = build_report(results).tables[0]
    assert table.rows[0][2] == "1.00 [0.60, 1.00]" and "first_order" in table.note
    assert "Sampling error" in table.note


def test_a_manifest_does_not_draw_a_key_that_its_release_did_not_know(tmp_path):
    """The same run, with one key held, stands in for a release that lacked the key."""
    key, scenario = "policies.steering.validity_cost", small({"rounds": 1}, "mitigations")
    sizes = {"samples": 2, "markets": 2, "report": False}
    as_then = {
        "applicants.rule": "logit",
        "employers.rule": "score-chasing",
        "applicants.job_fit": 0,
        "evidence.unmeasured_taste": 0,
        "evidence.strength": 1,
        "policies.steering.spillover": 1,
    }
    stored = simulator.sensitivity(
        scenario, "steering", overrides={key: 0.1} | as_then, out=tmp_path, **sizes
    )
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["scenario"]["policies"]["steering"]["validity_cost"]
    manifest["options"]["held"].remove(key)
    manifest["format"] = 1
    (tmp_path / "older.json").write_text(json.dumps(manifest))
    again = simulator.sensitivity(tmp_path / "older.json")
    assert_same_tables(stored.tables, again.tables)
    assert key not in again.samples and "policies.steering.removes" in again.samples


def test_a_long_run_gives_the_numbers_of_a_plain_run_of_its_length():
    sizes = {"samples": 2, "vary": "applicants.intensity", "policy": "baseline"}
    long = simulator.sensitivity(small({"rounds": 4}), long_run=True, **sizes)
    (rounds,) = long.horizons["rounds"]
    plain = simulator.sensitivity(small({"rounds": int(rounds)}), **sizes)
    assert rounds > 4 and f"after {rounds} rounds" in str(long)
    assert_same_tables(long.tables, plain.tables)
