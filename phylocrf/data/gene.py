"""Protein-coding gene structures."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from phylocrf.data.alphabet import reverse_complement
from phylocrf.data.region import Region

Span = tuple[int, int]


@dataclass(frozen=True)
class Transcript:
    """The coding part of one transcript, stop codon included."""

    sequence: str
    strand: str  # "+" or "-"
    exons: tuple[Span, ...]  # 0-based, half-open, left to right on either strand
    name: str = ""
    gene: str = ""  # isoforms share it
    phase: int = 0  # bases before the first whole codon
    has_start: bool = True
    has_stop: bool = True
    pseudo: bool = False
    probability: float | None = None  # in a file that was read, whatever its score column holds
    exon_probabilities: tuple[float, ...] = ()
    protein: str = ""

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def region(self) -> Region:
        return Region(self.sequence, self.start, self.end)

    @property
    def introns(self) -> list[Span]:
        return [(left[1], right[0]) for left, right in pairwise(self.exons)]

    @property
    def coding_length(self) -> int:
        return sum(end - start for start, end in self.exons)

    @property
    def phases(self) -> list[int]:
        """For each exon, the bases from its 5' end to its first whole codon, as in GFF3."""
        step = 1 if self.strand == "+" else -1
        phases, read = [], -self.phase
        for start, end in self.exons[::step]:
            phases.append(-read % 3)
            read += end - start
        return phases[::step]

    def named_by_position(self) -> "Transcript":
        """The same transcript with IDs that depend on nothing but its place.

        :return: A copy whose `gene` is such as `chr1.g1001_2500p`: the sequence, the first and
            last base (1-based), and `p` or `m` for the strand. Its `name` adds `.t1`.
        """
        strand = "p" if self.strand == "+" else "m"
        gene = f"{self.sequence}.g{self.start + 1}_{self.end}{strand}"
        return replace(self, gene=gene, name=f"{gene}.t1")

    def shifted(self, by: int) -> "Transcript":
        return replace(self, exons=tuple((start + by, end + by) for start, end in self.exons))

    def mirrored(self, length: int) -> "Transcript":
        """The same transcript on the reverse complement of a sequence of this length."""
        return replace(
            self,
            strand="-" if self.strand == "+" else "+",
            exons=tuple((length - end, length - start) for start, end in self.exons[::-1]),
            exon_probabilities=self.exon_probabilities[::-1],
        )

    def spliced(self, bases: np.ndarray) -> np.ndarray:
        """The coding sequence from 5' to 3'."""
        joined = np.concatenate([bases[start:end] for start, end in self.exons])
        return joined if self.strand == "+" else reverse_complement(joined)
