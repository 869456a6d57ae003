"""The fit, by maximum likelihood, with ties as halves:

P(a wins) = Phi((writer[a] - writer[b] + self[j] * (own_a - own_b) + first[j]) / sqrt(2))
"""

import warnings
from dataclasses import dataclass, replace
from math import pi, sqrt

import numpy as np
import pandas as pd
from scipy import linalg, optimize, sparse, special

from simulator.common.arrays import Array
from simulator.common.english import quoted
from simulator.common.errors import InputError, RunError
from simulator.experiments.intervals import Z, t_margin
from simulator.judges.calibrate.logs import FEWEST_ITEMS, Judgements

NO_SPREAD = 0.01  # A clustered variance below this share of the plain one, as from endless ties.
Term = tuple[str, int]  # "writer", "self" or "first", and whose it is.

CLEARLY_LIKELIER = 5  # A difference in log likelihood, at which the log itself tells the reading.
CLEARLY_WIDER = 1.3  # A ratio of standard errors, beyond what noise in clustering usually gives.


@dataclass(frozen=True)
class Cells:
    """The distinct set-ups in a log, with their totals."""

    judge: Array
    a: Array
    b: Array
    a_first: Array
    wins: Array
    n: Array
    of_row: Array


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    margin: float
    identified: bool  # If not, `value` depends on setting the confounded terms to zero.
    separated: bool  # Some comparison always went one way, so the true maximum is infinite.

    def interval(self, unit: float = 1.0) -> tuple[float, float, float]:
        if not self.identified:
            return np.nan, np.nan, np.nan
        value, margin = unit * self.value, unit * self.margin
        return value, value - margin, value + margin


@dataclass(frozen=True)
class Fit:
    cells: Cells
    terms: list[Term]
    coefficients: Array
    covariance: Array
    plain_covariance: Array  # For terms whose residuals say nothing of their spread.
    quantile: float
    index: Array  # Each cell's fitted argument of Phi.
    dispersion: float
    freedom: int
    unidentified: Array  # Directions in which the log says nothing.
    unbounded: Array  # Directions that only one-sided comparisons speak of.
    # An item's influence on the coefficients is `by_item @ plain_covariance`.
    by_item: sparse.csr_array | None

    def whose(self, kind: str) -> list[int]:
        """Who has a term of this kind."""
        return [who for its_kind, who in self.terms if its_kind == kind]

    def contrast(self, weights: dict[Term, float]) -> Array:
        return np.array([weights.get(term, 0.0) for term in self.terms])

    def correlations(self, sums: list[dict[Term, float]]) -> Array:
        """Between the estimates of weighted sums of terms."""
        contrasts = np.array([self.contrast(weights) for weights in sums])
        covariance = contrasts @ self.covariance @ contrasts.T
        se = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
        return np.asarray(covariance / np.outer(se, se))

    def estimate(self, weights: dict[Term, float]) -> Estimate:
        """Any weighted sum of terms."""
        contrast = self.contrast(weights)
        identified, bounded = (
            np.abs(contrast @ space).max(initial=0) < 1e-6
            for space in (self.unidentified, self.unbounded)
        )
        variance, plain = (
            contrast @ c @ contrast for c in (self.covariance, self.plain_covariance)
        )
        if not bounded or variance < NO_SPREAD * plain:
            variance = max(variance, plain)
        se = sqrt(max(variance, 0))
        value = float(contrast @ self.coefficients)
        return Estimate(value, se, se * self.quantile, bool(identified), not bounded)


def _cells(log: Judgements) -> Cells:
    shape = (len(log.names),) * 3 + (3,)
    # Put the author who was shown first on the left, so that equal set-ups share a cell.
    swap = log.a_first < 0
    a, b = np.where(swap, log.b, log.a), np.where(swap, log.a, log.b)
    keys = np.ravel_multi_index((log.judge, a, b, np.abs(log.a_first).astype(int)), shape)
    distinct, of_row = np.unique(keys, return_inverse=True)
    wins = np.bincount(of_row, np.where(swap, log.n - log.wins, log.wins))
    judge, a, b, a_first = np.unravel_index(distinct, shape)
    return Cells(judge, a, b, a_first, wins, np.bincount(of_row, log.n), of_row)


def _design(cells: Cells) -> tuple[list[Term], sparse.csr_array]:
    writers, judges = np.union1d(cells.a, cells.b), np.unique(cells.judge)
    groups = {"writer": writers, "self": np.intersect1d(judges, writers), "first": judges}
    terms = [(kind, int(who)) for kind, whose in groups.items() for who in whose]
    column = {kind: np.zeros(max(*writers, *judges) + 1, dtype=int) for kind in groups}
    for position, (kind, who) in enumerate(terms):
        column[kind][who] = position
    rows, ones = np.arange(len(cells.n)), np.ones(len(cells.n))
    own = (cells.a == cells.judge).astype(float) - (cells.b == cells.judge)
    values = np.concatenate([ones, -ones, own, cells.a_first]) / sqrt(2)
    writer, own_text, first = column["writer"], column["self"], column["first"]
    columns = np.concatenate(
        [writer[cells.a], writer[cells.b], own_text[cells.judge], first[cells.judge]]
    )
    return terms, sparse.csr_array((values, (np.tile(rows, 4), columns)), (len(rows), len(terms)))


def _null_space(design: sparse.csr_array) -> Array:
    sizes, directions = np.linalg.eigh((design.T @ design).toarray())
    return np.asarray(directions[:, sizes < 1e-10 * max(sizes.max(), 1)])


def _basis(design: sparse.csr_array) -> list[int]:
    """Independent columns, earlier ones first: writers, then self, then position."""
    left, kept = (design.T @ design).toarray(), []
    for column in range(len(left)):
        if left[column, column] > 1e-7:
            kept.append(column)
            left -= np.outer(left[:, column], left[column]) / left[column, column]
    return kept


def _separated(design: sparse.csr_array, cells: Cells) -> Array:
    """The one-sided cells that the fit could match ever better without cost to any other."""
    side = np.select([cells.wins == cells.n, cells.wins == 0], [1.0, -1.0])
    one_sided, found = np.flatnonzero(side), np.zeros(len(side), dtype=bool)
    free = _null_space(design[np.flatnonzero(side == 0)])
    if not len(one_sided) or not free.shape[1]:
        return found
    gains = (design[one_sided] @ free) * side[one_sided, None]
    gains, pattern = np.unique(gains.round(10), axis=0, return_inverse=True)
    solved = optimize.linprog(
        np.concatenate([np.zeros(free.shape[1]), -np.ones(len(gains))]),
        A_ub=sparse.hstack([sparse.csr_array(-gains), sparse.eye_array(len(gains))]),
        b_ub=np.zeros(len(gains)),
        bounds=[(-1e4, 1e4)] * free.shape[1] + [(0, 1)] * len(gains),
    )
    found[one_sided] = solved.x[free.shape[1] :][pattern] > 0.5
    return found


def _ratios(index: Array) -> tuple[Array, Array]:
    """phi / Phi and phi / (1 - Phi), without overflow."""
    log_density = -(index**2) / 2 - np.log(2 * pi) / 2
    up, down = (np.exp(log_density - special.log_ndtr(side * index)) for side in (1, -1))
    return up, down


def _maximise(design: sparse.csr_array, wins: Array, losses: Array) -> tuple[Array, Array]:
    """The coefficients, and the inverse of the observed information."""
    from statsmodels.genmod import families  # Slow to import.
    from statsmodels.genmod.generalized_linear_model import GLM

    if not design.shape[1]:
        return np.zeros(0), np.zeros((0, 0))
    probit = families.Binomial(families.links.Probit())
    model = GLM(np.column_stack([wins, losses]), design.toarray(), probit)
    with warnings.catch_warnings(action="ignore"):  # It warns of a term for every cell.
        found = model.fit(tol_criterion="params", atol=1e-9, maxiter=300)
    if not found.converged:
        raise RunError("the fit did not converge.")
    return found.params, np.linalg.inv(-model.hessian(found.params, observed=True))


def _wider(one: Array, other: Array) -> Array:
    """A covariance that is the larger of the two along each of their common axes."""
    ratios, axes = linalg.eigh(one, other)
    back = other @ axes
    return np.asarray(back * np.maximum(ratios, 1) @ back.T)


def fit(log: Judgements) -> Fit:
    cells = _cells(log)
    terms, whole = _design(cells)
    kept = _basis(whole)
    design = whole[:, kept]
    separated = _separated(design, cells)
    unidentified, unbounded = _null_space(whole), _null_space(whole[np.flatnonzero(~separated)])
    # Half a win and half a loss for each unbounded direction keeps the estimate finite.
    directions = unbounded.shape[1] - unidentified.shape[1]
    padding = separated * 0.5 * directions / max(separated.sum(), 1)
    beta, inverse = _maximise(design, cells.wins + padding, cells.n - cells.wins + padding)

    index = design @ beta
    freedom = len(index) - len(kept)
    misfit = (pearson_residuals(cells, index)[~separated] ** 2).sum()
    dispersion = misfit / freedom if freedom > 0 else np.nan
    clusters = 0 if log.item is None else len(np.unique(log.item))
    spread, by_term = inverse * np.fmax(dispersion, 1), None
    if clusters > 1:  # statsmodels would need a dense row for every judgement.
        up, down = (ratio[cells.of_row] for ratio in _ratios(index))
        won = np.where(log.a_first < 0, log.n - log.wins, log.wins)
        scores, shape = won * up - (log.n - won) * down, (len(log.item_names), len(index))
        by_term = sparse.csr_array((scores, (log.item, cells.of_row)), shape) @ whole
        by_item = by_term[:, kept]
        clustered = inverse @ (by_item.T @ by_item).toarray() @ inverse * clusters / (clusters - 1)
        spread = clustered if clusters >= FEWEST_ITEMS else _wider(clustered, spread)
        quantile = float(t_margin(1.0, np.array(clusters)))
    else:
        quantile = float(t_margin(1.0, np.array(freedom + 1))) if dispersion > 1 else Z

    coefficients = np.zeros(len(terms))
    coefficients[kept] = beta
    covariance, plain = np.zeros((2, len(terms), len(terms)))
    covariance[np.ix_(kept, kept)], plain[np.ix_(kept, kept)] = spread, inverse
    return Fit(
        cells=cells,
        terms=terms,
        coefficients=coefficients,
        covariance=covariance,
        plain_covariance=plain,
        quantile=quantile,
        index=index,
        dispersion=dispersion,
        freedom=freedom,
        unidentified=unidentified,
        unbounded=unbounded,
        by_item=by_term,
    )


def pearson_residuals(cells: Cells, index: Array) -> Array:
    chance = np.clip(special.ndtr(index), 1e-12, 1 - 1e-12)
    return np.asarray((cells.wins - cells.n * chance) / np.sqrt(cells.n * chance * (1 - chance)))


def settled(log: Judgements) -> tuple[Judgements, Fit]:
    """A log that has two readings is fitted both ways, and refused if the results differ."""
    fitted = fit(log)
    if log.item is None:
        _refuse_unnamed_items(log, fitted)
    if log.doubtful_winner.any():
        other = fit(replace(log, wins=np.where(log.doubtful_winner, log.n - log.wins, log.wins)))
        if _likelihood(fitted) < _likelihood(other) + CLEARLY_LIKELIER and _differ(fitted, other):
            raise InputError(log.questions["winner"])
    if not log.doubtful_order.any():
        return log, fitted
    unordered = replace(log, a_first=np.where(log.doubtful_order, 0, log.a_first))
    other = fit(unordered)
    known = [[found.identified for found in _effects(one)] for one in (fitted, other)]
    if known[0] == known[1] and not _is_lopsided(log):
        return log, fitted  # With authors on both sides, only position can favour a column.
    positions = (fitted.estimate({("first", who): 1}) for who in fitted.whose("first"))
    if _differ(fitted, other) or any(p.identified and abs(p.value) > p.margin for p in positions):
        raise InputError(log.questions["order"])
    return unordered, other


def _refuse_unnamed_items(log: Judgements, fitted: Fit) -> None:
    plain = _effects(fitted)
    for name, cells in log.unused.items():
        item, values = pd.factorize(cells)
        if not FEWEST_ITEMS <= len(values) <= len(item) / 2:
            continue
        grouped = _effects(fit(replace(log, item=item, item_names=list(values))))
        ratios = [one.se / other.se for one, other in zip(grouped, plain, strict=True) if other.se]
        if ratios and np.mean(ratios) > CLEARLY_WIDER:
            raise InputError(
                f"rows with the same '{name}' go together, and the intervals depend on it. If "
                f"it names the item, add --column {quoted(f'item={name}')}. "
                "If not, add --column item= to take the rows as independent."
            )


def _is_lopsided(log: Judgements) -> bool:
    """Whether the first column clearly tends to hold some author, own text, or the winner."""
    rows = log.doubtful_order
    # Each author has two groups: its texts that others judged, and those that it judged itself.
    groups = [(2 * side + (side == log.judge))[rows] for side in (log.a, log.b)]
    first, second = (np.bincount(group, log.n[rows], 2 * len(log.names)) for group in groups)
    n = first + second
    lead = (2 * log.wins - log.n)[rows]
    always_wins = lead.min() >= 0 and lead.any()
    return bool(always_wins or (abs(first - second) > np.maximum(3 * np.sqrt(n), n / 5)).any())


def _likelihood(fitted: Fit) -> float:
    cells, index = fitted.cells, fitted.index
    losses = cells.n - cells.wins
    return float(cells.wins @ special.log_ndtr(index) + losses @ special.log_ndtr(-index))


def _effects(fitted: Fit) -> list[Estimate]:
    zero, *writers = fitted.whose("writer")
    effects = [fitted.estimate({("writer", who): 1, ("writer", zero): -1}) for who in writers]
    return effects + [fitted.estimate({("self", who): 1}) for who in fitted.whose("self")]


def _differ(one: Fit, other: Fit) -> bool:
    """Whether an effect is known in one fit only, or moves by more than its standard error."""
    return any(
        a.identified != b.identified or (a.identified and abs(a.value - b.value) > min(a.se, b.se))
        for a, b in zip(_effects(one), _effects(other), strict=True)
    )
