"""Counting the distinct columns of an alignment."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import UNKNOWN, encode
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.region import Region, batch_regions
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath, open_text
from phylocrf.io.genome import Genome
from phylocrf.io.maf.aligned_fasta import read_aligned_rows
from phylocrf.io.maf.sources import Naming
from phylocrf.io.names import Names
from phylocrf.parallel import Workers
from phylocrf.phylo.columns import ColumnCounts, pool_columns
from phylocrf.progress import log

_SAMPLE_TILE = 20_000  # bases
_SAMPLED_CELLS = 10_000_000
_BATCH_CELLS = 4_000_000
_UNPOOLED_COLUMNS = 1_000_000


class SpeciesColumns(NamedTuple):
    species: tuple[str, ...]  # the rows
    counted: ColumnCounts


def sample_columns(genome: Genome, parts: Sequence[Region]) -> ColumnCounts:
    """Count the columns of evenly spaced stretches."""
    batches = _batches(parts, _SAMPLE_TILE)
    wanted = max(_SAMPLED_CELLS // (_SAMPLE_TILE * len(genome.species)), 1)
    step = math.ceil(len(batches) / wanted)
    return _pool(_count_batch(genome, batch) for batch in batches[::step])


def count_columns(genome: Genome, parts: Sequence[Region], workers: Workers) -> ColumnCounts:
    """Count every column that has a base of the target."""
    batches = _batches(parts, _BATCH_CELLS // len(genome.species))
    return _pool(workers.map(_count_batch, batches, genome))


def count_fasta_columns(paths: Sequence[FilePath], tree: Tree, names: Names) -> SpeciesColumns:
    """Count every column of aligned FASTA files, whichever rows have gaps in it."""
    leaves = tuple(tree.leaves)
    ignored: dict[str, None] = {}  # a set that keeps its order
    counted = _pool(ColumnCounts.of(_read_leaves(path, leaves, names, ignored)) for path in paths)
    has_bases = (counted.columns < UNKNOWN).any(axis=1)
    species = tuple(leaves[row] for row in np.flatnonzero(has_bases))
    if len(species) < 2 and ignored:
        raise InputError(
            f"fewer than two of the tree's species ({some_of(leaves)}) are in the alignment,"
            f" whose other rows are {some_of(ignored)} (--rename maps names)",
            paths[0],
        )
    log.info("Alignment: %s columns of %d species", f"{counted.counts.sum():,.0f}", len(species))
    if ignored:
        log.info("Not in the tree, so ignored: %s", some_of(ignored))
    if absent := [name for name in leaves if name not in species]:
        log.info("In the tree but not in the alignment: %s", some_of(absent))
    return SpeciesColumns(species, ColumnCounts(counted.columns[has_bases], counted.counts))


def _read_leaves(
    path: FilePath, leaves: Sequence[str], names: Names, ignored: dict[str, None]
) -> np.ndarray:
    """(leaves, columns) codes. The names of the other records are added to `ignored`."""
    with open_text(path) as stream:
        records = read_aligned_rows(stream, path)
    naming = Naming(names, is_fasta=True)
    row_of = {name: row for row, name in enumerate(leaves)}
    width = len(next(iter(records.values())))
    codes = np.full((len(leaves), width), UNKNOWN, np.uint8)
    seen = set()
    for title, row in records.items():
        species = naming.split(title, row_of, is_complete=True).species
        if any(letter in row for letter in b"ELPelp"):
            raise InputError(f"sequence {title} is protein, not DNA", path)
        if species in seen:
            raise InputError(f"there are two rows of {species}; keep one, or give --target", path)
        if species in row_of:
            seen.add(species)
            codes[row_of[species]] = encode(bytes(row))
        else:
            ignored[title] = None
    return codes


def _batches(parts: Sequence[Region], size: int) -> list[list[Region]]:
    return batch_regions((tile for part in parts for tile in part.tiles(size)), size)


def _count_batch(genome: Genome, batch: Sequence[Region]) -> ColumnCounts:
    return ColumnCounts.of(genome.joined_window(batch).bases)


def _pool(parts: Iterable[ColumnCounts]) -> ColumnCounts:
    """Pool now and then, so that memory grows with the distinct columns and time with the input."""
    waiting: list[ColumnCounts] = []
    waiting_columns = 0
    pooled_columns = 0
    for part in parts:
        waiting.append(part)
        waiting_columns += part.counts.size
        if waiting_columns > 3 * pooled_columns + _UNPOOLED_COLUMNS:
            waiting = [pool_columns(waiting)]
            waiting_columns = 0
            pooled_columns = waiting[0].counts.size
    return pool_columns(waiting)
