"""Joining windows that overlap.

Neighbours are joined at an intergenic position round which their posteriors agree. Where there is
none, the two are decoded again as one. Nothing depends on the number of threads.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from phylocrf.data.gene import Transcript
from phylocrf.data.region import Region
from phylocrf.genefinder.prediction.decode import Decoded

LONGEST_GENE = 5_000_000  # windows are merged up to this length
_AGREEMENT = 1e-4  # on the probability of being intergenic
_STRETCH = 1000  # on each side of a join
_LIKELY = 0.9
_GROWTH = 1.6


class Share(NamedTuple):
    """A window, and the part of the sequence that it speaks for."""

    window: Decoded
    region: Region

    @property
    def isoforms(self) -> list[list[Transcript]]:
        """Those of each gene."""
        _, start, end = self.region
        return [gene for gene in self.window.isoforms if start <= gene[0].start < end]


class _Cut(NamedTuple):
    position: int
    is_safe: bool


def share_out(windows: Iterable[Decoded], redo: Callable[[Region], Decoded]) -> Iterator[Share]:
    left = None
    done = 0
    merged = None  # what is to be decoded again, in place of `left`
    for right in windows:
        if left and merged:
            # Growing by a share keeps the time linear where no join is safe, as in a satellite.
            is_short = merged.length < min(_GROWTH * left.region.length, LONGEST_GENE)
            if is_short and _overlap(merged, right.region).length > 0:
                merged = merged._replace(end=right.region.end)
                continue
            left = redo(merged)
            merged = None
        if left and _overlap(left.region, right.region).length > 0:
            cut = _best_cut(left, right, done)
            if not cut.is_safe and left.region.length < LONGEST_GENE:
                merged = left.region._replace(end=right.region.end)
                continue
            ends = (gene.end for gene in left.genes if gene.start < cut.position)
            end = max([cut.position, *ends])
            yield Share(left, left.region.clip(done, end))
            done = end
        else:
            if left:
                yield Share(left, left.region.clip(done, left.region.end))
            done = right.region.start
        left = right
    left = redo(merged) if merged else left
    if left:
        yield Share(left, left.region.clip(done, left.region.end))


def _overlap(left: Region, right: Region) -> Region:
    return left.clip(right.start, right.end if left.sequence == right.sequence else 0)


def _best_cut(left: Decoded, right: Decoded, done: int) -> _Cut:
    """The position nearest the middle of the overlap that is safe to join at, if any is.

    Where the two agree on a whole stretch, neither feels its own edge any more.
    """
    overlap = _overlap(left.region, right.region)
    middle = overlap.length // 2
    places = np.arange(max(_STRETCH, done - overlap.start), overlap.length - _STRETCH)
    places = places[(left.is_between_genes(overlap) & right.is_between_genes(overlap))[places]]
    if not len(places):
        return _Cut(max(done, overlap.start + middle), is_safe=False)

    intergenic = left.intergenic_probability(overlap)
    disagrees = np.abs(intergenic - right.intergenic_probability(overlap)) > _AGREEMENT
    disagreements = np.append(0, np.cumsum(disagrees))
    is_settled = disagreements[places + _STRETCH] == disagreements[places - _STRETCH]
    safe = places[is_settled & (intergenic[places] > _LIKELY)]
    choices = safe if len(safe) else places
    nearest = int(choices[np.abs(choices - middle).argmin()])
    return _Cut(overlap.start + nearest, is_safe=len(safe) > 0)
