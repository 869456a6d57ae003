"""`tipping`: a search for each arm, and for other intensities, all advancing side by side."""

from simulator.common.errors import InputError
from simulator.engine.execution import Runner, check_size
from simulator.engine.outcome import Outcome, Tables
from simulator.engine.recording import Keep
from simulator.experiments.cautions import cautions
from simulator.experiments.events import LOCK_IN, Event
from simulator.experiments.playing import for_search
from simulator.experiments.search import Search
from simulator.experiments.vary import Vary, arms_for, parse_vary, value_of
from simulator.reporting.report import Report
from simulator.scenario.checks import check_models_screen
from simulator.scenario.keys import folded
from simulator.scenario.loading import load_scenario
from simulator.scenario.parameters import rule_pairs
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.market import MarketStudy
from simulator.studies.options import option, recorded
from simulator.studies.tipping import analysis, report
from simulator.studies.tipping.analysis import INTENSITIES, Span, Subject, run_searches
from simulator.studies.tipping.view import View

BUDGET = 5  # Times the scenario's replicates: the most to spend on one crossing.
MOST_DOUBLINGS = 3  # A long run repeats the whole search, so its cap is lower than usual.


@register("tipping")
class Tipping(MarketStudy):
    """How much does it take to tip the market?"""

    positional = ("scenario", "vary", "event", "arms")

    vary: Vary = option([], "The key to search along. Default: evidence.strength.", "KEY=LOW:HIGH")
    event: str = option(LOCK_IN, "lock-in, majority or wins:MODEL.", "EVENT")
    precision: float | None = option(
        None, "The margin of the interval to aim for. Default: 1/50 of the range.", "MARGIN", gt=0
    )
    rules: bool = option(
        True, "Repeat the search for each pair of rules that you left open.", flag="--no-rules"
    )
    intensities: bool = option(False, "Repeat the baseline's search with other intensities.")

    may_stop_early: bool | None = recorded(None)  # Stated rounds are played in full.

    _event: Event
    _spans: list[Span]  # Tried in turn, until the baseline tips along one.

    def prepare(self) -> None:
        if self.may_stop_early is None:
            self.may_stop_early = "rounds" not in self.market.model_fields_set
        market = self.market = for_search(self.market)
        check_models_screen(market)
        if len(vary := parse_vary(self.vary, market)) > 1:
            raise InputError("--vary: `tipping` searches along one key. For several, use `sweep`.")
        arms = self.arms = arms_for(market, [each.key for each in vary], self.arms)
        event = self._event = Event.parse(self.event, market, arms)
        own = [analysis.span_of(each, market, arms) for each in vary]
        self._spans = own or analysis.default_spans(market, arms, event.kind == LOCK_IN)
        span = self._spans[0]
        self.event, self.vary = str(event), [each.text() for each in own]

        if market.long_run and folded(span.key) == ("rounds",):
            raise InputError(
                "--long-run chooses the number of rounds. Drop it, or vary another key."
            )
        if self.intensities and folded(span.key) in map(folded, INTENSITIES):
            raise InputError("--intensities sets both intensities. Drop it, or vary another key.")
        subjects = [self._subject(market, span, arm) for arm in arms]
        if all(subject.ignores_key() for subject in subjects):
            raise InputError(_why_ignored(span.key, event))
        for subject in subjects:
            subject.check()
        check_size(BUDGET * market.replicates * len(arms) * len(event.starts(market)))
        low, high = (cautions(span.variant(market, end), arms) for end in (span.low, span.high))
        self.notes += [note for note in cautions(market, arms) if note in low and note in high]

    def _subject(self, scenario: Scenario, span: Span, arm: str, detailed: bool = True) -> Subject:
        precision = span.usual_precision()
        if self.precision:
            precision *= self.precision / self._spans[0].usual_precision()
        budget, first = BUDGET * scenario.replicates, min(2, scenario.replicates)
        if not detailed:
            precision, budget, first = 1.5 * precision, budget // 3, 1
        search = Search(span.low, span.high, precision, budget, first, span.whole)
        is_about_time = scenario.long_run or folded(span.key) == ("rounds",)
        early: Keep = "holder" if self._event.kind == LOCK_IN else "winner"
        keep = early if self.may_stop_early and not is_about_time else "final"
        return Subject(scenario, span, arm, self._event, search, keep)

    def make_tables(self, runner: Runner) -> Tables:
        scenario, cap = self.market, self.market.most_rounds(MOST_DOUBLINGS)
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
        found = analysis.of_searches(searched, []) | {"edges": analysis.edges(self.market)}
        others = [
            self._subject(load_scenario(scenario, change), span, BASELINE, detailed=False)
            for change in (other_intensities(self.market) if self.intensities else ())
        ]
        run_searches(runner, others, "Other intensities")
        if others:
            found |= analysis.of_searches(searched, others)
        own = next((s for s in searched if s.span == span and not s.is_idle), searched[-1])
        pairs = rule_pairs(scenario)[1:] if self.rules and not scenario.behaviours else []
        markets = [load_scenario(scenario, pair) for pair in pairs]
        if others := [self._subject(market, span, own.arm, detailed=False) for market in markets]:
            run_searches(runner, others, "Other rules")
            found["rules"] = analysis.by_rules([own, *others])
        return found | {"horizons": analysis.thresholds(earlier)} if scenario.long_run else found

    def _search_arms(self, runner: Runner, scenario: Scenario) -> list[Subject]:
        """The baseline along each span that fails to tip it, and then every arm along the last."""
        searched = []
        message = f"Searching at round {scenario.rounds:,}" if scenario.long_run else "Searching"
        for span in self._spans:
            baseline, *others = (self._subject(scenario, span, arm) for arm in self.played_arms)
            searched.append(baseline)
            run_searches(runner, [baseline], f"{message} along {span.key}")
            if any(crossing.rises for crossing in baseline.search.crossings()):
                break
        if not scenario.long_run and not baseline.is_idle:
            runner.announce(self._answer(baseline))
        run_searches(runner, others, message)
        return searched + others

    def _answer(self, subject: Subject) -> str:
        tables = analysis.of_searches([subject], []) | {"edges": analysis.edges(self.market)}
        return report.about_arm(View(self._results(tables)), subject.arm)

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def other_intensities(scenario: Scenario) -> list[dict[str, float]]:
    """Each intensity at both ends of its plausible range, alone and with the other."""
    own = {key: value_of(scenario, key) for key in INTENSITIES}
    rates = scenario.applicants.revision_rate, scenario.employers.revision_rate
    ranges = {
        key: ends
        for key, rate in zip(INTENSITIES, rates, strict=True)
        if rate and (ends := analysis.plausible_range(scenario, key))
    }
    changes = [{key: end} for key, ends in ranges.items() for end in ends]
    changes += [{key: ends[at] for key, ends in ranges.items()} for at in (0, 1)]
    settings = [own | change for change in changes]
    return [each for at, each in enumerate(settings) if each not in [own, *settings[:at]]]


def _why_ignored(key: str, event: Event) -> str:
    if event.kind == LOCK_IN and folded(key)[0] in ("head_start", "applicants", "employers"):
        return (
            f"--vary {key}: the event lock-in sets its own starting shares, so this key cannot "
            "change it. Use --event wins:MODEL or --event majority."
        )
    return f"--vary {key}: this key changes nothing in the markets of these arms. Vary another."
