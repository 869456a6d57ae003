"""The request for a call, and the simpler ones to fall back on if an endpoint refuses it."""

import re
from collections.abc import Callable
from typing import Any

from simulator.judges.measure.answers import Scale
from simulator.judges.measure.calls import SCORE, THINKING_CAPS, WRITE, Call
from simulator.judges.measure.faults import EndpointError, RejectedError
from simulator.judges.measure.replies import Reply

Request = dict[str, Any]

CAPS = [f"cap {cap}" for cap in reversed(THINKING_CAPS)]
# What a request can do without, in the order to try, with the words by which an error names it.
OPTIONAL = {
    **dict.fromkeys(CAPS, r"too large|context.(length|size|window)|max_\w*tokens.*\d{4}"),
    "top_logprobs": r"top_logprobs|log_?probs.*\d{2}",
    "response_format": r"response.?(format|schema)|json_schema|structured output",
    "logprobs": r"log_?probs|log probabilit",
    "system": r"\broles?\b|system.(message|prompt|instruction)",
    "temperature": r"temperature",
    # Last, since Ollama ignores the newer name and would then have no cap.
    "max_tokens": r"max_completion_tokens|(unsupported|unknown).*max_tokens",
}


class Requests:
    """What one model's endpoint has been found to need."""

    def __init__(self, scale: Scale) -> None:
        self.scale = scale
        self.without: frozenset[str] = frozenset()
        self._least_cap: dict[str, int] = {}  # By task.
        self._accepted: set[str] = set()  # Tasks.

    def make_room(self, call: Call, cut_off: Reply) -> bool:
        """Raise the cap for this and all later calls. False if it cannot go above this reply's."""
        if not (cap := cut_off.next_cap(call)):
            return False
        self._least_cap[call.task] = max(cap, self._least_cap.get(call.task, 0))
        return self._cap(call, self.without) > cut_off.cap

    def send(self, call: Call, post: Callable[[Request], Reply]) -> Reply:
        """While the request is refused, drop one more part. Then take back what was not needed.

        Errors often name no cause, so parts are also dropped on a guess. Only the last one is
        then known to have mattered.
        """
        known, guesses = self.without, list[str]()
        while True:
            without = known.union(guesses)
            try:
                reply = post(self._request(call, without))
            except EndpointError as error:
                left = self._droppable(call, without)
                named = [part for part in left if re.search(OPTIONAL[part], str(error), re.I)]
                is_rejected = isinstance(error, RejectedError)
                if call.task in self._accepted:  # The rest has worked, so the text is the cause.
                    left = [part for part in left if part in CAPS]
                if named and (is_rejected or error.status in (200, 500)):
                    known, guesses = known | {named[0]}, []
                elif left and is_rejected and error.status in (400, 413, 422):
                    guesses.append(left[0])
                else:
                    raise
                continue
            known |= set(guesses[-1:])
            if len(guesses) < 2:
                self.without |= known
                self._accepted.add(call.task)
                return reply
            guesses = []

    def _droppable(self, call: Call, without: frozenset[str]) -> list[str]:
        request = self._request(call, without)
        return [part for part in OPTIONAL if self._request(call, without | {part}) != request]

    def _cap(self, call: Call, without: frozenset[str]) -> int:
        caps = [cap for cap in call.caps if cap == call.cap or f"cap {cap}" not in without]
        return next((cap for cap in caps if cap >= self._least_cap.get(call.task, 0)), caps[-1])

    def _request(self, call: Call, without: frozenset[str]) -> Request:
        model, texts = call.model, {"system": call.system, "user": call.prompt}
        if "system" in without:
            texts = {"user": f"{call.system}\n\n{call.prompt}".lstrip()}
        cap = "max_completion_tokens" if "max_tokens" in without else "max_tokens"
        request: Request = {
            "model": model.model,
            "messages": [{"role": role, "content": text} for role, text in texts.items() if text],
            cap: self._cap(call, without),
        }
        if model.temperature is not None and "temperature" not in without:
            request["temperature"] = model.temperature
        if call.task != WRITE and "response_format" not in without:
            request["response_format"] = _schema(call.task, self.scale)
        is_one_digit = call.task == SCORE and self.scale[1] <= 9
        if is_one_digit and model.logprobs and "logprobs" not in without:
            request |= {"logprobs": True, "top_logprobs": 5 if "top_logprobs" in without else 20}
        return request | model.extra


def _schema(task: str, scale: Scale) -> dict[str, Any]:
    if task == SCORE:
        field = {"score": {"type": "integer", "enum": list(range(scale[0], scale[1] + 1))}}
    else:
        field = {"choice": {"type": "string", "enum": ["A", "B"]}}
    schema = {
        "type": "object",
        "properties": field,
        "required": list(field),
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": task, "strict": True, "schema": schema}}
