"""One request to one model: what is sent, what its answer means, and the ways it can fail."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import uuid4

import anyio
import openai

from simulator.common.errors import InputError, RunError
from simulator.common.version import __version__
from simulator.files.cells import tidy_name
from simulator.judges.measure.answers import Scale, score_chances, without_thinking
from simulator.judges.measure.calls import SCORE, THINKING_CAPS, WRITE, Call
from simulator.judges.measure.plan import Model, Plan, read_key
from simulator.judges.measure.replies import CUT_OFF, ERROR, FORMAT, PROMPT_CUT, REFUSED, Reply

NO_CREDIT = (
    r"insufficient.(quota|credits|balance)|credit.balance|billing_hard_limit"
    r"|(spend|spending|usage).limit"
)
LONG_LIMIT = r"per.?(day|month)|daily|weekly|monthly"
BAD_KEY = r"invalid_api_key|api key not valid|incorrect api key"
ENDINGS = {  # Errors that stand for a reply, since repeating the request would give the same.
    REFUSED: r"content_filter|content_policy|moderation|flagged",
    CUT_OFF: r"output limit was reached|max_tokens_exceeded",
    PROMPT_CUT: r"context.(length|size|window)|prompt is too long",
}
FINISHES = {  # Reasons for an unfinished reply. Services add suffixes, or pass on their own.
    REFUSED: r"filter|refusal|safety|recitation|prohibited|blocklist|spii",
    CUT_OFF: r"length|max_tokens",
    ERROR: r"error",
}
RATE_LIMIT = 429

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

SHORTEST_KEY = 8  # Anything shorter is a stand-in such as "none", and may be ordinary text.

Answer = tuple[Reply, Exception | None]  # The line for the log, and the error if it failed.


class EndpointError(Exception):
    def __init__(self, cause: str, status: int = 0, wait: float = 0) -> None:
        super().__init__(cause)
        self.status, self.wait = status, wait


class TransientError(EndpointError):
    """The same request may succeed later."""


class RejectedError(EndpointError):
    """The endpoint refused this request, because of either its settings or its text."""


def named_in(text: str, faults: dict[str, str]) -> str:
    """The first of these faults whose words are in the text, or "" if none is."""
    return next((fault for fault, words in faults.items() if re.search(words, text, re.I)), "")


def may_be_billed(status: int) -> bool:
    """Only these statuses say that the request was turned away before any work."""
    return not (300 <= status < 500 or status in (503, 529)) or status in (408, 499)


def error_in(body: Any) -> Any:
    """Services put an error at the top, in a list, or in the first choice."""
    body = body[0] if isinstance(body, list) and body else body
    if not isinstance(body, dict):
        return None
    with suppress(TypeError, LookupError, AttributeError):
        return body.get("error") or body["choices"][0].get("error")
    return None


def cause_in(error: Any) -> str:
    """With the real cause, which a gateway wraps in an error of its own."""
    if not isinstance(error, dict):
        return str(error)
    metadata = error.get("metadata")
    wrapped = metadata.get("raw") if isinstance(metadata, dict) else None
    parts = [error.get("message", error), wrapped, error.get("param")]
    return ": ".join(str(part) for part in parts if part)


def failure(
    name: str, model: Model, status: int, headers: Any, said: str, message: str
) -> Exception:
    """`said` is the whole error, to search. `message` is the part that is safe to show."""
    where = f"models.{name}: {model.host}"
    quoted = f"HTTP {status}: {message}" if message else f"HTTP {status}"
    wait = _seconds(headers.get("retry-after", ""))
    if status == 402 and (wait or "in_flight" in said):  # Calls in flight hold the credit for now.
        return TransientError(quoted, RATE_LIMIT, wait)
    spent = f"{NO_CREDIT}|{LONG_LIMIT}" if status in (200, 429) else NO_CREDIT
    if status == 402 or re.search(spent, said, re.IGNORECASE):
        return RunError(
            f"{where} says that the quota is spent ({quoted}). Add credit, or wait until it renews."
        )
    if status == 401 or re.search(BAD_KEY, said, re.IGNORECASE):
        # Never quoted, since these messages often hold a part of the key.
        if model.api_key_env:
            return InputError(f"{where} refused the key in {model.api_key_env}. Check the key.")
        return InputError(f"{where} needs a key. Name its variable in api_key_env.")
    if 300 <= status < 400:
        return InputError(
            f"{where} redirects to another address (HTTP {status}), which is not followed, "
            "since it would receive your documents. Put the final address in base_url."
        )
    if status == 404 or re.search("model_not_found|not a valid model", said):
        return InputError(
            f"{where} does not know the model '{model.model}' at {model.base_url} ({quoted}). "
            "Check model, and base_url, which usually ends in /v1."
        )
    if status in (200, 408, 409, 429) or status >= 500:
        cause = quoted if message or status != 200 else "the reply was not a chat completion"
        return TransientError(cause, status, wait)
    return RejectedError(quoted, status)


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds, or a date."""
    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    return 0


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


class Endpoint:
    """It is asynchronous since only then can a reply that trickles in be given up on time."""

    def __init__(self, name: str, plan: Plan, scale: Scale) -> None:
        self.name, self.model, self.plan, self.scale = name, plan.models[name], plan, scale
        self._key = read_key(plan, name)
        transport = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,
            # A proxy only tunnels HTTPS, but it would read a plain request, key and all.
            trust_env=self.model.base_url.startswith("https:") and not self.model.is_loopback,
            event_hooks={"request": [self._set_headers]},
        )
        self._client = openai.AsyncOpenAI(
            base_url=self.model.base_url,
            api_key="unused",
            http_client=transport,
            timeout=openai.Timeout(None, connect=10),
            max_retries=0,  # It would retry a spent quota too.
        )

    async def close(self) -> None:
        await self._client.close()

    async def _set_headers(self, request: Any) -> None:
        """The client adds an organisation, a project and any headers from OPENAI_ variables."""
        request.headers.clear()
        request.headers.update(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": f"hiresim/{__version__}",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
            }
        )
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def unanswered(self, call: Call, cap: int, read: int, written: int) -> Reply:
        """What a request counts as until the endpoint says otherwise: the most that it can cost."""
        reply = Reply(
            call.key,
            call.labels,
            self.model.model,
            datetime.now(UTC).isoformat(timespec="seconds"),
            text="no reply was received",
            fault=ERROR,
            cap=cap,
            input_tokens=read,
            output_tokens=written,
            tokens_estimated=True,
            attempt=uuid4().hex,
            format=FORMAT,
        )
        return self._priced(reply)

    async def ask(self, call: Call, request: Request, sent: Reply) -> Answer:
        reply, error = await self._post(call, request, sent)
        return self._priced(reply), error

    def _priced(self, reply: Reply) -> Reply:
        return replace(reply, cost=reply.cost_under(self.plan))

    async def _post(self, call: Call, request: Request, sent: Reply) -> Answer:
        try:
            with anyio.fail_after(self.plan.timeout):
                # As bytes, since the client's own parsing passes error bodies off as completions.
                data = await self._client.post("/chat/completions", body=request, cast_to=bytes)
        except openai.APIStatusError as error:
            response = error.response
            return self._read(call, sent, error.status_code, response.headers, response.text)
        except TimeoutError:
            cause = "no whole reply came within the plan's timeout"
        except openai.APIConnectionError as error:
            why = self._message(str(error.__cause__ or "") or str(error))
            cause = f"the connection failed ({why})"
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
                sent = _unbilled(sent)
        else:
            return self._read(call, sent, 200, {}, data.decode(errors="replace"))
        return replace(sent, text=cause), TransientError(cause)

    def _read(self, call: Call, sent: Reply, status: int, headers: Any, text: str) -> Answer:
        try:
            body = json.loads(text)
        except ValueError:
            body = None
        error, counted = error_in(body), _counted(sent, body)
        if status == 200 and not error:
            with suppress(TypeError, LookupError, AttributeError, ValueError):
                reply = self._completion(call, counted or sent, body)
                is_error = reply.fault == ERROR
                return reply, TransientError("the reply ended in an error") if is_error else None
        said = json.dumps(error) if error else text if status != 200 else ""
        message = self._message(cause_in(error or said))
        ending = named_in(said, ENDINGS)
        is_billed = may_be_billed(status) or ending == CUT_OFF
        reply = replace(counted or (sent if is_billed else _unbilled(sent)), text=message)
        if status == 200 and isinstance(error, dict) and str(error.get("code")).isdecimal():
            status = int(error["code"])
        if ending == PROMPT_CUT and sent.cap > call.cap:  # It may fit with less room for thinking.
            return reply, RejectedError(f"HTTP {status}: {message}", 400)
        if ending and status in (200, 400, 403, 413, 422):
            return replace(reply, fault=ending), None
        return reply, failure(self.name, self.model, status, headers, said, message)

    def _completion(self, call: Call, counted: Reply, body: Any) -> Reply:
        choice = body["choices"][0]
        fault = named_in(str(choice.get("finish_reason")), FINISHES)
        message: Any = (choice.get("message") or {}) if fault else choice["message"]
        content = message.get("content") or ""
        if isinstance(content, list):
            parts = (part for part in content if part.get("type", "text") == "text")
            content = "".join(part["text"] for part in parts if not part.get("thought"))
        fault = REFUSED if message.get("refusal") else fault
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        in_reasoning = not (content.strip() or fault) and isinstance(reasoning, str)
        text = self._safe(reasoning if in_reasoning else content or message.get("refusal") or "")
        answer, chances = without_thinking(text), {}
        is_full = not counted.tokens_estimated and counted.output_tokens >= counted.cap
        if is_full and not fault and not answer:
            fault = CUT_OFF  # Some servers report an ordinary stop when thinking fills the cap.
        if call.task == SCORE and self.scale[1] <= 9:
            with suppress(TypeError, LookupError):  # Without them, the stated score is used.
                chances = score_chances(answer, choice["logprobs"]["content"], self.scale)
        version = [body.get(key) for key in ("model", "provider", "system_fingerprint")]
        return replace(
            counted,
            text=text,
            fault=fault,
            chances=chances,
            in_reasoning=in_reasoning,
            answered_by=self._message(str(body.get("model") or "")),
            version=self._message(" ".join(str(part) for part in version if part)),
        )

    def _safe(self, text: str) -> str:
        """Without the key, should a server repeat it, and without what no text file can hold."""
        text = text.encode(errors="replace").decode().replace("\0", "")
        if len(self._key) >= SHORTEST_KEY:
            text = text.replace(self._key, "[key]")
        return re.sub(r"\r\n?", "\n", text)

    def _message(self, text: str) -> str:
        """A server's own words, without any that holds a piece of the key, masked or encoded."""
        key, words = self._key, tidy_name(text).split()[:60]
        pieces = [key[at : at + SHORTEST_KEY] for at in range(len(key) - SHORTEST_KEY + 1)]
        shown = ["[key]" if any(piece in word for piece in pieces) else word for word in words]
        return self._safe(" ".join(shown))[:300]


def _counted(sent: Reply, body: Any) -> Reply | None:
    """With the tokens that the endpoint counted, if it did."""
    try:
        usage = body["usage"]
        read, written = int(usage["prompt_tokens"]), int(usage["completion_tokens"])
        # Some services count thinking only in the total.
        written = max(written, int(usage.get("total_tokens") or 0) - read)
        cached = int((usage.get("prompt_tokens_details") or {}).get("cache_write_tokens") or 0)
    except (TypeError, LookupError, AttributeError, ValueError):
        return None
    counted = replace(sent, input_tokens=read, output_tokens=written, cache_write_tokens=cached)
    return replace(counted, tokens_estimated=False) if read > 0 else None


def _unbilled(sent: Reply) -> Reply:
    return replace(sent, input_tokens=0, output_tokens=0, tokens_estimated=False)
