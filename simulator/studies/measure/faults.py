"""The ways in which endpoints fail, and which of them are worth another attempt."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from simulator.common.errors import InputError, RunError
from simulator.studies.measure.calls import Call
from simulator.studies.measure.plan import Model

OPTIONAL = {  # Parameters to do without, and how a server names them when it refuses them.
    "max_tokens": r"max_completion_tokens|(unsupported|unknown).*max_tokens",
    "logprobs": r"log_?probs|log probabilit",
    "temperature": r"temperature",
    "response_format": r"response_format|json_schema|structured output",
}
NO_CREDIT = r"insufficient_quota|credit balance|insufficient (credits|balance)|billing_hard_limit"
BAD_KEY = r"invalid_api_key|api key not valid|incorrect api key"
MODERATED = r"content_filter|content_policy|moderation|flagged"
TOO_LONG = r"context_length|context (length|size|window)|prompt is too long"


class TransientError(Exception):
    """The same request may succeed later."""

    def __init__(self, cause: str, is_rate_limit: bool = False, wait: float = 0) -> None:
        super().__init__(cause)
        self.is_rate_limit, self.wait = is_rate_limit, wait


class TimedOutError(TransientError):
    """The endpoint may have finished the reply, and billed it."""


class RejectedError(Exception):
    """The endpoint refused this request, because of either its settings or its text."""


class UnsupportedParameterError(Exception):
    """The endpoint refused a parameter, and the next request will do without it."""


def error_in(body: Any) -> Any:
    """Services put an error at the top, in a list, or in the first choice."""
    body = body[0] if isinstance(body, list) and body else body
    if not isinstance(body, dict):
        return None
    with suppress(TypeError, LookupError, AttributeError):
        return body.get("error") or body["choices"][0].get("error")
    return None


def failure(
    name: str, model: Model, status: int, headers: Any, said: str, message: str
) -> Exception:
    """`said` is the whole error, to search. `message` is the part that is safe to show."""
    where = f"models.{name}: {model.host}"
    quoted = f"HTTP {status}: {message}" if message else f"HTTP {status}"
    if status == 402 or re.search(NO_CREDIT, said, re.IGNORECASE):
        return RunError(f"{where} says that the quota is spent ({quoted}). Add credit there.")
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
        return TransientError(cause, status == 429, _seconds(headers.get("retry-after", "")))
    return RejectedError(quoted)


def was_cut(call: Call, counted: int) -> bool:
    """Ollama cuts a long prompt in silence, but then counts exactly its context: a power of two."""
    if counted < 1024:
        return False
    fills_context = counted.bit_count() == 1 and counted > 1024 and call.model.is_free
    return fills_context or counted < len(call.prompt.split())


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds, or a date."""
    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    return 0
