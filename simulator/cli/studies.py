"""A study's command, made from its options. The study itself converts and checks the values."""

import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from simulator.cli.running import FAILED, exit_codes, new_folder, print_results
from simulator.common.sections import listed
from simulator.studies.options import Option, describe, options_of


def command_for(name: str, study: Any) -> Callable[..., None]:
    options = {key: pair for key, pair in options_of(study).items() if pair[1].given}
    source = next(iter(study.positional), None)

    def command(**flags: Any) -> None:
        given = {key: value for key, value in flags.items() if value not in (None, [])}
        for key in given:
            if (options[key][1].flag or "").startswith("--no-"):
                given[key] = False
        if not given.get("out") and not given.get("resume"):
            given["out"] = new_folder(name, listed(given.get(source or "", ""))[0])
        with exit_codes():
            results = study.given(**{"quiet": False} | given).run()
            print_results(results)
        if study.has_failed(results):
            raise SystemExit(FAILED)

    in_order = dict.fromkeys([*filter(options.__contains__, study.positional), *options])
    parameters = [_parameter(key, *options[key], options[key][0].is_required()) for key in in_order]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__doc__ = study.__doc__
    return command


def _parameter(name: str, field: FieldInfo, option: Option, is_argument: bool) -> Parameter:
    kinds, help = set(_kinds(field.annotation)), describe(field)
    kind: Any = list[str] if kinds & {list, dict} else bool if bool in kinds else str
    if is_argument:
        argument = typer.Argument(metavar=option.metavar, help=help)
        return Parameter(name, Parameter.KEYWORD_ONLY, annotation=Annotated[kind, argument])
    flag = option.written
    if flag.startswith("--no-"):
        help = f"Do not {help[0].lower()}{help[1:]}"
    help += " Repeatable." if kind == list[str] else ""
    declared = typer.Option(flag, help=help, metavar=option.metavar, show_default=False)
    annotation = Annotated[kind | None, declared]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _kinds(annotation: Any) -> Iterator[Any]:
    yield get_origin(annotation) or annotation
    if get_origin(annotation) not in (list, dict):
        for part in get_args(annotation):
            yield from (_kinds(part) if get_origin(part) or isinstance(part, type) else ())
