"""Applying an arm's policies to a market: whom each reaches, and what they must leave intact."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.market.choice import draw_weighted
from simulator.market.columns import Screening
from simulator.market.hooks import Hooks, Reach
from simulator.market.state import MarketState
from simulator.scenario.evidence.lifts import BY_HAND, ModelTable
from simulator.scenario.schema import PolicySpec
from simulator.scenario.segments import Segment

LARGEST = float(np.finfo(np.float32).max)  # Scores are held in single precision.
FIX = "Get each from state.table.index(name)."


def in_order(policies: Iterable[PolicySpec]) -> list[Hooks]:
    ordered = []
    for policy in sorted(policies, key=lambda policy: policy.priority):
        if not isinstance(policy, Hooks):
            raise InputError(f"the policy kind '{policy.kind}' is unknown. Register it first.")
        ordered.append(policy)
    return ordered


def _overrides(policy: Hooks, hook: str) -> bool:
    return getattr(type(policy), hook) is not getattr(Hooks, hook)


def build_screening(state: MarketState, segment: Segment, policies: Iterable[Hooks]) -> Screening:
    screening = Screening.without_policies(state.table, segment)
    for policy in policies:
        if policy.acts_in(state.round) and _overrides(policy, "change_screening"):
            policy.change_screening(screening, state)
            check_screening(screening, policy.kind)
    if state.scenario.evidence.control:
        screening.lift[:] = 0
    return screening


@dataclass(frozen=True)
class Tier:
    """Agents whom the same policies reach."""

    members: Array
    policies: list[Hooks]


class Arm:
    """An arm's policies in one market.

    Agents have one place in the queue to adopt, so adopters are nested as adoption rises, and
    are the same for every policy that is open to the same segments.
    """

    def __init__(self, specs: Iterable[PolicySpec], state: MarketState) -> None:
        self._state = state
        policies = [policy for policy in in_order(specs) if policy.adoption]
        self._employers = [_employers_reached(policy, state) for policy in policies]
        applicants = [_applicants_reached(policy, state) for policy in policies]
        self._policies = list(zip(policies, map(Reach, self._employers, applicants), strict=True))
        self._employer_tiers = _tiers(policies, self._employers, _ways_to_screen(state))
        # Applicants need costs of their own only where a policy changes what writers cost them.
        applicants = [
            mask & _overrides(policy, "change_costs")
            for policy, mask in zip(policies, applicants, strict=True)
        ]
        everybody = np.zeros(state.scenario.applicants.count, dtype=np.int64)
        self._applicant_tiers = _tiers(policies, applicants, everybody)

        group_costs = _group_costs(state)
        state.cost_row = state.applicants.group * 2 + state.applicants.has_access
        for number, tier in enumerate(self._applicant_tiers):
            state.cost_row[tier.members] += number * len(group_costs)
        state.usual_costs = np.tile(group_costs, (len(self._applicant_tiers), 1))
        state.costs, state.screenings = state.usual_costs.copy(), []
        _replace_lost_writers(state, np.arange(len(everybody)))

    def in_force(self) -> list[tuple[Hooks, Reach]]:
        return [entry for entry in self._policies if entry[0].acts_in(self._state.round)]

    def partial_adopters(self) -> Array | None:
        """The employers of the first policy that acts on some employers and not on others."""
        for (policy, reach), mask in zip(self._policies, self._employers, strict=True):
            on_employers = policy.acts_on in ("employers", "both") or reach.employers_were_used
            is_partial = policy.adoption < 1 or policy.segments
            if on_employers and is_partial and not policy.every_arm and 0 < mask.sum() < len(mask):
                return mask
        return None

    def set_terms(self) -> None:
        """Work out this round's models, how employers screen, and what writers cost applicants."""
        state = self._state
        state.policies_in_force = tuple(
            place for place, (policy, _) in enumerate(self._policies) if policy.acts_in(state.round)
        )
        for policy, _ in self.in_force():
            if _overrides(policy, "change_models"):
                policy.change_models(state)
                check_models(state.table, policy.kind)
        if state.scenario.evidence.control:
            state.table.lift[:] = 0
        before, state.screenings = state.screenings, []
        for tier in self._employer_tiers:
            segment = state.segments[state.employers.segment[tier.members[0]]]
            state.screenings.append((build_screening(state, segment, tier.policies), tier.members))
        if any(tier.policies for tier in self._applicant_tiers):
            self._set_costs()
        for (old, _), (new, members) in zip(before, state.screenings, strict=False):
            if self._policies and (old.candidates > new.candidates).any():
                _replace_lost_judges(state, members, new.candidates)
        if any(policy.end == state.round for policy, _ in self._policies):
            _reunite_vendors(state)

    def _set_costs(self) -> None:
        state = self._state
        had_access = np.isfinite(state.costs)
        state.costs[:] = state.usual_costs
        by_tier = np.split(state.costs, len(self._applicant_tiers))
        for costs, tier in zip(by_tier, self._applicant_tiers, strict=True):
            for policy in tier.policies:
                if policy.acts_in(state.round):
                    policy.change_costs(costs, state)
                    check_costs(costs, policy.kind)
        if (withdrawn := had_access & np.isinf(state.costs)).any():
            holders = np.flatnonzero(withdrawn[state.cost_row, state.applicants.writer])
            _replace_lost_writers(state, holders)


def _employers_reached(policy: Hooks, state: MarketState) -> Array:
    names = policy.segments_reached(state.scenario)
    by_segment = np.array([segment.name in names for segment in state.segments])
    reached = by_segment[state.employers.segment]
    queue = state.streams.order("adoption/employers", len(reached))[reached]
    place_in_queue = queue.argsort().argsort()
    reached[reached] = place_in_queue < policy.adopters_among(len(queue))
    return np.asarray(reached)


def _applicants_reached(policy: Hooks, state: MarketState) -> Array:
    count = state.scenario.applicants.count
    if policy.adoption == 1:
        return np.ones(count, dtype=bool)
    return state.streams.order("adoption/applicants", count) < policy.adopters_among(count)


def _ways_to_screen(state: MarketState) -> Array:
    """A number for each employer, the same where segments differ in no setting."""
    ways = [(segment.panel, segment.settings) for segment in state.segments]
    return np.array([ways.index(way) for way in ways])[state.employers.segment]


def _tiers(policies: list[Hooks], masks: list[Array], kinds: Array) -> list[Tier]:
    for adopts in masks:
        kinds = _split_by_adoption(kinds, adopts)
    tiers = []
    for kind in np.flatnonzero(np.bincount(kinds)):
        members = np.flatnonzero(kinds == kind)
        adopted = [policy for policy, mask in zip(policies, masks, strict=True) if mask[members[0]]]
        tiers.append(Tier(members, adopted))
    return tiers


def _split_by_adoption(kinds: Array, adopts: Array) -> Array:
    """New numbers for the agents' kinds, which part each kind's adopters from its others."""
    if adopts.all() or not adopts.any():
        return kinds
    return np.unique(2 * kinds + adopts, return_inverse=True)[1]


def _group_costs(state: MarketState) -> Array:
    """Two rows for each group: for its members without access to models, and for those with."""
    settings, rows = state.scenario.applicants, []
    for group in state.scenario.groups.values() or [None]:
        usable = settings.writers if not group or group.writers is None else group.writers
        costs = {**settings.costs, **(group.costs if group else {})}
        offer = [w for w in settings.writers if w in usable or w == state.table.names[BY_HAND]]
        with_access = state.table.spread({w: costs.get(w, 0.0) for w in offer}, missing=np.inf)
        with_access += settings.price_sensitivity * state.prices
        without = np.full_like(with_access, np.inf)
        without[BY_HAND] = with_access[BY_HAND]
        rows += [without, with_access]
    return np.array(rows)


def _replace_lost_writers(state: MarketState, among: Array) -> None:
    """Whoever holds a writer without access to it writes by hand, or else takes one at random."""
    people = state.applicants
    lost = among[np.isinf(state.costs[state.cost_row[among], people.writer[among]])]
    usable = np.isfinite(state.costs_of(lost))
    drawn = draw_weighted(usable, state.streams.uniform("lost writer", lost))
    people.writer[lost] = np.where(usable[:, BY_HAND], BY_HAND, drawn)


def _replace_lost_judges(state: MarketState, members: Array, candidates: Array) -> None:
    employers = state.employers
    lost = members[~candidates[employers.judge[members]] & ~employers.is_human[members]]
    offer = np.flatnonzero(candidates)
    employers.judge[lost] = offer[state.streams.integers("lost judge", lost, len(offer))]
    employers.since[lost] = state.round


def _reunite_vendors(state: MarketState) -> None:
    """A policy may have moved some of a vendor's customers. They return to its usual judge."""
    employers = state.employers
    for vendor in np.unique(employers.segment[employers.follows_vendor]):
        customers = employers.segment == vendor
        employers.judge[customers] = np.bincount(employers.judge[customers]).argmax()


# The kernels would run on with any of the following wrong.


def check_models(table: ModelTable, kind: str) -> None:
    if not (_all_within(table.polish, LARGEST) and _all_within(table.validity, 1.0)):
        raise InputError(f"policy '{kind}': polish must stay finite, and validity at most 1.")


def check_screening(screening: Screening, kind: str) -> None:
    lift, validity, models = screening.lift, screening.validity, len(screening.candidates)
    called = [*screening.panel, *screening.extra_calls]
    seats = screening.lead_votes + len(screening.panel)
    if np.shape(lift) != (models, models) or not _all_within(screening.lift_in_effect, LARGEST):
        problem = "screening.lift must stay a [judge, writer] table of finite numbers."
    elif np.shape(validity) != (models,) or not _all_within(np.asarray(validity, float), 1.0):
        problem = "screening.validity holds a correlation for each judge. Clip it to at most 1."
    elif not all(isinstance(j, int | np.integer) and BY_HAND < j < models for j in called):
        problem = f"screening.panel and .extra_calls list models by number. {FIX}"
    elif not screening.lead_votes and not screening.panel:
        problem = "nobody votes. Keep screening.lead_votes, or fill screening.panel."
    elif (weights := screening.vote.weights) and len(weights) != seats:
        problem = f"the vote has {len(weights)} weights for {seats} seats. Give one for each."
    else:
        return
    raise InputError(f"policy '{kind}': {problem}")


def check_costs(costs: Array, kind: str) -> None:
    if not (costs > -np.inf).all():
        raise InputError(f"policy '{kind}': a cost is NaN or minus infinity. Use a number.")
    if not np.isfinite(costs).any():
        raise InputError(f"policy '{kind}': it bars every writer. Leave one a finite cost.")


def check_writers(writers: Array, state: MarketState) -> None:
    last = len(state.table.names) - 1
    if writers.dtype.kind not in "iu" or not 0 <= writers.min() <= writers.max() <= last:
        raise InputError(
            f"a policy or rule chose a writer that is not a number from 0 to {last}. {FIX}"
        )


def check_judges(state: MarketState) -> None:
    judge, last = state.employers.judge, len(state.table.names) - 1
    is_known = judge.dtype.kind == "i" and 0 <= judge.min() <= judge.max() <= last
    if not is_known or ((judge == BY_HAND) != state.employers.is_human).any():
        raise InputError(
            f"a policy chose a judge that is not a number from 1 to {last}, or chose one for an "
            f"employer where a person screens. {FIX}"
        )


def _all_within(numbers: Array, size: float) -> bool:
    return bool(np.abs(numbers).max() <= size)
