"""TOML and JSON files as plain dictionaries."""

import json
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from simulator.common.errors import InputError
from simulator.files.text import decode, read_bytes

Document = dict[str, Any]


def read_document(path: Path) -> Document:
    # Spaces that do not break come with text copied from a web page.
    text = decode(read_bytes(path)).replace("\u00a0", " ")
    if not text.strip():
        raise InputError("the file is empty. `hiresim show lock-in` prints a scenario to copy.")
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        return _from_json(text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"not valid TOML: {error}. Text needs straight quotes, decimals need a point, "
            "and a key may stand only once."
        ) from None


def _from_json(text: str) -> Document:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error}. Fix it at that place.") from None
    if not isinstance(document, dict):
        raise InputError('the file must hold one JSON object, as in {"format": 1}.')
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"{key}: this key stands {count} times. Keep one.")
    return dict(pairs)
