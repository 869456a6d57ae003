"""An evidence file, and how a scenario reads it: the `[evidence]` and `[models.NAME]` tables.

Evidence is figures about judges, each with its status, source and range.
"""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from simulator.common.errors import error_context, match_name, suggest
from simulator.common.sections import (
    Amount,
    AnyCase,
    Name,
    Number,
    Section,
    Share,
    Whole,
    assumed,
    check_format,
    parse,
    setting,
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

Bias = Annotated[Number, Field(gt=-1, lt=1)]
Lift = Annotated[Number, Field(ge=-100, le=100)]

NEW_MODEL_VALIDITY = 0.67
SMALL_VALIDITY = 0.4  # A judge with less is "small".
RECOGNITION = 1.0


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


class ModelSettings(Section):
    family: Name | None = setting(None, "Its vendor; a new model is a family of its own")
    validity: Share | None = setting(
        None, f"Correlation of its scores with quality; {NEW_MODEL_VALIDITY} for a new model"
    )
    bias: Bias | None = setting(None, "Its bias for its own text against human text")
    against: dict[Name, Bias] = setting(dict, "Its bias for its own text against other models'")
    writer_effect: Lift | None = setting(None, "How much all judges like its text, as in a log")
    self_effect: Lift | None = setting(None, "How much more it likes its own text, as in a log")
    lifts: dict[Name, Lift] = setting(dict, "Its lift for each writer, set outright")
    measured_lifts: dict[Name, Lift] = setting(
        dict, "Replaces cells of the evidence's measured table; `cross_model` still applies"
    )
    measured_polish: Lift | None = setting(
        None, "Replaces the evidence's measured polish; `polish` is added to it"
    )
    prompt_ratio: Amount | None = setting(
        None, "Share of its lifts left by the prompt", le=MOST_PROMPT_RATIO
    )
    leniency: Lift | None = setting(
        None,
        "What it adds to all its scores, which draws employers who chase scores; 0 if unstated",
    )
    fresh: Share | None = setting(None, "Share of its error drawn anew; 1 for a coin flip")
    polish: Lift = assumed(0.0, "Better writing, which every judge and the interviewer reward")
    price: Amount | None = assumed(
        None, "Dollars per call; by default an assumed price for the model's size", le=1e6
    )
    volume: Amount = assumed(
        1.0, "Multiplies the number of applications that its users send", gt=0, le=100
    )
    masking: Share = assumed(0.0, "Share of every reader's validity that is lost on its text")
    recognition: Amount = assumed(
        RECOGNITION, "How well it knows its own text (d); used by `audit` only", le=20
    )
    overconfidence: Amount = assumed(
        0.0, "Its stated log-odds are 1 + this times the true ones; `audit` only", le=20
    )

    def has_lifts(self) -> bool:
        """Whether any of its keys changes a lift."""
        figures = self.bias, self.writer_effect, self.self_effect
        return bool(self.lifts or self.against or self.measured_lifts or figures != (None,) * 3)


class EvidenceSettings(Section):
    source: str = setting(
        BUNDLED[0], "`xu-2025`, `replication-2026`, or a file written by `calibrate`"
    )
    measure: Annotated[Measure, AnyCase] = assumed(
        "equal-opportunity", "Which published bias to use; equal opportunity controls for content"
    )
    design: Annotated[Design, AnyCase] = assumed(
        "baseline", "Whether the model writes the text, or only revises a human's"
    )
    shortlist_reading: Annotated[Reading, AnyCase] = assumed(
        "difference",
        "Whether the published 23-60% shortlist advantage is a `difference` or a `ratio`; "
        "`ratio` gives a third of the lift",
    )
    cross_model: Amount = assumed(
        1.0,
        "Scales the evidence's lifts for other models' text: 1 is as measured, 0 is own style",
        (0, 1),
        le=10,
        title="Liking for other models' text",
    )
    strength: Amount = assumed(
        1.0,
        "Scales the lifts that judges start with",
        (0.1, 1),
        "One re-run with whole résumés found a tenth of the bias (github.com/Erzyh/HALF-LIFE)",
        le=100,
        title="Strength of the bias",
    )
    unmeasured_taste: Amount = assumed(
        1.0,
        "Scales the shared taste that a judge gets if nobody measured it",
        (0.2, 2),
        "Small judges had 0.08 to 1.44 of large ones' taste in four data sets, none about hiring",
        le=100,
    )
    control: bool = setting(False, "Removes every lift, those that policies add too")
    kinship: Share | None = setting(
        None, "Replaces the least share of a judge's own lift that its vendor's other models get"
    )
    wording: Share | None = setting(None, "Replaces the fitted weight of wording in a score", gt=0)
    shared: Share | None = setting(None, "Replaces the share of error common to all judges")
    family: Share | None = setting(None, "Replaces the share of error common to one vendor")
    fresh: Share | None = setting(None, "Replaces the share of error drawn at every reading")
    # Filled in when the scenario is loaded, so that workers and manifests need no file.
    data: SkipJsonSchema[Evidence] = Field(repr=False)
    # Figures that stand in for the evidence's own, as when they are drawn from their errors.
    # Unlike those under [models], they are subject to the scenario's hypothesis.
    revised: SkipJsonSchema[dict[Name, ModelSettings]] = Field(default_factory=dict)
    # Only this part of the lifts is played, in the search for what concentrates a market.
    part: SkipJsonSchema[Literal["shared taste", "self-preference"] | None] = None
