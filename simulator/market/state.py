"""A market's state, in columns. Models are named by their position in the model table.

What policies change has slots, so that a misspelt attribute fails and does not pass unnoticed.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.evidence.lifts import ModelTable
from simulator.market.network import Network
from simulator.market.streams import Streams
from simulator.market.voting import Vote
from simulator.scenario.schema import Scenario


@dataclass(slots=True)
class Applicants:
    """A row for each node of the network. Group, access and occupation stay with the node."""

    writer: Array
    quality: Array
    age: Array  # Rounds searched before this one.
    person: Array  # Tells apart the people who hold a node in turn.
    draft: Array  # Redrafts behind the present résumé.
    group: Array
    has_access: Array
    occupation: Array
    ever_called: Array
    hired: Array
    leaving: Array
    errors: Array  # [judge, applicant]: lasting errors, filled for the judges in `read_by`.
    read_by: list[int]


@dataclass(slots=True)
class Employers:
    judge: Array  # The lead judge.
    since: Array  # The round in which it took that judge.
    occupation: Array  # Ascending.
    scale: Array  # Its occupation's multiplier of the lifts.


@dataclass
class Pools:
    """Applications, by their ids, grouped by the employer that reads them."""

    employers: Array
    starts: Array
    applications: Array

    @property
    def sizes(self) -> Array:
        return self.starts[1:] - self.starts[:-1]

    def of(self, rows: Array) -> "Pools":
        if len(rows) and (rows[1:] - rows[:-1] == 1).all():  # A run of pools needs no copy.
            bounds = self.starts[rows[0] : rows[-1] + 2]
            applications = self.applications[bounds[0] : bounds[-1]]
            return Pools(self.employers[rows], bounds - bounds[0], applications)
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = np.zeros(len(rows) + 1, dtype=np.int64)
        np.cumsum(sizes, out=starts[1:])
        positions = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], sizes)
        return Pools(self.employers[rows], starts, self.applications[positions])


@dataclass(slots=True)
class Applications:
    """This round's, as [applicant, order of liking]. An id is a position in the flat array."""

    employer: Array  # NOBODY where an occupation has too few employers.
    writer: Array  # A read-only view of one column, until `writers_to_change` is called.
    called: Array
    pools: Pools
    hires: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    def sender(self, ids: Array) -> Array:
        return np.asarray(ids // self.employer.shape[1])

    def writer_of(self, ids: Array) -> Array:
        return np.asarray(self.writer[np.divmod(ids, self.employer.shape[1])])

    def writers_to_change(self) -> Array:
        """Give each application a writer of its own, for a policy to set."""
        self.writer = self.writer.copy()
        return self.writer


@dataclass(frozen=True)
class Review:
    depth: int
    deference: float
    noise: float


@dataclass(slots=True)
class Screening:
    """How some employers screen in this round. Policies change it; every round starts afresh."""

    lift: Array  # [judge, writer]
    validity: Array
    candidates: Array  # Which judges they may choose as lead.
    retuned: Array  # The round in which each judge was last retuned, or -1.
    drifted: Array  # Which judges differ from what was deployed.
    lead_votes: bool = True
    panel: list[int] = field(default_factory=list)  # The other voters.
    vote: Vote = field(default_factory=Vote)
    rewriter: int | None = None
    review: Review | None = None
    true_label: float = 0.0  # The share of a writer's lift that a label adds.
    random_label: float = 0.0
    may_drift: bool = True
    undrifted: "Screening | None" = None  # The same without drift, if there is any.

    @classmethod
    def plain(cls, table: ModelTable, candidates: Array) -> "Screening":
        """One judge, as the evidence describes it."""
        never, sound = np.full(len(candidates), -1), np.zeros(len(candidates), dtype=bool)
        return cls(table.lift.copy(), table.validity.copy(), candidates.copy(), never, sound)

    @property
    def calls(self) -> int:
        return self.lead_votes + len(self.panel) + (self.rewriter is not None)


@dataclass
class Tally:
    """This round's totals, as [occupation, writer]."""

    users: Array  # An applicant who uses several writers is split between them.
    applications: Array
    callbacks: Array


@dataclass(slots=True, weakref_slot=True)
class MarketState:
    """What policies and learning rules read and change."""

    scenario: Scenario
    table: ModelTable
    streams: Streams
    network: Network
    applicants: Applicants
    employers: Employers
    public_applications: Array  # By writer, summed over the rounds with decay.
    public_callbacks: Array
    # The ways of screening in force, each with the employers that use it.
    screenings: list[tuple[Screening, Array]] = field(init=False)
    costs: Array = field(init=False)  # [kind of applicant, writer]; infinite without access.
    cost_row: Array = field(init=False)  # Each applicant's kind.
    applications: Applications = field(init=False)
    tally: Tally = field(init=False)
    metrics: dict[str, float] = field(default_factory=dict)  # This round's; policies may add some.
    records: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # (table, columns)
    _memories: list[tuple[object, dict[str, Any]]] = field(default_factory=list)

    @property
    def round(self) -> int:
        return self.streams.round

    def writers_on_offer(self) -> Array:
        """Which writers at least one kind of applicant can use."""
        return np.asarray(np.isfinite(self.costs).any(axis=0))

    def costs_of(self, applicants: Array) -> Array:
        """[applicant, writer]"""
        return np.asarray(self.costs[self.cost_row[applicants]])

    def add_cost(self, metric: str, amount: float) -> None:
        """Add to a metric that several policies may contribute to."""
        self.metrics[metric] = self.metrics.get(metric, 0.0) + amount

    def memory(self, owner: object) -> dict[str, Any]:
        """Where a policy keeps what it must remember from round to round in this market."""
        # The owner is kept beside its memory, so that a copy of the market copies both together.
        for known, memory in self._memories:
            if known is owner:
                return memory
        self._memories.append((owner, {}))
        return self._memories[-1][1]
