"""The runs behind the docs' findings. Finished ones are kept, so a broken build goes on."""

from functools import cache

import simulator
from docs.tools.blocks import DOCS

WORK = DOCS.parent / "outputs" / "findings"
BIASED = ["as-measured", "current-models", "own-style"]
TWELVE = {"rounds": 480, "replicates": 12}  # As in the overview.
EIGHT = {"rounds": 480, "replicates": 8}
REMEDIES = ["majority-vote", "peer-vote", "correction"]
CORRECTIONS = {
    "policies.pool": {"kind": "correction", "source": "pool"},
    "policies.small-audit": {"kind": "correction", "items": 5},
    "policies.late": {"kind": "correction", "start": 240},
    "policies.half": {"kind": "correction", "adoption": 0.5},
}
POOL = {"policies.pool": CORRECTIONS["policies.pool"]}
UNEQUAL = {
    "ahead": {"share": 0.5, "quality": 0.25},
    "behind": {"share": 0.5, "quality": -0.25, "access": 0.2},
}
WORD_OF_MOUTH = {"applicants.public_weight": 0}
THIRTY_YEARS = {"rounds": 360}
FAMILIARITY = "policies.retraining.familiarity=0:1"
ONE = {"kind": "self-promotion", "judges": ["llama-3.3-70b"], "every_arm": False}
VOTE = {"kind": "panel", "judges": ["gpt-4o", "llama-3.3-70b", "deepseek-v3"], "every_arm": True}
LEARNING = [
    *(f"applicants.{key}" for key in ("rule", "intensity", "revision_rate", "public_weight")),
    *(f"employers.{key}" for key in ("rule", "intensity", "revision_rate")),
    *("applicants.job_fit", "evidence.wording", "evidence.cross_model"),
]


def vote(scenario, keys, policy="peer-vote", **options):
    return "compare", scenario, {"policy": policy, "overrides": TWELVE | keys, **options}


def real_market(world):
    options = {"policy": "baseline", "knockouts": False, "overrides": THIRTY_YEARS}
    return "lockin", "mixed-market", options | {"world": world}


def majority_along(scenario, key, keys=None, policy=None):
    options = {"vary": key, "event": "majority", "rules": False, "policy": policy}
    return "tipping", scenario, options | {"overrides": keys}


def promotion(keys):
    return vote("self-promotion", {"policies.one": ONE} | keys, "one")


def corrected(keys, arms=("correction",), world=BIASED[1:]):
    """Some arms of `mitigations`, in which these keys put the correction to a test."""
    options = {"policy": ["baseline", *arms], "overrides": EIGHT | keys, "world": world}
    return "run", "mitigations", options


def attribution_needed(world):
    options = {"vary": "employers.attribution=0.3:1", "event": "majority", "rules": False}
    return "tipping", "mitigations", options | {"policy": "correction", "world": world}


def by_size(world, strengths):
    options = {"vary": f"evidence.strength={strengths}", "policy": REMEDIES, "world": world}
    return "sweep", "mitigations", options | {"overrides": EIGHT}


RUNS = {
    "overview": ("compare", "overview", {}),
    "validate": ("validate", None, {}),
    "size-current-models": by_size("current-models", "0,0.1,0.25,0.5,0.75,1,1.5"),
    "size-own-style": by_size("own-style", "0,0.13,0.3,0.45,0.6,0.8,1.1"),
    "tipping": ("tipping", "lock-in", {}),
    "retraining": majority_along("learning-judges", FAMILIARITY, policy="peer-vote"),
    "retraining-hires": majority_along(
        "learning-judges", FAMILIARITY, {"policies.retraining.on": "hires"}, "baseline"
    ),
    "retraining-frozen": majority_along(
        "learning-judges", FAMILIARITY, {"policies.retraining.frozen": ["deepseek-v3"]}, "peer-vote"
    ),
    "retrained": vote("learning-judges", {}),
    "retrained-balanced": vote("learning-judges", {"policies.retraining.on": "balanced"}),
    "promotion": promotion({}),
    "promotion-others": promotion(
        {"policies.others": {"kind": "self-promotion", "judges": ["gpt-4o", "deepseek-v3"]}}
    ),
    "promotion-vote": promotion({"policies.vote": VOTE}),
    "promotion-quality": promotion({"employers.rule": "hire-quality"}),
    "behaviours": (
        "compare",
        "lock-in",
        {"policy": "peer-vote", "behaviours": "plausible", "world": BIASED[::2], "replicates": 80},
    ),
    "current-tenth": vote("current-models", {"evidence.strength": 0.1}, "baseline"),
    "whole-resume": vote("whole-resume", {}, "baseline"),
    "word-of-mouth": vote("lock-in", WORD_OF_MOUTH, "baseline", world=BIASED[1:]),
    "mitigations": vote("mitigations", EIGHT, None, world=BIASED[1:]),
    "corrections": corrected(CORRECTIONS, [key.split(".")[1] for key in CORRECTIONS]),
    "poor-attribution": corrected({"employers.attribution": 0.7}),
    "new-versions": corrected({"policies.versions": {"kind": "releases"}}),
    "polish": corrected({"models.gpt-4o.polish": 0.3}, world="no-bias"),
    "unequal": corrected(POOL | {"groups": UNEQUAL}, ["correction", "pool"], "no-bias"),
    **{f"attribution-{world}": attribution_needed(world) for world in BIASED[1:]},
    **{f"panels-{world}": ("panels", "lock-in", {"world": world}) for world in BIASED},
    "panels": ("panels", "lock-in", {"world": BIASED}),
    "adoption": majority_along("lock-in", "policies.peer-vote.adoption"),
    "repeal": vote("lock-in", {"policies.peer-vote.end": 120}),
    "real-own-style": real_market("own-style"),
    "real-as-measured": real_market("as-measured"),
    "detectors": ("compare", "detectors", {"overrides": {"rounds": 120}}),
    "detectors-small-bias": (
        "compare",
        "detectors",
        {"overrides": {"rounds": 120, "evidence.strength": 0.1}},
    ),
    "access": vote("unequal-access", {"rounds": 240}, "baseline", world=BIASED),
    "sensitivity": (
        "sensitivity",
        "lock-in",
        {"samples": 60, "vary": LEARNING, "overrides": {"rounds": 120}},
    ),
}


@cache
def results(name):
    command, scenario, options = RUNS[name]
    print(f"{name}: hiresim {command} {scenario or ''}", flush=True)
    arguments = [scenario] if scenario else []
    return getattr(simulator, command)(
        *arguments, **options, out=WORK / name, resume=True, report=False
    )
