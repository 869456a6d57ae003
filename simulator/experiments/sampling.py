"""Drawing a scenario's uncertain parameters from their ranges, for `sensitivity` and `decide`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from simulator.common.arrays import Array
from simulator.common.errors import error_context, match_name
from simulator.experiments.designs import Point
from simulator.experiments.variants import varied
from simulator.experiments.vary import Varied
from simulator.scenario.keys import folded
from simulator.scenario.parameters import (
    LEARNING,
    RULES,
    SIDES,
    Parameter,
    correlations,
    is_lift_figure,
    models_in_use,
    parameters,
    ranges,
    rule_pairs,
    rules_for,
    value_at,
    with_figures,
)
from simulator.scenario.schema import BASELINE, Scenario


def unknowns(
    scenario: Scenario, arms: list[str], vary: Sequence[Varied], held: Sequence[str] = ()
) -> list[Parameter]:
    """Those that are varied, or else every parameter with a range that is not held."""
    known = {p.key: p for p in parameters(scenario, arms)}
    for key, side in zip(RULES, SIDES, strict=True):
        if not scenario.behaviours and len(rules := rules_for(getattr(scenario, side))) > 1:
            known[key] = replace(known[key], choices=rules, plausible=(0, 1))
    if not vary:
        frozen = [s for s in SIDES if not getattr(scenario, s).revision_rate]
        # Fitted behaviours are drawn by the market itself.
        idle = tuple(
            f"{side}.{key}"
            for side in (SIDES if scenario.behaviours else frozen)
            for key in LEARNING
        )
        fixed, table = set(map(folded, held)), scenario.model_table()
        if not set(table.indexes(models_in_use(scenario, arms)[1])) & set(table.unmeasured):
            fixed.add(folded("evidence.unmeasured_taste"))
        free = (p for p in known.values() if folded(p.key) not in fixed)
        return [p for p in free if p.plausible and not p.key.startswith(idle)]
    chosen = []
    for each in vary:
        if ends := each.span():
            kind = 0 if each.whole else 0.0  # Only its type is used.
            chosen.append(Parameter(each.key, kind, "assumed", "--vary", ends, stated=True))
        elif each.key in known and not known[each.key].plausible:
            each.refuse(
                f"this key has no range of its own. For a number, write {each.key}=LOW:HIGH."
            )
        else:
            with error_context(f"--vary {each.key}"):
                ranged = (key for key, parameter in known.items() if parameter.plausible)
                chosen.append(known[match_name(each.key, ranged, "key with a range")])
    return chosen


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


def drawn_point(
    scenario: Scenario, factors: Sequence[Parameter], units: Array, luck: int, replicates: int
) -> Point:
    """The market at these places in the factors' ranges. Each `luck` has its own replicates."""
    drawn = list(zip(factors, units, strict=False))
    if rules := {p.key: value_at(p, unit) for p, unit in drawn if p.choices}:
        # A rule may give a key another range, as `imitate` does for the intensity.
        own = {p.key: p for p in ranges(scenario, rule_pairs(scenario)[0] | rules)}
        drawn = [(p if p.stated else own.get(p.key, p), unit) for p, unit in drawn]
    values = {p.key: value_at(p, unit) for p, unit in drawn}
    figures = {p.key: values[p.key] for p in factors if is_lift_figure(p)}
    others = {key: value for key, value in values.items() if key not in figures}
    with error_context("a sampled market is invalid (narrow the range with --vary)"):
        market = varied(with_figures(scenario, figures), others)
    return Point(market, values, range(luck * replicates, (luck + 1) * replicates))


def stated_keys(scenario: Scenario) -> list[str]:
    """The scenario chose these values, so they are not drawn."""
    held = [p.key for p in parameters(scenario, [BASELINE, *scenario.policies]) if p.stated]
    if not scenario.evidence.data.comparisons:  # A whole table is taken as measured.
        held += ["evidence.cross_model", "evidence.kinship"]
    if not scenario.evidence.data.lifts_need_wording():  # Scores measure the size directly.
        held.append("evidence.strength")
    return held
