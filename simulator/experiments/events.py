"""The events that `tipping` looks for, and the markets that decide each in one replicate."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Self

from simulator.common.errors import InputError, error_context, match_name
from simulator.engine.execution import Run, Runner
from simulator.engine.recording import Keep
from simulator.experiments.summary import NO_MAJORITY, final_shares, locks_in, winners_in
from simulator.experiments.verdicts import UNBIASED, contenders, started_on
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.parameters import models_in_use
from simulator.scenario.schema import Scenario

LOCK_IN, MAJORITY, WINS = "lock-in", "majority", "wins"
# How a replicate can end, beside LOCK_IN, NO_MAJORITY and a winner's name.
ONE_WINNER = "(one model wins every start)"
ONE_HOLDER = "(fewer than two hold their start)"
CONTROL_TOO = "(concentrated without bias too)"

# Yields the markets that it needs next, by start, and is sent their winners.
Steps = Generator[dict[str, Scenario], dict[str, str], str]


@dataclass(frozen=True)
class Event:
    kind: str
    model: str = ""

    @classmethod
    def parse(cls, text: str, scenario: Scenario, arms: list[str]) -> Self:
        kind, _, model = (part.strip() for part in str(text).partition(":"))
        with error_context(f"--event {text}"):
            kind = match_name(kind, (LOCK_IN, MAJORITY, WINS), "event")
            writers = [name for name in models_in_use(scenario, arms)[0] if name != HUMAN]
            if kind == WINS and not model:
                raise InputError(f"name the model, as in wins:{next(iter(writers), 'MODEL')}.")
            if kind != WINS and model:
                raise InputError(f"only `wins` takes a model. Write {kind}, or wins:{model}.")
            return cls(kind, model and match_name(model, writers, "model on offer to applicants"))

    def __str__(self) -> str:
        return f"{WINS}:{self.model}" if self.model else self.kind

    def starts(self, scenario: Scenario) -> dict[str, Scenario]:
        """The markets that a replicate may play."""
        if self.kind != LOCK_IN:
            return {"": scenario}
        return {model: started_on(scenario, model) for model in contenders(scenario)}

    def happened(self, ending: str) -> bool:
        if self.kind == MAJORITY:
            return ending != NO_MAJORITY
        return ending == (self.model or LOCK_IN)

    def steps(self, trial: "Trial") -> Steps:
        if self.kind == LOCK_IN:
            return (yield from _lock_in(trial.starts, trial.control_is_open))
        return (yield trial.starts)[""]


def _lock_in(starts: dict[str, Scenario], control_is_open: Callable[[], bool]) -> Steps:
    """No market is played once two models have kept their start, or two no longer can."""
    waiting = list(starts)
    winners: list[str] = []
    holders: list[str] = []
    while len(holders) < 2 and len(holders) + len(waiting) >= 2:
        needed = 2 - len(holders)
        now, waiting = waiting[:needed], waiting[needed:]
        ends = yield {model: starts[model] for model in now}
        winners += [ends[model] for model in now]
        holders += [model for model in now if ends[model] == model]
    if len(holders) < 2:
        if len(set(winners)) > 1:
            return ONE_HOLDER
        return NO_MAJORITY if winners[0] == NO_MAJORITY else ONE_WINNER
    if control_is_open():
        return LOCK_IN
    controls = yield {model: load_scenario(starts[model], UNBIASED) for model in holders}
    without_bias = [model for model in holders if controls[model] == model]
    return LOCK_IN if locks_in(holders, without_bias) else CONTROL_TOO


@dataclass(frozen=True)
class Trial:
    """One replicate of an event."""

    starts: dict[str, Scenario]
    arm: str
    replicate: int
    keep: Keep
    control_is_open: Callable[[], bool]  # If so, this replicate's own control is not needed.

    def run(self, market: Scenario, **labels: Any) -> Run:
        return Run(labels, market, self.arm, self.keep, [self.replicate])


def play_trials(runner: Runner, event: Event, trials: list[Trial], message: str) -> list[str]:
    """How each ends. They advance side by side, so that the workers stay busy."""
    steps = [event.steps(trial) for trial in trials]
    wanted = {at: next(step) for at, step in enumerate(steps)}
    endings = {}
    while wanted:
        runs = [
            trials[at].run(market, trial=at, start=start)
            for at, markets in wanted.items()
            for start, market in markets.items()
        ]
        shares = runner.simulate(runs, message, only=["shares"])["shares"]
        finals = final_shares(shares, ["trial", "start"])
        won = winners_in(finals, ["trial", "start"]).droplevel("replicate").to_dict()
        for at, markets in list(wanted.items()):
            try:
                wanted[at] = steps[at].send({s: won.get((at, s), NO_MAJORITY) for s in markets})
            except StopIteration as finished:
                endings[at] = finished.value
                del wanted[at]
    return [endings[at] for at in range(len(trials))]
