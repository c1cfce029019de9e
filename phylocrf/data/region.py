"""Stretches of named sequences."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from phylocrf.data import checks
from phylocrf.data.errors import InputError

WHOLE = 2**62  # the end of a region that runs to the end of its sequence
_SMALLEST_COST = 100  # A region costs a batch at least as much as this many bases.


class Region(NamedTuple):
    """A stretch of one sequence, 0-based and half-open as in BED.

    ``Region("chr1", 0, 100)`` is the first 100 bases, and prints as ``chr1:1-100``. A call that is
    given a region checks it, and raises :class:`InputError` unless ``0 <= start <= end``.

    :param sequence: The name of the sequence.
    :param start: The first position; by default the sequence's first.
    :param end: The position after the last; by default the region runs to the sequence's end.
    """

    sequence: str
    start: int = 0
    end: int = WHOLE

    @property
    def length(self) -> int:
        """The number of positions."""
        return self.end - self.start

    def contains(self, other: Region) -> bool:
        """Whether another region lies wholly inside this one.

        :param other: The other region.
        :raises InputError: If it is not a region.
        """
        try:
            is_inside = self.start <= other.start <= other.end <= self.end
        except AttributeError, TypeError:
            raise checks.refuse("other", "a Region", other) from None
        return is_inside and self.sequence == other.sequence

    def clip(self, start: int, end: int) -> Region:
        """The part between two positions.

        :param start: The first position to keep.
        :param end: The position after the last to keep.
        :return: A region whose length is zero or negative if there is no such part.
        :raises InputError: If a position is not a whole number.
        """
        return Region(
            self.sequence,
            max(self.start, _position("start", start)),
            min(self.end, _position("end", end)),
        )

    def widened(self, margin: int) -> Region:
        """The region with more positions on each side.

        :param margin: How many to add on each side. The start stops at 0.
        :raises InputError: If the margin is negative or not a whole number.
        """
        margin = checks.whole_number("margin", margin)
        return Region(self.sequence, max(self.start - margin, 0), min(self.end + margin, WHOLE))

    def tiles(self, size: int) -> list[Region]:
        """Cut the region into the fewest parts of equal length, give or take a base.

        :param size: The greatest length of a part.
        :return: The parts in order; none for an empty region.
        :raises InputError: If the size is not a positive whole number, or the region has no end.
        """
        size = checks.whole_number("size", size, least=1)
        if checked_region("the region", self).end == WHOLE:
            raise InputError(f"{self} cannot be cut into tiles without its end")
        if 0 < self.length <= size:
            return [self]
        count = -(-self.length // size)
        cuts = [self.start + self.length * tile // max(count, 1) for tile in range(count + 1)]
        return [Region(self.sequence, start, end) for start, end in pairwise(cuts)]

    def __repr__(self) -> str:
        if self.end == WHOLE:
            start = f", {self.start!r}" if self.start else ""
            return f"Region({self.sequence!r}{start})"
        return f"Region({self.sequence!r}, {self.start!r}, {self.end!r})"

    def __str__(self) -> str:
        if self.end == WHOLE:
            return f"{self.sequence}:{self.start + 1}-" if self.start else self.sequence
        return f"{self.sequence}:{self.start + 1}-{self.end}"


def checked_region(name: str, value: Any) -> Region:
    """A user's Region, or tuple of its fields, with plain integers."""
    # A genome of many contigs passes each of them through here several times.
    if type(value) is Region and type(value.sequence) is str:
        _, start, end = value
        if type(start) is int and type(end) is int and 0 <= start <= end <= WHOLE:
            return value
    if not (isinstance(value, tuple) and 1 <= len(value) <= 3 and isinstance(value[0], str)):
        raise checks.refuse(name, "a Region with a sequence's name, a start and an end", value)
    region = Region(*value)
    start = checks.whole_number(f"the start of {name}", region.start)
    end = checks.whole_number(f"the end of {name}", region.end, least=start)
    return Region(region.sequence, start, end)


def merge_regions(regions: Iterable[Region], within: int = 0) -> list[Region]:
    """Sort regions, and join those that lie at most `within` bases apart."""
    merged: list[Region] = []
    for region in sorted(regions):
        last = merged[-1] if merged else None
        if last and last.sequence == region.sequence and region.start <= last.end + within:
            merged[-1] = Region(last.sequence, last.start, max(last.end, region.end))
        else:
            merged.append(region)
    return merged


def batch_regions(regions: Iterable[Region], size: int) -> list[list[Region]]:
    """Group consecutive regions up to `size` bases, so that short ones share their overheads."""
    batches: list[list[Region]] = []
    room = 0
    for region in regions:
        if region.length > room or not batches:
            batches.append([])
            room = size
        batches[-1].append(region)
        room -= max(region.length, _SMALLEST_COST)
    return batches


def _position(name: str, value: int) -> int:
    """Any whole number. The usual case is tested first, as regions are clipped in long loops."""
    return value if type(value) is int else checks.whole_number(name, value, least=-WHOLE)
