"""A market's state, and what policies and learning rules can do with it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.market import people, reading
from simulator.market.columns import (
    Applicants,
    Applications,
    Employers,
    Pools,
    Sampled,
    Screeners,
    Tally,
)
from simulator.market.job_fit import JobFit, value
from simulator.market.network import Network
from simulator.market.streams import Streams
from simulator.market.terms import Screening
from simulator.scenario.evidence.lifts import ModelTable
from simulator.scenario.schema import Scenario
from simulator.scenario.segments import Segment


@dataclass(slots=True, weakref_slot=True)
class MarketState:
    """What policies and learning rules read and change."""

    scenario: Scenario
    table: ModelTable
    streams: Streams
    network: Network
    job_fit: JobFit
    applicants: Applicants
    employers: Employers
    segments: list[Segment]
    prices: Array  # By model, in dollars per call.
    volumes: Array  # By writer: the mean number of applications that a user sends.
    masking: Array  # By writer.
    edge_weights: Array  # Of the flat table of lifts; empty if the edge is unknown.
    public_applications: Array  # By writer, summed over the rounds with decay.
    public_callbacks: Array
    # The ways of screening in force, each with the employers that use it.
    screenings: list[tuple[Screening, Array]] = field(init=False)
    costs: Array = field(init=False)  # [kind of applicant, writer]; infinite without access.
    usual_costs: Array = field(init=False)  # The same, without any policy.
    cost_row: Array = field(init=False)  # Each applicant's kind.
    applications: Applications = field(init=False)
    tally: Tally = field(init=False)
    screeners: Screeners = field(init=False)
    sampled: Sampled = field(init=False)
    adopters: Array | None = None  # The employers of a policy that only some adopt.
    policies_in_force: tuple[int, ...] = ()  # By their place in the arm.
    recent_callbacks: list[tuple[Any, Array]] = field(default_factory=list)  # For `model_penalty`.
    metrics: dict[str, float] = field(default_factory=dict)  # This round's; policies may add some.
    records: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # (table, columns)
    _memories: list[tuple[object, dict[str, Any]]] = field(default_factory=list)

    @property
    def round(self) -> int:
        return self.streams.round

    def writers_on_offer(self) -> Array:
        """Which writers at least one kind of applicant can use."""
        return np.asarray(self.costs.min(axis=0) < np.inf)

    def costs_of(self, applicants: Array) -> Array:
        """[applicant, writer]"""
        return np.asarray(self.costs[self.cost_row[applicants]])

    def open_writer(self, costs: Array, writer: str, to_all: bool = False) -> None:
        """Put a writer on offer in `costs`, at each group's own cost, where it is barred.

        Unless `to_all`, that leaves out those without access, and groups held to other writers.
        """
        settings, column = self.scenario.applicants, costs[:, self.table.index(writer)]
        price = settings.price_sensitivity * self.prices[self.table.index(writer)]
        for number, group in enumerate(self.scenario.groups.values() or [None]):
            cost = {**settings.costs, **(group.costs if group else {})}.get(writer, 0.0) + price
            is_allowed = not group or group.writers is None or writer in group.writers
            for row, is_open in ((2 * number, to_all), (2 * number + 1, to_all or is_allowed)):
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
        return value(self, applications)

    def score(
        self, screening: Screening, judge: int, applications: Array, writer: int | None = None
    ) -> Array:
        """A judge's scores of these applications, as sent or as if `writer` had written them."""
        employers = self.applications.employer_of(applications).astype(np.int64)
        pools = Pools(employers, np.arange(len(applications) + 1), applications.astype(np.int32))
        seats = np.full((len(applications), 1), judge)
        version = np.array([reading.AS_SENT if writer is None else writer])
        return np.asarray(reading.read(self, screening, pools, seats, version)[0, 0])

    def score_resumes(self, judge: int, applicants: Array, purpose: str) -> Array:
        """A judge's scores of these applicants' résumés, outside any employer and its policies."""
        return reading.read_resumes(self, judge, applicants, purpose)

    def read_by_person(
        self, purpose: str, applications: Array, noise: float, writer: int | None = None
    ) -> Array:
        """What a person sees in these applications: quality, polish and noise, but no lift."""
        return reading.read_by_person(self, purpose, applications, noise, writer)

    def redraft(self, applicants: Array, draft: int) -> None:
        """Replace these résumés with their draft of this number: the same facts in other words."""
        self.applicants.draft[applicants] = draft
        people.draw_errors(self, applicants, self.applicants.has_read.nonzero()[0])
