"""`panels`: every panel of a size, by its bias, the quality of its hires and its cost."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Experiment, Run, Runner
from simulator.engine.outcome import Tables
from simulator.experiments import paired_experiments
from simulator.experiments.intervals import bias_interval
from simulator.experiments.paired_experiments import COIN
from simulator.experiments.playing import play
from simulator.experiments.summary import final_values, summarise
from simulator.market.metrics import FINAL_ROUNDS
from simulator.market.streams import Streams
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.evidence.settings import SMALL_VALIDITY
from simulator.scenario.loading import load_scenario
from simulator.scenario.model_names import known_names
from simulator.scenario.schema import BASELINE, Scenario
from simulator.scenario.segments import MOST_SEATS
from simulator.studies.cautions import cautions

PAIRS = 40_000
MOST_PANELS = 2000
VALIDITIES = (0.0, 0.3, 0.46, 0.67)
SETTLING = 3  # Rounds played before the measured ones.


@dataclass(frozen=True)
class Entry:
    judges: tuple[str, ...]
    vote: str
    role: str = "panel"
    small_validity: float | None = None


def plan(scenario: Scenario, size: int) -> Experiment:
    judges = known_names(scenario.evidence.data, scenario.models).judges
    if not 1 <= size <= min(len(judges), MOST_SEATS):
        raise InputError(f"--size {size}: there are {len(judges)} judges. Use 1 to that many.")
    if comb(len(judges), size) > MOST_PANELS:
        raise InputError(
            f"--size {size}: {comb(len(judges), size):,} panels is beyond the limit of "
            f"{MOST_PANELS:,}. Use a smaller size."
        )
    by_hand = [HUMAN] if scenario.evidence.data.human else []
    if len({*scenario.applicants.writers, *by_hand}) < 2:
        raise InputError("applicants.writers: a bias needs two writers to compare. Offer a model.")
    # Both sides are frozen, so that a panel is judged on the scenario's own mix of writers.
    frozen = load_scenario(
        paired_experiments.with_coin(scenario),
        {
            "rounds": SETTLING + FINAL_ROUNDS,
            "long_run": False,
            "applicants.revision_rate": 0,
            "employers.revision_rate": 0,
            "policies": {},
            "arms": {},
        },
    )
    table = scenario.model_table()
    small = [name for name in judges if table.validity[table.index(name)] < SMALL_VALIDITY]
    lead = max(scenario.employers.judges, key=scenario.employers.judges.__getitem__)
    entries = _entries(scenario, judges, size, lead, small)
    markets = [_with_panel(frozen, entry, small) for entry in entries]
    runs = [Run({"entry": n}, market, "panel") for n, market in enumerate(markets)]

    def make_tables(runner: Runner) -> Tables:
        tables = runner.simulate(runs)
        finals = final_values(tables, ["entry"])[["entry", "replicate", "hire_quality", "cost"]]
        alone: Any = entries.index(Entry((lead,), "mean", "one judge"))
        summary = summarise(finals, ["entry"], ("entry", alone)).set_index(["metric", "entry"])
        rows = pd.DataFrame(
            [_describe(e, market) for e, market in zip(entries, markets, strict=True)]
        )
        for name, of, columns in (
            ("hire_quality", "hire_quality", ["mean", "low", "high"]),
            ("quality_change", "hire_quality", ["diff", "diff_low", "diff_high"]),
            ("cost", "cost", ["mean", "low", "high"]),
        ):
            rows[[name, f"{name}_low", f"{name}_high"]] = summary.loc[of][columns]
        varied = rows["small_validity"].notna()
        panels = rows[~varied].drop(columns="small_validity")
        faults = [panels["bias"].abs(), -panels["hire_quality"]]
        panels["unbeaten"] = unbeaten(np.column_stack([*faults, panels["judge_calls"]]))
        dollars = panels["cost"].round(9)  # Equal prices add up alike only to rounding.
        panels["unbeaten_in_dollars"] = unbeaten(np.column_stack([*faults, dollars]))
        panels = panels.sort_values("bias", key=abs, kind="stable")
        derived = {"panels": panels.reset_index(drop=True)}
        if varied.any():
            derived["small_validity"] = rows[varied].reset_index(drop=True)
        if scenario.long_run:
            best = panels[panels["unbeaten_in_dollars"]]
            derived["long_run"] = _long_run(runner, scenario, best, entries)
        return derived

    options = {"size": size, "lead": lead, "small": small, "long_run": scenario.long_run}
    return Experiment("panels", scenario, options, make_tables, cautions(scenario, []))


def _long_run(
    runner: Runner, scenario: Scenario, best: pd.DataFrame, entries: list[Entry]
) -> pd.DataFrame:
    """Where the scenario's own market settles under each of these panels, and under none."""
    policies = scenario.policies_of(BASELINE).items()
    shocks = {f"shock {name}": policy.model_dump(exclude_unset=True) for name, policy in policies}
    moving = load_scenario(paired_experiments.with_coin(scenario), {"arms": {}, "policies": shocks})
    runs = [Run({"arm": BASELINE}, moving, BASELINE)]
    for at, name, vote in zip(best.index, best["panel"], best["vote"], strict=True):
        runs.append(Run({"arm": f"{name} ({vote})"}, _with_panel(moving, entries[at], []), "panel"))
    played = play(runner, runs)
    return summarise(final_values(played.tables, ["arm"]), ["arm"]).merge(played.horizons)


def _entries(
    scenario: Scenario, judges: tuple[str, ...], size: int, lead: str, small: list[str]
) -> list[Entry]:
    table = scenario.model_table()
    entries = [Entry((judge,), "mean", "one judge") for judge in judges]
    for vote in ("majority", "mean") if size > 1 else ():
        for panel in combinations(judges, size):
            one_family = len(set(table.family[table.indexes(panel)])) == 1
            entries.append(Entry(panel, vote, "one family" if one_family else "panel"))
        entries.append(Entry((lead,) * size, vote, "one judge repeated"))
        entries.append(Entry((lead, *[COIN] * (size - 1)), vote, "coin flips"))
        if helpers := [name for name in small if name != lead]:
            panel = (lead, *(helpers * size)[: size - 1])
            entries += [Entry(panel, vote, "panel", validity) for validity in VALIDITIES]
    return entries


def _with_panel(frozen: Scenario, entry: Entry, small: list[str]) -> Scenario:
    policy = {"kind": "panel", "judges": list(entry.judges), "vote": entry.vote, "ties": "mean"}
    changes: dict[str, Any] = {"policies.panel": policy}
    if entry.small_validity is not None:
        changes |= {f'models."{name}".validity': entry.small_validity for name in small}
    return load_scenario(frozen, changes)


def _describe(entry: Entry, market: Scenario) -> dict[str, Any]:
    """The panel's strongest bias, for a writer on offer or for one of its own members.

    Members count because applicants could take them up. The other side is human text, if any.
    """
    table, screening = market.model_table(), paired_experiments.screening_under(market, "panel")
    able = set(known_names(market.evidence.data, market.models).writers) - {COIN, HUMAN}
    writers = sorted(table.indexes(able & {*market.applicants.writers, *entry.judges}))
    pairs = [(w, BY_HAND) for w in writers] if table.has_human else list(combinations(writers, 2))
    streams = Streams(market.seed)
    picks = paired_experiments.paired_picks(
        table, screening.panel, pairs, streams, PAIRS, screening.vote
    )
    worst = int(np.argmax(np.abs(picks - PAIRS / 2)))
    (writer, against), count = pairs[worst], picks[worst]
    if table.names[against] != HUMAN and count < PAIRS / 2:
        writer, against, count = against, writer, PAIRS - count
    bias, low, high = map(float, bias_interval(count, PAIRS))
    return {
        "panel": " + ".join(entry.judges),
        "vote": entry.vote if len(entry.judges) > 1 else "alone",
        "role": entry.role,
        "small_validity": entry.small_validity,
        "judge_calls": sum(judge != COIN for judge in entry.judges),
        "writer": table.names[writer],
        "against": table.names[against],
        "bias": bias,
        "bias_low": low,
        "bias_high": high,
    }


def unbeaten(costs: Any) -> Any:
    """Which rows no other row matches in every column and undercuts in one."""
    return np.array([not ((costs <= row).all(1) & (costs < row).any(1)).any() for row in costs])
