"""`validate`: the published experiments, repeated with the market's own scoring and voting."""

from typing import Any

from pydantic import Field

from simulator.common.errors import InputError
from simulator.engine.execution import Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.reporting.report import Report
from simulator.scenario.evidence.schema import BUNDLED
from simulator.scenario.registry import register
from simulator.studies.market import MarketStudy
from simulator.studies.validate import checks, report


@register("validate")
class Validate(MarketStudy):
    """Does the model reproduce what was published?"""

    positional = ()
    without = (
        *("scenario", "arms", "replicates", "long_run", "scheduler"),
        *("world", "behaviours", "uncertain"),
    )

    scenario: Any = Field({"name": "published", "evidence": {"cross_model": 1}})

    def prepare(self) -> None:
        if self.market.evidence.source != BUNDLED[0]:
            raise InputError(f"evidence.source: validate checks {BUNDLED[0]} only. Leave it unset.")
        self.facts["pairs"] = checks.PAIRS

    def make_tables(self, runner: Runner) -> Tables:
        return checks.make_tables(runner, self.market)

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)

    @classmethod
    def has_failed(cls, results: Outcome) -> bool:
        return bool(report.failures(results.tables["validation"]))
