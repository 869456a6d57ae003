"""How a set of employers screens in one round: the general mechanisms that policies combine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.voting import Vote
from simulator.scenario.evidence.lifts import BY_HAND, ModelTable
from simulator.scenario.segments import Segment
from simulator.scenario.sides import EmployerSettings

if TYPE_CHECKING:
    from simulator.market.state import MarketState

MEAN_SCORE = Vote()


@dataclass(frozen=True)
class Reading:
    """Some applications as they are being scored."""

    applications: Array
    employers: Array  # Of each application.
    writers: Array  # Of each application, which may be those of a counterfactual.
    judges: Array  # [seat, application]


@dataclass(frozen=True)
class SecondStage:
    """The judges' best `depth` are rated again, and that rating decides who is called back."""

    depth: int
    used_by: Callable[["MarketState", Array], Array]  # Whether each of these employers uses it.
    rate: Callable[["MarketState", Array, int | None], Array]  # Applications, and any other writer.


@dataclass(slots=True)
class Screening:
    """How some employers screen in this round. Policies change it; every round starts afresh."""

    settings: EmployerSettings
    lift: Array  # [judge, writer]
    validity: Array
    candidates: Array  # Which judges they may choose as lead.
    lead_votes: bool = True
    panel: list[int] = field(default_factory=list)  # The other voters.
    vote: Vote = MEAN_SCORE
    extra_calls: list[int] = field(default_factory=list)  # Models that each application also costs.
    # Each returns what to add to the scores.
    adjustments: list[Callable[["MarketState", "Screening", Reading], Array]] = field(
        default_factory=list
    )
    second_stage: SecondStage | None = None
    notes: dict[str, Any] = field(default_factory=dict)  # From one policy to another.
    _style: Array | None = None

    @classmethod
    def without_policies(cls, table: ModelTable, segment: Segment) -> "Screening":
        """A person who screens is judge 0, with no lift."""
        candidates = np.array([name in segment.settings.judges for name in table.names])
        screening = cls(segment.settings, table.lift.copy(), table.validity.copy(), candidates)
        screening.lift[BY_HAND], screening.validity[BY_HAND] = 0, segment.settings.human_validity
        if segment.panel:
            screening.lead_votes, screening.vote = False, Vote("majority", "mean")
            screening.panel = [table.index(name) for name in segment.panel]
        return screening

    @property
    def style(self) -> Array:
        """[writer, model]: how much of each model's style the judges see in each writer's text."""
        if self._style is None:
            self._style = np.eye(len(self.lift))
        return self._style

    @style.setter
    def style(self, style: Array) -> None:
        self._style = style

    @property
    def lift_in_effect(self) -> Array:
        """[judge, the applicant's writer]"""
        lift = self.lift if self._style is None else self.lift @ self._style.T
        return np.ascontiguousarray(lift, dtype=float)

    @property
    def calls(self) -> int:
        """Model calls per application."""
        return self.lead_votes + len(self.panel) + len(self.extra_calls)

    def seats(self, leads: Array) -> Array:
        """[employer, seat]: the voters at employers with these lead judges."""
        if not self.panel:
            return leads.reshape(-1, 1)
        return _seats(leads, np.array(self.panel), int(self.lead_votes))


@compiled
def _seats(leads: Array, panel: Array, first: int) -> Array:
    seats = np.empty((len(leads), first + len(panel)), dtype=np.int64)
    seats[:, 0] = leads
    seats[:, first:] = panel
    return seats
