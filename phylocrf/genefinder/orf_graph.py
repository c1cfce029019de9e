"""Merging both strands' candidate sites into one lattice: the implicit ORF graph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.crf.lattice import NONE, Lattice
from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.data.candidates import Candidates
from phylocrf.genefinder.junctions import BEGIN, BREAK, END, Junctions, JunctionTables
from phylocrf.jit import inlined, kernel


class _BothStrands(NamedTuple):
    """The plus strand's candidates and then the minus strand's, in the window's coordinates."""

    position: np.ndarray
    kind: np.ndarray
    phase: np.ndarray
    reach: np.ndarray
    on_plus: int


def build_lattice(
    junctions: Junctions,
    bases: np.ndarray,
    strands: Sequence[Candidates],
    listed: Sequence[np.ndarray] = (),
) -> Lattice:
    """Sites and listed segments are numbered with the plus strand's first.

    `listed` holds, for each strand, (segments, 2) numbers of each segment's 5' and 3' site.
    """
    plus, minus = strands
    sites = _BothStrands(
        position=np.concatenate([plus.position, len(bases) - minus.position]),
        kind=np.concatenate([plus.kind, minus.kind]),
        phase=np.concatenate([plus.phase, minus.phase]),
        reach=np.concatenate([plus.reach, len(bases) - minus.reach]),
        on_plus=len(plus),
    )
    sequence_starts = np.flatnonzero((bases[:-1] == GAP) & (bases[1:] != GAP)) + 1
    sequence_starts = np.append(sequence_starts, len(bases) + 1)
    position, kind, site, earliest = _merge(junctions.tables, bases, sequence_starts, sites)

    segments = np.zeros((0, 3), np.int32)
    if listed:
        on_plus, on_minus = listed
        left_and_right = np.concatenate([on_plus, on_minus[:, ::-1] + len(plus)])
        ends = junctions_of_sites(site)[left_and_right]
        segments = np.column_stack([ends, np.arange(len(ends), dtype=np.int32)])
    return Lattice(junctions.syntax, position, kind, site, earliest, segments)


def junctions_of_sites(site: np.ndarray) -> np.ndarray:
    """Invert `Lattice.site`."""
    junction = np.empty(len(site), np.int32)
    # The junctions that have no site land on the last entry, which no site has.
    junction[site] = np.arange(len(site))
    return junction


@inlined
def _pair_at(bases: np.ndarray, position: int) -> int:
    """The place in BASE_PAIRS of the two bases from a position on."""
    return (UNKNOWN + 1) * min(bases[position], UNKNOWN) + min(bases[position + 1], UNKNOWN)


@kernel
def _merge(
    tables: JunctionTables, bases: np.ndarray, sequence_starts: np.ndarray, sites: _BothStrands
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a `Lattice`."""
    count = len(sites.position) + len(sequence_starts)
    sources = tables.barred.shape[2]
    position = np.zeros(count, np.int32)
    kind = np.full(count, BEGIN, np.int32)
    site = np.full(count, NONE, np.int32)
    earliest = np.zeros((count, sources), np.int32)

    next_plus = 0
    next_minus = len(sites.position) - 1
    sequence = 0
    last_break = 0
    for junction in range(1, count):
        is_minus = next_plus == sites.on_plus or (
            next_minus >= sites.on_plus and sites.position[next_minus] < sites.position[next_plus]
        )
        chosen = next_minus if is_minus else next_plus
        # Every parse passes the breaks, so no intergenic length is measured across two sequences.
        if next_plus > next_minus or sites.position[chosen] >= sequence_starts[sequence + 1]:
            sequence += 1
            earliest[junction, 0] = last_break
            last_break = sequence_starts[sequence] - 1
            position[junction] = last_break
            kind[junction] = BREAK if junction < count - 1 else END
            continue
        next_plus += 1 - is_minus
        next_minus -= is_minus

        here = sites.position[chosen]
        offset = np.uint32(here) % np.uint32(3)
        left = _pair_at(bases, here - 2)
        right = _pair_at(bases, here)
        found = tables.kind[int(is_minus), sites.kind[chosen], sites.phase[chosen], offset, left]
        wall = sites.reach[chosen] if tables.closes_exon[found] else last_break
        position[junction] = here
        kind[junction] = found
        site[junction] = chosen
        for source in range(sources):
            earliest[junction, source] = max(wall, tables.barred[found, right, source])
    return position, kind, site, earliest
