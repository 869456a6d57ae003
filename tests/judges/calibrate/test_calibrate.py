import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simulator
from simulator import InputError
from simulator.experiments.designs import plausible_draws, unknowns
from simulator.experiments.vary import parse_vary
from simulator.judges.audit.simulated import judgement_log
from simulator.market.streams import Streams
from simulator.scenario.lifts import lift_table
from tests.helpers import SMALL, assert_same_tables, hiresim, row

MODELS = {
    "ada": {"writer_effect": 1.0, "self_effect": 0.8},
    "bo": {"writer_effect": 0.4},
    "cy": {"writer_effect": -0.3, "self_effect": -0.5},
    "critic": {},
}
TRUTH = {("writer", name): MODELS[name]["writer_effect"] for name in ("ada", "bo", "cy")}
TRUTH |= {("self", "ada"): 0.8, ("self", "bo"): 0, ("self", "cy"): -0.5}
TRUTH |= {("first", "ada"): 0, ("first", "bo"): 0.6, ("first", "cy"): 0, ("first", "critic"): -0.3}
TABLE = simulator.load_scenario(
    "as-measured", {"models": MODELS, "evidence.unmeasured_taste": 0}
).model_table()


def planted(items=150, seed=1, writers=("human", "ada", "bo", "cy")):
    first = {TABLE.index(name): value for (term, name), value in TRUTH.items() if term == "first"}
    return judgement_log(
        TABLE,
        list(TABLE.indexes(MODELS)),
        list(TABLE.indexes(writers)),
        Streams(seed),
        items,
        first,
    )


def test_planted_effects_and_the_errors_correlation_are_recovered(fit):
    results = fit(planted(3000))
    found = results.effects.set_index(["term", "name"])["estimate"].drop(("writer", "human"))
    assert found.to_dict() == pytest.approx(TRUTH, abs=0.1)  # The critic has no self term.
    assert results.correlations.iloc[-1]["correlation"] == pytest.approx(0.653, abs=0.03)
    unclear = results.effects.set_index(["term", "name"]).loc["self", "bo"]
    assert unclear["low"] < 0 < unclear["high"]
    assert results.misfit["p_value"].item() > 0.05 and "No author is named" not in str(results)


@pytest.mark.slow
def test_about_95_percent_of_intervals_cover_the_truth(fit):
    covered, correlations = [], []
    for seed in range(40):
        results = fit(planted(100, seed))
        effects = results.effects.set_index(["term", "name"])
        covered += [
            effects.loc[key, "low"] < value < effects.loc[key, "high"]
            for key, value in TRUTH.items()
        ]
        correlations += list(
            (results.correlations["low"] < 0.653) & (results.correlations["high"] > 0.653)
        )
    assert np.mean(covered) == pytest.approx(0.95, abs=0.035)
    assert np.mean(correlations) == pytest.approx(0.95, abs=0.06)


def test_copies_of_an_item_add_no_certainty(fit):
    once, thrice = fit(planted()), fit(pd.concat([planted()] * 3))
    assert thrice.effects["se"].dropna().to_numpy() == pytest.approx(once.effects["se"].dropna())
    assert (thrice.pairs["n"] == 3 * once.pairs["n"]).all()


def test_a_judge_with_a_taste_of_its_own_shows_as_misfit(fit):
    log = planted(600)
    log.loc[(log["judge"] == "critic") & (log["model_a"] == "cy"), "winner"] = "a"
    results = fit(log)
    assert results.misfit["p_value"].item() < 0.05 and "critic picks cy" in str(results)


def by_name(log):
    return log.assign(winner=np.where(log["winner"] == "a", log["model_a"], log["model_b"]))


def sorted_with_order(log):
    swap = log["model_a"] > log["model_b"]
    sides = {
        "model_a": log["model_a"].where(~swap, log["model_b"]),
        "model_b": log["model_b"].where(~swap, log["model_a"]),
    }
    return by_name(log).assign(shown_first=log["model_a"], **sides)


@pytest.mark.parametrize(
    ("respell", "options"),
    [
        (lambda log: log.replace({"winner": {"a": 1.0, "b": 2.0}}), {}),
        (lambda log: log.replace({"winner": {"a": "Model_A", "b": " model_b"}}), {}),
        (lambda log: by_name(log).assign(winner=lambda log: log["winner"].str.upper()), {}),
        (lambda log: log.replace({"winner": {"a": 0, "b": 1}}), {"winners": {"0": "a", "1": "b"}}),
        (lambda log: log.rename(columns={"judge": "who"}), {"columns": {"judge": "who"}}),
        (lambda log: log.sample(frac=1, random_state=0), {}),
        (sorted_with_order, {}),
    ],
)
def test_spellings_of_one_log(fit, respell, options):
    log = planted(30).astype(object)
    clean, other = fit(log), fit(respell(log), **options)
    for name, table in clean.tables.items():
        pd.testing.assert_frame_equal(other.tables[name], table)


def test_ties_are_halves(fit):
    log = pd.DataFrame(
        {"judge": "j", "a": "j", "b": "human", "winner": ["a", "a", "tie", "3", "b"]}
    )
    results = fit(log, shuffled=True)
    assert results.pairs[["n", "bias"]].iloc[0].tolist() == pytest.approx([5, 0.2])
    assert results.win_rates["rate"].tolist() == pytest.approx([0.4, 0.6])


@pytest.mark.parametrize(
    ("cell", "value", "words"),
    [
        ("winner", "0", "row 4.*ambiguous"),
        ("winner", "nobody", "row 4: winner is 'nobody'"),
        ("winner", "-1", "row 4"),
        ("judge", "", "row 4: judge"),
    ],
)
def test_no_row_is_dropped_in_silence(fit, cell, value, words):
    log = planted(10)
    log.loc[2, cell] = value
    with pytest.raises(InputError, match=rf"log\.csv: {words}"):
        fit(log)


COUNTS = pd.DataFrame({"judge": list("xxyy"), "opponent": ["human", "y", "human", "x"], "n": 500})


def test_counts_cannot_identify_position_and_are_matched_exactly_when_saturated(fit):
    results = fit(COUNTS.assign(own_wins=[450, 300, 400, 280]))
    position = results.effects.query("term == 'first'")
    assert position["estimate"].isna().all() and set(position["flag"]) == {"not identified"}
    total = results.effects.query("name == 'x'")["estimate"].sum()
    assert total == pytest.approx(2**0.5 * stats.norm.ppf(0.9))
    assert "cannot show the position effect" in str(results)


def test_a_judge_that_always_wins_gets_a_finite_flagged_estimate(fit):
    log = by_name(planted())
    log.loc[
        (log["judge"] == "ada") & ((log["model_a"] == "ada") | (log["model_b"] == "ada")), "winner"
    ] = "ada"
    effects = fit(log).effects
    found = row(effects, flag="one-sided")
    assert (found["term"], found["name"]) == ("self", "ada") and 2 < found["estimate"] < found[
        "high"
    ] < 9
    assert row(effects, term="writer", name="bo")["estimate"] == pytest.approx(0.4, abs=0.25)


def test_what_the_design_confounds_gets_no_number_but_the_market_keeps_their_sum(fit, tmp_path):
    results = fit(COUNTS[::2].assign(own_wins=450), out=tmp_path / "out")
    assert results.effects.query("name != 'human'")["estimate"].isna().all()
    scenario = simulator.load_scenario(tmp_path / "out" / "scenario.toml")
    table = scenario.model_table()
    assert table.unknown[1, 2] and table.unknown[2, 1] and not table.unknown[1, 1]
    assert table.lift[1, 1] == pytest.approx(0.239 * 2**0.5 * stats.norm.ppf(0.9), abs=1e-5)


def test_the_written_scenario_runs_on_the_fitted_lifts(tmp_path):
    planted().to_csv(tmp_path / "log.csv", index=False)
    assert (
        hiresim(
            "calibrate", tmp_path / "log.csv", "--no-report", "--out", tmp_path / "out"
        ).exit_code
        == 0
    )
    fitted = simulator.load_results(tmp_path / "out").lifts
    scenario = simulator.load_scenario(tmp_path / "out" / "scenario.toml", SMALL)
    lifts = simulator.compare(scenario, workers=1).lifts
    for judge in ("ada", "critic"):
        expected = row(fitted, judge=judge, writer="ada")["lift"]
        assert row(lifts, judge=judge, writer="ada")["lift"] == pytest.approx(expected, abs=1e-5)
    assert "critic" not in scenario.applicants.writers and scenario.evidence.cross_model == 1
    sampled = {p.key: p for p in unknowns(scenario, ["baseline"], [])}
    assert (
        sampled["models.ada.measured_lifts.ada"].se
        and sampled["models.ada.validity"].status == "assumed"
    )


def test_the_reference_changes_the_display_and_never_a_market(fit, tmp_path):
    log, markets, shown = planted(writers=("ada", "bo", "cy")), [], []
    assert fit(log).files == fit(log, reference="cy").files
    for reference in ("ada", "CY"):
        shown.append(
            row(
                fit(log, reference=reference, out=tmp_path / reference).effects,
                term="writer",
                name="bo",
            )
        )
        keys = SMALL | {"evidence.cross_model": 0.5}
        markets.append(simulator.compare(tmp_path / reference / "scenario.toml", overrides=keys))
    assert shown[0]["estimate"] < 0 < shown[1]["estimate"]
    assert_same_tables(markets[0].tables, markets[1].tables)
    assert markets[0].rounds[["human_share", "human_penalty"]].isna().all(axis=None)
    assert markets[0].lifts.groupby("judge")["lift"].mean().abs().max() < 1e-12


def test_rows_with_a_count_weigh_as_that_many(fit):
    log = planted().drop(columns="item")
    counted = log.value_counts().rename("count").reset_index()
    pd.testing.assert_frame_equal(fit(counted).effects, fit(log).effects)


def test_explaining_one_number_does_not_leave_the_other_to_mean_the_same(fit):
    log = planted(10).astype(object).replace({"winner": {"a": 0, "b": 1}})
    with pytest.raises(InputError, match="winner is '1'"):
        fit(log, winners={"0": "a"})


def test_a_lift_is_as_certain_as_the_log_makes_it(fit, tmp_path):
    # Here x's own lift rests on 450 wins in 500 alone, however unsure its two parts are.
    fit(COUNTS.assign(own_wins=[450, 300, 400, 280]), out=tmp_path / "out")
    scenario = simulator.load_scenario(tmp_path / "out" / "scenario.toml")
    own = row(lift_table(scenario, ["baseline"]), judge="x", writer="x")
    se = 2**0.5 * (0.9 * 0.1 / 500) ** 0.5 / stats.norm.pdf(stats.norm.ppf(0.9))
    assert own["high"] - own["lift"] == pytest.approx(1.96 * 0.239 * se, rel=0.002)

    keys = parse_vary(["models.x.measured_lifts.x", "models.x.measured_lifts.y"], scenario)
    parts = unknowns(scenario, ["baseline"], keys)
    errors = stats.norm.ppf(plausible_draws(scenario, parts, 20_000)[:, :2]) * [p.se for p in parts]
    over_y = 2**0.5 * (0.6 * 0.4 / 500) ** 0.5 / stats.norm.pdf(stats.norm.ppf(0.6))
    assert np.diff(errors).std() == pytest.approx(over_y, rel=0.02)


def test_rows_without_a_verdict_are_skipped_on_request_and_counted(fit):
    log = planted(10)
    failed = log.assign(winner=["Error", "", *log["winner"][2:]])
    with pytest.raises(InputError, match=r"row 3: .*--winner =skip"):
        fit(failed, winners={"error": "skip"})
    results = fit(failed, winners={"error": "skip", "": "skip"})
    assert_same_tables(results.tables, fit(log[2:]).tables)
    assert "2 of 240 rows, the first being row 2" in str(results)


@pytest.mark.parametrize(
    ("words", "winners"),
    [(["Left", "Right"], {}), (["first", "second"], {}), ("ab", {"a": "first", "b": "second"})],
)
def test_a_winner_named_by_its_place_follows_the_display_order(fit, words, winners):
    log = planted(30)
    placed = sorted_with_order(log).assign(winner=np.where(log["winner"] == "a", *words))
    pd.testing.assert_frame_equal(fit(placed, winners=winners).effects, fit(log).effects)


def test_a_column_that_may_hold_the_items_is_asked_about_where_it_matters(fit):
    log = planted(12)
    for heading in ("Résumé", "pair_id", "ID"):
        assert fit(log.rename(columns={"item": heading})).misfit["items"][0] == 12
    unknown = pd.concat([log] * 4).rename(columns={"item": "dossier"})
    for ungrouped in (unknown, unknown.assign(id=range(len(unknown)))):
        with pytest.raises(InputError, match="add --column item=dossier"):
            fit(ungrouped, a_first=True)
    named = fit(unknown, columns={"item": "dossier"}, a_first=True).effects
    assert named["se"].dropna().to_numpy() == pytest.approx(fit(log).effects["se"].dropna())
    assert fit(unknown, columns={"item": ""}, a_first=True).misfit["items"][0] == 0
    batches = np.random.default_rng(1).integers(30, size=len(log))
    assert "taken as independent" in str(fit(log.drop(columns="item").assign(batch=batches)))


def test_files_with_and_without_items_are_not_pooled_in_silence(tmp_path):
    paths = [tmp_path / "with.csv", tmp_path / "without.csv"]
    planted(12).to_csv(paths[0], index=False)
    planted(12, 2).drop(columns="item").to_csv(paths[1], index=False)
    with pytest.raises(InputError, match=r"but not without\.csv.*--column item= "):
        simulator.calibrate(paths, report=False)
    pooled = simulator.calibrate(paths, columns={"item": ""}, report=False)
    assert pooled.misfit["judgements"][0] == 2 * len(planted(12))


@pytest.mark.slow
def test_intervals_from_a_few_repeated_items_still_cover(fit):
    covered = []
    for seed in range(12):
        effects = fit(pd.concat([planted(6, seed)] * 5), a_first=True).effects
        effects = effects.set_index(["term", "name"])
        covered += [effects["low"][k] < value < effects["high"][k] for k, value in TRUTH.items()]
    assert np.mean(covered) > 0.9


def test_a_judge_that_always_ties_prefers_no_position(fit):
    log = planted(30)
    log.loc[log["judge"] == "critic", "winner"] = "tie"
    results = fit(log.query("judge == 'critic'"))
    first = row(results.effects, term="first")
    assert first["low"] < -0.1 < 0.1 < first["high"] and "critic is a tie" in str(results)


def test_no_writer_is_called_best_while_one_is_unknown(fit):
    results = fit(planted().query("judge == 'bo'"))
    assert "Judges like" not in str(results) and set(results.pairs["judge"]) == {"bo"}


def test_a_winner_that_could_be_a_place_gets_the_flags_that_say_so(fit):
    log = planted(10)
    placed = sorted_with_order(log).assign(winner=np.where(log["winner"] == "a", 1, 2))
    with pytest.raises(InputError, match="add --winner 1=first --winner 2=second"):
        fit(placed)
    found = fit(placed, winners={"1": "first", "2": "second"})
    pd.testing.assert_frame_equal(found.effects, fit(log).effects)
    with pytest.raises(InputError, match="order is unknown"):
        fit(log.replace({"winner": {"a": "first", "b": "second"}}), shuffled=True)
