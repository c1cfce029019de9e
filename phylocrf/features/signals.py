"""The target's sequence round start codons, stop codons and splice sites."""

from dataclasses import dataclass, replace

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data.errors import InputError
from phylocrf.features.base import Arrays, Sample
from phylocrf.features.kmers import markov_logs
from phylocrf.features.tables import WindowTable, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View


@dataclass(frozen=True, eq=False)
class Signals(WindowTable):
    """A weight for the k-mer that ends at each offset: a weight matrix, or with k > 1 an array.

    With `pool`, that many neighbouring offsets share their weights, which suits motifs that
    float, such as branch points.
    """

    k: int = 2
    pool: int = 1
    counted: bool = True  # start from the log-odds of true sites against the whole sequence

    name = "signals"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (1 <= self.k <= 6 and self.pool >= 1):
            raise InputError("k must be between 1 and 6, and pool at least 1")

    @property
    def is_counted(self) -> bool:  # type: ignore[override]
        return self.counted

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(self.rows.signal), 4**self.k + 1

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        kmer = axes[2]
        signal, offset = self.rows
        place = (offset - offset.min()) // self.pool
        parts = {}
        for k in range(1, self.k + 1):
            suffix = unless(kmer == 4**self.k, kmer % 4**k)
            parts[f"order{k}"] = Part(0.1, (signal, place, suffix))
        return parts

    def tracks(self, view: View) -> np.ndarray:
        return view.kmers(self.k)[None]

    def count(self, sample: Sample) -> Arrays:
        if not self.counted:
            return {}
        at_sites = np.zeros(self.shape)
        anywhere = np.zeros(self.shape[-1])
        for inputs, truth in sample.views:
            true_sites = replace(Potentials.of_sites(0), boundary=truth.sites.astype(float))
            self.backward({}, inputs, true_sites, {"table": at_sites})
            anywhere += np.bincount(inputs.tracks[0], minlength=len(anywhere))
        signal, offset = (column[:, 0] for column in self.rows)
        same_window = signal[:, None] == signal
        pooled = (same_window & (np.abs(offset[:, None] - offset) <= self.pool // 2)) @ at_sites[0]
        odds = markov_logs(pooled[:, :-1]) - markov_logs(anywhere[:-1])
        return {"counted": np.pad(odds, ((0, 0), (0, 1)))[None]}
