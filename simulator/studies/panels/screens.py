"""Every way to screen with some judges, and a quick trial of each on the same scored résumés."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product
from math import ceil
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.experiments.intervals import as_columns, bias_interval, mean_interval
from simulator.experiments.paired_experiments import COIN, MAJORITY, Panel, two_versions
from simulator.market import ranking
from simulator.market.columns import NOBODY, Screening, Version
from simulator.market.scoring import another, read
from simulator.market.streams import Streams
from simulator.market.voting import Ballots, Vote
from simulator.policies.correction import Correction
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.model_names import known_names
from simulator.scenario.registry import VOTING_RULES
from simulator.scenario.schema import Scenario
from simulator.scenario.segments import OTHERS, Segment

APPLICATIONS, FEWEST_POOLS, MOST_MARKETS = 16_000, 20, 50  # In the sample that is scored.
FIRST_REPLICATE = 10**6  # So that no market of the sample is among those played later.
PAIRS = 4000  # In the paired experiment that gives `bias`.
INTERVIEWS = 4  # Each shortlist is interviewed so many times, to smooth the quality of hires.
LOTTERIES = (2, 4, 8)  # Their depths, in shortlists.
CANDIDATES = ("one judge", "panel")  # Every other role is a control.
SAME_AS_MEAN_FOR_TWO = ("majority", "median")


@dataclass(frozen=True)
class Screen:
    judges: tuple[str, ...]
    vote: str = "mean"
    corrected: bool = False
    role: str = "panel"
    lottery: int | None = None  # The depth.

    def labels(self) -> dict[str, Any]:
        return {
            "panel": " + ".join(self.judges),
            "vote": self.vote if len(self.judges) > 1 else "alone",
            "correction": "audit" if self.corrected else "none",
            "role": self.role,
        }

    def policies(self) -> dict[str, dict[str, Any]]:
        """As a scenario states them."""
        panel: dict[str, Any] = {"kind": "panel", "judges": list(self.judges)}
        if len(self.judges) > 1:
            panel["vote"] = self.vote
        if self.vote == "majority" and len(self.judges) % 2 == 0:
            panel["ties"] = "mean"
        correction = {"its-correction": {"kind": "correction"}} if self.corrected else {}
        return {"its-judges": panel} | correction

    def renamed(self, names: dict[str, str]) -> "Screen":
        return replace(self, judges=tuple(names.get(judge, judge) for judge in self.judges))


def all_screens(scenario: Scenario, judges: Sequence[str], size: int, lead: str) -> list[Screen]:
    """The first is the lead judge alone."""
    table = scenario.model_table()
    screens = [Screen((judge,), role="one judge") for judge in dict.fromkeys([lead, *judges])]
    for seats in range(2, size + 1):
        rules = [rule for rule in VOTING_RULES if seats > 2 or rule not in SAME_AS_MEAN_FOR_TWO]
        for panel, rule in product(combinations(judges, seats), rules):
            is_one_family = len(set(table.family[table.indexes(panel)])) == 1
            screens.append(Screen(panel, rule, role="one family" if is_one_family else "panel"))
    screens += [replace(screen, corrected=True) for screen in screens]
    for rule in ("majority", "mean") if size > 1 else ():
        screens.append(Screen((lead,) * size, rule, role="one judge repeated"))
        screens.append(Screen((lead, *[COIN] * (size - 1)), rule, role="coin flips"))
    for depth in (times * scenario.employers.shortlist for times in LOTTERIES):
        screens.append(Screen((lead,), role=f"lottery among {depth}", lottery=depth))
    return screens


def writers_against(market: Scenario, judges: Sequence[str]) -> list[str]:
    """Those on offer, and any of the judges that can write, since applicants could take it up."""
    able = known_names(market.evidence.data, market.models).writers
    members = [judge for judge in judges if judge in able and judge != COIN]
    return list(dict.fromkeys([*market.applicants.writers, *members]))


class Sample:
    """One world's pools, scored once by every judge, as if by every writer.

    A screen meets each pool once for each writer, with the writers dealt in rotation, so that
    every résumé has each writer's lifts once. A correction here has no sampling error.
    """

    def __init__(self, market: Scenario, screens: Sequence[Screen]) -> None:
        from simulator.market.model import HiringMarket  # Mesa is slow to import.

        self.market, self.table, self.settings = market, market.model_table(), market.employers
        # A judge that sits twice reads twice, so it needs a row of scores for each reading.
        self.readers = sorted({reader for screen in screens for reader in self._readers(screen)})
        seats = np.array([judge for judge, _ in self.readers])
        versions = [Version(lifts_of=writer) for writer in range(len(self.table.names))]
        pool_size = market.applicants.count * market.applicants.applications / self.settings.count
        wanted, parts = max(FEWEST_POOLS, ceil(APPLICATIONS / pool_size)), []
        for first in range(0, wanted, self.settings.count)[:MOST_MARKETS]:
            model = HiringMarket(market, market.seed, replicate=FIRST_REPLICATE + first)
            model.step()
            state, sizes = model.state, model.state.applications.pools.sizes
            order = state.streams.order("panels", len(sizes))[: wanted - first]
            pools = state.applications.pools.of(order[sizes[order] > 0])
            plain = Screening.without_policies(self.table, Segment(OTHERS, 1, self.settings))
            scores = read(state, plain, pools, np.tile(seats, (len(pools.sizes), 1)), versions)
            parts.append((scores, state.value(pools.applications), pools.sizes))
        self.scores, self.worth, self.sizes = (
            np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
        )
        self.prices, self.applications = state.prices, len(state.applications.pools.applications)
        self.streams, resumes = Streams(market.seed, FIRST_REPLICATE), np.arange(len(self.worth))
        self.is_wrong = self.streams.uniform("attribution", resumes) >= self.settings.attribution
        self.luck = self.streams.uniform("guess", resumes)
        self.tickets = self.streams.uniform("lottery", resumes)
        noise = self.streams.normal("interview", np.arange(INTERVIEWS * len(resumes)))
        self.ratings = self.worth + self.settings.interview_noise * noise.reshape(INTERVIEWS, -1)
        # The mean scores that a perfect audit would find, as [reader, writer].
        self.means = self.scores.mean(axis=2).T + self.table.polish.astype(np.float32)
        self.pairs = two_versions(self.table, seats.tolist(), self.streams, PAIRS)
        self._dealt = lru_cache(maxsize=1)(self._deal)

    def _readers(self, screen: Screen) -> Iterator[tuple[int, int]]:
        """Each seat's judge, and how many of the earlier seats it has too."""
        for seat, judge in enumerate(screen.judges):
            yield self.table.index(judge), screen.judges[:seat].count(judge)

    def writers(self, screen: Screen) -> tuple[int, ...]:
        return tuple(sorted(self.table.indexes(writers_against(self.market, screen.judges))))

    def _tastes(self, writers: tuple[int, ...]) -> Array:
        """What a correction takes off, as in the market."""
        return np.asarray(self.means - self.means[:, writers].mean(axis=1, keepdims=True))

    def _deal(self, writers: tuple[int, ...]) -> tuple[Array, Array, Array, Array]:
        """The rotations end to end: writers, guesses, scores by reader, and corrected scores."""
        offer, resumes = np.array(writers), np.arange(len(self.worth))
        dealt = offer[(resumes + np.arange(len(offer))[:, None]) % len(offer)]
        guesses = np.where(self.is_wrong, another(offer, dealt, self.luck), dealt).ravel()
        scores = np.ascontiguousarray(self.scores[dealt.ravel(), :, np.tile(resumes, len(offer))].T)
        return dealt.ravel(), guesses, scores, scores - self._tastes(writers)[:, guesses]

    def trial(self, screen: Screen) -> tuple[dict[str, Any], Array]:
        """The screen's figures, and the quality of hires in each pool."""
        table, writers = self.table, self.writers(screen)
        rows = [self.readers.index(reader) for reader in self._readers(screen)]
        judges, vote = table.indexes(screen.judges), Vote(screen.vote, "mean")
        dealt, guesses, plain, corrected = self._dealt(writers)
        starts = np.append(0, np.tile(self.sizes, len(writers)).cumsum())
        scores = (corrected if screen.corrected else plain)[rows]
        seats = np.broadcast_to(judges, (len(starts) - 1, len(judges)))
        ballots = Ballots(vote, scores, starts, seats, guesses, table.family, table.names)
        called = self._shortlists(ballots, screen.lottery)

        by_pool = called.reshape(len(writers), len(self.sizes), -1)
        callbacks = {
            writer: ((dealt[by_pool] == writer) & (by_pool != NOBODY)).sum(axis=(0, 2))
            for writer in writers
            if writer != BY_HAND
        }
        models = sorted(callbacks, key=lambda model: -callbacks[model].sum())
        against = BY_HAND if table.has_human else models[-1]
        cost = self.prices[judges].sum()
        if screen.corrected or ranking.traits_of(ballots).reads_attribution:
            cost += self.settings.attribution_price
        if screen.corrected:
            audits = Correction().price_per_round(self.prices, judges, np.array(writers))
            cost += audits / self.applications
        quality = self._quality(called).reshape(len(writers), -1).mean(axis=0)
        figures = {
            "judge_calls": sum(judge != COIN for judge in screen.judges),
            "writer": table.names[models[0]],
            "against": table.names[against],
            **as_columns("bias", self._bias(screen, rows, (models[0], against), writers)),
            **as_columns("model_penalty", _penalty([callbacks[model] for model in models])),
            **as_columns("hire_quality", mean_interval(quality)),
            **as_columns("cost", [cost] * 3),
        }
        return figures, quality

    def _shortlists(self, ballots: Ballots, lottery: int | None) -> Array:
        best = ranking.best(ballots, lottery or self.settings.shortlist)
        if lottery:
            tickets = np.where(best == NOBODY, np.inf, self.tickets[best % len(self.worth)])
            best = np.take_along_axis(best, tickets.argsort(axis=1), axis=1)
        return best[:, : self.settings.shortlist]

    def _quality(self, called: Array) -> Array:
        """By pool: the mean worth of those who interview best, if no other employer wants them."""
        resumes, is_filled = called % len(self.worth), called != NOBODY
        ratings = np.where(is_filled, self.ratings[:, resumes], -np.inf)
        places = (-ratings).argsort(axis=2)[:, :, : self.settings.openings]
        pools = np.arange(len(called))[:, None]
        is_hire = is_filled[pools, places]
        return np.asarray(self.worth[resumes[pools, places]].mean(axis=(0, 2), where=is_hire))

    def _bias(
        self, screen: Screen, rows: list[int], pair: tuple[int, int], writers: tuple[int, ...]
    ) -> tuple[float, ...]:
        """In the published experiment: two versions of a résumé, and no polish."""
        # Between two versions, the mean rank is a majority vote, which is quicker to find.
        vote = MAJORITY if screen.vote == "borda" else Vote(screen.vote, "mean")
        judges = self.table.indexes(screen.judges)
        panel = Panel(self.table, judges.tolist(), vote, self.settings.attribution)
        scores = self.pairs[rows] + self.table.lift[np.ix_(judges, np.array(pair))][:, None, :]
        tastes = self._tastes(writers)[rows] if screen.corrected else None
        picks = panel.first_picks(scores, pair, writers, self.streams, tastes)
        return tuple(map(float, bias_interval(picks, PAIRS)))


def _penalty(callbacks: list[Array]) -> tuple[float, ...]:
    """From each model's callbacks by pool, the best-treated model first."""
    if len(callbacks) < 2:
        return 0.0, 0.0, 0.0
    best, others = callbacks[0], np.mean(callbacks[1:], axis=0)
    ratio = others.sum() / best.sum()
    # The usual interval for a ratio: that of its residuals, scaled by its denominator.
    ends = np.array(mean_interval((ratio * best - others) / best.mean()))
    return tuple(np.clip(1 - ratio + ends, 0, 1))
