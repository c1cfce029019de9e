"""Cutting an annotated genome into labelled pieces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.candidates import Candidates
from phylocrf.data.gene import Transcript
from phylocrf.data.intervals import Intervals
from phylocrf.data.region import Region, batch_regions
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder.parses import paint_genes, signals_of
from phylocrf.genefinder.training.reference import Reference

PIECE = 40_000
DONT_CARE = -1


@dataclass(frozen=True)
class Piece:
    """Some regions that are joined into one window, with the reference in its coordinates."""

    regions: list[Region]
    genes: list[list[Transcript]]  # for each region; they may reach beyond it
    uncertain: list[list[Region]]

    @property
    def offsets(self) -> list[int]:
        return spaced_offsets([region.length for region in self.regions]).tolist()

    def classes(self, bases: np.ndarray) -> np.ndarray:
        offsets = self.offsets
        classes = np.zeros(offsets[-1], np.int8)
        for offset, region, genes, uncertain in zip(
            offsets, self.regions, self.genes, self.uncertain, strict=False
        ):
            own = classes[offset : offset + region.length]
            for _, start, end in uncertain:
                own[max(start - region.start, 0) : end - region.start] = DONT_CARE
            paint_genes(own, [gene.shifted(-region.start) for gene in genes])
            # An intron that is cut inside an assembly gap has no legal end.
            for edge in (region.start, region.end - 1):
                if bases[offset + edge - region.start] >= UNKNOWN:
                    for gene in (gene for gene in genes if gene.start < edge < gene.end):
                        own[max(gene.start - region.start, 0) : gene.end - region.start] = DONT_CARE
        return classes

    def signals(self, strand: str) -> np.ndarray:
        """(sites, 3) the position on that strand, kind and phase of the reference's sites."""
        offsets, found = self.offsets, []
        for offset, region, genes in zip(offsets, self.regions, self.genes, strict=False):
            for gene in genes:
                if gene.strand != strand:
                    continue
                gene, first = gene.shifted(offset - region.start), offset
                if strand == "-":
                    gene, first = gene.mirrored(offsets[-1]), offsets[-1] - offset - region.length
                found += [
                    site for site in signals_of(gene) if 0 <= site[0] - first <= region.length
                ]
        return np.array(found, int).reshape(-1, 3)

    def true_sites(self, candidates: Candidates, strand: str) -> np.ndarray:
        """Flags for the candidates of one strand that the reference uses."""
        flags = np.zeros(len(candidates) + 1, bool)
        flags[candidates.find(*self.signals(strand).T)] = True
        return flags[:-1]


def cut_pieces(parts: Sequence[Region], reference: Reference, clearance: int) -> list[Piece]:
    """Cuts fall inside genes too, which teaches the model partial genes.

    They keep `clearance` bases from any exon's end, so that every stub has a legal parse.
    """
    genes = Intervals((gene.region, gene) for gene in reference.used)
    uncertain = Intervals((region, region) for region in reference.uncertain)
    tiles = []
    for part in parts:
        cuts = [part.start]
        for tile in part.tiles(PIECE)[1:]:
            cut = max(tile.start, cuts[-1] + 1)
            while ends := [
                end
                for gene in genes.overlapping(part.clip(cut - clearance, cut + clearance))
                for exon in gene.exons
                for end in exon
                if abs(end - cut) < clearance
            ]:
                cut = max(ends) + clearance
            if cut < part.end:
                cuts.append(cut)
        tiles += [
            part.clip(start, end) for start, end in zip(cuts, [*cuts[1:], part.end], strict=True)
        ]
    return [
        Piece(batch, [*map(genes.overlapping, batch)], [*map(uncertain.overlapping, batch)])
        for batch in batch_regions(tiles, PIECE)
    ]
