"""Setting a market up: its first applicants and employers."""

from dataclasses import replace

import numpy as np

from simulator.common.arrays import Array
from simulator.market.columns import Applicants, Employers, JobFit
from simulator.market.entering import draw_people
from simulator.market.network import build_network
from simulator.market.state import MarketState
from simulator.market.streams import Streams
from simulator.scenario.apportion import apportion
from simulator.scenario.evidence.lifts import BY_HAND, ModelTable
from simulator.scenario.lifts import edge_weights
from simulator.scenario.schema import Scenario
from simulator.scenario.segments import OTHERS, Segment

ALL_FRESH = (0, 0, 0, 1)  # Each employer has its own reader, so people share no error.


def open_market(scenario: Scenario, streams: Streams) -> MarketState:
    table, segments = scenario.model_table(), scenario.employer_segments()
    parts = np.vstack([ALL_FRESH, table.error_parts[BY_HAND + 1 :]])
    # Policies may change polish and validity, so they must hold fractions.
    polish, validity = table.polish.astype(float), table.validity.astype(float)
    table = replace(table, error_parts=parts, polish=polish, validity=validity)
    employers = _employers(scenario, segments, table, streams)
    applicants, models = _applicants(scenario, table, streams, employers), scenario.models
    volume = table.spread({name: model.volume for name, model in models.items()}, missing=1)
    state = MarketState(
        scenario=scenario,
        table=table,
        streams=streams,
        network=build_network(scenario.network, applicants.group, streams),
        job_fit=_job_fit(scenario, streams),
        applicants=applicants,
        employers=employers,
        segments=segments,
        choices=scenario.most_applications(),
        prices=table.spread({name: scenario.price(name) for name in table.names[BY_HAND + 1 :]}),
        volumes=scenario.applicants.applications * volume,
        masking=table.spread({name: model.masking for name, model in models.items()}),
        edge_weights=edge_weights(scenario, table),
        public_applications=np.zeros(len(table.names)),
        public_callbacks=np.zeros(len(table.names)),
    )
    draw_people(state, np.arange(scenario.applicants.count))
    return state


def _job_fit(scenario: Scenario, streams: Streams) -> JobFit:
    share = scenario.applicants.job_fit
    group_quality = np.array([group.quality for group in scenario.groups.values()] or [0], float)
    return JobFit((1 - share) ** 0.5, share**0.5, streams.key("job fit"), group_quality)


def _deal(
    streams: Streams, purpose: str, shares: list[float] | Array, agents: int, even: bool = False
) -> Array:
    """A category for each agent. Unless `even`, the rounding differs between replicates."""
    offset = 0.5 if even else streams.uniform(f"{purpose}/rounding", np.arange(1))[0]
    categories = apportion(shares, agents, offset)
    return categories[streams.order(purpose, agents)] if len(shares) > 1 else categories


def _applicants(
    scenario: Scenario, table: ModelTable, streams: Streams, employers: Employers
) -> Applicants:
    settings, groups = scenario.applicants, list(scenario.groups.values())
    count, nodes = settings.count, np.arange(settings.count)
    group = _deal(streams, "group", [g.share for g in groups] or [1.0], count, even=True)
    access = np.array([g.access for g in groups] or [1.0])
    occupation = _deal(streams, "occupation", scenario.occupation_shares(), count, even=True)
    most_applications = np.minimum(np.diff(employers.first), scenario.most_applications())
    return Applicants(
        writer=_deal(streams, "writer", table.spread(settings.writers), count).astype(np.int16),
        quality=np.empty(count),
        age=streams.integers("age", nodes, settings.patience),
        person=nodes,
        draft=np.zeros(count, dtype=np.int8),
        group=group,
        has_access=streams.uniform("access", nodes) < access[group],
        occupation=occupation,
        most_applications=most_applications.astype(np.int32)[occupation],
        revision_rate=np.array(scenario.revision_rates(), dtype=float)[group],
        ever_called=np.zeros(count, dtype=bool),
        hired=np.zeros(count, dtype=bool),
        leaving=np.zeros(count, dtype=bool),
        errors=np.zeros((len(table.names), count), dtype=np.float32),
        has_read=np.zeros(len(table.names), dtype=bool),
    )


def _employers(
    scenario: Scenario, segments: list[Segment], table: ModelTable, streams: Streams
) -> Employers:
    count = scenario.employers.count
    occupation = apportion(scenario.occupation_shares(), count)
    segment = _deal(streams, "segment", [each.share for each in segments], count, even=True)
    judge = np.full(count, BY_HAND)
    for number, each in enumerate(segments):
        if not each.is_human:
            members = np.flatnonzero(segment == number)
            purpose = "judge" if each.name == OTHERS else f"judge/{number}"
            choosers = 1 if each.together else len(members)
            judge[members] = _deal(streams, purpose, table.spread(each.settings.judges), choosers)

    def setting(key: str) -> Array:
        return np.array([getattr(each.settings, key) for each in segments])[segment]

    follows_vendor = np.array([each.together and not each.is_human for each in segments])[segment]
    return Employers(
        judge=judge,
        since=np.zeros(count, dtype=np.int64),
        occupation=occupation,
        first=occupation.searchsorted(np.arange(len(scenario.occupation_shares()) + 1)),
        scale=np.array(scenario.occupation_scales(), dtype=float)[occupation],
        segment=segment,
        is_human=judge == BY_HAND,
        follows_vendor=follows_vendor,
        revision_rate=np.where(follows_vendor | (judge == BY_HAND), 0, setting("revision_rate")),
        openings=setting("openings"),
        interview_noise=setting("interview_noise"),
        attribution=setting("attribution"),
        last_judge=judge.copy(),
    )
