"""`audit`: a matched-pair audit of a scenario's judges and panels, or of a user's own logs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from simulator.common.english import listing, quoted
from simulator.common.errors import InputError, error_context
from simulator.common.sections import listed
from simulator.engine.execution import Runner
from simulator.engine.folder import checksum
from simulator.engine.outcome import Outcome, Tables
from simulator.files.rows import is_table
from simulator.judges.audit import report, simulated
from simulator.judges.audit.measures import as_table, audit_pairs, audit_scores, gaps
from simulator.judges.calibrate.logs import PAIRS, Judgements, from_ranks, kind_of, read_judgements
from simulator.judges.log_reading import READING, LogStudy, reference_among
from simulator.judges.scores.checks import KEYS
from simulator.judges.scores.reading import read_scores
from simulator.reporting.report import Report
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import choose_arms
from simulator.scenario.parameters import models_with
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.market import MarketStudy
from simulator.studies.options import option, shared

FOR_SCENARIOS = {"arms": "--policy", "items": "--items", "overrides": "--set"}
SCENARIO_KEYS = {*Scenario.model_fields, "extends"}


def _is_log(source: Any) -> bool:
    names = [each for each in listed(source) if isinstance(each, str | Path)]
    return any(is_table(Path(name).expanduser(), SCENARIO_KEYS) for name in names)


@register("audit")
class Audit(LogStudy, MarketStudy):
    """Is this judge biased, and could I tell?"""

    positional = ("scenario", "arms")
    without = ("replicates", "long_run", "scheduler", "world", "behaviours", "uncertain")

    scenario: list[Any] | Any = shared(
        ..., "A scenario, or logs of scores or of pairs.", "SCENARIO|FILE", keyword="source"
    )
    items: int = option(1000, "Matched résumés to simulate.", "N", ge=2, le=100_000)

    _tables_of: Callable[[], Tables]

    @classmethod
    def given(cls, **options: Any) -> Self:
        if isinstance(source := options.get("scenario"), list | tuple) and not _is_log(source):
            if len(source) != 1:
                raise InputError("name one scenario, or logs. A policy needs --policy before it.")
            options["scenario"] = source[0]
        return super().given(**options)

    def prepare(self) -> None:
        is_log = _is_log(self.scenario)
        for name, flag in (FOR_SCENARIOS if is_log else READING).items():
            if name in self._given and getattr(self, name):
                kinds = "a scenario, not a log" if is_log else "a log, not a scenario"
                raise InputError(f"{flag} is for {kinds}. Remove it.")
        self._tables_of = self._of_log() if is_log else self._of_scenario()

    def _of_log(self) -> Callable[[], Tables]:
        files = self.log_files(listed(self.scenario))
        log = read_judgements(files) if kind_of(files) == PAIRS else read_scores(files)
        if not isinstance(log, Judgements) and log.are_ranks:
            log = from_ranks(log.log, log.notes)
        if not isinstance(log, Judgements) and "recognition" in log.log:
            files.use_columns("recognition")
        elif self.seed is not None:
            raise InputError("Remove --seed, which cannot act: only `recognition` is resampled.")
        files.refuse_idle_flags()
        seed, self.notes = 1 if self.seed is None else self.seed, log.notes
        self.facts |= {"file": files.source, "sha256": " ".join(map(checksum, files.paths))}
        self.facts |= {"seed": seed, "items": None}
        with error_context(files.source):
            if isinstance(log, Judgements):
                self.reference = _reference(self.reference, log.authors)
                tables = {"audit": as_table(audit_pairs(log, self.reference))}
            else:
                tables = self._of_scores(log.log, seed)
        return lambda: tables

    def _of_scores(self, log: pd.DataFrame, seed: int) -> Tables:
        if repeats := int(log.duplicated(KEYS).sum()):
            self.notes.append(f"{repeats:,} rows are repeated readings, and are averaged.")
        log = log.sort_values(KEYS, kind="stable").astype(dict.fromkeys(KEYS, str))
        self.reference = _reference(self.reference, list(log["writer"].unique()))
        measured, unmatched = audit_scores(log, self.reference, seed)
        tables = {"audit": as_table(measured)}
        self.notes += gaps(log)
        if len(unmatched):
            tables["unmatched"], first = unmatched, unmatched.iloc[0]
            self.notes.append(
                f"Unmatched pairs: {len(unmatched):,}, listed in unmatched.csv. The first: "
                f"{first['judge']} has no {first['lacks']} score for item {first['item']}."
            )
        return tables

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
        usual = HUMAN if HUMAN in writers else writers[0]
        zero = self.reference = _reference(self.reference or usual, writers)

        notes = self.notes = []
        if scenario.occupations:
            notes.append("The audit is of an occupation of scale 1.")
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
    if not (reference := reference_among(writers, wanted)):
        raise InputError(
            f"no writer is called 'human'. Of {listing(writers, 20)}, name the one that the others "
            f"are compared with, as in --reference {quoted(writers[0])}."
        )
    return reference
