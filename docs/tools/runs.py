"""The runs behind the docs' findings. Finished ones are kept, so a broken build goes on."""

from functools import cache

import simulator
from docs.tools.blocks import DOCS
from simulator.studies.decide.targets import DEFAULT_TARGETS

WORK = DOCS.parent / "outputs" / "findings"
HYPOTHESES = {
    "own-style": ("lock-in", {}),
    "as-measured": ("as-measured", {}),
    "ratio": ("lock-in", {"evidence.shortlist_reading": "ratio"}),
    "whole-resume": ("whole-resume", {}),
    "no-bias": ("no-bias", {}),
}
VERDICT_ONLY = {"policy": "baseline", "knockouts": False}
THIRTY_YEARS = {"rounds": 360}
OWN_STYLE = {"evidence.cross_model": 0}
EARLY = {"rounds": 120}
NO_RELEASES = {"policies.releases.adoption": 0}
NO_VENDORS = {f"segments.{name}-vendor.together": False for name in ("large", "second")}
OPEN_MARKET = [target for target in DEFAULT_TARGETS if "displaced" not in target]
LEARNING = [
    *(f"applicants.{key}" for key in ("intensity", "revision_rate", "public_weight")),
    *(f"employers.{key}" for key in ("intensity", "revision_rate")),
]


def real_market(overrides, policy="baseline"):
    options = {"policy": policy, "knockouts": False, "overrides": overrides}
    return "lockin", "mixed-market", options


def threshold(**options):
    return "tipping", "lock-in", options


RUNS = {
    "validate": ("validate", None, {}),
    "real": real_market(THIRTY_YEARS | OWN_STYLE, ["vendors-vote", "peer-vote"]),
    "real-no-releases": real_market(THIRTY_YEARS | OWN_STYLE | NO_RELEASES),
    "real-no-vendors": real_market(THIRTY_YEARS | OWN_STYLE | NO_VENDORS),
    "real-neither": real_market(THIRTY_YEARS | OWN_STYLE | NO_RELEASES | NO_VENDORS),
    "real-as-measured": real_market(THIRTY_YEARS),
    "detectors": ("compare", "detectors", {}),
    "detectors-small-bias": ("compare", "detectors", {"overrides": {"evidence.strength": 0.1}}),
    "mitigations": ("compare", "mitigations", {}),
    "long-run": ("compare", "lock-in", {"replicates": 10, "overrides": {"rounds": 1920}}),
    **{
        f"verdict-{name}": (
            "lockin",
            scenario,
            VERDICT_ONLY | {"overrides": {"rounds": 480} | keys},
        )
        for name, (scenario, keys) in HYPOTHESES.items()
    },
    **{
        f"market-{name}": ("run", scenario, {"overrides": {"rounds": 480} | keys})
        for name, (scenario, keys) in HYPOTHESES.items()
    },
    "knock-outs": (
        "lockin",
        "lock-in",
        {"policy": "baseline", "repeal": False, "overrides": EARLY},
    ),
    "repeal": (
        "compare",
        "lock-in",
        {"policy": "peer-vote", "overrides": {"rounds": 480, "policies.peer-vote.end": 120}},
    ),
    "mitigations-as-measured": (
        "compare",
        "mitigations",
        {"overrides": EARLY | {"evidence.cross_model": 1}},
    ),
    "late": ("compare", "late-intervention", {"overrides": {"rounds": 480}}),
    "access": ("compare", "unequal-access", {}),
    "adopters": ("compare", "partial-adoption", {}),
    "challenger": ("compare", "challenger", {}),
    "oversight": ("compare", "oversight", {}),
    "redrafting": ("compare", "rewrite-loop", {}),
    "panels": ("panels", "lock-in", {}),
    "sensitivity": (
        "sensitivity",
        "lock-in",
        {
            "samples": 160,
            "vary": [*LEARNING, "evidence.wording", "evidence.cross_model"],
            "overrides": EARLY,
        },
    ),
    "tipping": threshold(),
    "tipping-early": threshold(policy="baseline", intensities=False, overrides=EARLY),
    "head-start": threshold(
        vary="head_start.deepseek-v3", event="wins:deepseek-v3", policy="baseline"
    ),
    "adoption": threshold(vary="policies.peer-vote.adoption", event="majority"),
    "decide": ("decide", "mitigations", {}),
    "decide-open": ("decide", "mitigations", {"target": OPEN_MARKET}),
}


@cache
def results(name):
    command, scenario, options = RUNS[name]
    print(f"{name}: hiresim {command} {scenario or ''}", flush=True)
    arguments = [scenario] if scenario else []
    return getattr(simulator, command)(
        *arguments, **options, out=WORK / name, resume=True, report=False
    )
