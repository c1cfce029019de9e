"""Making last exons include their stop codon, whichever convention their file follows."""

import numpy as np

from phylocrf.data.alphabet import complement
from phylocrf.data.evidence import EXON, Evidence
from phylocrf.data.region import Region
from phylocrf.io.evidence.intervals import LAST_EXON
from phylocrf.io.evidence.reference import EvidenceGenome, are_stops

_STRETCH = 2**16  # bases read at once
_OFFSETS = np.arange(-3, 3)  # the codons before and after a boundary


def include_stop_codons(items: Evidence, sequence: str, reference: EvidenceGenome) -> None:
    """In place, turn each LAST_EXON into an EXON, and add a stop codon that directly follows it.

    `sequence` is the genome's name for the sequence.
    """
    exons = np.flatnonzero(items.kind == LAST_EXON)
    items.kind[exons] = EXON
    if reference.bases is None or reference.lengths is None:
        return
    is_forward = items.strand[exons] > 0
    boundary = np.where(is_forward, items.end[exons], items.start[exons])
    ends_with_a_codon = boundary % 3 == items.frame[exons]
    ends_with_a_codon &= items.end[exons] - items.start[exons] >= 3
    is_inside = (boundary >= 3) & (boundary + 3 <= reference.lengths[sequence])

    stretch = np.where(ends_with_a_codon & is_inside, boundary // _STRETCH, -1)
    for number in np.unique(stretch[stretch >= 0]):
        here = np.flatnonzero(stretch == number)
        region = Region(sequence, int(boundary[here].min()) - 3, int(boundary[here].max()) + 3)
        bases = reference.bases(region)[boundary[here, None] - region.start + _OFFSETS]
        bases = np.where(is_forward[here, None], bases, complement(bases[:, ::-1]))
        short = here[are_stops(bases[:, 3:]) & ~are_stops(bases[:, :3])]
        items.end[exons[short]] += 3 * is_forward[short]
        items.start[exons[short]] -= 3 * ~is_forward[short]
