"""What every schema shares: strict sections, number types and readable complaints."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from simulator.common.errors import InputError, suggest

MOST_COMPLAINTS = 5
FIXES = {  # In place of pydantic's own words.
    "greater_than": "Use a number above {gt:,}",
    "greater_than_equal": "Use at least {ge:,}",
    "less_than": "Use a number below {lt:,}",
    "less_than_equal": "Use at most {le:,}",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "Use a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "Use an ordinary number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "Use true or false"),
}


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number. Write a number.")
    return value


def _whole(value: Any) -> Any:
    if isinstance(value, str) and "e" in value.lower():  # "1e3", as JSON tools may quote it
        try:
            return float(value)
        except ValueError:
            return value
    return _refuse_boolean(value)


def _printable(name: str) -> str:
    if not name.strip() or any(character < " " for character in name):
        raise ValueError(f"{name!r} cannot be a name. Use visible characters on one line.")
    return name.strip()


def listed(given: Any) -> list[Any]:
    """One thing or several, as a list."""
    is_one = isinstance(given, str | Mapping | BaseModel) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def _pairs(given: Any) -> Any:
    if isinstance(given, Mapping):
        return given
    parts = [str(item).partition("=") for item in listed(given)]
    for key, equals, _ in parts:
        if not equals:
            raise ValueError(f"'{key}' needs an equals sign. Write it as NAME=VALUE.")
    return {key.strip(): value.strip() for key, _, value in parts}


Number = Annotated[float, BeforeValidator(_refuse_boolean)]
# A field cannot lower Share's upper limit; for a lower one, use Amount with `le`.
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_refuse_boolean)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_refuse_boolean)]
Whole = Annotated[int, BeforeValidator(_whole)]
Name = Annotated[str, AfterValidator(_printable)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Texts = Annotated[list[str], BeforeValidator(listed)]
Pairs = Annotated[dict[str, str], BeforeValidator(_pairs)]


def assumed(
    default: Any,
    meaning: str,
    plausible: tuple[float, float] | None = None,
    source: str = "no data",
    **limits: Any,
) -> Any:
    """Declare a parameter that nobody has measured. Reports list it as assumed.

    Args:
        default: Its default, or `...` if it is required.
        meaning: What it is, for reports and the reference.
        plausible: The range that `sensitivity` and `decide` sample.
        source: What the default and the range rest on.
        limits: What is allowed at all, as in `ge=0, le=1`.
    """
    extra: dict[str, Any] = {"status": "assumed", "source": source}
    if plausible:
        extra["plausible"] = list(plausible)
    limits["default_factory" if callable(default) else "default"] = default
    return Field(description=meaning, json_schema_extra=extra, **limits)


def measured(*arguments: Any, **limits: Any) -> Any:
    """As `assumed`, for a default that comes from data."""
    declared = assumed(*arguments, **limits)
    declared.json_schema_extra["status"] = "measured"
    return declared


def setting(default: Any, meaning: str, **limits: Any) -> Any:
    """Declare a key that says what to run, and claims nothing about the world."""
    limits["default_factory" if callable(default) else "default"] = default
    return Field(description=meaning, **limits)


def refuse_unknown(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            context = {"key": key, "fix": suggest(str(key), known)}
            raise PydanticCustomError("unknown_key", "unknown key. {fix}", context)


class Section(BaseModel):
    """A table of a file: unchangeable, with unknown keys and non-finite numbers refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, Mapping) and cls.model_config["extra"] == "forbid":
            refuse_unknown(data, cls.model_fields)
        return data


Schema = TypeVar("Schema", bound=BaseModel)


def parse(
    schema: type[Schema],
    data: Any,
    *,
    under: str = "",
    context: Any = None,
    top: Collection[str] = (),
) -> Schema:
    """Validate, or raise an InputError with one line for each wrong key.

    `top` names the keys of the file's top level, which TOML gives to any table above them.
    """
    try:
        return schema.model_validate(data, context=context)
    except ValidationError as error:
        problems = [p for p in error.errors() if p["type"] != "default_factory_not_called"]
        lines = [_complaint(problem, under, top) for problem in problems[:MOST_COMPLAINTS]]
        raise InputError("\n".join(lines)) from None


def _complaint(problem: ErrorDetails, under: str, top: Collection[str]) -> str:
    path = [under, *(str(part) for part in problem["loc"] if part != "[key]")]
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "unknown_key":
        path.append(str(problem["ctx"]["key"]))
        if path[-1] in top:
            message += " If it is meant for the whole scenario, move it above the first [table]."
    elif problem["type"] == "missing":
        message = "this key is missing. Add it."
    elif problem["type"] in ("model_type", "dict_type"):
        message = f"{problem['input']!r:.60} is not a table. Write it as {{ key = value }}."
    elif problem["type"] != "value_error":
        wanted = message.replace("Input should", "It should")
        if problem["type"] in FIXES:
            wanted = FIXES[problem["type"]].format(**problem.get("ctx", {})).removesuffix(".0")
        message = f"{problem['input']!r:.60} is not allowed. {wanted}."
        number, is_share = problem["input"], problem.get("ctx") == {"le": 1}
        if is_share and isinstance(number, int | float) and 5 <= number <= 100:
            message += f" Write {number:g}% as {number / 100:g}."
    key = ".".join(part for part in path if part)
    return f"{key}: {message}" if key else message


def check_format(document: Mapping[str, Any], newest: int) -> None:
    """Checked before anything else, since a newer file may hold keys that are unknown here."""
    found = document.get("format", newest)
    if isinstance(found, str) and found.strip().isdecimal():
        found = int(found)
    if isinstance(found, bool) or not isinstance(found, int | float) or not found >= 1 or found % 1:
        raise InputError(f"format: {found!r} is not a format number. Write format = {newest}.")
    if found > newest:
        raise InputError(
            f"format: {found:g} is newer than this hiresim reads (up to {newest}). Upgrade hiresim."
        )


def texts_in(value: Any) -> Iterator[str]:
    """Every key and value that is text, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | set | frozenset | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from texts_in(item)
