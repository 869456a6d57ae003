"""Real panels beside the model's prediction."""

import numpy as np
import pytest

from simulator.experiments.paired_experiments import Panel
from simulator.judges.calibrate.replay import _agreement, _leads, _spread
from simulator.market.voting import Vote
from tests.helpers import hiresim, small
from tests.judges.calibrate import planted


def test_win_rates_and_agreement_count_ties_as_halves():
    scores = np.array([[[2.0, 1, 1], [3, 2, 1]]] * 3)  # Three judges alike, on two items.
    panel = Panel(small().model_table(), [1, 2, 3], Vote("median"))
    leads = _leads(panel, scores, np.arange(3))
    assert _spread(leads) == pytest.approx(np.std([1, 0.375, 0.125]))
    assert _agreement(leads, np.array([[0, 1, 0], [np.nan] * 3])) == 0.25


@pytest.mark.parametrize("cuts", [None, planted.FIVE_POINTS])
def test_the_model_predicts_panels_of_judges_that_follow_it(fit, cuts):
    found = fit(planted.scores(600, cuts=cuts).query("reading == 0").drop(columns="reading")).replay
    assert {"mean", "majority", "median", "borda", "veto", "recusal"} == set(found["vote"])
    assert found["predicted"].tolist() == pytest.approx(found["spread"].tolist(), rel=0.1)


def test_two_judges_have_no_replay_and_the_command_says_what_comes_next(tmp_path):
    planted.scores(30).query("judge != 'cy'").to_csv(tmp_path / "log.csv", index=False)
    folder = tmp_path / "my own"
    done = hiresim("calibrate", tmp_path / "log.csv", "--out", folder, "--no-report")
    assert done.stdout.rstrip().endswith(f'hiresim panels "{folder}"')
    assert not (folder / "replay.csv").exists()
