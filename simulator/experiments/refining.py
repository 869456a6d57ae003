"""Filling in a map from a coarse grid, looking closer only where the answers differ."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from math import ceil

import numpy as np

Place = tuple[int, ...]
Box = tuple[tuple[int, int], ...]  # Its first and last index along each axis.
STRIDE = 4  # The widest gap in the coarse grid.


def refine(
    shape: Sequence[int], ordered: Sequence[bool], decide: Callable[[list[Place]], list[str]]
) -> dict[Place, Place]:
    """Ask `decide` for as few places as will do. Returns each other place, and one to copy.

    Nothing is inferred along an axis that is not `ordered`, such as a list of rules.
    """
    boxes: list[Box] = list(product(*map(_coarse_sides, shape, ordered)))
    known: dict[Place, str] = {}
    copied: dict[Place, Place] = {}
    while True:
        corners = dict.fromkeys(place for box in boxes for place in product(*box))
        between = {
            place: source
            for place in corners
            if place not in known and (source := _between_equals(place, ordered, known, copied))
        }
        copied |= between
        known |= {place: known[source] for place, source in between.items()}
        if wanted := [place for place in corners if place not in known]:
            known.update(zip(wanted, decide(wanted), strict=True))
        # A place decided for a neighbour can lie on a box's side, and contradict its corners.
        divided = [
            part for box in boxes for part in (_halves(box) if _is_mixed(box, known) else [box])
        ]
        if len(divided) == len(boxes):
            break
        boxes = divided
    for box in boxes:
        corner = tuple(first for first, _ in box)
        copied |= {p: copied.get(corner, corner) for p in _places(box) if p not in known}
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
