"""A grammar, spelt out as the labels and junctions of a semi-Markov lattice.

Both strands are read from left to right. An exon's label holds its strand and frame. An intron's
holds its strand, how many bases of a split codon lie to its left, and which bases to its right
would complete a stop codon.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from phylocrf.crf.lattice import NEVER, NONE, Syntax
from phylocrf.data.alphabet import UNKNOWN, encode, reverse_complement
from phylocrf.data.grammar import Frame, Grammar, State, stop_codons
from phylocrf.data.layout import FREE, GeneLayout

BEGIN, END, BREAK = range(3)  # the first kinds of junction; a break lies between two sequences
BASE_PAIRS = list(product(range(UNKNOWN + 1), repeat=2))

Bases = tuple[int, ...]


class Label(NamedTuple):
    state: State
    is_minus: bool = False
    frame: int = 0  # exon: codons start at positions equal to this, modulo 3. Intron: its phase
    stop_endings: frozenset[Bases] = frozenset()  # intron: what would complete a stop codon


class Junction(NamedTuple):
    closes: tuple[Label, ...]
    opens: Label | None
    is_minus: bool = False
    site: int = NONE  # the kind of site
    phase: int = 0


class JunctionTables(NamedTuple):
    """What turns a candidate site into a junction."""

    kind: np.ndarray  # (strand, kind of site, phase, position % 3, pair of bases to the left)
    # (kinds, pair of bases to the right, sources) 0, or NEVER if a source would make a stop codon
    barred: np.ndarray
    closes_exon: np.ndarray  # (kinds,)


@dataclass(frozen=True, eq=False)
class Junctions:
    """Every label and every kind of junction that a grammar can give rise to."""

    layout: GeneLayout

    @cached_property
    def kinds(self) -> list[Junction]:
        outside = Label(self.layout.grammar.background)
        begin = Junction(closes=(), opens=outside)
        end = Junction(closes=(outside,), opens=None)
        between_sequences = Junction(closes=(outside,), opens=outside)
        return [begin, end, between_sequences, *dict.fromkeys(self._at_sites)]

    @cached_property
    def labels(self) -> list[Label]:
        """The background comes first."""
        return list(dict.fromkeys(kind.opens for kind in self.kinds if kind.opens))

    @cached_property
    def is_minus(self) -> np.ndarray:
        """For each kind, whether it is on the minus strand."""
        return np.array([kind.is_minus for kind in self.kinds])

    @cached_property
    def tables(self) -> JunctionTables:
        grammar = self.layout.grammar
        numbers = {junction: number for number, junction in enumerate(self.kinds)}
        kind = np.array([numbers[junction] for junction in self._at_sites], np.int32)
        barred = np.zeros((len(self.kinds), len(BASE_PAIRS), self._sources), np.int32)
        closes_exon = np.zeros(len(self.kinds), bool)
        for number, junction in enumerate(self.kinds):
            for source, label in enumerate(junction.closes):
                closes_exon[number] = label.state.frame is Frame.READ
                if label.stop_endings:
                    stops = [pair[: 3 - label.frame] in label.stop_endings for pair in BASE_PAIRS]
                    barred[number, stops, source] = NEVER
        shape = (2, len(grammar.kinds), 3, 3, len(BASE_PAIRS))
        return JunctionTables(kind.reshape(shape), barred, closes_exon)

    @cached_property
    def syntax(self) -> Syntax:
        layout = self.layout
        numbers = {label: number for number, label in enumerate(self.labels)}
        states = [label.state for label in self.labels]
        cycles = [self._cycle(label) for label in self.labels]
        tracks = list(dict.fromkeys(cycles))
        closes = np.full((len(self.kinds), self._sources), NONE)
        transition = np.full(closes.shape, FREE)
        for number, kind in enumerate(self.kinds):
            closes[number, : len(kind.closes)] = [numbers[label] for label in kind.closes]
            if kind.site != NONE:
                transition[number] = layout.signal_transition(kind.site, kind.phase)
        arrays = {
            "cycle": tracks,
            "track": [tracks.index(cycle) for cycle in cycles],
            "stay": [layout.stay(state) for state in states],
            "shortest": [state.shortest for state in states],
            "bound": [max(state.bound, state.shortest) for state in states],
            "tail_type": [layout.tail_type(state) for state in states],
            "closes": closes,
            "opens": [numbers[kind.opens] if kind.opens else NONE for kind in self.kinds],
            "transition": transition,
            "segment_type": self._segment_types(),
        }
        return Syntax(**{name: np.array(array, np.int32) for name, array in arrays.items()})

    @cached_property
    def _sources(self) -> int:
        return max(len(kind.closes) for kind in self.kinds)

    @cached_property
    def _at_sites(self) -> list[Junction]:
        """The junction for each entry of `JunctionTables.kind`."""
        grammar = self.layout.grammar
        junctions = []
        kinds = range(len(grammar.kinds))
        for is_minus, kind, phase, offset in product((False, True), kinds, range(3), range(3)):
            signal = grammar.kinds[kind]
            left = grammar.state(signal.to_state if is_minus else signal.from_state)
            right = grammar.state(signal.from_state if is_minus else signal.to_state)
            bases_to_left = -phase % 3 if is_minus else phase
            closed = self._labels_after_pairs(left, is_minus, bases_to_left, offset)
            opened = self._labels_after_pairs(right, is_minus, bases_to_left, offset)
            closes = tuple(dict.fromkeys(closed))
            junctions += [Junction(closes, label, is_minus, kind, phase) for label in opened]
        return junctions

    def _labels_after_pairs(
        self, state: State, is_minus: bool, bases_to_left: int, offset: int
    ) -> list[Label]:
        """A state's label at a junction, for each pair of bases before that junction."""
        if state.frame is Frame.HELD:
            beginnings = [pair[2 - bases_to_left :] for pair in BASE_PAIRS]
            endings = [self._stop_endings[is_minus].get(bases, frozenset()) for bases in beginnings]
            return [Label(state, is_minus, bases_to_left, ending) for ending in endings]
        if state.frame is Frame.READ:
            label = Label(state, is_minus, (offset - bases_to_left) % 3)
        else:
            label = Label(state, is_minus and state is not self.layout.grammar.background)
        return [label] * len(BASE_PAIRS)

    @cached_property
    def _stop_endings(self) -> list[dict[Bases, frozenset[Bases]]]:
        """For each strand, what would complete a stop codon after its first one or two bases."""
        by_strand = []
        for is_minus in (False, True):
            endings: dict[Bases, frozenset[Bases]] = {}
            for codon, cut in product(map(encode, stop_codons(self.layout.code)), (1, 2)):
                bases = tuple((reverse_complement(codon) if is_minus else codon).tolist())
                endings[bases[:cut]] = endings.get(bases[:cut], frozenset()) | {bases[cut:]}
            by_strand.append(endings)
        return by_strand

    def _cycle(self, label: Label) -> tuple[int, ...]:
        """The class of content that a label reads at each position modulo 3."""
        first = self.layout.content_class(label.state, label.is_minus)
        if label.state.frame is not Frame.READ:
            return (first,) * 3
        offsets = [(position - label.frame) % 3 for position in range(3)]
        return tuple(first + (2 - offset if label.is_minus else offset) for offset in offsets)

    def _segment_types(self) -> np.ndarray:
        """(opening kind, closing kind). A segment that an edge cuts has no type."""
        ends = list(dict.fromkeys((kind.is_minus, kind.site) for kind in self.kinds))
        types = np.array([[self._segment_type(*left, *right) for right in ends] for left in ends])
        numbers = [ends.index((kind.is_minus, kind.site)) for kind in self.kinds]
        return types[np.ix_(numbers, numbers)]

    def _segment_type(
        self, left_is_minus: bool, left: int, right_is_minus: bool, right: int
    ) -> int:
        grammar = self.layout.grammar
        if NONE in (left, right) or grammar.is_edge[left] or grammar.is_edge[right]:
            return NONE
        opener = grammar.kinds[left]
        if (opener.from_state if left_is_minus else opener.to_state) == grammar.background.name:
            return self.layout.gap_type(left_is_minus, right_is_minus)
        first, last = (right, left) if left_is_minus else (left, right)
        found = self.layout.segment_type(first, last)
        return NONE if found is None else found


@lru_cache(maxsize=16)
def junctions_of(grammar: Grammar) -> Junctions:
    """Spelling a grammar out takes a while, and many CRFs share one."""
    return Junctions(GeneLayout(grammar))
