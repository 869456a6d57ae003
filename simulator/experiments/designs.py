"""A design is a list of points: a grid of some keys' values, or a sample of what is uncertain."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simulator.common.arrays import Array
from simulator.common.errors import InputError, error_context, match_name
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.experiments.impact import GROUPS_COMPARED
from simulator.experiments.intervals import means_by
from simulator.experiments.playing import play
from simulator.experiments.summary import (
    NO_MAJORITY,
    final_rows,
    final_shares,
    final_values,
    summarise,
    winners_in,
    with_ranges,
)
from simulator.experiments.vary import MOST_POINTS, Varied, as_column, varied
from simulator.experiments.worlds import World
from simulator.scenario.evidence.schema import HUMAN, ModelSettings
from simulator.scenario.keys import folded
from simulator.scenario.loading import DIALS, STRENGTH, load_scenario
from simulator.scenario.parameters import (
    LEARNING,
    RULES,
    SIDES,
    Parameter,
    correlations,
    is_lift_figure,
    listed_as_uncertain,
    models_in_use,
    parameters,
    ranges,
    rule_pairs,
    rules_for,
    value_at,
    with_figures,
)
from simulator.scenario.schema import BASELINE, Scenario

Cell = tuple[int, str]  # A point's position in its design, and an arm.
CELL = ["point", "arm"]
POLISH = "polish_share"
LUCKS = 100_000_000  # A market's replicate numbers start at one of this many places.


@dataclass(frozen=True)
class Point:
    """One market of a design."""

    scenario: Scenario
    values: dict[str, Any] = field(default_factory=dict)  # Of the keys that were varied or drawn.
    replicates: Sequence[int] | None = None  # By default the scenario's, the same at every point.

    def run(self, arm: str, **labels: Any) -> Run:
        return Run({**labels, "arm": arm}, self.scenario, arm, "final", self.replicates)


def grid(scenario: Scenario, values: Mapping[str, Sequence[Any]]) -> list[Point]:
    """A point for every combination of these keys' values."""
    if (count := math.prod(map(len, values.values()))) > MOST_POINTS:
        raise InputError(f"{count:,} points is beyond the limit of {MOST_POINTS:,}. Ask for fewer.")
    points = []
    for combination in product(*values.values()):
        keys = dict(zip(values, combination, strict=True))
        with error_context(f"at {', '.join(f'{key}={value}' for key, value in keys.items())}"):
            points.append(Point(varied(scenario, keys), keys))
    return points


def outcomes_at(runner: Runner, points: Sequence[Point], cells: Iterable[Cell]) -> Tables:
    """Where these markets end. The arms of one point share a horizon."""
    runs = [points[at].run(arm, point=at) for at, arm in cells]
    played = play(runner, runs, by=CELL, together=["point"])
    finals, keys = final_values(played.tables, CELL), [*CELL, "replicate"]
    winners = winners_in(final_shares(played.tables["shares"], CELL), CELL)
    writers = final_rows(played.tables["shares"].query("side == 'writer'"), CELL)
    shares = writers.groupby([*keys, "model"], sort=False)["share"].mean().reset_index()
    replicates = finals.drop(columns=GROUPS_COMPARED, errors="ignore")
    replicates.insert(len(keys), "winner", finals.join(winners, keys)["winner"].fillna(NO_MAJORITY))
    summary = summarise(finals, CELL)
    return {
        "summary": with_ranges(summary, finals, CELL) if points[0].scenario.draws_keys else summary,
        "writers": means_by(shares, [*CELL, "model"], "share", 0, 1),
        "replicates": replicates,
        "horizons": played.horizons.rename(columns={"rounds": "horizon"}),
    }


def with_values(tables: Tables, points: Sequence[Point]) -> Tables:
    """With a column for each varied key, in place of the point's position.

    A metric with a key's name, as `edge` has, becomes NAME_in_force.
    """
    keys = pd.DataFrame(
        {key: as_column([point.values[key] for point in points]) for key in points[0].values},
        index=range(len(points)),
    )
    in_force = {key: f"{key}_in_force" for key in keys}
    return {
        name: keys.iloc[table["point"]]
        .reset_index(drop=True)
        .join(table.drop(columns="point").rename(columns=in_force).reset_index(drop=True))
        for name, table in tables.items()
    }


def unknowns(
    scenario: Scenario, arms: list[str], vary: Sequence[Varied], held: Sequence[str] = ()
) -> list[Parameter]:
    """Those that are varied, or else every parameter with a range that is not held."""
    known = {p.key: p for p in parameters(scenario, arms)}
    for key, side in zip(RULES, SIDES, strict=True):
        if not scenario.behaviours and len(rules := rules_for(getattr(scenario, side))) > 1:
            known[key] = replace(known[key], choices=rules, plausible=(0, 1))
    if not vary:
        # A frozen side does not learn, and fitted behaviours are drawn by the market itself.
        sides = [s for s in SIDES if scenario.behaviours or not getattr(scenario, s).revision_rate]
        idle = tuple(f"{side}.{key}" for side in sides for key in LEARNING)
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
    """[market, factor]: uniform draws, correlated where the evidence says so.

    A last column picks each market's random numbers. Each `stream` is an independent sample.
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


@dataclass(frozen=True)
class DrawnMarket:
    """A hypothesis, a rule for each side, and a draw of everything else that is uncertain."""

    hypothesis: str
    draw: int
    point: Point


@dataclass(frozen=True)
class Sampler:
    """Draws the markets of one hypothesis. The pairs of rules take turns."""

    hypothesis: World
    market: Scenario  # Already under the hypothesis.
    arms: list[str]
    rules: Sequence[dict[str, str]]
    vary: Sequence[Varied]
    held: Sequence[str]
    polish: tuple[float, float]
    replicates: int

    def markets(self, block: int, count: int) -> list[DrawnMarket]:
        """Blocks are independent of one another, and of the other hypotheses' blocks."""
        by_rules = [load_scenario(self.market, pair) for pair in self.rules]
        factors = [self._factors(market) for market in by_rules]
        stream = (crc32(self.hypothesis.name.encode()), block)
        polish, markets = Parameter(POLISH, 0.0, "assumed", "", self.polish), []
        rows = plausible_draws(self.market, [*factors[0], polish], count, stream)
        for draw, row in enumerate(rows, start=block * count):
            turn = draw % len(by_rules)
            market, drawn = by_rules[turn], factors[turn]
            share, luck = value_at(polish, row[-2]), int(row[-1] * LUCKS)
            with error_context(f"under {self.hypothesis.name}"):
                point = drawn_point(market, drawn, row, luck, self.replicates)
                scenario = with_polish(point.scenario, share, self.arms)
            values = {**self.rules[turn], **point.values, POLISH: share}
            point = replace(point, scenario=scenario, values=values)
            markets.append(DrawnMarket(self.hypothesis.name, draw, point))
        return markets

    def _factors(self, market: Scenario) -> list[Parameter]:
        factors = unknowns(market, self.arms, self.vary, [*self.held, *DIALS, *RULES])
        if strengths := self.hypothesis.strength_range:
            factors.append(Parameter(STRENGTH, 0.0, "assumed", "", strengths))
        else:
            listed = listed_as_uncertain(market)
            factors += [p for p in listed if p.key == STRENGTH and not p.stated]
        return factors


def with_polish(scenario: Scenario, share: float, arms: list[str]) -> Scenario:
    """Count a share of the judges' shared taste as better writing.

    Every judge's scores stay as they were. But interviewers reward that part too, and no policy
    that removes bias takes it away.
    """
    table, strength = scenario.model_table(), scenario.evidence.strength
    writers, judges = models_in_use(scenario, arms)
    polish = np.zeros(len(table.names))
    models = table.indexes([name for name in writers if name != HUMAN])
    polish[models] = share * table.peers.shared_taste(table.lift)[models]
    if not polish.any():
        return scenario
    changes: dict[str, Any] = {}
    for judge in judges:
        # Lifts that are set outright are still multiplied by the strength.
        lifts = (table.lift[table.index(judge)] - polish) / strength
        changes[f'models."{judge}".lifts'] = {w: float(lifts[table.index(w)]) for w in writers}
    for at in np.flatnonzero(polish):
        name = table.names[at]
        stated = scenario.models.get(name, ModelSettings()).polish
        changes[f'models."{name}".polish'] = stated + float(polish[at])
    return load_scenario(scenario, changes)
