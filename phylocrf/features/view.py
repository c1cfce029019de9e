"""What a feature sees: one strand of a window, read from 5' to 3'."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.alphabet import GAP, kmer_codes, reverse, reverse_complement
from phylocrf.data.candidates import Candidates, signal_flags
from phylocrf.data.evidence import INTRON, Evidence
from phylocrf.data.grammar import Grammar
from phylocrf.data.window import Window
from phylocrf.features.exon_codons import ExonCodons
from phylocrf.features.fates import signal_fates
from phylocrf.features.splice_junctions import SpliceJunctions
from phylocrf.jit import lean_kernel
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.consensus import consensus

_STRETCH = 64


class Indels(NamedTuple):
    """In order. A deletion is at its first base, and an insertion at the base before it."""

    position: np.ndarray
    length: np.ndarray  # negative for a deletion


class EarlierScores(NamedTuple):
    """The potentials of a first pass, with its content and transitions moved to the sites."""

    boundary: np.ndarray
    duration: np.ndarray | float  # 0 on the minus strand, since the strands share it
    segment: np.ndarray


@dataclass(eq=False, repr=False)
class View:
    """What a feature's `prepare` is given. phylocrf makes views; a feature only reads them.

    Features score the plus strand only and are run on both views, so the strands are tied.
    Whatever several features derive from the window is computed once, on first use.

    :param forward: The window on its plus strand.
    :param groups: The informants in each clade.
    :param mirror_of: For the minus strand, the view of the plus strand.
    :ivar candidates: In a gene model, the sites on this strand.
    """

    forward: Window
    groups: Sequence[Sequence[str]] = ()
    mirror_of: View | None = None
    candidates: Candidates = field(init=False)
    earlier_scores: EarlierScores = field(init=False)  # in the second pass of a gene model
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.forward)

    @property
    def site_count(self) -> int:
        """How many candidates there are. A model of labels has none."""
        return len(getattr(self, "candidates", ()))

    def mirror(self) -> View:
        """The other strand."""
        return View(self.forward, self.groups, self)

    def with_candidates(self, candidates: Candidates) -> View:
        """The same strand with other sites. What was derived from the window is shared."""
        view = copy(self)
        for derived_from_sites in ("segments", "signal_fates", "exon_codons"):
            vars(view).pop(derived_from_sites, None)
        view.candidates = candidates
        return view

    @cached_property
    def window(self) -> Window:
        """Every row, on this strand."""
        return self.forward.reverse_complement() if self.mirror_of else self.forward

    @cached_property
    def target(self) -> np.ndarray:
        """The target's bases."""
        return reverse_complement(self.forward.target) if self.mirror_of else self.forward.target

    @property
    def masked(self) -> np.ndarray:
        """The target's soft mask."""
        masked = self.forward.masked
        return reverse(masked.view(np.uint8)).view(bool) if self.mirror_of else masked

    @cached_property
    def sequences(self) -> np.ndarray:
        """(sequences, 2) where each starts and ends. Spacers lie between them."""
        if self.mirror_of:
            return len(self) - self.mirror_of.sequences[::-1, ::-1]
        return np.flatnonzero(np.diff(self.target == GAP, prepend=True, append=True)).reshape(-1, 2)

    @property
    def site_sequences(self) -> np.ndarray:
        """(sites, 2) the start and the end of each candidate's sequence."""
        return self.sequences[np.searchsorted(self.sequences[:, 1], self.candidates.position)]

    @cached_property
    def columns(self) -> Columns:
        """The distinct columns, and each position's index into them."""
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
    def indels(self) -> list[Indels]:
        """Those of each clade."""
        found = []
        for bases, inserted in zip(self.clades.bases[1:], self.clades.insertions[1:], strict=True):
            events = np.empty((2, len(self) + 1), np.int32)
            count = _list_indels(bases, inserted, events)
            found.append(Indels(*events[:, :count].copy()))
        return found

    @cached_property
    def segments(self) -> np.ndarray:
        """(segments, 2) site numbers: `candidates.exons`, then the introns that evidence names."""
        named = Evidence.join([self.evidence(source) for source in self.forward.evidence])
        named = named.select(named.kind == INTRON)
        return np.vstack([self.candidates.exons, self.candidates.introns(named.start, named.end)])

    @cached_property
    def signal_fates(self) -> np.ndarray:
        """(species, sites) what became of each candidate's signal."""
        return signal_fates(self.window.bases, self.candidates, self.site_sequences)

    @cached_property
    def exon_codons(self) -> ExonCodons:
        """The codons of `candidates.exons`, in every species."""
        return ExonCodons.of(self.window, self.candidates)

    def kmers(self, k: int) -> np.ndarray:
        """Number the target's k-mers.

        :param k: Their length.
        :return: The k-mer that ends at each position, or 4**k where one of its bases is unknown.
        """
        return self._once(("kmers", k), lambda: kmer_codes(self.target, k, k - 1))

    def evidence(self, source: str) -> Evidence:
        """Look up a source of evidence.

        :param source: Its name.
        :return: Its intervals that are on this strand or on none; none if it was not given.
        """

        def on_strand() -> Evidence:
            items = self.forward.evidence.get(source) or Evidence.from_rows([])
            items = items.mirrored(len(self)) if self.mirror_of else items
            return items.select(items.strand >= 0)

        return self._once(("evidence", source), on_strand)

    def junctions(self, source: str, grammar: Grammar) -> SpliceJunctions:
        """Those of a source's introns that have this strand's splice sites."""
        return self._once(
            ("junctions", source, grammar.signals),
            lambda: SpliceJunctions.of(self.evidence(source), self.target_flags(grammar), grammar),
        )

    def target_flags(self, grammar: Grammar) -> np.ndarray:
        """`signal_flags` of the target."""
        return self._once(("target", grammar.signals), lambda: signal_flags(self.target, grammar))

    def clade_flags(self, grammar: Grammar) -> np.ndarray:
        """`signal_flags` of each informant row of `clades`."""
        rows = self.clades.bases[1:]
        return self._once(
            ("clades", grammar.signals), lambda: np.array([signal_flags(r, grammar) for r in rows])
        )

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]


@lean_kernel
def _list_indels(bases: np.ndarray, insertions: np.ndarray, events: np.ndarray) -> int:
    """Write the rows of `Indels` into `events`, and count them."""
    count = 0
    for start in range(0, len(bases), _STRETCH):
        # Indels are rare, so most stretches are passed over by one vector test.
        cells = bases[start : start + _STRETCH]
        inserted = insertions[start:]
        has_any = np.uint8(0)
        for at in range(len(cells)):
            has_any = np.uint8(has_any | inserted[at] | (cells[at] == GAP))
        for at in range(start, start + len(cells) * (has_any > 0)):
            if bases[at] == GAP and count and at and bases[at - 1] == GAP:
                events[1, count - 1] -= 1
            elif bases[at] == GAP or insertions[at]:
                events[0, count] = at
                events[1, count] = -1 if bases[at] == GAP else insertions[at]
                count += 1
    return count
