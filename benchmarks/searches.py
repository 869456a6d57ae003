"""What `tipping` and `sweep --refine` save, against even grids that give the same answer."""

import time

import numpy as np

import simulator
from simulator.engine.execution import Runner
from simulator.studies.tipping.events import Event, play_trials
from simulator.studies.tipping.search import Search
from simulator.studies.tipping.spans import STRENGTH, Span
from simulator.studies.tipping.subjects import Subject

PRECISION = 0.03
SPACING = 0.05  # Of the even grid: a little less than the width of the interval that it must give.
SEEDS = (1, 2, 3)
# Small, with both sides revising faster than usual, so that it gets somewhere in 30 rounds.
MAP_MARKET = {
    "applicants.count": 600,
    "employers.count": 30,
    "rounds": 30,
    "applicants.revision_rate": 0.3,
    "employers.revision_rate": 0.15,
}
MAP = ["evidence.strength=0:2:20", "evidence.cross_model=0:1:20"]


def even_grid(scenario, span, event):
    """Add a replicate at every value until the same fit is as precise. Returns its Search."""
    values = np.arange(span.low, span.high + SPACING / 2, SPACING).round(6).tolist()
    search = Search(span.low, span.high, PRECISION, budget=0)
    subject = Subject(scenario, span, "baseline", event, search)
    with Runner() as runner:
        while not (search.values and any(map(search.is_precise, search.crossings()))):
            endings = play_trials(runner, event, subject.trials(values), "Even grid")
            for value, ending in zip(values, endings, strict=True):
                subject.record(value, ending)
    return search


def tipping_search():
    """The `lock-in` scenario's baseline over the default range. A majority takes one run each."""
    searched, gridded, thresholds = [], [], []
    for seed in SEEDS:
        results = simulator.tipping(
            "lock-in", None, "majority", "baseline", precision=PRECISION, seed=seed
        )
        row = results.threshold.iloc[0]
        other_numbers = simulator.load_scenario("lock-in", {"seed": seed + len(SEEDS)})
        span = Span(STRENGTH, float(row["range_low"]), float(row["range_high"]))
        grid = even_grid(other_numbers, span, Event("majority"))
        searched.append(row["replicates"])
        gridded.append(len(grid.values))
        thresholds.append((row["threshold"], grid.crossings()[0].estimate()[0]))
    ratios = np.divide(searched, gridded)
    ours, theirs = np.mean(thresholds, axis=0)
    yield (
        f"Runs of `tipping` over those of an even grid, to ±{PRECISION} in strength",
        (
            f"{sum(searched) / sum(gridded):.2f} ({ratios.min():.2f}-{ratios.max():.2f}); "
            f"{np.mean(searched):.0f} against {np.mean(gridded):.0f}; "
            f"thresholds {ours:.2f} and {theirs:.2f}"
        ),
    )


def refined_map():
    scenario = simulator.load_scenario("lock-in", MAP_MARKET)
    simulator.run(scenario, "baseline", replicates=1)  # Compiles the market.
    seconds, maps = [], []
    for refine in (True, False):
        start = time.perf_counter()
        maps.append(
            simulator.sweep(scenario, MAP, "baseline", verdict=True, refine=refine).verdicts
        )
        seconds.append(time.perf_counter() - start)
    refined, full = maps
    yield (
        "Time of a 20 by 20 verdict map with `--refine` over that of the full grid",
        (
            f"{seconds[0] / seconds[1]:.2f}; {seconds[0]:.0f} s against {seconds[1]:.0f} s; "
            f"{(refined['verdict'] == full['verdict']).mean():.1%} of cells agree; "
            f"{refined['simulated'].sum()} simulated, with "
            f"{refined['n'].sum() / full['n'].sum():.0%} of the replicates"
        ),
    )
