"""`sweep --refine`."""

from itertools import product

import pytest

import simulator
from simulator.experiments.search import MapSearch
from tests.helpers import small

QUICK = {
    "rounds": 24,
    "applicants.count": 900,
    "applicants.intensity": 3,
    "employers.count": 20,
    "applicants.revision_rate": 0.4,
    "employers.revision_rate": 0.25,
}


def filled(shape, ordered, truth):
    asked = []

    def decide(places):
        asked.extend(places)
        return [truth(*place) for place in places]

    boundary = MapSearch(shape, ordered)
    while places := boundary.next_values():
        for place, answer in zip(places, decide(places), strict=True):
            boundary.record(place, answer)
    sources = boundary.inferred()
    assert sorted([*asked, *sources]) == list(product(*map(range, shape)))
    assert set(sources.values()) <= set(asked)
    return {place: truth(*source) for place, source in sources.items()}


@pytest.mark.parametrize(
    "truth",
    [
        lambda x, y: x + y > 17,
        lambda x, y: (x - 3) ** 2 + y**2 < 150,
        lambda x, y: (x > 6) + (x > 7),  # A stripe that the coarse grid does not touch.
    ],
)
def test_a_map_is_recovered_from_under_half_of_its_cells(truth):
    inferred = filled((20, 20), (True, True), truth)
    assert len(inferred) > 200
    assert all(found == truth(*place) for place, found in inferred.items())


def test_nothing_is_inferred_across_names():
    inferred = filled((9, 5), (True, False), lambda x, y: y == 1)
    assert len(inferred) == 30 and all(found == (y == 1) for (_, y), found in inferred.items())


@pytest.mark.slow
def test_a_refined_sweep_agrees_with_the_full_one_and_marks_what_it_inferred(tmp_path):
    market, vary = small(QUICK | {"replicates": 8}), "evidence.strength=0:3:9"
    full = simulator.sweep(market, vary, "baseline", verdict=True, workers=1).verdicts
    results = simulator.sweep(
        market, vary, "baseline", refine=True, out=tmp_path, report=False, workers=1
    )
    refined = results.verdicts
    assert {"plural", "lock-in"} <= set(full["verdict"]) and full["simulated"].all()
    assert (refined["verdict"] == full["verdict"]).sum() >= 8
    assert refined["n"].sum() < full["n"].sum() / 2
    inferred = refined[~refined["simulated"]]
    assert len(inferred) and inferred["reason"].str.startswith("Inferred").all()
    assert not set(inferred["evidence.strength"]) & set(results.sweep["evidence.strength"])
    assert len(results.plot("verdicts").axes[0].lines[0].get_xdata()) == len(inferred)
    assert simulator.load_results(tmp_path).findings == results.findings
