"""Ranking many pools by any voting rule, as they were sent or with one résumé changed."""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.market.columns import NOBODY
from simulator.market.kernels import calls
from simulator.market.kernels.compiling import sped_up_by
from simulator.market.voting import Ballots, Changes, Pool, Vote, VotingRule
from simulator.scenario.registry import VOTING_RULES


class Traits(NamedTuple):
    compares_resumes: bool  # Whether a résumé's merit depends on the others in its pool.
    reads_attribution: bool


def best(ballots: Ballots, count: int) -> Array:
    """[pool, place]: the positions of each pool's best, padded with NOBODY."""
    has_kernel = ballots.vote.rule in calls.COMPILED_RULES
    return (_best_of_usual_rule if has_kernel else _best)(ballots, count)


def places_if(ballots: Ballots, scores: Array, attributed: Array, count: int) -> Array:
    """[version, position]: each résumé's place, from 0, had it alone been that version.

    `scores` and `attributed` have a row for each version. Places from `count` on are not exact.
    """
    has_kernel = ballots.vote.rule in calls.COMPILED_RULES
    return (_places_by_usual_rule if has_kernel else _places_if)(ballots, scores, attributed, count)


@sped_up_by(calls.best)
def _best_of_usual_rule(ballots: Ballots, count: int) -> Array:
    return _best(ballots, count)


@sped_up_by(calls.places_if)
def _places_by_usual_rule(ballots: Ballots, scores: Array, attributed: Array, count: int) -> Array:
    return _places_if(ballots, scores, attributed, count)


def _best(ballots: Ballots, count: int) -> Array:
    sizes = np.diff(ballots.starts)
    pool = np.repeat(np.arange(len(sizes)), sizes)
    places, merit = np.arange(min(count, sizes.max(initial=1))), merits(ballots)
    # Sorting is slow, so only those who reach the last place's merit are sorted.
    padded = np.full((len(sizes), sizes.max(initial=1)), -np.inf)
    padded[np.arange(padded.shape[1]) < sizes[:, None]] = merit
    last = np.partition(padded, -len(places), axis=1)[:, -len(places)]
    near = np.flatnonzero(merit >= last[pool])
    near = near[np.lexsort([-ballots.scores[:, near].mean(axis=0), -merit[near], pool[near]])]
    first, is_filled = pool[near].searchsorted(np.arange(len(sizes))), places < sizes[:, None]
    found = np.full(is_filled.shape, NOBODY)
    found[is_filled] = near[(first[:, None] + places)[is_filled]]
    return found


def merits(ballots: Ballots) -> Array:
    """By position. A rule that looks at one résumé at a time gets each panel's pools at once."""
    rule, found = ballots.vote.method(), np.empty(ballots.scores.shape[1])
    batches: list[Any]
    if traits_of(ballots).compares_resumes:
        panels, batches = ballots.judges, [slice(*ends) for ends in pairwise(ballots.starts)]
    elif (ballots.judges == ballots.judges[0]).all():
        panels, batches = ballots.judges[:1], [slice(None)]
    else:
        panels, panel = np.unique(ballots.judges, axis=0, return_inverse=True)
        panel = np.repeat(panel.ravel(), np.diff(ballots.starts))
        batches = [panel == number for number in range(len(panels))]
    for judges, positions in zip(panels, batches, strict=True):
        pool = ballots.pool(judges, ballots.attributed[positions])
        if len(pool.attributed):
            found[positions] = _merit(rule, ballots.scores[:, positions], pool)
    return found


def _merit(rule: VotingRule, scores: Array, pool: Pool) -> Array:
    merit = np.asarray(rule.merit(scores.copy(), pool), dtype=float)
    name = f"{type(rule).__name__}.merit"
    if merit.shape != scores.shape[1:]:
        raise InputError(f"{name} must return a number for each résumé. Reduce over axis 0.")
    if np.isnan(merit).any():
        raise InputError(f"{name} gave NaN for a pool of {len(merit)}. Return a number for each.")
    return merit


def _places_if(ballots: Ballots, scores: Array, attributed: Array, count: int) -> Array:
    versions = [
        ballots._replace(scores=new_scores, attributed=new_guesses)
        for new_scores, new_guesses in zip(scores, attributed, strict=True)
    ]
    leaders = _best(ballots, 3 * count)  # Any number is right, and more rule out more résumés.
    if traits_of(ballots).compares_resumes:
        places = [_ranked_again(ballots, version, leaders, count) for version in versions]
    else:
        merit, rivals = merits(ballots), leaders[:, : count + 1]  # One may be the résumé itself.
        places = [_among_leaders(ballots, version, rivals, merit) for version in versions]
    return np.array(places).reshape(attributed.shape)


def _among_leaders(ballots: Ballots, version: Ballots, leaders: Array, merit: Array) -> Array:
    """Nobody else's merit changes, so it is enough to count the leaders who stay ahead."""
    rivals = np.repeat(leaders, np.diff(ballots.starts), axis=0)  # [position, rival]
    is_rival = (rivals != NOBODY) & (rivals != np.arange(len(rivals))[:, None])
    theirs = merit[rivals], ballots.scores.mean(axis=0)[rivals]
    is_ahead = _is_ahead(*theirs, merits(version), version.scores.mean(axis=0))
    return np.asarray((is_rival & is_ahead).sum(axis=1))


def _ranked_again(ballots: Ballots, version: Ballots, leaders: Array, count: int) -> Array:
    """Each résumé that has a chance is changed in turn, and its whole pool is ranked again."""
    rule, places = ballots.vote.method(), np.full(ballots.scores.shape[1], count)
    mean, new_mean = ballots.scores.mean(axis=0), version.scores.mean(axis=0)
    only_alike = traits_of(ballots).reads_attribution  # Rivals that are attributed alike.
    for judges, rivals, (start, end) in zip(
        ballots.judges, leaders, pairwise(ballots.starts), strict=True
    ):
        hopeful = np.arange(start, end)
        losses = _sure_losses(ballots, version, hopeful, rivals[: end - start], only_alike)
        hopeful = hopeful[losses < count]
        if len(hopeful):
            changes = Changes(
                hopeful - start, version.scores[:, hopeful], version.attributed[hopeful]
            )
            pool = ballots.pool(judges, ballots.attributed[start:end])
            merit = rule.merits_if(ballots.scores[:, start:end], pool, changes)
            own = np.arange(len(hopeful)), changes.resumes
            is_ahead = _is_ahead(merit, mean[start:end], merit[own], new_mean[hopeful])
            is_ahead[own] = False
            places[hopeful] = is_ahead.sum(axis=1)
    return places


def _sure_losses(
    ballots: Ballots, version: Ballots, positions: Array, rivals: Array, only_alike: bool
) -> Array:
    """How many rivals every judge prefers to each changed résumé. A rule must put those first."""
    loses = (ballots.scores[:, None, rivals] > version.scores[:, positions, None]).all(axis=0)
    if only_alike:
        loses &= ballots.attributed[rivals] == version.attributed[positions, None]
    return np.asarray((loses & (rivals != positions[:, None])).sum(axis=1))


def _is_ahead(merit: Array, mean: Array, my_merit: Array, my_mean: Array) -> Array:
    """[résumé, rival]"""
    my_merit, my_mean = my_merit[:, None], my_mean[:, None]
    return np.asarray((merit > my_merit) | ((merit == my_merit) & (mean > my_mean)))


def traits_of(ballots: Ballots) -> Traits:
    return traits(ballots.vote, ballots.judges, ballots.family, ballots.names)


def traits(vote: Vote, judges: Array, family: Array, names: tuple[str, ...]) -> Traits:
    """With any of these panels, which are the rows of `judges`."""
    panels = {*map(tuple, (judges[:1] if (judges == judges[0]).all() else judges).tolist())}
    rule, vendors = VOTING_RULES[vote.rule], tuple(family.tolist())
    found = [_tried_out(rule, vote, panel, vendors, names) for panel in panels]
    return Traits(*map(any, zip(*found, strict=True)))


@lru_cache(maxsize=4096)
def _tried_out(
    rule: type[VotingRule],
    vote: Vote,
    judges: tuple[int, ...],
    family: tuple[int, ...],
    names: tuple[str, ...],
) -> Traits:
    """The rule is tried on a made-up pool, so that its author need state nothing."""
    generator = np.random.default_rng(0)
    scores, guesses = (
        generator.normal(size=(len(judges), 200)),
        generator.integers(len(names), size=200),
    )

    def merit(scores: Array, attributed: Array) -> Array:
        pool = Pool(np.array(judges), attributed, np.array(family), names)
        return _merit(rule(vote.ties, vote.weights), scores, pool)

    whole, half = merit(scores, guesses), merit(scores[:, :100], guesses[:100])
    return Traits(
        compares_resumes=not np.allclose(whole[:100], half),
        reads_attribution=not np.allclose(whole, merit(scores, guesses[::-1])),
    )
