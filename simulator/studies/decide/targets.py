"""Targets: a limit on a metric, outright or measured from the baseline or the control."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from math import isfinite
from typing import Any

from simulator.common.errors import InputError, error_context, find_name, match_name
from simulator.market.metrics import known_metrics, metric_named

# Better writing concentrates a market too, so the limits are set from a market with no bias.
MOST_PENALTY, MOST_QUALITY_LOST = 0.2, 0.05
DEFAULT_TARGETS = (
    "top_model_share<=control+0.15",
    "effective_models>=control-0.5",
    f"model_penalty<={MOST_PENALTY}",
    f"hire_quality>=baseline-{MOST_QUALITY_LOST}",
)
REFERENCES = {"baseline": "with no rule", "control": "with no bias"}
ABOUT_HUMAN_TEXT = ("human_share", "human_penalty")
FORM = re.compile(r"([^<>=]+)([<>])=(.+)")
ROUNDING = 1e-9


@dataclass(frozen=True)
class Target:
    metric: str
    is_ceiling: bool
    limit: float
    reference: str  # If any, the limit is on the change from that twin of the same market.

    @property
    def is_relative(self) -> bool:
        return bool(self.reference)

    def __str__(self) -> str:
        limit = f"{self.reference}{self.limit:+.12g}" if self.is_relative else f"{self.limit:.12g}"
        return f"{self.metric}{'<=' if self.is_ceiling else '>='}{limit}"

    @property
    def met_column(self) -> str:
        """In a table of outcomes. The value that was judged is in the column `str(target)`."""
        return f"meets {self}"

    def is_met_by(self, values: Any) -> Any:
        """A value that is undefined meets nothing."""
        excess = values - self.limit if self.is_ceiling else self.limit - values
        return excess <= ROUNDING

    def describe(self) -> str:
        about, bound = metric_named(self.metric), "at most" if self.is_ceiling else "at least"
        size = abs(self.limit) if self.is_relative else self.limit
        unit = " points" if self.is_relative else "%"
        amount = f"{100 * size:g}{unit}" if about.percent else f"{size:g}"
        if not self.is_relative:
            return f"{about.label} {bound} {amount}"
        than = REFERENCES[self.reference]
        if not self.limit:
            return f"{about.label} no {'higher' if self.is_ceiling else 'lower'} than {than}"
        is_allowance = self.is_ceiling == (self.limit > 0)
        way = "higher" if self.limit > 0 else "lower"
        bound = "at most" if is_allowance else "at least"
        return f"{about.label} {bound} {amount} {way} than {than}"


def parse_target(text: str, metrics: Collection[str] | None = None) -> Target:
    """`metrics` are the names that are allowed. A user's own policy may report any."""
    with error_context(f"--target {text}"):
        form = FORM.fullmatch(str(text).replace("≤", "<=").replace("≥", ">="))
        if not form:
            raise InputError(
                "write METRIC<=VALUE or METRIC>=VALUE, in quotes, as in 'top_model_share<=0.5'."
            )
        name, value = form[1].strip(), form[3].replace(" ", "").lower()
        if metrics is not None:
            name = match_name(name, metrics, "metric")
        name = find_name(name, known_metrics()) or name
        reference = next((word for word in REFERENCES if value.startswith(word)), "")
        if reference:
            value = value.removeprefix(reference) or "+0"
        target = Target(name, form[2] == "<", _limit(value, name, bool(reference)), reference)
        _check_range(target)
    return target


def _limit(text: str, name: str, is_relative: bool) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = float("nan")
    if not isfinite(number) or (is_relative and text[0] not in "+-"):
        raise InputError("the limit is not a number. Write one such as 0.5, 50% or baseline-0.05.")
    if text.endswith("%") and not metric_named(name).percent:
        raise InputError(f"{name} is not a percentage. Write the limit as a plain number.")
    return number / 100 if text.endswith("%") else number


def _check_range(target: Target) -> None:
    about, limit = metric_named(target.metric), target.limit
    if about.percent and abs(limit) > 1:
        raise InputError(f"this metric is a share. Write {limit:g}% or {limit / 100:g}.")
