"""Splitting a table of lifts into the taste that judges share, and their self-preference."""

from dataclasses import dataclass

import numpy as np

from simulator.common.arrays import Array

# Where the lifts cannot tell a generous judge from a liked writer, this credits the writer.
TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Peers:
    """The judges and the models' texts from which a market's shared taste is read."""

    judges: Array
    writers: Array
    same_vendor: Array  # [judge, writer], over all known models.

    def shared_taste(self, lift: Array) -> Array:
        """By writer: its mean lift with other vendors' judges, net of each one's generosity.

        A plain mean would flatter the writer whose own judge is the harshest, since that judge
        counts for every writer but this one.
        """
        is_rival = ~self.same_vendor[self.judges]
        net = lift[self.judges] - self._generosity(lift)[:, None]
        rivals = is_rival.sum(axis=0)
        taste = (net * is_rival).sum(axis=0) / np.maximum(rivals, 1)
        if len(known := self.writers[rivals[self.writers] > 0]):
            taste[rivals == 0] = taste[known].mean()
        return np.asarray(taste)

    def self_preference(self, lift: Array) -> Array:
        """[judge, writer]: what a judge gives its vendor's text, beyond the shared taste."""
        beyond = lift - self.shared_taste(lift)
        is_rival = ~self.same_vendor[:, self.writers]
        generosity = (beyond[:, self.writers] * is_rival).sum(axis=1)
        generosity /= np.maximum(is_rival.sum(axis=1), 1)
        return np.where(self.same_vendor, beyond - generosity[:, None], 0.0)

    def _generosity(self, lift: Array) -> Array:
        """By judge: least squares for `lift = generosity + taste`, on other vendors' text."""
        cells = np.ix_(self.judges, self.writers)
        is_rival = ~self.same_vendor[cells] * 1.0
        weights = is_rival / np.maximum(is_rival.sum(axis=0), 1)
        above_mean = is_rival * (lift[cells] - (weights * lift[cells]).sum(axis=0))
        equations = np.diag(is_rival.sum(axis=1) + TIE_BREAK) - weights @ is_rival.T
        return np.linalg.solve(equations, above_mean.sum(axis=1))
