"""The provisional figures, and what is kept of the work behind them."""

import pytest

import simulator
from simulator.engine.execution import Runner
from simulator.explorer import preview
from simulator.explorer.results_view import finished_jobs, remembering
from simulator.market.metrics import LEADER
from simulator.reporting.style import drawn
from simulator.scenario.draws import place_in_range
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


def test_previews_show_markets_of_the_full_run_and_add_no_work(study):
    runner, alone = Runner(1), Runner(1)
    assert preview.markets_left(study, runner) == 2 * 2 * 12
    cautions, charts = zip(*preview.previews(study, runner), strict=True)
    assert [text.split(",")[0] for text in cautions] == [
        f"Provisional: {count} of 12 replicates" for count in (1, 3, 3, 9)
    ]
    assert [chart.draw.args[0]["arm"].nunique() for chart in charts] == [1, 1, 2, 2]
    results = study.results(runner)
    assert_same_tables(results.tables, Compare.given(scenario=study.scenario).results(alone).tables)
    assert runner.finished.keys() == alone.finished.keys()
    for panel, world in zip(drawn(charts[0].draw).axes, WORLDS, strict=True):
        rows = results.world(world).rounds.query("arm == 'baseline'")
        markets = [list(own[LEADER]) for _, own in rows.groupby("replicate")]
        assert panel.get_title("left") == world
        assert all(list(line.get_ydata()) in markets for line in panel.lines[:1])


def test_after_an_interruption_the_fullest_finished_preview_comes_at_once(study):
    def click_late(done, total, message):
        if len(runner.finished) > 3 * 2 * len(WORLDS):
            raise Click

    jobs = finished_jobs()
    with pytest.raises(Click), remembering(jobs, click_late) as runner:
        list(preview.previews(study, runner))
    assert jobs.items().keys() == runner.finished.keys()
    with remembering(jobs, lambda *_: pytest.fail("played again")) as runner:
        caution, chart = next(preview.previews(study, runner))
    assert "3 of 12" in caution and chart.draw.args[0]["arm"].nunique() == 2


def test_the_second_preview_has_a_low_draw_and_a_high_one(study):
    market = simulator.load_scenario(study.market, {"uncertain": ["applicants.intensity"]})
    runner = Runner(1)
    previews = preview.previews(study := Compare.given(scenario=market), runner)
    next(previews), next(previews)
    jobs = study.parts["own-style"].arm_runs()[0].jobs()
    played = [job.replicate for job in jobs if job.key in runner.finished]
    places = [place_in_range("applicants.intensity", market.seed, n, 12) for n in played]
    low, _, high = sorted(places)
    assert low < 1 / 3 and high > 2 / 3


def test_a_quick_run_has_no_preview():
    assert not list(preview.previews(Compare.given(scenario=small()), Runner(1)))


def test_the_preview_of_a_long_run_says_that_it_goes_on(study):
    market = simulator.load_scenario(small(), {"long_run": True})
    caution, _ = next(preview.previews(Compare.given(scenario=market), Runner(1)))
    assert "first 12 rounds" in caution
