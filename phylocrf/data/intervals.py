"""Looking things up by position."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from phylocrf.data.region import Region, merge_regions

_BITS_PER_CLASS = 5  # Lengths within a class differ by a factor of 32 at most.


@dataclass
class _LengthClass:
    """Regions of like length, by start. Among shorter ones, a long one would slow each search."""

    ranks: list[int] = field(default_factory=list)  # among all regions
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    reach: list[int] = field(default_factory=list)  # the farthest end so far

    def append(self, rank: int, region: Region) -> None:
        self.ranks.append(rank)
        self.starts.append(region.start)
        self.ends.append(region.end)
        self.reach.append(max(self.reach[-1], region.end) if self.reach else region.end)

    def overlapping(self, start: int, end: int) -> list[int]:
        first = bisect_right(self.reach, start)
        stop = bisect_left(self.starts, end)
        return [self.ranks[at] for at in range(first, stop) if self.ends[at] > start]


class Intervals[Item]:
    """Items that can be looked up by the regions they overlap."""

    def __init__(self, items: Iterable[tuple[Region, Item]]) -> None:
        self._items: list[Item] = []
        classes: dict[str, dict[int, _LengthClass]] = defaultdict(lambda: defaultdict(_LengthClass))
        for rank, (region, item) in enumerate(sorted(items, key=lambda pair: pair[0])):
            length_class = int(region.length).bit_length() // _BITS_PER_CLASS
            classes[region.sequence][length_class].append(rank, region)
            self._items.append(item)
        self._classes = {sequence: list(found.values()) for sequence, found in classes.items()}

    def overlapping(self, region: Region) -> list[Item]:
        """The items whose regions overlap this one, in the order of those regions."""
        ranks = []
        for length_class in self._classes.get(region.sequence, ()):
            ranks += length_class.overlapping(region.start, region.end)
        return [self._items[rank] for rank in sorted(ranks)]


def subtract(parts: Sequence[Region], taken: Sequence[Region]) -> list[Region]:
    """What is left of some regions when others are taken away."""
    holes = Intervals((region, region) for region in merge_regions(taken))
    left = []
    for part in parts:
        start = part.start
        for hole in holes.overlapping(part):
            left.append(part.clip(start, hole.start))
            start = hole.end
        left.append(part.clip(start, part.end))
    return [region for region in left if region.length > 0]


def covered_positions(start: np.ndarray, length: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the positions that some spans cover, and find each span's start in that list."""
    order = start.argsort()
    reached = np.maximum.accumulate((start + length)[order])
    new_from = np.maximum(start[order], np.append(0, reached)[:-1])
    new_count = reached - new_from
    skipped = new_from - (new_count.cumsum() - new_count)
    place = np.empty(len(start), np.int64)
    place[order] = start[order] - skipped
    return np.arange(new_count.sum()) + np.repeat(skipped, new_count), place
