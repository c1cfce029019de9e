"""Simulating a sequence whose labels are known."""

from itertools import pairwise
from typing import IO

import numpy as np

from phylocrf.crf.potentials import Path
from phylocrf.data.layout import BACKGROUND
from phylocrf.data.region import Region
from phylocrf.io.tracks import Segment, write_bed
from phylocrf.segmenter.model import LabelModel
from phylocrf.simulation.contigs import Contig
from phylocrf.simulation.simulator import Drawn, Simulator


class LabelSimulator(Simulator[LabelModel]):
    suffix = "bed"

    def draw(self, length: int) -> Drawn:
        count = len(self.model.labels)
        uses = self.model.simulation.uses.reshape(count, count)
        classes = np.zeros(length, np.int8)
        label = BACKGROUND
        filled = 0
        while filled < length:
            size = max(self.draw_length(label), 1)
            classes[filled : filled + size] = label
            filled += size
            others = np.delete(range(count), label)
            label = others[self.choose(uses[label, others])]
        rows = self.evolve(self.draw_bases(classes), classes)
        self.add_indels(rows, allow=lambda _, size: size)
        return Drawn(rows, classes)

    def truth_on(self, contig: Contig, drawn: Drawn) -> list[Segment]:
        classes = contig.at_bases(drawn.classes)
        cuts, labels = Path(classes[::-1] if contig.is_minus else classes).segments()
        return [
            Segment(Region(contig.name, *span), self.model.labels[label], 1)
            for span, label in zip(pairwise(cuts.tolist()), labels, strict=True)
            if label != BACKGROUND
        ]

    def write_truth(self, truth: list[Segment], stream: IO[str], lengths: dict[str, int]) -> None:
        write_bed(truth, stream)
