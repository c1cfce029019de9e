"""What became of each candidate signal and exon in each species."""

import numpy as np

from phylocrf.data.alphabet import GAP, UNALIGNED, UNKNOWN
from phylocrf.data.candidates import Candidates, signal_flags
from phylocrf.data.genetic_code import NO_CODON
from phylocrf.data.grammar import MOTIF_REACH
from phylocrf.features.exon_codons import DELETED, INDEL, UNREAD, ExonCodons
from phylocrf.jit import inlined, kernel

INTACT = 0
ALTERED = 1  # a signal's motif is gone; an exon is open, but has lost a signal
BROKEN = 2  # a signal is deleted; an exon has a frameshift or a stop codon, or is mostly deleted
LOST = 3  # it does not align, although sequence nearby does
MISSING = 4  # nothing nearby aligns, as where an assembly has a hole, or the bases are unknown
FATES = MISSING  # those that are states on the tree

NEARBY = 2000  # bases

# Four counts of an exon's codons are summed at once, each in 16 bits from one of these on.
_UNREAD, _DELETED, _SHIFT, _STOPS = range(0, 64, 16)
_COUNT = 0xFFFF


def signal_fates(bases: np.ndarray, sites: Candidates, sequence: np.ndarray) -> np.ndarray:
    """(species, sites). `sequence` has the start and the end of each site's sequence.

    Those ends are no signals, and are missing everywhere.
    """
    grammar = sites.grammar
    around = bases.take(sites.position[:, None] + np.arange(-MOTIF_REACH, MOTIF_REACH + 1), axis=1)
    flags = signal_flags(np.pad(around.ravel(), (0, 2 * MOTIF_REACH)), grammar)
    flags = flags[: around.size].reshape(around.shape)[:, :, MOTIF_REACH]
    has_signal = flags >> np.minimum(sites.kind, len(grammar.signals) - 1) & 1 > 0
    nearest_base = sites.position - grammar.follows_motif[sites.kind]
    fates = _judge_signals(bases, nearest_base, sequence, has_signal, NEARBY)
    fates[:, grammar.is_edge[sites.kind]] = MISSING
    return fates


def exon_fates(sites: Candidates, signals: np.ndarray, codons: ExonCodons) -> np.ndarray:
    """(species, exons) the worst that befell each. `signals` has the fates of the sites."""
    counts = np.zeros(UNREAD + 1, np.int64)
    counts[:NO_CODON] = sites.grammar.code.is_stop[:NO_CODON].astype(np.int64) << _STOPS
    counts[INDEL : INDEL + 3] = np.arange(3) << _SHIFT
    counts[DELETED] = 1 << _DELETED
    counts[UNREAD] = 1 << _UNREAD
    return _judge_exons(sites.exons, signals, codons, counts)


@kernel
def _judge_signals(
    bases: np.ndarray,
    position: np.ndarray,
    sequence: np.ndarray,
    has_signal: np.ndarray,
    nearby: int,
) -> np.ndarray:
    fates = np.full(has_signal.shape, MISSING, np.uint8)
    for species in range(len(bases)):
        row = bases[species]
        start = 0  # of the last unaligned run that was met
        end = 0
        for site, here in enumerate(position):
            if has_signal[species, site]:
                fates[species, site] = INTACT
            elif row[here] < UNKNOWN:
                fates[species, site] = ALTERED
            elif row[here] == GAP:
                fates[species, site] = BROKEN
            elif row[here] == UNALIGNED:
                if not start <= here < end:
                    start, end = _unaligned_run(row, here, sequence[site, 0], sequence[site, 1])
                is_near_before = here - start < nearby and start > sequence[site, 0]
                is_near_after = end - here <= nearby and end < sequence[site, 1]
                if is_near_before or is_near_after:
                    fates[species, site] = LOST
    return fates


@inlined
def _unaligned_run(row: np.ndarray, here: int, least: int, most: int) -> tuple[int, int]:
    """The start and the end of the run that holds a position, within two limits."""
    start = here
    while start > least and row[np.uint64(start - 1)] == UNALIGNED:
        start -= 1
    end = here + 1
    while end < most and row[np.uint64(end)] == UNALIGNED:
        end += 1
    return start, end


@kernel
def _judge_exons(
    exons: np.ndarray, signals: np.ndarray, codons: ExonCodons, counts: np.ndarray
) -> np.ndarray:
    fates = np.empty((len(signals), len(exons)), np.uint8)
    before = np.zeros(len(codons.position) + 1, np.int64)
    for species in range(len(signals)):
        total = 0
        for codon, code in enumerate(codons.codes[species]):
            total += counts[code]
            before[np.uint64(codon + 1)] = total
        for exon in range(len(exons)):
            length = codons.end[exon] - codons.first[exon]
            inside = before[codons.end[exon]] - before[codons.first[exon]]
            shift = inside >> _SHIFT & _COUNT
            # Between two shifts that cancel, the frame is not the target's, so stops do not count.
            is_stopped = shift == 0 and inside >> _STOPS & _COUNT > 0
            ends = (signals[species, exons[exon, 0]], signals[species, exons[exon, 1]])
            if 2 * (inside >> _UNREAD & _COUNT) > length:
                fate = LOST if LOST in ends else MISSING
            elif shift % 3 or is_stopped or 2 * (inside >> _DELETED & _COUNT) > length:
                fate = BROKEN
            elif INTACT < ends[0] < MISSING or INTACT < ends[1] < MISSING:
                fate = ALTERED
            else:
                fate = INTACT if length or INTACT in ends else MISSING
            fates[species, exon] = fate
    return fates
