"""The few numbers by which a user can tell whether a prediction is plausible."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region
from phylocrf.io.genome import Genome


@dataclass
class Summary:
    wanted_bases: int = 0
    has_fasta: bool = True
    known_bases: int = 0
    informed_bases: int = 0
    genes: int = 0
    exons: int = 0
    coding_bases: int = 0
    intron_lengths: Counter[int] = field(default_factory=Counter)

    @classmethod
    def for_regions(cls, genome: Genome, regions: Sequence[Region] | None) -> Summary:
        """An empty summary of some regions that do not overlap, or of the whole genome."""
        if regions is None:
            wanted = sum(genome.lengths.values())
        else:
            inside = (region.clip(0, genome.lengths[region.sequence]) for region in regions)
            wanted = sum(max(region.length, 0) for region in inside)
        return cls(wanted, has_fasta=genome.fasta is not None)

    def add_bases(self, *, known: int, informed: int) -> None:
        self.known_bases += known
        self.informed_bases += informed

    def add_gene(self, gene: Transcript) -> None:
        self.genes += 1
        self.exons += len(gene.exons)
        self.coding_bases += gene.coding_length
        for start, end in gene.introns:
            self.intron_lengths[end - start] += 1

    @property
    def median_intron(self) -> int | None:
        if not self.intron_lengths:
            return None
        lengths, counts = np.transpose(sorted(self.intron_lengths.items()))
        return int(np.quantile(lengths, 0.5, weights=counts, method="inverted_cdf"))

    def __str__(self) -> str:
        known = max(self.known_bases, 1)
        missing = self.wanted_bases - self.known_bases
        alone = self.known_bases - self.informed_bases
        advice = "; --genome supplies them" if missing and not self.has_fasta else ""
        median = self.median_intron
        rows = {
            "genes": f"{self.genes:,}",
            "coding share": f"{self.coding_bases / known:.1%} of {self.known_bases:,} bases",
            "exons per gene": f"{self.exons / max(self.genes, 1):.1f}",
            "median intron": f"{median:,} bases" if median else "no introns",
            "bases without sequence": f"{missing:,} ({missing / self.wanted_bases:.1%}){advice}",
            "bases without informants": f"{alone:,} ({alone / known:.1%})",
        }
        return "\n".join(f"  {name + ':':26}{value}" for name, value in rows.items())
