"""Filling in a map from a coarse grid, looking closer only where the answers differ."""

from collections.abc import Sequence
from itertools import pairwise, product
from math import ceil

import numpy as np

Place = tuple[int, ...]
Box = tuple[tuple[int, int], ...]  # Its first and last index along each axis.
STRIDE = 4  # The widest gap in the coarse grid.


class MapSearch:
    """Nothing is inferred along an axis that is not `ordered`, such as a list of rules."""

    def __init__(self, shape: Sequence[int], ordered: Sequence[bool]) -> None:
        self._ordered = ordered
        self._boxes: list[Box] = list(product(*map(_coarse_sides, shape, ordered)))
        self._known: dict[Place, str] = {}
        self._copied: dict[Place, Place] = {}

    def record(self, place: Place, answer: str) -> None:
        self._known[place] = answer

    def next_values(self) -> list[Place]:
        known, copied = self._known, self._copied
        while True:
            corners = dict.fromkeys(place for box in self._boxes for place in product(*box))
            unknown = [place for place in corners if place not in known]
            sources = {p: _between_equals(p, self._ordered, known, copied) for p in unknown}
            for place, source in sources.items():
                if source:
                    copied[place], known[place] = source, known[source]
            if wanted := [place for place in unknown if place not in known]:
                return wanted
            # A place decided for a neighbour can lie on a box's side, and contradict its corners.
            parts = [_halves(box) if _is_mixed(box, known) else [box] for box in self._boxes]
            if sum(map(len, parts)) == len(self._boxes):
                return []
            self._boxes = [box for its_parts in parts for box in its_parts]

    def inferred(self) -> dict[Place, Place]:
        """Each place that was not played, and a played one with the same answer."""
        copied = dict(self._copied)
        for box in self._boxes:
            corner = tuple(first for first, _ in box)
            copied |= {p: copied.get(corner, corner) for p in _places(box) if p not in self._known}
        return copied


def _between_equals(
    place: Place, ordered: Sequence[bool], known: dict[Place, str], copied: dict[Place, Place]
) -> Place | None:
    """A neighbour to copy, if the two along some axis were both decided, and agree."""
    for axis in np.flatnonzero(ordered):
        before, after = ((*place[:axis], place[axis] + by, *place[axis + 1 :]) for by in (-1, 1))
        were_decided = all(side in known and side not in copied for side in (before, after))
        if were_decided and known[before] == known[after]:
            return before
    return None


def _coarse_sides(size: int, is_ordered: bool) -> list[tuple[int, int]]:
    if not is_ordered or size <= 3:
        return [(index, index) for index in range(size)]
    gaps = max(2, ceil((size - 1) / STRIDE))
    return list(pairwise(round(index) for index in np.linspace(0, size - 1, gaps + 1)))


def _places(box: Box) -> list[Place]:
    return list(product(*(range(first, last + 1) for first, last in box)))


def _is_mixed(box: Box, known: dict[Place, str]) -> bool:
    return len({known[place] for place in _places(box) if place in known}) > 1


def _halves(box: Box) -> list[Box]:
    sides = [
        list(pairwise((first, (first + last) // 2, last))) if last - first > 1 else [(first, last)]
        for first, last in box
    ]
    return list(product(*sides))
