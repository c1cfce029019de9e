"""The scores that features write and decoders read."""

from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from phylocrf.crf import arguments
from phylocrf.data import checks
from phylocrf.data.errors import InputError


@dataclass(eq=False)
class Potentials:
    """Log potentials: a labeling's score is the sum of the entries that it uses.

    An entry of -inf forbids. Marginals and gradients are the same arrays with other contents.
    The arrays may be replaced, so a decoder checks them when it is given them.

    :param content: (classes, positions) the score of each class at each position.
    :param transition: (transitions,) the scores of steps. The syntax says which pair of labels
        reads which entry.
    :param boundary: (sites,) the score of a change of label at one place.
    :param duration: (types of segment, lengths) the score of a segment's length. Column 0 is for
        lengths from the bound on.
    :param segment: (listed segments,) the score of one whole segment.
    """

    content: np.ndarray
    transition: np.ndarray
    boundary: np.ndarray = field(default_factory=lambda: np.zeros(0))
    duration: np.ndarray = field(default_factory=lambda: np.zeros((1, 1)))
    segment: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of_sites(cls, count: int) -> Potentials:
        """Make potentials that hold nothing but a zero for each site.

        :param count: The number of sites.
        :return: The potentials.
        :raises InputError: If `count` is not a whole number.
        """
        boundary = np.zeros(checks.whole_number("count", count, most=arguments.LARGEST_INDEX))
        return cls(content=np.zeros((0, 0)), transition=np.zeros(0), boundary=boundary)

    def arrays(self) -> tuple[np.ndarray, ...]:
        """:return: The five arrays, in the order that the constructor takes them."""
        return self.content, self.transition, self.boundary, self.duration, self.segment

    def as_floats(self) -> Potentials:
        """Turn lists and integers into arrays of floats.

        :return: Potentials that share the arrays that needed no change.
        :raises InputError: If a part is not numbers, or has the wrong number of axes.
        """
        return Potentials(
            content=arguments.numbers("content", self.content, (None, None)),
            transition=arguments.numbers("transition", self.transition, (None,)),
            boundary=arguments.numbers("boundary", self.boundary, (None,)),
            duration=arguments.numbers("duration", self.duration, (None, None)),
            segment=arguments.numbers("segment", self.segment, (None,)),
        )

    def zeros_like(self) -> Potentials:
        """
        :return: Potentials of the same shapes that hold zeros.
        :raises InputError: As `as_floats` does.
        """
        arrays = self.as_floats().arrays()
        return Potentials(*(np.zeros(array.shape, array.dtype) for array in arrays))

    def __sub__(self, other: Potentials) -> Potentials:
        """Subtract entry by entry. Expected less observed counts are a gradient."""
        return Potentials(*(ours - theirs for ours, theirs in self._paired_with(other)))

    def dot(self, other: Potentials) -> float:
        """Sum the products of matching entries. Counts and potentials give a labeling's score.

        :param other: Potentials of the same shapes.
        :return: The sum, in which 0 times -inf is 0.
        :raises InputError: If the shapes differ.
        """
        total = 0.0
        for ours, theirs in self._paired_with(other):
            both = (ours != 0) & (theirs != 0)
            products = np.multiply(ours, theirs, out=np.zeros(ours.shape), where=both)
            total += float(products.sum())
        return total

    def _paired_with(self, other: Potentials) -> list[tuple[np.ndarray, np.ndarray]]:
        other = checks.instance("the other value", other, Potentials)
        pairs = list(zip(self.as_floats().arrays(), other.as_floats().arrays(), strict=True))
        for ours, theirs in pairs:
            if ours.shape != theirs.shape:
                raise InputError(f"the potentials' shapes differ: {ours.shape} and {theirs.shape}")
        return pairs


def checked_potentials(given: Potentials) -> Potentials:
    """What a decoder keeps. It checks the values of content itself, since they are many.

    The small arrays are copied, so that later changes cannot mix into a lazy inference.
    """
    potentials = checks.instance("potentials", given, Potentials).as_floats()
    for name in ("transition", "boundary", "duration", "segment"):
        scores = np.array(getattr(potentials, name), float, order="C")
        arguments.require_scores(name, scores)
        setattr(potentials, name, scores)
    return potentials


@dataclass(frozen=True, eq=False)
class Path:
    """A labeling, given for each position or for each segment.

    :param labels: The number of each position's label or, with `cuts`, of each segment's.
    :param score: The sum of the potentials that it uses; for a sample, its log probability.
    :param cuts: Label i covers the positions from cuts[i] up to cuts[i + 1].
    :raises InputError: If there is no label, or the cuts are not in order and one more than the
        labels.
    """

    labels: np.ndarray
    score: float = 0.0
    cuts: np.ndarray | None = None

    def __post_init__(self) -> None:
        labels = self.labels
        if not isinstance(labels, np.ndarray):
            labels = arguments.whole_numbers("labels", labels, (None,))
        arguments.require_shape("labels", labels, (None,))
        if not len(labels):
            raise InputError("a path needs at least one label")
        object.__setattr__(self, "labels", labels)
        if self.cuts is not None:
            cuts = arguments.whole_numbers("cuts", self.cuts, (len(labels) + 1,), most=2**62)
            if (cuts[1:] < cuts[:-1]).any():
                raise InputError("cuts must be in order")
            object.__setattr__(self, "cuts", cuts)

    def per_position(self) -> np.ndarray:
        """:return: (positions,) the number of each position's label."""
        return self.labels if self.cuts is None else np.repeat(self.labels, np.diff(self.cuts))

    def segments(self) -> tuple[np.ndarray, np.ndarray]:
        """:return: The cuts, and the number of the label between each two."""
        if self.cuts is not None:
            return self.cuts, self.labels
        starts = np.append(0, np.flatnonzero(self.labels[1:] != self.labels[:-1]) + 1)
        return np.append(starts, len(self.labels)), self.labels[starts]


class Decoder(Protocol):
    """What objectives need from a chain or a semi-Markov CRF."""

    def best_path(self, potentials: Potentials) -> Path:
        """The labeling with the highest score."""

    def log_partition(self, potentials: Potentials) -> float:
        """log Z: the log of the sum of exp(score) over all labelings."""

    def marginals(self, potentials: Potentials) -> tuple[float, Potentials]:
        """log Z, and its gradient: how often each potential is expected to be used."""

    def best_counts(self, potentials: Potentials) -> tuple[float, Potentials]:
        """The best path's score, and its gradient: how often that path uses each potential."""

    def given(self, allowed: np.ndarray) -> Self:
        """The decoder of only those labelings that keep to (classes, positions) flags."""
