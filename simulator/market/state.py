"""What policies and learning rules can do with a market's state."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.market import scoring
from simulator.market.columns import MarketData, Pools, Screening, Version


@dataclass(slots=True)
class MarketState(MarketData):
    """What policies and learning rules read and change. Its columns are those of `MarketData`."""

    _memories: list[tuple[object, dict[str, Any]]] = field(default_factory=list)

    def open_writer(self, costs: Array, writer: str, to_all: bool = False) -> None:
        """Put a writer on offer in `costs`, at each group's own cost, where it is barred.

        Unless `to_all`, that leaves out those without access, and groups held to other writers.
        """
        settings, column = self.scenario.applicants, costs[:, self.table.index(writer)]
        price = settings.price_sensitivity * self.prices[self.table.index(writer)]
        for number, group in enumerate(self.scenario.groups.values() or [None]):
            cost = {**settings.costs, **(group.costs if group else {})}.get(writer, 0.0) + price
            is_allowed = not group or group.writers is None or writer in group.writers
            without_access, with_access = 2 * number, 2 * number + 1
            for row, is_open in ((without_access, to_all), (with_access, to_all or is_allowed)):
                if is_open and np.isinf(column[row]):
                    column[row] = cost

    def add_cost(self, metric: str, amount: float) -> None:
        """Add to `cost` (dollars) or `human_readings`, per application, or to another metric."""
        self.metrics[metric] = self.metrics.get(metric, 0.0) + amount

    def memory(self, owner: object) -> dict[str, Any]:
        """Where a policy keeps what it must remember from round to round in this market."""
        # The owner is kept beside its memory, so that a copy of the market copies both together.
        for known, memory in self._memories:
            if known is owner:
                return memory
        self._memories.append((owner, {}))
        return self._memories[-1][1]

    def value(self, applications: Array) -> Array:
        """What each sender is worth to the employer applied to: quality, and fit to that job."""
        return scoring.worth_of(self, applications)

    def attributed(self, applications: Array, writers: Array) -> Array:
        """The writer that the employer's classifier names for each text, given its true writer."""
        return scoring.attributed(self, applications, writers)

    def score(
        self, screening: Screening, judge: int, applications: Array, writer: int | None = None
    ) -> Array:
        """A judge's scores of these applications, as sent or as if `writer` had written them."""
        pools = Pools.singly(self.applications.employer_of(applications), applications)
        seats = np.full((len(applications), 1), judge)
        version = Version() if writer is None else Version(writer, writer)
        return np.asarray(scoring.read(self, screening, pools, seats, [version])[0, 0])

    def score_resumes(self, judge: int, applicants: Array, purpose: str) -> Array:
        """A judge's scores of these applicants' résumés, outside any employer and its policies."""
        return scoring.read_resumes(self, judge, applicants, purpose)

    def read_by_person(
        self, purpose: str, applications: Array, noise: float, writer: int | None = None
    ) -> Array:
        """What a person sees in these applications: quality, polish and noise, but no lift."""
        return scoring.read_by_person(self, purpose, applications, noise, writer)

    def redraft(self, applicants: Array, draft: int) -> None:
        """Replace these résumés with their draft of this number: the same facts in other words."""
        self.applicants.draft[applicants] = draft
        scoring.draw_errors(self, applicants, self.applicants.has_read.nonzero()[0])
