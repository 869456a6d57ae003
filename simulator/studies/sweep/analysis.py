"""What a sweep works out at each point: its verdict, and which model leads."""

from dataclasses import dataclass, field, replace
from sys import maxsize
from typing import Any

import pandas as pd

from simulator.common.english import counted
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.designs import CELL, Cell
from simulator.experiments.playing import first_few, play
from simulator.experiments.summary import concentrated_above
from simulator.experiments.verdicts import STARTS, start_table, verdict, verdict_runs
from simulator.market.metrics import LEADER
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import Scenario

EARLY_LOOKS = (4, 7, 12)  # The numbers of replicates after which a clear verdict may stand.
FIRST_LOOK = EARLY_LOOKS[0]
EARLY_LEVEL = 1 - 0.0221  # Pocock's level, at which three looks together err about 5% of the time.
INFERRED = "Inferred: the simulated points on either side of it have this verdict."
SCREENER = "top_screener_share"
NO_LEADER = "no clear leader"


@dataclass
class VerdictCells:
    runner: Runner
    variants: list[Scenario]  # By point.
    stop_early: bool
    rows: dict[Cell, dict[str, Any]] = field(default_factory=dict)
    starts: dict[Cell, pd.DataFrame] = field(default_factory=dict)

    def decide(self, cells: list[Cell]) -> list[str]:
        runs = {
            (point, arm): verdict_runs(self.variants[point], [arm], {"point": point})
            for point, arm in cells
            if (point, arm) not in self.rows
        }
        if runs:
            runs = self._as_few_as_needed(runs) if self.stop_early else runs
            played = play(
                self.runner,
                [run for its_runs in runs.values() for run in its_runs],
                by=CELL,
                together=["point"],
                separately=STARTS,
                message=f"Playing for {counted(len(runs), 'verdict')}",
            )
            for cell, starts in _by_cell(played.tables).items():
                variant = self.variants[cell[0]]
                count = max(len(run.replicates or range(variant.replicates)) for run in runs[cell])
                self.rows[cell] = verdict(starts, variant) | {"simulated": True, "n": count}
                self.starts[cell] = starts
        return [self.rows[cell]["verdict"] for cell in cells]

    def _as_few_as_needed(self, runs: dict[Cell, list[Run]]) -> dict[Cell, list[Run]]:
        """After each look, only the starts that leave a verdict in doubt get more replicates."""
        runs = {cell: [_up_to(run, FIRST_LOOK) for run in its] for cell, its in runs.items()}
        doubted = list(runs)
        for count, more in zip(EARLY_LOOKS, (*EARLY_LOOKS[1:], maxsize), strict=True):
            doubted = [cell for cell in doubted if self.variants[cell[0]].replicates > count]
            if not doubted:
                break
            tables = self.runner.simulate(
                [run for cell in doubted for run in runs[cell]],
                f"Looking at {counted(len(doubted), 'verdict')}",
            )
            bare, widened = _by_cell(tables, 0.0), _by_cell(tables, EARLY_LEVEL)
            for cell in list(doubted):
                market = self.variants[cell[0]]
                if _is_clear(bare[cell], widened[cell], market, may_give_up=count > FIRST_LOOK):
                    doubted.remove(cell)
                    continue
                starts = _doubted_starts(bare[cell], widened[cell], market)
                runs[cell] = [
                    _up_to(r, more) if r.labels["start"] in starts else r for r in runs[cell]
                ]
        return runs

    def tables(self, cells: list[Cell], inferred: dict[Cell, Cell]) -> Tables:
        rows = [
            dict(zip(CELL, cell, strict=True))
            | (self._copy(inferred[cell], cell) if cell in inferred else self.rows[cell])
            for cell in cells
        ]
        starts = pd.concat(self.starts[cell] for cell in cells if cell in self.starts)
        return {
            "verdicts": pd.DataFrame(rows).astype({"settled": "boolean"}),
            "starts": starts.rename(columns={"rounds": "horizon"}),  # `rounds` may be a key.
        }

    def _copy(self, source: Cell, cell: Cell) -> dict[str, Any]:
        """The source's verdict, under the conditions of this cell."""
        variant, row = self.variants[cell[0]], self.rows[source]
        horizon = row["horizon"] if variant.long_run else variant.rounds
        return verdict(self.starts[source], variant) | {
            "verdict": row["verdict"],
            "reason": INFERRED,
            "horizon": horizon,
            "screening": None,
            "settled": None,
            "simulated": False,
            "n": 0,
        }


def _by_cell(tables: Tables, level: float = 0.95) -> dict[Cell, pd.DataFrame]:
    return dict(iter(start_table(tables, CELL, level).groupby(CELL, sort=False)))


def _up_to(run: Run, most: int) -> Run:
    return replace(run, replicates=first_few(run.scenario, most))


def _is_clear(
    bare: pd.DataFrame, widened: pd.DataFrame, scenario: Scenario, may_give_up: bool
) -> bool:
    """Whether the verdict is the same from the bare means as from widened intervals.

    If even the bare means give no verdict, more replicates are unlikely to find one.
    """
    word, from_means = (str(verdict(starts, scenario)["verdict"]) for starts in (widened, bare))
    return (may_give_up or word != "inconclusive") and word == from_means


def _doubted_starts(bare: pd.DataFrame, widened: pd.DataFrame, scenario: Scenario) -> set[str]:
    """Those whose outcome depends on the width of the intervals; failing that, all."""
    limit = concentrated_above(scenario)
    differs = bare["holds"] != widened["holds"]
    differs |= (bare["leader_high"] < limit) != (widened["leader_high"] < limit)
    return set(bare.loc[differs, "start"]) or set(bare["start"])


def leaders(outcome: Outcome) -> pd.DataFrame:
    """The row of `writers` for the most used model at each point and arm, with `leader` added.

    A model is the leader only if its interval lies above those of all the others.
    """
    by, writers = [*outcome.options["vary"], "arm"], outcome.tables["writers"]
    models = writers[writers["model"] != HUMAN].sort_values("mean", ascending=False, kind="stable")
    is_other = models.duplicated(by)
    rivals = models[is_other].groupby(by, as_index=False).agg(rival=("high", "max"))
    table = writers[by].drop_duplicates().merge(models[~is_other]).merge(rivals, how="left")
    table["leader"] = table["model"].where(table["low"] > table.pop("rival").fillna(0), NO_LEADER)
    return table


def is_measured(outcome: Outcome, name: str) -> bool:
    table = outcome.tables["sweep"]
    return bool(table.loc[table["metric"] == name, "mean"].notna().any())


def shown_metric(outcome: Outcome) -> str:
    wanted = outcome.options["metric"]
    return str(wanted if is_measured(outcome, wanted) else LEADER)
