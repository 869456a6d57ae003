"""`sensitivity`: which unknown decides the outcome, and how often each policy helps."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError, import_extra, match_name
from simulator.engine.execution import Experiment, Run, Runner, check_size
from simulator.engine.outcome import Tables
from simulator.experiments.impact import GROUPS_COMPARED
from simulator.experiments.intervals import wilson
from simulator.experiments.playing import play
from simulator.experiments.sampling import plausible_draws, sampled_market, unknowns, value_at
from simulator.experiments.summary import final_values
from simulator.market.metrics import LEADER, METRICS, STANDARD_METRICS
from simulator.scenario.loading import choose_arms
from simulator.scenario.parameters import parameters
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.cautions import cautions

CHANCE = "(chance)"  # A factor that changes only the random numbers: the noise to compare with.
SAMPLES = {"morris": 20, "sobol": 64}
JUDGED = (LEADER, "displaced", "hire_quality", "shut_out", "impact_ratio")
LEVELS = 4
SEEDS = 1_000_000  # Replicate numbers set aside for each block of the design.


def plan(
    scenario: Scenario,
    arms: Iterable[str] | None = None,
    method: str = "morris",
    samples: int | None = None,
    markets: int = 100,
    metric: str = LEADER,
    vary: Sequence[str] = (),
    replicates: int = 1,
    held: Sequence[str] = (),
) -> Experiment:
    """Unknowns are ranked for the baseline, and for the effect of any arm that is named.

    The `held` keys stay as the user stated them.
    """
    wanted = arms
    if metric in METRICS and metric not in STANDARD_METRICS:
        raise InputError(
            f"--metric {metric}: the ranking needs a metric that the baseline has in every round. "
            "To see how one key moves this one, use sweep."
        )
    method, metric = (
        match_name(method, SAMPLES, "method"),
        match_name(metric, STANDARD_METRICS, "metric"),
    )
    samples = SAMPLES[method] if samples is None else samples
    if samples < 2 or markets < 1:
        raise InputError("--samples must be 2 or more, and --markets 1 or more.")
    import_extra("SALib", "sensitivity")
    arms = choose_arms(scenario, wanted)
    ranked = [BASELINE] if wanted is None else arms
    factors, everything = (
        unknowns(scenario, its, vary, held) for its in (arms if vary else ranked, arms)
    )
    of_policies = {p.key for p in parameters(scenario, arms)} - {
        p.key for p in parameters(scenario, [BASELINE])
    }
    if any(p.key in of_policies or p.key.startswith("policies.") for p in factors if vary):
        ranked = arms  # Such a key cannot move the baseline.
    check_size((samples * (len(factors) + 3) * len(ranked) + markets * len(arms)) * replicates)
    names = [*(factor.key for factor in factors), CHANCE]
    problem = {"num_vars": len(names), "names": names, "bounds": [[0, 1]] * len(names)}
    design = _design(method, problem, samples, scenario.seed)
    draws = plausible_draws(scenario, everything, markets)

    runs, sampled = [], []
    block = len(design) // samples
    for part, its_arms, its_factors, rows in (
        ("design", ranked, factors, design),
        ("market", arms if len(arms) > 1 else [], everything, draws),
    ):
        for point, row in enumerate(rows if its_arms else []):
            values = {p.key: value_at(p, unit) for p, unit in zip(its_factors, row, strict=False)}
            variant = sampled_market(scenario, its_factors, values)
            luck = (point // block if part == "design" else samples + point) * SEEDS
            first = (luck + int(row[-1] * (SEEDS - 1))) * replicates
            its = range(first, first + replicates)
            labels = {"part": part, "point": point}
            runs += [Run({**labels, "arm": arm}, variant, arm, "final", its) for arm in its_arms]
            sampled.append({**labels, **values})

    def make_tables(runner: Runner) -> Tables:
        played = play(runner, runs, by=["part", "arm"], together=["part"])
        keys = ["part", "point", "arm"]
        finals = final_values(played.tables, keys).drop(columns=GROUPS_COMPARED, errors="ignore")
        means = finals.drop(columns="replicate").groupby(keys, sort=False).mean()
        outcomes = means.loc["design", metric].unstack("arm")
        if outcomes.isna().any(axis=None):
            raise InputError(f"--metric {metric}: it is undefined in some markets. Rank another.")
        parts = []
        for arm in ranked:
            response = outcomes[arm] - (0 if arm == BASELINE else outcomes[BASELINE])
            table = _indices(method, problem, design, response.to_numpy(), scenario.seed)
            parts.append(table.assign(arm=arm, metric=metric))
        ranges = [(p.key, p.status, *(p.plausible or ())) for p in factors]
        described = pd.DataFrame(ranges, columns=["parameter", "status", "range_low", "range_high"])
        ranking = pd.concat(parts).merge(described, how="left")
        derived = {
            "sensitivity": ranking[["arm", "metric", *ranking.columns.drop(["arm", "metric"])]]
        }
        if len(arms) > 1:
            derived["robustness"] = _robustness(means.loc["market"], arms)
        derived["samples"] = pd.DataFrame(sampled).merge(means.reset_index())
        return derived | {"horizons": played.horizons}

    options = {
        "arms": None if wanted is None else arms,
        "method": method,
        "samples": samples,
        "markets": markets,
        "metric": metric,
        "vary": list(vary),
        "replicates": replicates,
        "held": list(held),
        "long_run": scenario.long_run,
    }
    return Experiment("sensitivity", scenario, options, make_tables, cautions(scenario, arms))


def _design(method: str, problem: dict[str, Any], samples: int, seed: int) -> Array:
    from SALib.sample import morris, sobol

    if method == "morris":
        return np.asarray(morris.sample(problem, samples, num_levels=LEVELS, seed=seed + 1))
    if samples & (samples - 1):
        raise InputError(f"--samples {samples}: Sobol needs a power of two, such as 64 or 128.")
    return np.asarray(sobol.sample(problem, samples, calc_second_order=False, seed=seed + 1))


def _indices(
    method: str, problem: dict[str, Any], design: Array, response: Array, seed: int
) -> pd.DataFrame:
    from SALib.analyze import morris, sobol

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A constant response gives NaN, which is reported below.
        if method == "morris":
            found = morris.analyze(problem, design, response, num_levels=LEVELS, seed=seed + 1)
            index, margin = found["mu_star"], found["mu_star_conf"]
            more = {"mean_effect": found["mu"], "sd_of_effects": found["sigma"]}
        else:
            found = sobol.analyze(problem, response, calc_second_order=False, seed=seed + 1)
            index, margin, first = found["ST"], found["ST_conf"], found["S1"]
            more = {"first_order": first}
            more |= {"first_low": first - found["S1_conf"], "first_high": first + found["S1_conf"]}
    ends = {"index": index, "low": np.maximum(index - margin, 0), "high": index + margin}
    columns = {name: np.asarray(values, dtype=float) for name, values in (ends | more).items()}
    table = pd.DataFrame({"parameter": problem["names"], **columns})
    table = table.sort_values("index", ascending=False, kind="stable")
    table.insert(1, "rank", np.arange(1, len(table) + 1))
    return table


def _robustness(markets: pd.DataFrame, arms: list[str]) -> pd.DataFrame:
    """The share of independently drawn markets in which each arm does better, and worse."""
    rows = []
    for arm in arms[1:]:
        for name in (name for name in JUDGED if name in markets):
            own, base = (markets[name].xs(side, level="arm") for side in (arm, BASELINE))
            better = METRICS[name].better
            gain = own - base if better == "higher" else base.abs() - own.abs()
            count = int(gain.notna().sum())
            wins, losses = (map(float, wilson(int(c.sum()), count)) for c in (gain > 0, gain < 0))
            rows.append((arm, name, count, *wins, *losses))
    names = [f"{side}{end}" for side in ("better", "worse") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["arm", "metric", "markets", *names])
