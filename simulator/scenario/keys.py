"""Dotted keys, names that contain dots, and laying one document over another."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from simulator.common.errors import InputError, find_name
from simulator.files.documents import DEEPEST, TOO_DEEP, Document, check_depth, parse_toml

NAMED_SECTIONS = ("models", "policies", "groups", "occupations", "segments")  # [section.NAME]
NAME_TABLES = (  # { NAME = value }
    *("writers", "judges", "costs", "lifts", "against", "arms"),
    *("measured_lifts", "hit_rates", "false_alarm_rates"),
)

Overrides = Mapping[str, Any] | Iterable[str]


def rejoin_names(document: Mapping[str, Any]) -> Document:
    """Undo TOML's reading of an unquoted `llama-3.3-70b` as two nested keys."""
    fixed: Document = {}
    for key, value in document.items():
        if not isinstance(value, Mapping) or key == "data":
            fixed[key] = value
        elif key in NAME_TABLES:
            fixed[key] = _flatten(value)
        elif key in NAMED_SECTIONS:
            fixed[key] = _named_sections(value)
        else:
            fixed[key] = rejoin_names(value)
    return fixed


def _add(table: Document, more: Mapping[str, Any]) -> None:
    for name, value in more.items():
        if name in table:
            raise InputError(f"'{name}' stands twice in one table. Keep one.")
        table[name] = value


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Document:
    flat: Document = {}
    for key, value in table.items():
        name = f"{prefix}{key}"
        _add(flat, _flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value})
    return flat


def _named_sections(table: Mapping[str, Any], prefix: str = "") -> Document:
    sections: Document = {}
    for key, body in table.items():
        name = f"{prefix}{key}"
        if not isinstance(body, Mapping):
            _add(sections, {name: body})
            continue
        # A nested table continues the name, unless it looks like one of the section's keys.
        has_keys = any(not isinstance(value, Mapping) for value in body.values())
        longer = {
            part: value
            for part, value in body.items()
            if isinstance(value, Mapping)
            and part not in NAME_TABLES
            and not (has_keys and part.isidentifier())
        }
        own = {part: value for part, value in body.items() if part not in longer}
        if own or not longer:
            _add(sections, {name: rejoin_names(own)})
        _add(sections, _named_sections(longer, f"{name}."))
    return sections


def inherit(parent: Document, child: Document, depth: int = 0) -> Document:
    """Sections merge key by key. Tables of shares, and a policy of another kind, replace."""
    merged = dict(parent)
    for key, value in child.items():
        name = (find_name(key, parent) if depth else None) or key
        old = merged.get(name) if name in parent and name not in child.keys() - {key} else None
        if old is None:
            merged[key] = value
        elif _merges(key, old, value):
            merged[name] = inherit(old, value, depth + 1)
        else:
            merged[name] = value
    return merged


def _merges(key: str, old: Any, new: Any) -> bool:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return False
    is_emptied = key in ("policies", "segments") and not new
    if is_emptied or key in ("writers", "judges", "groups", "occupations"):
        return False
    return key == "network" or new.get("kind", old.get("kind")) == old.get("kind")


def key_path(key: str, value: Any = None) -> list[str]:
    """Split a dotted key, keeping whole the names in it."""
    parts = [
        a or b or c.strip() for a, b, c in re.findall(r"""\s*"(.*?)"|\s*'(.*?)'|([^.]+)""", key)
    ]
    if not parts:
        raise InputError(f"'{key}' is not a key. Write one such as evidence.cross_model.")
    if len(parts) > DEEPEST:
        raise InputError(TOO_DEEP)
    head = parts[:1]
    if parts[0] in NAMED_SECTIONS and len(parts) > 1:
        tables = [at for at in range(2, len(parts)) if parts[at] in NAME_TABLES]
        ends_in_key = len(parts) > 2 and parts[-1].isidentifier() and not isinstance(value, Mapping)
        last = len(parts) - 1 if ends_in_key else len(parts)
        end = tables[0] if tables else last
        head, parts = [parts[0], ".".join(parts[1:end])], parts[end:]
    elif parts[0] in NAME_TABLES:
        head = []
    else:
        parts = parts[1:]
    if len(parts) > 1 and parts[0] in NAME_TABLES:
        parts = [parts[0], ".".join(parts[1:])]
    return [*head, *parts]


@cache
def folded(key: str) -> tuple[str, ...]:
    """Equal for two spellings of one dotted key."""
    return tuple(key_path(key.casefold()))


def assign(document: Document, path: list[str], value: Any) -> Document:
    """A copy of the document with one key set."""
    key = find_name(path[0], document) or path[0]
    if len(path) == 1:
        return {**document, key: value}
    inner = document.get(key, {})
    if not isinstance(inner, dict):
        raise InputError(f"{key} is not a table, so it has no key '{path[1]}'. Set {key} itself.")
    return {**document, key: assign(inner, path[1:], value)}


def parse_value(text: str) -> Any:
    """A TOML value, with the quotes that a shell strips made optional."""
    text = text.strip()
    for spelling in (text, text.lower() if text.lower() in ("true", "false") else text):
        try:
            return parse_toml(f"value = {spelling}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    if text.startswith("[") and text.endswith("]"):
        return [parse_value(item) for item in text[1:-1].split(",")]
    try:
        return float(text)  # ".5" is no TOML.
    except ValueError:
        return text


def parse_overrides(overrides: Overrides | None) -> Document:
    if isinstance(overrides, Mapping):
        check_depth(dict(overrides))
        return dict(overrides)
    parsed = {}
    for item in [overrides] if isinstance(overrides, str) else overrides or ():
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"'{item}' sets nothing. Write KEY=VALUE, as in rounds=60.")
        parsed[key.strip()] = parse_value(value)
    return parsed
