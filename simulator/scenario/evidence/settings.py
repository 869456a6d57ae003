"""How a scenario reads its evidence: the `[evidence]` and `[models.NAME]` tables."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from simulator.common.sections import (
    Amount,
    AnyCase,
    Name,
    Number,
    Section,
    Share,
    assumed,
    setting,
)
from simulator.scenario.evidence.schema import (
    BUNDLED,
    MOST_PROMPT_RATIO,
    Design,
    Evidence,
    Measure,
    Reading,
)

Bias = Annotated[Number, Field(gt=-1, lt=1)]
Lift = Annotated[Number, Field(ge=-100, le=100)]

NEW_MODEL_VALIDITY = 0.67
SMALL_VALIDITY = 0.4  # A judge with less is "small".
RECOGNITION = 1.0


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
