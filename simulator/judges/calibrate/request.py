"""What the user asks of `calibrate`, and what each kind of input gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simulator.common.arrays import Array
from simulator.common.errors import error_context, find_name, match_name
from simulator.engine.outcome import Tables
from simulator.judges.calibrate.vendors import vendors_by_name
from simulator.judges.log_reading import LogFiles
from simulator.scenario.evidence.schema import HUMAN

PLAIN = "plain"  # The reference writer of `measure`, whose texts no person wrote.


@dataclass(frozen=True)
class Request:
    files: LogFiles
    reference: str | None
    matrix: str | None
    families: Mapping[str, str]

    @property
    def source(self) -> str:
        return self.files.source

    def reference_among(self, writers: Sequence[str]) -> str | None:
        """The writer that is shown as zero, if one is named or has a name that says so."""
        if self.reference is None:
            return find_name(HUMAN, writers) or find_name(PLAIN, writers)
        with error_context("--reference"):
            return match_name(self.reference, writers, "author")

    def families_of(self, names: Sequence[str]) -> dict[str, str]:
        """As stated, or else as the names suggest."""
        with error_context("--family"):
            stated = {match_name(n, names, "model"): v for n, v in self.families.items()}
        return vendors_by_name(names) | stated


@dataclass(frozen=True)
class JudgeLifts:
    """One judge's measured lifts, from any zero."""

    writers: list[str]
    lifts: Array
    covariance: Array


@dataclass(frozen=True)
class Calibration:
    reference: str | None  # None if the zero is the mean of the writers.
    tables: Tables
    evidence: dict[str, Any]
    notes: list[str]
    lifts_of: Callable[[str], JudgeLifts | None]
    set_aside: Sequence[str] = ()  # Judges that the scenario does not offer.
