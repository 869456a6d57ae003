"""Declaring an option once, for the function, its help, the command line and the manifest."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from inspect import Parameter
from typing import Any

from pydantic import Field
from pydantic.fields import FieldInfo

from simulator.common.errors import InputError, suggest
from simulator.reporting.wording import plain


@dataclass(frozen=True)
class Option:
    keyword: str | None = None  # In Python, where that is not the field's name.
    flag: str | None = None  # By default from the keyword. One that starts with --no- turns it off.
    metavar: str | None = None
    stored: bool = True  # Whether it is in the manifest, which then repeats it.
    given: bool = True  # Whether a user can give it.

    @property
    def written(self) -> str:
        """On the command line."""
        return self.flag or f"--{self.keyword}".replace("_", "-")


def option(default: Any, help: str, metavar: str | None = None, **more: Any) -> Any:
    """Declare a study's option. A list is a repeatable flag, and a bool a switch.

    `more` takes limits, as in `ge=1`.
    """
    own = {key: more.pop(key) for key in ("keyword", "flag", "stored", "given") if key in more}
    declared = Field(default, description=help, **more)
    declared.metadata.append(Option(metavar=metavar, **own))
    return declared


def shared(default: Any, help: str, metavar: str | None = None, **more: Any) -> Any:
    """An option that is not stored: it is part of the scenario, or changes no result."""
    return option(default, help, metavar, stored=False, **more)


def recorded(default: Any) -> Any:
    """Something that a study works out, and that a run from its manifest must take over."""
    return option(default, "", given=False)


def options_of(study: Any) -> dict[str, tuple[FieldInfo, Option]]:
    """By field: the study's own first. Each has its keyword filled in."""
    found: dict[str, tuple[FieldInfo, Option]] = {}
    for owner in study.__mro__:
        for name in inspect.get_annotations(owner):
            field = study.model_fields.get(name)
            marks = [m for m in field.metadata if isinstance(m, Option)] if field else []
            if marks and name not in study.without:
                found.setdefault(name, (field, replace(marks[0], keyword=marks[0].keyword or name)))
    return found


def describe(field: FieldInfo) -> str:
    """Its help, with its default if that says anything."""
    if field.is_required() or isinstance(field.default, bool) or field.default in (None, [], {}):
        return str(field.description)
    return f"{field.description} Default: {plain(field.default)}."


@cache
def as_function(name: str, study: Any) -> Callable[..., Any]:
    """The study as a function, with a signature and a docstring made from its options."""
    given = {key: pair for key, pair in options_of(study).items() if pair[1].given}
    keywords = {str(option.keyword): key for key, (_, option) in given.items()}
    parameters, lines = [], []
    positional = [key for key in study.positional if key in given]
    for key in dict.fromkeys([*positional, *given]):
        field, keyword = given[key][0], str(given[key][1].keyword)
        kind = Parameter.POSITIONAL_OR_KEYWORD if key in positional else Parameter.KEYWORD_ONLY
        default = Parameter.empty if field.is_required() else field.default
        parameters.append(Parameter(keyword, kind, default=default))
        lines.append(f"    {keyword}: {describe(field)}")
    signature = inspect.Signature(parameters)

    def function(*arguments: Any, **options: Any) -> Any:
        if unknown := options.keys() - keywords.keys():
            keyword = min(unknown)
            raise InputError(f"{keyword}: {name} has no such option. {suggest(keyword, keywords)}")
        bound = signature.bind(*arguments, **options).arguments
        return study.given(**{keywords[key]: value for key, value in bound.items()}).run()

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__signature__ = "simulator", signature  # type: ignore[attr-defined]
    function.__doc__ = "\n".join([inspect.getdoc(study) or "", "", "Args:", *lines])
    return function
