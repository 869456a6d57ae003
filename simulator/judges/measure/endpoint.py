"""One request to one model, through the `openai` client, and what its answer means."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

import anyio
import openai

from simulator.common.version import __version__
from simulator.files.cells import tidy_name
from simulator.judges.measure import faults
from simulator.judges.measure.answers import Scale, score_chances, without_thinking
from simulator.judges.measure.calls import SCORE, Call
from simulator.judges.measure.faults import RejectedError, TransientError
from simulator.judges.measure.plan import Plan, read_key
from simulator.judges.measure.replies import CUT_OFF, ERROR, FORMAT, PROMPT_CUT, REFUSED, Reply
from simulator.judges.measure.requests import Request

SHORTEST_KEY = 8  # Anything shorter is a stand-in such as "none", and may be ordinary text.

Outcome = tuple[Reply, Exception | None]  # The line for the log, and the error if it failed.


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

    async def ask(self, call: Call, request: Request, sent: Reply) -> Outcome:
        reply, error = await self._post(call, request, sent)
        return self._priced(reply), error

    def _priced(self, reply: Reply) -> Reply:
        return replace(reply, cost=reply.cost_under(self.plan))

    async def _post(self, call: Call, request: Request, sent: Reply) -> Outcome:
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
            cause = (
                f"the connection failed ({self._message(str(error.__cause__ or '') or str(error))})"
            )
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
                sent = _unbilled(sent)
        else:
            return self._read(call, sent, 200, {}, data.decode(errors="replace"))
        return replace(sent, text=cause), TransientError(cause)

    def _read(self, call: Call, sent: Reply, status: int, headers: Any, text: str) -> Outcome:
        try:
            body = json.loads(text)
        except ValueError:
            body = None
        error, counted = faults.error_in(body), _counted(sent, body)
        if status == 200 and not error:
            with suppress(TypeError, LookupError, AttributeError, ValueError):
                reply = self._completion(call, counted or sent, body)
                is_error = reply.fault == ERROR
                return reply, TransientError("the reply ended in an error") if is_error else None
        said = json.dumps(error) if error else text if status != 200 else ""
        message = self._message(faults.cause_in(error or said))
        ending = faults.named_in(said, faults.ENDINGS)
        is_billed = faults.may_be_billed(status) or ending == CUT_OFF
        reply = replace(counted or (sent if is_billed else _unbilled(sent)), text=message)
        if status == 200 and isinstance(error, dict) and str(error.get("code")).isdecimal():
            status = int(error["code"])
        if ending == PROMPT_CUT and sent.cap > call.cap:  # It may fit with less room for thinking.
            return reply, RejectedError(f"HTTP {status}: {message}", 400)
        if ending and status in (200, 400, 403, 413, 422):
            return replace(reply, fault=ending), None
        return reply, faults.failure(self.name, self.model, status, headers, said, message)

    def _completion(self, call: Call, counted: Reply, body: Any) -> Reply:
        choice = body["choices"][0]
        fault = faults.named_in(str(choice.get("finish_reason")), faults.FINISHES)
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
        if (
            not (fault or answer or counted.tokens_estimated)
            and counted.output_tokens >= counted.cap
        ):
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
