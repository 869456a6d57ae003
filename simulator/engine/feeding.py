"""Handing batches of jobs to an executor, local or on a cluster, and collecting their results."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any

from simulator.common.version import __version__
from simulator.engine.jobs import Job, Output, play_packed

Finished = Iterator[dict[str, Output | str]]


def feed(
    executor: Any,
    batches: dict[int, list[Job]],
    window: Callable[[], int],
    pack: Callable[[list[Job]], bytes],
) -> Finished:
    """Keep the workers busy without queueing everything. Finished batches leave `batches`."""
    waiting = iter(list(batches))
    running: dict[Future[Any], int] = {}
    while batches:
        for number in islice(waiting, max(0, window() - len(running))):
            running[executor.submit(play_packed, __version__, pack(batches[number]))] = number
        done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
        for future in sorted(done, key=lambda future: future.exception() is not None):
            yield future.result()
            del batches[running.pop(future)]
