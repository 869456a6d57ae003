"""The panels to try, their controls, and each one's bias."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from simulator.experiments import paired_experiments
from simulator.experiments.intervals import bias_interval
from simulator.experiments.paired_experiments import COIN
from simulator.market.streams import Streams
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.model_names import known_names
from simulator.scenario.schema import Scenario

PAIRS = 40_000
VALIDITIES = (0.0, 0.3, 0.46, 0.67)


@dataclass(frozen=True)
class Entry:
    judges: tuple[str, ...]
    vote: str
    role: str = "panel"
    small_validity: float | None = None


def entries_of(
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


def with_panel(frozen: Scenario, entry: Entry, small: list[str]) -> Scenario:
    policy = {"kind": "panel", "judges": list(entry.judges), "vote": entry.vote, "ties": "mean"}
    changes: dict[str, Any] = {"policies.panel": policy}
    if entry.small_validity is not None:
        changes |= {f'models."{name}".validity': entry.small_validity for name in small}
    return load_scenario(frozen, changes)


def describe(entry: Entry, market: Scenario) -> dict[str, Any]:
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
