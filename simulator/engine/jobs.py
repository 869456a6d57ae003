"""One replicate of one arm: the unit of work, and how its results and its market are kept."""

import traceback
import uuid
import zipfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from pickle import PicklingError
from typing import Any

import cloudpickle
import numpy as np

from simulator.common.arrays import Array
from simulator.common.version import __version__
from simulator.engine.recording import Keep, Recording
from simulator.files.text import writing
from simulator.scenario.registry import FOR_WORKERS, users_own
from simulator.scenario.schema import Scenario

Output = dict[str, Array]  # Record arrays, by table.
PAUSED = "paused"  # Not a table, but the pickled market. It never leaves memory.

MOST_BYTES = 500_000_000


@dataclass(frozen=True)
class Job:
    recipe: str  # A digest of all that its market depends on, apart from the fields below.
    scenario: Scenario
    arm: str
    replicate: int
    keep: Keep
    paused: bytes | None = field(default=None, repr=False)  # The market, where it last stopped.
    will_go_on: bool = False  # Whether to hand the market back, for a longer job.

    @property
    def market(self) -> str:
        """Equal for jobs that differ only in their number of rounds."""
        return f"{self.recipe}-{self.keep}-{self.replicate}"

    @property
    def key(self) -> str:
        """Equal for jobs that must give equal results."""
        return f"{self.market}-{self.scenario.rounds}"

    def fuller_keys(self) -> list[str]:
        """Of the jobs that play the same market and keep more of it."""
        fuller: list[Keep] = ["all", "paths"] if self.keep == "final" else []
        return [replace(self, keep=keep).key for keep in fuller]

    def paused_bytes(self) -> int:
        """A rough guess at the size of the pickled market and its record."""
        applicants = self.scenario.applicants
        per_round = 250 if self.keep == "final" else 1000
        return 60 * applicants.count * applicants.applications + per_round * self.scenario.rounds

    def seconds(self) -> float:
        """A rough guess, for batching and for deciding whether workers are worth starting."""
        applicants = self.scenario.applicants
        readings = 2 if self.scenario.policies_of(self.arm) else 1
        reading = 3e-8 * applicants.count * applicants.applications
        return self.scenario.rounds * (0.0005 + reading * readings) + 5e-6 * applicants.count


def play(job: Job) -> Output:
    if job.paused:
        recording: Recording = cloudpickle.loads(job.paused)
    else:
        recording = Recording(job.scenario, job.arm, job.replicate, job.keep)
    recording.play(job.scenario)
    output = recording.tables()
    if job.will_go_on:
        with suppress(TypeError, PicklingError):  # A user's rule may hold an open file, say.
            output[PAUSED] = np.frombuffer(cloudpickle.dumps(recording), dtype=np.uint8)
    recording.close()
    return output


def pack(jobs: list[Job]) -> bytes:
    """All that a worker needs, the user's own rules and metrics included."""
    return bytes(cloudpickle.dumps((jobs, list(map(users_own, FOR_WORKERS)))))


def play_packed(version: str, packed: bytes) -> dict[str, Output | str]:
    if version != __version__:
        raise RuntimeError(f"a worker has hiresim {__version__}, but this run needs {version}")
    jobs, extensions = cloudpickle.loads(packed)
    for registry, own in zip(FOR_WORKERS, extensions, strict=True):
        for name in users_own(registry):  # A cluster's worker may hold an earlier run's.
            del registry[name]
        registry.update(own)
    return play_batch(jobs)


def play_batch(jobs: list[Job]) -> dict[str, Output | str]:
    """Each job's output, or else what went wrong and where."""
    outputs: dict[str, Output | str] = {}
    for job in jobs:
        try:
            outputs[job.key] = play(job)
        except MemoryError:
            raise  # It is no fault of this replicate, and resuming would not help.
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            outputs[job.key] = f"{type(error).__name__}: {error} ({place.filename}:{place.lineno})"
    return outputs


class PausedMarkets:
    """Markets that wait in memory to be played on. None is ever written to disk.

    A market that is not here starts again from round 0, which gives the same numbers.
    That happens beyond the memory allowed, if it cannot be pickled, and after an interruption.
    """

    def __init__(self) -> None:
        self._markets: dict[str, tuple[int, bytes]] = {}
        self.is_last_stage = False

    def hand_over(self, jobs: list[Job]) -> list[Job]:
        """The jobs, each with its market if that is here. Other markets are forgotten."""
        markets, self._markets = self._markets, {}
        handed, size = [], 0
        for job in jobs:
            played, market = markets.get(job.market, (0, None))
            size += job.paused_bytes()
            paused = market if played < job.scenario.rounds else None
            will_go_on = size <= MOST_BYTES and not self.is_last_stage
            handed.append(replace(job, paused=paused, will_go_on=will_go_on))
        return handed

    def take_back(self, jobs: list[Job], outputs: dict[str, Output]) -> None:
        """Remove the markets from these jobs' outputs, and keep them."""
        for job in jobs:
            if (market := outputs[job.key].pop(PAUSED, None)) is not None:
                self._markets[job.market] = job.scenario.rounds, market.tobytes()


def write_journal(journal: Path, outputs: dict[str, Output]) -> None:
    """Finished jobs go to disk, a file a batch, so that a broken run can be resumed."""
    arrays: dict[str, Any] = {
        f"{key} {table}": rows for key, output in outputs.items() for table, rows in output.items()
    }
    with writing(journal / f"{uuid.uuid4().hex}.npz") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_journal(journal: Path) -> dict[str, Output]:
    outputs: dict[str, Output] = defaultdict(dict)
    for path in journal.glob("*.npz"):
        try:
            with path.open("rb") as file, np.load(file) as stored:
                batch = {name: stored[name] for name in stored.files}
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            continue  # A damaged batch is simply done again.
        for name, rows in batch.items():
            key, _, table = name.partition(" ")
            outputs[key][table] = rows
    return dict(outputs)
