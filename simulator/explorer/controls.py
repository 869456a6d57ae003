"""A control, made from a field of a schema, and how its text becomes a value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic.fields import FieldInfo

from simulator.common.errors import InputError

THOUSANDS = re.compile(r"[1-9]\d{0,2}([., ])\d{3}(\1\d{3})*")
NUMBER = re.compile(r"-?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")


@dataclass(frozen=True)
class Control:
    """Its value decides its kind: a switch, a list, a choice, text, or else a number."""

    key: str  # In the address.
    label: str
    meaning: str
    value: Any
    options: Mapping[str, str] = field(default_factory=dict)  # Values, and how they are shown.
    group: str = ""
    may_be_empty: bool = False

    def parse(self, texts: list[str]) -> Any:
        """The value that these texts, from a widget or an address, stand for."""
        text = texts[-1].strip()
        if isinstance(self.value, bool):
            return self._one_of(text, ("true", "false")) == "true"
        if isinstance(self.value, list):
            return [self._one_of(each, self.options) for each in dict.fromkeys(texts) if each]
        if isinstance(self.value, str):
            return self._one_of(texts[-1], self.options) if self.options else text
        return None if self.may_be_empty and not text else self._number(text)

    def _one_of(self, text: str, options: Any) -> str:
        if text not in options:
            raise InputError(f"'{text[:60]}' is not one of its choices. Choose another.")
        return text

    def _number(self, text: str) -> float:
        is_whole = isinstance(self.value, int)
        if (thousands := THOUSANDS.fullmatch(text)) and is_whole:
            return int(text.replace(thousands[1], ""))
        if thousands and thousands[1] == ",":
            raise InputError(f"{text} has two readings. Write it without a comma.")
        if not NUMBER.fullmatch(text) or len(text) > 50:
            raise InputError(
                f"'{text[:60]}' is not a number. Type one." if text else "Type a number."
            )
        return int(text) if is_whole and text.isdigit() else float(text.replace(",", "."))


def as_texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return value or [""]
    if isinstance(value, bool | float):
        return [str(value).lower().removesuffix(".0")]
    return ["" if value is None else str(value)]


def of_field(key: str, declared: FieldInfo, value: Any, **own: Any) -> Control:
    kinds = get_args(declared.annotation)
    about: dict[str, Any] = {
        "label": declared.title,
        "meaning": f"{str(declared.description).replace('`', '').rstrip('.')}.",
        "options": {kind: kind for kind in kinds if isinstance(kind, str)},
        "may_be_empty": type(None) in kinds,
    }
    return Control(key, value=value, **about | own)


def in_page_words(text: str, labels: Mapping[str, str]) -> str:
    """The library names a key or a flag where the page has a control."""
    names = sorted((name for name in labels if not name.isidentifier()), key=len, reverse=True)
    pattern = rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])"
    return re.sub(pattern, lambda name: f"“{labels[name[0]]}”", text) if names else text
