"""Finding the candidate sites on one strand."""

import numpy as np

from phylocrf.data.alphabet import GAP, UNKNOWN, reverse_complement
from phylocrf.data.candidates import (
    ACCEPTOR,
    EXON_IN,
    EXON_OUT,
    INTRON_IN,
    INTRON_OUT,
    SHORTEST_EXON,
    START,
    STOP,
    Candidates,
    signal_flags,
)
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.jit import kernel

ALL_PHASES = 0b111
ASSEMBLY_GAP = 10  # this many unknown bases in a row end the known sequence


def known_stretches(bases: np.ndarray) -> np.ndarray:
    """(stretches, 2) the spans between spacers and assembly gaps."""
    edges = np.flatnonzero(np.diff(bases >= UNKNOWN, prepend=True, append=True)).reshape(-1, 2)
    if not len(edges):
        return edges
    splits = edges[1:, 0] - edges[:-1, 1] >= ASSEMBLY_GAP
    return np.column_stack([edges[np.append(True, splits), 0], edges[np.append(splits, True), 1]])


def find_signals(bases: np.ndarray, code: GeneticCode) -> tuple[np.ndarray, np.ndarray]:
    """The position and kind of every signal's consensus, and of the known sequence's ends."""
    return _list_signals(signal_flags(bases, code), known_stretches(bases))


def make_candidates(
    position: np.ndarray, kind: np.ndarray, keep: np.ndarray | None = None
) -> Candidates:
    """One candidate for each phase in which a signal can bound an exon.

    The signals must include every stop codon and every end of the known sequence, but `keep`
    may leave any out: it holds a bit for each phase.
    """
    if keep is None:
        keep = np.full(len(kind), ALL_PHASES, np.uint8)
    needed = np.flatnonzero((keep > 0) | (kind == STOP) | (kind >= EXON_IN))
    return Candidates(*_add_frames(position.take(needed), kind.take(needed), keep.take(needed)))


def open_reading_frames(bases: np.ndarray, code: GeneticCode, shortest: int) -> list[Transcript]:
    """On both strands, each stop codon with its farthest ATG, if that makes `shortest` bases."""
    padded, found = np.pad(bases, ASSEMBLY_GAP, constant_values=GAP), []
    for minus, strand in enumerate((padded, reverse_complement(padded))):
        position, kind = find_signals(strand, code)
        sites = make_candidates(position, kind, (kind <= STOP).view(np.uint8))
        is_long = (sites.kind == START) & (sites.reach - sites.position >= shortest)
        ends, first = np.unique(sites.reach[is_long], return_index=True)
        closed = sites.find(ends, STOP, 0) >= 0
        for span in zip(
            sites.position[is_long][first[closed]].tolist(), ends[closed].tolist(), strict=True
        ):
            orf = Transcript("", "+", (span,)).shifted(-ASSEMBLY_GAP)
            found.append(orf.mirrored(len(bases)) if minus else orf)
    return sorted(found, key=lambda orf: orf.exons)


@kernel
def _list_signals(flags: np.ndarray, stretches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    position = np.empty(3 * len(flags) + 4 * len(stretches) + 4, np.int32)
    kind = np.empty(len(position), np.uint8)
    count = np.uint64(0)
    for start, end in stretches:
        for entry in (EXON_IN, INTRON_IN):
            position[count], kind[count] = start, entry
            count += np.uint64(1)
        for here in range(start, end + 1):
            found = flags[np.uint64(here)]
            # Writing always and advancing on a hit avoids a branch that cannot be predicted.
            for signal in range(4):
                position[count], kind[count] = here, signal
                count += np.uint64(found >> signal & 1)
        for entry in (EXON_OUT, INTRON_OUT):
            position[count], kind[count] = end, entry
            count += np.uint64(1)
    return position[:count], kind[:count]


@kernel
def _add_frames(
    positions: np.ndarray, kinds: np.ndarray, keep: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    # For each frame, the last end of an exon that opens at each signal.
    ahead = np.empty((len(kinds), 3), np.int32)
    nearest, second = np.zeros(3, np.int32), np.zeros(3, np.int32)
    for signal in range(len(kinds) - 1, -1, -1):
        here = positions[signal]
        if kinds[signal] == EXON_OUT:
            nearest[:], second[:] = here, here
        for frame in range(3):
            ahead[signal, frame] = nearest[frame] if nearest[frame] >= here + 3 else second[frame]
        if kinds[signal] == STOP:
            nearest[here % 3], second[here % 3] = here, nearest[here % 3]

    position, reach = np.empty(3 * len(kinds), np.int32), np.empty(3 * len(kinds), np.int32)
    kind, phase = np.empty(3 * len(kinds), np.uint8), np.empty(3 * len(kinds), np.uint8)
    behind = np.zeros(3, np.int32)
    count = 0
    for signal in range(len(kinds)):
        here, own = positions[signal], kinds[signal]
        if own == EXON_IN:
            behind[:] = here
        for offset in range(1 if own <= STOP else 3):
            frame = (here - offset) % 3
            opens = (own == START) | (own == ACCEPTOR) | (own == EXON_IN)
            limit = ahead[signal, frame] if opens else behind[frame]
            position[count], kind[count], phase[count], reach[count] = here, own, offset, limit
            room = limit - here if opens else here - limit
            count += ((own >= INTRON_IN) | (room >= SHORTEST_EXON)) & (keep[signal] >> offset & 1)
            if own == STOP:
                behind[frame] = here - 2
    return position[:count].copy(), kind[:count].copy(), phase[:count].copy(), reach[:count].copy()
