"""Finding matches with minimap2: across a relative, and with short seeds in a small part of it."""

import math
import os
import tempfile
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from phylocrf.data.alphabet import CODE_BITS, UNKNOWN, decode, kmer_codes
from phylocrf.data.region import Region
from phylocrf.io.extras import require
from phylocrf.io.fasta import Fasta
from phylocrf.io.spool import naming_scratch_folder
from phylocrf.sources.aligning.matches import Match, Strand

_QUERY = 50_000  # bases of the target at a time
_QUERY_MARGIN = 500  # on each side, so that no match is lost for being cut short
_COPIED_AT_ONCE = 2**22
_REPEAT_WORD = 12  # bases
_MOST_COPIES = 12  # of a word, in one query

# minimap2's flags
_NO_LONG_JOINS = 0x400
_FORWARD_ONLY = 0x100000
_NO_INVERSIONS = 0x200000000

# A match, a mismatch, and opening and extending a gap. mappy cannot set the drop in score at which
# an extension is given up, so these are three times the usual size, which cuts that.
_SCORING = (6, 8, 30, 2)
# The time goes with the width of the band. A longer indel ends a match, and the next goes on.
_BAND = 60


class _Search(NamedTuple):
    least_seed: int
    spare_seed_bases: int  # beyond the length at which a seed occurs once by chance
    seed_spacing: int  # minimap2's window of minimizers
    least_score: int
    flags: int

    def aligner(self, indexed_bases: int, **source: Any) -> Any:
        chance_length = math.ceil(math.log(indexed_bases, 4))
        seed = max(chance_length + self.spare_seed_bases, self.least_seed)
        return require("mappy", "align").Aligner(
            **source,
            k=seed,
            w=self.seed_spacing,
            min_cnt=2,
            min_chain_score=2 * seed,
            min_dp_score=self.least_score,
            bw=_BAND,
            bw_long=_BAND,
            best_n=0,  # no secondary matches
            scoring=_SCORING,
            extra_flags=self.flags | _NO_LONG_JOINS,
        )


_WIDE = _Search(
    least_seed=13, spare_seed_bases=1, seed_spacing=8, least_score=200, flags=_NO_INVERSIONS
)
_CLOSE = _Search(
    least_seed=8, spare_seed_bases=3, seed_spacing=6, least_score=150, flags=_FORWARD_ONLY
)


class Index:
    """Some pieces of a relative's sequences, in which any thread may search.

    It is built on first use, so each worker of a cluster builds its own.
    """

    def __init__(self, relative: Fasta, pieces: Sequence[Region], threads: int) -> None:
        self._relative = relative
        self._pieces = pieces
        self._threads = threads
        self._aligner: Any = None
        self._building = threading.Lock()

    def __reduce__(self) -> tuple:
        return Index, (self._relative, self._pieces, self._threads)

    def _build(self) -> Any:
        relative = self._relative
        pieces = self._pieces
        threads = min(self._threads, os.process_cpu_count() or 1)
        # Only from a file does mappy index several sequences, and leave out frequent seeds.
        with naming_scratch_folder(), tempfile.NamedTemporaryFile("w", prefix="phylocrf-") as copy:
            for number, piece in enumerate(pieces):
                copy.write(f">{number}\n")
                for tile in piece.tiles(_COPIED_AT_ONCE):
                    copy.write(f"{decode(relative.cells(tile) & CODE_BITS)}\n")
            copy.flush()
            bases = sum(piece.length for piece in pieces)
            return _WIDE.aligner(bases, fn_idx_in=copy.name, n_threads=threads)

    def close(self) -> None:
        """Free the memory at once, whatever still refers to this."""
        self._aligner = None

    def search(self, target: Fasta, region: Region) -> list[Match]:
        """The best matches of each part of a region."""
        with self._building:
            if self._aligner is None:
                self._aligner = self._build()
        matches = []
        for tile in region.tiles(_QUERY):
            query = tile.widened(_QUERY_MARGIN).clip(0, target.lengths[tile.sequence])
            for hit in self._aligner.map(_without_tandem_repeats(target.cells(query) & CODE_BITS)):
                if match := self._as_match(hit, query.start).clipped(tile.start, tile.end):
                    matches.append(match)
        return matches

    def _as_match(self, hit: Any, query_start: int) -> Match:
        piece = self._pieces[int(hit.ctg)]
        strand = Strand(piece.sequence, is_minus=hit.strand < 0)
        start = query_start + hit.q_st
        if not strand.is_minus:
            return Match.from_cigar(hit.cigar, strand, start, piece.start + hit.r_st)
        # minimap2 turned the target round, and here it is the relative that is turned.
        relative_start = self._relative.lengths[piece.sequence] - (piece.start + hit.r_en)
        return Match.from_cigar(hit.cigar[::-1], strand, start, relative_start)


def search_closely(
    target: np.ndarray, relative: np.ndarray, *, strand: Strand, start: int, relative_start: int
) -> list[Match]:
    """The matches between two short stretches of codes, which lie at the given places."""
    aligner = _CLOSE.aligner(len(relative), seq=_without_tandem_repeats(relative))
    return [
        Match.from_cigar(hit.cigar, strand, start + hit.q_st, relative_start + hit.r_st)
        for hit in aligner.map(_without_tandem_repeats(target))
    ]


def _without_tandem_repeats(codes: np.ndarray) -> str:
    """Letters, with N in the middle of each frequent word, so that satellites give no seeds.

    Each of their seeds would match each copy, and minimap2 would take minutes over one array.
    """
    words = kmer_codes(codes, _REPEAT_WORD, before=_REPEAT_WORD // 2)
    ordered = np.sort(words[words < 4**_REPEAT_WORD])
    later = ordered[_MOST_COPIES:]
    frequent = later[later == ordered[: len(later)]]
    if len(frequent):
        codes = np.where(np.isin(words, np.unique(frequent)), UNKNOWN, codes)
    return decode(codes)
