"""A semi-Markov CRF over any labels, with a boundary possible at every position."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from phylocrf.crf import arguments
from phylocrf.crf.lattice import NONE, PERIOD, Lattice, Syntax
from phylocrf.crf.potentials import Potentials
from phylocrf.crf.semimarkov import SemiMarkov
from phylocrf.crf.syntax import FORBIDDEN, ChainSyntax
from phylocrf.data import checks
from phylocrf.data.errors import InputError


class _Segment(NamedTuple):
    label: int
    start: int
    end: int


def segment_decoder(
    syntax: ChainSyntax,
    length: int,
    *,
    shortest: int | Sequence[int] = 1,
    bound: int | Sequence[int] = 1,
    listed: Sequence[tuple[Hashable, int, int]] = (),
) -> SemiMarkov:
    """Make a semi-Markov CRF in which neighbouring segments have different labels.

    It reads the same content and transitions as `Chain(syntax)`, and two more potentials: a
    (labels, lengths) `duration`, and `segment`. Here and in the decoder's queries, a label is given
    by its number or by its name. A whole number below the count of labels is always a number.

    :param syntax: Which labels may follow which. Each must be able to follow itself.
    :param length: The number of positions.
    :param shortest: The least length of a segment, for all labels or for each.
    :param bound: A shorter segment than this adds duration[label, its length], and any other
        duration[label, 0]. For all labels or for each. Time grows with it.
    :param listed: Segments, as (label, start, end), that each add their entry of `segment`.
    :return: The decoder.
    :raises InputError: If a length is below 1, a listed segment is empty or not within the
        sequence, or a label is unknown or cannot follow itself.
    """
    checks.instance("syntax", syntax, ChainSyntax)
    length = checks.whole_number("length", length, 1, arguments.LARGEST_INDEX // len(syntax) - 1)
    if (np.diag(syntax.transition) == FORBIDDEN).any():
        raise InputError("every segment label must be able to follow itself")
    if not syntax.last.any():
        raise InputError("some label must be able to end the sequence")
    segments = [
        _checked_segment(segment, syntax, length)
        for segment in arguments.ordered_items("listed", listed)
    ]
    rules = _junction_rules(
        syntax,
        shortest=_for_each_label("shortest", shortest, syntax),
        bound=_for_each_label("bound", bound, syntax),
    )
    lattice = _every_junction(syntax, rules, length)
    if segments:
        lattice = replace(lattice, listed=_listed_junctions(lattice, segments))
    return _SegmentDecoder(lattice, syntax, len(segments))


@dataclass(frozen=True, eq=False)
class _SegmentDecoder(SemiMarkov):
    """It knows the labels' names, and the exact shapes of its potentials."""

    syntax: ChainSyntax
    listed_count: int

    def label_number(self, label: Hashable) -> int:
        return _label_number(label, self.syntax)

    def given(self, allowed: np.ndarray) -> Self:
        shape = self.syntax.classes, self.lattice.length
        return super().given(arguments.flags("allowed", allowed, shape))

    def _check_shapes(self, potentials: Potentials) -> None:
        self.syntax.check(potentials)
        arguments.require_shape("boundary", potentials.boundary, (0,))
        arguments.require_shape("duration", potentials.duration, (len(self.syntax), None))
        arguments.require_shape("segment", potentials.segment, (self.listed_count,))
        super()._check_shapes(potentials)


def _label_number(label: Hashable, syntax: ChainSyntax) -> int:
    if isinstance(label, int | np.integer) and 0 <= label < len(syntax):
        return int(label)
    return syntax.state_of(label)


def _for_each_label(name: str, lengths: int | Sequence[int], syntax: ChainSyntax) -> np.ndarray:
    if isinstance(lengths, int | np.integer):
        lengths = [lengths] * len(syntax)
    return arguments.whole_numbers(name, lengths, (len(syntax),), least=1)


def _checked_segment(given: Sequence, syntax: ChainSyntax, length: int) -> _Segment:
    parts = arguments.ordered_items("each of listed", given)
    if len(parts) != len(_Segment._fields):
        raise checks.refuse("each of listed", "(label, start, end)", given)
    label, start, end = parts
    start = checks.whole_number("a listed segment's start", start, most=length - 1)
    end = checks.whole_number("a listed segment's end", end, start + 1, length)
    return _Segment(_label_number(label, syntax), start, end)


def _junction_rules(syntax: ChainSyntax, shortest: np.ndarray, bound: np.ndarray) -> Syntax:
    """The kinds of junction open each label inside the sequence, then each at its start. The last
    kind ends the sequence."""
    labels = np.arange(len(syntax))
    follows = (syntax.transition != FORBIDDEN) & (labels[:, None] != labels)
    closed_inside = [np.flatnonzero(column) for column in follows.T]
    closed_at_start = [labels[:0]] * len(labels)
    closed_by_kind = [*closed_inside, *closed_at_start, labels[syntax.last]]
    closes = np.full((len(closed_by_kind), max(map(len, closed_by_kind))), NONE)
    for row, closed in zip(closes, closed_by_kind, strict=True):
        row[: len(closed)] = closed
    transition = np.full(closes.shape, NONE)
    for label, closed in enumerate(closed_inside):
        transition[label, : len(closed)] = syntax.transition[closed, label]
    opens = np.concatenate([labels, labels, [NONE]])
    return Syntax(
        cycle=np.repeat(syntax.emits[:, None], PERIOD, axis=1),
        track=labels,
        stay=np.diag(syntax.transition),
        shortest=shortest,
        bound=np.maximum(bound, shortest),
        tail_type=labels,
        closes=closes,
        opens=opens,
        transition=transition,
        segment_type=np.repeat(opens[:, None], len(opens), axis=1),
    )


def _every_junction(syntax: ChainSyntax, rules: Syntax, length: int) -> Lattice:
    labels = len(syntax)
    starting_kinds = labels + np.flatnonzero(syntax.first)
    inner_kinds = np.flatnonzero(rules.closes[:labels, 0] != NONE)
    ending_kind = len(rules.opens) - 1
    kind = np.concatenate(
        [starting_kinds, np.tile(inner_kinds.astype(np.int32), length - 1), [ending_kind]],
        dtype=np.int32,
    )
    inner_positions = np.repeat(np.arange(1, length, dtype=np.int32), len(inner_kinds))
    return Lattice(
        syntax=rules,
        position=np.concatenate([0 * starting_kinds, inner_positions, [length]], dtype=np.int32),
        kind=kind,
        site=np.full(len(kind), NONE, np.int32),
        earliest=np.zeros((len(kind), rules.closes.shape[1]), np.int32),
    )


def _listed_junctions(lattice: Lattice, segments: Sequence[_Segment]) -> np.ndarray:
    """A listed segment can be followed by any label, so it appears once for each."""
    rules = lattice.syntax
    rows = []
    for entry, segment in enumerate(segments):
        at_start = lattice.junctions_at(segment.start)
        at_end = lattice.junctions_at(segment.end)
        openers = at_start[rules.opens[lattice.kind[at_start]] == segment.label]
        closers = at_end[(rules.closes[lattice.kind[at_end]] == segment.label).any(axis=1)]
        rows += [(opener, closer, entry) for opener in openers for closer in closers]
    return np.array(rows, np.int32).reshape(-1, 3)
