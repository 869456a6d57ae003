"""The settings that a scenario offers, and the scenario that their values describe."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from simulator.common.errors import InputError
from simulator.explorer import limits
from simulator.policies.releases import Releases
from simulator.reporting.wording import capitalised
from simulator.scenario.loading import load_scenario
from simulator.scenario.model_names import known_names
from simulator.scenario.registry import EMPLOYER_RULES, first_line
from simulator.scenario.schema import BASELINE, Scenario

OWN_PANEL, TOGETHER, VENDOR, RELEASES = "my-panel", "together", "vendor", "releases"
JUDGES, POLICIES, TIMING = "The judges' bias", "Policies", "When and where policies apply"
PANEL, SWITCHING, MARKET = "A panel of your own", "Switching models", "Vendors and releases"
SIZE = "Size of the run"
OTHER_TEXT, STRENGTH = "Liking for other models' text", "Strength of the bias"
CHANGED_BIAS = "(The judges' bias has been changed.)"
KEYS = {  # The settings that are simply one key of the scenario.
    "other-text": "evidence.cross_model",
    "strength": "evidence.strength",
    "applicants-switch": "applicants.revision_rate",
    "employers-switch": "employers.revision_rate",
    "employers-rule": "employers.rule",
    "applicants": "applicants.count",
    "employers": "employers.count",
    "rounds": "rounds",
    "long-run": "long_run",
    "replicates": "replicates",
    "seed": "seed",
}
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Setting:
    """The type of its default decides its kind: a switch, a number, a choice or a list."""

    name: str  # In the address.
    label: str
    meaning: str
    default: Any
    group: str = ""
    ends: tuple[float, float] = (0, 1)
    options: Mapping[str, str] = field(default_factory=dict)  # Values, and how they are shown.

    def parse(self, texts: list[str]) -> Any:
        """Its value, from an address."""
        text = texts[-1]
        if isinstance(self.default, list):
            if all(each in self.options for each in texts if each):
                return list(dict.fromkeys(filter(None, texts)))
        elif isinstance(self.default, str):
            if text in self.options:
                return text
        elif isinstance(self.default, bool):
            if text in ("yes", "no"):
                return text == "yes"
        else:
            with suppress(ValueError):
                if self.ends[0] <= (number := type(self.default)(text)) <= self.ends[1]:
                    return number
        raise InputError(
            f"The address gives '{', '.join(texts)[:60]}' for “{self.label}”, which is not "
            "possible here, so the usual value is used."
        )

    def texts(self, value: Any) -> list[str]:
        """For the address, which leaves out what has not been changed."""
        if value == self.default:
            return []
        if isinstance(value, bool):
            return ["yes" if value else "no"]
        return (value or [""]) if isinstance(value, list) else [str(value)]


def _number(
    name: str, label: str, meaning: str, default: float, group: str, least: float, most: float
) -> Setting:
    """The range is widened to hold the scenario's own value."""
    ends = type(default)(min(least, default)), type(default)(max(most, default))
    return Setting(name, label, meaning, default, group, ends)


def offered(base: Scenario, values: Values) -> Iterator[Setting]:
    """Some settings depend on earlier ones, so `values` may be filled in along the way."""
    yield from _bias(base)
    yield from _policies(base, values)
    yield from _panel(base, values)
    yield from _market(base, values)
    yield from _switching(base)
    yield from _size(base, values)


def _bias(base: Scenario) -> Iterator[Setting]:
    meaning = (
        "At 0, a judge favours only its own model's text, which is a hypothesis. "
        "At 1, it treats other models' text as was measured."
    )
    yield _number("other-text", OTHER_TEXT, meaning, base.evidence.cross_model, JUDGES, 0, 1)
    meaning = "Multiplies every judge's bias: 1 is as in the evidence, and 0 is no bias."
    yield _number("strength", STRENGTH, meaning, base.evidence.strength, JUDGES, 0, 100)


def _policies(base: Scenario, values: Values) -> Iterator[Setting]:
    if not (arms := base.default_arms()):
        return
    meaning = "Each is compared with the baseline, on the same random numbers."
    if base.arms:
        meaning += " A combination is shown beside each of its parts."
    options = dict(zip(arms, arms, strict=True))
    yield Setting("policies", "Policies to compare", meaning, arms, POLICIES, options=options)
    chosen = {n: p for n, p in _chosen(base, values).items() if not p.every_arm}
    if chosen:
        meaning = "Adds a market in which all the chosen policies, and your own panel, apply."
        yield Setting(TOGETHER, "Also try them together", meaning, False, POLICIES)
    for name, policy in chosen.items():
        label, meaning = f"First round of {name}", "The other policies keep their own."
        yield _number(f"start.{name}", label, meaning, policy.start, TIMING, 0, _last(base))
        if not policy.is_shock:
            whom = "applicants" if policy.acts_on == "applicants" else "employers"
            whom = "the market" if policy.acts_on in (None, "both") else whom
            label, meaning = f"Adoption of {name}", f"The share of {whom} that it reaches."
            yield _number(f"adoption.{name}", label, meaning, policy.adoption, TIMING, 0, 1)


def _last(base: Scenario) -> int:
    return max(base.rounds, limits.MOST["rounds"])


def _chosen(base: Scenario, values: Values) -> dict[str, Any]:
    """In the scenario's order, so that the order of clicks changes nothing."""
    wanted = base.policies_in([BASELINE, *values.get("policies", base.default_arms())])
    return {name: policy for name, policy in base.policies.items() if name in wanted}


def _panel(base: Scenario, values: Values) -> Iterator[Setting]:
    judges = {name: name for name in known_names(base.evidence.data, base.models).judges}
    meaning = "Adds a policy under which these judges read every résumé, at every employer."
    yield Setting("panel", "Judges on the panel", meaning, [], PANEL, options=judges)
    if not (panel := values.get("panel")):
        return
    options = {"majority": "a majority vote", "mean": "the mean score"}
    meaning = "A vote compares résumés pair by pair."
    yield Setting("vote", "It decides by", meaning, "majority", PANEL, options=options)
    if values.get("vote", "majority") == "majority" and len(panel) % 2 == 0:
        options = {"mean": "the mean score", "first": "the first judge"}
        meaning = "An even panel can split."
        yield Setting("ties", "A tie goes to", meaning, "mean", PANEL, options=options)
    meaning = "Until then, each employer uses its own judge."
    yield _number("panel-start", "First round of the panel", meaning, 0, PANEL, 0, _last(base))


def _market(base: Scenario, values: Values) -> Iterator[Setting]:
    vendor = "A software vendor chooses one judge for all its customers."
    if not base.segments:
        label = "Share of employers that use one vendor"
        yield _number(VENDOR, label, vendor, 0.0, MARKET, 0, 1)
    for name, segment in base.segments.items():
        meaning = vendor if segment.together else "Each of these employers acts by itself."
        if segment.screener == "human":
            meaning = "At these employers, people read the résumés."
        label = f"Share of employers in {name}"
        yield _number(f"share.{name}", label, meaning, segment.share, MARKET, 0.01, 1)
    own = _releases(base)
    meaning = "At random intervals a new version replaces each model, a little better or worse."
    yield Setting(RELEASES, "Models get new versions", meaning, bool(own), MARKET)
    if values.get(RELEASES, bool(own)):
        policy = base.policies[own] if own else None
        every = float((policy if isinstance(policy, Releases) else Releases())._interval(base))
        meaning = "The mean gap between two versions of one model."
        yield _number("release-gap", "Rounds between versions", meaning, every, MARKET, 1, 2000)


def _releases(base: Scenario) -> str | None:
    shocks = base.policies_of(BASELINE).items()
    return next((name for name, policy in shocks if policy.kind == RELEASES), None)


def _switching(base: Scenario) -> Iterator[Setting]:
    for side, settings in (("applicants", base.applicants), ("employers", base.employers)):
        label, rate = f"How fast {side} switch", settings.revision_rate
        meaning = f"The share of {side} who reconsider their model in each round."
        yield _number(f"{side}-switch", label, meaning, rate, SWITCHING, 0, 1)
    rules = {name: first_line(rule) or name for name, rule in EMPLOYER_RULES.items()}
    label, meaning = "How employers choose a judge", "Nobody has measured which they do."
    yield Setting("employers-rule", label, meaning, base.employers.rule, SWITCHING, options=rules)


def _size(base: Scenario, values: Values) -> Iterator[Setting]:
    meanings = {
        "replicates": "Repeats of the market with other random numbers. More narrow the intervals.",
        "rounds": "In each round, applicants apply, employers hire, and some change their model.",
        "applicants": "Chance matters more in a small market.",
        "employers": "Each screens its own pool of applications.",
    }
    if base.network.data:
        del meanings["applicants"]  # The network fixes their number.
    sizes = limits.sizes(base)
    for name, meaning in meanings.items():
        yield _number(name, capitalised(name), meaning, sizes[name], SIZE, 1, limits.MOST[name])
    if base.seed < 2**53:  # A browser holds no larger whole number.
        yield _number("seed", "Seed", "Fixes every random number.", base.seed, SIZE, 0, 10**9)
    meaning = "Doubles the rounds until the leading shares stop changing, up to 16 times as many."
    # As in a file, rounds that were chosen are obeyed unless the long run is asked for too.
    is_stated = "long_run" in base.model_fields_set
    plays_on = base.long_run and (is_stated or values.get("rounds", base.rounds) == base.rounds)
    yield Setting("long-run", "Play on until it settles", meaning, plays_on, SIZE)


def apply(base: Scenario, changed: Values) -> Scenario:
    """The scenario with only the chosen policies, so that `compare` runs just what is shown."""
    keys = {KEYS[name]: value for name, value in changed.items() if name in KEYS}
    question = base.question
    if question and changed.keys() & {"other-text", "strength"} and CHANGED_BIAS not in question:
        question = f"{question} {CHANGED_BIAS}"  # It may state the hypothesis that was replaced.
    policies, arms = _policy_tables(base, changed)
    tables = {"policies": policies, "arms": arms, "segments": _segments(base, changed)}
    return load_scenario(base, keys | tables | {"question": question})


def _policy_tables(base: Scenario, changed: Values) -> tuple[dict[str, Any], dict[str, Any]]:
    policies = {name: policy.model_dump() for name, policy in _chosen(base, changed).items()}
    for name, keys in policies.items():
        for key in ("start", "adoption"):
            keys[key] = changed.get(f"{key}.{name}", keys[key])
    tried = [name for name, keys in policies.items() if not keys["every_arm"]]
    if panel := changed.get("panel"):
        vote, start = changed.get("vote", "majority"), changed.get("panel-start", 0)
        keys = {"kind": "panel", "judges": panel, "vote": vote, "start": start}
        if vote == "majority" and len(panel) % 2 == 0:
            keys["ties"] = changed.get("ties", "mean")
        tried.append(_free_name(OWN_PANEL, base))
        policies[tried[-1]] = keys
    releases = _releases(base) or _free_name(RELEASES, base)
    if not changed.get(RELEASES, releases in policies):
        policies.pop(releases, None)
    else:
        keys = policies.setdefault(releases, {"kind": RELEASES})
        keys["every"] = changed.get("release-gap", keys.get("every"))
    arms = {n: parts for n, parts in base.arms.items() if n in changed.get("policies", base.arms)}
    if changed.get(TOGETHER) and len(tried) > 1:
        arms[_free_name(TOGETHER, base)] = tried
    return policies, arms


def _free_name(name: str, base: Scenario) -> str:
    """A scenario that was downloaded from here may hold the usual name already."""
    taken = {each.casefold() for each in (*base.policies, *base.arms)}
    names = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(each for each in names if each not in taken)


def _segments(base: Scenario, changed: Values) -> dict[str, Any]:
    if share := changed.get(VENDOR):
        return {VENDOR: {"share": share, "together": True}}
    return {
        name: segment.model_dump(exclude_unset=True)
        | {"share": changed.get(f"share.{name}", segment.share)}
        for name, segment in base.segments.items()
    }
