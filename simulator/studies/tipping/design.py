"""`tipping`: a search for each arm, and for other intensities, all advancing side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from math import isfinite

import numpy as np

from simulator.common.errors import InputError
from simulator.engine.execution import Experiment, Runner, check_size
from simulator.engine.outcome import Tables
from simulator.experiments.events import LOCK_IN, Event, play_trials
from simulator.experiments.search import Search
from simulator.experiments.variants import arms_for, value_of
from simulator.scenario.keys import folded
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.cautions import cautions
from simulator.studies.tipping import spans, tables
from simulator.studies.tipping.spans import Span
from simulator.studies.tipping.subjects import INTENSITIES, Subject

BUDGET = 5  # Times the scenario's replicates: the most to spend on one crossing.
MOST_DOUBLINGS = 3  # A long run repeats the whole search, so its cap is lower than usual.


@dataclass
class Study:
    scenario: Scenario
    arms: list[str]
    event: Event
    precision: float | None  # In units of the first span's key.
    spans: list[Span]  # Tried in turn, until the baseline tips along one.
    intensities: list[dict[str, float]] = field(default_factory=list)

    def subject(self, scenario: Scenario, span: Span, arm: str, detailed: bool = True) -> Subject:
        precision = span.usual_precision()
        if self.precision:
            precision *= self.precision / self.spans[0].usual_precision()
        budget, first = BUDGET * scenario.replicates, min(3, scenario.replicates)
        if not detailed:
            precision, budget, first = 1.5 * precision, budget // 3, min(2, first)
        search = Search(span.low, span.high, precision, budget, first, span.whole)
        return Subject(scenario, span, arm, self.event, search)

    def make_tables(self, runner: Runner) -> Tables:
        scenario, cap = self.scenario, self.scenario.most_rounds(MOST_DOUBLINGS)
        earlier: list[Subject] = []
        while True:
            searched = self._search_arms(runner, scenario)
            for subject in searched:
                subject.assess(runner, earlier)
            earlier += searched
            if scenario.rounds == cap or all(s.settled for s in searched):
                break
            scenario = load_scenario(scenario, {"rounds": 2 * scenario.rounds})
        span = searched[-1].span
        others = [
            self.subject(load_scenario(scenario, change), span, BASELINE, detailed=False)
            for change in self.intensities
        ]
        run_searches(runner, others, "Other intensities")
        found = tables.of_searches(searched, others) | {"edges": tables.edges(self.scenario)}
        return found | {"horizons": tables.thresholds(earlier)} if scenario.long_run else found

    def _search_arms(self, runner: Runner, scenario: Scenario) -> list[Subject]:
        """The baseline along each span that fails to tip it, and then every arm along the last."""
        searched = []
        message = f"Searching at round {scenario.rounds:,}" if scenario.long_run else "Searching"
        for span in self.spans:
            baseline, *others = (self.subject(scenario, span, arm) for arm in self.arms)
            searched.append(baseline)
            if span != self.spans[-1]:
                run_searches(runner, [baseline], f"{message} along {span.key}")
                if not any(crossing.rises for crossing in baseline.search.crossings()):
                    continue
            run_searches(runner, [baseline, *others], message)
            return searched + others
        raise AssertionError("The last span always ends the loop.")


def run_searches(runner: Runner, subjects: list[Subject], message: str) -> None:
    for subject in subjects:
        subject.check_key_acts(runner)
    for step in count(1):
        wanted = [(each, each.search.next_values()) for each in subjects]
        subjects = [each for each, values in wanted if values]
        if not subjects:
            return
        trials = [trial for each, values in wanted for trial in each.trials(values)]
        endings = iter(play_trials(runner, subjects[0].event, trials, f"{message}, step {step}"))
        for each, values in wanted:
            for value in values:
                each.record(value, next(endings))


def other_intensities(scenario: Scenario) -> list[dict[str, float]]:
    """Each intensity at both ends of its plausible range, alone and with the other."""
    own = {key: value_of(scenario, key) for key in INTENSITIES}
    rates = scenario.applicants.revision_rate, scenario.employers.revision_rate
    ranges = {
        key: ends
        for key, rate in zip(INTENSITIES, rates, strict=True)
        if rate and (ends := spans.plausible_range(scenario, key))
    }
    changes = [{key: end} for key, ends in ranges.items() for end in ends]
    changes += [{key: ends[at] for key, ends in ranges.items()} for at in (0, 1)]
    settings = [own | change for change in changes]
    return [each for at, each in enumerate(settings) if each not in [own, *settings[:at]]]


def plan(
    scenario: Scenario,
    vary: spans.Vary | None,
    event: str,
    wanted: Iterable[str] | None,
    precision: float | None,
    intensities: bool | None,
) -> Experiment:
    arms = arms_for(scenario, [spans.split_vary(vary)[0]] if vary else [], wanted)
    parsed = Event.parse(event, scenario, arms)
    if vary:
        tried = [spans.parse_span(vary, scenario, arms)]
    else:
        tried = spans.default_spans(scenario, arms, parsed.kind == LOCK_IN)
    if precision is not None and not (isfinite(precision) and precision > 0):
        raise InputError(f"--precision {precision:g}: this must be a number above zero.")
    key = tried[0].key
    if scenario.long_run and folded(key) == ("rounds",):
        raise InputError("--long-run chooses the number of rounds. Drop it, or vary another key.")
    if intensities is None:
        intensities = parsed.kind == LOCK_IN and not np.isnan(spans.edge_per_unit(scenario, key))
    elif intensities and folded(key) in map(folded, INTENSITIES):
        raise InputError("--intensities sets both intensities. Drop it, or vary another key.")
    study = Study(scenario, arms, parsed, precision, tried)
    study.intensities = other_intensities(scenario) if intensities else []
    subjects = [study.subject(scenario, tried[0], arm) for arm in arms]
    if all(subject.ignores_key() for subject in subjects):
        raise InputError(_why_ignored(key, parsed))
    for subject in subjects:
        subject.check()
    check_size(BUDGET * scenario.replicates * len(arms) * len(parsed.starts(scenario)))
    options = {
        "arms": arms,
        "vary": tried[0].text() if vary else None,
        "event": str(parsed),
        "precision": precision,
        "intensities": intensities,
        "long_run": scenario.long_run,
    }
    ends = [tried[0].variant(scenario, end) for end in (tried[0].low, tried[0].high)]
    at_low, at_high = (cautions(variant, arms) for variant in ends)
    notes = [note for note in cautions(scenario, arms) if note in at_low and note in at_high]
    return Experiment("tipping", scenario, options, study.make_tables, notes)


def _why_ignored(key: str, event: Event) -> str:
    if event.kind == LOCK_IN and folded(key)[0] in ("head_start", "applicants", "employers"):
        return (
            f"--vary {key}: the event lock-in sets its own starting shares, so this key cannot "
            "change it. Use --event wins:MODEL or --event majority."
        )
    return f"--vary {key}: this key changes nothing in the markets of these arms. Vary another."
