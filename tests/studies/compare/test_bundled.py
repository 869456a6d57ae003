import pytest

from simulator.market.metrics import metric_named
from simulator.scenario.loading import bundled_names
from tests.test_recorded import results_of


@pytest.mark.parametrize("name", bundled_names())
def test_every_bundled_scenario_draws_its_own_figures(name):
    results = results_of(name)
    own = {"groups", "occupations", "monitoring", "winners", "convergence"}
    for figure in (own | {"retraining"}) & set(results.figures):
        assert results.plot(figure).axes
    for table in results.tables.values():  # Otherwise a share would be shown as a bare fraction.
        assert all(metric_named(name).meaning for name in table.get("metric", ()))
    said = "\n".join([*results.findings, results.to_markdown()])
    assert all(arm in said for arm in results.options["arms"][1:])
