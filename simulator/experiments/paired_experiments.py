"""The published experiments, outside any market, on the market's own scoring and voting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simulator.common.arrays import Array
from simulator.market import ranking
from simulator.market.arm import build_screening, in_order
from simulator.market.columns import FRESH, Screening
from simulator.market.opening import open_market
from simulator.market.scoring import another, blend, errors_about_people
from simulator.market.streams import Streams
from simulator.market.voting import Ballots, Vote
from simulator.scenario.evidence.lifts import BY_HAND, ModelTable
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import PolicySpec, Scenario
from simulator.scenario.segments import OTHERS, Segment
from simulator.scenario.sides import NetworkSettings

CANDIDATES, SLOTS = 5, 4  # In one run of the shortlist experiment.
COIN = "coin flip"
MAJORITY = Vote("majority")


def with_coin(scenario: Scenario) -> Scenario:
    """Adds a control judge with no validity, no lift, and only fresh error."""
    coin = {
        "price": 0,
        "validity": 0,
        "fresh": 1,
        "lifts": dict.fromkeys([*scenario.model_names(), COIN], 0),
    }
    return load_scenario(scenario, {f"models.{COIN}": coin})


def whole_errors(
    table: ModelTable, seats: Sequence[int], streams: Streams, purpose: str, people: Array
) -> Array:
    """[seat, person]: standard normal errors, correlated between the seats' judges."""
    judges = np.asarray(seats, dtype=np.int64)
    errors = errors_about_people(table, judges, streams.key(purpose), people).astype(float)
    for seat, judge in enumerate(seats):
        # A judge's first reading has the same luck on every panel. A second one has its own.
        reading = f"{purpose}/fresh/{judge}/{list(seats[:seat]).count(judge)}"
        errors[seat] += table.error_parts[judge, FRESH] * streams.normal(reading, people)
    return errors


def candidate_scores(
    table: ModelTable, seats: Sequence[int], streams: Streams, count: int
) -> tuple[Array, Array]:
    """Some candidates' quality, and their unit-variance scores as [seat, candidate]."""
    people = np.arange(count)
    quality = streams.normal("trial/quality", people)
    errors = whole_errors(table, seats, streams, "trial/error", people)
    return quality, blend(table.validity[list(seats), None], quality, errors)


def version_scores(
    table: ModelTable, seats: Sequence[int], streams: Streams, candidates: Array, version: int
) -> Array:
    """[seat, candidate]: the scores of one version of each résumé, before lift and polish."""
    people = np.arange(candidates.shape[1])
    wording = whole_errors(table, seats, streams, f"trial/wording/{version}", people)
    return blend(table.wording, wording, candidates)


def two_versions(table: ModelTable, seats: Sequence[int], streams: Streams, count: int) -> Array:
    """[seat, candidate, version]"""
    _, candidates = candidate_scores(table, seats, streams, count)
    return np.stack([version_scores(table, seats, streams, candidates, n) for n in (0, 1)], axis=2)


def best_by_score(scores: Array, pool: int, places: int, vote: Vote = MAJORITY) -> Array:
    """[pool, place], for pools of equal size and a rule that asks for nothing but the scores."""
    starts = np.append(np.arange(0, scores.shape[1], pool), scores.shape[1])
    judges, guesses = np.zeros((len(starts) - 1, len(scores)), int), np.zeros(starts[-1], int)
    ballots = Ballots(vote, scores, starts, judges, guesses, np.zeros(1, int), (HUMAN,))
    return ranking.best(ballots, places)


def picked_versions(scores: Array, pool: int, places: int) -> Array:
    """Which of its two versions each pick is. `scores` is [seat, candidate, version]."""
    return best_by_score(scores.reshape(len(scores), -1), pool, places) % 2


@dataclass(frozen=True)
class Panel:
    """Some judges and their voting rule, outside any market."""

    table: ModelTable
    seats: Sequence[int]
    vote: Vote = MAJORITY
    attribution: float = 1.0

    def ballots(self, scores: Array, attributed: Array, pool: int) -> Ballots:
        """For pools of equal size."""
        table, starts = self.table, np.append(np.arange(0, len(attributed), pool), len(attributed))
        judges = np.tile(self.seats, (len(starts) - 1, 1))
        return Ballots(self.vote, scores, starts, judges, attributed, table.family, table.names)

    def guesses(self, writers: Array, offer: Sequence[int], streams: Streams) -> Array:
        texts = np.arange(len(writers))
        wrong = another(np.sort(offer), writers, streams.uniform("trial/guess", texts))
        is_right = streams.uniform("trial/attribution", texts) < self.attribution
        return np.where(is_right, writers, wrong)

    def first_picks(
        self,
        scores: Array,
        pair: Sequence[int],
        offer: Sequence[int],
        streams: Streams,
        tastes: Array | None = None,
    ) -> int:
        """How often it picks the first of two versions. `scores` is [seat, candidate, version].

        A correction takes off `tastes`, which are [seat, guessed writer].
        """
        guesses = self.guesses(np.tile(pair, scores.shape[1]), offer, streams)
        scores = scores.reshape(len(scores), -1) - (0 if tastes is None else tastes[:, guesses])
        return int((ranking.best(self.ballots(scores, guesses, 2), 1) % 2 == 0).sum())


def screening_under(scenario: Scenario, arm: str) -> Screening:
    """How an employer that adopts the arm's policies screens in the last round that they share."""
    return screening_with(scenario, scenario.policies_of(arm).values())


def screening_with(scenario: Scenario, specs: Iterable[PolicySpec]) -> Screening:
    few = scenario.applicants.model_copy(update={"count": 1})
    lone = scenario.model_copy(update={"applicants": few, "network": NetworkSettings()})
    state, policies = open_market(lone, Streams(scenario.seed)), in_order(specs)
    ends = [policy.end for policy in policies if policy.end and not policy.every_arm]
    state.streams = state.streams.at(min([scenario.rounds, *ends]) - 1)
    return build_screening(state, Segment(OTHERS, 1, scenario.employers), policies)


def as_screened(table: ModelTable, screening: Screening) -> ModelTable:
    return replace(table, lift=screening.lift_in_effect, validity=screening.validity)


def paired_picks(
    table: ModelTable,
    seats: Sequence[int],
    pairs: Sequence[tuple[int, int]],
    streams: Streams,
    count: int,
    vote: Vote = MAJORITY,
) -> Array:
    """For each pair of writers, how often the panel picks the first one's version of a résumé.

    This measures bias, so deserved polish is left out.
    """
    versions, panel = two_versions(table, seats, streams, count), Panel(table, seats, vote)
    picks = []
    for pair in pairs:
        style = table.lift[np.ix_(seats, pair)]
        picks.append(panel.first_picks(versions + style[:, None, :], pair, pair, streams))
    return np.array(picks)


def shortlist_shares(
    table: ModelTable, judges: Sequence[int], scale: float, streams: Streams, runs: int
) -> Array:
    """For each run, the share of slots that go to the judge's own text, averaged over judges."""
    shares = []
    for judge in judges:
        scores = two_versions(table, [judge], streams, runs * CANDIDATES)
        scores += scale * table.lift[judge, [judge, BY_HAND]]
        shares.append((picked_versions(scores, 2 * CANDIDATES, SLOTS) == 0).mean(axis=1))
    return np.asarray(np.mean(shares, axis=0))


def rejected_everywhere(
    table: ModelTable,
    firms: Sequence[int],
    takes: float,
    streams: Streams,
    count: int,
    job_fit: float = 0,
    noise: float = 0,
) -> Array:
    """Whether each candidate is missing from the top share of every firm's judge.

    `noise` is the SD of what the experimenter adds to each firm's scores.
    """
    _, scores = candidate_scores(table, firms, streams, count)
    pool = 1000  # Candidates in one market.
    rejected = np.ones(count, dtype=bool)
    for firm, (judge, of_person) in enumerate(zip(firms, scores, strict=True)):
        of_pair = candidate_scores(table, [judge], streams.at(firm), count)[1]
        added = noise * streams.at(firm).normal("trial/noise", np.arange(count))
        seen = blend(job_fit**0.5, of_pair, of_person) + added
        rejected[best_by_score(seen, pool, round(takes * pool))] = False
    return rejected
