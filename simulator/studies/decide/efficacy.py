"""How well the chosen arm has to work: the same worlds again, with one of its levers set."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from simulator.experiments.intervals import wilson
from simulator.experiments.worlds import Sampler
from simulator.scenario.keys import key_path
from simulator.scenario.parameters import Parameter, parameters, quoted, value_at
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.decide.search import Search
from simulator.studies.decide.trials import Trial

COMPLIANCE = "compliance"
COMPLIANCE_LEVELS = (0.5, 0.75, 0.9)
LEVELS = 3
PER_JUDGE = ("prompt_ratio", "validity")  # Keys of models that say how well a policy works.
FEWEST_DRAWS = 8
COLUMNS = [
    *("lever", "value", "worlds", "meets", "low", "high"),
    *("worst_hypothesis", "kept", "kept_low", "kept_high", "holds"),
]


@dataclass(frozen=True)
class Setting:
    lever: str
    value: float


def efficacy_table(search: Search, arm: str) -> pd.DataFrame:
    """For each setting: the share of worlds that meet every target, and whether the advice holds.

    A world is kept if the arm goes on meeting the targets that it reliably meets under that
    hypothesis. The advice holds if enough are kept under every hypothesis.
    """
    standard, met = search.standard, [target.met_column for target in search.targets]
    before = search.outcomes[search.outcomes["arm"] == arm].set_index(["hypothesis", "draw"])
    misses = (~search.outcomes.set_index(["arm", "hypothesis"])[met]).groupby(level=[0, 1]).sum()
    reliable, without = (misses.loc[name] <= standard.misses_allowed for name in (arm, BASELINE))
    if not (reliable & ~without).any(axis=None) and not reliable.all(axis=None):
        reliable &= False  # It secures nothing that would not be so anyway.
    settings = {
        sampler.hypothesis.name: dict(_settings(sampler, arm)) for sampler in search.samplers
    }
    draws = min(standard.draws, max(FEWEST_DRAWS, standard.draws / 2))
    worlds = [world for world in search.worlds if world.draw < draws]
    rows: dict[Setting, tuple[object, ...]] = {}

    def holds_at(setting: Setting) -> bool:
        trials = [Trial(w, arm, settings[w.hypothesis].get(setting, {})) for w in worlds]
        message = f"Trying {arm} with {setting.lever} at {setting.value:g}"
        after = search.judge(trials, message).set_index(["hypothesis", "draw"])
        excused = ~reliable.loc[after.index.get_level_values("hypothesis")].to_numpy()
        held_before = (before.loc[after.index, met] | excused).all(axis=1) & ~excused.all(axis=1)
        kept = (after[met] | excused).all(axis=1)[held_before]
        meets = map(float, wilson(after["meets"].sum(), len(after)))
        rows[setting] = (*astuple(setting), len(after), *meets, *_worst(kept, standard.required))
        return bool(rows[setting][-1])

    in_order = list(dict.fromkeys(each for its in settings.values() for each in its))
    for lever in dict.fromkeys(setting.lever for setting in in_order):
        _try_levels([setting for setting in in_order if setting.lever == lever], holds_at)
    return pd.DataFrame([rows[each] for each in in_order if each in rows], columns=COLUMNS)


def _try_levels(levels: list[Setting], holds_at: Callable[[Setting], bool]) -> None:
    """Play only the levels that the others leave in doubt."""
    levels = sorted(levels, key=lambda setting: setting.value)
    if levels[0].lever == COMPLIANCE:  # More compliance does no harm.
        low, middle, high = levels
        holds_at(low if holds_at(middle) else high)
    elif holds_at(levels[0]) != holds_at(levels[-1]):
        for level in levels[1:-1]:
            holds_at(level)


def _worst(kept: "pd.Series[bool]", required: float) -> tuple[str, float, float, float, bool]:
    """The hypothesis that keeps the fewest worlds, its share, and whether that is enough."""
    if kept.empty:
        return "", np.nan, np.nan, np.nan, False
    counts = kept.groupby("hypothesis", sort=False).agg(["sum", "size", "mean"])
    # One lost world among several is put down to noise.
    is_noise = (counts["sum"] == counts["size"] - 1) & (counts["sum"] > 0)
    is_enough = (counts["mean"] >= required) | is_noise
    name = counts.assign(enough=is_enough).sort_values(["enough", "mean"]).index[0]
    share, low, high = map(float, wilson(counts["sum"][name], counts["size"][name]))
    return str(name), share, low, high, bool(is_enough.all())


def _settings(sampler: Sampler, arm: str) -> Iterator[tuple[Setting, dict[str, float]]]:
    """Each setting, with the keys that it changes."""
    scenario = sampler.market
    policies = {name: p for name, p in scenario.policies_of(arm).items() if not p.every_arm}
    for level in COMPLIANCE_LEVELS:
        changes = {
            f"policies.{quoted(n)}.adoption": level * p.adoption for n, p in policies.items()
        }
        yield Setting(COMPLIANCE, level), changes
    for lever, members in _levers(scenario, arm).items():
        ends = [end for member in members for end in member.plausible or ()]
        span = Parameter(lever, members[0].value, "assumed", "", (min(ends), max(ends)))
        for unit in np.linspace(0, 1, LEVELS):
            value = round(value_at(span, unit), 2)
            yield Setting(lever, value), {member.key: value for member in members}


def _levers(scenario: Scenario, arm: str) -> dict[str, list[Parameter]]:
    """The uncertain keys that the arm adds to the baseline. Its judges' keys move together."""
    shared = {parameter.key for parameter in parameters(scenario, [BASELINE])}
    levers: dict[str, list[Parameter]] = {}
    for parameter in parameters(scenario, [BASELINE, arm]):
        section, *_, last = key_path(parameter.key)
        if parameter.key in shared or not parameter.plausible:
            continue
        if section == "policies":
            levers[parameter.key] = [parameter]
        elif last in PER_JUDGE:
            levers.setdefault(f"models.*.{last}", []).append(parameter)
    return levers
