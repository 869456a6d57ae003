"""TOML and JSON files as plain dictionaries."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from simulator.common.errors import InputError
from simulator.files.text import read_text

Document = dict[str, Any]
DEEPEST = 32
TOO_DEEP = f"values are nested over {DEEPEST} levels deep. Remove the extra brackets or dots."
LONG_KEY = re.compile(rf"""(?<![\w-])(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+') *\. *){{{DEEPEST}}}""")
MOST_TOML_CHARACTERS = 50_000_000


def read_document(path: Path) -> Document:
    # Spaces that do not break come with text copied from a web page.
    text = read_text(path).replace("\u00a0", " ")
    if not text.strip():
        raise InputError("the file is empty. Check the path, or save the file again.")
    try:
        if path.suffix.lower() != ".json" and not text.lstrip().startswith("{"):
            return parse_toml(text)
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"not valid TOML: {error}. Text needs straight quotes, decimals need a point, "
            "and a key may stand only once."
        ) from None
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error}. Fix it at that place.") from None
    except ValueError as error:  # Python refuses an integer of thousands of digits.
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    if not isinstance(document, dict):
        raise InputError('the file must hold one JSON object, as in {"format": 1}.')
    check_depth(document)
    return document


def parse_toml(text: str) -> Document:
    """As `tomllib.loads`, within our limits."""
    if len(text) > MOST_TOML_CHARACTERS:
        raise InputError(
            "this is over the limit of 50 MB for TOML. Check that it is the right file."
        )
    if LONG_KEY.search(text):  # The parser's time and memory grow with the square of a key's parts.
        raise InputError(TOO_DEEP)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    check_depth(document)
    return document


def check_depth(value: Any, depth: int = 0) -> None:
    if depth > DEEPEST:
        raise InputError(TOO_DEEP)
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            check_depth(inner, depth + 1)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"{key}: this key stands {count} times. Keep one.")
    return dict(pairs)
