"""Worlds and behaviours, on every command that plays a market."""

import pandas as pd
import pytest

import simulator
from simulator.scenario.draws import drawn_values
from tests.helpers import assert_same_tables, finding, row, small

TWO = ["own-style", "current-models"]
COMMANDS = {
    "run": {},
    "compare": {"policy": "peer-vote"},
    "lockin": {"policy": "baseline", "knockouts": False},
    "tipping": {"policy": "baseline", "rules": False, "vary": "edge=0:1"},
    "sweep": {"policy": "baseline", "vary": "applicants.intensity=2,8"},
}


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(name, marks=[pytest.mark.slow] if name == "tipping" else [])
        for name in COMMANDS
    ],
)
def test_each_world_equals_that_world_alone_and_a_manifest_repeats_them(command, tmp_path):
    study, options = getattr(simulator, command), COMMANDS[command] | {"replicates": 2}
    both = study(small(), world=TWO, out=tmp_path, report=False, **options)
    assert all(table.columns[0] == "world" for table in both.tables.values())
    for world in TWO:
        for name, table in study(small(), world=world, **options).tables.items():
            part = both.world(world).tables[name]
            pd.testing.assert_frame_equal(part, table, check_dtype=False, check_index_type=False)
    assert_same_tables(study(tmp_path / "manifest.json").tables, both.tables)
    assert simulator.load_results(tmp_path).findings == both.findings and both.plot().axes


def test_a_policys_judges_are_the_worlds_own():
    keys = {"rounds": 4, "replicates": 2, "applicants.count": 400}
    arms = simulator.load_scenario("current-models").default_arms()
    panel = simulator.compare("overview", arms, overrides=keys | {"uncertain": []}).world(
        "current-models"
    )
    alone = simulator.compare("current-models", overrides=keys)
    pd.testing.assert_frame_equal(panel.summary, alone.summary)


def test_a_calibration_is_a_world_and_leaves_no_path_in_the_manifest(tmp_path):
    pd.DataFrame({"judge": ["x", "y"], "x": [1, 0], "y": [0, 1]}).to_csv(
        tmp_path / "t.csv", index=False
    )
    simulator.calibrate(tmp_path / "t.csv", matrix="lift", out=tmp_path / "mine", report=False)
    (tmp_path / "s.toml").write_text('worlds = ["mine", "no-bias"]\nrounds = 2\nreplicates = 2')
    results = simulator.run(tmp_path / "s.toml", out=tmp_path / "out", report=False)
    assert results.edges.set_index("world")["edge"].to_dict() == {"mine": 1, "no-bias": 0}
    assert tmp_path.name not in (tmp_path / "out" / "manifest.json").read_text()


@pytest.mark.parametrize(
    ("own", "shared", "keys", "cause"),
    [
        (1.5, 0, {}, "self-preference"),
        (0, 1.5, {}, "shared taste"),
        (2, 1.2, {}, "both"),
        (0.1, 0, {"models.b.polish": 1.5}, "no bias needed"),
        (0, 0, {}, None),
    ],
)
def test_lockin_names_a_planted_cause(own, shared, keys, cause):
    lifts = {j: {w: own * (j == w) + shared * (w == "a") for w in "abc"} for j in "abc"}
    even = dict.fromkeys("abc", 1 / 3)
    market = {
        "models": {j: {"lifts": its} for j, its in lifts.items()},
        "rounds": 40,
        "replicates": 4,
    }
    market |= {"applicants.writers": even, "employers.judges": even, "employers.count": 30}
    results = simulator.lockin(small(market | keys), "baseline", knockouts=False)
    assert finding(results, "verdict", cause=cause)
    assert results.causes["cause"].fillna("").tolist() == [cause or ""]


def test_drawn_behaviours_are_counted_by_pair_of_rules_and_arms_stay_paired(tmp_path):
    keys = {"policies.idle": {"kind": "steering", "removes": 0}, "applicants.intensity": 7}
    options = {"behaviours": "plausible", "replicates": 16, "out": tmp_path, "report": False}
    results = simulator.compare(small(keys), "idle", **options)
    assert list(results.rules)[:6] == [
        "applicant_rule",
        "employer_rule",
        "arm",
        "concentrated",
        "low",
        "high",
    ]
    by_arm = results.rules.pivot(index=["applicant_rule", "employer_rule"], columns="arm")[
        "concentrated"
    ]
    assert len(by_arm) == 8 and by_arm["idle"].equals(by_arm["baseline"])
    assert "applicants.intensity" not in results.behaviours and results.plot().axes
    assert results.findings[0].kind == "concentrated"
    assert_same_tables(simulator.compare(tmp_path / "manifest.json").tables, results.tables)


def test_a_replicate_plays_what_it_drew_and_a_stated_rule_is_held():
    scenario = small({"behaviours": "plausible", "applicants.rule": "logit"})
    for replicate in range(4):
        drawn = drawn_values(scenario, 1, replicate)
        played = simulator.HiringMarket(scenario, 1, replicate=replicate).state.scenario
        assert (played.applicants.rule, played.employers.rule) == ("logit", drawn["employers.rule"])
        assert played.employers.intensity == drawn["employers.intensity"]
        assert (played.employers.intensity < 2) == (played.employers.rule == "imitate")


@pytest.mark.slow
def test_tipping_tries_each_pair_of_rules_that_the_user_left_open():
    options = {"policy": "baseline", "replicates": 2}
    results = simulator.tipping(small({"applicants.rule": "logit"}), **options)
    assert results.rules["employer_rule"].nunique() == 4 == len(results.plot().axes) + 1
    assert set(results.rules["applicant_rule"]) == {"logit"}
    assert "By pair of rules" in results._report.tables[0].title
    own = results.rules.query("employer_rule == 'score-chasing'")[results.threshold.columns[:6]]
    pd.testing.assert_frame_equal(
        own, results.threshold.query("key == @own.key[0]").iloc[:, :6].reset_index(drop=True)
    )
    chosen = small({"applicants.rule": "logit", "employers.rule": "follow-market"})
    assert "rules" not in simulator.tipping(chosen, **options).tables


def test_those_who_cannot_get_the_leading_model_are_counted_apart():
    groups = {"rich": {"share": 0.7}, "poor": {"share": 0.3, "access": 0}}
    results = simulator.run(small({"groups": groups}, "as-measured"))
    lost = row(results.displaced_by_access, access="cannot", metric="lost")["mean"]
    assert lost == row(results.displaced_by_group, group="poor", metric="lost")["mean"] > 0.3
    assert "cannot" in results.to_markdown("Callbacks displaced, by access")


def test_decide_says_when_a_policy_works_in_one_world_only():
    keys = {"rounds": 30, "applicants.rule": "logit", "employers.rule": "follow-market"}
    keys |= {"evidence.wording": 0.7, "applicants.revision_rate": 0.3, "applicants.count": 800}
    options = {"policy": "peer-vote", "world": TWO, "vary": "applicants.public_prior", "polish": 0}
    results = simulator.decide(small(keys), "top_model_share<=0.6", draws=16, **options)
    said = finding(
        results, "works_only_in", arm="peer-vote", works="own-style", fails="current-models"
    )
    assert "have real judges score" in said


def test_sensitivity_draws_each_rule_with_its_own_range():
    vary = ["employers.rule", "employers.intensity"]
    results = simulator.sensitivity(small({"rounds": 2}), "baseline", vary=vary, samples=12)
    most = results.samples.groupby("employers.rule")["employers.intensity"].max()
    assert len(most) == 4 and most["imitate"] <= 2 < most.drop("imitate").max()


def test_a_world_brings_no_model_that_the_market_does_not_use():
    overrides = {"rounds": 2, "replicates": 2, "applicants.count": 400}
    results = simulator.run("unequal-access", world="current-models", overrides=overrides)
    assert "gpt-6-luna" in set(results.shares["model"])


@pytest.mark.slow
def test_bias_causes_a_lock_in_even_where_releases_make_passing_leaders():
    options = {"policy": "baseline", "knockouts": False, "overrides": {"rounds": 360}}
    results = simulator.lockin("mixed-market", world="own-style", **options)
    assert finding(results, "verdict", verdict="lock-in", cause="self-preference")
