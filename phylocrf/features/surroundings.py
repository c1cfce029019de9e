"""The composition of wide stretches on each side of a site.

Promoters, untranslated regions and introns differ in it. In vertebrates, a CpG island marks the
first exon of a gene, which keeps neighbours apart.
"""

from dataclasses import dataclass

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, A, C, G, T
from phylocrf.features.tables import SiteTable
from phylocrf.features.ties import Part
from phylocrf.features.view import View
from phylocrf.jit import kernel

EDGES = np.array([-2000, -600, -200, -50, 0, 50, 200, 600, 2000])  # of the stretches, as offsets
LEVELS = 16  # of each measure; one more stands for too little sequence
MEASURES = 4
_LEAST_KNOWN = 30  # bases


@dataclass(frozen=True, eq=False)
class Surroundings(SiteTable):
    """GC content, CpG against its expected count, and the skews of A to T and of G to C."""

    name = "surroundings"

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(EDGES) - 1) * MEASURES, len(self.setting.grammar.kinds), LEVELS + 1

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        slot, kind, level = axes
        is_used = (level < LEVELS) & ~self.setting.grammar.is_edge[kind]
        level = np.where(is_used, level, -LEVELS)
        # Steps that start at different levels add up to a smooth curve.
        return {f"from{shift}": Part(0.1, (slot, kind, (level + shift) // 4)) for shift in range(4)}

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        levels = _measure(view.target, sites.position, view.site_sequences, EDGES)
        return sites.kind * np.uint16(LEVELS + 1) + levels


@kernel
def _measure(
    bases: np.ndarray, position: np.ndarray, sequence: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """(stretches * MEASURES, sites) levels. A stretch ends where its site's sequence does."""
    # Running counts of A, C, G and T, 16 bits for each. Differences of them survive an overflow.
    packed = np.zeros(len(bases) + 1, np.uint64)
    pairs = np.zeros(len(bases) + 1, np.uint16)
    units = np.zeros(8, np.uint64)
    for base in range(UNKNOWN):
        units[base] = 1 << 16 * base
    for at in range(len(bases) - 1):
        packed[at + 1] = packed[at] + units[bases[at]]
        pairs[at + 1] = pairs[at] + ((bases[at] == C) & (bases[at + 1] == G))
    packed[-1] = packed[-2]
    pairs[-1] = pairs[-2]

    levels = np.full(((len(edges) - 1) * MEASURES, len(position)), LEVELS, np.uint16)
    for site in range(len(position)):
        here = position[site]
        if site and here == position[site - 1]:  # Only the kind or the phase differs.
            for slot in range(len(levels)):
                levels[slot, site] = levels[slot, site - 1]
            continue
        sequence_start = sequence[site, 0]
        sequence_end = sequence[site, 1]
        for stretch in range(len(edges) - 1):
            start = min(max(here + edges[stretch], sequence_start), sequence_end)
            end = min(max(here + edges[stretch + 1], sequence_start), sequence_end)
            counts = np.int64(packed[end] - packed[start])
            a = counts >> 16 * A & 0xFFFF
            c = counts >> 16 * C & 0xFFFF
            g = counts >> 16 * G & 0xFFFF
            t = counts >> 16 * T & 0xFFFF
            known = a + c + g + t
            if known < _LEAST_KNOWN:
                continue
            shares = (
                ((c + g) / known - 0.15) / 0.7,
                (np.uint16(pairs[end] - pairs[start]) + 0.5) / (c * g / known + 1) / 1.5,
                0.5 + (a - t) / (a + t + 8),
                0.5 + (g - c) / (g + c + 8),
            )
            for measure in range(MEASURES):
                level = min(max(int(shares[measure] * LEVELS), 0), LEVELS - 1)
                levels[stretch * MEASURES + measure, site] = level
    return levels
