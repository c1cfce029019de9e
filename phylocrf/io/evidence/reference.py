"""What is known of the genome that some evidence is about."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, A, G, T, reverse_complement
from phylocrf.data.region import Region

Bases = Callable[[Region], np.ndarray]


@dataclass(frozen=True)
class EvidenceGenome:
    """Its methods take a sequence's name as the evidence spells it."""

    lengths: Mapping[str, int] | None = None  # None if no genome is given
    rename: Callable[[str], str] = str
    bases: Bases | None = None
    searched: Sequence[Region] = ()  # where proteins are to be looked for
    threads: int | None = None  # for that search

    def length(self, sequence: str) -> int | None:
        """None for a sequence that the genome lacks."""
        return (self.lengths or {}).get(self.rename(sequence))

    def has(self, sequence: str) -> bool:
        return self.length(sequence) is not None

    def read(self, sequence: str, start: int, end: int, strand: int = 1) -> np.ndarray:
        """Base codes from 5' to 3'. Those that the genome does not give are unknown."""
        codes = np.full(end - start, UNKNOWN, np.uint8)
        known = Region(self.rename(sequence), start, end).clip(0, self.length(sequence) or 0)
        if self.bases and known.length > 0:
            codes[known.start - start : known.end - start] = self.bases(known)
        return codes if strand > 0 else reverse_complement(codes)

    def can_read(self, sequence: str, end: int) -> bool:
        return self.bases is not None and end <= (self.length(sequence) or 0)


def are_stops(codons: np.ndarray) -> np.ndarray:
    """Which rows of a (codons, 3) array are TAA, TAG or TGA."""
    first, second, third = codons.T
    is_amber_or_ochre = (second == A) & ((third == A) | (third == G))
    is_opal = (second == G) & (third == A)
    return (first == T) & (is_amber_or_ochre | is_opal)


def count_stops(bases: np.ndarray) -> int:
    """In the frame of the first base."""
    return int(are_stops(bases[: len(bases) // 3 * 3].reshape(-1, 3)).sum())
