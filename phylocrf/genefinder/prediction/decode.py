"""Finding the genes in one batch of windows."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNALIGNED, UNKNOWN
from phylocrf.data.gene import Transcript
from phylocrf.data.layout import BACKGROUND
from phylocrf.data.region import Region
from phylocrf.data.tiling import Tile
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.prediction.paths import genes_on_path
from phylocrf.io.genome import Genome


class Decoded(NamedTuple):
    """One window's genes, in the sequence's coordinates."""

    region: Region
    genes: list[Transcript]
    steps: np.ndarray  # the probability of being intergenic is `intergenic` from each step on
    intergenic: np.ndarray
    classes: np.ndarray | None  # (classes, positions) posteriors, if they were asked for
    # Of the bases in the tile's core, how many are known, and how many of those have an informant.
    known: int
    informed: int

    def intergenic_probability(self, span: Region) -> np.ndarray:
        widths = np.diff(np.clip(self.steps, span.start, span.end), append=span.end)
        return np.repeat(self.intergenic, widths)

    def is_between_genes(self, span: Region) -> np.ndarray:
        between = np.ones(span.length, bool)
        first = bisect_left(self.genes, span.start, key=lambda gene: gene.end)
        for gene in self.genes[first:]:
            if gene.start >= span.end:
                break
            between[max(gene.start - span.start, 0) : gene.end + 1 - span.start] = False
        return between


def decode(crf: GeneCRF, genome: Genome, with_tracks: bool, tiles: Sequence[Tile]) -> list[Decoded]:
    regions = [tile.padded for tile in tiles]
    window = genome.joined_window(regions)
    inference = crf.infer(crf.views(window))
    path = inference.best_junctions
    genes = genes_on_path(
        crf.junctions, inference, path, window.target, regions, crf.exon_dependence
    )

    position = inference.decoder.lattice.position
    intergenic = inference.occupancy(BACKGROUND)
    content = inference.class_posteriors if with_tracks else None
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
                genes=genes[number],
                steps=position[steps].astype(int) + shift,
                intergenic=intergenic[steps],
                classes=None if content is None else content[:, in_window],
                known=int(np.count_nonzero(is_known[in_core])),
                informed=int(np.count_nonzero(is_informed[in_core])),
            )
        )
    return decoded
