"""The agents and their applications, as arrays. A model is named by its position in the table.

What policies change has slots, so that a misspelt attribute fails and does not pass unnoticed.
"""

from dataclasses import dataclass, field

import numpy as np

from simulator.common.arrays import Array, compiled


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
    errors: Array  # [judge, applicant]: lasting errors, filled once the judge has read.
    has_read: Array  # By judge.


@dataclass(slots=True)
class Employers:
    judge: Array  # The lead judge; 0 where a person screens.
    since: Array  # The round in which it took that judge.
    occupation: Array  # Ascending.
    scale: Array  # Its occupation's multiplier of the lifts.
    segment: Array
    is_human: Array  # Whether a person screens there.
    follows_vendor: Array  # Whether its segment chooses its judge.
    openings: Array
    interview_noise: Array
    reading_price: Array
    last_judge: Array  # The lead judge of the round before.

    def judge_shares(self, models: int) -> Array:
        return np.bincount(self.judge, minlength=models) / len(self.judge)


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
        return Pools(self.employers[rows], *_take(self.starts, self.applications, rows))


@compiled
def _take(starts: Array, applications: Array, rows: Array) -> tuple[Array, Array]:
    taken, is_run = np.zeros(len(rows) + 1, dtype=np.int64), len(rows) > 0
    for n, row in enumerate(rows):
        taken[n + 1] = taken[n] + starts[row + 1] - starts[row]
        is_run &= row == rows[0] + n
    if is_run:  # Neighbouring pools need no copy.
        return taken, applications[starts[rows[0]] : starts[rows[-1] + 1]]
    ids = np.empty(taken[-1], dtype=applications.dtype)
    for n, row in enumerate(rows):
        pool, copy = applications[starts[row] : starts[row + 1]], ids[taken[n] : taken[n + 1]]
        for position in range(len(pool)):
            copy[position] = pool[position]
    return taken, ids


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


@dataclass
class Tally:
    """This round's totals, as [occupation, writer]."""

    users: Array  # An applicant who uses several writers is split between them.
    applications: Array
    callbacks: Array

    writer_shares: Array = field(init=False)  # Of all applicants.
    judge_shares: Array = field(init=False)  # Of all employers.


@dataclass(slots=True)
class Screeners:
    """This round's totals, by segment."""

    readings: Array  # [segment, judge]; judge 0 is a person.
    extra_calls: Array
    dollars: Array
    switches: Array  # Employers whose lead judge, if it reads, is of another vendor than before.
    alike: float  # The chance that two employers screen with the same judge or panel.


class Sampled:
    """Callbacks by employer, in the pools that are screened again; zero in the others."""

    def __init__(
        self, totals: Array, fair_lists: list[tuple[Pools, Array]], by_model: Array
    ) -> None:
        # Had each résumé alone been written by hand, or with the leading model.
        self.by_hand, self.with_leader = totals[0], totals[1]
        self.callbacks, self.displaced = totals[2], totals[3]
        self.fair_lists = fair_lists  # The positions of those called by judges with no lifts.
        # [model on offer, employer], over recent rounds: had each alone got that model's lifts.
        self.by_model = by_model


@compiled
def largest_pool(starts: Array) -> int:
    largest = 1
    for pool in range(len(starts) - 1):
        largest = max(largest, starts[pool + 1] - starts[pool])
    return largest


@compiled
def positions_of(flags: Array) -> Array:
    """As `np.flatnonzero`, but with no branch to mispredict."""
    positions, count = np.empty(len(flags) + 1, dtype=np.int64), np.uint64(0)
    for n in range(len(flags)):
        positions[count] = n
        count += np.uint64(flags[n])
    return positions[: np.int64(count)]


@compiled
def fill_senders(ids: Array, each: int, senders: Array) -> None:
    share = 1 / each  # Multiplying is several times faster than dividing.
    for n in range(len(ids)):
        senders[n] = np.int32((np.int32(ids[n]) + 0.5) * share)
