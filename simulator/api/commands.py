"""Each command as a function. All take the keywords of `Options`, and save if given `out`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack

from simulator.api.conduct import Options, conduct, repeated, shared
from simulator.api.results import Results
from simulator.errors import InputError
from simulator.experiments import compare as comparing
from simulator.experiments import lockin as locking
from simulator.experiments import panels as panelling
from simulator.experiments import sensitivity as sampling
from simulator.experiments import sweep as sweeping
from simulator.experiments import validate as validating
from simulator.files.rows import is_table
from simulator.loading import Source, choose_arms
from simulator.scenario.keys import parse_overrides
from simulator.scenario.schema import BASELINE

Arms = str | Iterable[str] | None


def run(scenario: Source, policy: str | None = None, **options: Unpack[Options]) -> Results:
    """Where does this market go? Runs the baseline, or the one arm that `policy` names."""
    settings = shared(options)
    market = settings.scenario(scenario)
    stored = repeated(scenario, "run", "compare", arms=None)["arms"]
    arms = choose_arms(market, [policy])[-1:] if policy else stored or [BASELINE]
    return conduct(comparing.plan("run", market, arms), settings)


def compare(scenario: Source, policy: Arms = None, **options: Unpack[Options]) -> Results:
    """What does each policy change? Runs the baseline and the named arms, by default all."""
    settings = shared(options)
    market = settings.scenario(scenario)
    arms = choose_arms(market, repeated(scenario, "run", "compare", arms=policy)["arms"])
    return conduct(comparing.plan("compare", market, arms), settings)


def validate(**options: Unpack[Options]) -> Results:
    """Does the model reproduce what was published? See `validation.holds`."""
    settings = shared(options)
    market = settings.scenario({"name": "published"}, {"evidence.cross_model": 1})
    return conduct(validating.plan(market), settings)


def lockin(
    scenario: Source,
    policy: Arms = None,
    *,
    knockouts: bool | None = None,
    **options: Unpack[Options],
) -> Results:
    """Lock-in, dominance or neither? `knockouts=False` leaves out the knock-out table."""
    settings = shared(options)
    market = settings.scenario(scenario)
    own = repeated(scenario, "lockin", arms=policy, knockouts=knockouts)
    arms = choose_arms(market, own["arms"])
    return conduct(locking.plan(market, arms, own["knockouts"] is not False), settings)


def panels(scenario: Source, size: int | None = None, **options: Unpack[Options]) -> Results:
    """Which panel of `size` judges, by default three, is best?"""
    settings = shared(options)
    market = settings.scenario(scenario)
    size = repeated(scenario, "panels", size=size)["size"]
    return conduct(panelling.plan(market, 3 if size is None else size), settings)


def sweep(
    scenario: Source,
    vary: sweeping.Vary | None = None,
    policy: Arms = None,
    *,
    verdict: bool | None = None,
    **options: Unpack[Options],
) -> Results:
    """Where does the outcome change? `vary` maps keys to values, or lists `KEY=LOW:HIGH:STEPS`."""
    settings = shared(options)
    market = settings.scenario(scenario)
    own = repeated(scenario, "sweep", vary=vary, arms=policy, verdict=verdict)
    return conduct(
        sweeping.plan(market, own["vary"] or [], own["arms"], bool(own["verdict"])), settings
    )


def sensitivity(
    scenario: Source,
    policy: Arms = None,
    *,
    method: str | None = None,
    samples: int | None = None,
    markets: int | None = None,
    metric: str | None = None,
    vary: Iterable[str] | None = None,
    **options: Unpack[Options],
) -> Results:
    """Which unknown decides it? Each sampled market runs once, unless `replicates` says more."""
    settings = shared(options)
    market = settings.scenario(scenario)
    changed = list(parse_overrides(settings.overrides))
    own = repeated(
        scenario,
        "sensitivity",
        arms=policy,
        method=method,
        samples=samples,
        markets=markets,
        metric=metric,
        vary=[vary] if isinstance(vary, str) else vary and list(vary),
        replicates=market.replicates if settings.replicates or "replicates" in changed else None,
        held=changed or None,
    )
    return conduct(
        sampling.plan(market, **{k: v for k, v in own.items() if v is not None}), settings
    )


def calibrate(
    file: str | Path,
    *,
    reference: str | None = None,
    columns: Mapping[str, str] | None = None,
    winners: Mapping[str, str] | None = None,
    shuffled: bool = False,
    **options: Unpack[Options],
) -> Results:
    """What do my own judges' logs say? `columns` maps roles to headings; `winners` maps values of
    the winner column to a, b, first, second, tie or skip."""
    from simulator.experiments.calibrate import plan  # Scipy's optimisers are slow to import.

    settings = shared(options)
    experiment = plan(Path(file).expanduser(), reference, columns or {}, winners or {}, shuffled)
    return conduct(experiment, settings)


def audit(
    source: Source,
    policy: Arms = None,
    *,
    items: int | None = None,
    reference: str | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> Results:
    """Is this judge biased, and could I tell? Takes a scenario, or a file of scores."""
    from simulator.experiments import audit as auditing

    settings = shared(options)
    if isinstance(source, str | Path) and is_table(path := Path(source).expanduser()):
        if policy or items is not None or settings.overrides:
            raise InputError(
                "--policy, --items and --set are for a scenario, not a log. Drop them."
            )
        seed = 1 if settings.seed is None else settings.seed
        return conduct(auditing.plan_for_log(path, reference, columns or {}, seed), settings)
    market = settings.scenario(source)
    own = repeated(source, "audit", arms=policy, items=items, reference=reference)
    count = auditing.ITEMS if own["items"] is None else own["items"]
    experiment = auditing.plan_for_scenario(
        market, choose_arms(market, own["arms"]), own["reference"], count
    )
    return conduct(experiment, settings)
