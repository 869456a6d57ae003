"""Voting rules: how a panel's scores become one merit for each résumé.

The highest merits are called back, and equal merits go by the mean score.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError, suggest
from simulator.scenario.registry import REGISTER_IT, VOTING_RULES, register

Ties = Literal["mean", "first"] | None


@dataclass(frozen=True)
class Pool:
    """What a rule may know besides the scores. Models are numbered, and 0 is `human`."""

    judges: Array  # By seat.
    attributed: Array  # By résumé: the writer that a classifier takes it for, rightly or not.
    family: Array  # By model: its vendor.
    names: tuple[str, ...]  # By model.


@dataclass
class VotingRule(ABC):
    """How a panel decides. Subclass it, and name it with `register`."""

    __registry__ = VOTING_RULES

    takes_weights: ClassVar[bool] = False

    ties: Ties = None
    weights: tuple[float, ...] | None = None  # By seat.

    @abstractmethod
    def merit(self, scores: Array, pool: Pool) -> Array:
        """A number for each résumé of a pool, from its scores as [seat, résumé].

        A rule that compares no résumés with each other may get several pools at once.
        """

    def merits_if(self, scores: Array, pool: Pool, changes: "Changes") -> Array:
        """[change, résumé]: the pool's merits, had each change alone been made."""
        merits = np.empty((len(changes.resumes), scores.shape[1]))
        for change, resume in enumerate(changes.resumes):
            new_scores, attributed = scores.copy(), pool.attributed.copy()
            new_scores[:, resume] = changes.scores[:, change]
            attributed[resume] = changes.attributed[change]
            merits[change] = self.merit(new_scores, replace(pool, attributed=attributed))
        return merits


class Changes(NamedTuple):
    """Other versions of some résumés of a pool."""

    resumes: Array
    scores: Array  # [seat, change]
    attributed: Array


@register("mean")
class Mean(VotingRule):
    """The mean score decides, with any `weights`."""

    takes_weights = True

    def merit(self, scores: Array, pool: Pool) -> Array:
        return np.asarray(np.average(scores, axis=0, weights=self.weights))


@register("majority")
class Majority(VotingRule):
    """A résumé beats another if most judges score it higher. The most wins decide."""

    def merit(self, scores: Array, pool: Pool) -> Array:
        votes = (scores[:, :, None] > scores[:, None, :]).sum(axis=0)  # [résumé, rival]
        against = votes.T
        decider = scores[0] if self.ties == "first" else scores.mean(axis=0)
        beats = (votes > against) | ((votes == against) & (decider[:, None] > decider))
        return np.asarray(beats.sum(axis=1))


@register("median")
class Median(VotingRule):
    """The middle score decides."""

    def merit(self, scores: Array, pool: Pool) -> Array:
        return np.asarray(np.median(scores, axis=0))


@register("borda")
class Borda(VotingRule):
    """The mean rank in the pool decides. Equal scores share their ranks."""

    def merit(self, scores: Array, pool: Pool) -> Array:
        ranks = np.zeros(scores.shape[1])
        for own, in_order in zip(scores, np.sort(scores), strict=True):
            below, up_to = in_order.searchsorted(own, "left"), in_order.searchsorted(own, "right")
            ranks += (below + 1 + up_to) / 2
        return ranks / len(scores)

    def merits_if(self, scores: Array, pool: Pool, changes: Changes) -> Array:
        """As for any rule, but quicker: a résumé moves only the ranks of those that it passes."""
        old, new = scores[:, changes.resumes, None], changes.scores[:, :, None]
        lead = np.sign(scores[:, None, :] - new).sum(axis=0)  # [change, résumé]
        former_lead = np.sign(scores[:, None, :] - old).sum(axis=0)
        seats, size = scores.shape
        # Twice the sum of a résumé's ranks is a whole number, so equal merits stay equal.
        ranks = np.round(2 * seats * self.merit(scores, pool)) + lead - former_lead
        own = np.arange(len(lead)), changes.resumes
        ranks[own] = seats * (size + 1) - (lead.sum(axis=1) - lead[own])
        return np.asarray(ranks / (2 * seats))


@register("veto")
class Veto(VotingRule):
    """The lowest score decides, so any judge can sink a résumé."""

    def merit(self, scores: Array, pool: Pool) -> Array:
        return np.asarray(scores.min(axis=0))


@register("recusal")
class Recusal(VotingRule):
    """The mean score decides, without the judges from the vendor that a text is attributed to."""

    def merit(self, scores: Array, pool: Pool) -> Array:
        counts = pool.family[pool.judges, None] != pool.family[pool.attributed]
        counts |= ~counts.any(axis=0)  # If every judge would have to stand down, none does.
        return np.asarray((scores * counts).sum(axis=0) / counts.sum(axis=0))


@dataclass(frozen=True)
class Vote:
    """A voting rule, by its registered name, and its settings.

    Args:
        rule: "mean", "majority", "median", "borda", "veto", "recusal", or one of your own.
        ties: What decides a pair that splits a "majority": the "mean" score or the "first" judge.
        weights: One for each seat, for a rule that takes them.
    """

    rule: str = "mean"
    ties: Ties = None
    weights: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.rule not in VOTING_RULES:
            fix = suggest(str(self.rule), VOTING_RULES)
            raise InputError(f"unknown voting rule '{self.rule}'. {fix} {REGISTER_IT}")
        if self.ties not in ("mean", "first", None):
            raise InputError('a Vote\'s ties are "mean" or "first".')
        if self.weights is not None:
            if not VOTING_RULES[self.rule].takes_weights:
                raise InputError(f'the rule "{self.rule}" takes no weights. Use "mean".')
            object.__setattr__(self, "weights", tuple(self.weights))

    def method(self) -> VotingRule:
        method: VotingRule = VOTING_RULES[self.rule](self.ties, self.weights)
        return method


class Ballots(NamedTuple):
    """The scores of many pools. Pool `p` has the positions from `starts[p]` to `starts[p + 1]`."""

    vote: Vote
    scores: Array  # [seat, position]
    starts: Array
    judges: Array  # [pool, seat]
    attributed: Array  # By position.
    family: Array
    names: tuple[str, ...]

    def pool(self, judges: Array, attributed: Array) -> Pool:
        return Pool(judges, attributed, self.family, self.names)
