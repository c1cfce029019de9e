"""Where the segments of a semi-Markov CRF may begin and end.

A junction is a place where one segment can give way to another. Any junction that opens a label
forms a segment with any later one that closes it, so the segments are never listed: those that
end at a junction begin at a contiguous range of the junctions that open the label.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phylocrf.crf.arguments import LARGEST_INDEX, flags, require_shape, whole_numbers
from phylocrf.crf.potentials import Potentials
from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.jit import kernel

NONE = -1
PERIOD = 3
NEVER = LARGEST_INDEX  # as an earliest start: the junction cannot close this label


class Syntax(NamedTuple):
    """The rules for labels and kinds of junction. All arrays are int32.

    :param cycle: (tracks, PERIOD) a track reads the content class cycle[position % PERIOD].
    :param track: (labels,) the track that each label reads.
    :param stay: (labels,) the transition paid for each position after a segment's first.
    :param shortest: (labels,) the least length of a segment.
    :param bound: (labels,) from this length on, a segment's duration is the tail's.
    :param tail_type: (labels,) the tail's duration is duration[tail_type, 0].
    :param closes: (kinds, sources) labels, padded with NONE. All NONE begins the sequence.
    :param opens: (kinds,) a label. NONE ends the sequence.
    :param transition: (kinds, sources) what is paid for closing each source. NONE is free.
    :param segment_type: (opening kind, closing kind) a row of duration, or NONE for the tail.
    """

    cycle: np.ndarray
    track: np.ndarray
    stay: np.ndarray
    shortest: np.ndarray
    bound: np.ndarray
    tail_type: np.ndarray
    closes: np.ndarray
    opens: np.ndarray
    transition: np.ndarray
    segment_type: np.ndarray


@dataclass(frozen=True, eq=False)
class Lattice:
    """Junctions in order of position. The last one ends the sequence. All arrays are int32.

    :param syntax: The rules for labels and kinds of junction.
    :param position: (junctions,) each lies before this position.
    :param kind: (junctions,)
    :param site: (junctions,) the entry of `boundary` that each scores, or NONE.
    :param earliest: (junctions, sources) where the closed segment can start. It stands for walls
        that a label cannot cross, such as stop codons: for each label it never falls, and it rises
        only as a wall is passed.
    :param listed: (segments, 3) the first and last junction of each segment with a score, and its
        entry in `segment`.
    :raises InputError: If an array has the wrong shape, or names what does not exist.
    """

    syntax: Syntax
    position: np.ndarray
    kind: np.ndarray
    site: np.ndarray
    earliest: np.ndarray
    listed: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int32))

    def __post_init__(self) -> None:
        syntax = _checked_syntax(self.syntax)
        kinds, sources = syntax.closes.shape
        position = _indices("position", self.position, (None,))
        junctions = len(position)
        checked = {
            "syntax": syntax,
            "position": position,
            "kind": _indices("kind", self.kind, (junctions,), most=kinds - 1),
            "site": _indices("site", self.site, (junctions,), least=NONE),
            "earliest": _indices("earliest", self.earliest, (junctions, sources), -LARGEST_INDEX),
            "listed": _indices("listed", self.listed, (None, 3)),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        _indices("the junctions in listed", self.listed[:, :2], (None, 2), most=junctions - 1)
        if (position[1:] < position[:-1]).any():
            raise InputError("a lattice's junctions must be in order of position")
        ends = np.flatnonzero((syntax.opens == NONE).take(self.kind))
        if ends.tolist() != [junctions - 1] or syntax.closes[self.kind[-1], 0] == NONE:
            raise InputError("a lattice's last junction, and no other, must end the sequence")
        if not self.length:
            raise InputError("a lattice must span at least one position")

    @property
    def length(self) -> int:
        """The number of positions."""
        return int(self.position[-1])

    def check(self, potentials: Potentials) -> None:
        """
        :param potentials: The scores.
        :raises InputError: If they lack an entry that the lattice reads, or content has neither the
            lattice's length nor 0, which stands for no content.
        """
        potentials = checks.instance("potentials", potentials, Potentials).as_floats()
        if potentials.content.shape[1]:
            require_shape("content", potentials.content, (None, self.length))
        for name, least in self._least_shapes.items():
            shape = getattr(potentials, name).shape
            if any(size < needed for size, needed in zip(shape, least, strict=True)):
                raise InputError(f"{name} must have at least the shape {least}, not {shape}")

    def given(self, allowed: np.ndarray) -> Lattice:
        """Keep only the segments that lie wholly on allowed classes.

        :param allowed: (classes, positions) flags.
        :return: A lattice without the junctions that are then of no use, so the rest have new
            numbers.
        :raises InputError: If `allowed` is not flags of that shape.
        """
        allowed = flags("allowed", allowed, (None, self.length))
        classes = int(self.syntax.cycle.max()) + 1
        if len(allowed) < classes:
            require_shape("allowed", allowed, (classes, self.length))
        earliest, usable = _add_walls(self.syntax, self.position, self.kind, self.earliest, allowed)
        return self._keep(np.flatnonzero(usable), earliest[usable])

    def junctions_at(self, position: int) -> np.ndarray:
        """
        :param position: From 0 to the length.
        :return: The numbers of the junctions there.
        :raises InputError: If the position is outside the sequence.
        """
        here = np.int32(checks.whole_number("position", position, most=self.length))
        return np.arange(
            self.position.searchsorted(here), self.position.searchsorted(here, "right")
        )

    def only(self, path: np.ndarray) -> Lattice:
        """
        :param path: The numbers of some junctions, in order, up to the last.
        :return: The lattice whose one path visits just these.
        :raises InputError: If they are not such junctions.
        """
        path = self.checked_junctions("path", path)
        if not len(path):
            raise InputError("path must hold at least the last junction")
        before = np.append(NEVER, self.position[path[:-1]])
        return self._keep(path, np.maximum(self.earliest[path], before[:, None]))

    def keeping(self, junctions: np.ndarray) -> Lattice:
        """
        :param junctions: The numbers of some junctions, in order, up to the last.
        :return: The lattice of the paths that visit no others.
        :raises InputError: If they are not such junctions.
        """
        junctions = self.checked_junctions("junctions", junctions)
        return self._keep(junctions, self.earliest[junctions])

    def checked_junctions(self, name: str, junctions: np.ndarray) -> np.ndarray:
        """
        :param name: What to call the argument in a message.
        :param junctions: Numbers of junctions.
        :return: The same, as an array.
        :raises InputError: If one is not a junction of this lattice.
        """
        return whole_numbers(name, junctions, (None,), most=len(self.position) - 1)

    @cached_property
    def _least_shapes(self) -> dict[str, tuple[int, ...]]:
        syntax = self.syntax
        segment_types = _count(syntax.segment_type, syntax.tail_type)
        lengths = int(syntax.bound[syntax.bound > syntax.shortest].max(initial=1))
        return {
            "content": (_count(syntax.cycle), 0),
            "transition": (_count(syntax.transition, syntax.stay),),
            "boundary": (_count(self.site),),
            "duration": (segment_types, lengths),
            "segment": (_count(self.listed[:, 2]),),
        }

    def _keep(self, junctions: np.ndarray, earliest: np.ndarray) -> Lattice:
        renumbered = np.full(len(self.position), NONE, np.int32)
        renumbered[junctions] = np.arange(len(junctions))
        listed = np.column_stack([renumbered[self.listed[:, :2]], self.listed[:, 2]])
        return Lattice(
            syntax=self.syntax,
            position=self.position[junctions],
            kind=self.kind[junctions],
            site=self.site[junctions],
            earliest=earliest,
            listed=listed[(listed != NONE).all(axis=1)],
        )


def _count(*indices: np.ndarray) -> int:
    """How many entries an array needs, to be read at all these indices."""
    return max(int(array.max(initial=NONE)) for array in indices) + 1


def _indices(
    name: str,
    given: np.ndarray,
    shape: tuple[int | None, ...],
    least: int = 0,
    most: int = LARGEST_INDEX,
) -> np.ndarray:
    return whole_numbers(name, given, shape, least, most).astype(np.int32, copy=False)


def _checked_syntax(given: Syntax) -> Syntax:
    checks.instance("syntax", given, Syntax)
    cycle = _indices("cycle", given.cycle, (None, PERIOD))
    track = _indices("track", given.track, (None,), most=len(cycle) - 1)
    labels = len(track)
    closes = _indices("closes", given.closes, (None, None), NONE, labels - 1)
    kinds, sources = closes.shape
    if not sources or ((closes[:, :-1] == NONE) & (closes[:, 1:] != NONE)).any():
        raise InputError("each row of closes must hold labels and then only NONE")
    return Syntax(
        cycle=cycle,
        track=track,
        stay=_indices("stay", given.stay, (labels,), least=NONE),
        shortest=_indices("shortest", given.shortest, (labels,), least=1),
        bound=_indices("bound", given.bound, (labels,), least=1),
        tail_type=_indices("tail_type", given.tail_type, (labels,)),
        closes=closes,
        opens=_indices("opens", given.opens, (kinds,), NONE, labels - 1),
        transition=_indices("transition", given.transition, (kinds, sources), least=NONE),
        segment_type=_indices("segment_type", given.segment_type, (kinds, kinds), least=NONE),
    )


@kernel
def _add_walls(
    syntax: Syntax,
    position: np.ndarray,
    kind: np.ndarray,
    old_earliest: np.ndarray,
    allowed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The new `earliest`, and whether each junction can still be used."""
    tracks = len(syntax.cycle)
    earliest = old_earliest.copy()
    usable = np.zeros(len(position), np.bool_)
    wall = np.zeros(tracks, np.int32)
    passed = 0
    for junction in range(len(position)):
        here = position[junction]
        for base in range(passed, here):
            phase = base % PERIOD
            for track in range(tracks):
                if not allowed[syntax.cycle[track, phase], base]:
                    wall[track] = base + 1
        passed = here
        can_close = syntax.closes[kind[junction], 0] == NONE
        for source in range(syntax.closes.shape[1]):
            label = syntax.closes[kind[junction], source]
            if label != NONE:
                start = max(old_earliest[junction, source], wall[syntax.track[label]])
                earliest[junction, source] = start
                can_close |= start < here
        label = syntax.opens[kind[junction]]
        if label == NONE:
            usable[junction] = True
        elif can_close and here < allowed.shape[1]:
            usable[junction] = allowed[syntax.cycle[syntax.track[label], here % PERIOD], here]
    return earliest, usable
