"""What a market holds: its agents and their applications as arrays, and how employers screen.

A model is named by its position in the table. What policies change has slots, so that a misspelt
attribute fails and does not pass unnoticed.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from simulator.common.arrays import Array
from simulator.market.kernels import agents
from simulator.market.kernels.compiling import sped_up_by
from simulator.market.network import Network
from simulator.market.streams import Streams
from simulator.market.voting import Vote
from simulator.scenario.evidence.lifts import BY_HAND, ModelTable
from simulator.scenario.schema import Scenario
from simulator.scenario.segments import Segment
from simulator.scenario.sides import EmployerSettings

NOBODY = -1  # No employer, or an empty place on a shortlist.
AS_SENT = -1
SHARED, FAMILY, OWN, FRESH = range(4)  # The parts of a judge's error.
MEAN_SCORE, MAJORITY = Vote("mean"), Vote("majority", "mean")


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
    most_applications: Array  # An occupation with few employers lowers it.
    revision_rate: Array
    ever_called: Array
    hired: Array
    leaving: Array
    errors: Array  # [judge, applicant]: lasting errors, filled once the judge has read.
    has_read: Array  # By judge.


@dataclass(slots=True)
class Employers:
    judge: Array  # The lead judge; 0 where a person screens.
    since: Array  # The round in which it took that judge.
    occupation: Array  # Ascending.
    first: Array  # By occupation: its first employer. The last entry is the number of employers.
    scale: Array  # Its occupation's multiplier of the lifts.
    segment: Array
    is_human: Array  # Whether a person screens there.
    follows_vendor: Array  # Whether its segment chooses its judge.
    revision_rate: Array  # 0 if it has no judge to choose.
    openings: Array
    interview_noise: Array
    attribution: Array  # The chance that its classifier names a text's writer rightly.
    last_judge: Array  # The lead judge of the round before.

    def judge_shares(self, models: int) -> Array:
        return np.bincount(self.judge, minlength=models) / len(self.judge)


class JobFit(NamedTuple):
    of_person: float  # sqrt(1 - job_fit)
    of_pair: float  # sqrt(job_fit)
    key: int  # Of the stream from which each pair's terms are hashed whenever they are needed.
    group_quality: Array


@dataclass
class Pools:
    """Applications, by their ids, grouped by the employer that reads them."""

    employers: Array
    starts: Array
    applications: Array

    @property
    def sizes(self) -> Array:
        return self.starts[1:] - self.starts[:-1]

    @classmethod
    def singly(cls, employers: Array, applications: Array) -> "Pools":
        """Each of these applications as a pool of its own."""
        starts = np.arange(len(applications) + 1)
        return cls(employers.astype(np.int64), starts, applications.astype(np.int32))

    def of(self, rows: Array) -> "Pools":
        return Pools(self.employers[rows], *take_pools(self.starts, self.applications, rows))


@sped_up_by(agents.take_pools)
def take_pools(starts: Array, applications: Array, rows: Array) -> tuple[Array, Array]:
    pools = [applications[starts[row] : starts[row + 1]] for row in rows]
    return np.cumsum([0, *map(len, pools)]), np.concatenate([applications[:0], *pools])


@dataclass(slots=True)
class Applications:
    """This round's, as [applicant, order of liking]. An id is a position in the flat array."""

    employer: Array  # NOBODY beyond the number that the applicant sends.
    counts: Array  # How many each applicant sends.
    writers: Array  # One column, until `writers_to_change` is called.
    called: Array
    callbacks: Array  # How many each applicant gets, once the round is counted.
    pools: Pools
    hires: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))

    @property
    def writer(self) -> Array:
        """Each application's writer. It is read-only until `writers_to_change` is called."""
        if self.writers.shape == self.employer.shape:
            return self.writers
        return np.broadcast_to(self.writers, self.employer.shape)

    @writer.setter
    def writer(self, writers: Array) -> None:
        self.writers = np.ascontiguousarray(writers)

    def sender(self, ids: Array) -> Array:
        return np.asarray(ids // self.employer.shape[1])

    def employer_of(self, ids: Array) -> Array:
        return self.employer.take(ids)

    def writer_of(self, ids: Array) -> Array:
        return self.writers.take(ids if self.writers.shape[1] > 1 else self.sender(ids))

    def writers_to_change(self) -> Array:
        """Give each application a writer of its own, for a policy to set."""
        self.writers = self.writer.copy()
        return self.writers

    def outcomes(self) -> tuple[Array, Array, Array]:
        """`writers`, and the applications and the callbacks that each of its cells stands for."""
        if self.writers.shape[1] == 1:
            return self.writers, self.counts.reshape(-1, 1), self.callbacks.reshape(-1, 1)
        sends = (self.employer != NOBODY).astype(np.int32)
        return self.writers, sends, self.called.astype(np.int32)


class Version(NamedTuple):
    """The résumés as they were sent, or as they might have been."""

    written_by: int = AS_SENT  # The writer whose polish and masking they have.
    lifts_of: int = AS_SENT  # The writer whose lifts and adjustments they get.


@dataclass(frozen=True)
class Reading:
    """Applications as they are being scored. One can appear many times, with different writers."""

    applications: Array
    employers: Array  # Of each application.
    writers: Array  # Of each application, which may be those of a counterfactual.
    judges: Array  # [seat, application]


@dataclass(frozen=True)
class SecondStage:
    """The judges' best `depth` are rated again, and that rating decides who is called back."""

    depth: int
    used_by: Callable[[Any, Array], Array]  # (state, employers): whether each uses it.
    rate: Callable[[Any, Array, int | None], Array]  # (state, applications, any other writer)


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
    attributes: bool = False  # Whether a policy pays a classifier to name each text's writer.
    # Each takes (state, screening, reading), and returns what to add to the scores.
    adjustments: list[Callable[[Any, "Screening", Reading], Array]] = field(default_factory=list)
    second_stage: SecondStage | None = None
    notes: dict[str, Any] = field(default_factory=dict)  # From one policy to another.
    is_unbiased: bool = False  # It only asks whom judges with no lifts would call back.
    _style: Array | None = None

    @classmethod
    def without_policies(cls, table: ModelTable, segment: Segment) -> "Screening":
        """A person who screens is judge 0, with no lift."""
        candidates = np.array([name in segment.settings.judges for name in table.names])
        screening = cls(segment.settings, table.lift.copy(), table.validity.copy(), candidates)
        screening.lift[BY_HAND], screening.validity[BY_HAND] = 0, segment.settings.human_validity
        if segment.panel:
            screening.lead_votes, screening.vote = False, MAJORITY
            screening.panel = [table.index(name) for name in segment.panel]
        return screening

    def without_lifts(self) -> "Screening":
        return replace(self, lift=np.zeros_like(self.lift), is_unbiased=True)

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

    def seats(self, leads: Array) -> Array:
        """[employer, seat]: the voters at employers with these lead judges."""
        if not self.panel:
            return leads.reshape(-1, 1)
        seats = np.empty((len(leads), self.lead_votes + len(self.panel)), dtype=np.int64)
        seats[:, 0] = leads
        seats[:, -len(self.panel) :] = self.panel  # If the lead has no vote, this replaces it.
        return seats


class Tally(NamedTuple):
    """This round's totals, as [occupation, writer], and the shares of the whole market."""

    users: Array  # An applicant who uses several writers is split between them.
    applications: Array
    callbacks: Array
    writer_shares: Array
    judge_shares: Array


class Screeners(NamedTuple):
    """This round's totals, by segment."""

    readings: Array  # [segment, judge]; judge 0 is a person.
    by_lead: list[Array]  # For each way of screening: its applications, as [segment, lead judge].


class Sampled(NamedTuple):
    """Callbacks by employer, in the pools that are screened again; zero in the others."""

    by_hand: Array  # Had each résumé alone been written by hand.
    with_leader: Array  # The same, with the leading model.
    callbacks: Array
    displaced: Array
    by_model: Array  # [model, employer], in recent rounds: had each alone got that model's lifts.
    fair_lists: list[tuple[Pools, Array]]  # The positions of those called by judges with no lifts.


@dataclass(slots=True, weakref_slot=True)
class MarketData:
    """All of a market's state. `MarketState` adds what policies can do with it."""

    scenario: Scenario
    table: ModelTable
    streams: Streams
    network: Network
    job_fit: JobFit
    applicants: Applicants
    employers: Employers
    segments: list[Segment]
    choices: int  # The most applications that anybody sends.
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

    @property
    def round(self) -> int:
        return self.streams.round

    def writers_on_offer(self) -> Array:
        """Which writers at least one kind of applicant can use."""
        return np.asarray(self.costs.min(axis=0) < np.inf)

    def costs_of(self, applicants: Array) -> Array:
        """[applicant, writer]"""
        return self.costs.take(self.cost_row[applicants], axis=0)
