"""Every bundled scenario runs, and the numbers change only on purpose."""

import pandas as pd
import pytest

import simulator
from simulator.scenario.sources import bundled_names
from tests.helpers import ROOT

BASELINE = ROOT / "tests" / "baseline.csv"
SHOWN = ["top_writer_share", "human_penalty", "hire_quality", "shut_out"]


def shrunk(name):
    scenario = simulator.load_scenario(name)
    keys = {"applicants.count": 480, "employers.count": 24, "rounds": 12, "replicates": 2}
    keys |= {f"policies.{n}.start": p.start // 12 for n, p in scenario.policies.items()}
    return simulator.load_scenario(scenario, keys)


def digest(name):
    results = simulator.compare(shrunk(name))
    table = results.summary.pivot_table("mean", "arm", "metric", sort=False)[SHOWN]
    return results, table.reset_index().rename_axis(columns=None).assign(scenario=name)


@pytest.mark.parametrize("name", bundled_names())
def test_it_matches_the_baseline_and_draws_its_own_figures(name):
    results, found = digest(name)
    stored = pd.read_csv(BASELINE).query("scenario == @name").reset_index(drop=True)
    pd.testing.assert_frame_equal(found[stored.columns], stored, atol=1e-4, check_dtype=False)
    own = {"groups", "occupations", "monitoring", "redrafting", "over_rounds", "convergence"}
    for figure in own & set(results.figures):
        assert results.plot(figure).axes
    assert len(results.findings) >= len(found)


if __name__ == "__main__":  # To refresh the baseline: python -m tests.experiments.test_bundled
    table = pd.concat(digest(name)[1] for name in bundled_names())
    table[["scenario", "arm", *SHOWN]].to_csv(BASELINE, index=False, float_format="%.4f")
