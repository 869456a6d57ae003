"""Whether `tipping` is right: python -m benchmarks.thresholds [coverage] [grid]

`coverage` runs the search on curves whose crossings are known. `grid` compares the command with
a brute-force grid of the `lock-in` scenario, which shares none of its search, events or fit.
"""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_expit

import simulator
from benchmarks.scenarios import short_lock_in
from simulator.experiments.intervals import wilson
from simulator.experiments.search import Search
from simulator.experiments.summary import NO_MAJORITY
from simulator.experiments.verdicts import contenders, started_on
from simulator.scenario.loading import STRENGTH
from simulator.studies.tipping import BUDGET
from simulator.studies.tipping.analysis import Span

SEARCHES = 300
SPAN, REPLICATES = Span(STRENGTH, 0.0, 2.6), 20  # Those of `hiresim tipping lock-in`.
# The chance at a distance from a random place, and the distances at which it is one half.
CURVES = {
    "Steep (logistic, scale 0.02)": (lambda x: expit(x / 0.02), [0]),
    "Moderate (scale 0.06)": (lambda x: expit(x / 0.06), [0]),
    "Shallow (scale 0.2)": (lambda x: expit(x / 0.2), [0]),
    "Lopsided (Gompertz)": (lambda x: 1 - 0.5 ** np.exp(x / 0.1), [0]),
    "Levels off at 80%": (lambda x: 0.8 * expit(x / 0.06 + np.log(5 / 3)), [0]),
    "Rises, then falls 0.8 later": (lambda x: expit(min(x, 0.8 - x) / 0.06), [0, 0.8]),
    "Flat at 10%": (lambda x: 0.1, []),
    "Flat at 30%": (lambda x: 0.3, []),
}
GRID_REPLICATES, GRID_SEED = 30, 2  # The search keeps the scenario's seed, 1.
GRIDS = {"majority": "0.3:0.6:7", "lock-in": "0.3:0.6:5"}


def searched(chance, place, generator):
    search = Search(SPAN.low, SPAN.high, SPAN.usual_precision(), BUDGET * REPLICATES)
    while values := search.next_values():
        for value in values:
            search.record(value, generator.random() < chance(value - place))
    return search


def percent(hits):
    if not hits:
        return ""
    share, low, high = wilson(sum(hits), len(hits))
    return f"{100 * share:.1f}% [{100 * low:.0f}, {100 * high:.0f}]"


def coverage(searches=SEARCHES):
    print("| Curve | Right number of crossings | Intervals that cover | Mean replicates |")
    print("| --- | --- | --- | --- |")
    for name, (chance, truths) in CURVES.items():
        generator, counted, covered, spent = np.random.default_rng(0), [], [], []
        for place in generator.uniform(0.4, 1.4, searches):
            search = searched(chance, place, generator)
            found = [crossing.estimate() for crossing in search.crossings()]
            counted.append(len(found) == len(truths))
            # A crossing that was not found counts as not covered.
            covered += [any(low <= place + x <= high for _, low, high in found) for x in truths]
            spent.append(len(search.values))
        cells = name, percent(counted), percent(covered), f"{np.mean(spent):.0f}"
        print(f"| {' | '.join(cells)} |", flush=True)


def winners(scenario, values):
    """The model with a majority, by strength and replicate."""
    swept = simulator.sweep(
        scenario, f"{STRENGTH}={values}", "baseline", seed=GRID_SEED, replicates=GRID_REPLICATES
    )
    return swept.replicates.set_index([STRENGTH, "replicate"])["winner"]


def on_grid(scenario, event):
    """Whether the event happened, by strength and replicate."""
    if event == "majority":
        return winners(scenario, GRIDS[event]) != NO_MAJORITY
    holds, through_bias = {}, {}
    for model in contenders(scenario):
        started = started_on(scenario, model)
        control_loses = (winners(started, "0") != model).droplevel(STRENGTH)
        holds[model] = winners(started, GRIDS[event]) == model
        through_bias[model] = holds[model].mul(control_loses)
    return (pd.DataFrame(holds).sum(axis=1) >= 2) & pd.DataFrame(through_bias).any(axis=1)


def logistic_fit(happened):
    """The threshold and scale of a plain logistic curve, by maximum likelihood."""
    values, signs = (
        happened.index.get_level_values(STRENGTH).to_numpy(),
        2 * happened.to_numpy() - 1,
    )
    fit = minimize(
        lambda p: -log_expit(signs * (values - p[0]) / np.exp(p[1])).sum(), [values.mean(), -3.0]
    )
    return fit.x[0], np.exp(fit.x[1])


def bootstrap_interval(happened):
    """Replicates are drawn whole, since a sweep gives each the same numbers at every value."""
    wide, generator = happened.unstack("replicate"), np.random.default_rng(0)
    draws = generator.integers(wide.shape[1], size=(400, wide.shape[1]))
    samples = (wide.iloc[:, draw].set_axis(wide.columns, axis=1).stack() for draw in draws)
    return np.quantile([logistic_fit(sample)[0] for sample in samples], [0.025, 0.975])


def grid(overrides=None):
    scenario = short_lock_in(overrides)
    print("| Event | `tipping` | Grid | Scale | Replicates with the event, by strength |")
    print("| --- | --- | --- | --- | --- |")
    for event in GRIDS:
        results = simulator.tipping(scenario, None, event, "baseline", rules=False)
        found, happened = results.threshold.iloc[0], on_grid(scenario, event)
        (threshold, scale), (low, high) = logistic_fit(happened), bootstrap_interval(happened)
        counts = happened.groupby(STRENGTH).sum()
        cells = (
            event,
            f"{found['threshold']:.2f} [{found['low']:.2f}, {found['high']:.2f}]",
            f"{threshold:.2f} [{low:.2f}, {high:.2f}]",
            f"{scale:.2f}",
            ", ".join(f"{value:g}: {count}" for value, count in counts.items()),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["coverage", "grid"]:
        {"coverage": coverage, "grid": grid}[name]()
