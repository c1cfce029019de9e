"""Where a site lies among the junctions of RNA-seq, beyond being the end of one.

An intron that ends just before a start codon may belong to the 5' UTR, so the coding sequence need
not be stretched to take it in. One that begins soon after a stop codon speaks against that stop.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from phylocrf.features.junction_reads import NEARBY
from phylocrf.features.tables import SiteTable, unless
from phylocrf.features.ties import Part
from phylocrf.features.view import View

_DISTANCES = np.array([1, 8, 25, 60, 150, 400, 1000])  # where each bin ends
_STRAY = 0.05  # of the reads of the strongest junction nearby
_MINOR, _FAINT, _MAJOR = _STRENGTHS = range(3)
_STATES = 1 + len(_DISTANCES) * len(_STRENGTHS)
_WIDE = 3000  # bases
_READS = np.array([2, 4, 16, 64, 256])
_NOWHERE = -(2**40)


@dataclass(frozen=True, eq=False)
class JunctionContext(SiteTable):
    """Four slots are for the nearest donor and acceptor on each side, with distance and strength.

    Two more are for the most reads within some kilobases, on each side.
    """

    source: str = ""  # type: ignore[misc]

    name = "junction_context"

    @property
    def shape(self) -> tuple[int, ...]:
        return 6, len(self.setting.grammar.kinds), _STATES

    def parts(self, *axes: np.ndarray) -> dict[str, Part]:
        slot, kind, state = axes
        is_silent = (state == 0) | self.setting.grammar.is_edge[kind]
        distance, strength = np.divmod(state - 1, len(_STRENGTHS))
        return {
            "each": Part(0.5, (slot, kind, unless(is_silent, state))),
            "strength": Part(0.7, (slot, kind, unless(is_silent, strength))),
            "distance": Part(0.7, (slot, kind, unless(is_silent, distance))),
        }

    def prepare(self, view: View) -> np.ndarray:
        sites = view.candidates
        position = sites.position.astype(np.int64)
        junctions = view.junctions(self.source, sites.grammar)
        strength = np.select(
            [junctions.shares() < 0.5, junctions.reads < 4], [_MINOR, _FAINT], _MAJOR
        )
        is_real = junctions.shares(within=NEARBY) >= _STRAY
        states = [
            _nearest_before(sign * position, sign * ends[is_real], strength[is_real])
            for ends, sign in product((junctions.start, junctions.end), (1, -1))
        ]
        for start in (position - _WIDE, position):
            reads = junctions.strongest(start, start + _WIDE)
            states.append((1 + np.digitize(reads, _READS)) * (reads > 0))
        return (sites.kind.astype(int) * _STATES + np.array(states)).astype(np.uint16)


def _nearest_before(position: np.ndarray, ends: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """The state that the last of some ends gives each position."""
    count = len(_STRENGTHS)
    keys = np.append(_NOWHERE, np.sort(ends * count + strength))
    end, found = np.divmod(keys[keys.searchsorted((position + 1) * count) - 1], count)
    distance = np.digitize(position - end, _DISTANCES)
    return (1 + distance * count + found) * (distance < len(_DISTANCES))
