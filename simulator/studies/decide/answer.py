"""The stored tables of `decide`, read as its report and its figure need them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from pydantic import BaseModel

from simulator.engine.outcome import Outcome
from simulator.experiments.designs import POLISH
from simulator.reporting.arm_wording import across_worlds, describe_arm
from simulator.reporting.wording import cell, columns, records, share_of, uncapitalised
from simulator.scenario.evidence.schema import ModelSettings
from simulator.scenario.keys import key_path
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.targets import Target, parse_target

SEARCH, FRESH = "search", "fresh"
PER = 1000  # Costs are shown for this many applications.
MEANINGS = {
    POLISH: "the share of a model's advantage that is better writing rather than bias",
    "models.*.prompt_ratio": "the share of a judge's bias that is left after the prompt",
    "evidence.strength": "the size of the judges' preferences",
    "compliance": "the share of those covered who comply",
}


@dataclass(frozen=True)
class Answer:
    outcome: Outcome

    @cached_property
    def options(self) -> list[dict[str, Any]]:
        """The rows of the decision, the chosen arm first."""
        return records(self.outcome.tables["decision"])

    @property
    def chosen(self) -> dict[str, Any]:
        return self.options[0]

    @property
    def baseline(self) -> dict[str, Any]:
        return next(row for row in self.options if row["arm"] == BASELINE)

    @property
    def targets(self) -> list[Target]:
        return [parse_target(text) for text in self.outcome.options["targets"]]

    @property
    def hypotheses(self) -> dict[str, str]:
        """What each one says, by name."""
        return {each["name"]: each["meaning"] for each in self.outcome.options["hypotheses"]}

    @property
    def is_borderline(self) -> bool:
        """Whether the closest arm fell short in the search, and then sufficed in fresh markets."""
        fresh = self.rows("hypotheses", FRESH, self.chosen["arm"])["meets"]
        return not self.chosen["recommended"] and fresh.min() >= self.outcome.options["require"]

    def described(self, arm: str) -> str:
        """What the arm is, with the judges that it had under each hypothesis."""
        market = self.outcome.market
        own = [name for name, policy in market.policies_of(arm).items() if not policy.every_arm]
        if not own or not (stored := self.outcome.options.get("policies")):
            return describe_arm(market, arm)
        return ", together with ".join(
            across_worlds({world: texts[name] for world, texts in stored.items()}) for name in own
        )

    def rows(self, table: str, sample: str, arm: str | None = None) -> pd.DataFrame:
        rows = self.outcome.tables[table]
        rows = rows[rows["sample"] == sample]
        return rows if arm is None else rows[rows["arm"] == arm]

    def meaning_of(self, key: str) -> str:
        """A drawn key in words, from its description in the scenario's schema."""
        *sections, name = key_path(key)
        owner: Any = self.outcome.market
        for section in sections:
            owner = dict(owner or {}).get(section)
        if sections[:1] == ["models"]:
            owner = ModelSettings()
        field = type(owner).model_fields.get(name) if isinstance(owner, BaseModel) else None
        if key in MEANINGS or not field or not field.description:
            return MEANINGS.get(key, key)
        text = field.description.split(";")[0].removeprefix("Replaces ")
        meaning = uncapitalised(text)
        if sections[0] == "policies":
            return meaning
        return f"each judge's {name} ({meaning})" if "*" in sections else f"{key} ({meaning})"


def name_of(arm: str) -> str:
    return "no rule" if arm == BASELINE else arm


def share_met(row: Any) -> str:
    return share_of(row, "meets")


def dollars(row: Any, name: str, signed: bool = False) -> str:
    value, low, high = (PER * amount for amount in columns(row, name))
    return cell(value, low, high, signed=signed)
