"""Where batches of jobs run: here, on local processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from typing import Any

from simulator.errors import InputError, RunError, import_extra
from simulator.experiments.jobs import Job, Output, pack, play_batch, play_packed
from simulator.policies.registry import user_rules
from simulator.version import __version__

Finished = Iterator[dict[str, Output | str]]
RESTARTS = 2  # Of local workers, after one dies.


def in_process(batches: list[list[Job]]) -> Finished:
    return map(play_batch, batches)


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


def on_processes(batches: list[list[Job]], workers: int) -> Finished:
    # loky spawns on every platform, and needs no `if __name__ == "__main__"` in a user's script.
    import loky

    left = dict(enumerate(batches))
    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    for _ in range(1 + RESTARTS):
        executor = loky.ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(os.getpid(),), env=single
        )
        try:
            yield from _feed(executor, left, lambda: 2 * workers)
            return
        except BrokenExecutor:
            continue
        finally:
            executor.shutdown(kill_workers=True)
    raise RunError("workers keep dying, perhaps for lack of memory. Try fewer --workers.")


def on_cluster(batches: list[list[Job]], address: str, tell: Callable[[str], None]) -> Finished:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). "
            "Check the address, as in tcp://HOST:8786."
        ) from None

    def window() -> int:
        threads = sum(client.nthreads().values())
        if not threads:
            tell("Waiting for workers to join the cluster")
        return max(4, 3 * threads)

    with client:
        try:
            yield from _feed(client.get_executor(pure=False), dict(enumerate(batches)), window)
        except Exception as error:
            raise RunError(f"the cluster failed: {type(error).__name__}: {error}") from error
