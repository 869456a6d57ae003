"""What a scenario may do, but its reader should be warned of."""

from collections.abc import Iterable, Iterator

from simulator.common.english import counted, listing
from simulator.market.policy import adopters
from simulator.scenario.parameters import models_in_use
from simulator.scenario.schema import BASELINE, Scenario
from simulator.stats.metrics import FINAL_ROUNDS


def cautions(scenario: Scenario, arms: Iterable[str]) -> list[str]:
    return [*_market(scenario), *_not_on_offer(scenario), *_policies(scenario, arms)]


def _market(scenario: Scenario) -> Iterator[str]:
    applicants, employers = scenario.applicants, scenario.employers
    if applicants.rule == "imitate" and applicants.revision_rate:
        unused = [name for name, share in applicants.writers.items() if not share]
        yield "Applicants who imitate never discover a writer that nobody uses" + (
            f", so {', '.join(unused)} will stay at zero." if unused else "."
        )
    if employers.rule == "imitate" and employers.intensity >= 3 and employers.revision_rate:
        yield (
            f"Employers who imitate at intensity {employers.intensity:g} herd onto one judge with "
            "no bias at all. This rule's default intensity is 1."
        )
    if applicants.count * applicants.applications <= employers.count * employers.shortlist:
        yield "Pools are no larger than shortlists on average, so judges decide little."
    if scenario.network.homophily and len(scenario.groups) < 2:
        yield "network.homophily does nothing without two or more groups."


def _not_on_offer(scenario: Scenario) -> Iterator[str]:
    writers, judges = models_in_use(scenario, [BASELINE, *scenario.default_arms()])
    named = [
        ("applicants.costs", scenario.applicants.costs, writers, "applicants.writers"),
        ("employers.costs", scenario.employers.costs, judges, "employers.judges"),
        *(
            (
                f"groups.{name}",
                [*(group.writers or ()), *group.costs],
                writers,
                "applicants.writers",
            )
            for name, group in scenario.groups.items()
        ),
    ]
    for key, models, offer, table in named:
        if absent := [model for model in dict.fromkeys(models) if model not in offer]:
            yield (
                f"{key} names {listing(absent)}, which nobody can use. To put a model on offer, "
                f"add it to {table}, if need be with a share of 0."
            )


def _policies(scenario: Scenario, arms: Iterable[str]) -> Iterator[str]:
    employers, summarised = scenario.employers.count, range(scenario.rounds)[-FINAL_ROUNDS:]
    for name, policy in scenario.policies_in(arms).items():
        acting = sum(map(policy.acts_in, summarised))
        reached = adopters(policy.adoption, employers)
        if policy.start == policy.end:
            yield f"{name} never acts: it ends in the round that it starts."
        elif policy.reaches_employers and policy.adoption and not reached:
            yield f"{name} reaches no employer: its adoption rounds to none of {employers}."
        elif acting < len(summarised):
            some = "only some" if acting else "none"
            shown = "a diluted effect and cost" if acting else "only what outlasts it"
            yield (
                f"{name} acts in {some} of the last {counted(len(summarised), 'round')}, "
                f"so summaries show {shown}."
            )
