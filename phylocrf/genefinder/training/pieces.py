"""Cutting an annotated genome into labelled pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN
from phylocrf.data.intervals import Intervals, subtract
from phylocrf.data.layout import DONT_CARE, GeneLayout
from phylocrf.data.region import Region, batch_regions
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder.parses import Parse, paint_genes
from phylocrf.genefinder.training.reference import Reference

_CUTS_PER_BLIND_CUT = 4
_WHOLE_GENE_PIECES = (100_000, 500_000)  # their least and greatest length


class Stretch(NamedTuple):
    """A region with the reference's genes and uncertain places, which may reach beyond it."""

    region: Region
    parses: Sequence[Parse] = ()
    uncertain: Sequence[Region] = ()
    isoforms: Sequence[Sequence[Parse]] = ()  # of each gene that has several, its own parse first

    def paint(self, classes: np.ndarray, bases: np.ndarray, layout: GeneLayout) -> None:
        """Both arrays begin where the region does."""
        origin = self.region.start

        def leave_open(region: Region) -> None:
            classes[max(region.start - origin, 0) : region.end - origin] = DONT_CARE

        for region in self.uncertain:
            leave_open(region)
        paint_genes(classes, [parse.shifted(-origin) for parse in self.parses], layout)
        # An intron that is cut inside an assembly gap has no legal end.
        for edge in (self.region.start, self.region.end - 1):
            for gene, _ in self.parses:
                if bases[edge - origin] >= UNKNOWN and gene.start < edge < gene.end:
                    leave_open(gene.region)


@dataclass(frozen=True)
class Piece:
    """Some stretches that are joined into one window."""

    stretches: Sequence[Stretch]

    @property
    def regions(self) -> list[Region]:
        return [stretch.region for stretch in self.stretches]

    @property
    def has_genes(self) -> bool:
        return any(stretch.parses for stretch in self.stretches)

    @property
    def is_open(self) -> bool:
        """Whether it has no label at all, and so teaches nothing."""
        labelled = (subtract([each.region], each.uncertain) for each in self.stretches)
        return not (self.has_genes or any(labelled))

    @property
    def offsets(self) -> list[int]:
        """Where each stretch starts in the window, and the window's length."""
        return spaced_offsets([region.length for region in self.regions]).tolist()

    def classes(self, bases: np.ndarray, layout: GeneLayout) -> np.ndarray:
        """The reference's class of content at each position of the window."""
        classes = np.zeros(len(bases), np.int8)
        for offset, stretch in zip(self.offsets, self.stretches, strict=False):
            span = slice(offset, offset + stretch.region.length)
            stretch.paint(classes[span], bases[span], layout)
        return classes

    def sites(self, *, of_all_isoforms: bool = False) -> list[np.ndarray]:
        """For each strand, (sites, 3) the position, kind and phase of the reference's sites."""
        *offsets, length = self.offsets
        found: dict[str, list] = {"+": [], "-": []}
        for offset, (region, parses, _, isoforms) in zip(offsets, self.stretches, strict=True):
            first = {"+": offset, "-": length - offset - region.length}
            for parse in chain(parses, *(others for _, *others in isoforms if of_all_isoforms)):
                strand = parse.gene.strand
                sites = parse.shifted(offset - region.start).sites(length)
                found[strand] += [
                    s for s in sites if 0 <= s.position - first[strand] <= region.length
                ]
        return [np.array(sites, int).reshape(-1, 3) for sites in found.values()]

    def allow_isoforms(self, allowed: np.ndarray, layout: GeneLayout) -> None:
        """Add to (classes, positions) flags the classes that any isoform gives a position."""
        for offset, (region, _, _, genes) in zip(self.offsets, self.stretches, strict=False):
            for isoforms in genes:
                start = max(min(gene.start for gene, _ in isoforms), region.start)
                end = min(max(gene.end for gene, _ in isoforms), region.end)
                positions = np.arange(start, end) + offset - region.start
                for parse in isoforms:
                    classes = np.zeros(len(positions), np.int8)
                    paint_genes(classes, [parse.shifted(-start)], layout)
                    allowed[classes, positions] = True


def whole_gene_piece(long_gene: int) -> int:
    """A length for pieces that mostly hold whole genes."""
    return int(np.clip(4 * long_gene, *_WHOLE_GENE_PIECES))


def cut_pieces(
    parts: Sequence[Region], reference: Reference, length: int, clearance: int, *, whole_genes: bool
) -> list[Piece]:
    """Some cuts fall inside genes, which teaches partial genes. With `whole_genes`, few do.

    They keep `clearance` bases from any exon's end, so that every stub has a legal parse.
    """
    parses = Intervals((parse.gene.region, parse) for parse in reference.parses)
    uncertain = Intervals((region, region) for region in reference.uncertain)
    tiles = [
        part.clip(start, end)
        for part in parts
        for start, end in pairwise(_cuts(part, parses, length, clearance, whole_genes))
    ]

    def stretch(tile: Region) -> Stretch:
        genes = parses.overlapping(tile)
        others = reference.alternatives
        isoforms = [[parse, *others[parse]] for parse in genes if parse in others]
        return Stretch(tile, genes, uncertain.overlapping(tile), isoforms)

    return [Piece(list(map(stretch, batch))) for batch in batch_regions(tiles, length)]


def _cuts(
    part: Region, parses: Intervals[Parse], length: int, clearance: int, whole_genes: bool
) -> list[int]:
    def exon_ends_near(cut: int) -> list[int]:
        nearby = parses.overlapping(part.clip(cut - clearance, cut + clearance))
        ends = (end for gene, _ in nearby for exon in gene.exons for end in exon)
        return [end for end in ends if abs(end - cut) < clearance]

    def after_gene(cut: int) -> int:
        """The middle of the next gap, if the cut is in a gene that ends within a piece's length."""
        ahead = sorted(gene.region for gene, _ in parses.overlapping(part.clip(cut, cut + length)))
        if not ahead or ahead[0].start > cut or ahead[0].end >= cut + length:
            return cut
        return (ahead[0].end + (ahead[1].start if ahead[1:] else cut + length)) // 2

    cuts = [part.start]
    for number, tile in enumerate(part.tiles(length)[1:]):
        cut = max(tile.start, cuts[-1] + 1)
        if whole_genes and number % _CUTS_PER_BLIND_CUT:
            cut = after_gene(cut)
        while ends := exon_ends_near(cut):
            cut = max(ends) + clearance
        if cut < part.end:
            cuts.append(cut)
    return [*cuts, part.end]
