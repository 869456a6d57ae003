"""The ways in which endpoints fail, and which of them are worth another attempt."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from simulator.common.errors import InputError, RunError
from simulator.judges.measure.plan import Model
from simulator.judges.measure.replies import CUT_OFF, ERROR, PROMPT_CUT, REFUSED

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
