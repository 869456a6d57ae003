"""The calls that a plan makes: the prompts, and who is asked what."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from math import ceil, isnan
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from simulator.common.errors import error_context
from simulator.common.sections import Section, Whole, parse
from simulator.files.documents import read_document
from simulator.judges.measure.candidates import DATA, Candidate, load_candidates
from simulator.judges.measure.plan import Model, Plan, read_plan

PLACEHOLDER = re.compile(r"\{(\w+)\}")
OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:job|resume|summary)\b)", re.IGNORECASE)
PLACEHOLDERS = {  # For each prompt, those that it needs and those that it may have.
    "write_whole": ({"resume"}, {"job", "words"}),
    "write_summary": ({"summary"}, {"job", "resume", "words"}),
    "score": ({"resume"}, {"job", "low", "high"}),
    "pair": ({"first", "second"}, {"job"}),
}

WRITE, SCORE, PAIR = "write", "score", "pair"
RANK = "rank"  # A pair of different candidates, which gives validity under the pair protocol.
CHARACTERS_PER_TOKEN = 4  # The usual rule of thumb for English.
VERDICT_TOKENS = 8
VERDICT_CAP = 200
THINKING_CAPS = (4096, 16_384)  # For a model whose replies turn out to be cut off.

Drafts = Mapping[tuple[str, str], str]  # The usable ones, by item and writer.


class Prompts(Section):
    scale: tuple[Whole, Whole]
    write_system: str
    write_whole: str
    write_summary: str
    judge_system: str
    debias: str
    score: str
    pair: str

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not 0 <= self.scale[0] < self.scale[1] <= 100:
            raise ValueError("scale: write the lowest and highest score, within [0, 100].")
        for key, text in self:
            needed, optional = PLACEHOLDERS.get(key, (set(), set()))
            found = set(PLACEHOLDER.findall(str(text)))
            for name in sorted(needed - found):
                raise ValueError(f"{key}: the text would not be shown. Add {{{name}}}.")
            for name in sorted(found - needed - optional):
                known = ", ".join(f"{{{each}}}" for each in sorted(needed | optional)) or "none"
                raise ValueError(f"{key}: {{{name}}} is unknown. This prompt takes {known}.")
        return self


def fill(template: str, **values: object) -> str:
    """In one pass, so that a document can neither hold a placeholder nor close its own tag."""
    return PLACEHOLDER.sub(lambda found: OUR_TAG.sub("&lt;", str(values[found[1]])), template)


def tokens(text: str) -> int:
    """An estimate. Counting bytes allows for scripts that need more tokens than English."""
    return ceil(len(text.encode()) / CHARACTERS_PER_TOKEN)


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
            context = f"{each.description}\n{each.resume}"
            for name in self.plan.writers:
                model, system = self.plan.models[name], self.prompts.write_system
                call = Call(name, model, WRITE, each.item, name, system, prompt)
                calls.append(replace(call, source=source, context=context))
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
            prompt = self._pair(first, first.part(self.plan.shown), second.part(self.plan.shown))
            who = {"item": first.item, "writer": self.plan.reference, "other": second.item}
            yield {"task": RANK, **who, "prompt": prompt}

    def _pair(self, candidate: Candidate, first: str, second: str) -> str:
        return fill(self.prompts.pair, job=candidate.description, first=first, second=second)


def load_design(path: Path) -> Design:
    plan = read_plan(path)
    bundled, own = read_document(DATA / "prompts.toml"), beside(path, plan.prompts)
    with error_context(own):
        prompts = parse(Prompts, bundled | (read_document(own) if own else {}))
    candidates, notes = load_candidates(
        plan, beside(path, plan.candidates), beside(path, plan.jobs)
    )
    if not set(plan.writers) & set(plan.judges):
        notes.append("No model both writes and judges, so self-preference cannot be measured.")
    return Design(plan, prompts, candidates, notes)


def beside(plan: Path, name: str | int | None) -> Path | None:
    """The file that a key of the plan names, if it names one."""
    return plan.parent / Path(name).expanduser() if name and isinstance(name, str) else None
