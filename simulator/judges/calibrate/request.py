"""What the user asks of `calibrate`, which models share a vendor, and what a fit gives back."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simulator.common.arrays import Array
from simulator.common.english import listing, quoted
from simulator.common.errors import error_context, find_name, match_name
from simulator.engine.outcome import Tables
from simulator.files.cells import fold
from simulator.judges.log_reading import LogFiles

LINES = {  # How each vendor's names start.
    "openai": r"gpt|chatgpt|o\d\b",
    "anthropic": r"claude|sonnet|opus|haiku",
    "google": r"gemini|gemma",
    "meta": r"llama",
    "alibaba": r"qwen|qwq",
    "deepseek": r"deepseek",
    "mistral": r"m[a-z]+[sx]tral",
}
NO_VENDOR = {"model", "judge", "grader", "rater", "writer", "author", "system", "llm", "human"}


@dataclass(frozen=True)
class Request:
    files: LogFiles
    reference: str | None
    matrix: str | None
    families: Mapping[str, str]

    @property
    def source(self) -> str:
        return self.files.source

    def families_of(self, names: Sequence[str]) -> dict[str, str]:
        """As stated, or else as the names suggest."""
        with error_context("--family"):
            stated = {match_name(n, names, "model"): v for n, v in self.families.items()}
        return vendors_by_name(names) | stated


@dataclass(frozen=True)
class JudgeLifts:
    """One judge's measured lifts, from any zero."""

    writers: list[str]
    lifts: Array
    covariance: Array


@dataclass(frozen=True)
class Calibration:
    reference: str | None  # None if the zero is the mean of the writers.
    tables: Tables
    evidence: dict[str, Any]
    notes: list[str]
    lifts_of: Callable[[str], JudgeLifts | None]
    set_aside: Sequence[str] = ()  # Judges that the scenario does not offer.
    scores: Any = None  # The log, if it is of scores.


def vendors_by_name(names: Sequence[str]) -> dict[str, str]:
    """By a known line of models, or a first word that some of them share. Else each is its own."""
    words = {name: fold(name).rpartition("/")[2].replace("_", "-") for name in names}
    first = {name: re.split(r"[\W\d]", own)[0] for name, own in words.items()}
    stems = [stem for stem in first.values() if stem != "human"]
    known = "|".join(rf"\b(?P<{vendor}>{start})" for vendor, start in LINES.items())
    vendors = {}
    for name, stem in first.items():
        is_shared = 1 < stems.count(stem) < len(stems) and len(stem) > 2 and stem not in NO_VENDOR
        line = re.search(known, words[name])
        vendors[name] = str(line.lastgroup) if line else stem if is_shared else name
    return vendors


def linked_by_name(models: Mapping[str, Any], stated: Iterable[str]) -> list[str]:
    """A note of the evidence's models that share a vendor although the user did not say so."""
    kin: dict[str, list[str]] = {}
    for name, model in models.items():
        kin.setdefault(model["family"], []).append(name)
    guessed = [name for name in models if not find_name(name, stated)]
    linked = {v: names for v, names in kin.items() if len(names) > 1 and {*names} & {*guessed}}
    if not linked:
        return []
    groups = "; ".join(f"{listing(names, 4)} ({vendor})" for vendor, names in linked.items())
    example = next(name for name in guessed if models[name]["family"] in linked)
    return [
        f"Going by their names, these share a vendor: {groups}. To change a model's vendor, "
        f"add a flag such as --family {quoted(f'{example}=other')}."
    ]
