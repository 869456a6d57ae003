"""Where batches of jobs run: on local processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from typing import Any, Protocol

from simulator.common.errors import InputError, RunError, import_extra
from simulator.common.version import __version__
from simulator.engine.jobs import Job, Output, pack, play_packed
from simulator.policies.registry import user_rules

Finished = Iterator[dict[str, Output | str]]
RESTARTS = 2  # Of local workers, after one dies.


class Backend(Protocol):
    def play(self, batches: list[list[Job]], show: Callable[[str], None]) -> Finished: ...

    def close(self) -> None: ...


def _feed(executor: Any, batches: dict[int, list[Job]], window: Callable[[], int]) -> Finished:
    """Keep the workers busy without queueing everything. Finished batches leave `batches`."""
    waiting = iter(list(batches))
    running: dict[Future[Any], int] = {}
    while batches:
        for number in islice(waiting, max(0, window() - len(running))):
            packed = pack(batches[number], user_rules())
            running[executor.submit(play_packed, __version__, packed)] = number
        done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
        for future in sorted(done, key=lambda future: future.exception() is not None):
            yield future.result()
            del batches[running.pop(future)]


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.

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
                yield from _feed(self._executor, left, lambda: 2 * self._workers)
                return
            except BrokenExecutor:
                self.close()
                self._start()
        raise RunError("workers keep dying, perhaps for lack of memory. Try fewer --workers.")

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class Cluster:
    def __init__(self, address: str) -> None:
        distributed = import_extra("distributed", "cluster")
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler {address}: no Dask scheduler answers there ({error}). "
                "Check the address, as in tcp://HOST:8786."
            ) from None

    def play(self, batches: list[list[Job]], show: Callable[[str], None]) -> Finished:
        def window() -> int:
            threads = sum(self._client.nthreads().values())
            if not threads:
                show("Waiting for workers to join the cluster")
            return max(4, 3 * threads)

        executor = self._client.get_executor(pure=False)
        try:
            yield from _feed(executor, dict(enumerate(batches)), window)
        except Exception as error:
            raise RunError(f"the cluster failed: {type(error).__name__}: {error}") from error

    def close(self) -> None:
        self._client.close()
