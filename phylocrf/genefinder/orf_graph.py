"""Merging both strands' candidate sites into one lattice: the implicit ORF graph."""

from collections.abc import Sequence

import numpy as np

from phylocrf.crf.lattice import NONE, Lattice
from phylocrf.data.alphabet import GAP, UNKNOWN
from phylocrf.data.candidates import Candidates
from phylocrf.genefinder.grammar import BEGIN, BREAK, END, Grammar, Tables
from phylocrf.jit import kernel


def build_lattice(
    grammar: Grammar,
    bases: np.ndarray,
    strands: Sequence[Candidates],
    listed: Sequence[np.ndarray] = (),
) -> Lattice:
    """Sites and listed segments are numbered with the plus strand's first.

    `listed` holds, for each strand, (segments, 2) numbers of each segment's 5' and 3' site.
    """
    plus, minus = strands
    sequence_starts = np.flatnonzero((bases[:-1] == GAP) & (bases[1:] != GAP)) + 1
    position, kind, site, earliest = _merge(
        grammar.tables,
        bases,
        np.append(sequence_starts, len(bases) + 1),
        np.concatenate([plus.position, len(bases) - minus.position]),
        np.concatenate([plus.kind, minus.kind]),
        np.concatenate([plus.phase, minus.phase]),
        np.concatenate([plus.reach, len(bases) - minus.reach]),
        len(plus),
    )
    pairs = np.zeros((0, 3), np.int32)
    if listed:
        pairs = junctions_of_sites(site)[
            np.concatenate([listed[0], listed[1][:, ::-1] + len(plus)])
        ]
        pairs = np.column_stack([pairs, np.arange(len(pairs), dtype=np.int32)])
    return Lattice(grammar.syntax, position, kind, site, earliest, pairs)


def junctions_of_sites(site: np.ndarray) -> np.ndarray:
    junction = np.empty(len(site), np.int32)
    junction[site] = np.arange(
        len(site)
    )  # Those with no site land on the last entry, which no site has.
    return junction


@kernel
def _merge(
    tables: Tables,
    bases: np.ndarray,
    sequence_starts: np.ndarray,
    positions: np.ndarray,
    kinds: np.ndarray,
    phases: np.ndarray,
    reaches: np.ndarray,
    on_plus: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    count, sources = len(positions) + len(sequence_starts), tables.barred.shape[2]
    position, kind = np.zeros(count, np.int32), np.full(count, BEGIN, np.int32)
    site, earliest = np.full(count, NONE, np.int32), np.zeros((count, sources), np.int32)
    plus, minus, sequence, last_break = 0, len(positions) - 1, 0, 0
    for junction in range(1, count):
        is_minus = plus == on_plus or (minus >= on_plus and positions[minus] < positions[plus])
        own = minus if is_minus else plus
        # Every parse passes the breaks, so no intergenic length is measured across two sequences.
        if plus > minus or positions[own] >= sequence_starts[sequence + 1]:
            sequence += 1
            earliest[junction, 0], last_break = last_break, sequence_starts[sequence] - 1
            position[junction], kind[junction] = last_break, BREAK if junction < count - 1 else END
            continue
        plus, minus, here = plus + 1 - is_minus, minus - is_minus, positions[own]
        left = 5 * min(bases[here - 2], UNKNOWN) + min(bases[here - 1], UNKNOWN)
        right = 5 * min(bases[here], UNKNOWN) + min(bases[here + 1], UNKNOWN)
        found = tables.kind[
            int(is_minus), kinds[own], phases[own], np.uint32(here) % np.uint32(3), left
        ]
        wall = reaches[own] if tables.closes_exon[found] else last_break
        position[junction], kind[junction], site[junction] = here, found, own
        for source in range(sources):
            earliest[junction, source] = max(wall, tables.barred[found, right, source])
    return position, kind, site, earliest
