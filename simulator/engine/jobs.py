"""One replicate of one arm: the unit of work, and its results as plain arrays."""

import traceback
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pickle import PicklingError

import cloudpickle
import numpy as np

from simulator.common.arrays import Array
from simulator.common.version import __version__
from simulator.engine.recording import Keep as Keep
from simulator.engine.recording import Recording
from simulator.scenario.registry import FOR_WORKERS, users_own
from simulator.scenario.schema import Scenario

Output = dict[str, Array]  # Record arrays, by table.
PAUSED = "paused"  # Not a table, but the pickled market. It never leaves memory.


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
        reading = 3e-8 * applicants.count * applicants.applications
        extra = len(self.scenario.policies_of(self.arm)) > 0
        return self.scenario.rounds * (0.0005 + reading * (1 + extra)) + 5e-6 * applicants.count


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
