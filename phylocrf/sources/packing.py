"""Opening an alignment for slicing, and converting it to a store that reads faster."""

from collections.abc import Mapping

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.data.window import Window
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, check_outputs
from phylocrf.io.genome import Genome
from phylocrf.io.names import Renames
from phylocrf.io.newick import format_tree
from phylocrf.io.packed import Packed, check_replaceable, write_packed
from phylocrf.io.packed.layout import Contents
from phylocrf.parallel import Workers
from phylocrf.progress import track
from phylocrf.sources.alignments import Paths
from phylocrf.sources.inputs import Inputs
from phylocrf.sources.lineage import with_target

_TILE_CELLS = 4_000_000


def open_alignment(
    alignment: Paths = None,
    *,
    relatives: Paths = None,
    target: str | None = None,
    tree: FilePath | Tree | None = None,
    genome: FilePath | None = None,
    rename: Renames = None,
    threads: int | None = None,
) -> Genome:
    """Open an alignment, projected onto its target, for slicing::

        opened = phylocrf.open_alignment("chr1.maf.gz", target="hg38")
        window = opened["chr1", 1000:2000]

    :param alignment: A MAF or aligned FASTA file, a list of them, or a store that :func:`pack`
        made. Files may be compressed or pipes. Pairwise files are merged.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param target: The species to project onto; by default that of the first row.
    :param tree: A tree or its file. Only its species are kept. Without it all but ancestors are,
        and their names come from the tree in the MAF's header or from the rows.
    :param genome: The target's FASTA file, which gives the bases that are in no block.
    :param rename: New names for species and sequences: a mapping, or a file of two columns.
    :param threads: How many threads to use; by default one for each core.
    :return: The genome, whose slices are :class:`Window` objects.
    :raises InputError: If an argument or a file cannot be used, the files disagree, or the
        species' names are ambiguous without a tree.
    """
    inputs = Inputs(
        alignment=alignment,
        relatives=relatives,
        genome=genome,
        tree=tree,
        target=target,
        rename=rename,
        threads=threads,
    )
    return _open(inputs, inputs.open_tree(inputs.renamed_target))


def pack(
    alignment: Paths,
    path: FilePath,
    *,
    relatives: Paths = None,
    target: str | None = None,
    tree: FilePath | Tree | None = None,
    genome: FilePath | None = None,
    rename: Renames = None,
    threads: int | None = None,
) -> None:
    """Project an alignment onto its target, and save it as a store that reads by region.

    Any call takes the store in place of the alignment. It is written whole or not at all.

    :param alignment: A MAF or aligned FASTA file, a list of them, or another store. Files may be
        compressed or pipes. Pairwise files are merged.
    :param path: The folder to write. An earlier store there is replaced.
    :param relatives: Genomes to align to `genome`, in place of an alignment: FASTA or 2bit files,
        as a list or by their names.
    :param target: The species to project onto; by default that of the first row.
    :param tree: A tree or its file. Only its species are kept. Without it all but ancestors are,
        and their names come from the tree in the MAF's header or from the rows. Either tree is
        kept in the store.
    :param genome: The target's FASTA file. With it the store holds the whole genome.
    :param rename: New names for species and sequences: a mapping, or a file of two columns. The
        store records them, so giving them again when it is read changes nothing.
    :param threads: How many threads to use; by default one for each core.
    :raises InputError: If an argument or a file cannot be used, or `path` holds anything but an
        earlier store.
    :raises PhyloCRFError: If the store cannot be written, or zarr is not installed.
    """
    inputs = Inputs(
        alignment=alignment,
        relatives=relatives,
        genome=genome,
        tree=tree,
        target=target,
        rename=rename,
        threads=threads,
    )
    if not inputs.paths and genome is None:
        raise InputError("give an alignment to pack")
    check_outputs([checks.file_path("path", path)], inputs.paths, folders=True)
    check_replaceable(path)
    require("zarr", "pack")  # before the long read
    given_tree = inputs.open_tree(inputs.renamed_target)
    if given_tree is None:
        inputs = inputs.rereadable()
    opened = _open(inputs, given_tree)
    write_store(
        opened,
        path,
        tree=given_tree or inputs.stored_tree(),
        renamed=opened.alignment.renamed
        if isinstance(opened.alignment, Packed)
        else inputs.names.renamed,
        threads=threads,
    )


def write_store(
    opened: Genome,
    path: FilePath,
    *,
    tree: Tree | None,
    renamed: Mapping[str, str],
    threads: int | None,
) -> None:
    """`renamed` is every renaming that the names have had."""
    is_tree_of_all = tree is not None and all(name in tree.leaves for name in opened.species)
    contents = Contents(
        species=opened.species,
        lengths=opened.lengths,
        covered=opened.known_parts(),
        renamed=renamed,
        is_mask_checked=True,
        tree=format_tree(tree.keep(opened.species)) if tree and is_tree_of_all else None,
    )
    tile_size = _TILE_CELLS // len(opened.species)
    tiles = [tile for part in contents.covered for tile in part.tiles(tile_size)]
    with Workers(threads) as workers:
        windows = workers.map(_read_tile, tiles, opened)
        write_packed(path, contents, track(windows, len(tiles), "Packing"))


def _open(inputs: Inputs, tree: Tree | None) -> Genome:
    inputs, target = with_target(inputs, tree)
    return inputs.open_genome(tree.species(target) if tree else target)


def _read_tile(genome: Genome, tile: Region) -> Window:
    # One base more shows the insertions after the tile's last.
    return genome.window(tile._replace(end=tile.end + 1))[: tile.length]
