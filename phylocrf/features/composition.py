"""The target's composition over a wider stretch: k-mer counts, GC content and tandem repeats."""

from dataclasses import dataclass, replace

import numpy as np

from phylocrf.crf.potentials import Potentials
from phylocrf.data.alphabet import UNKNOWN, C, G
from phylocrf.data.errors import InputError
from phylocrf.data.window import SPACER
from phylocrf.features.base import Arrays, NotNegative
from phylocrf.features.kmers import Kmers
from phylocrf.features.tables import ContentTable, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View
from phylocrf.jit import lean_kernel

_GC_LEVELS = np.linspace(0.3, 0.66, 10)


def window_sums(values: np.ndarray, first: int, last: int) -> np.ndarray:
    """For each position of the last axis, the sum over offsets from `first` up to `last`."""
    length = values.shape[-1]
    before = max(-first, 0) + 1
    after = max(last, 0)
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(before, after)])
    sums = padded.cumsum(axis=-1, dtype=float)
    up_to_first = sums[..., before + first - 1 :][..., :length]
    up_to_last = sums[..., before + last - 1 :][..., :length]
    return up_to_last - up_to_first


@dataclass(frozen=True, eq=False)
class KmerCounts(Kmers):
    """How often each k-mer ends at the offsets from window[0] up to window[1]."""

    k: int = 3
    window: tuple[int, int] = (-40, 0)

    name = "kmer_counts"
    is_counted = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.window) != 2 or not -SPACER <= self.window[0] < self.window[1] <= SPACER:
            raise InputError(f"window must be [first, last), within {SPACER} bases")

    def forward(self, tables: Arrays, inputs: np.ndarray, potentials: Potentials) -> None:
        each = replace(potentials, content=np.zeros_like(potentials.content))
        super().forward(tables, inputs, each)
        first, last = self.window
        potentials.content += window_sums(each.content, first, last) / (last - first)

    def backward(
        self, tables: Arrays, inputs: np.ndarray, gradient: Potentials, by_tables: Arrays
    ) -> None:
        first, last = self.window
        spread = window_sums(gradient.content, 1 - last, 1 - first) / (last - first)
        super().backward(tables, inputs, replace(gradient, content=spread), by_tables)


@dataclass(frozen=True, eq=False)
class GcContent(ContentTable):
    """The share of G and C round a position, alone and together with the k-mer there."""

    width: int = 10_000
    k: int = 1
    # Training leaves the feature out if the GC content round the genes has a smaller standard
    # deviation than this.
    least_spread: NotNegative = 0.0

    name = "gc_content"

    def __post_init__(self) -> None:
        if not (1 <= self.k <= 5 and 2 <= self.width <= 10**6):
            raise InputError("k must be between 1 and 5, and width between 2 and a million")

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, self.class_count, (len(_GC_LEVELS) + 1) * (4**self.k + 1)

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        _, label, code = axes
        level, kmer = divmod(code, 4**self.k + 1)
        kmer = unless(kmer == 4**self.k, kmer)
        return {
            "level": Part(0.005, (label, level, unless(kmer < 0))),
            "kmers": Part(0.015, (label, level // 2, kmer)),
        }

    def prepare(self, view: View) -> np.ndarray:
        levels = np.zeros(len(view), np.uint16)
        for start, end in view.sequences.tolist():
            reach = min(self.width // 2, end - start)
            _find_gc_levels(view.target[start:end], reach, levels[start:end])
        return (levels * np.uint16(4**self.k + 1) + view.kmers(self.k))[None]


@lean_kernel
def _find_gc_levels(bases: np.ndarray, reach: int, levels: np.ndarray) -> None:
    """How many of `_GC_LEVELS` lie below the share of G and C within `reach` of each position."""
    strong = 0
    known = 0
    level = 0
    for here in range(-reach, len(bases)):
        entering = here + reach
        if entering < len(bases):
            strong += (bases[entering] == C) | (bases[entering] == G)
            known += bases[entering] < UNKNOWN
        leaving = here - reach - 1
        if leaving >= 0:
            strong -= (bases[leaving] == C) | (bases[leaving] == G)
            known -= bases[leaving] < UNKNOWN
        share = strong / max(known, 1)
        while level < len(_GC_LEVELS) and _GC_LEVELS[level] < share:
            level += 1
        while level > 0 and _GC_LEVELS[level - 1] >= share:
            level -= 1
        if here >= 0:
            levels[here] = level


@dataclass(frozen=True, eq=False)
class TandemRepeats(ContentTable):
    """For how many periods from 1 to 6 the last dozen bases repeat those one period earlier."""

    name = "tandem_repeats"

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, self.class_count, 7

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        return {"periods": Part(0.05, (axes[1], axes[2] - 1))}

    def prepare(self, view: View) -> np.ndarray:
        hexamers = view.kmers(6)
        periods = np.zeros((1, len(view)), np.uint16)
        for period in range(1, 7):
            again = (hexamers == np.roll(hexamers, period)) & (hexamers < 4**6)
            periods += again & np.roll(again, 6)
        return periods
