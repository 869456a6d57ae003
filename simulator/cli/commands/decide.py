"""`hiresim decide`."""

from typing import Annotated, Any

from simulator.cli import flags
from simulator.cli.flags import FOR_MARKETS, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command

Texts = list[str] | None


@command(Purpose.POLICIES, FOR_MARKETS)
def decide(
    scenario: flags.Scenario,
    target: Annotated[
        Texts, flag("--target", "'METRIC<=VALUE' or '>=', in quotes. Repeatable.", "TARGET")
    ] = None,
    policy: flags.Policies = None,
    world: Annotated[
        Texts,
        flag(
            "--world",
            "own-style, as-measured, whole-resume, as-given, your evidence or a scenario. "
            "Repeatable. Default: the first three.",
            "NAME",
        ),
    ] = None,
    rule: Annotated[
        Texts, flag("--rule", "An employer rule. Repeatable. Default: all.", "NAME")
    ] = None,
    draws: Annotated[
        int | None, flag("--draws", "Worlds per hypothesis. Default: 16 or more.", "N")
    ] = None,
    require: Annotated[
        float | None,
        flag("--require", "Share of each hypothesis's worlds to succeed in (0.8).", "SHARE"),
    ] = None,
    pairs: Annotated[int | None, flag("--pairs", "Most pairs of policies to try (4).", "N")] = None,
    polish: Annotated[
        str | None,
        flag(
            "--polish", "Share of a model's advantage that is better writing (0:0.5).", "LOW:HIGH"
        ),
    ] = None,
    vary: Annotated[
        Texts, flag("--vary", "Draw only this key. Repeatable.", "KEY[=LOW:HIGH]")
    ] = None,
    long_run: flags.LongRun = False,
    **shared: Any,
) -> None:
    """What is the cheapest policy that meets my targets?

    By default: against a market with no bias, a leading model at most 15 points larger, at most
    half a model fewer in effect, and at most 10% of callbacks displaced; and against no policy,
    at most 0.05 less quality of hires ('hire_quality>=baseline-0.05').
    """
    lists = {"target": target, "policy": policy, "world": world, "rule": rule, "vary": vary}
    own = {key: value or None for key, value in lists.items()}
    numbers = {"draws": draws, "require": require, "pairs": pairs, "polish": polish}
    run_command("decide", scenario, shared, long_run=long_run or None, **own, **numbers)
