"""Converting an alignment once to a store that every command reads faster."""

from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.data.window import Window
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names, Renames
from phylocrf.io.packed import write_packed
from phylocrf.parallel import Workers
from phylocrf.progress import track
from phylocrf.sources import inputs

_TILE_CELLS = 4_000_000


def open_alignment(
    alignment: inputs.Paths,
    *,
    target: str | None = None,
    tree: FilePath | Tree | None = None,
    genome: FilePath | None = None,
    rename: Renames = None,
    threads: int | None = None,
) -> Genome:
    """Open MAF files or a packed store for slicing: `opened["chr1", 1000:2000]` is a Window.

    The target defaults to the first row. With a tree only its species are kept, and their names
    may contain dots.
    """
    names = Names.load(rename)
    known = inputs.open_tree(tree, target and names(target), names) if tree else None
    target = names(target) if target else inputs.default_target(alignment, known, names)
    return inputs.open_genome(
        alignment, genome, known.species(target) if known else target, names, threads=threads
    )


def pack(
    alignment: inputs.Paths,
    path: FilePath,
    *,
    target: str | None = None,
    tree: FilePath | Tree | None = None,
    genome: FilePath | None = None,
    rename: Renames = None,
    threads: int | None = None,
) -> None:
    """Project onto the target and store the result. With `genome`, the store holds all of it."""
    opened = open_alignment(
        alignment, target=target, tree=tree, genome=genome, rename=rename, threads=threads
    )
    parts = opened.known_parts()
    tiles = [tile for part in parts for tile in part.tiles(_TILE_CELLS // len(opened.species))]

    def read(tile: Region) -> Window:
        # One base more shows the insertions after the tile's last.
        return opened.window(tile._replace(end=tile.end + 1))[: tile.length]

    with Workers(threads) as workers:
        windows = track(workers.map(read, tiles), len(tiles), "Packing")
        write_packed(path, opened.species, opened.lengths, parts, windows)
