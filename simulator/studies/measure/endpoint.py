"""One request to one model, through the `openai` client, and what its answer means."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from simulator.common.errors import import_extra
from simulator.common.version import __version__
from simulator.files.cells import tidy_name
from simulator.studies.measure.calls import SCORE, WRITE, Call, tokens
from simulator.studies.measure.faults import (
    MODERATED,
    OPTIONAL,
    TOO_LONG,
    TimedOutError,
    TransientError,
    UnsupportedParameterError,
    error_in,
    failure,
    was_cut,
)
from simulator.studies.measure.plan import Plan, read_key
from simulator.studies.measure.reading import Scale, score_chances
from simulator.studies.measure.replies import CUT_OFF, ERROR, PROMPT_CUT, REFUSED, Reply

THINKING_TOKENS = 4000  # Added to the cap of a model that turns out to be a reasoning model.
SHORTEST_KEY = 8  # Anything shorter is a stand-in such as "none", and may be ordinary text.
ENDINGS = {"length": CUT_OFF, "content_filter": REFUSED, "refusal": REFUSED, "error": ERROR}


class Endpoint:
    def __init__(self, name: str, plan: Plan, scale: Scale) -> None:
        self.name, self.model, self.scale = name, plan.models[name], scale
        self.unsupported: set[str] = set()
        self._key = read_key(name, self.model)
        self._openai = import_extra("openai", "measure")
        transport = self._openai.DefaultHttpxClient(
            follow_redirects=False,
            # A proxy only tunnels HTTPS, but it would read a plain request, key and all.
            trust_env=self.model.base_url.startswith("https:") and not self.model.is_local,
            event_hooks={"request": [self._set_headers]},
        )
        self._client = self._openai.OpenAI(
            base_url=self.model.base_url,
            api_key="unused",
            http_client=transport,
            timeout=self._openai.Timeout(plan.timeout, connect=min(plan.timeout, 10)),
            max_retries=0,  # It would retry a spent quota too.
        )

    def close(self) -> None:
        self._client.close()

    def _set_headers(self, request: Any) -> None:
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

    def cap(self, call: Call) -> int:
        is_reasoning = "max_tokens" in self.unsupported and not self.model.max_tokens
        return call.cap + THINKING_TOKENS if is_reasoning else call.cap

    def ask(self, call: Call) -> Reply:
        """Raises one of the errors of `faults`, or another that must stop the run."""
        request = self._request(call)
        status, headers, text = self._post(request)
        try:
            body = json.loads(text)
        except ValueError:
            body = None
        if status == 200 and isinstance(body, dict) and not error_in(body):
            with suppress(TypeError, LookupError, AttributeError, ValueError):
                return self._completion(call, body)
        error = error_in(body)
        if status == 200 and isinstance(error, dict) and str(error.get("code")).isdecimal():
            status = int(error["code"])
        said = json.dumps(error) if error else text if status != 200 else ""
        if status in (200, 400, 403, 413, 422):
            for fault, pattern in ((REFUSED, MODERATED), (PROMPT_CUT, TOO_LONG)):
                if error and re.search(pattern, said, re.IGNORECASE):
                    return self.reply(call, fault=fault, text=self._message(error), cost=0.0)
            for parameter, pattern in OPTIONAL.items():
                is_ours = parameter in request and parameter not in self.model.extra
                if is_ours and re.search(pattern, said, re.IGNORECASE):
                    self.unsupported.add(parameter)
                    raise UnsupportedParameterError
        raise failure(self.name, self.model, status, headers, said, self._message(error or said))

    def _request(self, call: Call) -> dict[str, Any]:
        roles = {"system": call.system, "user": call.prompt}
        request: dict[str, Any] = {
            "model": self.model.model,
            "messages": [{"role": role, "content": text} for role, text in roles.items() if text],
        }
        wanted: dict[str, dict[str, Any]] = {"max_tokens": {"max_tokens": call.cap}}
        if self.model.temperature is not None:
            wanted["temperature"] = {"temperature": self.model.temperature}
        if call.task != WRITE:
            wanted["response_format"] = {"response_format": _schema(call.task, self.scale)}
        if call.task == SCORE and self.model.logprobs and self.scale[1] <= 9:
            wanted["logprobs"] = {"logprobs": True, "top_logprobs": 20}
        for parameter, fields in wanted.items():
            if parameter not in self.unsupported:
                request |= fields
        if "max_tokens" not in request:  # The older name goes first, as Ollama ignores this one.
            request["max_completion_tokens"] = self.cap(call)
        return request | self.model.extra

    def _post(self, request: dict[str, Any]) -> tuple[int, Any, str]:
        try:
            # As bytes, since the client's own parsing passes error bodies off as completions.
            text = self._client.post("/chat/completions", body=request, cast_to=bytes)
        except self._openai.APIStatusError as error:
            return error.status_code, error.response.headers, error.response.text
        except self._openai.APITimeoutError:
            raise TimedOutError("no reply came within the plan's timeout") from None
        except self._openai.APIConnectionError as error:
            cause = self._message(str(error.__cause__ or error))
            raise TransientError(f"the connection failed ({cause})") from None
        return 200, {}, text.decode(errors="replace")

    def _completion(self, call: Call, body: dict[str, Any]) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        text = self._safe(content or message.get("refusal") or "")
        counted = usage.get("prompt_tokens") and usage.get("completion_tokens") is not None
        used = call.input_tokens, tokens(text)
        if counted:  # Some services count thinking only in the total.
            read = int(usage["prompt_tokens"])
            used = (
                read,
                max(int(usage["completion_tokens"]), (usage.get("total_tokens") or 0) - read),
            )
        fault = REFUSED if message.get("refusal") else ENDINGS.get(choice.get("finish_reason"), "")
        if counted and was_cut(call, used[0]):
            fault = PROMPT_CUT
        chances = {}
        if call.task == SCORE and self.scale[1] <= 9:
            with suppress(TypeError, LookupError):  # Without them, the stated score is used.
                chances = score_chances(choice["logprobs"]["content"], self.scale)
        version = [body.get(key) for key in ("model", "provider", "system_fingerprint")]
        return self.reply(
            call,
            text=text,
            fault=fault,
            chances=chances,
            version=self._message(" ".join(str(part) for part in version if part)),
            input_tokens=used[0],
            output_tokens=used[1],
            tokens_estimated=not counted,
            cost=self.model.cost(*used),
        )

    def reply(self, call: Call, **fields: Any) -> Reply:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return Reply(call.key, call.labels, self.model.model, now, cap=self.cap(call), **fields)

    def _safe(self, text: str) -> str:
        """Without the key, should a server repeat it, and without what no text file can hold."""
        text = text.encode(errors="replace").decode().replace("\0", "")
        if len(self._key) >= SHORTEST_KEY:
            text = text.replace(self._key, "[key]")
        return re.sub(r"\r\n?", "\n", text)

    def _message(self, error: Any) -> str:
        """A server's own words, without any that holds a piece of the key, masked or encoded."""
        text = error.get("message", error) if isinstance(error, dict) else error
        key, words = self._key, tidy_name(str(text)).split()[:60]
        pieces = [key[at : at + SHORTEST_KEY] for at in range(len(key) - SHORTEST_KEY + 1)]
        shown = ["[key]" if any(piece in word for piece in pieces) else word for word in words]
        return self._safe(" ".join(shown))[:300]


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
