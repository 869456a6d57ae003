"""Stage 1: newcomers replace leavers, and each brings a quality and lasting errors."""

from typing import TYPE_CHECKING

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import positions_of
from simulator.market.judging import lasting_errors

if TYPE_CHECKING:
    from simulator.market.state import MarketState


def replace_leavers(state: "MarketState") -> None:
    """A newcomer takes each leaver's node, and starts from the writer chosen there."""
    people = state.applicants
    flags = people.leaving, people.hired, people.ever_called
    draw_people(state, _turn_over(state.round, people.age, people.person, people.draft, *flags))


@compiled
def _turn_over(
    round: int, age: Array, person: Array, draft: Array, leaving: Array, hired: Array, called: Array
) -> Array:
    age += round > 0
    nodes = positions_of(leaving)
    for node in nodes:
        person[node] = node + round * len(person)
        age[node] = draft[node] = 0
        leaving[node] = hired[node] = called[node] = False
    return nodes


def draw_people(state: "MarketState", nodes: Array) -> None:
    people = state.applicants
    quality = state.streams.lasting.normal("quality", people.person[nodes])
    if groups := state.scenario.groups.values():
        quality += np.array([group.quality for group in groups])[people.group[nodes]]
    people.quality[nodes] = quality
    draw_errors(state, nodes, people.has_read.nonzero()[0])


def prepare_judges(state: "MarketState", seats: Array) -> None:
    """Draw the errors of judges that have read nothing yet. When that happens changes nothing."""
    people = state.applicants
    if not _have_read(seats, people.has_read):
        new = np.unique(seats[~people.has_read[seats]])
        people.has_read[new] = True
        draw_errors(state, np.arange(len(people.person)), new)


@compiled
def _have_read(seats: Array, has_read: Array) -> bool:
    return bool(has_read[seats.ravel()].all())


def draw_errors(state: "MarketState", nodes: Array, judges: Array) -> None:
    if not len(judges) or not len(nodes):
        return
    people, table, streams = state.applicants, state.table, state.streams.lasting
    person, draft = people.person.take(nodes), people.draft.take(nodes)
    errors = lasting_errors(table, judges, streams, "error", person)
    for number in range(1, int(draft.max()) + 1 if np.count_nonzero(draft) else 0):
        # Wording is a part of the error. A redraft swaps the first draft's part for a new one.
        redrafted = np.flatnonzero(draft == number)
        noise = np.sqrt(1 - table.validity[judges] ** 2)[:, None]
        weight = table.wording / np.maximum(noise, table.wording)
        rest, new = (
            lasting_errors(table, judges, streams, f"draft/{n}", person[redrafted])
            for n in (0, number)
        )
        first = weight * errors[:, redrafted] + np.sqrt(1 - weight**2) * rest
        errors[:, redrafted] += weight * (new - first)
    _store(errors, judges, nodes, people.errors)


@compiled
def _store(errors: Array, judges: Array, nodes: Array, columns: Array) -> None:
    for row, judge in enumerate(judges):
        for n, node in enumerate(nodes):
            columns[judge, node] = errors[row, n]
