"""What a feature sees: one strand of a window, read from 5' to 3'."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.data.alphabet import GAP, kmer_codes, reverse, reverse_complement
from phylocrf.data.candidates import Candidates, signal_flags
from phylocrf.data.evidence import INTRON, Evidence
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.window import Window
from phylocrf.jit import lean_kernel
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.consensus import consensus

_STRETCH = 64


@dataclass(eq=False)
class View:
    """Features score the plus strand only and are run on both views, so the strands are tied.

    Whatever several features derive from the window is computed once, on first use.
    """

    forward: Window
    groups: Sequence[Sequence[str]] = ()  # the informants in each clade
    mirror_of: "View | None" = None
    candidates: Candidates = field(default_factory=Candidates.none)
    _memo: dict = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.forward)

    def mirror(self) -> "View":
        return View(self.forward, self.groups, self)

    @cached_property
    def window(self) -> Window:
        return self.forward.reverse_complement() if self.mirror_of else self.forward

    @cached_property
    def target(self) -> np.ndarray:
        return reverse_complement(self.forward.target) if self.mirror_of else self.forward.target

    @property
    def masked(self) -> np.ndarray:
        return (
            reverse(self.forward.masked.view(np.uint8)).view(bool)
            if self.mirror_of
            else self.forward.masked
        )

    @cached_property
    def columns(self) -> Columns:
        if self.mirror_of:
            return self.mirror_of.columns.reverse_complement()
        return Columns.of(self.forward.bases)

    @cached_property
    def clades(self) -> Window:
        """The target, then a consensus row for each clade of informants."""
        if self.mirror_of:
            return self.mirror_of.clades.reverse_complement()
        return consensus(self.forward, self.groups)

    @cached_property
    def indels(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each clade, in order, the position and the signed length of each indel.

        A deletion is at its first base, and an insertion at the base before it.
        """
        found = []
        for bases, insertions in zip(
            self.clades.bases[1:], self.clades.insertions[1:], strict=True
        ):
            events = np.empty((2, len(self) + 1), np.int32)
            position, length = events[:, : _list_indels(bases, insertions, events)].copy()
            found.append((position, length))
        return found

    def clade_signals(self, code: GeneticCode) -> np.ndarray:
        """`signal_flags` for each informant row of `clades`."""
        if code not in self._memo:
            self._memo[code] = np.array([signal_flags(row, code) for row in self.clades.bases[1:]])
        return self._memo[code]

    def evidence(self, source: str) -> Evidence:
        """A source's intervals on this strand or on none."""
        if source not in self._memo:
            items = self.forward.evidence[source]
            items = items.mirrored(len(self)) if self.mirror_of else items
            self._memo[source] = items.select(items.strand >= 0)
        return self._memo[source]

    @cached_property
    def segments(self) -> np.ndarray:
        """(segments, 2) site numbers: `candidates.exons`, then the introns that evidence names."""
        named = Evidence.join([self.evidence(source) for source in self.forward.evidence])
        named = named.select(named.kind == INTRON)
        return np.vstack([self.candidates.exons, self.candidates.introns(named.start, named.end)])

    def kmers(self, k: int) -> np.ndarray:
        """The target's k-mer that ends at each position; 4**k where a base is unknown."""
        if k not in self._memo:
            self._memo[k] = kmer_codes(self.target, k, k - 1)
        return self._memo[k]


@lean_kernel
def _list_indels(bases: np.ndarray, insertions: np.ndarray, events: np.ndarray) -> int:
    count = 0
    for start in range(0, len(bases), _STRETCH):
        # Indels are rare, so most stretches are passed over by one vector test.
        cells, sizes, busy = bases[start : start + _STRETCH], insertions[start:], np.uint8(0)
        for at in range(len(cells)):
            busy = np.uint8(busy | sizes[at] | (cells[at] == GAP))
        for at in range(start, start + len(cells) * (busy > 0)):
            if bases[at] == GAP and count and at and bases[at - 1] == GAP:
                events[1, count - 1] -= 1
            elif bases[at] == GAP or insertions[at]:
                events[0, count], events[1, count] = at, -1 if bases[at] == GAP else insertions[at]
                count += 1
    return count
