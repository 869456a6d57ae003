"""`decide`, on questions whose answers are known beforehand."""

import json

import pytest

import simulator
from simulator import InputError, RunError
from simulator.engine import execution
from simulator.studies.results import build_report
from tests.helpers import FROZEN, SAMPLES, SMALL_FLAGS, assert_same_tables, hiresim, row, small

# Nobody moves, one model writes and judges, and only the interviews are drawn. Writing by hand
# then costs most of the callbacks, and nothing at all once every résumé is rewritten.
STILL = FROZEN | {
    "rounds": 2,
    "applicants.writers": {"human": 0.5, "gpt-4o": 0.5},
    "employers.judges": {"gpt-4o": 1, "llama-3.3-70b": 0},
    "models.gpt-4o.price": 0.004,
    "models.gpt-4o-mini.price": 0.001,
    "models.deepseek-v3.price": 0.05,
}
CHEAP = {"kind": "rewrite", "model": "gpt-4o-mini", "style_kept": 0}
DEAR = {"kind": "rewrite", "model": "deepseek-v3", "style_kept": 0}
PROMPT = {"kind": "prompt"}
LARGE_PANEL = {"kind": "panel", "judges": ["gpt-4o", "llama-3.3-70b", "deepseek-v3"]}
FAIR = "human_penalty<=0.05"
QUICK = {"draws": 4, "vary": "employers.interview_noise", "polish": 0, "workers": 1}


def decide(policies, target=FAIR, **more):
    options = QUICK | {"world": "own-style"} | more
    return simulator.decide(small(STILL | {"policies": policies}), target, **options)


def recommended(results):
    return list(results.decision.query("recommended")["arm"])


def memo(results, heading):
    return " ".join(next(s for s in build_report(results).memo if s.heading == heading).paragraphs)


def test_nothing_is_needed_although_a_policy_would_be_cheaper():
    rotation = {"kind": "rotation", "judges": ["gpt-4o-mini"]}
    results = decide({"rotation": rotation}, "top_writer_share<=70%")
    assert row(results.decision, arm="rotation")["extra_cost"] == pytest.approx(-0.003)
    assert recommended(results) == ["baseline"]
    assert results.findings[0].startswith("Nothing needs to be mandated.")


def test_nothing_is_enough():
    results = decide({"prompt": PROMPT, "cheap": CHEAP}, [FAIR, "top_writer_share<=0.1"])
    assert recommended(results) == [] and not results.decision["meets"].any()
    assert results.findings[0].startswith("Nothing that was tried is enough")
    assert list(results.decision.query("closest")["arm"]) == ["cheap"]
    assert not results.targets.query("target == 'top_writer_share<=0.1'")["meets"].any()
    assert memo(results, "Where it fails").startswith("In fresh markets, it misses target 2")


def test_of_a_cheap_and_a_dear_policy_that_suffice_the_cheap_one_is_recommended(tmp_path):
    results = decide({"dear": DEAR, "prompt": PROMPT, "cheap": CHEAP}, out=tmp_path)
    table = results.decision.set_index("arm")
    assert list(table.reset_index())[:6] == ["arm", "meets", "low", "high", "cost", "recommended"]
    assert recommended(results) == ["cheap"]
    assert table.loc[["cheap", "dear"], "meets"].tolist() == [1, 1]
    assert table.loc[["baseline", "cheap", "dear"], "cost"].tolist() == pytest.approx(
        [0.004, 0.005, 0.054]
    )
    assert results.findings[0].startswith("Mandate cheap:") and "by +1.00" in results.findings[2]
    assert "by hand at most 5%" in results.findings[1]

    # It was confirmed on worlds that had no part in choosing it, and needs employers to comply.
    noises = results.worlds.groupby("sample")["employers.interview_noise"].agg(set)
    assert len(noises["fresh"]) == 4 and not noises["fresh"] & noises["search"]
    assert not row(results.efficacy, lever="compliance", value=0.75)["holds"]
    assert row(results.efficacy, lever="policies.cheap.style_kept", value=0)["holds"]

    assert simulator.load_results(tmp_path).findings == results.findings
    assert_same_tables(results.tables, simulator.decide(tmp_path / "manifest.json").tables)


def test_policies_that_have_failed_get_no_more_worlds():
    results = decide({"cheap": CHEAP, "dear": DEAR, "prompt": PROMPT}, draws=8)
    played = results.decision.set_index("arm")[["worlds", "status"]]
    assert played.loc["prompt"].tolist() == [2, "dropped early"]
    assert played.loc["dear"].tolist() == [8, "suffices"]


def test_a_policy_that_passed_by_luck_gives_way_to_the_next(monkeypatch):
    from simulator.studies.decide.search import Search

    judge = Search.judge

    def lucky_in_the_search(self, *arguments, **keywords):
        rows = judge(self, *arguments, **keywords)
        rows.loc[(rows["arm"] == "prompt") & (rows["draw"] < 4), "meets"] = True
        return rows

    monkeypatch.setattr(Search, "judge", lucky_in_the_search)
    results = decide({"prompt": PROMPT, "dear": DEAR})
    assert row(results.decision, arm="prompt")["status"] == "not confirmed"
    assert recommended(results) == ["dear"]


def test_a_pair_is_found_where_each_part_meets_one_target():
    policies = {"cheap": CHEAP, "dear": DEAR, "peers": LARGE_PANEL}
    results = decide(policies, [FAIR, "top_screener_share<=0.5"])
    assert recommended(results) == ["cheap+peers"]
    assert "cheap+dear" not in set(results.decision["arm"])


def test_the_hypothesis_is_the_measurement_to_make_where_it_decides_the_answer():
    results = decide({"cheap": CHEAP}, world=["own-style", "no-bias"], draws=8)
    assert recommended(results) == ["cheap"]
    assert results.measurements.iloc[0][["unknown", "clear"]].tolist() == ["hypothesis", True]
    assert "Under no-bias: no rule." in memo(results, "What would change the advice")


def test_polish_defeats_a_policy_that_removes_all_bias():
    results = decide({"cheap": CHEAP}, polish="0.4:0.5", world=["own-style", "as-measured"])
    meets = results.hypotheses.query("sample == 'search' and arm == 'cheap'")["meets"]
    assert meets.tolist() == [1, 0]  # Under own style, other judges see no advantage to explain.


def test_a_policy_that_is_lifted_is_judged_after_that():
    results = decide({"brief": CHEAP | {"end": 2}}, overrides={"rounds": 8})
    assert recommended(results) == [] and set(results.outcomes["rounds"]) == {8}


def test_an_interrupted_search_resumes_without_playing_anything_twice(tmp_path, monkeypatch):
    policies, calls, play = {"cheap": CHEAP, "prompt": PROMPT}, [], execution.Runner.simulate
    whole = decide(policies)

    def failing_once(self, *arguments, **keywords):
        calls.append(len(self.finished))
        if len(calls) == 5:
            raise RunError("lost")
        return play(self, *arguments, **keywords)

    monkeypatch.setattr(execution.Runner, "simulate", failing_once)
    with pytest.raises(RunError, match="--resume"):
        decide(policies, out=tmp_path, report=False)
    resumed = decide(policies, out=tmp_path, report=False, resume=True)
    assert calls[5] == calls[4] > 0
    assert_same_tables(whole.tables, resumed.tables)


def test_a_users_policy_is_judged_on_a_metric_of_its_own():
    @simulator.register("counting")
    class Counting(simulator.Policy):
        def after_screening(self, state, reach):
            state.metrics["audits"] = float(reach.employers.sum())

    results = decide({"mine": {"kind": "counting"}}, "audits>=8")
    assert recommended(results) == ["mine"]
    assert results.efficacy["holds"].tolist() == [False, True]  # 5 and 8 of 10 employers.
    assert "who comply is 0.5." in memo(results, "Where it fails")


@pytest.mark.slow
def test_the_defaults_from_the_command_line(tmp_path):
    flags = [*SMALL_FLAGS[:4], "--set", "rounds=1", "--draws", 4, "--workers", 1]
    done = hiresim("decide", "mitigations", *flags, "--out", tmp_path, "--no-report")
    assert done.exit_code == 0 and len(done.stdout.splitlines()) < 50
    results = simulator.load_results(tmp_path)
    assert "release" not in set(results.decision["arm"])
    rules = results.worlds.groupby("hypothesis")[["applicants.rule", "employers.rule"]].nunique()
    assert "current-models" in rules.index and rules.to_numpy().tolist() == [[2, 4]] * 4
    drawn = {"policies.rewrite.style_kept", "policies.steering.removes", "polish_share"}
    assert drawn <= set(results.worlds)
    assert len(json.loads((tmp_path / "manifest.json").read_text())["options"]["targets"]) == 4


def test_a_stored_folder_opens_with_its_memo_and_figure():
    results = simulator.load_results(SAMPLES / "decide")
    assert results.findings[0].startswith("Mandate cheap:")
    assert "4/4" in [text.get_text() for text in results.plot("decision").axes[0].texts]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": "top_writer_shar<=0.5"}, "top_writer_share"),
        ({"target": "impact_ratio>=0.8"}, "groups"),
        ({"target": "pass_rate>=0.8", "policy": "prompt"}, "no value in any"),
        ({"policy": "release"}, "nobody can mandate"),
        ({"world": "own-stile"}, "own-style"),
        ({"world": "own-style", "overrides": ["evidence.cross_model=1"]}, "as-given"),
        ({"rule": "imitat"}, "imitate"),
        ({"require": 80}, "80% as 0.8"),
        ({"polish": "0.5:0.2"}, "range"),
        ({"world": SAMPLES / "format-1" / "ties.csv"}, "hiresim calibrate"),
        ({"draws": 1}, "at least 2"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(InputError, match=message):
        simulator.decide(small({"rounds": 1}, "mitigations"), **{"draws": 2} | keywords)


@pytest.mark.parametrize("is_recommended", [True, False])
def test_a_doubt_about_the_gain_comes_before_the_policy(is_recommended):
    results = simulator.load_results(SAMPLES / "decide")
    decision = results.decision.sort_values("arm", key=lambda arms: arms == "baseline")
    results.tables["decision"] = decision.assign(recommended=is_recommended, fresh_low=0.0)
    said = results.findings[0]
    assert said.index("does not show") < said.index(said.values["arm"])
