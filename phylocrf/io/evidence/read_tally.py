"""Junctions and coverage, summed over any number of reads in any order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import decode
from phylocrf.data.evidence import INTRON, TRANSCRIBED
from phylocrf.io.evidence.file import EvidenceTally
from phylocrf.io.evidence.intervals import Interval
from phylocrf.io.evidence.reference import EvidenceGenome

WHOLE_READ = 60  # Weights are whole numbers, so that their sums do not depend on the order.

_BIN = 32  # bases of coverage
_STRAND_OF_ENDS = {"GTAG": 1, "GCAG": 1, "ATAC": 1, "CTAC": -1, "CTGC": -1, "GTAT": -1}
_STRANDED = 0.6  # the share of junctions whose reads lie one way round, less that of the others
_LEAST_TO_TELL = 20  # junctions
_LIBRARIES = {1: "stranded as the RNA", -1: "stranded against the RNA", 0: "not stranded"}


class Blocks(NamedTuple):
    """The aligned stretches of some reads, each read's from left to right. Introns part them."""

    read: np.ndarray
    sequence: np.ndarray
    start: np.ndarray
    end: np.ndarray
    is_reversed: np.ndarray  # as the first read of its pair lies
    weight: np.ndarray


_Junction = tuple[int, int, int]  # the number of its sequence, its start and its end


class ReadTally:
    def __init__(
        self, names: Sequence[str], lengths: Sequence[int], genome: EvidenceGenome
    ) -> None:
        for name, length in zip(names, lengths, strict=True):
            if genome.length(name) not in (None, length):
                raise ValueError(
                    f"the reads were aligned to {length:,} bases of {name}, and the genome has"
                    f" {genome.length(name):,}: they are different assemblies"
                )
        self._names = names
        self._lengths = np.array(lengths, np.int64)
        self._genome = genome
        self._first_bin = np.append(0, np.cumsum(self._lengths // _BIN + 2))
        # How the depth changes at each bin, by `is_reversed`. Pages that stay 0 take no memory.
        self._depth_changes = np.zeros((2, self._first_bin[-1]), np.int32)
        self._junctions: dict[_Junction, list[int]] = defaultdict(lambda: [0, 0])  # likewise

    def add(self, blocks: Blocks) -> None:
        way = blocks.is_reversed.astype(np.intp)
        weight = blocks.weight.astype(np.int32)
        for ends, sign in ((blocks.start, 1), (blocks.end, -1)):
            inside = np.clip(ends, 0, self._lengths[blocks.sequence])
            bins = self._first_bin[blocks.sequence] + (inside + _BIN // 2) // _BIN
            np.add.at(self._depth_changes.ravel(), way * self._first_bin[-1] + bins, sign * weight)

        before = np.flatnonzero(blocks.read[1:] == blocks.read[:-1])
        columns = (blocks.sequence[before], blocks.end[before], blocks.start[before + 1])
        places = zip(*(column.tolist() for column in columns), strict=True)
        for place, way_round, amount in zip(
            places, way[before].tolist(), weight[before].tolist(), strict=True
        ):
            self._junctions[place][way_round] += amount

    def intervals(self, tally: EvidenceTally) -> Iterator[Interval]:
        strands = self._strands()
        library = self._library(strands)
        tally.format += f", {_LIBRARIES[library]}"
        for junction, weights in self._junctions.items():
            sequence, start, end = junction
            strand = strands.get(junction) or library * int(np.sign(weights[0] - weights[1]))
            if reads := sum(weights) / WHOLE_READ:
                yield Interval(self._names[sequence], start, end, strand, INTRON, score=reads)
        yield from self._coverage(library)

    def _strands(self) -> dict[_Junction, int]:
        """Of those junctions whose splice sites tell."""
        by_sequence = defaultdict(list)
        for sequence, start, end in self._junctions:
            by_sequence[sequence].append((start, end))
        strands = {}
        for sequence, spans in by_sequence.items():
            name = self._names[sequence]
            if not self._genome.can_read(name, 1):
                continue
            text = decode(self._genome.read(name, 0, int(self._lengths[sequence])))
            for start, end in spans:
                if strand := _STRAND_OF_ENDS.get(text[start : start + 2] + text[end - 2 : end]):
                    strands[sequence, start, end] = strand
        return strands

    def _library(self, strands: dict[_Junction, int]) -> int:
        """1 if first reads lie as their RNA does, -1 if the other way round, and otherwise 0."""
        if len(strands) < _LEAST_TO_TELL:
            return 0
        forward, backward = np.transpose([self._junctions[junction] for junction in strands])
        agreement = np.mean(np.sign(forward - backward) * np.array([*strands.values()]))
        return int(np.sign(agreement)) if abs(agreement) >= _STRANDED else 0

    def _coverage(self, library: int) -> Iterator[Interval]:
        """Runs of about one depth. The score is that over the median, as a power of 2."""
        bins_by_depth: Counter[int] = Counter()
        for _, _, depth in self._depths(library):
            depths, counts = np.unique(depth[depth > 0], return_counts=True)
            bins_by_depth.update(dict(zip(depths.tolist(), counts.tolist(), strict=True)))
        if not bins_by_depth:
            return
        depths, counts = np.transpose(sorted(bins_by_depth.items()))
        median = np.quantile(depths, 0.5, weights=counts, method="inverted_cdf")

        for sequence, strand, depth in self._depths(library):
            level = 2 ** np.round(np.log2(np.maximum(depth, 1) / median)) * (depth > 0)
            cuts = np.flatnonzero(np.diff(level, prepend=0))
            positions = np.minimum(cuts * _BIN, self._lengths[sequence]).tolist()
            for (start, end), score in zip(pairwise(positions), level[cuts].tolist(), strict=False):
                if score and start < end:
                    name = self._names[sequence]
                    yield Interval(name, start, end, strand, TRANSCRIBED, score=score)

    def _depths(self, library: int) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each sequence that has reads, a strand, and the depth of its bins, the last of them 0."""
        for sequence, (first, last) in enumerate(pairwise(self._first_bin.tolist())):
            changes = self._depth_changes[:, first:last]
            if not changes.any():
                continue
            forward, backward = changes.cumsum(axis=1)
            if library:
                yield sequence, library, forward
                yield sequence, -library, backward
            else:
                yield sequence, 0, forward + backward
