"""Warnings that come ahead of the findings: what a scenario sets, but a reader could misread."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from simulator.common.english import counted, listing
from simulator.market.metrics import FINAL_ROUNDS
from simulator.scenario.idle_keys import idle_keys
from simulator.scenario.policy_spec import PolicySpec
from simulator.scenario.schema import Scenario


def cautions(scenario: Scenario, arms: Iterable[str]) -> list[str]:
    """With no arms, the study chooses the judges itself, and any model may be in use."""
    arms = list(arms)
    found = [*_market(scenario), *idle_keys(scenario, arms), *_policies(scenario, arms)]
    return list(dict.fromkeys([*found, *_shared_adopters(scenario, arms)]))


def why_idle(scenario: Scenario, arm: str) -> str | None:
    """The reason, if none of the arm's own policies can change anything."""
    own = [policy for policy in scenario.policies_of(arm).values() if not policy.every_arm]
    reasons = [_why_idle(policy, scenario, arm) for policy in own]
    return "; ".join(filter(None, reasons)) if reasons and all(reasons) else None


def _why_idle(policy: PolicySpec, scenario: Scenario, arm: str) -> str | None:
    applicants, eligible = scenario.applicants.count, _eligible_employers(policy, scenario)
    if policy.start == policy.end:
        return "it ends in the round that it starts"
    if policy.acts_on == "employers" and not eligible:
        return "it applies to model judges, and only people screen in its segments"
    if policy.acts_on == "employers" and not policy.adopters_among(eligible):
        return f"an adoption of {policy.adoption:g} reaches none of {counted(eligible, 'employer')}"
    if not policy.adopters_among(applicants) and not policy.adopters_among(eligible):
        return (
            f"an adoption of {policy.adoption:g} reaches none of {counted(applicants, 'applicant')}"
        )
    return policy.why_idle(scenario, arm)


def _eligible_employers(policy: PolicySpec, scenario: Scenario) -> int:
    sizes = scenario.segment_sizes()
    return sum(sizes[name] for name in policy.segments_reached(scenario))


def _market(scenario: Scenario) -> Iterator[str]:
    applicants, employers = scenario.applicants, scenario.employers
    if applicants.rule == "imitate" and applicants.revision_rate:
        unused = [name for name, share in applicants.writers.items() if not share]
        ending = f", so {listing(unused)} will stay at zero." if unused else "."
        yield f"Applicants who imitate never discover a writer that nobody uses{ending}"
    if employers.rule == "imitate" and employers.intensity >= 3 and employers.revision_rate:
        yield (
            f"Employers who imitate at intensity {employers.intensity:g} herd onto one judge with "
            "no bias at all. This rule's default intensity is 1."
        )
    if applicants.count * applicants.applications <= employers.count * employers.shortlist:
        yield "Pools are no larger than shortlists on average, so judges decide little."
    settings = [segment.settings for segment in scenario.employer_segments()]
    if any(each.openings > each.shortlist for each in settings):
        yield "Some employers have more openings than callbacks, so they can never fill them all."
    if not scenario.network.data and scenario.network.neighbours >= applicants.count > 1:
        yield "network.neighbours is more than the other applicants, so everybody knows everybody."


def _policies(scenario: Scenario, arms: list[str]) -> Iterator[str]:
    summarised = range(scenario.most_rounds())[-FINAL_ROUNDS:]
    for name, policy in scenario.policies_in(arms).items():
        its_arms = [arm for arm in arms if name in scenario.policies_of(arm)]
        reasons = [_why_idle(policy, scenario, arm) for arm in its_arms]
        acting = sum(map(policy.acts_in, summarised))
        if all(reasons):
            yield f"The policy {name} cannot act: {reasons[0]}."
        elif acting < len(summarised):
            some = "only some" if acting else "none"
            shown = "a diluted effect and cost" if acting else "only what outlasts it"
            yield (
                f"The policy {name} acts in {some} of the last "
                f"{counted(len(summarised), 'round')}, so summaries show {shown}."
            )


def _shared_adopters(scenario: Scenario, arms: list[str]) -> Iterator[str]:
    """Employers adopt in one order, so two partial policies do not split the market."""
    for arm in arms:
        partial = {
            name: policy
            for name, policy in scenario.policies_of(arm).items()
            if 0 < policy.adoption < 1 and policy.acts_on != "applicants"
        }
        for (one, a), (other, b) in combinations(partial.items(), 2):
            if a.segments_reached(scenario) != b.segments_reached(scenario):
                continue
            fewer, more = sorted(p.adopters_among(_eligible_employers(p, scenario)) for p in (a, b))
            overlap = f"reach the very same {counted(fewer, 'employer')}"
            if fewer < more:
                overlap = f"overlap: all {fewer:,} adopters of the rarer one have the other too"
            if fewer:
                yield (
                    f"The policies {one} and {other} {overlap}. To give them different employers, "
                    "define [segments] and limit each policy to one."
                )
