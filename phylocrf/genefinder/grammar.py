"""The gene grammar, as labels and junctions of a semi-Markov lattice.

Both strands are read from left to right. An exon's label holds its strand and frame. An intron's
holds its strand, how many bases of a split codon lie to its left, and which bases to its right
would complete a stop codon.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from phylocrf.caching import cached_property
from phylocrf.crf.lattice import NEVER, NONE, Syntax
from phylocrf.data import candidates as sites
from phylocrf.data.alphabet import T
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.layout import Layout, SegmentType

PLUS, MINUS = STRANDS = range(2)
CLASSES = ("intergenic", "intron", "codon1", "codon2", "codon3")
INTERGENIC, INTRON, CODON = range(3)  # the minus strand's classes follow the plus strand's
PER_STRAND = len(CLASSES) - 1

FREE, STAY_INTERGENIC, STAY_INTRON, STAY_EXON, _FIRST_SIGNAL = range(5)  # transitions
TRANSITIONS = _FIRST_SIGNAL + 3 * sites.KINDS

TANDEM, CONVERGENT, DIVERGENT, INTRON_LENGTH, SINGLE, INITIAL, INTERNAL, TERMINAL = range(8)
EXON_TYPES = {
    (sites.START, sites.STOP): SINGLE,
    (sites.START, sites.DONOR): INITIAL,
    (sites.ACCEPTOR, sites.DONOR): INTERNAL,
    (sites.ACCEPTOR, sites.STOP): TERMINAL,
}

BEGIN, END, BREAK = range(3)  # the first kinds of junction; a break lies between two sequences
PAIRS = list(product(range(5), repeat=2))  # two bases, either of which may be unknown

# What lies 5' and 3' of each kind of site.
SIDES = {
    sites.START: ("intergenic", "exon"),
    sites.STOP: ("exon", "intergenic"),
    sites.DONOR: ("exon", "intron"),
    sites.ACCEPTOR: ("intron", "exon"),
    sites.EXON_IN: ("intergenic", "exon"),
    sites.EXON_OUT: ("exon", "intergenic"),
    sites.INTRON_IN: ("intergenic", "intron"),
    sites.INTRON_OUT: ("intron", "intergenic"),
}


def signal_transition(kind: int, phase: int) -> int:
    return _FIRST_SIGNAL + 3 * kind + phase


class Label(NamedTuple):
    part: str
    strand: int = PLUS
    frame: int = 0  # exon: codons start at positions equal to this, modulo 3. Intron: its phase
    fatal: frozenset[tuple[int, ...]] = frozenset()  # intron: what would complete a stop codon


class Junction(NamedTuple):
    closes: tuple[Label, ...]
    opens: Label | None
    strand: int = PLUS
    site: int = NONE
    phase: int = 0


class Tables(NamedTuple):
    """What turns a candidate site into a junction."""

    kind: np.ndarray  # (strand, site kind, phase, position % 3, pair of bases to the left)
    # (kinds, pair of bases to the right, sources) 0, or NEVER if a source would make a stop codon
    barred: np.ndarray
    closes_exon: np.ndarray  # (kinds,)


@dataclass(frozen=True)
class Grammar:
    """Lengths below a bound have explicit scores, and longer ones a geometric tail."""

    code: GeneticCode
    shortest_intron: int = 20
    intergenic_bound: int = 1
    intron_bound: int = 1
    exon_bound: int = 1

    @cached_property
    def layout(self) -> Layout:
        between = [
            SegmentType(name, self.intergenic_bound, TANDEM, STAY_INTERGENIC)
            for name in ("tandem", "convergent", "divergent")
        ]
        intron = SegmentType("intron", self.intron_bound, INTRON_LENGTH, STAY_INTRON)
        exons = [
            SegmentType(name, self.exon_bound, SINGLE, STAY_EXON)
            for name in ("single", "initial", "internal", "terminal")
        ]
        return Layout(CLASSES, TRANSITIONS, (*between, intron, *exons), self.code)

    @cached_property
    def _junctions(self) -> dict[tuple[int, ...], Junction]:
        """The junction for each entry of `Tables.kind`."""
        found: dict[tuple[int, ...], Junction] = {}
        for strand, kind, phase, offset in product(STRANDS, range(sites.KINDS), range(3), range(3)):
            left_bases = phase if strand == PLUS else -phase % 3
            exon = Label("exon", strand, (offset - left_bases) % 3)
            introns = self._introns[strand, left_bases]
            left, right = SIDES[kind][:: 1 if strand == PLUS else -1]
            for pair, intron in enumerate(introns):
                choices = {"intergenic": Label("intergenic"), "exon": exon, "intron": intron}
                closes = tuple(dict.fromkeys(introns)) if left == "intron" else (choices[left],)
                junction = Junction(closes, choices[right], strand, kind, phase)
                found[strand, kind, phase, offset, pair] = junction
        return found

    @cached_property
    def _introns(self) -> dict[tuple[int, int], list[Label]]:
        """By strand and phase, the label of an intron that follows each pair of bases."""
        stops: list[tuple[int, ...]] = [
            (n >> 4, n >> 2 & 3, n & 3) for n in np.flatnonzero(self.code.is_stop).tolist()
        ]
        read_as = {PLUS: stops, MINUS: [tuple(T - base for base in stop[::-1]) for stop in stops]}

        def fatal(strand: int, left: tuple[int, ...]) -> frozenset[tuple[int, ...]]:
            cut = len(left)
            return frozenset(stop[cut:] for stop in read_as[strand] if cut and stop[:cut] == left)

        return {
            (strand, phase): [
                Label("intron", strand, phase, fatal(strand, p[2 - phase :])) for p in PAIRS
            ]
            for strand, phase in product(STRANDS, range(3))
        }

    @cached_property
    def kinds(self) -> list[Junction]:
        outside = Label("intergenic")
        ends = [Junction((), outside), Junction((outside,), None), Junction((outside,), outside)]
        return [*ends, *dict.fromkeys(self._junctions.values())]

    @cached_property
    def labels(self) -> list[Label]:
        """Intergenic comes first."""
        return list(dict.fromkeys(kind.opens for kind in self.kinds if kind.opens))

    @cached_property
    def tables(self) -> Tables:
        number = {junction: index for index, junction in enumerate(self.kinds)}
        kind = np.array([number[junction] for junction in self._junctions.values()], np.int32)
        barred = np.zeros((len(self.kinds), len(PAIRS), self._sources), np.int32)
        for index, junction in enumerate(self.kinds):
            for source, label in enumerate(junction.closes):
                if label.fatal:
                    stops = [pair[: 3 - label.frame] in label.fatal for pair in PAIRS]
                    barred[index, stops, source] = NEVER
        closed = np.array([kind.closes[0].part if kind.closes else "" for kind in self.kinds])
        shape = len(STRANDS), sites.KINDS, 3, 3, len(PAIRS)
        return Tables(kind.reshape(shape), barred, closed == "exon")

    @cached_property
    def _sources(self) -> int:
        return max(len(kind.closes) for kind in self.kinds)

    @cached_property
    def syntax(self) -> Syntax:
        number = {label: index for index, label in enumerate(self.labels)}
        cycles = list(dict.fromkeys(map(_cycle, self.labels)))
        rules = {  # stay, shortest, bound, tail type
            "intergenic": (STAY_INTERGENIC, 1, self.intergenic_bound, TANDEM),
            "intron": (STAY_INTRON, self.shortest_intron, self.intron_bound, INTRON_LENGTH),
            "exon": (STAY_EXON, sites.SHORTEST_EXON, self.exon_bound, SINGLE),
        }
        stay, shortest, bound, tail = zip(
            *(rules[label.part] for label in self.labels), strict=True
        )
        padding = [NONE] * self._sources
        roles = {(kind.strand, kind.site) for kind in self.kinds}
        types = {(left, right): _segment_type(left, right) for left, right in product(roles, roles)}
        arrays = (
            cycles,
            [cycles.index(_cycle(label)) for label in self.labels],
            stay,
            shortest,
            np.maximum(bound, shortest),
            tail,
            [[*map(number.get, kind.closes), *padding][: self._sources] for kind in self.kinds],
            [number[kind.opens] if kind.opens else NONE for kind in self.kinds],
            [
                [FREE if kind.site == NONE else signal_transition(kind.site, kind.phase)]
                * self._sources
                for kind in self.kinds
            ],
            [
                [
                    types[(left.strand, left.site), (right.strand, right.site)]
                    for right in self.kinds
                ]
                for left in self.kinds
            ],
        )
        return Syntax(*(np.array(array, np.int32) for array in arrays))


def _cycle(label: Label) -> tuple[int, ...]:
    if label.part == "intergenic":
        return (INTERGENIC,) * 3
    if label.part == "intron":
        return (INTRON + PER_STRAND * label.strand,) * 3
    offsets = [(position - label.frame) % 3 for position in range(3)]
    return tuple(CODON + (at if label.strand == PLUS else PER_STRAND + 2 - at) for at in offsets)


def _segment_type(left: tuple[int, int], right: tuple[int, int]) -> int:
    """From the strand and site kind at each end. Segments cut by a sequence's end have none."""
    gaps = {
        ((PLUS, sites.STOP), (PLUS, sites.START)): TANDEM,
        ((MINUS, sites.START), (MINUS, sites.STOP)): TANDEM,
        ((PLUS, sites.STOP), (MINUS, sites.STOP)): CONVERGENT,
        ((MINUS, sites.START), (PLUS, sites.START)): DIVERGENT,
    }
    if (left, right) in gaps:
        return gaps[left, right]
    ends = (left[1], right[1]) if left[0] == PLUS else (right[1], left[1])
    return INTRON_LENGTH if ends == (sites.DONOR, sites.ACCEPTOR) else EXON_TYPES.get(ends, NONE)
