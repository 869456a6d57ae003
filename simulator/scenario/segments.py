"""Segments: shares of the employers with settings of their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, ValidationInfo, create_model, field_validator, model_validator

from simulator.common.errors import match_name
from simulator.common.sections import Share, assumed, parse
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.registry import EMPLOYER_RULES
from simulator.scenario.rules import Side
from simulator.scenario.sides import EmployerSettings

OTHERS = "(other employers)"  # Those in no segment.
OWN_CHOICE = "model"
MOST_SEATS = 25

if TYPE_CHECKING:
    EmployerKeys = Side
else:
    # Every key of [employers], with None for "as in [employers]".
    EmployerKeys = create_model(
        "EmployerKeys",
        __base__=Side,
        **{
            key: (
                Annotated[field.annotation, *field.metadata, ""] | None,
                Field(None, json_schema_extra=field.json_schema_extra),
            )
            for key, field in EmployerSettings.model_fields.items()
            if key != "count"
        },
    )


class SegmentSettings(EmployerKeys):
    rules = EMPLOYER_RULES

    share: Share = assumed(..., "Its share of all employers", gt=0, title="Share")
    together: bool = assumed(
        False, "Makes it a vendor, which chooses one judge for all its customers"
    )
    screener: str | list[str] = assumed(
        OWN_CHOICE,
        "`model` for a judge of its choice, `human` for a person, a judge's name, "
        "or a list of judges who vote",
    )

    @model_validator(mode="before")
    @classmethod
    def _sized_by_share(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and "count" in data:
            raise ValueError("a segment is a part of employers.count. Replace count with a share.")
        return data

    @field_validator("screener")
    @classmethod
    def _known_screener(cls, screener: str | list[str], info: ValidationInfo) -> str | list[str]:
        judges = info.context.judges if info.context else ()
        if isinstance(screener, str):
            return match_name(screener, [OWN_CHOICE, HUMAN, *judges], "screener")
        if not 1 <= len(screener) <= MOST_SEATS:
            raise ValueError(f"a panel has 1 to {MOST_SEATS} judges. Change the list.")
        return [match_name(judge, judges, "judge") for judge in screener]

    @model_validator(mode="after")
    def _chooses_or_not(self) -> Self:
        if self.screener != OWN_CHOICE and "judges" in self.employer_keys():
            raise ValueError(
                "`screener` fixes who screens, and `judges` offers a choice. Keep one."
            )
        return self

    def employer_keys(self) -> dict[str, Any]:
        keys = {*EmployerKeys.model_fields, *(self.model_extra or ())}
        return {key: value for key, value in self if key in keys and value is not None}


@dataclass(frozen=True)
class Segment:
    """A segment, with the keys that it leaves out filled in from [employers]."""

    name: str
    share: float
    settings: EmployerSettings
    together: bool = False
    is_human: bool = False
    panel: tuple[str, ...] = ()


def resolve_segments(
    stated: Mapping[str, SegmentSettings], employers: EmployerSettings
) -> list[Segment]:
    """The stated segments, and then the other employers if there are any."""
    segments = []
    for name, segment in stated.items():
        own, screener = segment.employer_keys(), segment.screener
        own = employers.switched_to(own.get("rule", employers.rule)) | own
        if isinstance(screener, str) and screener not in (OWN_CHOICE, HUMAN):
            own["judges"] = {screener: 1.0}
        panel = tuple(screener) if isinstance(screener, list) else ()
        keys, is_human = employers.model_dump(exclude_unset=True) | own, screener == HUMAN
        settings = parse(EmployerSettings.for_rule(own["rule"]), keys, under=f"segments.{name}")
        segments.append(Segment(name, segment.share, settings, segment.together, is_human, panel))
    if (left := 1 - sum(segment.share for segment in segments)) > 0.0011:
        segments.append(Segment(OTHERS, left, employers))
    return segments
