"""Stage 1: newcomers replace leavers, and each brings a quality and lasting errors."""

from simulator.common.arrays import Array
from simulator.market.columns import MarketData
from simulator.market.scoring import draw_errors


def replace_leavers(state: MarketData) -> None:
    """A newcomer takes each leaver's node, and starts from the writer chosen there."""
    people = state.applicants
    if state.round > 0:
        people.age += 1
    nodes = people.leaving.nonzero()[0]
    people.person[nodes] = nodes + state.round * len(people.person)
    people.age[nodes] = people.draft[nodes] = people.ever_called[nodes] = 0
    people.leaving[:] = people.hired[:] = False
    draw_people(state, nodes)


def draw_people(state: MarketData, nodes: Array) -> None:
    people = state.applicants
    quality = state.streams.lasting.normal("quality", people.person[nodes])
    if state.scenario.groups:
        quality += state.job_fit.group_quality[people.group[nodes]]
    people.quality[nodes] = quality
    draw_errors(state, nodes, people.has_read.nonzero()[0])
