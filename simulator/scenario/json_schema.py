"""The JSON Schema of scenario files, for editors."""

from typing import Any

from simulator.scenario.registry import POLICIES, built_in
from simulator.scenario.schema import Scenario


def json_schema() -> dict[str, Any]:
    schema = Scenario.model_json_schema()
    keys, definitions = schema["properties"], schema["$defs"]
    # A file may leave out what it inherits, and may use the shorthands that loading expands.
    keys["extends"] = {"type": "string", "description": "A bundled name or a path to start from"}
    keys["$schema"] = {"type": "string"}
    occupation = {"anyOf": [keys["occupations"]["additionalProperties"], {"type": "number"}]}
    keys["occupations"] = {
        "anyOf": [
            {"type": "array", "items": {"type": "string"}},
            {"type": "object", "additionalProperties": occupation},
        ]
    }
    kinds = []
    for kind, policy in built_in(POLICIES).items():
        own = policy.model_json_schema()
        definitions |= own.pop("$defs", {})
        is_kind = {"properties": {"kind": {"const": kind}}, "required": ["kind"]}
        kinds.append({"if": is_kind, "then": own})
    named = {"kind": {"type": "string", "examples": list(built_in(POLICIES))}}
    keys["policies"]["additionalProperties"] = {
        "type": "object",
        "properties": named,
        "allOf": kinds,
    }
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
