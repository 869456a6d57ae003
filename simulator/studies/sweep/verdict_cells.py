"""The verdict for a point and an arm, from all its replicates or from as few as settle it."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from simulator.engine.execution import Runner
from simulator.scenario.schema import Scenario
from simulator.stats.summary import Tables
from simulator.studies.long_run import play
from simulator.studies.verdicts import STARTS, start_table, verdict, verdict_runs

Cell = tuple[int, str]
CELL = ["point", "arm"]
EARLY_LOOKS = (3, 8)  # The numbers of replicates after which a clear verdict may stand.
FIRST_LOOK = EARLY_LOOKS[0]
EARLY_LEVEL = 1 - 0.05 / len(EARLY_LOOKS)  # Bonferroni's allowance for looking more than once.
INFERRED = "Inferred: the simulated points around it all have this verdict."


@dataclass
class VerdictCells:
    runner: Runner
    variants: list[Scenario]  # By point.
    long_run: bool
    stop_early: bool
    rows: dict[Cell, dict[str, Any]] = field(default_factory=dict)
    starts: dict[Cell, pd.DataFrame] = field(default_factory=dict)

    def decide(self, cells: list[Cell]) -> list[str]:
        for look in (*EARLY_LOOKS, None) if self.stop_early else (None,):
            if waiting := [cell for cell in cells if cell not in self.rows]:
                self._look(waiting, look)
        return [self.rows[cell]["verdict"] for cell in cells]

    def _look(self, cells: list[Cell], most: int | None) -> None:
        """Play up to `most` replicates of each, and keep the verdicts that need no more."""
        replicates = {cell: range(self.variants[cell[0]].replicates)[:most] for cell in cells}
        runs = [
            replace(run, replicates=replicates[point, arm])
            for point, arm in cells
            for run in verdict_runs(self.variants[point], [arm], {"point": point})
        ]
        message = f"Verdicts at {len({point for point, _ in cells}):,} points"
        tables = play(
            self.runner,
            runs,
            self.long_run,
            by=CELL,
            together=["point"],
            separately=STARTS,
            message=message,
        ).tables
        clear = self._clear(tables, most == EARLY_LOOKS[-1]) if most else set()
        for cell, starts in start_table(tables, CELL).groupby(CELL, sort=False):
            variant, count = self.variants[cell[0]], len(replicates[cell])
            if cell in clear or count == variant.replicates:
                self.rows[cell] = verdict(starts, variant) | {"simulated": True, "n": count}
                self.starts[cell] = starts

    def _clear(self, tables: Tables, may_give_up: bool) -> set[Cell]:
        """Cells whose verdict is the same from the bare means as from widened intervals.

        If the bare means give no verdict either, more replicates are unlikely to find one.
        """
        bare, strict = (
            {
                cell: verdict(starts, self.variants[cell[0]])["verdict"]
                for cell, starts in start_table(tables, CELL, level).groupby(CELL, sort=False)
            }
            for level in (0.0, EARLY_LEVEL)
        )
        return {
            cell
            for cell, word in strict.items()
            if word == bare[cell] and (may_give_up or word != "inconclusive")
        }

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
        horizon = row["horizon"] if self.long_run else variant.rounds
        return verdict(self.starts[source], variant) | {
            "verdict": row["verdict"],
            "reason": INFERRED,
            "horizon": horizon,
            "screening": None,
            "settled": None,
            "simulated": False,
            "n": 0,
        }
