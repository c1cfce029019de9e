"""Decoding sequences of any length in overlapping windows.

Neighbours are joined at an intergenic position round which their posteriors agree. Where there is
none, the two are decoded again as one. Nothing depends on the number of threads.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region, batch_regions
from phylocrf.genefinder.prediction.decode import Decoded

LONGEST_GENE = 5_000_000  # windows are merged up to this length
_AGREEMENT = 1e-4  # on the probability of being intergenic
_STRETCH = 1000  # on each side of a join
_LIKELY = 0.9


def plan_windows(parts: Sequence[Region], size: int, margin: int) -> list[list[Region]]:
    # Neighbours whose edges are closer than this feel them alike, so they can agree and be wrong.
    size = max(size, margin)
    windows = (
        part.clip(tile.start - margin, tile.end + margin)
        for part in parts
        for tile in part.tiles(size)
    )
    return batch_regions(windows, size)


def stitch(decoded: Iterable[Decoded], redo: Callable[[Region], Decoded]) -> Iterator[Transcript]:
    """Yield each gene once, from the windows in order."""
    for window, share in share_out(decoded, redo):
        yield from (gene for gene in window.genes if share.start <= gene.start < share.end)


def share_out(
    decoded: Iterable[Decoded], redo: Callable[[Region], Decoded]
) -> Iterator[tuple[Decoded, Region]]:
    """Yield windows, each with the part of the sequence that it speaks for."""
    left, done = None, 0
    for right in decoded:
        if left and _overlap(left.region, right.region).length > 0:
            cut, is_safe = _best_cut(left, right, done)
            if not is_safe and left.region.length < LONGEST_GENE:
                left = redo(left.region._replace(end=right.region.end))
                continue
            cut = max([cut, *(gene.end for gene in left.genes if gene.start < cut)])
            yield left, left.region.clip(done, cut)
            done = cut
        else:
            if left:
                yield left, left.region.clip(done, left.region.end)
            done = right.region.start
        left = right
    if left:
        yield left, left.region.clip(done, left.region.end)


def _overlap(left: Region, right: Region) -> Region:
    return left.clip(right.start, right.end if left.sequence == right.sequence else 0)


def _best_cut(left: Decoded, right: Decoded, done: int) -> tuple[int, bool]:
    """The position nearest the middle of the overlap that is safe to join at, and whether it is.

    Where the two agree on a whole stretch, neither feels its own edge any more.
    """
    overlap = _overlap(left.region, right.region)
    (ours, our_gaps), (theirs, their_gaps) = (
        left.intergenic_in(overlap),
        right.intergenic_in(overlap),
    )
    unsettled = np.append(0, np.cumsum(np.abs(ours - theirs) > _AGREEMENT))
    places = np.arange(max(_STRETCH, done - overlap.start), overlap.length - _STRETCH)
    places = places[our_gaps[places] & their_gaps[places]]
    safe = places[
        (unsettled[places + _STRETCH] == unsettled[places - _STRETCH]) & (ours[places] > _LIKELY)
    ]
    if not len(places):
        return max(done, overlap.start + overlap.length // 2), False
    choices = safe if len(safe) else places
    return overlap.start + int(choices[np.abs(choices - overlap.length // 2).argmin()]), bool(
        len(safe)
    )
