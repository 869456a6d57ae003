"""An evidence file: figures about judges, each with its status, source and range."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from simulator.common.errors import error_context, match_name, suggest
from simulator.common.sections import (
    Amount,
    AnyCase,
    Name,
    Number,
    Section,
    Whole,
    check_format,
    parse,
)
from simulator.files.documents import read_document

FORMAT = 3
HUMAN = "human"
DATA = Path(__file__).parent / "data"
BUNDLED = ("xu-2025", "replication-2026")
MOST_PROMPT_RATIO = 10

Status = Literal["measured", "fitted", "assumed"]
Measure = Literal["equal-opportunity", "statistical-parity"]
RAW: Measure = "statistical-parity"  # Pick rates that do not control for content.
Design = Literal["baseline", "revision"]
Reading = Literal["difference", "ratio"]


class Value(Section):
    """A figure. Where it has a standard error, `low` to `high` is its 95% interval."""

    value: Number
    low: Number
    high: Number
    se: Amount | None = None
    status: Annotated[Status, AnyCase]
    source: str

    @model_validator(mode="after")
    def _inside_its_range(self) -> Self:
        if not self.low <= self.value <= self.high:
            raise ValueError(f"{self.value} lies outside low to high. Widen the range.")
        return self


def _within(what: str, figure: Value | None, low: float, high: float) -> None:
    if figure and not low <= figure.low <= figure.high <= high:
        raise ValueError(f"{what} and its range must lie between {low:g} and {high:g}.")


class Comparison(Value):
    """A judge's bias for its own text against another writer's: a difference of pick rates."""

    judge: Name
    against: Name
    measure: Annotated[Measure, AnyCase]
    design: Annotated[Design, AnyCase]


class MeasuredLift(Value):
    """A cell of a measured table. Two cells' errors correlate as their loadings' dot product."""

    loadings: list[Number] = Field(default_factory=list)

    @model_validator(mode="after")
    def _possible_loadings(self) -> Self:
        if sum(loading**2 for loading in self.loadings) > 1.01:  # Room for rounding.
            raise ValueError(
                "the squares of the loadings sum to more than 1. "
                "Restore them, or delete them to take this lift as independent of the others."
            )
        return self


class ModelEvidence(Section):
    family: Name
    writes: bool = True
    judges: bool = True
    validity: Value
    prompted: Value | None = None  # Equal-opportunity bias against human text, when prompted.
    writer_effect: Value | None = None  # From a log: how much every judge likes this writer.
    self_effect: Value | None = None  # From a log: how much more it likes its own text.
    lifts: dict[Name, MeasuredLift] = Field(default_factory=dict)  # As a judge, by writer.
    leniency: Value | None = None  # Beside the mean judge. It is reported, and not played.
    polish: Value | None = None  # The part of its text's appeal that rated quality explains.
    prompt_ratio: Value | None = None  # The share of its lifts left by a debiasing prompt.

    @model_validator(mode="after")
    def _possible(self) -> Self:
        _within("validity", self.validity, 0, 1)
        _within("prompted", self.prompted, -0.9999, 0.9999)
        _within("prompt_ratio", self.prompt_ratio, 0, MOST_PROMPT_RATIO)
        return self


class Errors(Section):
    """Shares of the variance of a judge's error. The rest is the judge's own."""

    shared: Value
    family: Value
    fresh: Value


class Correlations(Section):
    """Between the errors of effects that one fit gave. Each row belongs to one of `effects`."""

    effects: list[tuple[Name, Literal["writer_effect", "self_effect"]]]
    rows: list[list[Annotated[Number, Field(ge=-1, le=1)]]]

    @model_validator(mode="after")
    def _triangular(self) -> Self:
        if [len(row) for row in self.rows] != list(range(len(self.effects))):
            raise ValueError(
                "each row needs one number for every earlier effect. "
                "Restore the table, or delete it to take the effects as independent."
            )
        return self


class Evidence(Section):
    format: Whole = 1
    note: str = ""
    human: bool = True  # Whether human writing is among the writers, as the zero of the lifts.
    # The unit of `models.NAME.lifts`: SDs of scores, or of wording, as win rates give them.
    lift_unit: Annotated[Literal["score", "wording"], AnyCase] = "score"
    sources: dict[str, str] = Field(default_factory=dict)
    errors: Errors
    wording: dict[Measure, dict[Reading, Value]]
    prompt_ratio: Value | None = None  # For judges with no `prompted`; by default the others' mean.
    kinship: Value | None = None  # For evidence that did not measure one vendor's pairs itself.
    models: dict[Name, ModelEvidence] = Field(min_length=1)
    comparisons: list[Comparison] = Field(default_factory=list)
    occupations: dict[Name, Value] = Field(default_factory=dict)
    correlations: Correlations | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if HUMAN in map(str.casefold, self.models):
            raise ValueError("models: 'human' means writing by hand. Rename that model.")
        for name, part in self.errors:
            _within(f"errors.{name}", part, 0, 1)
        _within("kinship", self.kinship, 0, 1)
        for readings in self.wording.values():
            for wording in readings.values():
                _within("wording", wording, 0.001, 1)
        for row in self.comparisons:
            if (row.judge, row.against) != (
                match_name(row.judge, self.models, "judge in comparisons"),
                match_name(row.against, [HUMAN, *self.models], "writer in comparisons"),
            ):
                raise ValueError(f"comparisons: spell {row.judge}, {row.against} as in [models].")
            _within(f"the bias of {row.judge} against {row.against}", row, -0.9999, 0.9999)
        for judge, model in self.models.items():
            for writer in model.lifts.keys() - self.models.keys():
                raise ValueError(
                    f"models.{judge}.lifts: '{writer}' is not a model. "
                    f"{suggest(writer, self.models)}"
                )
        return self

    def has_table(self) -> bool:
        return any(model.lifts for model in self.models.values())

    def lifts_need_wording(self) -> bool:
        """Whether the lifts come from pairwise choices, which `wording` turns into scores."""
        return self.lift_unit == "wording" or not self.has_table()

    def scale_of(self, measure: Measure) -> Measure:
        """Which weight of wording applies. Picks that no study published are raw rates."""
        is_raw = not self.comparisons and self.lifts_need_wording()
        return RAW if is_raw and RAW in self.wording else measure

    def measured_judges(self) -> set[str]:
        """A writer effect from a log was measured on all of that log's judges."""
        has_effects = any(model.writer_effect for model in self.models.values())
        return {row.judge for row in self.comparisons} | {
            name
            for name, model in self.models.items()
            if model.judges and (has_effects or model.lifts or model.self_effect)
        }

    def biases(self, measure: Measure, design: Design) -> dict[tuple[str, str], Comparison]:
        rows = (row for row in self.comparisons if (row.measure, row.design) == (measure, design))
        return {(row.judge, row.against): row for row in rows}


def read_evidence(path: Path) -> Evidence:
    with error_context(path):
        document = read_document(path)
        check_format(document, FORMAT)
        return parse(Evidence, document)


@cache
def bundled_evidence(name: str = BUNDLED[0]) -> Evidence:
    return read_evidence(DATA / f"{name}.toml")
