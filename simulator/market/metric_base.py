"""Defining a metric once, for the whole market, its segments and its occupations alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.market.state import MarketState
from simulator.scenario.registry import MEASURES, built_in


@dataclass(frozen=True)
class Metric:
    """How a metric is named and shown. `least` and `most` bound its intervals."""

    label: str
    meaning: str = ""
    percent: bool = False
    better: Literal["lower", "higher", "zero"] | None = None
    least: float = float("-inf")
    most: float = float("inf")


METRICS: dict[str, Metric] = {}
Function = TypeVar("Function", bound=Callable[..., Any])


def metric(label: str, **about: Any) -> Callable[[Function], Function]:
    """Measure this function in every round, as the metric of its name.

    It takes `state`, and also `where` if it is to be split by segment and by occupation. It
    returns a number, or `(part, whole)` for a ratio, or None if there is nothing to report.
    Its docstring is its meaning, and `about` takes the other fields of `Metric`.
    """
    if not isinstance(label, str):
        raise InputError('metric takes a label, as in @metric("share called back").')

    def add(function: Function) -> Function:
        name = function.__name__
        if name in built_in(MEASURES):
            raise InputError(f"the metric {name} is built in. Give your function another name.")
        meaning = " ".join((function.__doc__ or "").split()).removesuffix(".")
        fields: dict[str, Any] = {"meaning": meaning, **about}
        METRICS[name], MEASURES[name] = Metric(label, **fields), function
        return function

    return add


def can_be_split(function: Callable[..., Any]) -> bool:
    return function.__code__.co_argcount > 1


class NotSplit(Exception):
    """What a metric counts is not divided among these parts, as applicants among segments."""


@dataclass(frozen=True)
class Where:
    """Adds values up over the whole market, or for each of its segments or occupations."""

    state: MarketState
    by: str = ""  # "segment", "occupation", or nothing for the whole market.

    def employers(self, values: Array | float) -> Any:
        """Of a value for each employer, or one for all."""
        employers = self.state.employers
        return self._add_up(values, getattr(employers, self.by or "segment"))

    def applicants(self, values: Array | float) -> Any:
        if self.by == "segment":
            raise NotSplit
        return self._add_up(values, self.state.applicants.occupation)

    def hires(self, values: Array | float) -> Any:
        """Of a value for each of `state.applications.hires`."""
        sent = self.state.applications
        if not self.by:
            return self._add_up(values, sent.hires)
        parts = getattr(self.state.employers, self.by)
        return self._add_up(values, parts[sent.employer_of(sent.hires)])

    def rows(self, rows: Array, by: str) -> Any:
        """Of totals that already have a row for each segment, or for each occupation."""
        if self.by not in ("", by):
            raise NotSplit
        return rows if self.by else rows[0] if len(rows) == 1 else rows.sum(axis=0)

    def _add_up(self, values: Array | float, part: Array) -> Any:
        if isinstance(values, np.ndarray) and len(values) != len(part):
            raise InputError(
                f"a metric gave `where` {len(values):,} values for {len(part):,} applicants, "
                "employers or hires. Give one for each; hires are `state.applications.hires`."
            )
        if not self.by:
            return values.sum() if isinstance(values, np.ndarray) else values * len(part)
        count = len(self.state.segments if self.by == "segment" else self.state.tally.users)
        if isinstance(values, np.ndarray):
            return np.bincount(part, values, count)
        return values * np.bincount(part, minlength=count)
