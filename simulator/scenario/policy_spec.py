"""What a scenario knows of a policy: its keys, its models, whom it reaches and what it assumes."""

from collections.abc import Iterator
from math import floor
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

from pydantic import model_validator

from simulator.common.errors import find_name
from simulator.common.sections import Name, Section, Share, Whole, setting, texts_in
from simulator.scenario.model_names import AS_JUDGE, AS_WRITER, known_names

if TYPE_CHECKING:
    from simulator.scenario.schema import Scenario


class PolicySpec(Section):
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
        for key, field in type(self).model_fields.items():
            if key in PolicySpec.model_fields:
                continue
            marks = [*field.metadata, *_inside(field.annotation)]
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
