"""Finding the genes in one batch of regions."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region
from phylocrf.data.window import spaced_offsets
from phylocrf.genefinder.grammar import INTERGENIC
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.parses import genes_on_path
from phylocrf.io.genome import Genome


class Decoded(NamedTuple):
    """One region's genes, in the sequence's coordinates."""

    region: Region
    genes: list[Transcript]
    steps: np.ndarray  # the probability of being intergenic is `intergenic` from each step on
    intergenic: np.ndarray
    classes: np.ndarray | None  # (classes, positions) posteriors, if they were asked for

    def intergenic_in(self, span: Region) -> tuple[np.ndarray, np.ndarray]:
        """For each position of a span, P(intergenic), and whether it lies between predicted
        genes."""
        widths = np.diff(np.clip(self.steps, span.start, span.end), append=span.end)
        between = np.ones(span.length, bool)
        for gene in self.genes[bisect_left(self.genes, span.start, key=lambda gene: gene.end) :]:
            if gene.start >= span.end:
                break
            between[max(gene.start - span.start, 0) : gene.end + 1 - span.start] = False
        return np.repeat(self.intergenic, widths), between


def decode(model: Model, genome: Genome, tracks: bool, regions: Sequence[Region]) -> list[Decoded]:
    window = genome.joined_window(regions)
    inference = model.crf.infer(model.screen.views(window, model.setting.groups))
    genes = genes_on_path(
        model.crf.grammar, inference, inference.best_junctions, window.target, regions
    )
    position, intergenic = inference.decoder.lattice.position, inference.occupancy(INTERGENIC)

    content = inference.marginals.content if tracks else None

    offsets = spaced_offsets([region.length for region in regions])
    first_step = np.searchsorted(position, offsets).tolist()
    decoded = []
    for number, region in enumerate(regions):
        shift = region.start - int(offsets[number])
        classes = None if content is None else content[:, offsets[number] :][:, : region.length]
        steps = slice(first_step[number] - 1, first_step[number + 1])
        decoded.append(
            Decoded(
                region,
                genes[number],
                position[steps].astype(int) + shift,
                intergenic[steps],
                classes,
            )
        )
    return decoded
