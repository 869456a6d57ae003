"""The class behind every policy: the market's hooks, and those of the report."""

from collections.abc import Mapping
from typing import ClassVar, Self

from pydantic import model_validator

from simulator.common.sections import Whole, setting
from simulator.engine.outcome import Outcome, Tables
from simulator.market.columns import Screening
from simulator.market.hooks import Hooks
from simulator.market.measuring import Metric
from simulator.reporting import wording
from simulator.reporting.report import Finding, Report, ReportTable
from simulator.scenario.registry import POLICIES
from simulator.scenario.schema import Scenario

LEAD = "which judge leads"  # Several policies decide this, and so exclude each other.


class Policy(Hooks):
    """Subclass this, add fields for its keys, override any hooks, and name it with `register`."""

    __registry__ = POLICIES

    own_metrics: ClassVar[dict[str, Metric]] = {}  # Those that it puts in `state.metrics`.

    def finding(self, arm: str, values: Mapping[str, str]) -> str | None:
        """A sentence for the report. `values` has the arm's metrics, as text with intervals."""
        return None

    @classmethod
    def make_tables(cls, tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
        """More tables to store, made from the rounds and from what it put in `state.records`."""
        return {}

    @classmethod
    def build_report(cls, results: Outcome, arms: list[str]) -> Report:
        """Its sentences, tables and figures. By default: `finding`, and a table of its metrics."""
        report, values, summary = Report(""), {}, results.tables["summary"]
        for arm in arms:
            rows = wording.records(summary[summary["arm"] == arm])
            values[arm] = dict.fromkeys(cls.own_metrics, wording.UNDEFINED)
            values[arm] |= {row["metric"]: wording.level(row) for row in rows}
            if {values[arm][name] for name in cls.own_metrics} == {wording.UNDEFINED}:
                continue  # It had ended, or reached nobody.
            for policy in results.market.policies_of(arm).values():
                if type(policy) is cls and (sentence := policy.finding(arm, values[arm])):
                    report.findings.append(Finding(policy.kind, sentence, **values[arm], arm=arm))
        body = [
            [about.label, *(values[arm][name] for arm in arms), about.meaning]
            for name, about in cls.own_metrics.items()
        ]
        if body:
            title = "What the policy itself measures"
            report.tables.append(ReportTable(title, ["measure", *arms, "meaning"], body))
        return report


class NewModels(Policy):
    """A change to the models themselves, which therefore reaches all who use them."""

    acts_on = "both"
    is_shock = True
    reaches_human_screeners = True
    every_arm: bool = setting(True, "It happens in every arm, unless this is false")

    @model_validator(mode="after")
    def _reaches_everybody(self) -> Self:
        if self.segments or 0 < self.adoption < 1:
            raise ValueError("all users of a model upgrade. Remove `adoption` and `segments`.")
        return self


class Reranking(Policy):
    """A second stage, which orders the judges' best `depth` résumés anew."""

    exclusive = "the review"
    usual_depth: ClassVar[int]  # In shortlists.
    depth: Whole | None = None

    def check(self, scenario: Scenario) -> None:
        if self.depth and self.depth < (longest := max(self._shortlists(scenario), default=0)):
            raise ValueError(
                f"depth ({self.depth}) is below employers.shortlist ({longest}), "
                "so it could change nothing. Raise it."
            )

    def _shortlists(self, scenario: Scenario) -> set[int]:
        reached = self.segments_reached(scenario)
        return {s.settings.shortlist for s in scenario.employer_segments() if s.name in reached}

    def _depth(self, screening: Screening) -> int:
        return min(self.depth or self.usual_depth * screening.settings.shortlist, 10**9)
