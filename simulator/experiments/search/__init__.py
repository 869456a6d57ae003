"""Searching for a boundary: play where it may lie, look, and play again closer to it.

Where to play next depends on the answers. A replicate gives a noisy yes or no (`along_a_key`),
and a verdict from many replicates is taken as exact (`on_a_map`).
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Protocol, TypeVar


class Boundary(Protocol):
    def next_values(self) -> list[Any]:
        """Where to play next; nowhere once the search is over."""

    def record(self, value: Any, answer: Any, /) -> None: ...


Sought = TypeVar("Sought", bound=Boundary)


def search(
    boundaries: Sequence[Sought], answer: Callable[[list[tuple[Sought, list[Any]]], int], list[Any]]
) -> None:
    """Several advance side by side, so that workers stay busy. `answer` is also given the step."""
    for step in count(1):
        wanted = [(each, values) for each in boundaries if (values := each.next_values())]
        if not wanted:
            return
        boundaries, answers = [each for each, _ in wanted], iter(answer(wanted, step))
        for each, values in wanted:
            for value in values:
                each.record(value, next(answers))
