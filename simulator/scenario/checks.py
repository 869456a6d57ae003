"""What no single key can show to be wrong."""

from collections.abc import Iterator

import numpy as np

from simulator.common.errors import InputError
from simulator.evidence.lifts import error_shares
from simulator.evidence.schema import HUMAN
from simulator.scenario.apportion import apportion
from simulator.scenario.schema import BASELINE, Scenario, sum_to_one

MOST_APPLICATIONS = 100_000_000  # In one round.
LARGEST_POOL = 100_000
MOST_MODELS = 500
MOST_ROWS = 10_000_000  # Rounds times replicates.


def check_scenario(scenario: Scenario) -> None:
    for check in (_sizes, _evidence, _network, _groups, _occupations, _arms):
        for problem in check(scenario):
            raise InputError(problem)


def _sizes(scenario: Scenario) -> Iterator[str]:
    each, employers = scenario.applicants.applications, scenario.employers.count
    applications = scenario.applicants.count * each
    if each > employers:
        yield (
            f"applicants.applications: {each} applications need as many distinct employers, but "
            f"employers.count is {employers}. Lower it to {employers}, or add employers."
        )
    if applications > MOST_APPLICATIONS:
        yield (
            f"applicants.count: {applications:,} applications a round is beyond the limit of "
            f"{MOST_APPLICATIONS:,}. Lower the count, or applicants.applications."
        )
    if applications > LARGEST_POOL * employers:
        yield (
            f"employers.count: pools of {applications // employers:,} are beyond the limit of "
            f"{LARGEST_POOL:,}. Use {-(-applications // LARGEST_POOL):,} employers or more."
        )
    if scenario.rounds * scenario.replicates > MOST_ROWS:
        yield (
            f"replicates: rounds times replicates is beyond the limit of {MOST_ROWS:,}. Lower one."
        )
    if len(scenario.models) + len(scenario.evidence.data.models) > MOST_MODELS:
        yield f"models: the limit is {MOST_MODELS} models. Remove some."


def _evidence(scenario: Scenario) -> Iterator[str]:
    settings, data = scenario.evidence, scenario.evidence.data
    if sum(error_shares(settings)) > 1 + 1e-9:
        shares = " + ".join(f"{share:g}" for share in error_shares(settings))
        yield f"evidence: shared + family + fresh is {shares}, which is over 1. Lower one of them."
    if settings.measure not in data.wording:
        yield f"evidence.measure: this evidence has only {', '.join(data.wording)}. Use that."
    if settings.shortlist_reading not in data.wording[settings.measure]:
        readings = ", ".join(data.wording[settings.measure])
        yield f"evidence.shortlist_reading: this evidence has only {readings}. Use that."
    if settings.design != "baseline" and not data.biases(settings.measure, settings.design):
        yield f"evidence.design: this evidence has no {settings.design} figures. Use baseline."


def _network(scenario: Scenario) -> Iterator[str]:
    network, count = scenario.network, scenario.applicants.count
    if network.neighbours % 2:
        yield f"network.neighbours: {network.neighbours} is odd. Use an even number."
    if network.neighbours * count > 10 * MOST_APPLICATIONS:
        yield "network.neighbours: over a billion ties is beyond the limit. Lower it."
    if (network.kind == "file") != bool(network.data):
        yield 'network.file: kind = "file" and a file go together. Give both, or neither.'
    if network.data and network.data.nodes != count:
        yield (
            f"applicants.count: it is {count}, but the network has {network.data.nodes} nodes. "
            f"Set it to {network.data.nodes}, or leave it out."
        )
    if network.data and not all(min(e) >= 0 and max(e) < count for e in network.data.edges):
        yield "network.data: an edge names a node that does not exist. Read the file again."


def _groups(scenario: Scenario) -> Iterator[str]:
    if not scenario.groups:
        return
    shares = [group.share for group in scenario.groups.values()]
    yield from _split("groups", dict(zip(scenario.groups, shares, strict=True)), scenario, False)
    offer = scenario.applicants.writers
    for name, group in scenario.groups.items():
        no_model = group.writers is not None and not set(group.writers) & set(offer)
        if HUMAN not in offer and (group.access < 1 or no_model):
            yield (
                f"groups.{name}: some of its members would have no writer at all. "
                "Add human to applicants.writers, or give them access."
            )


def _occupations(scenario: Scenario) -> Iterator[str]:
    if scenario.occupations:
        shares = dict(zip(scenario.occupations, scenario.occupation_shares(), strict=True))
        yield from _split("occupations", shares, scenario, True)


def _split(key: str, shares: dict[str, float], scenario: Scenario, both: bool) -> Iterator[str]:
    try:
        sum_to_one(max(share, 0) for share in shares.values())
    except ValueError as error:
        yield f"{key}: {error}"
    for side in ("employers", "applicants") if both else ("applicants",):
        parts = apportion(list(shares.values()), getattr(scenario, side).count)
        for name, members in zip(shares, np.bincount(parts, minlength=len(shares)), strict=True):
            if not members:
                yield f"{key}.{name}: it would have no {side}. Raise its share, or {side}.count."


def _arms(scenario: Scenario) -> Iterator[str]:
    policies = {name.casefold() for name in scenario.policies}
    for table in ("policies", "arms"):
        for name in getattr(scenario, table):
            if name.casefold() == BASELINE or (table == "arms" and name.casefold() in policies):
                yield f"{table}.{name}: that name is taken. Choose another."
    for name, policy in scenario.policies.items():
        if policy.start >= scenario.rounds:
            yield (
                f"policies.{name}.start: round {policy.start} comes after the last round, "
                f"{scenario.rounds - 1}. Start earlier, or raise rounds."
            )
