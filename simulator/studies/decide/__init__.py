"""`decide`: the cheapest policy that meets some targets, whichever hypothesis is true."""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from simulator.common.errors import InputError, error_context, match_name
from simulator.common.sections import Texts
from simulator.engine.execution import Runner, check_size
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.cautions import cautions
from simulator.experiments.designs import DrawnMarket, Sampler
from simulator.experiments.vary import parse_vary
from simulator.experiments.worlds import (
    default_worlds,
    notes_on,
    stated_strength,
    under,
    with_set_keys,
)
from simulator.market.metrics import known_metrics
from simulator.reporting.report import Report
from simulator.scenario.checks import check_models_screen
from simulator.scenario.keys import folded
from simulator.scenario.loading import STRENGTH, choose_arms
from simulator.scenario.parameters import RULES, rules_for
from simulator.scenario.registry import EMPLOYER_RULES, built_in, is_built_in, register
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.decide import analysis, report
from simulator.studies.decide.search import STAGES, Search, Standard
from simulator.studies.decide.targets import ABOUT_HUMAN_TEXT, DEFAULT_TARGETS, Target, parse_target
from simulator.studies.market import SampleStudy
from simulator.studies.options import option
from simulator.studies.worlds import by_world

MARKETS = 48  # In all, by default, but no fewer than FEWEST_DRAWS for a hypothesis.
FEWEST_DRAWS = 16


@register("decide")
class Decide(SampleStudy):
    """What is the cheapest policy that meets my targets?

    By default: against a market with no bias, a leading model at most 15 points larger, at most
    half a model fewer in effect; a penalty of at most 20% for using another model; and against no
    policy, at most 0.05 less quality of hires.
    """

    positional = ("scenario", "targets")

    targets: Texts = option(
        [],
        "A limit such as 'top_model_share<=0.5', 'hire_quality>=baseline-0.05' (from no policy) "
        "or 'effective_models>=control-0.5' (from no policy and no bias).",
        "TARGET",
        keyword="target",
    )
    rules: Texts = option([], "An employer rule to try. Default: all.", "NAME", keyword="rule")
    draws: int | None = option(None, "Worlds per hypothesis. Default: 16 or more.", "N", ge=2)
    require: float = option(
        0.8, "The share of each hypothesis's worlds to succeed in.", "SHARE", gt=0, le=1
    )
    pairs: int = option(4, "The most pairs of policies to try.", "N", ge=0)
    polish: Any = option(
        "0:0.5", "The share of a model's advantage that is better writing.", "LOW:HIGH"
    )

    _samplers: list[Sampler]
    _goals: list[Target]
    _drawn: list[DrawnMarket]

    def _prepare(self) -> None:
        self.prepare()  # One search spans all the hypotheses, so the study is not split by world.

    def prepare(self) -> None:
        super().prepare()
        scenario, held, vary = self.market, self.held or [], parse_vary(self.vary, self.market)
        check_models_screen(scenario)
        fixed = [*self.overrides, *(each.key for each in vary)]  # These hold in every hypothesis.
        named = self.named_worlds() or [
            with_set_keys(each, self.overrides) for each in default_worlds(scenario, held, fixed)
        ]
        self.note_strength(named)
        if stated_strength(scenario) is not None or folded(STRENGTH) in map(folded, fixed):
            named = [each.model_copy(update={"strength_range": None}) for each in named]
        self.hypotheses = named
        count = len(self.hypotheses)
        usual_draws = max(FEWEST_DRAWS, STAGES * math.ceil(MARKETS / count / STAGES))
        draws = self.draws = self.draws or usual_draws
        arms = self.arms = _candidates(scenario, self.arms)
        self.rules, self.polish = _rules(scenario, self.rules, held), _polish_range(self.polish)
        check_size((len(arms) + self.pairs) * count * draws * self.replicates)

        of_applicants = rules_for(scenario.applicants)  # The scenario's own comes first.
        if "applicants.rule" in held:
            of_applicants = of_applicants[:1]
        self.facts["applicant_rules"] = of_applicants
        pairs = [dict(zip(RULES, pair, strict=True)) for pair in product(of_applicants, self.rules)]
        if scenario.behaviours:  # Each market draws its own rules.
            pairs = [{}]
        markets, replaced = zip(*(under(h, scenario, fixed) for h in named), strict=True)
        self._goals = _targets(self.targets, markets)
        self.targets = list(map(str, self._goals))
        self._samplers = [
            Sampler(hypothesis, market, arms, pairs, vary, held, self.polish, self.replicates)
            for hypothesis, market in zip(self.hypotheses, markets, strict=True)
        ]
        self._drawn = [each for sampler in self._samplers for each in sampler.markets(0, draws)]
        renamed = zip(self.hypotheses, replaced, strict=True)
        self.facts["replaced"] = {hypothesis.name: names for hypothesis, names in renamed if names}
        in_worlds = {each.name: market for each, market in zip(named, markets, strict=True)}
        self.facts["policies"] = {  # A world may have other judges, and the memo must name them.
            world: {name: policy.describe(market) for name, policy in market.policies.items()}
            for world, market in in_worlds.items()
        }
        self.notes += by_world({w: list(notes_on(m, scenario)) for w, m in in_worlds.items()})
        everywhere = set.intersection(*(set(cautions(market, arms)) for market in markets))
        self.notes += [note for note in cautions(scenario, arms) if note in everywhere]

    def make_tables(self, runner: Runner) -> Tables:
        standard = Standard(self.market, len(self._drawn) // len(self._samplers), self.require)
        search = Search(runner, self._samplers, self._goals, standard, list(self._drawn))
        search.race(self.played_arms, self.pairs)
        chosen, suffices = search.choose()
        return analysis.make_tables(search, chosen, suffices)

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def _candidates(scenario: Scenario, wanted: Iterable[str] | None) -> list[str]:
    """The baseline, and the arms that somebody could mandate."""
    candidates = [BASELINE]
    for arm in choose_arms(scenario, wanted)[1:]:
        added = [policy for policy in scenario.policies_of(arm).values() if not policy.every_arm]
        if added and not any(policy.is_shock for policy in added):
            candidates.append(arm)
        elif wanted is not None:
            raise InputError(
                f"--policy {arm}: this happens to a market, and nobody can mandate it. Leave it "
                "out. With every_arm = true it is part of every world."
            )
    return candidates


def _rules(scenario: Scenario, wanted: Sequence[str], held: Sequence[str]) -> list[str]:
    own = scenario.employers.rule
    if wanted and scenario.behaviours and list(wanted) != [own]:
        raise InputError("--rule: fitted behaviours bring their own rules. Drop one of the flags.")
    if wanted:
        with error_context("--rule"):
            rates = [each.settings.revision_rate for each in scenario.employer_segments()]
            if not any(rates) and list(wanted) != [own]:
                raise InputError("employers never switch here. Raise employers.revision_rate.")
            return list(dict.fromkeys(match_name(rule, EMPLOYER_RULES, "rule") for rule in wanted))
    is_held = folded("employers.rule") in map(folded, held)
    if is_held or scenario.behaviours or not scenario.employers.revision_rate:
        return [own]
    return list(dict.fromkeys([own, *built_in(EMPLOYER_RULES)]))


def _targets(texts: Sequence[str], markets: Sequence[Scenario]) -> list[Target]:
    scenario, has_human = markets[0], all(market.evidence.data.human for market in markets)
    if not texts:
        return list(map(parse_target, DEFAULT_TARGETS))
    # A user's own policy may report a metric of any name.
    is_closed = all(is_built_in(type(policy)) for policy in scenario.policies.values())
    metrics = known_metrics() if is_closed else None
    targets = list(dict.fromkeys(parse_target(text, metrics) for text in texts))
    for target in targets:
        with error_context(f"--target {target}"):
            if target.metric in ABOUT_HUMAN_TEXT and not has_human:
                raise InputError(
                    "the evidence of a hypothesis has no text written by people. Leave it out."
                )
            if target.metric == "impact_ratio" and len(scenario.groups) < 2:
                raise InputError("this compares groups. Add two or more under [groups.NAME].")
    return targets


def _polish_range(given: str | float | Sequence[float]) -> tuple[float, float]:
    parts = given.split(":") if isinstance(given, str) else given
    try:
        ends = [float(end) for end in (parts if isinstance(parts, Sequence) else [parts])]
    except ValueError:
        ends = []
    if len(ends) not in (1, 2) or not 0 <= ends[0] <= ends[-1] <= 1:
        raise InputError(f"--polish {given}: give a share from 0 to 1, or a range such as 0:0.5.")
    return ends[0], ends[-1]
