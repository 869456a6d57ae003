"""How much memory a run will need, worked out before it starts."""

from collections.abc import Sequence
from pathlib import Path

import psutil

from simulator.common.errors import InputError
from simulator.engine.jobs import Job
from simulator.scenario.schema import Scenario

PROCESS = 300e6  # Bytes for Python and the libraries, in each worker.
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_bytes() -> float:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.is_file() else ""
    return min(float(psutil.virtual_memory().total), float(limit if limit.isdigit() else "inf"))


def _models_in_use(scenario: Scenario) -> tuple[int, int]:
    return len(scenario.applicants.writers), len(scenario.employers.judges)


def market_bytes(scenario: Scenario) -> float:
    """The peak for one market. The sizes are rounded from the measured peaks of large markets."""
    applicants, models = scenario.applicants, len(scenario.model_names())
    judges = _models_in_use(scenario)[1]
    network = 300 + 75 * scenario.network.neighbours
    choosing = models * (4 + 36 * applicants.revision_rate)
    trying_judges = 15 * judges * scenario.employers.revision_rate
    return applicants.count * (network + choosing + applicants.applications * (15 + trying_judges))


def table_bytes(job: Job) -> float:
    """What one job adds to the tables, which hold a row for each round and model in use."""
    if job.keep in ("final", "winner"):
        return 0
    return job.scenario.rounds * 150 * sum(_models_in_use(job.scenario))


def affordable_workers(jobs: Sequence[Job], wanted: int) -> int:
    """As many of the workers wanted as memory can hold. Refuses work that not even one could do."""
    scenarios = {id(job.scenario): job.scenario for job in jobs}
    largest = max(scenarios.values(), key=market_bytes)
    each, tables, room = market_bytes(largest), sum(map(table_bytes, jobs)), machine_bytes()
    if PROCESS + each + tables <= room:
        return max(1, min(wanted, int((0.9 * room - PROCESS - tables) // (PROCESS + each))))
    if each > tables:
        cause = (
            f"a market of {largest.applicants.count:,} applicants and "
            f"{len(largest.model_names()) - 1} known models needs"
        )
        fix = "Lower applicants.count, use fewer models, or run on a cluster with --scheduler."
    else:
        cause, fix = (
            "the tables of every round need",
            "Lower rounds or replicates, or run fewer arms.",
        )
    raise InputError(
        f"{cause} about {(PROCESS + each + tables) / 1e9:,.1f} GB of memory, and this machine has "
        f"{room / 1e9:,.1f} GB. {fix}"
    )
