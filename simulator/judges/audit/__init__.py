"""`audit`: a matched-pair audit of a scenario's judges and panels, or of a user's own scores."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, find_name, match_name
from simulator.engine.execution import Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.engine.ownership import checksum
from simulator.files.rows import is_table
from simulator.judges.audit import report, simulated
from simulator.judges.audit.scores import as_table, audit_scores, gaps, read_log
from simulator.judges.calibrate.logs import holds_pairs
from simulator.judges.log_study import LogStudy
from simulator.reporting.report import Report
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import choose_arms
from simulator.scenario.parameters import models_with
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.market import MarketStudy
from simulator.studies.options import option, shared

FOR_SCENARIOS = {"arms": "--policy", "items": "--items", "overrides": "--set"}
FOR_LOGS = {"columns": "--column", "judge": "--judge", "missing": "--missing", "rename": "--rename"}
FOR_LOGS |= {"low_is_best": "--low-is-best", "rescale": "--rescale"}


def _is_log(source: Any) -> bool:
    return isinstance(source, str | Path) and is_table(Path(source).expanduser())


@register("audit")
class Audit(LogStudy, MarketStudy):
    """Is this judge biased, and could I tell?"""

    positional = ("scenario", "arms")
    without = ("replicates", "long_run", "scheduler", "world", "behaviours", "uncertain")

    scenario: Any = shared(
        ..., "A scenario, or a log of scores.", "SCENARIO|FILE", keyword="source"
    )
    items: int = option(1000, "Matched résumés to simulate.", "N", ge=2, le=100_000)

    _tables_of: Callable[[], Tables]

    def prepare(self) -> None:
        is_log = _is_log(self.scenario)
        for name, flag in (FOR_SCENARIOS if is_log else FOR_LOGS).items():
            if name in self._given and getattr(self, name):
                kinds = "a scenario, not a log" if is_log else "a log, not a scenario"
                raise InputError(f"{flag} is for {kinds}. Remove it.")
        self._tables_of = self._of_log() if is_log else self._of_scenario()

    def _of_log(self) -> Callable[[], Tables]:
        files = self.log_files([self.scenario])
        with error_context(path := files.paths[0]):
            if "writer" not in files.columns and holds_pairs(path):
                raise InputError(
                    "this is a log of pairwise judgements, and `audit` needs scores. "
                    "Give it to `hiresim calibrate` instead."
                )
        log, self.notes = read_log(files)
        with error_context(path):
            self.reference = _reference(self.reference, list(log["writer"].unique()))
        if self.seed is not None and "recognition" not in log:
            raise InputError("Remove --seed, which cannot act: only `recognition` is resampled.")
        seed = 1 if self.seed is None else self.seed
        measured, unmatched = audit_scores(log, self.reference, seed)
        tables = {"audit": as_table(measured)}
        self.notes += gaps(log)
        if len(unmatched):
            tables["unmatched"], first = unmatched, unmatched.iloc[0]
            self.notes.append(
                f"{len(unmatched):,} pairs are unmatched; unmatched.csv lists them. The first: "
                f"{first['judge']} has no {first['lacks']} score for item {first['item']}."
            )
        self.facts |= {"file": path.name, "sha256": checksum(path), "seed": seed, "items": None}
        return lambda: tables

    def _of_scenario(self) -> Callable[[], Tables]:
        scenario = self.market
        arms = self.arms = choose_arms(scenario, self.arms)
        if "arms" in self._given:
            simulated.refuse_idle_arms(scenario, arms)
        offer = {*scenario.applicants.writers, *([HUMAN] if scenario.evidence.data.human else [])}
        leads = set(models_with(scenario, [])[1])
        for policy in scenario.policies_in(arms).values():
            offer |= policy.puts_on_offer()[0]
            leads |= policy.puts_on_offer()[1]
        writers = [name for name in scenario.model_names() if name in offer]
        zero = self.reference = _reference(
            self.reference or (None if HUMAN in writers else writers[0]), writers
        )

        notes = self.notes = (
            ["The audit is of an occupation of scale 1."] if scenario.occupations else []
        )
        if shocks := scenario.policies_of(BASELINE):
            notes.append(f"Every judge is audited as {listing(shocks)} would leave it.")
        polishes = zip(scenario.model_names(), scenario.model_table().polish, strict=True)
        if polish := [f"{name} ({size:g})" for name, size in polishes if size and name in offer]:
            notes.append(
                f"Leakage includes the polish of {listing(polish)}, which is deserved. Like a real "
                "audit, this one cannot tell better writing from bias."
            )
        return partial(simulated.make_tables, scenario, arms, leads, writers, zero, self.items)

    def make_tables(self, runner: Runner) -> Tables:
        return self._tables_of()

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)

    @classmethod
    def _recalled(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {} if _is_log(options.get("scenario")) else super()._recalled(options)

    def _scenario(self) -> Scenario | None:
        return None if _is_log(self.scenario) else self.market


def _reference(wanted: str | None, writers: list[str]) -> str:
    if len(writers) < 2:
        raise InputError("there is only one writer. An audit needs two versions of each item.")
    if not wanted and not find_name(HUMAN, writers):
        raise InputError(
            "no writer is called 'human'. Name the one that the others are compared with, "
            f"with --reference: {listing(writers, 20)}."
        )
    with error_context("--reference"):
        return match_name(wanted or HUMAN, writers, "writer")
