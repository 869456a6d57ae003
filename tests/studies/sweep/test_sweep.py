"""`sweep`."""

import pytest

import simulator
from simulator import InputError
from simulator.engine import jobs
from simulator.experiments.vary import parse_vary, varied
from simulator.studies.results import build_report
from tests.helpers import FROZEN, assert_same_tables, row, small


def steps_of(vary, scenario):
    return {each.key: each.steps() for each in parse_vary(vary, scenario)}


def test_values_to_vary():
    grid = steps_of(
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


def test_keys_that_end_alike_are_told_apart_and_one_key_is_varied_once():
    vary = ["applicants.revision_rate=0,1", "employers.revision_rate=0,1"]
    assert "applicants' revision rate and employers' revision rate" in str(
        simulator.sweep(small(), vary, "baseline")
    )
    with pytest.raises(InputError, match="twice"):
        steps_of(["evidence.strength=0,1", "evidence.Strength=2"], small())


def test_a_range_of_counts_is_rounded():
    vary = ["applicants.count=200:1000:4", "policies.prompt.end=0:10:4", "evidence.strength=0:1:3"]
    assert list(steps_of(vary, small()).values()) == [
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
    assert [cells[4] for cells in build_report(results).tables[0].rows] == [
        "gpt-4o 25%",
        "deepseek-v3 70%",
    ]


def test_a_sweep_states_no_value_that_it_varied_and_sums_up_its_notes():
    market = small({"models.gpt-4o.bias": -0.5, "evidence.kinship": 0.3, "replicates": 1})
    vary = ["models.GPT-4o.bias=0.1", "evidence.Kinship=0", "policies.prompt.start=0,5,6"]
    results = simulator.sweep(market, vary)
    said = " ".join(results.assumptions)
    assert "-0.5" not in said and "kinship = 0.3" not in said and "kinship varied" in said
    assert [note[:17] for note in results.notes] == ["At 2 of 3 points:"]


def test_a_sweep_keeps_each_replicate_and_says_when_the_winner_changes():
    key = "applicants.writers.deepseek-v3"
    results = simulator.sweep(small(FROZEN), f"{key}=0.1,0.7", "baseline")
    assert list(results.replicates["winner"]) == ["gpt-4o"] * 3 + ["deepseek-v3"] * 3
    means = results.replicates.groupby(key)["hire_quality"].mean()
    assert list(means) == pytest.approx(
        list(results.sweep.query("metric == 'hire_quality'")["mean"])
    )
    assert "winner changes: gpt-4o leads" in results.findings[0]
    assert results.findings[0].endswith("starting share of applicants is 70%.")
    assert results.plot().axes[0].get_xlabel() == "deepseek-v3's starting share of applicants"
    assert "winner changes" not in str(simulator.sweep(small(FROZEN), f"{key}=0.6,0.7", "baseline"))


def test_a_fixed_panel_is_not_shown_as_one_screener():
    results = simulator.sweep(small({"rounds": 2}), "evidence.strength=0,1", "peer-vote")
    panel = next(a for a in results.plot().axes if "screener" in a.get_title("left"))
    assert list(panel.lines[1].get_ydata()) == pytest.approx([1 / 3] * 2)


def test_another_metric_leads_the_findings_and_the_map():
    vary = ["employers.shortlist=2,20", "applicants.applications=2,5"]
    results = simulator.sweep(small({"rounds": 3}), vary, "baseline", metric="Hire_quality")
    assert results.findings[0].startswith("With no policy, the quality of hires")
    cells = results.plot("phase_map").axes[0].collections[0].get_array()
    point = {"employers.shortlist": 20, "applicants.applications": 2}
    assert cells[0, 1] == row(results.sweep, metric="hire_quality", **point)["mean"]
    with pytest.raises(InputError, match="hire_quality"):
        simulator.sweep(small(), vary, metric="hire_qualty")
    with pytest.raises(InputError, match="impact_ratio: these markets do not report"):
        simulator.sweep(small(), vary[0], "baseline", metric="impact_ratio")


def test_a_key_with_no_effect_is_warned_of():
    vary = ["network.homophily=0,1", "evidence.strength=0,1"]
    found = simulator.sweep(small({"rounds": 3}), vary, "baseline").findings
    assert found[0].startswith("Warning: network.homophily has no effect")
    assert not found[1].startswith("Warning")


def test_a_long_run_gives_each_point_the_result_of_a_plain_run_of_its_length():
    market = small({"rounds": 4})
    results = simulator.sweep(market, "applicants.revision_rate=0.3", "baseline", long_run=True)
    (horizon,) = results.horizons["horizon"]
    plain = simulator.sweep(small({"rounds": horizon}), "applicants.revision_rate=0.3", "baseline")
    assert horizon > 4 and results.replicates.equals(plain.replicates)


def test_rounds_can_be_varied_with_verdicts():
    results = simulator.sweep(small({"replicates": 2}), "rounds=2,4", "baseline", verdict=True)
    assert list(results.verdicts["horizon"]) == list(results.verdicts["rounds"]) == [2, 4]
    assert all(table.columns.is_unique for table in results.tables.values())


def test_a_segment_takes_whole_numbers_where_employers_do():
    market = small({"segments.big": {"share": 0.5}})
    assert steps_of("segments.big.shortlist=1:10:3", market) == {
        "segments.big.shortlist": [1, 6, 10]
    }
