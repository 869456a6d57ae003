"""`sensitivity`: which unknown decides the outcome, and how often each policy helps."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simulator.common.arrays import Array
from simulator.common.errors import InputError, error_context, import_extra, match_name
from simulator.engine.execution import Experiment, Run, Runner, check_size
from simulator.scenario.evidence_parameters import Parameter, correlations
from simulator.scenario.keys import folded
from simulator.scenario.loading import choose_arms
from simulator.scenario.parameters import parameters
from simulator.scenario.schema import BASELINE, Scenario
from simulator.stats.intervals import wilson
from simulator.stats.metrics import METRICS, STANDARD_METRICS
from simulator.stats.summary import Tables, final_values
from simulator.studies.cautions import cautions
from simulator.studies.variants import takes_whole_numbers, varied

CHANCE = "(chance)"  # A factor that changes only the random numbers: the noise to compare with.
SAMPLES = {"morris": 20, "sobol": 64}
JUDGED = ("top_writer_share", "human_penalty", "hire_quality", "shut_out", "impact_ratio")
LEVELS = 4
SEEDS = 1_000_000  # Replicate numbers set aside for each block of the design.


def unknowns(
    scenario: Scenario, arms: list[str], vary: Sequence[str], held: Sequence[str] = ()
) -> list[Parameter]:
    """Every parameter with a range, or those named as `KEY` or `KEY=LOW:HIGH`."""
    known = {p.key: _fitting(p, scenario) for p in parameters(scenario, arms)}
    if not vary:
        frozen = [s for s in ("applicants", "employers") if not getattr(scenario, s).revision_rate]
        learning = ("intensity", "revision_rate", "public_", "switching_cost")
        idle = tuple(f"{side}.{key}" for side in frozen for key in learning)
        fixed = set(map(folded, held))
        free = (p for p in known.values() if folded(p.key) not in fixed)
        return [p for p in free if p.plausible and not p.key.startswith(idle)]
    chosen = {}
    for item in vary:
        key, _, span = (part.strip() for part in item.partition("="))
        with error_context(f"--vary {item}"):
            if not span:
                key = match_name(
                    key, (k for k, p in known.items() if p.plausible), "key with a range"
                )
                chosen[key] = known[key]
                continue
            try:
                low, high = map(float, span.split(":"))
            except ValueError:
                raise InputError("this is not a range. Write KEY=LOW:HIGH, or KEY alone.") from None
            if not -np.inf < low < high < np.inf:
                raise InputError("a range needs two finite ends. Put the lower one first.")
            value = 0 if takes_whole_numbers(scenario, key) else 0.0  # Only its type is used.
            chosen[key] = Parameter(key, value, "assumed", "given with --vary", (low, high))
    return list(chosen.values())


def _fitting(parameter: Parameter, scenario: Scenario) -> Parameter:
    """Narrow a general range to what makes sense in this scenario."""
    if parameter.key == "employers.intensity" and scenario.employers.rule == "imitate":
        return replace(parameter, plausible=(0, 2))
    if parameter.key == "applicants.applications" and parameter.plausible:
        low, high = (min(end, scenario.employers.count) for end in parameter.plausible)
        return replace(parameter, plausible=(low, high) if low < high else None)
    return parameter


def value_at(parameter: Parameter, unit: float) -> float:
    """Uniform over the range, or normal within its 95% interval where there is a standard error."""
    assert parameter.plausible
    low, high = parameter.plausible
    if isinstance(parameter.value, int):
        return min(int(low + unit * (high - low + 1)), int(high))
    if parameter.se:
        z = ndtri(0.025 + 0.95 * unit) / ndtri(0.975)
        reach = high - parameter.value if z > 0 else parameter.value - low
        return float(np.clip(parameter.value + z * reach, low, high))
    return float(low + unit * (high - low))


def plausible_draws(scenario: Scenario, factors: list[Parameter], markets: int) -> Array:
    """[market, factor], and last the luck: uniform, and correlated where the evidence says so."""
    draws = np.random.default_rng(scenario.seed).random((markets, len(factors) + 1))
    matrix = correlations(scenario, factors)
    linked = np.flatnonzero(np.count_nonzero(matrix, axis=1) > 1)
    # Effects measured from their mean have a singular matrix, which Cholesky would refuse.
    sizes, axes = np.linalg.eigh(matrix[np.ix_(linked, linked)])
    root = axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T
    draws[:, linked] = ndtr(ndtri(draws[:, linked]) @ root)
    return draws


def plan(
    scenario: Scenario,
    arms: Iterable[str] | None = None,
    method: str = "morris",
    samples: int | None = None,
    markets: int = 100,
    metric: str = "top_writer_share",
    vary: Sequence[str] = (),
    replicates: int = 1,
    held: Sequence[str] = (),
) -> Experiment:
    """Unknowns are ranked for the baseline, and for the effect of any arm that is named.

    The `held` keys were set for this run, and stay as they were set.
    """
    wanted = arms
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
            with error_context("a sampled market is invalid (narrow the range with --vary)"):
                variant = varied(scenario, values)
            luck = (point // block if part == "design" else samples + point) * SEEDS
            first = (luck + int(row[-1] * (SEEDS - 1))) * replicates
            its = range(first, first + replicates)
            labels = {"part": part, "point": point}
            runs += [Run({**labels, "arm": arm}, variant, arm, "final", its) for arm in its_arms]
            sampled.append({**labels, **values})

    def make_tables(runner: Runner) -> Tables:
        tables = runner.simulate(runs)
        keys = ["part", "point", "arm"]
        means = (
            final_values(tables, keys).drop(columns="replicate").groupby(keys, sort=False).mean()
        )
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
        return derived | {"samples": pd.DataFrame(sampled).merge(means.reset_index())}

    options = {
        "arms": None if wanted is None else arms,
        "method": method,
        "samples": samples,
        "markets": markets,
        "metric": metric,
        "vary": list(vary),
        "replicates": replicates,
        "held": list(held),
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
