"""Replies as they arrived, and the file that keeps every one of them."""

import json
import os
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from simulator.studies.measure.calls import Call
from simulator.studies.measure.plan import Plan

FILE = "replies.jsonl"

# What became of a call.
OK, REFUSED, EMPTY, CUT_OFF, UNREADABLE = "ok", "refused", "empty", "cut_off", "unreadable"
PROMPT_CUT, ERROR, NOT_ASKED = "prompt_cut", "error", "not_asked"
FAILURES = (REFUSED, EMPTY, CUT_OFF, UNREADABLE, PROMPT_CUT, ERROR, NOT_ASKED)


@dataclass(frozen=True)
class Reply:
    key: str  # The call's.
    labels: dict[str, Any]
    asked_for: str  # The model's name at the endpoint.
    time: str
    text: str = ""
    fault: str = ""  # A failure that shows outside the text.
    chances: dict[str, float] = field(
        default_factory=dict
    )  # Of each score, from log probabilities.
    version: str = ""
    cap: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    tokens_estimated: bool = False
    cost: float | None = None

    def cost_under(self, plan: Plan) -> float | None:
        """At the plan's prices if it still has the model, so a wrong price can be corrected."""
        model = plan.models.get(self.labels["model"])
        if model and model.model == self.asked_for:
            return model.cost(self.input_tokens, self.output_tokens)
        return self.cost


class ReplyLog:
    """Lines are only ever added to the file, so no command can lose a paid reply."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / FILE if folder else None
        self.replies: list[Reply] = []
        self._latest: dict[str, Reply] = {}
        self._lock = threading.Lock()
        data = self.path.read_bytes() if self.path and self.path.is_file() else b""
        self._is_torn = bool(data) and not data.endswith(b"\n")
        reader = TypeAdapter(Reply)
        for line in data.splitlines():
            try:
                self._remember(reader.validate_json(line))
            except ValidationError:
                continue  # A line that a kill cut short. Its call is made again.

    def _remember(self, reply: Reply) -> None:
        self.replies.append(reply)
        self._latest[reply.key] = reply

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

    def settles(self, call: Call) -> bool:
        """A saved failure stands too, unless asking again could end differently or is free."""
        reply = self.get(call)
        if reply is None or reply.fault == ERROR:
            return False
        if reply.fault == CUT_OFF:
            return reply.cap >= call.cap
        return reply.fault != PROMPT_CUT or not call.model.is_free
