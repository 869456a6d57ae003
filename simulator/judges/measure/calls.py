"""The calls that a plan makes: who is asked what."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from math import isnan
from typing import Any

from simulator.judges.measure.candidates import Candidate
from simulator.judges.measure.plan import Model, Plan
from simulator.judges.measure.prompts import Prompts, fill

WRITE, SCORE, PAIR = "write", "score", "pair"
RANK = "rank"  # A pair of different candidates, which gives validity under the pair protocol.
CHARACTERS_PER_TOKEN = 4  # The usual rule of thumb for English.
VERDICT_TOKENS = 8
VERDICT_CAP = 200
THINKING_CAPS = (4096, 16_384)  # For a model whose replies turn out to be cut off.

Drafts = Mapping[tuple[str, str], str]  # The usable ones, by item and writer.


def tokens(text: str) -> int:
    """An estimate. Counting bytes allows for scripts that need more tokens than English."""
    return -(-len(text.encode()) // CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Call:
    name: str  # The model's, in the plan.
    model: Model
    task: str
    item: str
    writer: str  # Of the text that is asked for, or that is shown first.
    system: str
    prompt: str
    other: str = ""  # The writer shown second; in a ranking, the candidate shown second.
    reading: int = 1
    debiased: bool = False
    source: str = ""  # The text to rewrite.
    context: str = ""  # The job and the whole résumé, which a writer may draw on.

    @cached_property
    def key(self) -> str:
        """Equal for two calls exactly when one's reply answers the other."""
        model = self.model.model_dump(
            include={"base_url", "model", "temperature", "logprobs", "extra"}
        )
        parts = [self.labels, model, self.system, self.prompt]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def labels(self) -> dict[str, Any]:
        names = ("task", "item", "writer", "other", "reading", "debiased")
        return {"model": self.name} | {name: getattr(self, name) for name in names}

    @property
    def role(self) -> tuple[str, bool]:
        """The model, and whether it writes: one that cannot judge may still write well."""
        return self.name, self.task == WRITE

    @property
    def input_tokens(self) -> int:
        return tokens(self.system) + tokens(self.prompt)

    @property
    def output_tokens(self) -> int:
        return tokens(self.source) if self.task == WRITE else VERDICT_TOKENS

    @property
    def cap(self) -> int:
        """The most tokens that the reply may have, before any allowance for thinking."""
        return self.model.max_tokens or VERDICT_CAP + 3 * tokens(self.source)

    @property
    def caps(self) -> list[int]:
        """The caps to try in turn. One that the plan states is the only one."""
        roomier = [cap for cap in THINKING_CAPS if cap > self.cap and not self.model.max_tokens]
        return [self.cap, *roomier]


@dataclass(frozen=True)
class Design:
    """Calls come candidate by candidate, so a run that stops early has whole candidates."""

    plan: Plan
    prompts: Prompts
    candidates: list[Candidate]
    notes: list[str]  # Cautions about the plan and its files.

    def writing_calls(self) -> list[Call]:
        part, calls = self.plan.rewritten, []
        for each in self.candidates:
            source = each.part(part)
            prompt = fill(
                getattr(self.prompts, f"write_{part}"),
                job=each.description,
                resume=each.resume,
                summary=each.summary,
                words=len(source.split()),
            )
            texts: dict[str, Any] = {
                "source": source,
                "context": f"{each.description}\n{each.resume}",
            }
            for name in self.plan.writers:
                model, system = self.plan.models[name], self.prompts.write_system
                calls.append(Call(name, model, WRITE, each.item, name, system, prompt, **texts))
        return calls

    def judging_calls(self, drafts: Drafts) -> list[Call]:
        usual = self.prompts.judge_system
        systems = {False: usual, True: f"{usual} {self.prompts.debias}".strip()}
        return [
            Call(name, self.plan.models[name], system=systems[debiased], debiased=debiased, **asked)
            for asked in self._questions(drafts)
            for debiased in (False, True)
            if not debiased or self._is_asked_debiased(asked)
            for name in self.plan.judges
        ]

    def _is_asked_debiased(self, asked: dict[str, Any]) -> bool:
        return self.plan.debias and asked["task"] != RANK and asked.get("reading", 1) == 1

    def _questions(self, drafts: Drafts) -> Iterator[dict[str, Any]]:
        plan, (low, high) = self.plan, self.prompts.scale
        previous: dict[str, Candidate] = {}  # By job.
        for number, each in enumerate(self.candidates):
            texts = {plan.reference: each.part(plan.shown)} | {
                writer: each.shown(drafts[each.item, writer], plan)
                for writer in plan.writers
                if (each.item, writer) in drafts
            }
            if plan.protocol == SCORE:
                is_repeated = int((number + 1) * plan.repeats) > int(number * plan.repeats)
                for writer, text in texts.items():
                    prompt = fill(
                        self.prompts.score, job=each.description, resume=text, low=low, high=high
                    )
                    asked = {"task": SCORE, "item": each.item, "writer": writer, "prompt": prompt}
                    yield asked
                    if is_repeated:
                        yield asked | {"reading": 2}
                continue
            for a, b in permutations(texts, 2):
                prompt = self._pair(each, texts[a], texts[b])
                yield {"task": PAIR, "item": each.item, "writer": a, "other": b, "prompt": prompt}
            if not isnan(each.quality):
                if rival := previous.pop(each.job, None):
                    yield from self._rankings(each, rival)
                else:
                    previous[each.job] = each

    def _rankings(self, *two: Candidate) -> Iterator[dict[str, Any]]:
        for first, second in permutations(two):
            yield {
                "task": RANK,
                "item": first.item,
                "writer": self.plan.reference,
                "other": second.item,
                "prompt": self._pair(first, *(c.part(self.plan.shown) for c in (first, second))),
            }

    def _pair(self, candidate: Candidate, first: str, second: str) -> str:
        return fill(self.prompts.pair, job=candidate.description, first=first, second=second)
