"""One replicate of one arm: the unit of work, and its results as plain arrays."""

import traceback
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

import cloudpickle
import numpy as np

from simulator.common.arrays import Array
from simulator.common.version import __version__
from simulator.policies.registry import register
from simulator.scenario.schema import Scenario
from simulator.stats.metrics import FINAL_ROUNDS

# `final` keeps the last rounds only; `paths` also keeps every round's shares.
Keep = Literal["all", "paths", "final"]
Output = dict[str, Array]  # Record arrays, by table.


@dataclass(frozen=True)
class Job:
    key: str  # Equal for jobs that must give equal results.
    scenario: Scenario
    arm: str
    replicate: int
    keep: Keep

    def seconds(self) -> float:
        """A rough guess, for batching and for deciding whether workers are worth starting."""
        applicants = self.scenario.applicants
        reading = 1e-7 * applicants.count * applicants.applications
        extra = len(self.scenario.policies_of(self.arm)) > 0
        return self.scenario.rounds * (0.001 + reading * (1 + extra)) + 5e-6 * applicants.count


def play(job: Job) -> Output:
    from simulator.market.model import HiringMarket  # Mesa is slow to import.

    market = HiringMarket(job.scenario, policy=job.arm, replicate=job.replicate)
    state, final = market.state, max(0, job.scenario.rounds - FINAL_ROUNDS)
    market.skip_penalty_until(0 if job.keep == "all" else final)
    metrics, records = [], defaultdict(list)
    offered = np.zeros((2, len(state.table.names)), dtype=bool)
    for round in range(job.scenario.rounds):
        market.step()
        offered[0] |= state.writers_on_offer()
        for screening, _ in state.screenings:
            offered[1] |= screening.candidates
        if job.keep == "all" or round >= final:
            metrics.append({"round": round, **state.metrics})
        for table, columns in state.records:
            if _wanted(table, job.keep, round >= final):
                records[table].append((round, columns))
    # A Mesa model refers to itself, so it would hold its columns until the next collection.
    market.__dict__.clear()

    names = dict.fromkeys(name for row in metrics for name in row)
    output = {
        "rounds": _records({name: [row.get(name, np.nan) for row in metrics] for name in names}),
        "shares": _shares(records["shares"], offered),
        "screeners": _screeners(records.pop("shares")),
    }
    if by_employer := records.pop("employer_rounds", None):
        totals = {
            c: sum(columns[c] for _, columns in by_employer) for c in ("applications", "callbacks")
        }
        output["employer_counts"] = _records({**by_employer[0][1], **totals})
    return output | {table: _stack(rows) for table, rows in records.items()}


def _wanted(table: str, keep: Keep, is_final: bool) -> bool:
    if keep == "all":
        return is_final or table != "employer_rounds"
    if table == "shares":
        return is_final or keep == "paths"
    return is_final and table == "group_rounds"


def _records(columns: dict[str, Any]) -> Array:
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    records = np.empty(len(next(iter(arrays.values()))), [(n, a.dtype) for n, a in arrays.items()])
    for name, values in arrays.items():
        records[name] = values
    return records


def _stack(rows: list[tuple[int, dict[str, Array]]]) -> Array:
    names = list(rows[0][1])
    rounds = np.concatenate([np.full(len(columns[names[0]]), round) for round, columns in rows])
    columns = {name: np.concatenate([columns[name] for _, columns in rows]) for name in names}
    return _records({"round": rounds, **columns})


def _shares(rows: list[tuple[int, dict[str, Array]]], offered: Array) -> Array:
    shares = np.array([[columns["writer"], columns["judge"]] for _, columns in rows])
    rates = np.array([columns["callback_rate"] for _, columns in rows])
    side, model = np.nonzero(offered | shares.any(axis=0))
    return _records(
        {
            "round": np.repeat([round for round, _ in rows], len(side)),
            "side": np.tile(side, len(rows)).astype(np.int8),
            "model": np.tile(model, len(rows)).astype(np.int16),
            "share": shares[:, side, model].reshape(-1),
            "callback_rate": np.where(side == 0, rates[:, model], np.nan).reshape(-1),
        }
    )


def _screeners(rows: list[tuple[int, dict[str, Array]]]) -> Array:
    used = np.flatnonzero(np.any([columns["screener"] for _, columns in rows], axis=0))
    return _stack([(n, {"model": used, "share": columns["screener"][used]}) for n, columns in rows])


def pack(jobs: list[Job], rules: list[tuple[str, type]]) -> bytes:
    """All that a worker needs, the user's own classes included."""
    return bytes(cloudpickle.dumps((jobs, rules)))


def play_packed(version: str, packed: bytes) -> dict[str, Output | str]:
    if version != __version__:
        raise RuntimeError(f"a worker has hiresim {__version__}, but this run needs {version}")
    jobs, rules = cloudpickle.loads(packed)
    for name, rule in rules:
        register(name)(rule)
    return play_batch(jobs)


def play_batch(jobs: list[Job]) -> dict[str, Output | str]:
    """Each job's output, or else what went wrong and where."""
    outputs: dict[str, Output | str] = {}
    for job in jobs:
        try:
            outputs[job.key] = play(job)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            outputs[job.key] = f"{type(error).__name__}: {error} ({place.filename}:{place.lineno})"
    return outputs
