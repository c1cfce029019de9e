"""Cutting long sequences into tiles that are decoded with a margin on each side."""

from collections.abc import Sequence
from typing import NamedTuple

from phylocrf.data.region import Region

_USUAL_SIZE = 250_000
_MOST_CELLS = 16_000_000


class Tile(NamedTuple):
    core: Region
    padded: Region


def usual_tile_size(species: int) -> int:
    """Deep alignments get shorter tiles."""
    return min(_USUAL_SIZE, _MOST_CELLS // species)


def padded_tiles(parts: Sequence[Region], size: int, margin: int) -> list[Tile]:
    return [
        Tile(core, part.clip(core.start - margin, core.end + margin))
        for part in parts
        for core in part.tiles(size)
    ]


def spread_sample(parts: Sequence[Region], size: int, bases: int) -> list[Region]:
    """Tiles of at most `size` bases from all over the parts, with about `bases` bases in all."""
    tiles = [tile for part in parts for tile in part.tiles(size)]
    return tiles[:: -(-sum(part.length for part in parts) // bases)]
