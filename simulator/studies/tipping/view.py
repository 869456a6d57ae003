"""A stored search, as its report and figures show it: on the scale of the edge where it has one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.events import CONTROL_TOO, LOCK_IN, MAJORITY, ONE_HOLDER, ONE_WINNER
from simulator.experiments.summary import NO_MAJORITY
from simulator.experiments.vary import EDGE, value_of
from simulator.reporting import wording
from simulator.reporting.assumptions import hypothesis
from simulator.reporting.key_labels import is_share, value_text
from simulator.scenario.loading import STRENGTH, for_reading
from simulator.studies.tipping.analysis import INTENSITIES, edge_per_unit

NOT_HIRING = "not hiring"
INSTEAD = {  # What happens in place of lock-in.
    NO_MAJORITY: "the market stays open",
    ONE_WINNER: "one model wins from any start, which is dominance",
    ONE_HOLDER: "at most one model keeps its start",
    CONTROL_TOO: "the market keeps its leader without any bias too",
}


@dataclass
class View:
    outcome: Outcome

    @property
    def searched(self) -> str:
        """The key of the last search, which every arm took part in."""
        return str(self.outcome.tables["threshold"]["key"].iloc[-1])

    @cached_property
    def _edge_per_unit(self) -> float:
        return edge_per_unit(self.outcome.market, self.searched)

    @property
    def on_edge(self) -> bool:
        """Whether values are shown as edges. Other events also depend on the other lifts."""
        return self.searched == EDGE or (self.event == LOCK_IN and self._edge_per_unit > 0)

    @property
    def key(self) -> str:
        return EDGE if self.on_edge else self.searched

    @property
    def scale(self) -> float:
        return self._edge_per_unit if self.on_edge else 1.0

    @property
    def event(self) -> str:
        return str(self.outcome.options["event"])

    @property
    def event_name(self) -> str:
        """As the subject of a sentence."""
        names = {LOCK_IN: "lock-in", MAJORITY: "a majority for one model"}
        return names.get(self.event) or f"a win for {self.event.partition(':')[2]}"

    @property
    def ends(self) -> tuple[float, float]:
        last = self.outcome.tables["threshold"].iloc[-1]
        return last["range_low"] * self.scale, last["range_high"] * self.scale

    @cached_property
    def own(self) -> float | None:
        """The scenario's own value."""
        value = value_of(self.outcome.market, self.key)
        return value if isinstance(value, int | float) and pd.notna(value) else None

    @property
    def measured(self) -> pd.DataFrame:
        """The edges from real data, without the scenario's own."""
        return self.outcome.tables["edges"].iloc[1:]

    @property
    def hypothesis(self) -> str:
        """About the judges, apart from a strength that the search sets."""
        market = self.outcome.market
        return hypothesis(
            for_reading(market, {STRENGTH: 1}) if self.searched == STRENGTH else market
        )

    @property
    def lifts_changed(self) -> str:
        """How the lifts change along the search, where they are what it varies."""
        changes = {STRENGTH: "with all lifts scaled", EDGE: "with lifts for own text shifted"}
        return changes.get(self.searched, "")

    def rows(self, table: str, arm: str | None = None) -> pd.DataFrame:
        """Those of the last search, or none if there is no such table."""
        found = self.outcome.tables.get(table, pd.DataFrame(columns=["arm", "key", "curve"]))
        return found[(found["key"] == self.searched) & (arm is None or found["arm"] == arm)]

    def threshold(self, row: Any) -> tuple[float, float, float]:
        return row["threshold"] * self.scale, row["low"] * self.scale, row["high"] * self.scale

    def threshold_text(self, row: Any) -> str:
        return wording.cell(*self.threshold(row), is_share(self.key))

    def thresholds(self, arm: str) -> list[str]:
        rows = self.rows("threshold", arm).dropna(subset="threshold")
        return [self.threshold_text(row) for row in wording.records(rows)]

    def value_text(self, value: float) -> str:
        return f"{round(value, 2) + 0.0:g}" if self.on_edge else value_text(self.key, value)

    def instead(self, row: Any) -> str:
        """What a pair of rules gives where the event does not happen, in a few words."""
        is_lacking = self.event == LOCK_IN and pd.isna(row["threshold"])
        return INSTEAD.get(row["usual_ending"], "") if is_lacking else ""

    def setting(self, row: Any) -> str:
        if "applicant_rule" in row:
            return f"{row['applicant_rule']} applicants, {row['employer_rule']} employers"
        applicants, employers = (row[key] for key in INTENSITIES)
        return f"applicants' intensity {applicants:g}, employers' {employers:g}"
