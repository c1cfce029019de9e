"""What lies beyond the coding sequences of some genes, and the UTRs that could fill it.

Everything here looks outwards from a coding sequence: downstream for a 3' UTR, and upstream for a
5' UTR. Positions grow in that direction, so one piece of code serves both sides and both strands.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, reverse
from phylocrf.data.evidence import RNA, TRANSCRIBED, Evidence
from phylocrf.data.gene import Span, Transcript, merge_spans
from phylocrf.data.grammar import Grammar
from phylocrf.features.splice_junctions import SpliceJunctions
from phylocrf.features.view import View

STEP = 10  # bases between the ends that a UTR can have
REACH = 100_000  # how far from its coding sequence a UTR's last exon can begin
_STRAY = 0.01  # of the reads of the strongest junction that it overlaps


class Side(NamedTuple):
    """The grammar of one kind of UTR: exons, joined by introns that reads have shown."""

    name: str
    is_upstream: bool
    longest_exon: int
    choices: tuple[int, ...]  # for each intron in turn, how many junctions are tried


SIDES = (
    Side("five_prime", is_upstream=True, longest_exon=1200, choices=(5, 2, 1)),
    Side("three_prime", is_upstream=False, longest_exon=4000, choices=(3, 2, 1)),
)


class Splicing(NamedTuple):
    """One way to splice a UTR. Where its last exon ends is still open."""

    gene: int  # a place in `Flanks.genes`
    introns: tuple[int, ...]  # places in `Flanks.junctions`
    start: int  # of the last exon
    ends: int  # how many it can have, a STEP apart


class Placed(NamedTuple):
    """A transcript in the coordinates of some `Flanks`."""

    exons: tuple[Span, ...]
    utr: tuple[Span, ...]  # on the side at hand


@dataclass(frozen=True, eq=False)
class Flanks:
    """One side of the genes on one strand of a window."""

    side: Side
    is_mirrored: bool  # whether its positions run against the window's
    bases: np.ndarray
    junctions: SpliceJunctions
    coverage: Evidence
    genes: list[Placed]
    others: list[Placed]  # all genes on this strand
    opposite: list[Placed]  # and those on the other

    @classmethod
    def of(
        cls,
        side: Side,
        view: View,
        grammar: Grammar,
        genes: Sequence[Transcript],
        neighbours: Sequence[Transcript],
    ) -> Flanks:
        """`genes` are on the view's strand. All transcripts have the window's coordinates."""
        length = len(view)
        strand = "-" if view.mirror_of else "+"
        is_mirrored = side.is_upstream == (strand == "+")

        def place(gene: Transcript) -> Placed:
            gene = gene.mirrored(length) if is_mirrored else gene
            return Placed(gene.exons, tuple(span for span in gene.utrs if span[0] >= gene.end))

        junctions = view.junctions(RNA, grammar)
        junctions = junctions.select(junctions.shares() >= _STRAY)
        coverage = view.evidence(RNA)
        coverage = coverage.select(coverage.kind == TRANSCRIBED)
        return cls(
            side=side,
            is_mirrored=is_mirrored,
            bases=reverse(view.target) if side.is_upstream else view.target,
            junctions=junctions.mirrored(length) if side.is_upstream else junctions,
            coverage=coverage.mirrored(length) if side.is_upstream else coverage,
            genes=list(map(place, genes)),
            others=[place(gene) for gene in neighbours if gene.strand == strand],
            opposite=[place(gene) for gene in neighbours if gene.strand != strand],
        )

    def splicings(self) -> list[Splicing]:
        """Gene by gene. No exon holds an unknown base, or one that codes on the same strand."""
        unknown = np.flatnonzero(np.diff(self.bases >= UNKNOWN, prepend=False, append=False))
        coding = [exon for gene in self.others for exon in gene.exons]
        walls = merge_spans(
            coding + [(start, end) for start, end in unknown.reshape(-1, 2).tolist()]
        )
        starts, ends, reads = (column.tolist() for column in self.junctions)

        def room_at(start: int) -> int:
            wall = walls[bisect_left(walls, start + 1, key=lambda span: span[1])][0]
            return min(wall - start, self.side.longest_exon)

        def extend(
            gene: int, introns: tuple[int, ...], start: int, limit: int
        ) -> Iterator[Splicing]:
            room = room_at(start)
            if room >= STEP:
                yield Splicing(gene, introns, start, room // STEP)
            if len(introns) < len(self.side.choices):
                # An intron may touch the coding sequence, but not another intron.
                first = bisect_left(starts, start + bool(introns))
                ahead = range(first, bisect_left(starts, start + room))
                ranked = sorted((n for n in ahead if ends[n] < limit), key=lambda n: -reads[n])
                for intron in ranked[: self.side.choices[len(introns)]]:
                    yield from extend(gene, (*introns, intron), ends[intron], limit)

        edges = (gene.exons[-1][1] for gene in self.genes)
        return [
            splicing
            for number, edge in enumerate(edges)
            for splicing in extend(number, (), edge, min(edge + REACH, len(self.bases)))
        ]

    def exons(self, splicing: Splicing, end: int) -> list[Span]:
        """Those of the UTR that has the end of that number, from 0. The first may be empty."""
        edges = [self.genes[splicing.gene].exons[-1][1]]
        for intron in splicing.introns:
            edges += [int(self.junctions.start[intron]), int(self.junctions.end[intron])]
        edges.append(splicing.start + (end + 1) * STEP)
        return list(zip(edges[::2], edges[1::2], strict=True))

    def in_window(self, span: Span) -> Span:
        start, end = span
        return (len(self.bases) - end, len(self.bases) - start) if self.is_mirrored else span
