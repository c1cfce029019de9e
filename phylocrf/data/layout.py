"""How a model numbers the potentials that features fill."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.grammar import Frame, Grammar, State

BACKGROUND = 0  # the first class of content
DONT_CARE = -1  # as the class of a position: training accepts any label there
FREE = 0  # in a gene model, the transition at the ends of a sequence
TANDEM, CONVERGENT, DIVERGENT = GAP_TYPES = range(3)  # the first segment types of a gene model

_GAP_NAMES = ("tandem", "convergent", "divergent")
_SEGMENT_NAMES = {
    ("donor", "acceptor"): "intron",
    ("start", "stop"): "single",
    ("start", "donor"): "initial",
    ("acceptor", "donor"): "internal",
    ("acceptor", "stop"): "terminal",
}


class SegmentType(NamedTuple):
    name: str
    bound: int  # lengths below this have scores of their own
    tail: int  # the type whose entry 0 scores all longer segments
    stay: int  # the transition paid for each further position


@dataclass(frozen=True)
class Layout:
    classes: tuple[str, ...]  # of content on one strand; the first is the background
    transitions: int
    segment_types: tuple[SegmentType, ...] = ()

    @property
    def code(self) -> GeneticCode | None:
        """None unless the labels are parts of genes."""
        return None

    @property
    def duration_shape(self) -> tuple[int, int]:
        bounds = [kind.bound for kind in self.segment_types] or [1]
        return len(bounds), max(bounds)


class GeneLayout(Layout):
    """The numbering that follows from a grammar.

    The minus strand's classes follow the plus strand's. Transitions are FREE, then staying in each
    state, then each kind of site in each phase.
    """

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.scored_states = [state for state in grammar.states if not state.like]
        self._first_class: dict[str, int] = {}
        self._tails = {grammar.background.name: TANDEM}
        self._types: dict[tuple[str, str], int] = {}

        classes: list[str] = []
        for state in self.scored_states:
            self._first_class[state.name] = len(classes)
            classes += ["codon1", "codon2", "codon3"] if state.frame is Frame.READ else [state.name]

        outside = grammar.background
        types = [SegmentType(gap, outside.bound, TANDEM, self.stay(outside)) for gap in _GAP_NAMES]
        for state in self.scored_states[1:]:
            tail = self._tails[state.name] = len(types)
            for ends in self._ends_of(state):
                self._types[ends] = len(types)
                name = _SEGMENT_NAMES.get(ends, " to ".join(ends))
                types.append(SegmentType(name, state.bound, tail, self.stay(state)))

        transitions = self.signal_transition(len(grammar.kinds), 0)
        super().__init__(tuple(classes), transitions, tuple(types))

    @property
    def code(self) -> GeneticCode:
        return self.grammar.code

    @cached_property
    def per_strand(self) -> int:
        """How many classes each strand has to itself."""
        return len(self.classes) - 1

    def content_class(self, state: State, is_minus: bool = False) -> int:
        """An exon has three classes, one for each position of a codon. This is the first."""
        first = self._first_class[state.role]
        return first + self.per_strand if is_minus and first != BACKGROUND else first

    def stay(self, state: State) -> int:
        return 1 + [scored.name for scored in self.scored_states].index(state.role)

    def signal_transition(self, kind: int, phase: int) -> int:
        return 1 + len(self.scored_states) + 3 * kind + phase

    def signal_transitions(self, kind: int) -> slice:
        """Those of all three phases."""
        return slice(self.signal_transition(kind, 0), self.signal_transition(kind + 1, 0))

    def tail_type(self, state: State) -> int:
        return self._tails[state.role]

    def segment_type(self, first_kind: int, last_kind: int) -> int | None:
        """The type of the part of a gene between two sites. One that an edge cuts has none."""
        kinds = self.grammar.kinds
        return self._types.get((kinds[first_kind].role, kinds[last_kind].role))

    @staticmethod
    def gap_type(left_is_minus: bool, right_is_minus: bool) -> int:
        """The type of the stretch between two genes, from their strands."""
        if left_is_minus == right_is_minus:
            return TANDEM
        return CONVERGENT if right_is_minus else DIVERGENT

    def _ends_of(self, state: State) -> list[tuple[str, str]]:
        """The roles of each two signals that can open and close a state."""
        grammar = self.grammar
        openers = [s.role for s in grammar.signals if grammar.state(s.to_state).role == state.name]
        closers = [
            s.role for s in grammar.signals if grammar.state(s.from_state).role == state.name
        ]
        pairs = list(product(openers, closers))
        named = [ends for ends in _SEGMENT_NAMES if ends in pairs]
        return list(dict.fromkeys([*named, *pairs]))


class LabelCounts(NamedTuple):
    """Counts from the reference labels."""

    uses: np.ndarray  # (transitions,) how often each was taken
    chances: np.ndarray  # (transitions,) at how many positions it could have been
    lengths: list[np.ndarray]  # for each segment type
