"""What each class is made of: k-mers of the target."""

from dataclasses import dataclass

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.features.base import Arrays, Sample
from phylocrf.features.tables import ContentTable, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View

LONGEST_KMER = 9


def markov_logs(counts: np.ndarray, strength: float = 20.0) -> np.ndarray:
    """log P(last base | those before) from (..., 4**k) counts.

    Each order is smoothed toward the one below it, as if by `strength` observations.
    """
    grouped = counts.reshape(*counts.shape[:-1], -1, 4)
    prior: np.ndarray = np.full(4, 0.25)
    if grouped.shape[-2] > 1:
        shorter = counts.reshape(*counts.shape[:-1], 4, -1).sum(axis=-2)
        prior = np.tile(np.exp(markov_logs(shorter, strength)), 4).reshape(grouped.shape)
    else:
        strength = 2.0
    smoothed = grouped + strength * prior
    return np.log(smoothed / smoothed.sum(axis=-1, keepdims=True)).reshape(counts.shape)


@dataclass(frozen=True, eq=False)
class Kmers(ContentTable):
    """An interpolated Markov model for each class, and trained corrections at every order."""

    k: int = 6
    counted_k: int = LONGEST_KMER  # the Markov model stops here; longer k-mers are only trained

    name = "kmers"
    is_counted = True

    def __post_init__(self) -> None:
        if not (1 <= self.k <= LONGEST_KMER and self.counted_k >= 1):
            raise InputError(f"k must be between 1 and {LONGEST_KMER}")

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, self.class_count, 4**self.k + 1

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, label, kmer = axes
        return {
            f"order{k}": Part(0.02, (label, unless(kmer == 4**self.k, kmer % 4**k)))
            for k in range(1, self.k + 1)
        }

    def prepare(self, view: View) -> np.ndarray:
        return view.kmers(self.k)[None]

    def count(self, sample: Sample) -> Arrays:
        if not self.is_counted:
            return {}
        counts = np.zeros((self.class_count + 1, self.shape[-1]))
        for kmers, truth in sample.views:
            tally_classes(counts, truth.classes, kmers[0])
        by_suffix = counts[:, :-1].reshape(len(counts), -1, 4 ** min(self.k, self.counted_k))
        logs = np.tile(markov_logs(by_suffix.sum(axis=1)), by_suffix.shape[1])
        odds = (logs[1:] - logs[0]) * self._cell_scales
        return {"counted": np.pad(odds, ((0, 0), (0, 1)))[None]}


def tally_classes(counts: np.ndarray, classes: np.ndarray, codes: np.ndarray) -> None:
    """Add to (classes, codes) counts, leaving out the positions whose class is negative."""
    known = classes >= 0
    np.add.at(counts.reshape(-1), classes[known].astype(int) * counts.shape[1] + codes[known], 1.0)
