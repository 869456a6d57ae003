"""Why a market concentrates: each part of the judges' lifts is played alone."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.execution import Run, Runner
from simulator.experiments.concentration import concentrated_above
from simulator.experiments.intervals import as_columns, interval_names, mean_interval
from simulator.experiments.summary import final_shares, final_values
from simulator.experiments.verdicts import UNBIASED
from simulator.market.metrics import LEADER
from simulator.scenario.loading import load_scenario
from simulator.scenario.parameters import models_in_use
from simulator.scenario.schema import Scenario

FIRST_LOOK = 6  # Replicates. The rest are played only if these leave the answer in doubt.
SELF, SHARED, BOTH = "self-preference", "shared taste", "both"
NO_BIAS, UNCLEAR = "no bias needed", "unclear"
PARTS = {SHARED: "shared_taste", SELF: "self_preference"}  # Their columns.


def cause_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    shares = interval_names("whole", "control", *PARTS.values())
    table = pd.DataFrame(rows, columns=["arm", "cause", *shares])
    return table.astype(dict.fromkeys(shares, float) | {"cause": "str"})


@dataclass
class CauseSearch:
    """For a run whose market is known to go to `holder`, or else to some model.

    The excess is the winner's share less the control's. A part of the lifts is enough if, alone,
    it yields clearly over half of the excess.
    """

    runner: Runner
    run: Run
    holder: str | None = None
    _shares: dict[str, Array] = field(default_factory=dict)  # By column, for each replicate.

    def row(self) -> dict[str, Any]:
        """The cause, and the winner's share in each market that was played to find it."""
        row = {"arm": self.run.arm, "cause": self._cause()}
        for name, shares in self._shares.items():
            row |= as_columns(name, np.clip(mean_interval(shares), 0, 1))
        return row

    def _cause(self) -> str:
        market, shares = self.run.scenario, self._shares
        shares["whole"] = self._play(self.run)
        shares["control"] = self._play(self._variant(load_scenario(market, UNBIASED)))
        if mean_interval(shares["control"])[1] > concentrated_above(market):
            return NO_BIAS
        for name, policy in market.policies_of(self.run.arm).items():
            if policy.cause:  # The starting table is not to blame for what such a policy adds.
                market = load_scenario(market, {f'policies."{name}".adoption': 0})
                is_enough, shares["whole"] = self._is_enough(self._variant(market))
                if not is_enough:
                    shares.clear()
                    return UNCLEAR if is_enough is None else policy.cause
        enough = {}
        for part, column in PARTS.items():
            enough[part], shares[column] = self._part_alone(market, part)
        if None in enough.values():
            return UNCLEAR
        if enough[SELF] == enough[SHARED]:
            return BOTH
        return SELF if enough[SELF] else SHARED

    def _part_alone(self, market: Scenario, part: str) -> tuple[bool | None, Array]:
        """A part that is all of the lifts, or none of them, has been played already."""
        alone = load_scenario(market, {"evidence.part": part})
        writers, judges = models_in_use(market, [self.run.arm])
        table = market.model_table()
        in_use = np.ix_(table.indexes(judges), table.indexes(writers))
        lifts = alone.model_table().lift[in_use]
        if np.allclose(lifts, table.lift[in_use], atol=1e-4):
            return True, self._shares["whole"]
        if np.allclose(lifts, 0, atol=1e-4):
            return False, self._shares["control"]
        return self._is_enough(self._variant(alone))

    def _is_enough(self, run: Run) -> tuple[bool | None, Array]:
        """None if that is not clear. The shares are those of the replicates that it took."""
        halfway = (self._shares["whole"] + self._shares["control"]) / 2
        for count, level in ((min(FIRST_LOOK, len(halfway)), 0.99), (len(halfway), 0.95)):
            shares = self._play(replace(run, replicates=range(count)))
            _, low, high = mean_interval(shares - halfway[:count], level)
            if low > 0 or high < 0:
                return low > 0, shares
        return None, shares

    def _variant(self, market: Scenario) -> Run:
        return replace(self.run, scenario=market, keep="final")

    def _play(self, run: Run) -> Array:
        run = replace(run, labels={"arm": run.arm})
        tables = self.runner.simulate([run], "Finding the cause", only=["rounds", "shares"])
        if not self.holder:
            return np.asarray(final_values(tables, ["arm"])[LEADER])
        ends = final_shares(tables["shares"], ["arm"])
        return np.asarray(ends.loc[ends["model"] == self.holder, "share"])
