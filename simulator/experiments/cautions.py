"""Warnings that come ahead of the findings: what a scenario sets, but a reader could misread."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import counted
from simulator.market.metrics import FINAL_ROUNDS
from simulator.scenario.loading import DIALS
from simulator.scenario.parameters import listed_as_uncertain
from simulator.scenario.schema import BASELINE, PolicySpec, Scenario


def cautions(scenario: Scenario, arms: Iterable[str]) -> list[str]:
    arms = list(arms)
    found = [*_market(scenario), *_policies(scenario, arms)]
    return list(dict.fromkeys([*found, *_shared_adopters(scenario, arms)]))


def _eligible_employers(policy: PolicySpec, scenario: Scenario) -> int:
    sizes = scenario.segment_sizes()
    return sum(sizes[name] for name in policy.segments_reached(scenario))


def _market(scenario: Scenario) -> Iterator[str]:
    applicants, employers = scenario.applicants, scenario.employers
    sides: list[Any] = [applicants, *(each.settings for each in scenario.employer_segments())]
    for side in sides:
        if side.revision_rate and (caution := side.rules[side.rule].caution(side)):
            yield caution
        for key in side.model_extra:
            yield f"The key {key} acts only under another rule than {side.rule}."
    for parameter in listed_as_uncertain(scenario):
        if parameter.stated and not (scenario.evidence.control and parameter.key in DIALS):
            yield f"The uncertain key {parameter.key} is stated, so it is held and not drawn."
    if applicants.count * applicants.applications <= employers.count * employers.shortlist:
        yield "Pools are no larger than shortlists on average, so judges decide little."
    settings = [segment.settings for segment in scenario.employer_segments()]
    if any(each.openings > each.shortlist for each in settings):
        yield "Some employers have more openings than callbacks, so they can never fill them all."
    if not scenario.network.data and scenario.network.neighbours >= applicants.count > 1:
        yield "There are so few applicants that everybody knows everybody."


def _policies(scenario: Scenario, arms: list[str]) -> Iterator[str]:
    summarised = range(scenario.most_rounds())[-FINAL_ROUNDS:]
    for name, policy in scenario.policies_in(arms).items():
        its_arms = [arm for arm in arms if name in scenario.policies_of(arm)]
        reasons = [policy.why_idle(scenario, arm) for arm in its_arms]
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


def idle_arms(finals: pd.DataFrame, by: Sequence[str] = ()) -> list[str]:
    """The arms that end exactly as the baseline does, wherever both had the same luck."""
    table = finals.set_index(["arm", *by, "replicate"]).select_dtypes("number").fillna(np.inf)
    table = table.drop(columns=["adopter_hire_quality", "adopter_gain"], errors="ignore")
    arms = list(finals["arm"].unique())
    if BASELINE not in arms:
        return []
    arms.remove(BASELINE)
    pairs = {arm: table.loc[arm].align(table.loc[BASELINE], join="inner") for arm in arms}
    return [arm for arm, (own, base) in pairs.items() if np.allclose(own, base, rtol=0, atol=1e-12)]
