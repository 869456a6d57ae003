"""What the server remembers for all its visitors, within fixed bounds."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import Generic, TypeVar

from simulator.engine.execution import Progress, Runner
from simulator.engine.jobs import Output

Item = TypeVar("Item")


class Recent(Generic[Item]):
    """Forgets the oldest items once their sizes pass `most`. The newest always stays."""

    def __init__(self, most: int, size: Callable[[Item], int] = lambda _: 1) -> None:
        self._most, self._size, self._lock = most, size, Lock()
        self._items: dict[str, Item] = {}

    def items(self) -> dict[str, Item]:
        with self._lock:
            return dict(self._items)

    def add(self, new: Mapping[str, Item]) -> None:
        with self._lock:
            self._items = {key: item for key, item in self._items.items() if key not in new}
            self._items |= new
            total = sum(map(self._size, self._items.values()))
            while total > self._most and len(self._items) > 1:
                total -= self._size(self._items.pop(next(iter(self._items))))


def finished_jobs(most_bytes: int = 300_000_000) -> Recent[Output]:
    return Recent(most_bytes, lambda output: sum(rows.nbytes for rows in output.values()))


@contextmanager
def remembering(jobs: Recent[Output], progress: Progress) -> Iterator[Runner]:
    """A runner whose work is kept even if it is interrupted, as it is by any click."""
    with Runner(progress=progress, finished=jobs.items()) as runner:
        try:
            yield runner
        finally:
            jobs.add(runner.finished)
