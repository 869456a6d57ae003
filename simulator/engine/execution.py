"""The one interface that executes every experiment, with the same tables wherever it runs."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import psutil

from simulator.common.arrays import Array
from simulator.common.errors import InputError, RunError
from simulator.engine import backends
from simulator.engine.jobs import (
    Job,
    Output,
    PausedMarkets,
    play_batch,
    read_journal,
    write_journal,
)
from simulator.engine.outcome import Tables
from simulator.engine.recording import Keep, last_rounds
from simulator.market.breakdowns import ACCESS
from simulator.scenario.draws import from_ranges, in_turn
from simulator.scenario.schema import Scenario

WORTH_WORKERS = 5.0  # Seconds of work, below which starting processes costs more than it saves.
BATCH_SECONDS = 1.0
MOST_JOBS = 2_000_000

Progress = Callable[[int, int, str], None]  # Jobs done, jobs asked for so far, and a status.

PROCESS = 300e6  # Bytes for Python and the libraries, in each worker.
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Run:
    """Some replicates of one arm. Its labels become the first columns of its rows."""

    labels: dict[str, Any]
    scenario: Scenario
    arm: str
    keep: Keep = "final"
    replicates: Sequence[int] | None = None

    def jobs(self) -> list[Job]:
        scenario = self.scenario
        irrelevant = {"name", "question", "rounds", "replicates", "policies", "arms", "sources"}
        policies = [
            policy.model_dump_json()
            for policy in scenario.policies_of(self.arm).values()
            if not (scenario.evidence.control and policy.needs_lifts())
        ]
        if scenario.draws_keys:  # What is drawn depends on what is stated, and on the replicates.
            turns = in_turn(scenario)
            policies.append(str([turns, from_ranges(scenario, turns[0]), scenario.replicates]))
        recipe = "\n".join([scenario.model_dump_json(exclude=irrelevant), *policies])
        digest = hashlib.sha256(recipe.encode()).hexdigest()[:24]
        replicates = range(scenario.replicates) if self.replicates is None else self.replicates
        return [Job(digest, scenario, self.arm, n, self.keep) for n in replicates]


def check_size(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise InputError(f"{jobs:,} runs is beyond the limit of {MOST_JOBS:,}. Ask for fewer.")


@dataclass
class Runner:
    """Plays each distinct job once, and keeps its workers from one stage to the next."""

    workers: int | None = None  # By default all cores, unless the work is small.
    scheduler: str | None = None
    journal: Path | None = None
    progress: Progress = lambda done, total, message: None
    announce: Callable[[str], None] = lambda text: None  # For an answer that is known early.
    finished: dict[str, Output] = field(default_factory=dict)
    _backend: backends.Processes | backends.Cluster | None = None
    _played: int = 0
    _seconds: float = 0.0  # Of all the work asked for so far.

    def __enter__(self) -> Self:
        if self.journal:
            self.finished |= read_journal(self.journal)
        return self

    def __exit__(self, *error: object) -> None:
        if self._backend:
            self._backend.close()

    def simulate(
        self,
        runs: list[Run],
        message: str = "Simulating",
        paused: PausedMarkets | None = None,
        only: Collection[str] | None = None,
    ) -> Tables:
        """The runs' tables, or `only` some. Markets go on from `paused`, and are left there."""
        jobs = [run.jobs() for run in runs]
        distinct = {job.key: job for run in jobs for job in run}
        coming = self.finished.keys() | distinct.keys()
        missing = [job for job in distinct.values() if job.key not in self.finished]
        # A job is not played if another plays the same market and keeps more of it.
        fuller = {job.key: key for job in missing for key in job.fuller_keys() if key in coming}
        missing = [job for job in missing if job.key not in fuller]
        missing.sort(key=lambda job: job.replicate)  # Neighbouring jobs then share a network.
        if paused:
            missing = paused.hand_over(missing)
        failures: dict[str, str] = {}
        total = self._played + len(missing)

        def show(status: str = message) -> None:
            self.progress(self._played, total, status)

        if missing:
            show()
            for batch in self._play(missing, show):
                failures |= {key: value for key, value in batch.items() if isinstance(value, str)}
                done = {key: value for key, value in batch.items() if not isinstance(value, str)}
                if paused:
                    paused.take_back([distinct[key] for key in done], done)
                if self.journal and done:
                    write_journal(self.journal, done)
                self.finished |= done
                self._played += len(batch)
                show()
        if failures:
            raise RunError(_failure_report(runs, jobs, failures, len(distinct)))
        self.finished |= {key: last_rounds(self.finished[full]) for key, full in fuller.items()}
        return gather(runs, jobs, self.finished, only)

    def _play(self, jobs: list[Job], show: Callable[[str], None]) -> backends.Finished:
        import loky

        seconds = sum(job.seconds() for job in jobs)
        self._seconds += seconds
        workers = self.workers or (loky.cpu_count() if self._seconds > WORTH_WORKERS else 1)
        if not self.scheduler:
            workers = affordable_workers(jobs, workers)
        batches = list(_batches(jobs, min(BATCH_SECONDS, seconds / (8 * max(workers, 2)))))
        if not self._backend and self.scheduler:
            self._backend = backends.Cluster(self.scheduler)
        elif not self._backend and min(workers, len(batches)) > 1:
            self._backend = backends.Processes(workers)
        return self._backend.play(batches, show) if self._backend else map(play_batch, batches)


def _batches(jobs: list[Job], seconds: float) -> Iterator[list[Job]]:
    batch, filled = [], 0.0
    for job in jobs:
        batch.append(job)
        filled += job.seconds()
        if filled >= seconds:
            yield batch
            batch, filled = [], 0.0
    if batch:
        yield batch


def _failure_report(runs: list[Run], jobs: list[list[Job]], why: dict[str, str], total: int) -> str:
    lines = {
        job.key: f"  {', '.join(f'{k} {v}' for k, v in run.labels.items())}, "
        f"seed {job.scenario.seed}, replicate {job.replicate}: {why[job.key]}"
        for run, its_jobs in zip(runs, jobs, strict=True)
        for job in its_jobs
        if job.key in why
    }
    said = [f"{len(lines)} of {total} runs failed, so no means were taken:"]
    said += list(lines.values())[:10]
    if len(lines) > 10:
        said.append(f"  and {len(lines) - 10} more")
    market = "HiringMarket(scenario, rng=SEED, policy=ARM, replicate=REPLICATE)"
    return "\n".join([*said, f"To step through one: {market}."])


def gather(
    runs: list[Run],
    jobs: list[list[Job]],
    outputs: dict[str, Output],
    only: Collection[str] | None = None,
) -> Tables:
    """Each table's rows from every job, in the order of the runs, with names for the codes."""
    parts: dict[str, list[tuple[Run, int, Array]]] = defaultdict(list)
    for run, its_jobs in zip(runs, jobs, strict=True):
        for job in its_jobs:
            for table, rows in outputs[job.key].items():
                if only is None or table in only:
                    parts[table].append((run, job.replicate, rows))
    return {table: _frame(pieces) for table, pieces in parts.items()}


def _frame(pieces: list[tuple[Run, int, Array]]) -> pd.DataFrame:
    sizes = [len(rows) for _, _, rows in pieces]
    columns: dict[str, Any] = {
        label: pd.Series([run.labels[label] for run, _, _ in pieces]).repeat(sizes).array
        for label in pieces[0][0].labels
    }
    columns["replicate"] = np.repeat([replicate for _, replicate, _ in pieces], sizes)
    for name in dict.fromkeys(name for _, _, rows in pieces for name in rows.dtype.names or ()):
        columns[name] = np.concatenate(
            [_column(run.scenario, rows, name) for run, _, rows in pieces]
        )
    return pd.DataFrame(columns)


def _column(scenario: Scenario, rows: Array, name: str) -> Array:
    if name not in (rows.dtype.names or ()):
        return np.full(len(rows), np.nan)
    if name in ("model", "judge"):
        names = scenario.model_names()
    elif name == "segment":
        names = scenario.segment_names()
    elif name in ("group", "occupation"):
        names = list(getattr(scenario, f"{name}s"))
    elif name == "access":
        names = list(ACCESS)
    elif name == "side":
        names = ["writer", "judge"]
    else:
        return np.asarray(rows[name])
    return np.asarray(np.array(names, dtype=object)[rows[name]])


def machine_bytes() -> float:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.is_file() else ""
    return min(float(psutil.virtual_memory().total), float(limit if limit.isdigit() else "inf"))


def market_bytes(scenario: Scenario) -> float:
    """The peak for one market. The sizes are rounded from the measured peaks of large markets."""
    applicants, models = scenario.applicants, len(scenario.model_names())
    judges = len(scenario.employers.judges)
    network = 300 + 75 * scenario.network.neighbours
    choosing = models * (4 + 36 * applicants.revision_rate)
    trying_judges = 15 * judges * scenario.employers.revision_rate
    return applicants.count * (network + choosing + applicants.applications * (15 + trying_judges))


def table_bytes(job: Job) -> float:
    """What one job adds to the tables, which hold a row for each round and model in use."""
    if job.keep not in ("all", "paths"):
        return 0
    models = len(job.scenario.applicants.writers) + len(job.scenario.employers.judges)
    return job.scenario.rounds * 150 * models


def affordable_workers(jobs: Sequence[Job], wanted: int) -> int:
    """As many of the workers wanted as memory can hold. Refuses work that not even one could do."""
    scenarios = {id(job.scenario): job.scenario for job in jobs}
    each = max(map(market_bytes, scenarios.values()))
    tables, room = sum(map(table_bytes, jobs)), machine_bytes()
    if PROCESS + each + tables <= room:
        return max(1, min(wanted, int((0.9 * room - PROCESS - tables) // (PROCESS + each))))
    raise InputError(
        f"this run needs about {(PROCESS + each + tables) / 1e9:,.1f} GB of memory, and this "
        f"machine has {room / 1e9:,.1f} GB. Lower applicants.count, rounds or replicates, use "
        "fewer models or arms, or run on a cluster with --scheduler."
    )
