"""A finding: a record that reads as a sentence."""

from collections.abc import Iterable
from typing import Any, Self

ADVICE = "advice"  # The kind that says which command or flag to try next.


class Finding(str):
    """Programs go by `kind` and `values`, and never by the words."""

    kind: str
    values: dict[str, Any]

    def __new__(cls, kind: str, text: str, /, **values: Any) -> Self:
        finding = super().__new__(cls, text)
        finding.kind, finding.values = kind, values
        return finding

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.kind, str(self)


def advice(text: str) -> Finding:
    return Finding(ADVICE, text)


def kind_of(text: str) -> str:
    """A user's policy or study may give plain text."""
    return text.kind if isinstance(text, Finding) else "other"


def of_kind(kind: str, texts: Iterable[str], **values: Any) -> list[Finding]:
    return [Finding(kind, text, **values) for text in texts if text]
