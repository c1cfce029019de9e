"""Digests of inputs, by which work that was saved is known to be still valid."""

import hashlib
from collections.abc import Sequence

import numpy as np

from phylocrf.data.region import Region, batch_regions
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers
from phylocrf.version import __version__

_TILE_CELLS = 4_000_000


def digest(*parts: object) -> str:
    """Arrays count by their bytes, and anything else by its `repr`, which must be complete."""
    summary = hashlib.sha256(__version__.encode())
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        summary.update(np.ascontiguousarray(part).data if is_array else repr(part).encode())
        summary.update(b"\0")
    return summary.hexdigest()[:24]


def digest_genome(genome: Genome, parts: Sequence[Region], workers: Workers) -> str:
    """Of every column, the soft mask and the evidence, in some parts of a genome."""
    size = _TILE_CELLS // len(genome.species)
    batches = batch_regions((tile for part in parts for tile in part.tiles(size)), size)
    digests = workers.map(_digest_window, batches, workers.share(genome))
    return digest(genome.species, list(genome.evidence), list(parts), list(digests))


def _digest_window(genome: Genome, regions: Sequence[Region]) -> str:
    window = genome.joined_window(regions)
    evidence = [column for items in window.evidence.values() for column in items]
    inserted = np.flatnonzero(window.insertions != 0)
    return digest(
        window.bases, inserted, window.insertions.flat[inserted], window.masked, *evidence
    )
