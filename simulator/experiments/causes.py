"""Why a market concentrates: each part of the judges' lifts is played alone."""

import numpy as np

from simulator.common.arrays import Array
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import concentrated_above
from simulator.experiments.intervals import mean_interval
from simulator.experiments.summary import final_shares, final_values
from simulator.experiments.variants import with_lifts
from simulator.experiments.verdicts import UNBIASED
from simulator.market.metrics import LEADER
from simulator.scenario.loading import load_scenario
from simulator.scenario.parameters import models_in_use
from simulator.scenario.schema import Scenario

FIRST_LOOK = 6  # Replicates. The rest are played only if these leave the answer in doubt.
SELF, SHARED, BOTH, NO_BIAS = "self-preference", "shared taste", "both", "no bias needed"
MEANINGS = {
    SELF: "self-preference: judges like their own text, and employers follow the applicants",
    SHARED: "shared taste: judges of every vendor like the same writer best",
    BOTH: "self-preference and shared taste together",
    NO_BIAS: "not bias: the market concentrates with none too",
    "learned taste": "learned taste: retrained judges come to like the commonest text",
}


def cause_of(runner: Runner, market: Scenario, arm: str, holder: str | None = None) -> str:
    """For a market that is known to go to `holder`, or else to some model, in these rounds."""

    def concentrates(variant: Scenario) -> bool:
        limit = concentrated_above(variant)
        for count in (min(FIRST_LOOK, variant.replicates), variant.replicates):
            run = Run({"arm": arm}, variant, arm, "final", range(count))
            tables = runner.simulate([run], "Finding the cause")
            shares = final_values(tables, ["arm"])[LEADER]
            if holder:
                ends = final_shares(tables["shares"], ["arm"])
                shares = ends.loc[ends["model"] == holder, "share"]
            mean, low, high = mean_interval(shares, 0.99)
            if low > limit or high < limit:
                break
        return mean > limit

    if concentrates(load_scenario(market, UNBIASED)):
        return NO_BIAS
    for name, policy in market.policies_of(arm).items():
        if policy.cause:  # The starting table is not to blame for what such a policy adds.
            market = load_scenario(market, {f'policies."{name}".adoption': 0})
            if not concentrates(market):
                return policy.cause
    lifts = market.model_table().lift
    shared = np.tile(shared_taste(market, arm), (len(lifts), 1))
    if not shared.any():
        return SELF
    alone = [concentrates(with_lifts(market, part)) for part in (lifts - shared, shared)]
    return {(True, False): SELF, (False, True): SHARED}.get((alone[0], alone[1]), BOTH)


def shared_taste(market: Scenario, arm: str) -> Array:
    """Each writer's mean lift with the arm's judges from other vendors."""
    table, (writers, judges) = market.model_table(), models_in_use(market, [arm])
    rows, shared = table.indexes(judges), np.zeros(len(table.names))
    for writer in table.indexes(writers):
        others = rows[table.family[rows] != table.family[writer]]
        shared[writer] = table.lift[others, writer].mean() if len(others) else 0
    return shared


def known_causes(outcome: Outcome) -> dict[str, str]:
    """By arm, from stored results."""
    table = outcome.tables.get("causes")
    return {} if table is None else dict(table.dropna()[["arm", "cause"]].to_numpy())
