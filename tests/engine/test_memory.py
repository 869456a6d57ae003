import tracemalloc

import pytest

import simulator
from simulator import InputError
from simulator.engine import execution
from simulator.engine.jobs import Job, play
from tests.helpers import small


def market(applicants, models=3, **more):
    offer = {f"m{n}": 1 / models for n in range(models)}
    keys = {"applicants.count": applicants, "employers.count": max(10, applicants // 100)}
    keys |= {"applicants.writers": offer, "employers.judges": offer}
    return small(keys | {"models": {name: {"bias": 0.5} for name in offer}} | more)


def job(scenario, keep="final"):
    return Job("", scenario, "baseline", 0, keep)


@pytest.fixture
def sixteen_gigabytes(monkeypatch):
    monkeypatch.setattr(execution, "machine_bytes", lambda: 16e9)


def test_workers_are_cut_to_what_fits(sixteen_gigabytes):
    counts = [
        execution.affordable_workers([job(market(n))], 8) for n in (1000, 3_000_000, 9_000_000)
    ]
    assert counts[0] == 8 and 1 < counts[1] < 8 and counts[2] == 1


def test_models_count_and_so_do_the_tables(sixteen_gigabytes):
    with pytest.raises(InputError, match=r"needs about .* GB .* 16\.0 GB"):
        execution.affordable_workers([job(market(5_000_000, 400))], 1)
    long = market(100, 100, rounds=100_000)
    assert execution.affordable_workers([job(long)] * 20, 2) == 2
    with pytest.raises(InputError, match="rounds or replicates"):
        execution.affordable_workers([job(long, "all")] * 20, 2)


def test_a_run_that_cannot_fit_is_refused_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(execution, "machine_bytes", lambda: 1e9)
    monkeypatch.setattr("simulator.engine.jobs.play", lambda job: pytest.fail("it started"))
    with pytest.raises(InputError, match="GB of memory"):
        simulator.run(market(1_000_000), out=tmp_path / "out", workers=1)
    assert not (tmp_path / "out").exists()


def test_the_estimate_is_near_what_a_market_of_many_models_allocates():
    keys = {"rounds": 2, "applicants.revision_rate": 1}
    play(job(market(100, 100, **keys)))  # Compiling allocates too.
    scenario = market(10_000, 100, **keys)
    tracemalloc.start()
    try:
        play(job(scenario))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.5 < execution.market_bytes(scenario) / peak < 3
