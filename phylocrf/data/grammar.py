"""The gene grammar: one table of states, and of the signals that lead from one to another.

The scan for sites, the check of known genes, the lattice, the site filter and the simulator all
read this table, and a model file stores it. It describes the plus strand; the minus strand is its
mirror image.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.genetic_code import CODONS, GeneticCode

USUAL_STARTS = ("ATG",)
USUAL_INTRONS = ("GT-AG", "GC-AG")
SHORTEST_EXON = 3  # so that no codon is split twice, and start and stop codons are whole
MOTIF_REACH = 3  # a motif lies within this many bases of its site
MOST_SIGNALS = 16
LONGEST_BOUND = 100_000


class Frame(StrEnum):
    """What a state does with the reading frame."""

    NONE = "none"
    READ = "read"  # its bases are codons, none of which but the last may be a stop
    HELD = "held"  # it interrupts the codons, and remembers where


@dataclass(frozen=True)
class State:
    """A part of a gene, or the background between genes.

    :param name: What signals call it.
    :param frame: `"read"` for codons, `"held"` for what interrupts them, and otherwise `"none"`.
    :param shortest: Its least length.
    :param bound: Lengths below this have scores of their own, and the rest are geometric.
    :param like: Another state, whose scores for content and length it shares.
    """

    name: str
    frame: Frame = Frame.NONE
    shortest: int = 1
    bound: int = 1
    like: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "frame", Frame(checks.choice("frame", self.frame, list(Frame))))
        checks.names("a state's names", [self.name, self.like])

    @property
    def role(self) -> str:
        """The name of the row that it is like, or else its own."""
        return self.like or self.name


@dataclass(frozen=True)
class Signal:
    """A step from one state to the next, at a site that lies between two bases.

    :param name: What the windows of features call it.
    :param motifs: One of these must be there.
    :param offset: That of a motif's first base. 0 is the base that follows the site.
    :param from_state: The name of the state on its 5' side.
    :param to_state: The name of the state on its 3' side.
    :param like: Another signal, whose windows and segment types it shares, but not its weights.
    """

    name: str
    motifs: tuple[str, ...]
    offset: int
    from_state: str
    to_state: str
    like: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "motifs", tuple(checks.names("motifs", self.motifs)))
        checks.whole_number("offset", self.offset, -MOTIF_REACH, MOTIF_REACH)
        checks.names("a signal's names", [self.name, self.from_state, self.to_state, self.like])

    @property
    def role(self) -> str:
        """The name of the row that it is like, or else its own."""
        return self.like or self.name


_POSSIBLE_STEPS = {
    (Frame.NONE, Frame.NONE),
    (Frame.NONE, Frame.READ),
    (Frame.READ, Frame.NONE),
    (Frame.READ, Frame.HELD),
    (Frame.HELD, Frame.READ),
}


@dataclass(frozen=True)
class Grammar:
    """What a gene can be made of. A model's is `model.crf.grammar`.

    :param code: The genetic code.
    :param states: The first is the background, and exactly one reads codons.
    :param signals: The steps between them.
    :raises InputError: If a parse could lose the reading frame, or a row is out of range.
    """

    code: GeneticCode
    states: tuple[State, ...]
    signals: tuple[Signal, ...]

    @classmethod
    def standard(
        cls,
        code: GeneticCode,
        starts: Sequence[str] = USUAL_STARTS,
        introns: Sequence[str] = USUAL_INTRONS,
    ) -> Grammar:
        """Coding exons and introns, with these start codons and these pairs of splice sites.

        :param code: The genetic code, which gives the stop codons.
        :param starts: The start codons.
        :param introns: The ends of each kind of intron, such as `"GT-AG"`.
        :return: The table.
        :raises InputError: If a motif is not made of bases, or a start codon is a stop codon.
        """
        checks.instance("code", code, GeneticCode)
        if not (checks.names("starts", starts) and checks.names("introns", introns)):
            raise InputError("a grammar needs a start codon and a kind of intron")
        states = [
            State("intergenic"),
            State("intron", Frame.HELD, shortest=20),
            State("exon", Frame.READ, shortest=SHORTEST_EXON),
        ]
        (donors, acceptors), *rarer = _pair_splice_sites(introns)
        signals = [
            Signal("start", tuple(dict.fromkeys(starts)), 0, "intergenic", "exon"),
            Signal("stop", stop_codons(code), -3, "exon", "intergenic"),
            Signal("donor", donors, 0, "exon", "intron"),
            Signal("acceptor", acceptors, -2, "intron", "exon"),
        ]
        # An intron must remember which acceptors its donor allows, so each set of them is a state.
        for donors, acceptors in rarer:
            intron = f"intron_{donors[0]}"
            states.append(replace(states[1], name=intron, like="intron"))
            signals.append(Signal(f"donor_{donors[0]}", donors, 0, "exon", intron, "donor"))
            signals.append(
                Signal(f"acceptor_{donors[0]}", acceptors, -2, intron, "exon", "acceptor")
            )
        return cls(code, tuple(states), tuple(signals))

    def __post_init__(self) -> None:
        checks.instance("code", self.code, GeneticCode)
        for name, row_type in (("states", State), ("signals", Signal)):
            rows = checks.items(name, getattr(self, name))
            checked = tuple(checks.instance(f"each of {name}", row, row_type) for row in rows)
            object.__setattr__(self, name, checked)
        self._check_states()
        self._check_signals()

    def with_lengths(
        self, *, shortest: Mapping[str, int] | None = None, bounds: Mapping[str, int] | None = None
    ) -> Grammar:
        """Change the limits of some states, named by their roles."""
        states = tuple(
            replace(
                state,
                shortest=(shortest or {}).get(state.role, state.shortest),
                bound=(bounds or {}).get(state.role, state.bound),
            )
            for state in self.states
        )
        return replace(self, states=states)

    def without_lengths(self) -> Grammar:
        """Every length is geometric, as in a chain."""
        return self.with_lengths(bounds={state.role: 1 for state in self.states})

    @property
    def background(self) -> State:
        """The state between genes."""
        return self.states[0]

    @cached_property
    def exon(self) -> State:
        """The state that reads codons."""
        return next(state for state in self.states if state.frame is Frame.READ)

    @property
    def introns(self) -> list[State]:
        """The states that interrupt the codons."""
        return [state for state in self.states if state.frame is Frame.HELD]

    def state(self, name: str) -> State:
        """The state of that name."""
        return self.states[self.state_numbers[name]]

    @cached_property
    def state_numbers(self) -> dict[str, int]:
        """The place of each in `states`, by name."""
        return {state.name: number for number, state in enumerate(self.states)}

    @cached_property
    def kinds(self) -> tuple[Signal, ...]:
        """The kinds of site: the signals, then the edges.

        An edge is where a partial gene enters or leaves the known sequence.
        """
        outside = self.background.name
        edges = []
        for state in dict.fromkeys((self.exon, *self.states[1:])):
            edges.append(Signal(f"{state.name}_in", (), 0, outside, state.name))
            edges.append(Signal(f"{state.name}_out", (), 0, state.name, outside))
        return (*self.signals, *edges)

    def kind(self, name: str) -> int:
        """The place in `kinds` of the signal or edge of that name."""
        return [kind.name for kind in self.kinds].index(name)

    def frames_round(self, signal: Signal) -> tuple[Frame, Frame]:
        """Those of the states on a signal's 5' and 3' side."""
        return self.state(signal.from_state).frame, self.state(signal.to_state).frame

    @cached_property
    def is_edge(self) -> np.ndarray:
        """For each kind of site, whether it is an edge of the known sequence."""
        return np.arange(len(self.kinds)) >= len(self.signals)

    @cached_property
    def opens_exon(self) -> np.ndarray:
        """For each kind of site, whether it leads into an exon."""
        return np.array([kind.to_state == self.exon.name for kind in self.kinds])

    @cached_property
    def closes_exon(self) -> np.ndarray:
        """For each kind of site, whether it leads out of an exon."""
        return np.array([kind.from_state == self.exon.name for kind in self.kinds])

    @cached_property
    def is_splice_site(self) -> np.ndarray:
        """For each kind of site, whether it joins an exon and an intron."""
        return np.array([Frame.NONE not in self.frames_round(kind) for kind in self.kinds])

    @cached_property
    def is_start(self) -> np.ndarray:
        """For each kind of site, whether it lies before a start codon."""
        return self.opens_exon & ~self.is_splice_site & ~self.is_edge

    @cached_property
    def is_stop(self) -> np.ndarray:
        """For each kind of site, whether it lies after a stop codon."""
        return self.closes_exon & ~self.is_splice_site & ~self.is_edge

    @cached_property
    def follows_motif(self) -> np.ndarray:
        """Whether the base before a site, and not the one after it, is part of its motif."""
        return np.array([kind.offset < 0 for kind in self.kinds])

    @cached_property
    def phases(self) -> np.ndarray:
        """3 if a site can lie anywhere in a codon, and otherwise 1."""
        has_frame = np.array([set(self.frames_round(kind)) != {Frame.NONE} for kind in self.kinds])
        return np.where(has_frame & ~self.is_start & ~self.is_stop, 3, 1)

    @cached_property
    def splice_pairs(self) -> list[tuple[int, int]]:
        """The kinds of each donor and acceptor that can bound one intron."""
        splice_sites = np.flatnonzero(self.is_splice_site).tolist()
        return [
            (donor, acceptor)
            for donor, acceptor in product(splice_sites, repeat=2)
            if self.closes_exon[donor]
            and self.signals[donor].to_state == self.signals[acceptor].from_state
        ]

    @property
    def intron_motifs(self) -> list[str]:
        """Such as GT-AG."""
        return [
            "-".join(motifs)
            for donor, acceptor in self.splice_pairs
            for motifs in product(self.signals[donor].motifs, self.signals[acceptor].motifs)
        ]

    @cached_property
    def last_stop(self) -> int:
        """Several kinds of site may share a stop codon. Its frame ends after the last of them."""
        return int(np.flatnonzero(self.is_stop)[-1])

    @cached_property
    def start_bits(self) -> int:
        """The bits of the start signals, in flags that have one for each signal."""
        return sum(1 << kind for kind in np.flatnonzero(self.is_start).tolist())

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as a model file holds them."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Grammar:
        """Undo `to_dict`."""
        if len(stored["code"]["amino_acids"]) != len(CODONS):
            raise InputError(f"a genetic code has {len(CODONS)} codons")
        return cls(
            GeneticCode(**stored["code"]),
            tuple(State(**row) for row in stored["states"]),
            tuple(Signal(**row) for row in stored["signals"]),
        )

    def _check_states(self) -> None:
        frames = [state.frame for state in self.states]
        _require(frames.count(Frame.READ) == 1, "exactly one state must read codons")
        _require(frames[0] is Frame.NONE, "the background can have no frame")
        _require(len(self.state_numbers) == len(self.states), "two states have the same name")
        _require(len(self.states) <= MOST_SIGNALS, f"there can be at most {MOST_SIGNALS} states")
        _require(self.exon.shortest >= SHORTEST_EXON, "an exon must be able to hold a codon")
        for state in self.states:
            limits = (state.shortest, state.bound)
            in_range = all(isinstance(n, int) and 1 <= n <= LONGEST_BOUND for n in limits)
            _require(in_range, f"a length of {state.name} is out of range")
            if state.like:
                models = [other for other in self.states[1:] if other.name == state.like]
                is_twin = models == [replace(state, name=state.like, like="")]
                _require(is_twin, f"{state.name} must have the frame and lengths of {state.like}")

    def _check_signals(self) -> None:
        count = len(self.signals)
        _require(count <= MOST_SIGNALS, f"there can be at most {MOST_SIGNALS} signals")
        _require(len({s.name for s in self.signals}) == count, "two signals have the same name")
        stops = set(stop_codons(self.code))
        for signal in self.signals:
            ends = {signal.from_state, signal.to_state}
            joins_states = len(ends & set(self.state_numbers)) == 2
            _require(joins_states, f"{signal.name} must join two of the states")
            frames = self.frames_round(signal)
            _require(frames in _POSSIBLE_STEPS, f"{signal.name} would lose the reading frame")
            is_near = all(_is_near_site(motif, signal.offset) for motif in signal.motifs)
            _require(
                bool(signal.motifs) and is_near,
                f"{signal.name} needs motifs of 1 to 3 bases, within {MOTIF_REACH} of the site",
            )
            if frames == (Frame.READ, Frame.NONE):
                is_stop = set(signal.motifs) == stops and signal.offset == -3
                _require(is_stop, f"{signal.name} must follow the stop codons of the genetic code")
            if frames == (Frame.NONE, Frame.READ):
                is_start = set(signal.motifs) <= set(CODONS) - stops and signal.offset == 0
                _require(is_start, f"{signal.name} must precede codons that are not stop codons")
        _require(self.is_start.any() and self.is_stop.any(), "genes need a start and a stop")
        # Sites at one position are taken in the table's order, and a stop must bar a donor there.
        are_in_order = not (self.closes_exon & ~self.is_stop)[: self.last_stop].any()
        _require(are_in_order, "the stops must be listed before the donors")


def stop_codons(code: GeneticCode) -> tuple[str, ...]:
    return tuple(CODONS[number] for number in np.flatnonzero(code.is_stop))


def _pair_splice_sites(introns: Sequence[str]) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Group the donors that allow the same acceptors, each group with those acceptors."""
    acceptors_of = defaultdict(set)
    for intron in introns:
        donor, _, acceptor = intron.partition("-")
        acceptors_of[donor].add(acceptor)
    donors_of = defaultdict(list)
    for donor, acceptors in acceptors_of.items():
        donors_of[tuple(sorted(acceptors))].append(donor)
    return [(tuple(donors), acceptors) for acceptors, donors in donors_of.items()]


def _is_near_site(motif: str, offset: int) -> bool:
    is_bases = re.fullmatch("[ACGT]{1,3}", motif) is not None
    return is_bases and -MOTIF_REACH <= offset <= MOTIF_REACH - len(motif)


def _require(holds: bool | np.bool_, rule: str) -> None:
    if not holds:
        raise InputError(f"in the gene grammar, {rule}")
