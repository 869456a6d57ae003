"""Drawing a scenario's uncertain parameters from their ranges, for `sensitivity` and `decide`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from simulator.common.arrays import Array
from simulator.common.errors import InputError, error_context, match_name
from simulator.experiments.variants import takes_whole_numbers, varied
from simulator.scenario.evidence.schema import BUNDLED
from simulator.scenario.evidence_parameters import (
    Parameter,
    correlations,
    is_lift_figure,
    with_figures,
)
from simulator.scenario.keys import folded
from simulator.scenario.loading import Source
from simulator.scenario.parameters import parameters
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.options import stored_options


def unknowns(
    scenario: Scenario, arms: list[str], vary: Sequence[str], held: Sequence[str] = ()
) -> list[Parameter]:
    """Every parameter with a range, or those named as `KEY` or `KEY=LOW:HIGH`."""
    known = {p.key: narrowed(p, scenario) for p in parameters(scenario, arms)}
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
                if key in known and not known[key].plausible:
                    raise InputError(
                        f"this key has no range of its own. For a number, write {key}=LOW:HIGH."
                    )
                ranged = (name for name, parameter in known.items() if parameter.plausible)
                key = match_name(key, ranged, "key with a range")
                chosen[key] = known[key]
                continue
            try:
                low, high = map(float, span.split(":"))
            except ValueError:
                raise InputError("this is not a range. Write KEY=LOW:HIGH, or KEY alone.") from None
            if not -np.inf < low < high < np.inf:
                raise InputError("a range needs two finite ends. Put the lower one first.")
            value = 0 if takes_whole_numbers(scenario, key) else 0.0  # Only its type is used.
            chosen[key] = Parameter(
                key, value, "assumed", "given with --vary", (low, high), stated=True
            )
    return list(chosen.values())


def narrowed(parameter: Parameter, scenario: Scenario) -> Parameter:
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


def plausible_draws(
    scenario: Scenario, factors: list[Parameter], markets: int, stream: Sequence[int] = ()
) -> Array:
    """[market, factor], and last the luck: uniform, and correlated where the evidence says so.

    Each `stream` gives an independent sample.
    """
    seed = np.random.SeedSequence(scenario.seed, spawn_key=stream)
    draws = np.random.default_rng(seed).random((markets, len(factors) + 1))
    matrix = correlations(scenario, factors)
    linked = np.flatnonzero(np.count_nonzero(matrix, axis=1) > 1)
    # Effects measured from their mean have a singular matrix, which Cholesky would refuse.
    sizes, axes = np.linalg.eigh(matrix[np.ix_(linked, linked)])
    root = axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T
    draws[:, linked] = ndtr(ndtri(draws[:, linked]) @ root)
    return draws


def sampled_market(
    scenario: Scenario, drawn: Sequence[Parameter], values: Mapping[str, Any]
) -> Scenario:
    figures = {p.key: values[p.key] for p in drawn if is_lift_figure(p)}
    others = {key: value for key, value in values.items() if key not in figures}
    with error_context("a sampled market is invalid (narrow the range with --vary)"):
        return varied(with_figures(scenario, figures), others)


def held_keys(
    source: Source, command: str, scenario: Scenario, changed: Sequence[str]
) -> list[str]:
    """The keys that are not drawn: those that were stated, here or in the run that this repeats."""
    held = stored_options(source, command, held=None)["held"]
    if held is None:
        held = [p.key for p in parameters(scenario, [BASELINE, *scenario.policies]) if p.stated]
        if scenario.evidence.source not in BUNDLED:  # A user's own table is taken as measured.
            held += ["evidence.cross_model", "evidence.kinship"]
    return list(dict.fromkeys([*held, *changed]))
