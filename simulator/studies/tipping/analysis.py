"""The searches of `tipping`: the range to search, one search in one market, and their tables."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, cycle
from math import hypot, isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError, error_context
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.engine.recording import Keep
from simulator.experiments.events import Event, Trial, play_trials
from simulator.experiments.intervals import as_columns, wilson
from simulator.experiments.playing import lengthened, play
from simulator.experiments.search import Search, likely_sides
from simulator.experiments.summary import concentrated_above, final_values
from simulator.experiments.vary import EDGE, Varied, value_of, varied
from simulator.experiments.verdicts import UNBIASED
from simulator.market.metrics import FINAL_ROUNDS, LEADER
from simulator.reporting.key_labels import is_share
from simulator.scenario.keys import folded
from simulator.scenario.lifts import own_text_edge, played_edge
from simulator.scenario.loading import STRENGTH, choose_arms, for_reading, load_scenario
from simulator.scenario.parameters import RULE_COLUMNS, models_in_use, parameters
from simulator.scenario.schema import BASELINE, Scenario

MOST_STRENGTH = 100.0
WIDEST_EDGE = 2.0  # Where a default range ends: four times what the `lock-in` scenario needs.
STEPS = 50  # The default precision is the range over this.
INTENSITIES = ("applicants.intensity", "employers.intensity")
CONTROLS, CONTROL_MARGIN = 6, 3  # Markets, and the SDs by which they must fall short of a majority.
RISES, FALLS, NEVER, ALWAYS, UNCLEAR = "rises", "falls", "never", "always", "unclear"
OWN = "this scenario"
CURVE_POINTS = 101
NO_INTERVAL = (np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Span:
    key: str
    low: float
    high: float
    whole: bool = False

    def variant(self, scenario: Scenario, value: float) -> Scenario:
        with error_context(f"--vary at {self.key}={value:g}"):
            return varied(scenario, {self.key: round(value) if self.whole else value})

    def text(self) -> str:
        return f"{self.key}={self.low!r}:{self.high!r}"

    def usual_precision(self) -> float:
        return (self.high - self.low) / STEPS


def edge_per_unit(scenario: Scenario, key: str) -> float:
    """The own-text edge that one unit of this key gives; NaN unless the two are in proportion."""
    if key == STRENGTH:
        return played_edge(for_reading(scenario, {STRENGTH: 1.0}))
    return 1.0 if key == EDGE else np.nan


def default_spans(scenario: Scenario, arms: list[str], for_lock_in: bool) -> list[Span]:
    """The spans to try in turn, until the baseline tips along one.

    Scaling all lifts cannot turn a negative edge into a positive one, and it magnifies every
    other preference along with a tiny one. Adding to the edge alone does neither.
    """
    unit = edge_per_unit(scenario, STRENGTH)
    if not for_lock_in or isnan(unit):
        return [_strength_span(scenario, arms)]
    adding = Span(EDGE, 0.0, WIDEST_EDGE)
    if unit * MOST_STRENGTH < WIDEST_EDGE:
        return [adding]
    return [_scaled_to(unit, scenario), adding]


def _scaled_to(size: float, scenario: Scenario) -> Span:
    top = max(float(f"{WIDEST_EDGE / size:.2g}"), scenario.evidence.strength)
    return Span(STRENGTH, 0.0, min(top, MOST_STRENGTH))


def _strength_span(scenario: Scenario, arms: list[str]) -> Span:
    """Up to where some judge puts two writers as far apart as the widest edge would."""
    table = for_reading(scenario, {STRENGTH: 1.0}).model_table()
    writers, judges = models_in_use(scenario, arms)
    lifts = table.lift[np.ix_(table.indexes(judges), table.indexes(writers))]
    if not (largest := float(np.ptp(lifts, axis=1).max())):
        raise InputError(
            "no judge favours any writer, so evidence.strength has nothing to scale. Search along "
            "another key, as in --vary edge=0:2."
        )
    return _scaled_to(largest, scenario)


def span_of(vary: Varied, scenario: Scenario, arms: list[str]) -> Span:
    key = next((name for name in (STRENGTH, EDGE) if folded(vary.key) == folded(name)), vary.key)
    if isinstance(value_of(scenario, key), str | bool | list | dict):
        vary.refuse("this key does not take a number. Compare its values with `sweep`.")
    ends = vary.span()
    with error_context(f"--vary {key}"):
        return Span(key, *(ends or _usual_range(key, scenario, arms)), vary.whole)


def _usual_range(key: str, scenario: Scenario, arms: list[str]) -> tuple[float, float]:
    if key == STRENGTH:
        return 0.0, _strength_span(scenario, arms).high
    if key == EDGE:
        return 0.0, WIDEST_EDGE
    if is_share(key) and folded(key)[-1] != "share":  # A group or segment cannot be empty.
        return 0.0, 1.0
    if ends := plausible_range(scenario, key, arms):
        return ends
    raise InputError(f"this key has no usual range. Give one, as in {key}=0:1.")


def plausible_range(
    scenario: Scenario, key: str, arms: Sequence[str] = (BASELINE,)
) -> tuple[float, float] | None:
    for parameter in parameters(scenario, arms):
        if folded(parameter.key) == folded(key) and (ends := parameter.plausible):
            return float(ends[0]), float(ends[1])
    return None


@dataclass
class Subject:
    scenario: Scenario
    span: Span
    arm: str
    event: Event
    search: Search
    keep: Keep
    endings: list[str] = field(default_factory=list)  # By replicate.
    settled: bool | None = None
    is_idle: bool = False  # The key makes no difference to this arm.
    _control_is_open: bool | None = None
    _starts: dict[float, dict[str, Scenario]] = field(default_factory=dict)

    def starts(self, value: float) -> dict[str, Scenario]:
        if value not in self._starts:
            self._starts[value] = self.event.starts(self.span.variant(self.scenario, value))
        return self._starts[value]

    def check(self) -> None:
        """Refuse a range that holds an invalid scenario, before anything is played."""
        for value in self.search.grid():
            choose_arms(next(iter(self.starts(value).values())), [self.arm])

    def trials(self, runner: Runner, values: list[float]) -> list[Trial]:
        is_open = partial(self._has_open_control, runner)
        numbered = enumerate(values, start=len(self.endings))
        return [Trial(self.starts(value), self.arm, n, self.keep, is_open) for n, value in numbered]

    def _has_open_control(self, runner: Runner) -> bool:
        """Whether a few markets show that, with no bias, nobody comes near keeping a head start.

        That is the same all along the key, as long as the key changes only lifts.
        """
        if self._control_is_open is None and self.span.key in (STRENGTH, EDGE):
            starts = self.event.starts(load_scenario(self.scenario, UNBIASED)).values()
            runs = [
                Run({"arm": self.arm}, start, self.arm, self.keep, [n])
                for n, start in zip(range(CONTROLS), cycle(starts))
            ]
            tables = runner.simulate(runs, "Playing it with no bias")
            leaders = final_values(tables, ["arm"])[LEADER]
            highest = leaders.mean() + CONTROL_MARGIN * leaders.std()
            self._control_is_open = highest < concentrated_above(self.scenario)
        return bool(self._control_is_open)

    def record(self, value: float, ending: str) -> None:
        self.endings.append(ending)
        self.search.record(value, self.event.happened(ending))

    def _runs_at_ends(self) -> list[Run]:
        """The same replicate at both ends of the range."""
        return [
            Run({"value": value}, next(iter(self.starts(value).values())), self.arm, "final", [0])
            for value in (self.span.low, self.span.high)
        ]

    def ignores_key(self) -> bool:
        """Whether the key is no part of this arm's markets."""
        low, high = (run.jobs()[0].key for run in self._runs_at_ends())
        return low == high

    def check_key_acts(self, runner: Runner) -> None:
        """If both ends of the range give the same market, any threshold would be noise."""
        whole = self._runs_at_ends()
        brief = [lengthened(run, min(run.scenario.rounds, FINAL_ROUNDS)) for run in whole]
        self.is_idle = _are_alike(runner, brief) and _are_alike(runner, whole)
        if self.is_idle:  # One value will do.
            at, replicates = self.span.low, self.scenario.replicates
            self.search = Search(at, at, self.search.precision, budget=0, first=replicates)

    def assess(self, runner: Runner, earlier: list["Subject"]) -> None:
        """Once the search is over: whether the answer has settled.

        Near a threshold a market can stand still for long, and then tip. So a threshold has
        settled only if a search at half the horizon found it in the same place.
        """
        has_threshold = bool(self.search.crossings())
        played = play(runner, self._deciding_runs(), separately=["start"], most_doublings=0)
        is_still = played.horizons["settled"].iloc[0]
        halves = [s.search for s in earlier if (s.arm, s.span) == (self.arm, self.span)]
        if halves and (has_threshold or halves[-1].crossings()):
            self.settled = self.search.agrees_with(halves[-1])
        elif pd.notna(is_still) and not (is_still and has_threshold):
            self.settled = bool(is_still)

    def _deciding_runs(self) -> list[Run]:
        """Markets already played: those nearest a threshold, or else all."""
        values = np.array(self.search.values)
        replicates = np.arange(len(values))
        if thresholds := [crossing.estimate()[0] for crossing in self.search.crossings()]:
            distances = np.abs(values[:, None] - thresholds).min(axis=1)
            replicates = np.argsort(distances, kind="stable")[: self.scenario.replicates]
        return [
            Run({"arm": self.arm, "start": start}, market, self.arm, self.keep, [replicate])
            for replicate in replicates.tolist()
            for start, market in list(self.starts(self.search.values[replicate]).items())[:2]
        ]


def _are_alike(runner: Runner, ends: list[Run]) -> bool:
    by_value = runner.simulate(ends, "Checking the key")["rounds"].set_index("value")
    low, high = (rows.reset_index(drop=True) for _, rows in by_value.groupby("value"))
    return bool(low.equals(high))


def run_searches(runner: Runner, subjects: list[Subject], message: str) -> None:
    """The searches advance side by side, so that the workers stay busy."""
    for subject in subjects:
        subject.check_key_acts(runner)
    for step in count(1):
        wanted = [(each, values) for each in subjects if (values := each.search.next_values())]
        if not wanted:
            return
        subjects = [each for each, _ in wanted]
        trials = [trial for each, values in wanted for trial in each.trials(runner, values)]
        endings = iter(play_trials(runner, subjects[0].event, trials, f"{message}, step {step}"))
        for each, values in wanted:
            for value in values:
                each.record(value, next(endings))


def thresholds(subjects: list[Subject]) -> pd.DataFrame:
    rows = [row for subject in subjects for row in _threshold_rows(subject)]
    return pd.DataFrame(rows).astype({"settled": "boolean"})


def of_searches(arms: list[Subject], intensities: list[Subject]) -> Tables:
    tables = {
        "threshold": _with_shifts(thresholds(arms)),
        "chances": pd.concat(map(_chances, arms), ignore_index=True),
        "replicates": pd.concat(map(_replicates, arms), ignore_index=True),
    }
    if curves := [curve for subject in arms for curve in _curves(subject)]:
        tables["curves"] = pd.concat(curves, ignore_index=True)
    if intensities:
        own = [subject for subject in arms if subject.arm == BASELINE][-1]
        rows = [
            _intensities(subject.scenario) | row
            for subject in (own, *intensities)
            for row in _threshold_rows(subject)
        ]
        tables["intensities"] = pd.DataFrame(rows).drop(columns=["settled", "key_acts"])
    return tables


def by_rules(subjects: list[Subject]) -> pd.DataFrame:
    """With `usual_ending`: what happens at the higher values, which tells why none may lock in."""
    rows = []
    for subject in subjects:
        rules = subject.scenario.applicants.rule, subject.scenario.employers.rule
        values = np.array(subject.search.values)
        ending = pd.Series(subject.endings)[values >= np.median(values)].mode()[0]
        named = dict(zip(RULE_COLUMNS, rules, strict=True))
        rows += [named | row | {"usual_ending": ending} for row in _threshold_rows(subject)]
    return pd.DataFrame(rows).astype({"settled": "boolean"})


def _intensities(scenario: Scenario) -> dict[str, float]:
    values = scenario.applicants.intensity, scenario.employers.intensity
    return dict(zip(INTENSITIES, values, strict=True))


def _threshold_rows(subject: Subject) -> list[dict[str, Any]]:
    """A row for each crossing, or one without a threshold."""
    search, span = subject.search, subject.span
    found = [
        (crossing.estimate(), RISES if crossing.rises else FALLS, search.is_precise(crossing))
        for crossing in search.crossings()
    ]
    unit = edge_per_unit(subject.scenario, span.key)
    rows = []
    for (middle, low, high), course, precise in found or [(NO_INTERVAL, _level(subject), False)]:
        rows.append(
            {"arm": subject.arm, "key": span.key, "event": str(subject.event)}
            | {"threshold": middle, "low": low, "high": high, "crossing": course}
            | as_columns("edge", [unit * middle, *sorted([unit * low, unit * high])])
            | {"range_low": span.low, "range_high": span.high, "precise": precise}
            | {"happened": sum(search.events), "replicates": len(search.events)}
            | {"rounds": subject.scenario.rounds, "settled": subject.settled}
            | {"key_acts": not subject.is_idle}
        )
    return rows


def _level(subject: Subject) -> str:
    """With no crossing: on which side of half the chance stays, if that is clear."""
    counts = subject.search.counts()
    is_above = likely_sides(counts)[0]
    against = counts.totals - counts.hits if is_above else counts.hits
    _, _, most_against = wilson(against.sum(), counts.totals.sum())
    if (against > counts.totals / 2).any() or most_against > 0.5:
        return UNCLEAR
    return ALWAYS if is_above else NEVER


def _with_shifts(table: pd.DataFrame) -> pd.DataFrame:
    """How far each arm moves the baseline's first crossing in the same direction."""
    firsts = table.dropna(subset="threshold").drop_duplicates(["arm", "key", "crossing"])
    bases = {(row.key, row.crossing): row for row in firsts.itertuples() if row.arm == BASELINE}
    shifts = np.full((len(table), 3), np.nan)
    for row in firsts.itertuples():
        if row.arm != BASELINE and (base := bases.get((row.key, row.crossing))):
            shift = row.threshold - base.threshold
            below = hypot(row.threshold - row.low, base.high - base.threshold)
            above = hypot(row.high - row.threshold, base.threshold - base.low)
            shifts[row.Index] = shift, shift - below, shift + above
    return table.assign(**as_columns("shift", shifts.T))


def _frame(subject: Subject, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"arm": subject.arm, "key": subject.span.key, **columns})


def _chances(subject: Subject) -> pd.DataFrame:
    counts = subject.search.counts()
    chance, low, high = wilson(counts.hits, counts.totals)
    tally = {"happened": counts.hits.astype(int), "replicates": counts.totals}
    return _frame(subject, value=counts.values, **tally, chance=chance, low=low, high=high)


def _replicates(subject: Subject) -> pd.DataFrame:
    search = subject.search
    played = {"value": search.values, "replicate": np.arange(len(search.values))}
    return _frame(subject, **played, happened=search.events, ending=subject.endings)


def _curves(subject: Subject) -> list[pd.DataFrame]:
    curves = []
    for number, crossing in enumerate(subject.search.crossings(), start=1):
        middle, (first, last) = crossing.estimate()[0], crossing.window
        offsets = np.linspace(-1, 1, CURVE_POINTS)
        # Closer together near the threshold, where the curve is steep.
        reach = np.where(offsets < 0, middle - first, last - middle)
        values = middle + offsets * np.abs(offsets) * reach
        chance, low, high = crossing.curve(values)
        curves.append(
            _frame(subject, curve=number, value=values, chance=chance, low=low, high=high)
        )
    return curves


def edges(scenario: Scenario) -> pd.DataFrame:
    """The scenario's own-text edge, and then those measured in real data."""
    text = Path(__file__).with_name("measured_edges.toml").read_text("utf-8")
    edge, low, high = own_text_edge(scenario)
    own = {"label": OWN, "edge": edge, "low": low, "high": high, "source": "The scenario's lifts"}
    columns = ["label", "edge", "low", "high", "least", "most", "source", "about"]
    return pd.DataFrame([own, *tomllib.loads(text)["edges"]], columns=columns)
