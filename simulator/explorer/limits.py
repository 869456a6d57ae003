"""How much an address or an upload can ask of the server."""

from collections.abc import Iterator
from dataclasses import replace

from simulator.common.errors import InputError
from simulator.engine.execution import Run
from simulator.experiments import playing as long_run
from simulator.experiments.search import GRID, MOST_ON_GRID
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.tipping import BUDGET, MOST_DOUBLINGS

UPLOAD_MEGABYTES = 20
MOST_UNPACKED_BYTES = 200_000_000  # Of a workbook.
MOST_CELLS = 20_000_000  # Of a Parquet file.
MOST_ENTRIES = 60  # In each of a scenario's tables of models, policies, groups and so on.
MOST = {
    "applicants": 20_000,
    "employers": 1_000,
    "rounds": 2_000,
    "replicates": 200,
    "applications per applicant": 50,
    "neighbours": 100,
    "callbacks or seats per employer": 1_000,
    "résumés that a policy reads per round": 10_000,
}
MOST_SECONDS = 1_800  # By the engine's own rough estimate.
MOST_SEARCH_SECONDS = 2 * MOST_SECONDS  # A search seldom spends half of its budget.
MOST_ROUNDS_IN_ALL = 600_000  # Each is a row in memory.
SMALLER = "Choose fewer replicates, rounds or applicants."


def sizes(scenario: Scenario) -> dict[str, int]:
    employers = [segment.settings for segment in scenario.employer_segments()]
    policies = scenario.policies.values()
    read = [getattr(policy, key, 0) or 0 for policy in policies for key in ("items", "depth")]
    return {
        "applicants": scenario.applicants.count,
        "employers": scenario.employers.count,
        "rounds": scenario.rounds,
        "replicates": scenario.replicates,
        "applications per applicant": scenario.most_applications(),
        "neighbours": scenario.network.neighbours,
        "callbacks or seats per employer": max(max(e.shortlist, e.openings) for e in employers),
        "résumés that a policy reads per round": max(read, default=0),
    }


def check_sizes(scenario: Scenario, own: Scenario | None = None) -> None:
    allowed = sizes(own) if own else MOST
    for what, size in sizes(scenario).items():
        if size > max(MOST[what], allowed[what]):
            raise InputError(
                f"{size:,} {what} are over the explorer's limit of {MOST[what]:,}. Choose fewer."
            )


def check_comparison(scenario: Scenario, own: Scenario | None = None) -> None:
    """`own` is a scenario that the server was started with, which may be of any size."""
    played = long_run.with_rounds(scenario, scenario.most_rounds())
    limits = [MOST_SECONDS, MOST_ROUNDS_IN_ALL]
    allowed = map(max, limits, _work(own)) if own else limits
    if any(work > most for work, most in zip(_work(played), allowed, strict=True)):
        what = "Playing on until it settles could be" if scenario.long_run else "This is"
        raise InputError(f"{what} too large a run for the explorer. {SMALLER}")


def check_search(scenario: Scenario) -> None:
    # A search may try two keys, and a replicate plays about three markets.
    markets = 2 * 3 * (GRID * MOST_ON_GRID + BUDGET * scenario.replicates)
    longest = long_run.with_rounds(scenario, scenario.most_rounds(MOST_DOUBLINGS))
    if markets * next(_seconds(longest, [BASELINE])) > MOST_SEARCH_SECONDS:
        raise InputError(f"This is too large a search for the explorer. {SMALLER}")


def _work(scenario: Scenario) -> tuple[float, float]:
    arms = [BASELINE, *scenario.default_arms()]
    markets = scenario.replicates * max(1, len(scenario.worlds))
    return markets * sum(_seconds(scenario, arms)), markets * len(arms) * scenario.rounds


def _seconds(scenario: Scenario, arms: list[str]) -> Iterator[float]:
    """For one replicate of each arm, were every applicant to send the most applications."""
    most = scenario.applicants.model_copy(update={"applications": scenario.most_applications()})
    (job,) = Run({}, scenario.model_copy(update={"applicants": most}), BASELINE, "all", [0]).jobs()
    return (replace(job, arm=arm).seconds() for arm in arms)
