"""`sweep`: a grid of scenarios, every point on the same random numbers."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError, error_context
from simulator.engine.execution import Experiment, Run, Runner, check_size
from simulator.scenario.keys import folded, key_path, parse_value
from simulator.scenario.loading import choose_arms
from simulator.scenario.schema import Scenario
from simulator.stats.intervals import means_by
from simulator.stats.summary import Tables, final_shares, final_values, summarise
from simulator.studies.cautions import cautions
from simulator.studies.variants import takes_whole_numbers, varied
from simulator.studies.verdicts import start_table, verdict, verdict_runs

Vary = Mapping[str, Iterable[Any] | str] | Iterable[str]
MOST_POINTS = 10_000


def parse_vary(vary: Vary, scenario: Scenario) -> dict[str, list[Any]]:
    """From `["KEY=LOW:HIGH:STEPS", "KEY=a,b,c"]`, or a mapping of keys to values."""
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        pairs = [item.partition("=")[::2] for item in ([vary] if isinstance(vary, str) else vary)]
    grid: dict[str, list[Any]] = {}
    for key, spec in pairs:
        with error_context(f"--vary {key}"):
            if folded(key) in map(folded, grid):
                raise InputError("this key is varied twice. Keep one.")
            whole = takes_whole_numbers(scenario, key)
            values = _values(spec, whole) if isinstance(spec, str) else list(spec)
            plain = [value.item() if isinstance(value, np.generic) else value for value in values]
            if not plain:
                raise InputError("no values. Write KEY=LOW:HIGH:STEPS or KEY=a,b,c.")
            distinct = [v for at, v in enumerate(plain) if v not in plain[:at]]
            grid[key.strip()] = sorted(distinct) if _are_numbers(distinct) else distinct
    if not grid:
        raise InputError("nothing to vary. Add one, as in --vary evidence.cross_model=0:1:6.")
    return grid


def _values(spec: str, whole: bool) -> list[Any]:
    if not re.fullmatch(r"[-+.\deE\s]*(:[-+.\w\s]*)+", spec):
        values = parse_value(f"[{spec}]")
        return [value for value in values if value != ""]
    try:
        low, high, steps = map(float, spec.split(":"))
    except ValueError:
        raise InputError(f"'{spec}' is not LOW:HIGH:STEPS. Write it as in 0:1:6.") from None
    if not np.isfinite([low, high]).all() or steps % 1 or not 2 <= steps <= MOST_POINTS:
        raise InputError(f"'{spec}' needs finite ends, and from 2 to {MOST_POINTS:,} whole steps.")
    spaced = [float(f"{value:.12g}") for value in np.linspace(low, high, int(steps))]
    return list(map(round, spaced)) if whole or all(v.is_integer() for v in spaced) else spaced


def plan(
    scenario: Scenario, vary: Vary, wanted: Iterable[str] | None, verdicts: bool
) -> Experiment:
    grid = parse_vary(vary, scenario)
    if (count := prod(map(len, grid.values()))) > MOST_POINTS:
        raise InputError(f"--vary: {count:,} points is beyond the limit of {MOST_POINTS:,}.")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    variants = []
    for point in points:
        with error_context(
            f"--vary at {', '.join(f'{key}={value}' for key, value in point.items())}"
        ):
            variants.append(varied(scenario, point))
    paths = [key_path(key) for key in grid]
    changed = [scenario.arm_name(path[1]) for path in paths if path[0] == "policies" and path[1:]]
    own = [name for name in changed if not scenario.policies[name].every_arm]
    arms = choose_arms(scenario, (own or None) if wanted is None else wanted)
    for name in changed:
        if not any(name in scenario.policies_of(arm) for arm in arms):
            raise InputError(f"--vary: no arm has the policy '{name}'. Add --policy {name}.")
    check_size(count * len(arms) * scenario.replicates)
    runs = []
    for number, variant in enumerate(variants):
        choose_arms(variant, arms)
        labels = {"point": number, "start": "", "part": "own"}
        runs += [Run({**labels, "arm": arm}, variant, arm) for arm in arms]
        runs += verdict_runs(variant, arms, {"point": number}) if verdicts else []

    def make_tables(runner: Runner) -> Tables:
        tables = runner.simulate(runs)
        keys = pd.DataFrame({key: _column([point[key] for point in points]) for key in grid})

        def keyed(table: pd.DataFrame) -> pd.DataFrame:
            where = keys.iloc[table["point"]].reset_index(drop=True)
            return pd.concat([where, table.drop(columns="point").reset_index(drop=True)], axis=1)

        own = {n: t[t["part"] == "own"].drop(columns=["start", "part"]) for n, t in tables.items()}
        by = ["point", "arm"]
        writers = means_by(final_shares(own["shares"], by), [*by, "model"], "share", 0, 1)
        derived = {"sweep": keyed(summarise(final_values(own, by), by)), "writers": keyed(writers)}
        if verdicts:
            starts = start_table({n: t[t["part"] != "own"] for n, t in tables.items()}, by)
            rows = [
                {"point": point, "arm": arm, **verdict(its_starts, variants[point])}
                for (point, arm), its_starts in starts.groupby(by, sort=False)
            ]
            derived |= {"verdicts": keyed(pd.DataFrame(rows)), "starts": keyed(starts)}
        return derived

    options = {"arms": arms, "vary": grid, "verdict": verdicts}
    warned = Counter(note for variant in variants for note in cautions(variant, arms))
    notes = [
        note if times == count else f"At {times:,} of {count:,} points: {note}"
        for note, times in warned.items()
    ]
    return Experiment("sweep", scenario, options, make_tables, notes)


def _are_numbers(values: list[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _column(values: list[Any]) -> list[Any]:
    if _are_numbers(values):
        return values
    return [value if isinstance(value, str) else json.dumps(value) for value in values]
