"""Where batches of jobs run: on local processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Protocol

from simulator.common.errors import OutOfMemory
from simulator.common.garbage import collect_seldom
from simulator.engine.cluster import Cluster as Cluster
from simulator.engine.feeding import Finished as Finished
from simulator.engine.feeding import feed
from simulator.engine.jobs import Job, pack

RESTARTS = 2  # Of local workers, after one dies.


class Backend(Protocol):
    def play(self, batches: list[list[Job]], show: Callable[[str], None]) -> Finished: ...

    def close(self) -> None: ...


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    collect_seldom()

    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if sys.platform != "win32":
        threading.Thread(target=die_with_parent, daemon=True).start()


class Processes:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._start()

    def _start(self) -> None:
        # loky spawns on every platform, and needs no `if __name__ == "__main__"` in a script.
        import loky

        single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        self._executor = loky.ProcessPoolExecutor(
            self._workers, initializer=_start_worker, initargs=(os.getpid(),), env=single
        )

    def play(self, batches: list[list[Job]], show: Callable[[str], None]) -> Finished:
        left = dict(enumerate(batches))
        for _ in range(1 + RESTARTS):
            try:
                yield from feed(
                    self._executor,
                    left,
                    lambda: 2 * self._workers,
                    pack,
                )
                return
            except BrokenExecutor:
                self.close()
                self._start()
        raise OutOfMemory(f"workers died {1 + RESTARTS} times, most likely for lack of memory.")

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
