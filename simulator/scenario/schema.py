"""A scenario: everything that a run depends on."""

from collections.abc import Iterable
from math import fsum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny
from pydantic.json_schema import SkipJsonSchema

from simulator.common.errors import find_name, match_name
from simulator.common.sections import (
    Amount,
    AnyCase,
    Name,
    Number,
    Section,
    Share,
    Whole,
    assumed,
    setting,
)
from simulator.evidence.lifts import ModelTable, build_table
from simulator.evidence.schema import HUMAN, Evidence
from simulator.evidence.settings import EvidenceSettings, ModelSettings
from simulator.scenario.policy_spec import Judge, KnownNames, PolicySpec, Writer

FORMAT = 1
BASELINE = "baseline"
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


def _named_once(table: Any) -> Any:
    if isinstance(table, dict):
        names = [str(name) for name in table]
        for position, name in enumerate(names):
            if twin := find_name(name, names[:position]):
                raise ValueError(f"'{twin}' and '{name}' are the same name. Keep one.")
    return table


Once = BeforeValidator(_named_once)
Cost = Annotated[Amount, Field(le=1e6)]


def known_names(evidence: Evidence, defined: Iterable[str]) -> KnownNames:
    """Who can write and who can judge. A model that a scenario adds can do both."""
    new = [name for name in defined if name not in evidence.models]
    writers = [name for name, model in evidence.models.items() if model.writes]
    judges = [name for name, model in evidence.models.items() if model.judges]
    return KnownNames((*[HUMAN] * evidence.human, *writers, *new), (*judges, *new))


class ApplicantSettings(Section):
    count: Whole = assumed(2000, "Applicants in the market", ge=1, le=MOST_APPLICANTS)
    applications: Whole = assumed(
        5, "Applications that each sends in a round", (3, 8), f"pool size: {SURVEYS}", ge=1
    )
    patience: Whole = assumed(3, "Rounds of search before giving up", (1, 6), ge=1, le=1_000_000)
    rule: Annotated[str, AnyCase] = assumed("logit", "How a writer is chosen: `logit` or `imitate`")
    intensity: Amount = assumed(5.0, "How sharply they follow believed callback rates", (1, 10))
    revision_rate: Share = assumed(0.15, "Chance of choosing anew in a round", (0.02, 0.3))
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


class EmployerSettings(Section):
    count: Whole = assumed(50, "Employers in the market", ge=1, le=MOST_EMPLOYERS)
    shortlist: Whole = assumed(
        10, "Callbacks a round", (5, 20), f"about 3% are interviewed: {SURVEYS}", ge=1, le=100_000
    )
    openings: Whole = assumed(2, "Seats to fill in a round", (1, 4), ge=1, le=100_000)
    interview_noise: Amount = assumed(1.0, "SD of an interview's error", (0.5, 1.5), le=1e6)
    rule: Annotated[str, AnyCase] = assumed(
        "score-chasing",
        "How a judge is chosen: `score-chasing`, `hire-quality`, `follow-market` or `imitate`",
    )
    intensity: Amount = assumed(
        lambda keys: 1.0 if keys.get("rule") == "imitate" else 10.0,
        "How sharply they follow the rule's signal: by default 10, or 1 under `imitate`",
        (2, 20),
    )
    revision_rate: Share = assumed(0.05, "Chance of choosing anew in a round", (0.01, 0.15))
    switching_cost: Cost = assumed(
        0.0, "Cost of any judge but the present one, in log odds", (0, 2)
    )
    trial_score: Annotated[Literal["lead", "panel"], AnyCase] = assumed(
        "lead", "Whose mean score a score-chasing employer sees in a trial"
    )
    judges: Annotated[dict[Judge, Share], Once, AfterValidator(_shares)] = assumed(
        lambda: {"gpt-4o": 0.4, "llama-3.3-70b": 0.3, "deepseek-v3": 0.3},
        "The lead judges on offer, and their starting shares",
        validate_default=True,
    )
    costs: Annotated[dict[Judge, Cost], Once] = assumed(dict, "What each judge costs, in log odds")


class Graph(Section):
    nodes: Whole = Field(ge=1)
    edges: list[tuple[int, int]]


class NetworkSettings(Section):
    kind: Annotated[Literal["small-world", "scale-free", "file"], AnyCase] = assumed(
        "small-world", "Who knows whom; giving `file` sets this to `file`"
    )
    neighbours: Whole = assumed(8, "Mean number of neighbours, an even number", ge=0, le=1000)
    rewiring: Share = assumed(0.1, "Share of a small world's ties that are random", (0, 0.5))
    homophily: Share = assumed(0.0, "Share of ties between groups that move within the groups")
    file: str | None = setting(None, "An edge list or GraphML file, with a node an applicant")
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


class OccupationSettings(Section):
    share: Share | None = assumed(None, "Its share of both sides; by default an even part", gt=0)
    scale: Amount | None = setting(None, "Multiplies every lift; bundled ones have theirs", le=100)


class Scenario(Section):
    """A validated scenario. Make one with `load_scenario`."""

    format: Whole = setting(FORMAT, "The version of this file format")
    name: str = setting("scenario", "Shown in reports; by default the file's name")
    question: str = setting("", "What the scenario asks, in a sentence")
    rounds: Whole = setting(120, "Rounds to play", ge=1, le=100_000)
    replicates: Whole = setting(20, "Independent markets for each arm", ge=1, le=100_000)
    seed: Whole = setting(1, "Fixes every random number", ge=0)
    rounds_per_year: Amount | None = assumed(
        None, "Puts dates on rounds: with 12, a round is a month", gt=0, le=1000
    )
    evidence: EvidenceSettings
    models: Annotated[dict[Name, ModelSettings], Once] = Field(default_factory=dict)
    applicants: ApplicantSettings
    employers: EmployerSettings
    network: NetworkSettings
    groups: Annotated[dict[Name, GroupSettings], Once] = Field(default_factory=dict)
    occupations: Annotated[dict[Name, OccupationSettings], Once] = Field(default_factory=dict)
    policies: Annotated[dict[Name, SerializeAsAny[PolicySpec]], Once] = Field(default_factory=dict)
    arms: Annotated[dict[Name, list[str]], Once] = setting(
        dict, 'Arms that combine policies, as in `both = ["prompt", "peer-vote"]`'
    )

    def model_table(self) -> ModelTable:
        return build_table(self.evidence, self.models, self.applicants.writers)

    def model_names(self) -> list[str]:
        """In the model table's order."""
        return list(dict.fromkeys([HUMAN, *self.evidence.data.models, *self.models]))

    def default_arms(self) -> list[str]:
        alone = [name for name, policy in self.policies.items() if not policy.every_arm]
        return [*alone, *self.arms]

    def arm_name(self, arm: str) -> str:
        """The scenario's own spelling of an arm; `a+b` combines two policies."""
        return find_name(arm, [BASELINE, *self.policies, *self.arms]) or "+".join(self._parts(arm))

    def policies_of(self, arm: str) -> dict[str, PolicySpec]:
        shocks = [name for name, policy in self.policies.items() if policy.every_arm]
        return {name: self.policies[name] for name in [*shocks, *self._parts(arm)]}

    def policies_in(self, arms: Iterable[str]) -> dict[str, PolicySpec]:
        return {name: policy for arm in arms for name, policy in self.policies_of(arm).items()}

    def _parts(self, arm: str) -> list[str]:
        name = find_name(arm, [BASELINE, *self.policies, *self.arms])
        if name == BASELINE:
            return []
        parts = self.arms.get(name, [name]) if name else arm.split("+")
        return [match_name(part, self.policies, "policy") for part in parts]

    def occupation_shares(self) -> list[float]:
        stated = [occupation.share for occupation in self.occupations.values()]
        left = 1 - sum(share or 0 for share in stated)
        return [share or left / stated.count(None) for share in stated] or [1.0]

    def occupation_scales(self) -> list[float]:
        known = self.evidence.data.occupations
        return [
            known[name].value if occupation.scale is None else occupation.scale
            for name, occupation in self.occupations.items()
        ] or [1.0]
