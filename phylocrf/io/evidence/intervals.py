"""The intervals that readers give, and the ways to make them from the blocks of a transcript."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.data.evidence import EXON, INTRON, NO_FRAME, TRANSCRIBED
from phylocrf.data.gene import Span, merge_spans
from phylocrf.io.evidence.reference import EvidenceGenome, count_stops

SHORTEST_INTRON = 20  # shorter gaps in a spliced alignment are deletions

# The kind that readers give a last coding exon that may end before its stop codon. It becomes
# EXON in `stop_codons.py`, where the genome is read once for all such exons.
LAST_EXON = -1

Phases = Sequence[int | None]  # for each exon, the bases before its first whole codon, if known


class Interval(NamedTuple):
    """One row of `Evidence`, with its sequence."""

    sequence: str
    start: int
    end: int
    strand: int
    kind: int
    frame: int = NO_FRAME
    score: float = 1.0


class SplicedParts(NamedTuple):
    """The parts of a transcript or of a spliced alignment."""

    sequence: str
    strand: int
    spans: Sequence[Span]  # left to right
    score: float = 1.0

    @property
    def length(self) -> int:
        return sum(end - start for start, end in self.spans)

    def introns(self) -> Iterator[Interval]:
        for (_, start), (end, _) in pairwise(self.spans):
            if end - start >= SHORTEST_INTRON:
                yield self._interval((start, end), INTRON)

    def as_transcript(self) -> Iterator[Interval]:
        for span in self.spans:
            yield self._interval(span, TRANSCRIBED)
        yield from self.introns()

    def coding_exons(self, phases: Phases) -> Iterator[Interval]:
        last = self.spans[-1 if self.strand > 0 else 0]
        for span, phase in zip(self.spans, phases, strict=True):
            kind = LAST_EXON if span == last else EXON
            yield self._interval(span, kind, frame_of(span, self.strand, phase))

    def as_gene(self, phases: Phases) -> Iterator[Interval]:
        yield from self.coding_exons(phases)
        yield from self.introns()

    def clipped(self, start: int, end: int) -> SplicedParts:
        """The parts between two positions."""
        spans = ((max(left, start), min(right, end)) for left, right in self.spans)
        return self._replace(spans=merge_spans(span for span in spans if span[0] < span[1]))

    def counted_phases(self, first_phase: int) -> list[int]:
        """The phases that follow from that of the 5' exon, if no frame is shifted."""
        phases = []
        bases_read = -first_phase
        for start, end in self.spans[:: self.strand]:
            phases.append(-bases_read % 3)
            bases_read += end - start
        return phases[:: self.strand]

    def inferred_phases(self, reference: EvidenceGenome) -> Phases:
        """For coding exons whose file gives no phase.

        A length that is no multiple of 3 means that one end is incomplete. Only the sequence can
        tell which: the right frame has no stop before its last codon.
        """
        if self.length % 3 == 0:
            return self.counted_phases(0)
        if reference.can_read(self.sequence, self.spans[-1][1]):
            exons = [reference.read(self.sequence, *span, self.strand) for span in self.spans]
            spliced = np.concatenate(exons[:: self.strand])
            open_phases = [phase for phase in range(3) if not count_stops(spliced[phase:-3])]
            if len(open_phases) == 1:
                return self.counted_phases(open_phases[0])
        return [None] * len(self.spans)

    def aligned_phases(self) -> Phases:
        """For a protein's alignment, which begins and ends with whole codons.

        A length that is no multiple of 3 means a frameshift somewhere, so that only the two outer
        blocks can be framed, each from its outer end.
        """
        if self.length % 3 == 0:
            return self.counted_phases(0)
        last_start, last_end = self.spans[-1 if self.strand > 0 else 0]
        phases: list[int | None] = [None] * len(self.spans)
        phases[-1] = (last_end - last_start) % 3
        phases[0] = 0
        return phases[:: self.strand]

    def _interval(self, span: Span, kind: int, frame: int = NO_FRAME) -> Interval:
        return Interval(self.sequence, *span, self.strand, kind, frame, self.score)


def frame_of(span: Span, strand: int, phase: int | None) -> int:
    """The position modulo 3 of the boundaries between codons."""
    if phase is None or not strand:
        return NO_FRAME
    start, end = span
    return (start + phase if strand > 0 else end - phase) % 3
