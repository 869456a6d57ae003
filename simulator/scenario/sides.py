"""The tables of a scenario that describe applicants, employers and the network."""

from collections.abc import Iterable
from math import fsum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic.json_schema import SkipJsonSchema

from simulator.common.sections import (
    Amount,
    AnyCase,
    Number,
    Section,
    Share,
    Whole,
    assumed,
    measured,
    setting,
)
from simulator.scenario.model_names import Judge, Once, Writer
from simulator.scenario.registry import APPLICANT_RULES, EMPLOYER_RULES
from simulator.scenario.rules import Side, own_keys

MOST_APPLICANTS = 10_000_000
MOST_EMPLOYERS = 1_000_000
SURVEYS = "surveys of 2024-25, from press reports"


def sum_to_one(shares: Iterable[float]) -> None:
    total = fsum(shares)
    if abs(total - 1) > 0.0011:  # Room for thirds written as 0.333.
        raise ValueError(f"the shares sum to {total:g}. Change them so that they sum to 1.")


def _shares(table: dict[str, float]) -> dict[str, float]:
    sum_to_one(table.values())
    return table


Cost = Annotated[Amount, Field(le=1e6)]


class ApplicantSettings(Side):
    rules = APPLICANT_RULES

    count: Whole = assumed(
        2000, "Applicants in the market", ge=1, le=MOST_APPLICANTS, title="Applicants"
    )
    applications: Whole = assumed(
        5,
        "Applications that each sends per round",
        (3, 8),
        f"pool size: {SURVEYS}",
        ge=1,
        title="Applications per applicant",
    )
    patience: Whole = assumed(3, "Rounds of search before giving up", (1, 6), ge=1, le=1_000_000)
    job_fit: Share = measured(
        0.5,
        "Share of worth, and of a judge's lasting error, that is particular to one employer",
        (0.3, 0.8),
        "One data set, not scored by an LLM: 100 résumés and 10 similar jobs in "
        "github.com/heyyjudes/llm-hiring-ecosystem. The range is our own allowance",
    )
    rule: Annotated[str, AnyCase] = assumed(
        "logit",
        "How a writer is chosen: `logit` or `imitate`",
        title="How applicants choose a writer",
    )
    intensity: Amount = assumed(
        5.0,
        "How sharply they follow believed callback rates",
        (1, 10),
        title="Applicants' intensity",
    )
    revision_rate: Share = assumed(
        0.15,
        "Chance of reconsidering its model, per round",
        (0.02, 0.3),
        title="How fast applicants switch",
    )
    public_weight: Amount = assumed(
        200.0, "Applications that the public rate counts for; 0 is word of mouth", (0, 400), le=1e12
    )
    public_decay: Share = assumed(0.8, "Weight of earlier rounds in the public rate", (0.5, 0.95))
    public_prior: Amount = assumed(
        20.0, "Imaginary applications at the overall rate, in the public rate", (5, 50), le=1e12
    )
    writers: Annotated[dict[Writer, Share], Once, AfterValidator(_shares)] = assumed(
        lambda: {"human": 0.55, "gpt-4o": 0.25, "llama-3.3-70b": 0.10, "deepseek-v3": 0.10},
        "The writers on offer, and their starting shares",
        source=f"21-52% write with AI: {SURVEYS}",
        validate_default=True,
    )
    costs: Annotated[dict[Writer, Cost], Once] = assumed(
        dict, "What each writer costs, in log odds"
    )
    price_sensitivity: Amount = assumed(
        0.0, "Adds to a model's cost this many log odds per dollar of its price", le=1e6
    )


class EmployerSettings(Side):
    rules = EMPLOYER_RULES

    count: Whole = assumed(
        50, "Employers in the market", ge=1, le=MOST_EMPLOYERS, title="Employers"
    )
    shortlist: Whole = assumed(
        10,
        "Callbacks per round",
        (5, 20),
        f"about 3% are interviewed: {SURVEYS}",
        ge=1,
        le=100_000,
        title="Callbacks per employer",
    )
    openings: Whole = assumed(
        2, "Seats to fill per round", (1, 4), ge=1, le=100_000, title="Openings per employer"
    )
    interview_noise: Amount = assumed(1.0, "SD of an interview's error", (0.5, 1.5), le=1e6)
    rule: Annotated[str, AnyCase] = assumed(
        "score-chasing",
        "How a judge is chosen: `score-chasing`, `hire-quality`, `follow-market` or `imitate`",
        title="How employers choose a judge",
    )
    intensity: Amount = assumed(
        10.0,
        "How sharply they follow the rule's signal; `imitate` has a default of its own",
        (2, 20),
        title="Employers' intensity",
    )
    revision_rate: Share = assumed(
        0.05,
        "Chance of reconsidering its model, per round",
        (0.01, 0.15),
        title="How fast employers switch",
    )
    switching_cost: Cost = assumed(
        0.0, "Cost of any judge but the present one, in log odds", (0, 2)
    )
    trial_score: Annotated[Literal["lead", "panel"], AnyCase] = assumed(
        "lead", "Whose mean score a score-chasing employer sees in a tryout"
    )
    judges: Annotated[dict[Judge, Share], Once, AfterValidator(_shares)] = assumed(
        lambda: {"gpt-4o": 0.4, "llama-3.3-70b": 0.3, "deepseek-v3": 0.3},
        "The lead judges on offer, and their starting shares",
        validate_default=True,
    )
    costs: Annotated[dict[Judge, Cost], Once] = assumed(dict, "What each judge costs, in log odds")
    price_sensitivity: Amount = assumed(
        0.0, "Adds to a model's cost this many log odds per dollar of its price", le=1e6
    )
    reading_price: Amount = assumed(
        0.5, "Dollars per résumé that a person reads", source="a minute at $30 an hour", le=1e6
    )
    attribution: Share = assumed(
        0.9,
        "Chance that a classifier names a text's writer rightly, for `correction` and `recusal`",
        (0.6, 0.99),
        "97% among five chatbots (Sun et al., arXiv 2502.12150, from the abstract); not on résumés",
        title="How often a writer is guessed rightly",
    )
    attribution_price: Amount = assumed(0.0002, "Dollars per résumé for that classifier", le=1e6)
    human_validity: Share = assumed(
        0.6, "Correlation with quality of a person's scores, where a person screens"
    )

    def switched_to(self, rule: str) -> dict[str, Any]:
        """The keys to set for another rule. One that either rule redeclares returns to its
        default, since it means something else under the other."""
        old, new = (own_keys(self.rules.get(name)).keys() for name in (self.rule, rule))
        reset = (old | new) & EmployerSettings.model_fields.keys() if rule != self.rule else ()
        fields = EmployerSettings.for_rule(rule).model_fields
        return {"rule": rule, **{key: fields[key].get_default() for key in reset}}


class Graph(Section):
    nodes: Whole = Field(ge=1)
    edges: list[tuple[int, int]]


class NetworkSettings(Section):
    kind: Annotated[Literal["small-world", "scale-free", "file"], AnyCase] = assumed(
        "small-world", "Who knows whom; giving `file` sets this to `file`"
    )
    neighbours: Whole = assumed(
        8, "Mean number of neighbours, an even number", ge=0, le=1000, title="Neighbours"
    )
    rewiring: Share = assumed(0.1, "Share of a small world's ties that are random", (0, 0.5))
    homophily: Share = assumed(0.0, "Share of ties between groups that move within the groups")
    file: str | None = setting(None, "An edge list, or a GraphML, GML or Pajek file")
    # Filled in when the scenario is loaded, so that workers and manifests need no file.
    data: SkipJsonSchema[Graph | None] = Field(None, repr=False)


class GroupSettings(Section):
    share: Share = assumed(..., "Its share of the applicants", gt=0)
    access: Share = assumed(1.0, "Share of its members who can use a model at all")
    writers: list[Writer] | None = assumed(None, "The models that it can use; by default all")
    costs: Annotated[dict[Writer, Cost], Once] = assumed(
        dict, "Replaces `applicants.costs` entries"
    )
    quality: Number = assumed(0.0, "Its mean quality", ge=-10, le=10)
    revision_rate: Share | None = assumed(None, "Replaces `applicants.revision_rate`")


class OccupationSettings(Section):
    share: Share | None = assumed(None, "Its share of both sides; by default an even part", gt=0)
    scale: Amount | None = setting(None, "Multiplies every lift; bundled ones have theirs", le=100)
