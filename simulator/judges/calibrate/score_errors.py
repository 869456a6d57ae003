"""What a log of scores says of validity, of how errors are shared, and of wording."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import sqrt

import numpy as np

from simulator.common.arrays import Array
from simulator.experiments.intervals import t_margin
from simulator.experiments.paired_experiments import COIN
from simulator.judges.calibrate.logs import FEWEST_ITEMS
from simulator.judges.calibrate.tables import MOST_JUDGES
from simulator.judges.scores.lifts import LIMIT, Readings, correlate
from simulator.scenario.evidence.schema import HUMAN

NEAR_CHANCE = 0.15  # A validity whose whole interval is nearer to zero than this.


@dataclass(frozen=True)
class Statistic:
    value: float
    influence: Array  # Each item's part in its error.
    is_assumed: bool = False  # Whether it rests on an assumed validity.

    def items(self) -> int:
        return int(np.count_nonzero(self.influence))

    def se(self) -> float:
        items = max(self.items(), 2)
        return sqrt((self.influence**2).sum() * items / (items - 1))

    def margin(self) -> float:
        return float(t_margin(self.se(), np.array(max(self.items(), 2))))

    def interval(self) -> tuple[float, float, float]:
        return self.value, self.value - self.margin(), self.value + self.margin()

    def correlation_interval(self) -> tuple[float, float, float]:
        """Fisher's interval, which stays between -1 and 1."""
        value = min(max(self.value, -LIMIT), LIMIT)
        reach = self.margin() / (1 - value**2)
        low, high = np.tanh(np.arctanh(value) + np.array([-reach, reach]))
        return value, low, high


def weighted_sum(parts: list[tuple[float, Statistic]]) -> Statistic:
    return Statistic(
        sum(weight * part.value for weight, part in parts),
        np.asarray(sum(weight * part.influence for weight, part in parts)),
        any(part.is_assumed for _, part in parts),
    )


def _mean(parts: list[Statistic]) -> Statistic | None:
    return weighted_sum([(1 / len(parts), part) for part in parts]) if parts else None


@dataclass(frozen=True)
class ErrorFit:
    """Each table holds only what the log can give."""

    validity: dict[str, Statistic]
    fresh: dict[str, Statistic]
    wording: dict[str, Statistic]
    between: dict[tuple[str, str], Statistic]  # The correlation of two judges' errors.
    overall: dict[str, Statistic]  # Over the models: shared, family, fresh and wording.
    set_aside: list[str]  # Controls, and variants of another judge. `overall` leaves them out.


def fit_errors(
    judges: dict[str, Readings],
    quality: Readings | None,
    items: int,
    assumed_validity: Mapping[str, float],
    families: Mapping[str, str],
    assumed_family_share: float,
) -> ErrorFit:
    validity, fresh, wording, between = {}, {}, {}, {}
    used = {n: Statistic(assumed_validity[n], np.zeros(items), is_assumed=True) for n in judges}
    for name, own in judges.items():
        if quality and (found := _on_same_texts(own, quality, items)):
            used[name] = validity[name] = found
        again = np.flatnonzero(own.repeat == 1)
        if found := _correlation(own, again - 1, own, again, items):
            lasting = _of_errors(found, used[name], used[name])
            fresh[name] = Statistic(1 - lasting.value, -lasting.influence, lasting.is_assumed)
        first = np.flatnonzero(own.repeat == 0)
        same_item = np.flatnonzero(np.diff(own.item[first]) == 0)
        if found := _correlation(own, first[same_item], own, first[same_item + 1], items):
            weight = sqrt(max(1 - found.value, 1 - LIMIT))
            wording[name] = Statistic(weight, -found.influence / (2 * weight))
    busiest = sorted(judges, key=lambda name: -len(judges[name].text))[:MOST_JUDGES]
    for one, other in combinations([name for name in judges if name in busiest], 2):
        if found := _on_same_texts(judges[one], judges[other], items):
            between[one, other] = _of_errors(found, used[one], used[other])

    set_aside = [name for name in judges if _is_no_screener(name, judges, validity.get(name))]
    if not judges.keys() - {HUMAN, *set_aside}:
        set_aside = []
    models = judges.keys() - {HUMAN, *set_aside}
    of_models = {pair: found for pair, found in between.items() if models.issuperset(pair)}
    overall = _shared_and_family(of_models, families, assumed_family_share)
    for part, table in (("fresh", fresh), ("wording", wording)):
        if mean := _mean([found for name, found in table.items() if name in models]):
            overall[part] = mean
    return ErrorFit(validity, fresh, wording, between, overall, set_aside)


def _is_no_screener(name: str, judges: Collection[str], validity: Statistic | None) -> bool:
    """A control that ignores quality, or a judge under a policy, as `audit` names one."""
    if name == COIN or name.rpartition(", ")[0] in judges:
        return True
    return validity is not None and max(map(abs, validity.correlation_interval())) < NEAR_CHANCE


def _shared_and_family(
    between: dict[tuple[str, str], Statistic], families: Mapping[str, str], assumed_family: float
) -> dict[str, Statistic]:
    """Judges of two vendors have only the shared part in common; those of one have both parts."""
    apart = _mean([found for (a, b), found in between.items() if families[a] != families[b]])
    kin = _mean([found for (a, b), found in between.items() if families[a] == families[b]])
    if apart and kin:
        return {"shared": apart, "family": weighted_sum([(1, kin), (-1, apart)])}
    if kin:
        return {"shared": Statistic(kin.value - assumed_family, kin.influence, is_assumed=True)}
    return {"shared": apart} if apart else {}


def _on_same_texts(one: Readings, other: Readings, items: int) -> Statistic | None:
    _, rows, other_rows = np.intersect1d(one.text, other.text, return_indices=True)
    return _correlation(one, rows, other, other_rows, items)


def _correlation(
    one: Readings, rows: Array, other: Readings, other_rows: Array, items: int
) -> Statistic | None:
    if len(np.unique(one.item[rows])) < FEWEST_ITEMS:
        return None
    found = correlate(one, rows, other, other_rows)
    return Statistic(found[0], np.bincount(one.item[rows], found[1], items)) if found else None


def _of_errors(scores: Statistic, one: Statistic, other: Statistic) -> Statistic:
    """The correlation that is left when each judge's validity is taken out of that of scores."""
    a, b = (min(max(validity.value, -LIMIT), LIMIT) for validity in (one, other))
    size = sqrt((1 - a**2) * (1 - b**2))
    value = (scores.value - a * b) / size
    slopes = (1 / size, value * a / (1 - a**2) - b / size, value * b / (1 - b**2) - a / size)
    linear = weighted_sum(list(zip(slopes, (scores, one, other), strict=True)))
    return Statistic(value, linear.influence, linear.is_assumed)
