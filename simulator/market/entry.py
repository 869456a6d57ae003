"""Stage 1: the first applicants and employers, and the newcomers who replace leavers."""

from collections.abc import Iterable

import numpy as np

from simulator.common.arrays import Array
from simulator.evidence.lifts import BY_HAND
from simulator.market.choice import draw_weighted
from simulator.market.judging import lasting_errors
from simulator.market.network import build_network
from simulator.market.state import Applicants, Employers, MarketState
from simulator.market.streams import SET_UP, Streams
from simulator.scenario.apportion import apportion
from simulator.scenario.schema import Scenario


def open_market(scenario: Scenario, streams: Streams) -> MarketState:
    table, count = scenario.model_table(), scenario.applicants.count
    nodes, models = np.arange(count), len(table.names)

    def deal(purpose: str, shares: list[float] | Array, agents: int, even: bool = False) -> Array:
        offset = 0.5 if even else streams.uniform(f"{purpose}/rounding", nodes[:1])[0]
        return np.asarray(apportion(shares, agents, offset)[streams.order(purpose, agents)])

    groups = list(scenario.groups.values())
    group = deal("group", [g.share for g in groups] or [1.0], count, even=True)
    network = build_network(scenario.network, group, streams)
    access = np.array([g.access for g in groups] or [1.0])
    applicants = Applicants(
        writer=deal("writer", table.spread(scenario.applicants.writers), count).astype(np.int16),
        quality=np.empty(count),
        age=streams.integers("age", nodes, scenario.applicants.patience),
        person=nodes.copy(),
        draft=np.zeros(count, dtype=np.int8),
        group=group,
        has_access=streams.uniform("access", nodes) < access[group],
        occupation=deal("occupation", scenario.occupation_shares(), count, even=True),
        ever_called=np.zeros(count, dtype=bool),
        hired=np.zeros(count, dtype=bool),
        leaving=np.zeros(count, dtype=bool),
        errors=np.zeros((models, count), dtype=np.float32),
        read_by=[],
    )
    occupation = apportion(scenario.occupation_shares(), scenario.employers.count)
    employers = Employers(
        judge=deal("judge", table.spread(scenario.employers.judges), len(occupation)),
        since=np.zeros(len(occupation), dtype=np.int64),
        occupation=occupation,
        scale=np.array(scenario.occupation_scales())[occupation],
    )
    state = MarketState(
        scenario, table, streams, network, applicants, employers, np.zeros(models), np.zeros(models)
    )
    _draw_people(state, nodes)
    return state


def replace_leavers(state: MarketState) -> None:
    """A newcomer takes each leaver's node, and starts from the writer chosen there."""
    people = state.applicants
    nodes = np.flatnonzero(people.leaving)
    people.age += state.round > 0
    people.person[nodes] = nodes + state.round * len(people.person)
    for column in (people.age, people.draft, people.ever_called, people.hired, people.leaving):
        column[nodes] = 0
    _draw_people(state, nodes)


def _draw_people(state: MarketState, nodes: Array) -> None:
    people = state.applicants
    quality = state.streams.at(SET_UP).normal("quality", people.person[nodes])
    if groups := state.scenario.groups.values():
        quality += np.array([group.quality for group in groups])[people.group[nodes]]
    people.quality[nodes] = quality
    draw_errors(state, nodes, people.read_by)


def prepare_judges(state: MarketState, judges: Iterable[int]) -> None:
    """Draw the errors of judges that have read nothing yet. When that happens changes nothing."""
    people = state.applicants
    if new := sorted({int(judge) for judge in judges} - set(people.read_by)):
        people.read_by += new
        draw_errors(state, np.arange(len(people.person)), new)


def draw_errors(state: MarketState, nodes: Array, judges: list[int]) -> None:
    if not judges or not len(nodes):
        return
    people, table, streams = state.applicants, state.table, state.streams.at(SET_UP)
    person, draft = people.person[nodes], people.draft[nodes]
    errors = lasting_errors(table, judges, streams, "error", person)
    for number in range(1, int(draft.max()) + 1):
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
    for judge, row in zip(judges, errors, strict=True):
        people.errors[judge][nodes] = row


def replace_lost_writers(state: MarketState, among: Array) -> None:
    """Whoever holds a writer without access to it writes by hand, or else takes one at random."""
    people = state.applicants
    lost = among[np.isinf(state.costs[state.cost_row[among], people.writer[among]])]
    usable = np.isfinite(state.costs_of(lost))
    drawn = draw_weighted(usable, state.streams.uniform("lost writer", lost))
    people.writer[lost] = np.where(usable[:, BY_HAND], BY_HAND, drawn)


def replace_lost_judges(state: MarketState, employers: Array, candidates: Array) -> None:
    lost = employers[~candidates[state.employers.judge[employers]]]
    offer = np.flatnonzero(candidates)
    state.employers.judge[lost] = offer[state.streams.integers("lost judge", lost, len(offer))]
    state.employers.since[lost] = state.round
