"""Counting the distinct columns of a genome's alignment."""

from collections.abc import Iterable, Sequence

import numpy as np

from phylocrf.data.region import Region, batch_regions
from phylocrf.io.genome import Genome
from phylocrf.parallel import Workers
from phylocrf.phylo.columns import Columns, pool_columns

_TILE = 20_000
_SAMPLED_CELLS = 10_000_000


def sample_columns(genome: Genome, parts: Sequence[Region]) -> tuple[np.ndarray, np.ndarray]:
    batches = batch_regions((tile for part in parts for tile in part.tiles(_TILE)), _TILE)
    wanted = max(_SAMPLED_CELLS // (_TILE * len(genome.species)), 1)
    return count_columns(genome, batches[:: -(-len(batches) // wanted)], Workers(1))


def count_columns(
    genome: Genome, batches: Iterable[Sequence[Region]], workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns, and how often each occurs, as a (1, columns) array."""
    columns, counts, pooled = [], [], 0
    for distinct, seen in workers.map(_count_batch, batches, genome):
        columns.append(distinct)
        counts.append(seen)
        if sum(own.size for own in counts) > 4 * pooled + 10**6:
            distinct, seen = pool_columns(columns, counts)
            columns, counts, pooled = [distinct], [seen], seen.size
    return pool_columns(columns, counts)


def _count_batch(genome: Genome, batch: Sequence[Region]) -> tuple[np.ndarray, np.ndarray]:
    columns = Columns.of(genome.joined_window(batch).bases)
    return columns.distinct, columns.counts[None]
