"""Splitting a table of lifts into what all judges like, and what each likes in itself and its kin.

A judge that tells good writing from bad more sharply, and writes well, scores its own text high
with no self-preference. So its own cell is compared with a line: its lifts for other vendors'
writers, against what other vendors' judges give the same writers.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.outcome import Tables
from simulator.experiments.intervals import Z
from simulator.judges.calibrate import lift_table
from simulator.judges.calibrate.lift_table import LEAST_TASTE, LiftTable
from simulator.judges.calibrate.tables import EFFECT_COLUMNS, NOT_IDENTIFIED, REFERENCE
from simulator.scenario.evidence.schema import HUMAN

SLOPE_SD = 0.5  # Assumed, around a slope of 1. It decides where the writers are too alike to.
UNKNOWN = (np.nan, np.nan, np.nan, np.nan, NOT_IDENTIFIED)


def result_tables(
    table: LiftTable,
    reference: str | None,
    families: Mapping[str, str],
    set_aside: Sequence[str] = (),
) -> Tables:
    """Judges that are set aside get only lifts."""
    shown = table.relative_to(reference)
    kept = lift_table.without_judges(shown, set_aside)
    found = {
        "lifts": lift_table.lifts(shown, reference),
        "edges": lift_table.edges(kept),
        "effects": lift_table.effects(kept, reference),
    }
    judges, writers = (
        np.array([families[name].casefold() for name in side])
        for side in (kept.judges, kept.writers)
    )
    is_outside = (judges[:, None] != writers) & (kept.items > 0)
    rows = [*_shared(kept, is_outside, reference)]
    for row, judge in enumerate(kept.judges):
        if judge != HUMAN and kept.items[row].any():
            others = is_outside & (judges != judges[row])[:, None]
            rows += _own(kept, row, others, writers == judges[row])
    split = pd.DataFrame(rows, columns=EFFECT_COLUMNS).astype({"flag": object})
    has_split = split.query("term in ('self', 'vendor')")["estimate"].notna().any()
    return found | ({"tastes": split} if has_split else {})


def _writer_effects(table: LiftTable, cells: Array, anchor: int) -> tuple[Array, Array]:
    """[writer, cell]: least-squares weights for its lead over the anchor; and which are known."""
    design = np.hstack(table.terms()[:2]) * cells.reshape(-1, 1)
    of_writer = np.eye(design.shape[1])[len(table.judges) :]
    contrasts = of_writer - of_writer[anchor]
    weights = contrasts @ np.linalg.pinv(design, rcond=1e-10)
    return weights, np.abs(weights @ design - contrasts).max(axis=1) < 1e-6


def _row(table: LiftTable, value: float, variance: float) -> tuple[Any, ...]:
    _, low, high = table.interval(value, variance)
    return value, low, high, (high - value) / Z, None


def _shared(
    table: LiftTable, is_outside: Array, reference: str | None
) -> Iterator[tuple[Any, ...]]:
    anchor = table.writers.index(reference) if reference else int(is_outside.sum(axis=0).argmax())
    weights, known = _writer_effects(table, is_outside, anchor)
    if not reference:
        weights = weights - weights[known].mean(axis=0)
    for writer, own, is_known in zip(table.writers, weights, known, strict=True):
        found = _row(table, own @ table.lifts.reshape(-1), own @ table.covariance @ own)
        if writer == reference:
            found = 0.0, np.nan, np.nan, np.nan, REFERENCE
        yield "writer", writer, *(found if is_known else UNKNOWN)


def _own(table: LiftTable, row: int, others: Array, is_kin: Array) -> Iterator[tuple[Any, ...]]:
    judge, count, lifts = table.judges[row], len(table.writers), table.lifts.reshape(-1)
    is_measured, is_own = table.items[row] > 0, np.array(table.writers) == judge
    anchor = int((others.sum(axis=0) * (is_measured & ~is_kin)).argmax())
    theirs, known = _writer_effects(table, others, anchor)
    known &= is_measured
    targets = {"self": is_own, "vendor": is_kin & ~is_own}
    if not (base := known & ~is_kin).any():
        yield from ((term, judge, *UNKNOWN) for term, among in targets.items() if among.any())
        return
    its = np.eye(count, lifts.size, row * count)
    its, theirs = its - its[base].mean(axis=0), theirs - theirs[base].mean(axis=0)
    x, excess = theirs[base] @ lifts, (its - theirs)[base]
    noise = np.mean((excess @ table.covariance * excess).sum(axis=1)) + LEAST_TASTE**2
    information = x @ x + noise / SLOPE_SD**2
    slope, slope_variance = 1 + x @ (excess @ lifts) / information, noise / information
    for term, among in targets.items():
        if (among & known).any():
            standing = theirs[among & known].mean(axis=0)
            weights = its[among & known].mean(axis=0) - slope * standing
            variance = (
                weights @ table.covariance @ weights + (standing @ lifts) ** 2 * slope_variance
            )
            yield term, judge, *_row(table, weights @ lifts, variance)
        elif among.any():
            yield term, judge, *UNKNOWN
    yield "slope", judge, *(_row(table, slope, slope_variance) if base.sum() > 1 else UNKNOWN)
