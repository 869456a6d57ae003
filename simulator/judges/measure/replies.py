"""Replies as they arrived, what each one says, and the file that keeps every one of them."""

import json
import os
import re
import threading
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from math import nan
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from simulator.common.english import listing
from simulator.common.errors import InputError
from simulator.judges.measure.answers import (
    REFUSAL,
    Scale,
    chosen_side,
    find_draft,
    stated_score,
    without_thinking,
)
from simulator.judges.measure.calls import SCORE, WRITE, Call, tokens
from simulator.judges.measure.plan import Plan
from simulator.scenario.prices import CACHE_WRITE_PREMIUM

FILE = "replies.jsonl"
FORMAT = 2

# What became of a call.
OK, REFUSED, EMPTY, CUT_OFF, UNREADABLE = "ok", "refused", "empty", "cut_off", "unreadable"
PROMPT_CUT, OTHER_MODEL, ERROR, NOT_ASKED = "prompt_cut", "other_model", "error", "not_asked"
STATUS_LABELS = {
    OK: "usable",
    REFUSED: "refused",
    EMPTY: "empty",
    CUT_OFF: "cut off",
    UNREADABLE: "unreadable",
    PROMPT_CUT: "with a cut prompt",
    OTHER_MODEL: "from another model",
    ERROR: "with an error",
    NOT_ASKED: "not asked",
}
FAILURES = [status for status in STATUS_LABELS if status != OK]
ADVICE = {
    CUT_OFF: "To ask again where a reply was cut off, raise the model's max_tokens and --resume.",
    PROMPT_CUT: "Where a prompt was cut, the server's context is too short: raise it and --resume.",
    OTHER_MODEL: "--resume repeats the calls that another model answered.",
    ERROR: "--resume repeats the calls that ended in an error.",
    NOT_ASKED: "A model is not asked further once nearly all its replies are unusable.",
}


@dataclass(frozen=True)
class Reply:
    key: str  # The call's.
    labels: dict[str, Any]
    asked_for: str  # The model's name at the endpoint.
    time: str
    text: str = ""
    fault: str = ""  # A failure that shows outside the text.
    chances: dict[str, float] = field(default_factory=dict)  # Of each score.
    version: str = ""
    cap: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    tokens_estimated: bool = False
    cost: float | None = None
    cache_write_tokens: int = 0
    answered_by: str = ""
    in_reasoning: bool = False  # The text came in the field for thinking, with no other.
    attempt: str = ""  # A later line of the same attempt replaces this one.
    format: int = 1

    def cost_under(self, plan: Plan) -> float | None:
        """At the plan's prices if it still has the model, so a wrong price can be corrected."""
        model = plan.models.get(self.labels["model"])
        if not model or model.model != self.asked_for:
            return self.cost
        read = self.input_tokens + CACHE_WRITE_PREMIUM * self.cache_write_tokens
        return model.cost(read, self.output_tokens)

    def fault_for(self, call: Call) -> str:
        if self.fault != ERROR and not call.model.is_named(self.answered_by):
            return OTHER_MODEL
        if self.fault != ERROR and not self.tokens_estimated and _was_cut(call, self.input_tokens):
            return PROMPT_CUT
        return self.fault

    def next_cap(self, call: Call) -> int | None:
        """A higher cap to ask again with, if this reply was cut off and one could help."""
        if self.fault_for(call) != CUT_OFF:
            return None
        # A model that has had room, and filled it with its answer, would only go on.
        runs_on = self.cap > call.cap and tokens(without_thinking(self.text)) > call.cap
        return None if runs_on else next((cap for cap in call.caps if cap > self.cap), None)


def _was_cut(call: Call, counted: int) -> bool:
    """Ollama cuts a long prompt in silence, and only the tokens that it counts show that.

    It keeps half its context plus 2 or 3 tokens, or in older versions the whole context.
    """
    if counted < 1024:
        return False
    is_half = counted % 512 in (2, 3) and call.input_tokens > 1.2 * counted
    is_whole = counted.bit_count() == 1 and counted > 1024
    return (call.model.is_free and (is_half or is_whole)) or counted < len(call.prompt.split())


def _migrated(reply: Reply) -> Reply:
    """Format 1 kept neither the tokens behind `chances` nor an answer in `reasoning_content`."""
    if reply.format > 1:
        return reply
    digits = re.findall(r"\d", reply.text)
    has_no_thinking = reply.output_tokens <= len(reply.text) + 10
    is_verdicts = len(digits) == 1 and digits[0] in reply.chances and has_no_thinking
    is_named = reply.version.startswith(f"{reply.asked_for} ")
    return replace(
        reply,
        chances=reply.chances if is_verdicts else {},
        answered_by=reply.asked_for if is_named else reply.version.partition(" ")[0],
        fault=reply.fault or ("" if reply.text else ERROR),
    )


class ReplyLog:
    """Lines are only ever added to the file, so no command can lose a paid reply."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / FILE if folder else None
        self._attempts: dict[str | int, Reply] = {}
        self._latest: dict[str, Reply] = {}
        self._names: dict[str, set[str]] = defaultdict(set)  # That answered, by that asked for.
        self._lock = threading.Lock()
        data = self.path.read_bytes() if self.path and self.path.is_file() else b""
        self._is_torn = bool(data) and not data.endswith(b"\n")
        reader = TypeAdapter(Reply)
        for line in data.splitlines():
            try:
                self._remember(_migrated(reader.validate_json(line)))
            except ValidationError:
                continue  # A line that a kill cut short. Its call is made again.

    @property
    def replies(self) -> list[Reply]:
        """One for each request that was sent, failed ones included."""
        return list(self._attempts.values())

    @property
    def has_answers(self) -> bool:
        return any(reply.fault != ERROR for reply in self._latest.values())

    def _remember(self, reply: Reply) -> None:
        self._attempts[reply.attempt or len(self._attempts)] = reply
        if reply.fault != ERROR or self._latest.get(reply.key, reply).fault == ERROR:
            self._latest[reply.key] = reply
        if reply.answered_by:
            self._names[reply.asked_for].add(reply.answered_by)

    def add(self, reply: Reply) -> None:
        assert self.path
        line = json.dumps(asdict(reply), ensure_ascii=False).encode() + b"\n"
        with self.path.open("ab") as file:
            with self._lock:
                file.write(b"\n" + line if self._is_torn else line)
                file.flush()
                self._is_torn = False
                self._remember(reply)
            os.fsync(file.fileno())  # Outside the lock, so that a slow disk holds up no other call.

    def get(self, call: Call) -> Reply | None:
        return self._latest.get(call.key)

    def check_name(self, call: Call) -> None:
        if others := self._other_names(call):
            raise InputError(
                f"models.{call.name}: every reply came from {listing(others)}, not from "
                f"{call.model.model}. If that is the model you mean, add "
                f"answers_as = '{others[0]}'. If not, check model and base_url."
            )

    def _other_names(self, call: Call) -> list[str]:
        """The names that answered for this call's model, if its own never did."""
        names = sorted(self._names[call.model.model])
        return [] if any(map(call.model.is_named, names)) else names

    def settles(self, call: Call) -> bool:
        """A saved failure stands too, unless asking again could end differently or is free."""
        reply = self.get(call)
        if reply is None or reply.next_cap(call):
            return False
        fault = reply.fault_for(call)
        if fault == OTHER_MODEL:  # Format 1 had no trial of names, so these may be a whole run.
            return reply.format < FORMAT and bool(self._other_names(call))
        return fault != ERROR and not (fault == PROMPT_CUT and call.model.is_free)


@dataclass(frozen=True)
class Reading:
    status: str
    draft: str = ""
    value: float = nan  # A score; for a pair, 1 if the first was chosen and 0 if the second.
    from_logprobs: bool = False
    stated: float = nan  # The score in the reply's text.


def read_reply(call: Call, reply: Reply | None, scale: Scale) -> Reading:
    if reply is None:
        return Reading(NOT_ASKED)
    if fault := reply.fault_for(call):
        return Reading(fault)
    if not reply.text.strip():
        return Reading(EMPTY)
    answer = without_thinking(reply.text)
    if call.task == WRITE:
        if draft := find_draft(answer, call.source, call.context, alone=reply.in_reasoning):
            return Reading(OK, draft)
    elif reply.in_reasoning and not re.search(r"(?:^\{[^{}]*\}|\A.{1,12})\Z", answer, re.MULTILINE):
        pass  # This is thinking, unless it ends in a verdict that stands alone.
    elif call.task == SCORE:
        if (stated := stated_score(answer, scale)) is not None:
            expected = sum(int(score) * chance for score, chance in reply.chances.items())
            is_expected = bool(reply.chances)
            value = expected if is_expected else stated
            return Reading(OK, value=value, from_logprobs=is_expected, stated=stated)
    elif side := chosen_side(answer):
        return Reading(OK, value=float(side == "A"))
    return Reading(REFUSED if re.search(REFUSAL, answer, re.IGNORECASE) else UNREADABLE)
