"""Declaring a command: what it is for, and which shared flags it takes."""

import inspect
from collections.abc import Callable, Sequence
from enum import Enum

from simulator.cli.flags import SHARED

Command = Callable[..., None]


class Purpose(Enum):
    """The headings of `hiresim --help`, in order."""

    MARKETS = "See where a market goes"
    POLICIES = "Choose a policy"
    JUDGES = "Measure and check judges"
    BROWSE = "Look around"


COMMANDS: dict[str, tuple[Purpose, Command]] = {}


def command(purpose: Purpose, flags: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Register a command. Typer sees the shared `flags` in place of its `**shared`."""

    def register(function: Command) -> Command:
        parameters = inspect.signature(function).parameters.values()
        own = [each for each in parameters if each.kind is not each.VAR_KEYWORD]
        kind = inspect.Parameter.KEYWORD_ONLY
        shared = [
            inspect.Parameter(n, kind, annotation=SHARED[n][0], default=SHARED[n][1]) for n in flags
        ]
        function.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        function.__annotations__ |= {name: SHARED[name][0] for name in flags}
        COMMANDS[function.__name__.rstrip("_")] = purpose, function
        return function

    return register
