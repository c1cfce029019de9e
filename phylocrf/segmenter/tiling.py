"""Labelling long sequences tile by tile. Each tile is decoded with a margin that is thrown away."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Path
from phylocrf.data.layout import BACKGROUND
from phylocrf.data.region import Region
from phylocrf.data.tiling import Tile, padded_tiles, usual_tile_size
from phylocrf.io.tracks import Segment


class Labelled(NamedTuple):
    region: Region
    labels: np.ndarray  # (positions,)
    posteriors: np.ndarray  # (labels, positions)

    @classmethod
    def crop(cls, core: Region, padded: Region, path: Path, posteriors: np.ndarray) -> Labelled:
        inside = slice(core.start - padded.start, core.end - padded.start)
        return cls(core, path.per_position()[inside], posteriors[:, inside])


def plan_tiles(parts: Sequence[Region], margin: int, species: int) -> list[Tile]:
    return padded_tiles(parts, max(usual_tile_size(species), 4 * margin), margin)


def join_segments(tiles: Iterable[Labelled], names: Sequence[str]) -> Iterator[Segment]:
    """The runs of every label but the background, joined across tiles."""
    return join_touching(segment for tile in tiles for segment in _runs(tile, names))


def join_touching(segments: Iterable[Segment]) -> Iterator[Segment]:
    held = None
    for segment in segments:
        if held and _continues(held, segment):
            region = held.region._replace(end=segment.region.end)
            mass = sum(part.probability * part.region.length for part in (held, segment))
            segment = Segment(region, held.label, mass / region.length)
        elif held:
            yield held
        held = segment
    if held:
        yield held


def _continues(left: Segment, right: Segment) -> bool:
    is_same = (left.region.sequence, left.label) == (right.region.sequence, right.label)
    return is_same and left.region.end == right.region.start


def _runs(tile: Labelled, names: Sequence[str]) -> Iterator[Segment]:
    cuts, labels = Path(tile.labels).segments()
    of_chosen_label = tile.posteriors[tile.labels, np.arange(len(tile.labels))]
    means = np.add.reduceat(of_chosen_label, cuts[:-1], dtype=float) / np.diff(cuts)
    spans = pairwise((cuts + tile.region.start).tolist())
    for span, label, mean in zip(spans, labels.tolist(), means.tolist(), strict=True):
        if label != BACKGROUND:
            yield Segment(Region(tile.region.sequence, *span), names[label], mean)
