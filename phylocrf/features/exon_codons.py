"""The codons that a view's candidate exons are made of, each listed once."""

from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import GAP, UNALIGNED, UNKNOWN
from phylocrf.data.candidates import Candidates
from phylocrf.data.genetic_code import NO_CODON
from phylocrf.data.intervals import covered_positions
from phylocrf.data.window import Window
from phylocrf.jit import inlined, lean_kernel

# A species has one of the 64 codons, or one of these.
INDEL = NO_CODON  # one begins in the codon; add how far it shifts the frame, from 0 to 2
DELETED = INDEL + 3  # by a deletion that began in an earlier codon
UNREAD = DELETED + 1  # not aligned, or unknown


class ExonCodons(NamedTuple):
    """Codons by frame, and then by position. Those that an intron splits are left out."""

    position: np.ndarray  # (codons,) of the first base
    codes: np.ndarray  # (species, codons) uint8
    first: np.ndarray  # (exons,) each exon has the codons from `first` up to `end`
    end: np.ndarray

    @classmethod
    def of(cls, window: Window, sites: Candidates) -> ExonCodons:
        opening, closing = sites.exons.T
        start = sites.position[opening] + -sites.phase[opening].astype(np.int64) % 3
        has_stop = sites.grammar.is_stop[sites.kind[closing]]
        count = np.maximum((sites.position[closing] - start) // 3 - has_stop, 0)

        # The three frames are laid end to end, and overlapping exons merge into runs.
        frame_length = len(window) // 3 + 1
        listed, first = covered_positions(start % 3 * frame_length + start // 3, count)

        frame, number = np.divmod(listed, frame_length)
        position = (3 * number + frame).astype(np.int32)
        codes = np.empty((len(window.species), len(position)), np.uint8)
        _read_codons(window.bases, window.insertions, position, codes)
        return cls(position, codes, first, first + count)


@lean_kernel
def _read_codons(
    bases: np.ndarray, insertions: np.ndarray, position: np.ndarray, codes: np.ndarray
) -> None:
    one = np.uint64(1)
    two = np.uint64(2)
    for species in range(len(bases)):
        row = bases[species]
        inserted = insertions[species]
        read = codes[species]
        for codon in range(len(position)):
            at = np.uint64(position[codon])
            first = row[at]
            second = row[at + one]
            third = row[at + two]
            has_insertion = inserted[at] | inserted[at + one] | inserted[at + two]
            if (first | second | third) < UNKNOWN and not has_insertion:
                read[codon] = 16 * first + 4 * second + third
            elif first == UNALIGNED:
                read[codon] = UNREAD
            else:
                read[codon] = _read_indels(row, inserted, position[codon])


@inlined
def _read_indels(row: np.ndarray, inserted: np.ndarray, start: int) -> int:
    """The code of a codon that is not three plain bases."""
    code = UNREAD
    net_length = 0
    for at in range(start, start + 3):
        if row[at] == GAP and row[at - 1] != GAP:
            end = at
            while end < len(row) and row[end] == GAP:
                end += 1
            net_length -= end - at
            code = INDEL
        elif row[at] == GAP and code == UNREAD:
            code = DELETED
        if inserted[at]:
            net_length += inserted[at]
            code = INDEL
    return INDEL + net_length % 3 if code == INDEL else code
