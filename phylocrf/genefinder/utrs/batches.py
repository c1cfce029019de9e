"""Reading the flanks of many genes, a stretch of the genome at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from phylocrf.data.gene import Transcript
from phylocrf.data.grammar import Grammar
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region
from phylocrf.data.window import SPACER
from phylocrf.features.view import View
from phylocrf.genefinder.utrs.flanks import REACH, SIDES, Flanks
from phylocrf.io.genome import Genome

_BATCH = 1_000_000  # genes that start within so many bases are read together
_MARGIN = REACH + 3 * max(side.longest_exon for side in SIDES)


class Batch(NamedTuple):
    region: Region
    genes: list[Transcript]
    neighbours: list[Transcript]  # all that code in the region

    @property
    def origin(self) -> int:
        """The position in the sequence of its window's first base."""
        return self.region.start - SPACER

    def flanks(self, genome: Genome, grammar: Grammar) -> Iterator[tuple[Flanks, list[int]]]:
        """Each side of each strand, with the places in `genes` of those that have that side."""
        plus = View(replace(genome, species=genome.species[:1]).joined_window([self.region]))
        neighbours = [gene.shifted(-self.origin) for gene in self.neighbours]
        for view, strand in ((plus, "+"), (plus.mirror(), "-")):
            for side in SIDES:
                numbers = [
                    number
                    for number, gene in enumerate(self.genes)
                    if gene.strand == strand
                    and (gene.has_start if side.is_upstream else gene.has_stop)
                ]
                if numbers:
                    genes = [self.genes[number].shifted(-self.origin) for number in numbers]
                    yield Flanks.of(side, view, grammar, genes, neighbours), numbers


def make_batches(
    genes: Sequence[Transcript], neighbours: Sequence[Transcript], parts: Intervals[Region]
) -> list[Batch]:
    """A gene that does not lie wholly in a part is left out."""
    groups = defaultdict(list)
    for gene in genes:
        for part in parts.overlapping(gene.region):
            if part.contains(gene.region):
                groups[part, gene.start // _BATCH].append(gene)
    index = Intervals((gene.region, gene) for gene in neighbours)
    batches = []
    for (part, _), group in groups.items():
        start = min(gene.start for gene in group) - _MARGIN
        region = part.clip(start, max(gene.end for gene in group) + _MARGIN)
        batches.append(Batch(region, group, index.overlapping(region)))
    return batches
