"""What `tipping` and `sweep --refine` save, against even grids that give the same answer.

Run as `python -m benchmarks.searches`. Each measure is a function that returns its figures, and a
generator that words them. `make bench` leaves out the map, whose full grid is slow.
"""

import time

import numpy as np

import simulator
from benchmarks.scenarios import short_lock_in
from simulator.engine.execution import Runner
from simulator.experiments.events import MAJORITY, Event, play_trials
from simulator.experiments.search import Search
from simulator.scenario.loading import STRENGTH
from simulator.studies.tipping.analysis import Span, Subject

PRECISION = 0.03
SPACING = 0.05  # Of the even grid: a little less than the width of the interval that it must give.
SEEDS = (1, 2, 3)
AMPLE = 200  # Replicates: a budget so large that only the precision ends a search.
# The full map plays 32,000 markets, so each is small and short. Both sides revise faster than
# usual, so that it gets somewhere. It keeps the scenario's 20 replicates.
MAP_MARKET = {
    "applicants.count": 600,
    "employers.count": 30,
    "rounds": 20,
    "applicants.revision_rate": 0.4,
    "employers.revision_rate": 0.2,
}


def even_grid(scenario, span):
    """Add a replicate at every value until the same fit is as precise. Returns its Search."""
    values = np.arange(span.low, span.high + SPACING / 2, SPACING).round(6).tolist()
    search, event = Search(span.low, span.high, PRECISION, budget=0), Event(MAJORITY)
    subject = Subject(scenario, span, "baseline", event, search)
    with Runner() as runner:
        while not (search.values and any(map(search.is_precise, search.crossings()))):
            endings = play_trials(runner, event, subject.trials(values), "Even grid")
            for value, ending in zip(values, endings, strict=True):
                subject.record(value, ending)
    return search


def search_against_grid(seeds=SEEDS, market=None):
    """For each seed: the runs that each needed, and the threshold that it found.

    Both look for a majority in the baseline of `lock-in`, over the command's default range.
    """
    rows = []
    for seed in seeds:
        scenario = short_lock_in((market or {}) | {"seed": seed})
        (found,) = simulator.tipping(
            scenario, None, MAJORITY, "baseline", precision=PRECISION, replicates=AMPLE, rules=False
        ).threshold.itertuples()
        other_numbers = simulator.load_scenario(scenario, {"seed": seed + max(seeds)})
        grid = even_grid(other_numbers, Span(STRENGTH, found.range_low, found.range_high))
        rows.append(
            (found.replicates, len(grid.values), found.threshold, grid.crossings()[0].estimate()[0])
        )
    names = "runs", "grid_runs", "threshold", "grid_threshold"
    return dict(zip(names, np.transpose(rows), strict=True))


def refined_against_full(side=20, market=MAP_MARKET):
    """A verdict map over strength and cross_model, with `--refine` and without."""
    scenario = short_lock_in(market)
    vary = [f"{STRENGTH}=0:2:{side}", f"evidence.cross_model=0:1:{side}"]
    simulator.run(scenario, "baseline", replicates=1)  # Compiles the market.
    seconds, maps = [], []
    for refine in (True, False):
        start = time.perf_counter()
        maps.append(simulator.sweep(scenario, vary, "baseline", verdict=True, refine=refine))
        seconds.append(time.perf_counter() - start)
    refined, full = (results.verdicts for results in maps)
    return {
        "seconds": seconds[0],
        "full_seconds": seconds[1],
        "agreeing": (refined["verdict"] == full["verdict"]).mean(),
        "simulated": refined["simulated"].mean(),
    }


def tipping_search(**size):
    found = search_against_grid(**size)
    runs, grid_runs = found["runs"], found["grid_runs"]
    ratios = runs / grid_runs
    yield (
        f"Runs of `tipping` over those of an even grid, to ±{PRECISION} in strength",
        (
            f"{runs.sum() / grid_runs.sum():.2f} ({ratios.min():.2f}-{ratios.max():.2f}); "
            f"{runs.mean():.0f} against {grid_runs.mean():.0f}; "
            f"thresholds {found['threshold'].mean():.2f} and {found['grid_threshold'].mean():.2f}"
        ),
    )


def refined_map(side=20, market=MAP_MARKET):
    found = refined_against_full(side, market)
    seconds, full_seconds = found["seconds"], found["full_seconds"]
    yield (
        f"Time of a {side} by {side} verdict map with `--refine` over that of the full grid",
        (
            f"{seconds / full_seconds:.2f}; {seconds:.0f} s against {full_seconds:.0f} s; "
            f"{found['agreeing']:.1%} of cells agree; {found['simulated']:.0%} were simulated"
        ),
    )


if __name__ == "__main__":
    for measure in (tipping_search, refined_map):
        for label, result in measure():
            print(f"{label}: {result}", flush=True)
