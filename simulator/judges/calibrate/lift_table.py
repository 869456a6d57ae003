"""A measured judge-by-writer table with its uncertainty, and what follows from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import counted
from simulator.common.errors import InputError
from simulator.engine.outcome import Tables
from simulator.experiments.intervals import Z
from simulator.judges.calibrate.request import JudgeLifts
from simulator.judges.calibrate.tables import (
    ALL,
    AT_REFERENCE,
    EDGE_COLUMNS,
    EFFECT_COLUMNS,
    LIFT_COLUMNS,
    REFERENCE,
    UNKNOWN,
)
from simulator.scenario.evidence.schema import HUMAN

MOST_CELLS = 3000  # Their covariance grows with the square.
THIN = 30  # A cell with fewer items is shrunk.
# Assumed SDs of a cell around "writer effect plus own-text bonus": the least for any cell, and
# what is added for a judge's own text.
LEAST_TASTE, OWN_TASTE = 0.1, 0.3
TASTES_WORDING = 0.446  # The weight of wording at which pick rates have tastes of that size.

SLOPE_SD = 0.5  # Assumed, around a slope of 1. It decides if the writers are too alike.


def check_size(judges: int, writers: int) -> None:
    if judges * writers > MOST_CELLS:
        raise InputError(
            f"{judges:,} judges by {writers:,} writers is beyond the limit of {MOST_CELLS:,} "
            "cells. Leave some out, or check that the judge and writer columns are the right ones."
        )


@dataclass(frozen=True)
class LiftTable:
    judges: list[str]
    writers: list[str]
    lifts: Array  # [judge, writer]
    covariance: Array  # Between the cells, judge by judge.
    items: Array  # [judge, writer]: 0 if a cell was not measured, and infinite if uncounted.
    taste_unit: float = 1.0  # What LEAST_TASTE and OWN_TASTE are multiplied by.

    @property
    def has_counts(self) -> bool:
        return bool(np.isfinite(self.items).all())

    def errors(self) -> Array:
        errors: Array = np.sqrt(np.maximum(np.diag(self.covariance), 0))
        return errors.reshape(self.lifts.shape)

    def interval(self, value: float, variance: float) -> tuple[float, float, float]:
        margin = Z * np.sqrt(max(variance, 0)) if self.has_counts else np.nan
        return value, value - margin, value + margin

    def relative_to(self, writer: str | None) -> "LiftTable":
        """With this writer, or else the mean of all, as every judge's zero."""
        judges, writers = self.lifts.shape
        zero = np.full(writers, 1 / writers)
        if writer is not None:
            zero = np.eye(writers)[self.writers.index(writer)]
        blocks = self.covariance.reshape(judges, writers, judges, writers)
        blocks = blocks - (blocks @ zero)[..., None]
        blocks -= np.einsum("awbv,w->abv", blocks, zero)[:, None]
        lifts = self.lifts - (self.lifts @ zero)[:, None]
        return replace(self, lifts=lifts, covariance=blocks.reshape(self.covariance.shape))

    def statuses(self, zero: str | None) -> list[str]:
        """For each cell. A lift is measured only if the cell that it is taken from is too."""
        fewest = self.items
        if zero is not None:
            fewest = np.minimum(fewest, fewest[:, [self.writers.index(zero)]])
        found = np.select([self.items == 0, fewest < THIN], ["assumed", "fitted"], "measured")
        return list(map(str, found.flat))

    def scaled(self, factor: float) -> "LiftTable":
        return replace(self, lifts=factor * self.lifts, covariance=factor**2 * self.covariance)

    def from_probits(self, wording: float) -> "LiftTable":
        """The assumed tastes scale too, so that no verdict depends on the assumed `wording`."""
        return replace(self.scaled(wording), taste_unit=wording / TASTES_WORDING)

    def lifts_of(self, judge: str) -> JudgeLifts | None:
        if judge not in self.judges:
            return None
        row = self.judges.index(judge)
        measured = np.flatnonzero(self.items[row])
        cells = row * len(self.writers) + measured
        writers = [self.writers[at] for at in measured]
        return JudgeLifts(writers, self.lifts[row, measured], self.covariance[np.ix_(cells, cells)])

    def terms(self) -> tuple[Array, Array, Array]:
        """For each cell, indicators of its judge, of its writer, and of a judge's own text."""
        judges, writers = self.lifts.shape
        of_judge = np.repeat(np.eye(judges), writers, axis=0)
        is_own = np.array([j == w for j, w in product(self.judges, self.writers)])
        return of_judge, np.tile(np.eye(writers), (judges, 1)), of_judge * is_own[:, None]


def is_connected(table: LiftTable) -> bool:
    """Whether measured cells link every judge and writer with every other."""
    links = np.hstack(table.terms()[:2])[table.items.reshape(-1) > 0]
    return bool(np.linalg.matrix_rank(links) == links.shape[1] - 1)


def smoothed(table: LiftTable) -> LiftTable:
    """Thin cells move towards "writer effect plus own-text bonus", and empty ones are set to it.

    The covariance includes how far a cell's true value may lie from that pattern.
    """
    items, lifts = table.items.reshape(-1), table.lifts.reshape(-1)
    if (items >= THIN).all():
        return table
    of_judge, of_writer, of_own = table.terms()
    measured, is_own = items > 0, of_own.sum(axis=1)
    simple = np.hstack([of_judge, of_writer])
    design = np.column_stack([simple, is_own])
    if not is_connected(table):
        raise InputError(
            "the judges fall into groups that have no writer in common, so they make no one "
            "table. Calibrate each group by itself."
        )
    if np.linalg.matrix_rank(design[measured]) < simple.shape[1]:
        design = simple  # The bonus cannot be told from the writers' effects, which get it all.
    least_variance = (table.taste_unit * LEAST_TASTE) ** 2
    own_variance = is_own * (table.taste_unit * OWN_TASTE) ** 2
    weights = measured / (np.diag(table.covariance) + least_variance + own_variance)
    weighted = design.T * weights
    to_residual = np.eye(len(lifts)) - design @ (
        np.linalg.pinv(weighted @ design, rcond=1e-10, hermitian=True) @ weighted
    )
    residuals, with_residuals = to_residual @ lifts, to_residual @ table.covariance
    noise = (with_residuals * to_residual).sum(axis=1)
    excess = weights @ (residuals**2 - noise - to_residual**2 @ own_variance)
    freedom = weights @ (to_residual**2).sum(axis=1)
    taste = max(excess / freedom if freedom > 1e-6 else 0, least_variance) + own_variance

    pull = np.select([~measured, items < THIN], [1, noise / (noise + taste)], 0)[:, None]
    moved = pull * to_residual
    covariance = table.covariance - pull * with_residuals
    covariance -= covariance @ moved.T
    covariance += (moved * taste) @ moved.T
    shrunk = (lifts - moved @ lifts).reshape(table.lifts.shape)
    return replace(table, lifts=shrunk, covariance=covariance)


def cautions(table: LiftTable) -> list[str]:
    notes = []
    if thin := np.count_nonzero((table.items > 0) & (table.items < THIN)):
        notes.append(
            f"For {counted(int(thin), 'cell')} there are fewer than {THIN} items, so the lift is "
            "shrunk towards the writer's effect plus the usual bonus for a judge's own text, and "
            "marked as fitted."
        )
    if empty := np.count_nonzero(table.items == 0):
        notes.append(
            f"For {counted(int(empty), 'cell')} there are no data. A market fills in such a lift "
            "from the other cells, and reports it as unknown."
        )
    return notes


def lifts(table: LiftTable, reference: str | None) -> pd.DataFrame:
    rows, variances, statuses = [], np.diag(table.covariance), table.statuses(reference)
    for at, (judge, writer) in enumerate(product(table.judges, table.writers)):
        found = (*table.interval(table.lifts.flat[at], variances[at]), statuses[at])
        if writer == reference:
            found = 0.0, np.nan, np.nan, REFERENCE
        items = table.items.flat[at]
        rows.append((judge, writer, *found, items if np.isfinite(items) else np.nan))
    return pd.DataFrame(rows, columns=[*LIFT_COLUMNS, "items"])


def edges(table: LiftTable) -> pd.DataFrame:
    """For each pair of models whose four cells were measured, and then for their mean."""
    cell = {pair: at for at, pair in enumerate(product(table.judges, table.writers))}
    both = [name for name in table.judges if name in table.writers and name != HUMAN]
    signs, total, rows = np.array([1, -1, 1, -1]) / 2, np.zeros(len(cell)), []
    for a, b in combinations(both, 2):
        cells = [cell[a, a], cell[a, b], cell[b, b], cell[b, a]]
        if table.items.flat[cells].all():
            variance = signs @ table.covariance[np.ix_(cells, cells)] @ signs
            rows.append((a, b, *table.interval(signs @ table.lifts.flat[cells], variance)))
            total[cells] += signs
    mean = (np.nan, np.nan, np.nan)
    if rows:
        total /= len(rows)
        edge, variance = total @ table.lifts.reshape(-1), total @ table.covariance @ total
        mean = table.interval(float(edge), float(variance))
    return pd.DataFrame([*rows, (ALL, ALL, *mean)], columns=EDGE_COLUMNS)


def effects(table: LiftTable, reference: str | None) -> pd.DataFrame:
    """The measured cells split by least squares into writer effects and self-preference."""
    measured = table.items.reshape(-1) > 0
    design = np.hstack(table.terms()) * measured[:, None]
    inverse, (judges, writers) = np.linalg.pinv(design, rcond=1e-10), table.lifts.shape
    unit = np.eye(design.shape[1])
    of_writer = dict(zip(table.writers, unit[judges : judges + writers], strict=True))
    zero = of_writer[reference] if reference else np.mean(list(of_writer.values()), axis=0)
    contrasts = {("writer", name): term - zero for name, term in of_writer.items()}
    for name, term in zip(table.judges, unit[judges + writers :], strict=True):
        if name in table.writers:
            contrasts["self", name] = term
    rows = []
    for (term, name), contrast in contrasts.items():
        weights = contrast @ inverse
        found = _row(table, weights @ table.lifts.reshape(-1), weights @ table.covariance @ weights)
        if (term, name) == ("writer", reference):
            found = AT_REFERENCE
        elif not np.allclose(weights @ design, contrast, atol=1e-6):
            found = UNKNOWN
        rows.append((term, name, *found))
    return pd.DataFrame(rows, columns=EFFECT_COLUMNS).astype({"flag": object})


def result_tables(
    table: LiftTable,
    reference: str | None,
    families: Mapping[str, str],
    set_aside: Sequence[str] = (),
) -> Tables:
    """The lifts, edges and effects, and `tastes`: shared taste apart from self-preference.

    A judge that tells good writing from bad more sharply, and writes well, scores its own text high
    with no self-preference. So its own cell is compared with a line: its lifts for other vendors'
    writers, against what other vendors' judges give the same writers.
    Judges that are set aside get only lifts.
    """
    shown = table.relative_to(reference)
    is_set_aside = np.isin(shown.judges, set_aside)[:, None]
    kept = replace(shown, items=np.where(is_set_aside, 0, shown.items))  # As if never measured.
    found = {
        "lifts": lifts(shown, reference),
        "edges": edges(kept),
        "effects": effects(kept, reference),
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
            found = AT_REFERENCE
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
    noise = np.mean((excess @ table.covariance * excess).sum(axis=1))
    noise += (table.taste_unit * LEAST_TASTE) ** 2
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
