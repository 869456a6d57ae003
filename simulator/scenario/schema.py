"""A scenario: everything that a run depends on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import ceil, floor
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, SerializeAsAny, model_validator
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
    texts_in,
)
from simulator.scenario import prices
from simulator.scenario.apportion import apportion
from simulator.scenario.evidence.lifts import ModelTable, build_table
from simulator.scenario.evidence.schema import HUMAN, EvidenceSettings, ModelSettings, Status
from simulator.scenario.model_names import AS_JUDGE, AS_WRITER, Once, known_names
from simulator.scenario.registry import is_built_in
from simulator.scenario.segments import Segment, SegmentSettings, resolve_segments
from simulator.scenario.sides import (
    ApplicantSettings,
    EmployerSettings,
    GroupSettings,
    NetworkSettings,
    OccupationSettings,
)

FORMAT = 1
BASELINE = "baseline"
PLAUSIBLE = "plausible"
MOST_ROUNDS = 100_000
MOST_ROWS = 10_000_000  # Rounds times replicates.
MOST_DOUBLINGS = 4


class Provenance(Section):
    """Where a scenario's own value comes from. It lapses when that value is changed."""

    key: str = setting(..., "The dotted key, as `--set` takes it")
    value: Number = setting(..., "The value that the source supports")
    status: Annotated[Status, AnyCase] = setting(..., "`measured`, `fitted` or `assumed`")
    source: str = setting(..., "Where it comes from")
    range: tuple[Number, Number] | None = setting(None, "Replaces the key's plausible range")


@dataclass(frozen=True)
class Origin:
    files: tuple[Path, ...] = field(default=(), compare=False)  # Equal scenarios may differ here.


class PolicySpec(Section):
    """What a scenario knows of a policy: its keys, models and assumptions, and whom it reaches."""

    # Whom `adoption` counts. If None, that follows from the hooks that the policy uses.
    acts_on: ClassVar[Literal["employers", "applicants", "both"] | None] = None
    reaches_human_screeners: ClassVar[bool] = False
    is_shock: ClassVar[bool] = False  # It happens to a market, and nobody mandates it.
    cause: ClassVar[str | None] = None  # What to call it, if the lifts that it adds tip a market.
    priority: ClassVar[int] = 0  # Within an arm, lower numbers act first.
    exclusive: ClassVar[str | None] = None  # What no other policy may decide at the same time.
    model_keys: ClassVar[tuple[str, ...]] = ()  # Keys of [models.NAME] that only it reads.

    kind: str = setting("", "Which policy this is")
    start: Whole = setting(0, "The first round in which it acts", ge=0, title="First round")
    end: Whole | None = setting(None, "The first round in which it no longer acts", ge=0)
    adoption: Share = setting(
        1.0, "The share of employers, or of applicants, that it reaches", title="Adoption"
    )
    every_arm: bool = setting(False, "Makes it part of every arm, the baseline too, as for a shock")
    segments: list[Name] | None = setting(
        None, "Limits it to the employers of these segments", min_length=1
    )

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end is not None and self.end < self.start:
            raise ValueError(f"end ({self.end}) is before start ({self.start}). Raise end.")
        return self

    def acts_in(self, round: int) -> bool:
        return self.start <= round and (self.end is None or round < self.end)

    def adopters_among(self, count: int) -> int:
        return floor(self.adoption * count + 0.5)

    def segments_reached(self, scenario: "Scenario") -> set[str]:
        names = scenario.segment_names()
        named = {find_name(name, names) for name in self.segments or names}
        return {
            segment.name
            for segment in scenario.employer_segments()
            if segment.name in named and (self.reaches_human_screeners or not segment.is_human)
        }

    def needs_lifts(self) -> bool:
        """Whether a market with no lifts is exactly the same with this policy as without it."""
        return False

    def may_attribute(self) -> bool:
        """Whether its results may rest on `employers.attribution`."""
        return not is_built_in(type(self))

    def decides(self) -> set[str]:
        """Two policies that decide the same thing for the same employers contradict each other."""
        return {self.exclusive} if self.exclusive else set()

    def check(self, scenario: "Scenario") -> None:
        """Raise a ValueError, with the reason and how to fix it, if this cannot work there."""

    def why_idle(self, scenario: "Scenario", arm: str) -> str | None:
        """The reason, if its settings leave it no way to change anything in this arm."""
        return None

    def describe(self, scenario: "Scenario") -> str:
        """What it is, as a phrase that can be the subject of a sentence."""
        return f"a policy of the kind {self.kind}"

    def assumption(self) -> str | None:
        """What its results rest on, as the rest of a sentence that starts with its name."""
        return None

    def puts_on_offer(self) -> tuple[set[str], set[str]]:
        """The writers and the judges that it lets everybody choose."""
        return set(), set()

    def models_used(self, scenario: "Scenario") -> tuple[set[str], set[str]]:
        """The writers and the judges that its own keys name. A plain `str` may name either."""
        known = known_names(scenario.evidence.data, scenario.models)
        writers: set[str | None] = set()
        judges: set[str | None] = set()
        for key, declared in type(self).model_fields.items():
            if key in PolicySpec.model_fields:
                continue
            marks = [*declared.metadata, *_inside(declared.annotation)]
            for name in texts_in(getattr(self, key)):
                if AS_JUDGE not in marks:
                    writers.add(find_name(name, known.writers))
                if AS_WRITER not in marks:
                    judges.add(find_name(name, known.judges))
        return {name for name in writers if name}, {name for name in judges if name}


def _inside(annotation: Any) -> Iterator[Any]:
    for part in get_args(annotation):
        yield part
        yield from _inside(part)


class Scenario(Section):
    """A validated scenario. Make one with `load_scenario`."""

    format: Whole = setting(FORMAT, "The version of this file format")
    name: str = setting("scenario", "Shown in reports; by default the file's name")
    question: str = setting(
        "", "What it asks, in a sentence. It lapses when more than the size of the run is changed"
    )
    rounds: Whole = setting(
        120,
        "Rounds to play. Left out, a comparison plays until it has settled, and a search plays 480",
        ge=1,
        le=MOST_ROUNDS,
        title="Rounds",
    )
    long_run: bool = setting(
        True, "Play on until settled; false if `rounds` is stated", title="Play on until it settles"
    )
    replicates: Whole = setting(
        20, "Independent markets for each arm", ge=1, le=100_000, title="Replicates"
    )
    seed: Whole = setting(1, "Fixes every random number", ge=0, title="Seed")
    rounds_per_year: Amount | None = assumed(
        None, "Puts dates on rounds: with 12, a round is a month", gt=0, le=1000
    )
    worlds: list[Name] = setting(list, "The worlds to play it in, as `--world` names them")
    behaviours: Name | None = setting(
        None, "`plausible`, or a folder from `fit`: each replicate then draws its rules of learning"
    )
    uncertain: list[Name] = setting(
        list, "Keys that each replicate draws from their plausible ranges, unless they are stated"
    )
    # Filled in when the scenario is loaded, so that workers and manifests need no file.
    behaviour_data: SkipJsonSchema[list[dict[str, str | float]]] = Field([], repr=False)
    evidence: EvidenceSettings
    models: Annotated[dict[Name, ModelSettings], Once] = Field(default_factory=dict)
    applicants: Annotated[
        SerializeAsAny[ApplicantSettings], BeforeValidator(ApplicantSettings.with_its_rule)
    ]
    employers: Annotated[
        SerializeAsAny[EmployerSettings], BeforeValidator(EmployerSettings.with_its_rule)
    ]
    network: NetworkSettings
    groups: Annotated[dict[Name, GroupSettings], Once] = Field(default_factory=dict)
    occupations: Annotated[dict[Name, OccupationSettings], Once] = Field(default_factory=dict)
    segments: Annotated[dict[Name, SegmentSettings], Once] = Field(default_factory=dict)
    policies: Annotated[dict[Name, SerializeAsAny[PolicySpec]], Once] = Field(default_factory=dict)
    arms: Annotated[dict[Name, list[str]], Once] = setting(
        dict, 'Arms that combine policies, as in `both = ["prompt", "peer-vote"]`'
    )

    sources: list[Provenance] = Field(default_factory=list)
    _origin: Origin = PrivateAttr(Origin())

    @model_validator(mode="after")
    def _obeys_stated_rounds(self) -> Self:
        if "long_run" not in self.model_fields_set:  # It stays unstated, to follow later changes.
            self.__dict__["long_run"] = "rounds" not in self.model_fields_set
        return self

    def most_rounds(self, doublings: int = MOST_DOUBLINGS) -> int:
        """Where a long run gives up. A plain run of that length is always allowed."""
        limit, rounds = min(MOST_ROUNDS, MOST_ROWS // self.replicates), self.rounds
        for _ in range(doublings if self.long_run else 0):
            if 2 * rounds <= limit:
                rounds *= 2
        return rounds

    @property
    def title(self) -> str:
        return self.question or "Where does this market go?"

    @property
    def draws_keys(self) -> bool:
        """Whether replicates differ in their assumptions, and not only by chance."""
        return bool(self.behaviours or self.uncertain)

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that it was read from: its own, those it extends, its evidence and network."""
        return self._origin.files

    def model_table(self) -> ModelTable:
        writers, leads = self.applicants.writers, self.employers.judges
        return build_table(self.evidence, self.models, writers, leads)

    def model_names(self) -> list[str]:
        """In the model table's order."""
        return list(dict.fromkeys([HUMAN, *self.evidence.data.models, *self.models]))

    def price(self, model: str) -> float:
        stated = self.models[model].price if model in self.models else None
        return prices.SMALLER.get(model, prices.LARGE) if stated is None else stated

    def most_applications(self) -> int:
        """The most that one applicant sends in a round."""
        volume = max([1.0, *(model.volume for model in self.models.values())])
        return min(ceil(self.applicants.applications * volume), self.employers.count)

    def revision_rates(self) -> list[float]:
        """Of each group of applicants, or of them all if there are no groups."""
        own = [group.revision_rate for group in self.groups.values()] or [None]
        return [self.applicants.revision_rate if rate is None else rate for rate in own]

    def employer_segments(self) -> list[Segment]:
        return resolve_segments(self.segments, self.employers)

    def segment_names(self) -> list[str]:
        return [segment.name for segment in self.employer_segments()]

    def segment_sizes(self) -> dict[str, int]:
        shares = {segment.name: segment.share for segment in self.employer_segments()}
        members = apportion(list(shares.values()), self.employers.count)
        return dict(zip(shares, np.bincount(members, minlength=len(shares)).tolist(), strict=True))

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
