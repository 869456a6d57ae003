"""The runs behind the docs' findings. Finished ones are kept, so a broken build goes on."""

from functools import cache

import simulator
from docs.tools.blocks import DOCS

WORK = DOCS.parent / "outputs" / "findings"
BIASED = ["as-measured", "current-models", "own-style"]
TWELVE = {"rounds": 480, "replicates": 12}  # As in the overview.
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


RUNS = {
    "overview": ("compare", "overview", {}),
    "validate": ("validate", None, {}),
    "tipping": ("tipping", "lock-in", {"policy": "baseline"}),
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
        "overview",
        {"policy": "peer-vote", "behaviours": "plausible", "world": BIASED, "replicates": 80},
    ),
    "current-third": vote("current-models", {"evidence.strength": 1 / 3}),
    "current-tenth": vote("current-models", {"evidence.strength": 0.1}),
    "whole-resume": vote("whole-resume", {}, "baseline"),
    "word-of-mouth": vote("lock-in", WORD_OF_MOUTH, "baseline", world=BIASED[1:]),
    "mitigations": vote("mitigations", {"replicates": 8}, None, world=BIASED[1:]),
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
    "decide": ("decide", "mitigations", {}),
}


@cache
def results(name):
    command, scenario, options = RUNS[name]
    print(f"{name}: hiresim {command} {scenario or ''}", flush=True)
    arguments = [scenario] if scenario else []
    return getattr(simulator, command)(
        *arguments, **options, out=WORK / name, resume=True, report=False
    )
