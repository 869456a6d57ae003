"""Vendors who make their judge favour their own text, and what each vendor earns."""

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.common.sections import Amount, assumed, setting
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.summary import final_rows, summarise
from simulator.market.columns import Screening
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.reporting.report import Finding, Report, ReportTable
from simulator.reporting.wording import dollars, is_effect, records
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.model_names import Judge
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

PER = 1000  # Revenue is in dollars for this many applications.


@register("self-promotion")
class SelfPromotion(Policy):
    """Vendors add to their judge's lift for its own text, at a cost in its validity."""

    cause = "self-preference"
    is_shock = True
    priority = -1
    every_arm: bool = setting(True, "It happens in every arm, unless this is false")
    judges: list[Judge] | None = setting(None, "The judges that are changed; by default all")
    lift: Amount = assumed(0.3, "What each adds to its lift for its own text", (0, 1), le=100)
    validity_cost: Amount = assumed(0.15, "Validity lost per unit of that lift", (0, 0.5), le=100)
    writing_calls: Amount = assumed(
        1.0, "Calls that an applicant pays its writer for, per application", (0.2, 3), le=1000
    )

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        if not state.scenario.evidence.control:  # With no lift to gain, none pays its cost.
            judges = np.unique(state.table.indexes(self.judges or state.table.names[1:]))
            screening.lift[judges, judges] += self.lift
            left = screening.validity[judges] - self.lift * self.validity_cost
            screening.validity[judges] = left.clip(0, 1)

    def describe(self, scenario: Scenario) -> str:
        return f"self-promotion by {listing(self.judges or ['every vendor'])}"

    @classmethod
    def make_tables(cls, tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
        """Each model's calls as a judge and as a writer in the last rounds, at its price."""
        first = next(p for p in scenario.policies_in(arms).values() if isinstance(p, cls))
        keys = ["arm", "model", "replicate"]
        written = final_rows(tables["shares"].query("side == 'writer'"), ["arm"])
        volumes = {name: model.volume for name, model in scenario.models.items()}
        sent = written["share"] * written["model"].map(volumes).fillna(1)
        sent /= sent.groupby([written[key] for key in ("arm", "replicate", "round")]).transform(
            "sum"
        )
        sides = (
            written.assign(calls=first.writing_calls * sent),
            final_rows(tables["screeners"], ["arm"]),
        )
        calls = pd.concat(side.groupby(keys, sort=False)["calls"].mean() for side in sides)
        calls = (
            calls.groupby(level=keys, sort=False).sum().reset_index().query(f"model != '{HUMAN}'")
        )
        earned = calls[keys].assign(
            revenue=PER * calls["calls"] * calls["model"].map(scenario.price)
        )
        vendors = summarise(earned, ["arm", "model"]).drop(columns=["metric", "n"])
        return {"vendors": vendors.rename(columns={"mean": "revenue"}), "vendor_replicates": earned}

    @classmethod
    def build_report(cls, results: Outcome, arms: list[str]) -> Report:
        report, body = Report(""), []
        for row in records(results.tables["vendors"]):
            arm, model = row["arm"], row["model"]
            change = dollars(row["diff"], row["diff_low"], row["diff_high"], signed=True)
            body.append([arm, model, dollars(row["revenue"], row["low"], row["high"]), change])
            added = [p for p in results.market.policies_of(arm).values() if not p.every_arm]
            if len(added) == 1 and isinstance(added[0], cls) and added[0].judges == [model]:
                pays = row["diff"] > 0 if is_effect(row) else None
                verb = {True: "pays", False: "does not pay", None: "does not clearly pay"}[pays]
                text = (
                    f"Promoting itself {verb} {model}: its revenue per {PER:,} applications "
                    f"changes by {change} (the arm '{arm}')."
                )
                report.findings.append(Finding("pays", text, arm=arm, model=model, pays=pays))
        names = ["arm", "model", f"revenue per {PER:,} applications", "change from the baseline"]
        note = "From employers and applicants together. Prices and calls are assumed."
        report.tables.append(ReportTable("What each vendor earns", names, body, note))
        return report
