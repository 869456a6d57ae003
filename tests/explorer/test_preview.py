"""The provisional figures, and what is kept of the work behind them."""

import pytest

import simulator
from simulator.engine.execution import Runner
from simulator.explorer import preview
from simulator.explorer.memory import finished_jobs, remembering
from simulator.market.metrics import LEADER
from simulator.reporting.style import drawn
from simulator.studies.compare import Compare
from tests.helpers import assert_same_tables, small

WORLDS = ["as-measured", "own-style"]
MARKET = {"worlds": WORLDS, "replicates": 12, "rounds": 4, "policies": {"p": {"kind": "prompt"}}}


class Click(Exception):
    pass


@pytest.fixture
def study(monkeypatch):
    monkeypatch.setattr(preview, "WORTH_A_PREVIEW", 1e-9)
    return Compare.given(scenario=small(MARKET, "overview"))


def test_previews_show_the_first_markets_of_the_full_run_and_add_no_work(study):
    runner, alone = Runner(1), Runner(1)
    cautions, charts = zip(*preview.previews(study, runner), strict=True)
    assert [text.split(".")[0] for text in cautions] == [
        f"Provisional: {count} of 12 replicates" for count in (2, 3, 6)
    ]
    assert ["policies are still to come" in text for text in cautions] == [True, False, False]
    results = study.results(runner)
    assert_same_tables(results.tables, Compare.given(scenario=study.scenario).results(alone).tables)
    assert runner.finished.keys() == alone.finished.keys()
    for panel, world in zip(drawn(charts[0].draw).axes, WORLDS, strict=True):
        rows = results.world(world).rounds.query("arm == 'baseline' and replicate == 1")
        assert panel.get_title("left") == world
        assert list(panel.lines[1].get_ydata()) == list(rows[LEADER])


def test_after_an_interruption_the_fullest_finished_preview_comes_at_once(study):
    def click_late(done, total, message):
        if len(runner.finished) > 3 * 2 * len(WORLDS):
            raise Click

    jobs = finished_jobs()
    with pytest.raises(Click), remembering(jobs, click_late) as runner:
        list(preview.previews(study, runner))
    assert jobs.items().keys() == runner.finished.keys()
    with remembering(jobs, lambda *_: pytest.fail("played again")) as runner:
        caution, _ = next(preview.previews(study, runner))
    assert "3 of 12" in caution


def test_a_quick_run_has_no_preview():
    assert not list(preview.previews(Compare.given(scenario=small()), Runner(1)))


def test_the_preview_of_a_long_run_says_that_it_goes_on(study):
    market = simulator.load_scenario(small(), {"long_run": True})
    caution, _ = next(preview.previews(Compare.given(scenario=market), Runner(1)))
    assert "first 12 rounds of a longer run" in caution
