"""`sweep`, `sensitivity` and `panels`."""

import numpy as np
import pytest

import simulator
from simulator import InputError
from simulator.experiments import jobs
from simulator.experiments.panels import unbeaten
from simulator.experiments.sensitivity import unknowns, value_at
from simulator.experiments.sweep import parse_vary
from simulator.experiments.variants import varied
from simulator.reporting.telling import tell
from tests.helpers import FROZEN, assert_same_tables, row, small


def test_values_to_vary():
    grid = parse_vary(
        ["a=0:1:3", "b=0:60:3", "c=imitate, hire-quality", "d=1e3,.5", 'e=["x"],["y"]'], small()
    )
    assert list(grid.values()) == [
        [0, 0.5, 1],
        [0, 30, 60],
        ["imitate", "hire-quality"],
        [0.5, 1000],
        [["x"], ["y"]],
    ]


def test_a_point_of_a_sweep_is_that_comparison(tmp_path):
    swept = simulator.sweep(small(), {"policies.peer-vote.adoption": [0, 0.5]}, out=tmp_path)
    direct = simulator.compare(small({"policies.peer-vote.adoption": 0.5}), "peer-vote").summary
    point = swept.sweep[swept.sweep["policies.peer-vote.adoption"] == 0.5].iloc[:, 1:]
    assert point.reset_index(drop=True).equals(direct)
    unreached = swept.sweep[swept.sweep["policies.peer-vote.adoption"] == 0]
    assert (unreached.query("arm == 'peer-vote'")["diff"] == 0).all()
    assert_same_tables(simulator.sweep(tmp_path / "manifest.json").tables, swept.tables)


def test_two_keys_give_a_phase_map_and_verdicts(tmp_path):
    vary = ["evidence.strength=0,2", "employers.rule=score-chasing,follow-market"]
    results = simulator.sweep(small(), vary, "baseline", verdict=True, out=tmp_path)
    assert results.figures == ["verdicts", "phase_map"] and len(results.verdicts) == 4
    point = {"evidence.strength": 2, "employers.rule": "follow-market"}
    direct = simulator.lockin(small(point), "baseline", knockouts=False)
    assert row(results.verdicts, **point)["reason"] == direct.verdicts["reason"][0]
    assert list(results.starts["share"][-9:]) == list(direct.starts["share"])


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ("applicants.revision_rate=0:2:3", "at applicants.revision_rate=2"),
        ("evidence.crossmodel=0,1", "cross_model"),
        ("rounds=1:2", "LOW:HIGH:STEPS"),
        ("rounds", "no values"),
        ("policies.promt.start=0,1", "'prompt'"),
    ],
)
def test_invalid_points_are_refused_before_anything_runs(tmp_path, monkeypatch, vary, words):
    monkeypatch.delattr(jobs, "play")
    with pytest.raises(InputError, match=words):
        simulator.sweep(small(), vary, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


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


def test_unbeaten():
    assert list(unbeaten(np.array([[1, 2], [2, 1], [2, 2], [1, 2]]))) == [True, True, False, True]


def test_panels_and_their_controls(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.experiments.panels.PAIRS", 5000)
    results = simulator.panels(small(), replicates=2, out=tmp_path, workers=1)
    table = results.panels
    assert table["role"].isin(["panel", "one family"]).sum() == 2 * 84
    voted = table[table["vote"] == "majority"]
    assert row(voted, role="coin flips")["bias"] == pytest.approx(0.819 / 2, abs=0.04)
    assert row(voted, role="one judge repeated")["bias"] > 0.8
    assert (voted["role"] == "one family").sum() == 2
    assert row(table, panel="gpt-4o-mini")["bias"] == pytest.approx(0.679, abs=0.04)
    assert str(results).count("one family (") == 2
    assert 0 < table["unbeaten"].sum() < 40
    varied = results.small_validity.query("vote == 'majority'")
    assert varied["hire_quality"].is_monotonic_increasing and np.ptp(varied["bias"]) < 0.002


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


def test_keys_that_end_alike_are_told_apart_and_one_key_is_varied_once():
    vary = ["applicants.revision_rate=0,1", "employers.revision_rate=0,1"]
    assert "employers.revision_rate = " in str(simulator.sweep(small(), vary, "baseline"))
    with pytest.raises(InputError, match="twice"):
        parse_vary(["evidence.strength=0,1", "evidence.Strength=2"], small())


def test_a_range_of_counts_is_rounded():
    vary = ["applicants.count=200:1000:4", "policies.prompt.end=0:10:4", "evidence.strength=0:1:3"]
    assert list(parse_vary(vary, small()).values()) == [
        [200, 467, 733, 1000],
        [0, 3, 7, 10],
        [0, 0.5, 1],
    ]


def test_other_shares_make_room_for_one_that_is_varied():
    market = small(name="unequal-access")
    point = {"applicants.writers.LLaMA-3.3-70b": 0.55, "groups.graduates.share": 0.7}
    variant = varied(market, point)
    for name in ("human", "gpt-4o"):
        scale = 0.45 / (1 - market.applicants.writers["llama-3.3-70b"])
        assert variant.applicants.writers[name] == pytest.approx(
            market.applicants.writers[name] * scale
        )
    entered = varied(small(), {"employers.judges.mistral-7b": 0.5})
    assert entered.employers.judges["gpt-4o"] == 0.2
    assert variant.groups["graduates"].share == 0.7
    results = simulator.sweep(market, "groups.high-school.access=0,1", "baseline")
    assert "Impact ratio" in [axis.get_title("left") for axis in results.plot().axes]


def test_a_sweep_says_which_model_leads():
    results = simulator.sweep(small(FROZEN), "applicants.writers.deepseek-v3=0.1,0.7", "baseline")
    assert list(results.writers.query("model == 'deepseek-v3'")["mean"]) == pytest.approx(
        [0.1, 0.7]
    )
    assert [cells[4] for cells in tell(results).sheets[0].rows] == ["gpt-4o 25%", "deepseek-v3 70%"]


def test_a_sweep_states_no_value_that_it_varied_and_sums_up_its_notes():
    market = small({"models.gpt-4o.bias": -0.5, "evidence.kinship": 0.3, "replicates": 1})
    vary = ["models.GPT-4o.bias=0.1", "evidence.Kinship=0", "policies.prompt.start=0,5,6"]
    results = simulator.sweep(market, vary)
    said = " ".join(results.assumptions)
    assert "-0.5" not in said and "kinship = 0.3" not in said and "kinship varied" in said
    assert [note[:17] for note in results.notes] == ["At 2 of 3 points:"]
