"""What bears a predicted transcript out, and whether it lies in a repeat."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.data.evidence import (
    CODING,
    EXON,
    INTRON,
    PROTEINS,
    REPEATS,
    RNA,
    TRANSCRIBED,
    Evidence,
)
from phylocrf.data.gene import Span, introns_between, spliced_length
from phylocrf.data.window import Window
from phylocrf.jit import lean_kernel

_NEARLY_ALL = 0.8  # of the coding bases
_MOST = 0.5


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Its methods take coding exons in the window's coordinates, and a strand of 1 or -1."""

    window: Window

    def support(self, exons: list[Span], strand: int) -> tuple[str, ...]:
        window = self.window
        has_informants = len(window.species) > 1
        found = {
            "informants": has_informants
            and _is_kept_by_any(window.bases, window.insertions, np.array(exons)),
            "reads": RNA in window.evidence and self._has_reads(exons, strand),
            "proteins": PROTEINS in window.evidence and _share(self._hit[strand], exons) >= _MOST,
        }
        return tuple(name for name, is_found in found.items() if is_found)

    def in_repeat(self, exons: list[Span]) -> bool:
        return self._repeats is not None and _share(self._repeats, exons) > _MOST

    def _has_reads(self, exons: list[Span], strand: int) -> bool:
        if len(exons) == 1:
            return _share(self._transcribed[strand], exons) >= _NEARLY_ALL
        return all(
            (start, end, strand) in self._junctions or (start, end, 0) in self._junctions
            for start, end in introns_between(exons)
        )

    @cached_property
    def _junctions(self) -> set[tuple[int, int, int]]:
        items = self.window.evidence[RNA]
        start, end, strand, *_ = items.select((items.kind == INTRON) & (items.score > 0))
        return set(zip(start.tolist(), end.tolist(), strand.tolist(), strict=True))

    @cached_property
    def _transcribed(self) -> dict[int, np.ndarray]:
        return self._by_strand(RNA, [TRANSCRIBED, EXON])

    @cached_property
    def _hit(self) -> dict[int, np.ndarray]:
        return self._by_strand(PROTEINS, [CODING, EXON])

    @cached_property
    def _repeats(self) -> np.ndarray | None:
        window = self.window
        if REPEATS in window.evidence:
            return window.masked | self._covered(window.evidence[REPEATS])
        return window.masked if window.masked.any() else None

    def _by_strand(self, source: str, kinds: list[int]) -> dict[int, np.ndarray]:
        items = self.window.evidence[source]
        items = items.select(np.isin(items.kind, kinds))
        return {strand: self._covered(items.select(items.strand != -strand)) for strand in (1, -1)}

    def _covered(self, items: Evidence) -> np.ndarray:
        length = len(self.window)
        opened, closed = (
            np.bincount(np.clip(edge, 0, length), minlength=length + 1)
            for edge in (items.start, items.end)
        )
        return (opened - closed)[:length].cumsum() > 0


def _share(flags: np.ndarray, exons: list[Span]) -> float:
    flagged = sum(int(np.count_nonzero(flags[start:end])) for start, end in exons)
    return flagged / spliced_length(exons)


@lean_kernel
def _is_kept_by_any(bases: np.ndarray, insertions: np.ndarray, exons: np.ndarray) -> bool:
    """Whether some informant has nearly all of the bases, and no net shift of the frame."""
    for row in range(1, len(bases)):
        length = aligned = shift = 0
        for exon in range(len(exons)):
            start = exons[exon, 0]
            end = exons[exon, 1]
            length += end - start
            shift -= insertions[row, end - 1]  # That one follows the exon.
            for at in range(np.uint64(start), np.uint64(end)):
                aligned += bases[row, at] < UNKNOWN
                shift += np.int64(insertions[row, at]) - (bases[row, at] == GAP)
        if aligned >= _NEARLY_ALL * length and shift % 3 == 0:
            return True
    return False
