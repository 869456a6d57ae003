import numpy as np
import pandas as pd
import pytest

from simulator.engine.recording import WATCHED, late_change
from simulator.experiments.playing import settling
from simulator.experiments.summary import final_values, summarise
from simulator.studies.compare.analysis import policy_effects
from tests.helpers import small

ROUNDS, REPLICATES = 200, 6
SIX = {"replicates": REPLICATES}


def rising(to, at, start=0.3):
    """A leading share that jumps in round `at`, a round later in each replicate."""
    return lambda replicate: np.where(np.arange(ROUNDS) >= at + replicate, to, start)


def effect_of(path, baseline=rising(0.98, 20)):  # noqa: B008
    scenario = small({"rounds": ROUNDS, "employers.revision_rate": 0.2})
    noise = np.random.default_rng(0)
    rounds = pd.concat(
        pd.DataFrame({"arm": arm, "replicate": n, "round": range(ROUNDS)}).assign(
            top_model_share=shares(n) + noise.normal(0, 0.002, ROUNDS),
            top_writer_share=lambda rows: rows["top_model_share"],
        )
        for arm, shares in {"baseline": baseline, "prompt": path}.items()
        for n in range(REPLICATES)
    ).reset_index(drop=True)
    changes = [
        (*key, True, *late_change(own.reindex(columns=WATCHED).to_numpy()))
        for key, own in rounds.groupby(["arm", "replicate"])
    ]
    trends = pd.DataFrame(changes, columns=["arm", "replicate", "long_enough", *WATCHED])
    tables = {"rounds": rounds.assign(effective_models=3.0), "settling": settling(trends, ["arm"])}
    tables["summary"] = summarise(final_values(tables, ["arm"]), ["arm"])
    tables["control"] = tables["summary"].query("arm == 'baseline'")
    return policy_effects(tables, scenario).iloc[0]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (rising(0.4, 20), "prevents"),
        (rising(0.7, 20), "reduces"),
        (rising(0.93, 20), "reduces"),
        (rising(0.95, 80), "only delays"),
        (rising(0.98, 20), "does not affect"),
        (lambda n: np.linspace(0.3, 0.7, ROUNDS), "too early to say"),
        (lambda n: np.linspace(0.1, 0.4, ROUNDS), "too early to say"),
        (lambda n: rising(0.98 if n % 3 else 0.4, 20)(n), "unclear"),
    ],
)
def test_effects(path, expected):
    assert effect_of(path)["effect"] == expected


def test_an_open_market_has_nothing_to_prevent_or_delay():
    found = effect_of(rising(0.3, 20), baseline=rising(0.4, 20))
    assert found["effect"] == "reduces" and np.isnan(found["delay"])
    assert effect_of(rising(0.9, 20), baseline=rising(0.4, 20))["effect"] == "increases"


def test_the_delay_is_paired_by_replicate():
    found = effect_of(lambda n: rising(0.95, 70 + 4 * n)(n))
    margin = 2.570582 * np.std(4 * np.arange(REPLICATES), ddof=1) / np.sqrt(REPLICATES)
    expected = [60, 60 - margin, 60 + margin]
    assert list(found[["delay", "delay_low", "delay_high"]]) == pytest.approx(expected)


def test_a_replicate_that_never_gets_there_makes_the_delay_a_lower_bound():
    found = effect_of(lambda n: rising(0.95 if n else 0.75, 80)(n))
    assert found["not_reached"] == 1 and found["delay"] == (5 * 60 + ROUNDS - 20) / 6


def test_a_doubtful_rise_holds_back_the_verdict():
    def path(n):
        return rising(0.72 if n < 2 else 0.6, 150, start=0.6)(0)

    assert effect_of(path)["effect"] == "too early to say"
