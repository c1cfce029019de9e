"""Where the nearest start and stop codons lie round a site.

Ribosomes scan for the first start codon, so a true start has few before it in any frame. And a
frame that stays open far beyond a site suggests that the exon goes on.
"""

from dataclasses import dataclass

import numpy as np

from phylocrf.data.alphabet import GAP
from phylocrf.features.tables import SiteTable
from phylocrf.features.ties import Part
from phylocrf.features.view import View
from phylocrf.jit import lean_kernel

REACH = 80  # codons
_BIN_STARTS = [1, 2, 3, 4, 6, 9, 13, 18, 25, 34, 45, 60, REACH]
BINS = len(_BIN_STARTS) + 1
BIN_OF = np.searchsorted(_BIN_STARTS, range(REACH + 1), "right").astype(np.uint16)
_MEASURES = 4  # on each side
TO_STOP, TO_START, TO_SHIFTED_START, SHIFTED_STARTS = range(_MEASURES)
UPSTREAM = 0  # the first slot of that side


@dataclass(frozen=True, eq=False)
class OpenFrames(SiteTable):
    name = "open_frames"

    @property
    def shape(self) -> tuple[int, ...]:
        return 2 * _MEASURES, len(self.setting.grammar.kinds), BINS

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        slot, kind, size = axes
        return {f"by{width}": Part(0.2, (slot, kind, size // width)) for width in (1, 2, 4)}

    def prepare(self, view: View) -> np.ndarray:
        grammar = self.setting.grammar
        sites = view.candidates
        measures = np.empty((2, _MEASURES, len(sites)), np.uint8)
        codon_starts = sites.position - sites.phase
        flags = view.target_flags(grammar)
        stop_bit = 1 << grammar.last_stop
        _measure(view.target, flags, grammar.start_bits, stop_bit, codon_starts, measures)
        return sites.kind * np.uint16(BINS) + BIN_OF.take(measures.reshape(2 * _MEASURES, -1))


@lean_kernel
def _measure(
    bases: np.ndarray,
    flags: np.ndarray,
    start_bits: int,
    stop_bit: int,
    codon_starts: np.ndarray,
    measures: np.ndarray,
) -> None:
    """For each side of each site: how many codons away the first stop, the first start before it
    and the first start in another frame are, and how many of those last there are."""
    for site in range(len(codon_starts)):
        for side in range(2):
            to_stop = to_start = to_shifted_start = REACH
            shifted_starts = 0
            at = codon_starts[site]
            step = 3 if side else -3
            for distance in range(REACH):
                at += step
                if bases[np.uint32(at)] == GAP:
                    break
                if to_stop == REACH:
                    to_stop = distance if flags[np.uint32(at + 3)] & stop_bit else to_stop
                    is_start = flags[np.uint32(at)] & start_bits
                    to_start = min(to_start, distance) if is_start else to_start
                elif to_shifted_start < REACH and distance >= REACH // 2:
                    break
                is_shifted = (flags[np.uint32(at + 1)] | flags[np.uint32(at + 2)]) & start_bits != 0
                to_shifted_start = min(to_shifted_start, distance if is_shifted else REACH)
                shifted_starts += is_shifted & (distance < REACH // 2)
            measures[side, TO_STOP, site] = to_stop
            measures[side, TO_START, site] = to_start
            measures[side, TO_SHIFTED_START, site] = to_shifted_start
            measures[side, SHIFTED_STARTS, site] = shifted_starts
