"""The log odds that an item is true, where true and false ones each come in classes of rate.

    score = weight * (log sum of share * L^temper over the true classes - the same over the false)

L is a class's likelihood. The temper discounts it, since the columns of one exon are not
independent.
"""

from typing import NamedTuple

import numpy as np

from phylocrf.features.base import Arrays
from phylocrf.features.ties import Part
from phylocrf.features.tree_odds import Table

TRUE, FALSE = range(2)  # the second axis of the likelihoods
_SIGN = np.array([1.0, -1.0])


def mixture_tables(
    groups: int, shares: np.ndarray, weight: float, temper: float
) -> dict[str, Table]:
    """Each group of items has its own weights. `shares` is (2, classes)."""
    group, truth, rate_class = np.indices((groups, *shares.shape), sparse=True)
    group_only = np.arange(groups)
    together = np.zeros(groups, int)
    return {
        "weight": Table(
            np.full(groups, weight),
            {"all": Part(weight, (together,)), "each": Part(weight / 2, (group_only,))},
        ),
        "log_temper": Table(
            np.full(groups, np.log(temper)),
            {"all": Part(0.7, (together,)), "each": Part(0.3, (group_only,))},
        ),
        "log_shares": Table(
            np.tile(np.log(shares), (groups, 1, 1)),
            {"all": Part(1.0, (truth, rate_class)), "each": Part(0.5, (group, truth, rate_class))},
        ),
    }


class Mixture(NamedTuple):
    """Some items under the weights of their groups."""

    group: np.ndarray  # (items,)
    logs: np.ndarray  # (items, 2, classes) log L
    weight: np.ndarray  # (items,)
    temper: np.ndarray  # (items, 1, 1)
    shares: np.ndarray  # (groups, 2, classes)
    posterior: np.ndarray  # (items, 2, classes) of the classes, given the truth
    odds: np.ndarray  # (items,)

    @classmethod
    def of(cls, tables: Arrays, group: np.ndarray, logs: np.ndarray) -> Mixture:
        shares = np.exp(tables["log_shares"])
        shares /= shares.sum(axis=2, keepdims=True)
        temper = np.exp(tables["log_temper"])[group, None, None]
        largest = logs.max(axis=2, keepdims=True)
        terms = shares[group] * np.exp(temper * (logs - largest))
        totals = terms.sum(axis=2, keepdims=True)
        odds = (temper * largest + np.log(totals))[:, :, 0] @ _SIGN
        return cls(group, logs, tables["weight"][group], temper, shares, terms / totals, odds)

    @property
    def scores(self) -> np.ndarray:
        return self.weight * self.odds

    def backward(self, by_score: np.ndarray, by_tables: Arrays) -> np.ndarray:
        """Add the gradient by the mixture's tables, and return that by `logs`."""
        by_sum = (by_score * self.weight)[:, None, None] * _SIGN[:, None]
        by_logs = by_sum * self.posterior * self.temper
        np.add.at(by_tables["weight"], self.group, by_score * self.odds)
        np.add.at(by_tables["log_temper"], self.group, (by_logs * self.logs).sum(axis=(1, 2)))
        by_shares = by_sum * (self.posterior - self.shares[self.group])
        np.add.at(by_tables["log_shares"], self.group, by_shares)
        return by_logs
