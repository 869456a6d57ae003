"""The keys that every policy has, and the field types that name a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import AfterValidator, ValidationInfo, model_validator

from simulator.common.errors import match_name
from simulator.common.sections import Section, Share, Whole, setting
from simulator.evidence.schema import HUMAN

if TYPE_CHECKING:
    from simulator.scenario.schema import Scenario


@dataclass(frozen=True)
class KnownNames:
    writers: tuple[str, ...]
    judges: tuple[str, ...]


def _writer(name: str, info: ValidationInfo) -> str:
    return match_name(name, info.context.writers, "writer") if info.context else name


def _judge(name: str, info: ValidationInfo) -> str:
    return match_name(name, info.context.judges, "judge") if info.context else name


def _model(name: str, info: ValidationInfo) -> str:
    if not info.context:
        return name
    models = dict.fromkeys(info.context.writers + info.context.judges)
    return match_name(name, (model for model in models if model != HUMAN), "model")


# A field of one of these types is checked against the scenario's models, and respelt like them.
Writer = Annotated[str, AfterValidator(_writer)]
Judge = Annotated[str, AfterValidator(_judge)]
Model = Annotated[str, AfterValidator(_model)]


class PolicySpec(Section):
    reaches_employers: ClassVar[bool] = True  # Or else applicants.
    is_shock: ClassVar[bool] = False  # It happens to a market, and nobody mandates it.

    kind: str = setting("", "Which policy this is")
    start: Whole = setting(0, "The first round in which it acts", ge=0)
    end: Whole | None = setting(None, "The first round in which it no longer acts", ge=0)
    adoption: Share = setting(1.0, "The share of employers, or of applicants, that it reaches")
    every_arm: bool = setting(False, "Makes it part of every arm, the baseline too, as for a shock")

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end is not None and self.end < self.start:
            raise ValueError(f"end ({self.end}) is before start ({self.start}). Raise end.")
        return self

    def acts_in(self, round: int) -> bool:
        return self.start <= round and (self.end is None or round < self.end)

    def describe(self, scenario: "Scenario") -> str:
        """What it is, as a phrase that can be the subject of a sentence."""
        return f"a policy of the kind {self.kind}"

    def assumption(self) -> str | None:
        """What its results rest on, as the rest of a sentence that starts with its name."""
        return None
