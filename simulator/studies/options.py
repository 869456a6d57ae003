"""The keywords that the commands share: their checks, and their descriptions for `help`."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, Self, TypeVar

from pydantic import Field

from simulator.common.errors import InputError, suggest
from simulator.common.sections import Section, parse, setting
from simulator.files.documents import read_document
from simulator.scenario.keys import parse_overrides
from simulator.scenario.loading import Source, load_scenario
from simulator.scenario.migrations import upgraded
from simulator.scenario.schema import Scenario
from simulator.scenario.sources import is_manifest, locate

Arms = str | Iterable[str] | None
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Count = Annotated[int, Field(ge=1)]


class Options(Section):
    overrides: Any = setting(None, 'Scenario keys to change, as in {"evidence.strength": 0.5}.')
    seed: int | None = setting(None, "Replaces the scenario's seed.", ge=0)
    replicates: Count | None = setting(None, "The number of independent markets per arm.")
    long_run: bool | None = setting(None, "Double the horizon until settled, up to 16 times.")
    workers: Count | None = setting(None, "The most processes to use; all cores if None.", le=1024)
    scheduler: str | None = setting(None, "The address of a Dask scheduler to run on.")
    out: Path | None = setting(None, "The results folder. Nothing is written without one.")
    force: bool = setting(False, "Replace the results that `out` holds.")
    resume: bool = setting(False, "Finish the interrupted run in `out`.")
    quiet: bool = setting(True, "Show no progress.")
    report: bool = setting(True, "Also write the figures and report.html to `out`.")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The shared keywords among a command's arguments, checked."""
        options = parse(cls, {key: arguments[key] for key in cls.model_fields if key in arguments})
        if options.resume and not options.out:
            raise InputError("--resume needs the folder of the interrupted run. Add --out DIR.")
        if options.workers and options.scheduler:
            raise InputError(
                "--workers is for this machine and --scheduler for a cluster. Use one."
            )
        return options

    def scenario(self, source: Source, defaults: dict[str, Any] | None = None) -> Scenario:
        own = {"seed": self.seed, "replicates": self.replicates, "long_run": self.long_run}
        stated = {key: value for key, value in own.items() if value is not None}
        return load_scenario(source, (defaults or {}) | parse_overrides(self.overrides) | stated)


def public_command(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Describe the shared keywords in the docstring, and refuse those that do not apply."""
    taken, shared = inspect.signature(function).parameters, Options.model_fields

    @wraps(function)
    def command(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        for key in sorted(keywords.keys() - taken.keys()):
            if key not in shared:
                raise InputError(f"{key}: unknown option. {suggest(key, taken)}")
            # A script may pass one set of options to every command, leaving this one unset.
            if keywords.pop(key) not in (shared[key].default, {}, []):
                raise InputError(f"{key}: this does not apply to {function.__name__}. Remove it.")
        return function(*arguments, **keywords)

    lines = [f"    {key}: {field.description}" for key, field in shared.items() if key in taken]
    command.__doc__ = "\n".join([inspect.getdoc(function) or "", *lines])
    return command


def stored_options(source: Source, *commands: str, **given: Any) -> dict[str, Any]:
    """The given options. If the source is a manifest of such a command, it fills in any None."""
    stored = {}
    if isinstance(source, str | Path) and (path := locate(source)).suffix == ".json":
        document = read_document(path)
        if is_manifest(document) and document["command"] in commands:
            stored = upgraded(document).get("options", {})
    return {key: stored.get(key) if value is None else value for key, value in given.items()}
