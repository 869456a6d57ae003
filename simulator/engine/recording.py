"""A market in play, the tables that are kept of its rounds, and how it was changing at the end."""

from collections import defaultdict
from typing import Any, Literal

import numpy as np

from simulator.common.arrays import Array
from simulator.market.breakdowns import record_displaced
from simulator.market.counterfactual import POOLED_ROUNDS
from simulator.market.metrics import FINAL_ROUNDS, LEADER
from simulator.scenario.schema import Scenario

# `final` keeps the last rounds only; `paths` also keeps every round's shares. `winner` is as
# `final`, but ends the market early once one model has taken it over. `holder` does that too, and
# also once the model that started ahead has lost its majority.
Keep = Literal["all", "paths", "final", "winner", "holder"]
MAY_END_EARLY = ("winner", "holder")
Rows = list[tuple[int, dict[str, Array]]]  # A table's columns, round by round.

WATCHED = ("top_writer_share", "top_model_share", "top_screener_share")
TAKEN_OVER = 0.9  # The leader's share of model users.
LOOKS = (120, 240)  # The rounds after which a market may end early.


class Recording:
    """It can be played on, and then gives the tables of a market that was never stopped."""

    def __init__(self, scenario: Scenario, arm: str, replicate: int, keep: Keep) -> None:
        from simulator.market.model import HiringMarket  # Mesa is slow to import.

        self._market = HiringMarket(scenario, scenario.seed, arm, replicate)
        self._keep, self._arm = keep, arm
        self._metrics: list[dict[str, float]] = []
        self._records: dict[str, Rows] = defaultdict(list)
        self._watched: list[list[float]] = []
        self._offered = np.zeros((2, len(self._market.state.table.names)), dtype=bool)

    def play(self, scenario: Scenario) -> None:
        """Play to the end of `scenario`, which differs from the first only in its rounds."""
        state = self._market.state
        state.scenario = state.scenario.model_copy(update={"rounds": scenario.rounds})
        for rounds in LOOKS if self._keep in MAY_END_EARLY else ():
            if self._market.round < rounds < scenario.rounds:
                self._play_until(rounds)
                leaders = np.array(self._watched)[:, WATCHED.index(LEADER)]
                if is_decided(leaders, state.scenario, self._arm, self._keep):
                    return
        self._play_until(scenario.rounds)

    def _play_until(self, rounds: int) -> None:
        market, state, keep = self._market, self._market.state, self._keep
        final = max(0, rounds - FINAL_ROUNDS)
        in_full_from = 0 if keep == "all" else final - POOLED_ROUNDS + 1
        market.skip_penalty_until(rounds if keep in MAY_END_EARLY else in_full_from, WATCHED)
        # What was kept only for being among the last rounds no longer is.
        self._metrics = [row for row in self._metrics if keep == "all" or row["round"] >= final]
        for table, rows in self._records.items():
            rows[:] = [row for row in rows if _wanted(table, keep, row[0] >= final)]
        for round in range(market.round, rounds):
            market.step()
            self._offered[0] |= state.writers_on_offer()
            for screening, _ in state.screenings:
                self._offered[1] |= screening.candidates
            self._watched.append([state.metrics[name] for name in WATCHED])
            if keep == "all" or round >= final:
                self._metrics.append({"round": round, **state.metrics})
            if keep == "all" and round >= final:
                record_displaced(state)
            for table, columns in state.records:
                if _wanted(table, keep, round >= final):
                    self._records[table].append((round, columns))

    def tables(self) -> dict[str, Array]:
        metrics = self._metrics
        records = {table: rows for table, rows in self._records.items() if rows}
        names = dict.fromkeys(name for row in metrics for name in row)
        changes = dict(zip(WATCHED, late_change(np.array(self._watched))[:, None], strict=True))
        enough = is_long_enough(self._market.state.scenario, self._arm)
        output = {
            "rounds": _records({n: [row.get(n, np.nan) for row in metrics] for n in names}),
            "shares": _shares(records["shares"], self._offered),
            "screeners": _screeners(records.pop("shares"), self._offered[1]),
            "trends": _records(
                {"rounds": [len(self._watched)], "long_enough": [enough], **changes}
            ),
        }
        if by_employer := records.pop("employer_rounds", None):
            totals = {
                count: sum(columns[count] for _, columns in by_employer)
                for count in ("applications", "callbacks")
            }
            output["employer_counts"] = _records({**by_employer[0][1], **totals})
        return output | {table: _stack(rows) for table, rows in records.items()}

    def close(self) -> None:
        # A Mesa model refers to itself, so it would hold its columns until the next collection.
        self._market.__dict__.clear()


def last_rounds(tables: dict[str, Array]) -> dict[str, Array]:
    """What `final` keeps, from the tables of a job that kept more."""
    first = tables["trends"]["rounds"][0] - FINAL_ROUNDS
    kept = [name for name in ("rounds", "shares", "screeners", "group_rounds") if name in tables]
    ends = {name: tables[name][tables[name]["round"] >= first] for name in kept}
    return ends | {"trends": tables["trends"]}


def _wanted(table: str, keep: Keep, is_final: bool) -> bool:
    if keep == "all":
        return is_final or not table.startswith(("employer_rounds", "displaced_by_"))
    if table == "shares":
        return is_final or keep == "paths"
    return is_final and table == "group_rounds"


def _records(columns: dict[str, Any]) -> Array:
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    records = np.empty(len(next(iter(arrays.values()))), [(n, a.dtype) for n, a in arrays.items()])
    for name, values in arrays.items():
        records[name] = values
    return records


def _stack(rows: Rows) -> Array:
    names = list(rows[0][1])
    rounds = np.concatenate([np.full(len(columns[names[0]]), round) for round, columns in rows])
    columns = {name: np.concatenate([columns[name] for _, columns in rows]) for name in names}
    return _records({"round": rounds, **columns})


def _shares(rows: Rows, offered: Array) -> Array:
    shares = np.array([[columns["writer"], columns["judge"]] for _, columns in rows])
    rates = np.array([columns["callback_rate"] for _, columns in rows])
    side, model = np.nonzero(offered | shares.any(axis=0))
    return _records(
        {
            "round": np.repeat([round for round, _ in rows], len(side)),
            "side": np.tile(side, len(rows)).astype(np.int8),
            "model": np.tile(model, len(rows)).astype(np.int16),
            "share": shares[:, side, model].reshape(-1),
            "callback_rate": np.where(side == 0, rates[:, model], np.nan).reshape(-1),
        }
    )


def _screeners(rows: Rows, offered: Array) -> Array:
    """A judge on offer has rows even if unused, so that means over replicates count its zeros."""
    used = np.flatnonzero(offered | np.any([columns["screener"] for _, columns in rows], axis=0))
    return _stack(
        [
            (n, {"model": used, "share": c["screener"][used], "calls": c["calls"][used]})
            for n, c in rows
        ]
    )


def is_long_enough(scenario: Scenario, arm: str) -> bool:
    """Whether two quiet quarters would be more than a pause.

    Within each, 95% of the slower side must have had a turn to choose again, and no policy may
    start or end in them or later.
    """
    events = [at for p in scenario.policies_of(arm).values() for at in (p.start, p.end) if at]
    is_early = max(events, default=0) <= scenario.rounds / 2
    return is_early and _all_had_a_turn(scenario, scenario.rounds // 4)


def is_decided(leaders: Array, scenario: Scenario, arm: str, keep: Keep = "winner") -> bool:
    """Whether, going by the leader's share in each round so far, the outcome is beyond doubt.

    For the second half of those rounds, the leader has held nearly all of the market and is not
    losing it; or, for a `holder`, it has had no majority and is not gaining one. Both sides have
    had time to react, and no policy will bring anything new.
    """
    rounds, policies = len(leaders), scenario.policies_of(arm).values()
    if any(policy.is_shock or policy.start or policy.end is not None for policy in policies):
        return False
    lately, change = leaders[rounds // 2 :], late_change(leaders[:, None])[0]
    is_taken_over = lately.min() > TAKEN_OVER and change > -0.01
    is_lost = keep == "holder" and lately.max() < 0.5 and change < 0.01
    return bool(is_taken_over or is_lost) and _all_had_a_turn(scenario, rounds // 2)


def _all_had_a_turn(scenario: Scenario, rounds: int) -> bool:
    """Whether 95% of the slower side get to choose again within so many rounds."""
    rates = [each.settings.revision_rate for each in scenario.employer_segments()]
    slowest = min(filter(None, [*scenario.revision_rates(), *rates]), default=1.0)
    return (1 - slowest) ** rounds <= 0.05


def late_change(series: Array) -> Array:
    """Each column's mean over the last quarter of the rows, less that over the quarter before."""
    quarter = len(series) // 4
    if not quarter:
        return np.full(series.shape[1], np.nan)
    return np.asarray(series[-quarter:].mean(axis=0) - series[-2 * quarter : -quarter].mean(axis=0))
