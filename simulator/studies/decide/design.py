"""`decide`: checking the question, and planning the search for its answer."""

from collections.abc import Iterable, Sequence
from math import ceil
from pathlib import Path

from simulator.common.errors import InputError, error_context, match_name
from simulator.engine.execution import Experiment, Runner, check_size
from simulator.engine.outcome import Tables
from simulator.experiments.translation import under
from simulator.experiments.worlds import Hypothesis, default_hypotheses
from simulator.market.metrics import METRICS
from simulator.scenario.keys import folded
from simulator.scenario.loading import choose_arms
from simulator.scenario.registry import EMPLOYER_RULES, is_built_in
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.cautions import cautions
from simulator.studies.decide import analysis
from simulator.studies.decide.choice import Standard
from simulator.studies.decide.search import STAGES, Search
from simulator.studies.decide.targets import (
    ABOUT_HUMAN_TEXT,
    DEFAULT_TARGETS,
    Target,
    parse_target,
)
from simulator.studies.decide.worlds import POLISH_RANGE, RULE, Sampler

WORLDS = 48  # In all, by default, but no fewer than FEWEST_DRAWS for a hypothesis.
FEWEST_DRAWS = 16


def plan(
    scenario: Scenario,
    hypotheses: Sequence[Hypothesis] = (),
    inputs: Sequence[Path] = (),
    *,
    arms: Iterable[str] | None = None,
    targets: Sequence[str] = (),
    rules: Sequence[str] = (),
    draws: int | None = None,
    require: float = 0.8,
    pairs: int = 4,
    polish: str | float | Sequence[float] = POLISH_RANGE,
    vary: Sequence[str] = (),
    held: Sequence[str] = (),
    replicates: int = 1,
    changed: Sequence[str] = (),
) -> Experiment:
    """The `held` keys are not drawn. Those `changed` for this run also hold in every hypothesis."""
    fixed = [*changed, *(item.partition("=")[0] for item in vary)]
    hypotheses = hypotheses or default_hypotheses(scenario, held, fixed)
    if draws is None:
        draws = max(FEWEST_DRAWS, STAGES * ceil(WORLDS / len(hypotheses) / STAGES))
    if draws < 2 or pairs < 0 or draws % 1 or pairs % 1:
        raise InputError("--draws must be a whole number of 2 or more, and --pairs of 0 or more.")
    draws, pairs = int(draws), int(pairs)
    if not 0 < require <= 1:
        raise InputError(f"--require {require:g}: give a share above 0 and up to 1, such as 0.8.")
    arms, rules = _candidates(scenario, arms), _rules(scenario, rules, held)
    check_size((len(arms) + pairs) * len(hypotheses) * draws * replicates)
    markets, replaced = zip(*(under(each, scenario, fixed) for each in hypotheses), strict=True)
    goals, shares = _targets(targets, markets), _polish_range(polish)
    samplers = [
        Sampler(hypothesis, market, arms, rules, vary, held, shares, replicates)
        for hypothesis, market in zip(hypotheses, markets, strict=True)
    ]
    worlds = [world for sampler in samplers for world in sampler.worlds(0, draws)]
    standard = Standard(scenario, draws, require)

    def make_tables(runner: Runner) -> Tables:
        search = Search(runner, samplers, goals, standard, list(worlds))
        search.race(arms, pairs)
        return analysis.make_tables(search, *search.choose())

    options = {
        "arms": arms,
        "targets": [str(target) for target in goals],
        "hypotheses": [each.model_dump(mode="json", exclude_defaults=True) for each in hypotheses],
        "replaced": {h.name: names for h, names in zip(hypotheses, replaced, strict=True) if names},
        "rules": rules,
        "draws": draws,
        "require": require,
        "pairs": pairs,
        "polish": list(shares),
        "vary": list(vary),
        "held": list(held),
        "replicates": replicates,
        "long_run": scenario.long_run,
    }
    everywhere = set.intersection(*(set(cautions(market, arms)) for market in markets))
    notes = [note for note in cautions(scenario, arms) if note in everywhere]
    return Experiment("decide", scenario, options, make_tables, notes, inputs=inputs)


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
    if wanted:
        with error_context("--rule"):
            rates = [each.settings.revision_rate for each in scenario.employer_segments()]
            if not any(rates) and list(wanted) != [own]:
                raise InputError("employers never switch here. Raise employers.revision_rate.")
            return list(dict.fromkeys(match_name(rule, EMPLOYER_RULES, "rule") for rule in wanted))
    if folded(RULE) in map(folded, held) or not scenario.employers.revision_rate:
        return [own]
    built_in = [name for name, rule in EMPLOYER_RULES.items() if is_built_in(rule)]
    return list(dict.fromkeys([own, *built_in]))


def _targets(texts: Sequence[str], markets: Sequence[Scenario]) -> list[Target]:
    scenario, has_human = markets[0], all(market.evidence.data.human for market in markets)
    if not texts:
        return list(map(parse_target, DEFAULT_TARGETS))
    is_closed = all(is_built_in(type(policy)) for policy in scenario.policies.values())
    targets = list(dict.fromkeys(parse_target(t, METRICS if is_closed else None) for t in texts))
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
