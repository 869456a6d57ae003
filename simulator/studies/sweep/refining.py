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
    while True:
        corners = dict.fromkeys(place for box in boxes for place in product(*box))
        if wanted := [place for place in corners if place not in known]:
            known.update(zip(wanted, decide(wanted), strict=True))
        # A place decided for a neighbour can lie on a box's side, and contradict its corners.
        divided = [
            part for box in boxes for part in (_halves(box) if _is_mixed(box, known) else [box])
        ]
        if len(divided) == len(boxes):
            break
        boxes = divided
    return {
        place: tuple(first for first, _ in box)
        for box in boxes
        for place in _places(box)
        if place not in known
    }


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
