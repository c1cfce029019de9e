"""Finding the genes in one batch of windows."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from phylocrf.crf.semimarkov import Inference
from phylocrf.data.alphabet import UNALIGNED, UNKNOWN
from phylocrf.data.gene import Transcript
from phylocrf.data.layout import BACKGROUND
from phylocrf.data.region import Region
from phylocrf.data.tiling import Tile
from phylocrf.data.window import spaced_offsets
from phylocrf.features.view import View
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.isoforms import other_isoforms
from phylocrf.genefinder.prediction.overlaps import overlapping_genes, with_open_introns
from phylocrf.genefinder.prediction.paths import Found, split_path, transcripts_of
from phylocrf.genefinder.prediction.support import Witnesses
from phylocrf.io.genome import Genome


class Detail(NamedTuple):
    """What is wanted besides the genes of the best parse."""

    overlaps: bool = False  # nested and overlapping genes
    isoforms: bool = False
    support: bool = False
    tracks: bool = False


class Decoded(NamedTuple):
    """One window's genes, in the sequence's coordinates."""

    region: Region
    isoforms: list[list[Transcript]]  # of each gene, the best first; in order of that one's start
    steps: np.ndarray  # the probability of being intergenic is `intergenic` from each step on
    intergenic: np.ndarray
    classes: np.ndarray | None  # (classes, positions) posteriors, if they were asked for
    # Of the bases in the tile's core, how many are known, and how many of those have an informant.
    known: int
    informed: int

    @property
    def genes(self) -> list[Transcript]:
        return [isoforms[0] for isoforms in self.isoforms]

    def intergenic_probability(self, span: Region) -> np.ndarray:
        widths = np.diff(np.clip(self.steps, span.start, span.end), append=span.end)
        return np.repeat(self.intergenic, widths)

    def is_between_genes(self, span: Region) -> np.ndarray:
        between = np.ones(span.length, bool)
        for gene in self.genes:
            if gene.end >= span.start:
                between[max(gene.start - span.start, 0) : gene.end + 1 - span.start] = False
        return between


def decode(crf: GeneCRF, genome: Genome, detail: Detail, tiles: Sequence[Tile]) -> list[Decoded]:
    regions = [tile.padded for tile in tiles]
    window = genome.joined_window(regions)
    views = crf.views(window, keeps_nested=detail.overlaps)
    inference = crf.infer(views)
    if detail.overlaps:
        inference = with_open_introns(crf.junctions, inference)
    found = _find(crf, views, inference, detail)
    witnesses = Witnesses(window) if detail.support else None
    listed = [isoform for isoforms in found for isoform in isoforms]
    made = transcripts_of(
        listed, crf.junctions, window.target, regions, crf.exon_dependence, witnesses
    )
    genes: list[list[list[Transcript]]] = [[] for _ in regions]
    for isoforms in found:
        owners, transcripts = zip(*islice(made, len(isoforms)), strict=True)
        genes[owners[0]].append(list(transcripts))

    position = inference.decoder.lattice.position
    intergenic = inference.occupancy(BACKGROUND)
    content = inference.class_posteriors if detail.tracks else None
    is_known = window.target < UNKNOWN
    is_informed = is_known & (window.bases[1:].min(axis=0, initial=UNALIGNED) < UNALIGNED)

    offsets = spaced_offsets([region.length for region in regions]).tolist()
    first_steps = np.searchsorted(position, offsets).tolist()
    decoded = []
    for number, (core, region) in enumerate(tiles):
        shift = region.start - offsets[number]
        steps = slice(first_steps[number] - 1, first_steps[number + 1])
        in_window = slice(region.start - shift, region.end - shift)
        in_core = slice(core.start - shift, core.end - shift)
        decoded.append(
            Decoded(
                region=region,
                isoforms=genes[number],
                steps=position[steps].astype(int) + shift,
                intergenic=intergenic[steps],
                classes=None if content is None else content[:, in_window],
                known=int(np.count_nonzero(is_known[in_core])),
                informed=int(np.count_nonzero(is_informed[in_core])),
            )
        )
    return decoded


def _find(
    crf: GeneCRF, views: Sequence[View], inference: Inference, detail: Detail
) -> list[list[Found]]:
    """The isoforms of each gene."""
    best = split_path(crf.junctions, inference, inference.best_junctions)
    parses = [(inference, best)]
    if detail.overlaps and best:
        parses.append(overlapping_genes(crf.junctions, inference, best))
    every_gene = [gene for _, genes in parses for gene in genes]
    found = [[gene] for gene in every_gene]
    if detail.isoforms:
        others = (
            each
            for parse in parses
            for each in other_isoforms(crf.junctions, views, *parse, every_gene)
        )
        for isoforms, more in zip(found, others, strict=True):
            isoforms += more
    return sorted(found, key=lambda isoforms: isoforms[0].exons)
