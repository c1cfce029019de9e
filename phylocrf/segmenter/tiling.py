"""Labelling long sequences tile by tile. Each tile is decoded with a margin that is thrown away."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.crf.potentials import Path
from phylocrf.data.region import Region
from phylocrf.io.tracks import Segment

_TILE = 250_000
_TILE_CELLS = 16_000_000


class Labelled(NamedTuple):
    region: Region
    labels: np.ndarray  # (positions,)
    posteriors: np.ndarray  # (labels, positions)

    @classmethod
    def crop(cls, core: Region, padded: Region, path: Path, posteriors: np.ndarray) -> "Labelled":
        inside = slice(core.start - padded.start, core.end - padded.start)
        return cls(core, path.per_position()[inside], posteriors[:, inside])


def plan_tiles(parts: Sequence[Region], margin: int, species: int) -> list[tuple[Region, Region]]:
    """Each tile without and with its margins."""
    size = max(min(_TILE, _TILE_CELLS // species), 4 * margin)
    return [
        (tile, part.clip(tile.start - margin, tile.end + margin))
        for part in parts
        for tile in part.tiles(size)
    ]


def join_segments(tiles: Iterable[Labelled], names: Sequence[str]) -> Iterator[Segment]:
    """The runs of every label but the first, joined across tiles."""
    return join_touching(segment for tile in tiles for segment in _runs(tile, names))


def _runs(tile: Labelled, names: Sequence[str]) -> Iterator[Segment]:
    (sequence, origin, _), (cuts, labels) = tile.region, Path(tile.labels).segments()
    own = tile.posteriors[tile.labels, np.arange(len(tile.labels))]
    means = np.add.reduceat(own, cuts[:-1], dtype=float) / np.diff(cuts)
    for span, label, mean in zip(
        pairwise((cuts + origin).tolist()), labels.tolist(), means.tolist(), strict=True
    ):
        if label:
            yield Segment(Region(sequence, *span), names[label], mean)


def join_touching(segments: Iterable[Segment]) -> Iterator[Segment]:
    held = None
    for segment in segments:
        if held and (held.region.sequence, held.region.end, held.label) == (
            *segment.region[:2],
            segment.label,
        ):
            region = held.region._replace(end=segment.region.end)
            mass = (
                held.probability * held.region.length + segment.probability * segment.region.length
            )
            segment = Segment(region, held.label, mass / region.length)
        elif held:
            yield held
        held = segment
    if held:
        yield held
