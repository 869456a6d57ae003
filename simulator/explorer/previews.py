"""Answers for someone who is waiting: a comparison that sharpens, and a market at one round."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from simulator.engine.execution import Runner
from simulator.engine.jobs import Output
from simulator.explorer.network import network
from simulator.market.model import HiringMarket
from simulator.reporting.style import drawn
from simulator.scenario.loading import choose_arms, load_scenario
from simulator.scenario.schema import Scenario
from simulator.studies.compare import design as compare
from simulator.studies.results import Results

REMEMBERED_JOBS = 1500


def compare_gradually(
    scenario: Scenario, memory: dict[str, Output], progress: Callable[[int, int, str], None]
) -> Iterator[Results]:
    """The comparison on ever more replicates, ending with what `compare` gives.

    `memory` keeps finished jobs between calls, so a change of policy leaves the baseline done.
    """
    arms = choose_arms(scenario, None)
    runs = [run.jobs() for run in compare.arm_runs(scenario, arms)]
    if len(memory) > REMEMBERED_JOBS:
        for key in memory.keys() - {job.key for jobs in runs for job in jobs}:
            del memory[key]
    missing = (job.replicate for jobs in runs for job in jobs if job.key not in memory)
    count = max(1, min(missing, default=scenario.replicates))
    while True:
        partial = load_scenario(scenario, {"replicates": count})
        plan = compare.plan("compare", partial, arms)
        tables = plan.make_tables(Runner(1, progress=progress, finished=memory))
        yield Results("compare", partial, plan.options, tables, notes=plan.notes)
        if count == scenario.replicates:
            return
        count = min(2 * count + 1, scenario.replicates)


def network_figure(scenario: Scenario, arm: str, round: int) -> Any:
    """The first replicate's network, by the writers that this round was played with."""
    market = HiringMarket(scenario, policy=arm)
    market.skip_penalty_until(round)
    for _ in range(round):
        market.step()
    return drawn(lambda: network(market))


def zipped(results: Results) -> bytes:
    """The results folder, with its page and figures."""
    buffer = io.BytesIO()
    with (
        tempfile.TemporaryDirectory() as place,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for path in sorted(results.save(Path(place, "results")).rglob("*")):
            archive.write(path, path.relative_to(place))
    return buffer.getvalue()
