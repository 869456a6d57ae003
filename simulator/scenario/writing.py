"""A scenario written out: as TOML that loads back, for a manifest, and as a schema for editors."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import tomli_w
from pydantic import BaseModel

from simulator.files.documents import Document
from simulator.scenario.evidence.schema import BUNDLED
from simulator.scenario.loading import FILE_KEYS
from simulator.scenario.registry import POLICIES, built_in
from simulator.scenario.schema import Scenario

CONTENTS: Any = {"evidence": {"data"}, "network": {"data"}}


def to_toml(scenario: Scenario) -> str:
    """Defaults are comments, since a key that is stated is held and follows no other."""
    stated = scenario.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for section, key in FILE_KEYS:
        source = stated[section].get(key)
        if not source or source in BUNDLED or Path(source).is_absolute():
            stated[section].pop("data", None)  # Only a manifest's files may be gone.
    whole = scenario.model_dump(mode="json", exclude_none=True, exclude=CONTENTS)
    return _table({"format": scenario.format} | stated, whole, scenario, []).lstrip()


def _table(stated: Document, whole: Document, section: Any, path: list[str]) -> str:
    """`section` is a part of the scenario, or a table of such parts by name."""
    lines, tables = [], []
    for key, part in dict(section).items():
        if key == "data" or not _is_section(part):
            if key in stated and (stated[key] != {} or key == "data"):
                lines.append(f"{_key(key)} = {_inline(stated[key])}\n")
            elif whole.get(key, {}) not in ({}, [], ""):
                lines.append(f"# {_key(key)} = {_inline(whole[key])}\n")
        else:
            tables.append(_table(stated.get(key, {}), whole[key], part, [*path, _key(key)]))
    heading = f"\n[{'.'.join(path)}]\n" if path and isinstance(section, BaseModel) else ""
    return heading + "".join(lines + tables)


def _is_section(part: Any) -> bool:
    is_named = isinstance(part, dict) and any(isinstance(v, BaseModel) for v in part.values())
    return is_named or isinstance(part, BaseModel)


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(k)} = {_inline(v)}' for k, v in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"a": value}).removeprefix("a = ").rstrip()


def for_manifest(scenario: Scenario) -> Document:
    """Every key, and the contents of its files. A path would tell of the user's machine."""
    document = scenario.model_dump(mode="json")
    for section, key in FILE_KEYS:
        if document[section][key]:
            document[section][key] = PureWindowsPath(document[section][key]).name
    document["worlds"] = [PureWindowsPath(world).name for world in scenario.worlds]
    document["behaviours"] = scenario.behaviours and PureWindowsPath(scenario.behaviours).name
    return document


def defaults_of(section: Any, *path: str) -> Iterator[list[Any]]:
    """The path and the value of each key that was not stated."""
    for key, part in dict(section).items():
        if isinstance(section, BaseModel) and key not in section.model_fields_set:
            yield [*path, key, section.model_dump(mode="json", include={key})[key]]
        elif key != "data" and _is_section(part):
            yield from defaults_of(part, *path, key)


def json_schema() -> dict[str, Any]:
    schema = Scenario.model_json_schema()
    keys, definitions = schema["properties"], schema["$defs"]
    # A file may leave out what it inherits, and may use the shorthands that loading expands.
    keys["extends"] = {"type": "string", "description": "A bundled name or a path to start from"}
    keys["$schema"] = {"type": "string"}
    occupation = {"anyOf": [keys["occupations"]["additionalProperties"], {"type": "number"}]}
    names = {"type": "array", "items": {"type": "string"}}
    keys["occupations"] = {"anyOf": [names, {"type": "object", "additionalProperties": occupation}]}
    kinds = []
    for kind, policy in built_in(POLICIES).items():
        own = policy.model_json_schema()
        definitions |= own.pop("$defs", {})
        is_kind = {"properties": {"kind": {"const": kind}}, "required": ["kind"]}
        kinds.append({"if": is_kind, "then": own})
    named = {"kind": {"type": "string", "examples": list(built_in(POLICIES))}}
    any_policy = {"type": "object", "properties": named, "allOf": kinds}
    keys["policies"]["additionalProperties"] = any_policy
    del definitions["PolicySpec"]
    for part in (schema, *definitions.values()):
        part.pop("required", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_with_limits(schema)}


def _with_limits(part: Any) -> Any:
    """Pydantic leaves limits under its own names where a validator comes before them."""
    if isinstance(part, list):
        return [_with_limits(item) for item in part]
    if not isinstance(part, dict):
        return part
    names = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
    return {names.get(key, key): _with_limits(value) for key, value in part.items()}
