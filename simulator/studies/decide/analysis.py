"""The tables of `decide`: the decision, how well the arm must work, and what to measure next."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from simulator.common.arrays import Array
from simulator.engine.outcome import Tables
from simulator.experiments.designs import Sampler
from simulator.experiments.intervals import means_by, wilson
from simulator.experiments.playing import settledness
from simulator.scenario.keys import key_path
from simulator.scenario.parameters import RULES, Parameter, parameters, quoted, value_at
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.decide.search import (
    LATE_CHANGES,
    Search,
    Trial,
    closest_first,
    near_the_best,
)
from simulator.studies.decide.targets import Target

CELL = ["sample", "arm", "hypothesis"]
SEARCH, FRESH = "search", "fresh"
COMPLIANCE = "compliance"
COMPLIANCE_LEVELS = (0.5, 0.75, 0.9)
LEVELS = 3
PER_JUDGE = ("prompt_ratio", "validity")  # Keys of models that say how well a policy works.
FEWEST_DRAWS = 8
EFFICACY_COLUMNS = [
    *("lever", "value", "worlds", "meets", "low", "high"),
    *("worst_hypothesis", "kept", "kept_low", "kept_high", "holds"),
]
FALSE_ALARMS = 0.05
CHOICES = ("hypothesis", *RULES)  # The other unknowns are numbers.
MEASUREMENT_COLUMNS = [
    *("unknown", "where", "event", "share", "low", "high"),
    *("elsewhere", "elsewhere_low", "elsewhere_high", "p_value"),
]


def make_tables(search: Search, chosen: str, suffices: bool) -> Tables:
    samples = {SEARCH: search.outcomes, FRESH: pd.concat(search.fresh.values())}
    outcomes = pd.concat(samples, names=["sample"]).reset_index("sample").reset_index(drop=True)
    markets = pd.DataFrame(
        {"hypothesis": market.hypothesis, "draw": market.draw, **market.point.values}
        for market in search.markets
    )
    markets.insert(0, "sample", np.where(markets["draw"] < search.standard.draws, SEARCH, FRESH))
    tables = {
        "decision": _decision(search, chosen, suffices),
        "hypotheses": _by_hypothesis(search, outcomes),
        "targets": pd.concat([_by_target(outcomes, t) for t in search.targets], ignore_index=True),
        "measurements": measurement_table(outcomes, markets, chosen),
    }
    if chosen != BASELINE:
        tables["efficacy"] = efficacy_table(search, chosen)
    return tables | {"worlds": markets, "outcomes": outcomes}


def _shares(outcomes: pd.DataFrame, by: list[str], column: str = "meets") -> pd.DataFrame:
    counts = outcomes.groupby(by, sort=False)[column].agg(["sum", "size"])
    meets, low, high = wilson(counts["sum"].to_numpy(), counts["size"].to_numpy())
    return pd.DataFrame({"meets": meets, "low": low, "high": high, "worlds": counts["size"]})


def _costs(outcomes: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    parts = []
    for name, least in (("cost", 0), ("extra_cost", None)):
        means = means_by(outcomes, by, name, least).set_index(by)[["mean", "low", "high"]]
        parts.append(means.set_axis([name, f"{name}_low", f"{name}_high"], axis="columns"))
    return pd.concat(parts, axis="columns")


def _decision(search: Search, chosen: str, suffices: bool) -> pd.DataFrame:
    outcomes = search.balanced
    order = list(dict.fromkeys([chosen, *closest_first(outcomes)]))
    table = _shares(outcomes, ["arm"]).join(_costs(outcomes, ["arm"])).loc[order]
    table["recommended"] = (table.index == chosen) & suffices
    table["closest"] = (table.index == chosen) & (not suffices)
    table["tied"] = table.index.isin([] if suffices else near_the_best(outcomes))
    table["status"] = [_status(search, str(arm), n) for arm, n in table["worlds"].items()]
    each = _shares(search.outcomes, ["arm", "hypothesis"]).reset_index()
    worst = each.sort_values("meets", kind="stable").drop_duplicates("arm").set_index("arm")
    table["worst_hypothesis"] = worst["hypothesis"]
    fresh = _shares(pd.concat(search.fresh.values()), ["arm"])
    for prefix, shares in (("worst", worst), ("fresh", fresh)):
        table[[prefix, f"{prefix}_low", f"{prefix}_high"]] = shares[["meets", "low", "high"]]
    first = ["meets", "low", "high", "cost", "recommended"]
    return table[[*first, *table.columns.drop(first)]].reset_index()


def _status(search: Search, arm: str, markets: int) -> str:
    if markets < search.standard.draws * len(search.samplers):
        return "dropped early"
    if arm not in search.standard.not_failed(search.outcomes):
        return "falls short"
    if arm not in search.fresh:
        return "suffices"
    return "confirmed" if search.standard.not_failed(search.fresh[arm]) else "not confirmed"


def _by_hypothesis(search: Search, outcomes: pd.DataFrame) -> pd.DataFrame:
    trends = outcomes[[*CELL, "rounds", "long_enough", *LATE_CHANGES.values()]]
    trends = trends.rename(columns={column: name for name, column in LATE_CHANGES.items()})
    table = _shares(outcomes, CELL).join(_costs(outcomes, CELL))
    table = table.join(settledness(trends, CELL).set_index(CELL))
    by_hypothesis = search.outcomes.groupby("hypothesis")
    answers = [(SEARCH, search.standard.answer(rows), name) for name, rows in by_hypothesis]
    return table.assign(cheapest=[cell in answers for cell in table.index]).reset_index()


def _by_target(outcomes: pd.DataFrame, target: Target) -> pd.DataFrame:
    values = outcomes.groupby(CELL, sort=False)[str(target)]
    table = _shares(outcomes, CELL, target.met_column).assign(
        median=values.median(),
        best=values.min() if target.is_ceiling else values.max(),
        worst=values.max() if target.is_ceiling else values.min(),
    )
    table.insert(0, "target", str(target))
    return table.reset_index()


@dataclass(frozen=True)
class Setting:
    lever: str
    value: float


def efficacy_table(search: Search, arm: str) -> pd.DataFrame:
    """For each setting: the share of markets that meet every target, and whether the advice holds.

    A market is kept if the arm goes on meeting the targets that it reliably meets under that
    hypothesis. The advice holds if enough are kept under every hypothesis.
    """
    standard, met = search.standard, [target.met_column for target in search.targets]
    before = search.outcomes[search.outcomes["arm"] == arm].set_index(["hypothesis", "draw"])
    misses = (~search.outcomes.set_index(["arm", "hypothesis"])[met]).groupby(level=[0, 1]).sum()
    reliable, without = (misses.loc[name] <= standard.misses_allowed for name in (arm, BASELINE))
    if not (reliable & ~without).any(axis=None) and not reliable.all(axis=None):
        reliable.loc[:, :] = False  # The arm secures no target that the baseline would miss.
    settings = {
        sampler.hypothesis.name: dict(_settings(sampler, arm)) for sampler in search.samplers
    }
    draws = min(standard.draws, max(FEWEST_DRAWS, standard.draws / 2))
    markets = [market for market in search.markets if market.draw < draws]
    rows: dict[Setting, tuple[object, ...]] = {}

    def holds_at(setting: Setting) -> bool:
        trials = [Trial(w, arm, settings[w.hypothesis].get(setting, {})) for w in markets]
        message = f"Trying {arm} with {setting.lever} at {setting.value:g}"
        after = search.judge(trials, message).set_index(["hypothesis", "draw"])
        excused = ~reliable.loc[after.index.get_level_values("hypothesis")].to_numpy()
        held_before = (before.loc[after.index, met] | excused).all(axis=1) & ~excused.all(axis=1)
        kept = (after[met] | excused).all(axis=1)[held_before]
        meets = wilson(after["meets"].sum(), len(after))
        *worst, holds = _worst(kept, standard.required)
        rows[setting] = (*astuple(setting), len(after), *meets, *worst, holds)
        return holds

    in_order = list(dict.fromkeys(each for its in settings.values() for each in its))
    for lever in dict.fromkeys(setting.lever for setting in in_order):
        _try_levels([setting for setting in in_order if setting.lever == lever], holds_at)
    return pd.DataFrame([rows[each] for each in in_order if each in rows], columns=EFFICACY_COLUMNS)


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
    """The hypothesis that keeps the fewest markets, its share, and whether that is enough."""
    if kept.empty:
        return "", np.nan, np.nan, np.nan, False
    counts = kept.groupby("hypothesis", sort=False).agg(["sum", "size", "mean"])
    # One lost market among several is put down to noise.
    is_noise = (counts["sum"] == counts["size"] - 1) & (counts["sum"] > 0)
    is_enough = (counts["mean"] >= required) | is_noise
    name = counts.assign(enough=is_enough).sort_values(["enough", "mean"]).index[0]
    share, low, high = wilson(counts["sum"][name], counts["size"][name])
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


def measurement_table(outcomes: pd.DataFrame, markets: pd.DataFrame, chosen: str) -> pd.DataFrame:
    """For each unknown, the part of its range in which the advice is most surely wrong more often.

    The advice can be wrong in two ways: the chosen arm `fails`, or a `cheaper` one meets every
    target too. P-values are corrected for the number of comparisons of their kind.
    """
    events = _events(outcomes, chosen)
    markets = markets.drop(columns="sample").set_index(["hypothesis", "draw"], drop=False)
    rows = []
    for unknown in markets.columns.drop("draw"):
        for event, flags in events.items():
            values = markets[unknown].reindex(flags.index).dropna()
            happened = flags.reindex(values.index).to_numpy()
            strata = np.zeros(len(values), dtype=int)
            if unknown != "hypothesis":
                strata = values.index.get_level_values("hypothesis").factorize()[0]
            for where, inside in _parts(values.to_numpy(), unknown in CHOICES):
                if inside.any() and not inside.all():
                    here = wilson(happened[inside].sum(), inside.sum())
                    elsewhere = wilson(happened[~inside].sum(), (~inside).sum())
                    p_value = _mantel_haenszel(inside, happened, strata)
                    rows.append((unknown, where, event, *here, *elsewhere, p_value))
    table = pd.DataFrame(rows, columns=MEASUREMENT_COLUMNS).sort_values("p_value", kind="stable")
    kind = table["unknown"].where(table["unknown"].isin(CHOICES), "numbers")
    table["p_value"] = (table["p_value"] * kind.map(kind.value_counts())).clip(upper=1)
    table["clear"] = table["p_value"] < FALSE_ALARMS
    best = table.drop_duplicates("unknown")
    return best.sort_values("clear", ascending=False, kind="stable", ignore_index=True)


def _events(outcomes: pd.DataFrame, chosen: str) -> dict[str, "pd.Series[bool]"]:
    indexed = outcomes.set_index(["hypothesis", "draw"])
    events = {"fails": ~indexed.loc[indexed["arm"] == chosen, "meets"]}
    if chosen != BASELINE:
        searched = indexed[indexed["sample"] == "search"]
        arms = searched.groupby("arm")["extra_cost"].agg(["mean", "size"])
        is_cheaper = (arms["mean"] < arms["mean"][chosen]) | (arms.index == BASELINE)
        rivals = arms.index[is_cheaper & (arms["size"] == arms["size"][chosen])]
        meets = searched.loc[searched["arm"].isin(rivals), "meets"]
        events["cheaper"] = meets.groupby(["hypothesis", "draw"]).any()
    return events


def _parts(values: Array, is_choice: bool) -> Iterator[tuple[str, Array]]:
    if is_choice:
        yield from ((str(choice), values == choice) for choice in dict.fromkeys(values))
    elif len(values):
        middle = np.median(values)
        yield f"above {middle:.3g}", values > middle
        yield f"at most {middle:.3g}", values <= middle


def _mantel_haenszel(inside: Array, happened: Array, strata: Array) -> float:
    """The one-sided p-value for an event being more common inside, within each stratum."""
    size, events = np.bincount(strata), np.bincount(strata, happened)
    share = np.bincount(strata, inside) / size
    excess = (inside & happened).sum() - share @ events
    variance = np.sum(share * (1 - share) * events * (size - events) / np.maximum(size - 1, 1))
    return float(ndtr((0.5 - excess) / np.sqrt(variance))) if variance else 1.0
