"""Opening an alignment of any kind, and finding its target."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from phylocrf.data import checks
from phylocrf.data.errors import AbsentTargetError, InputError, some_of
from phylocrf.data.tree import Tree
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath
from phylocrf.io.maf.reader import Maf, first_species
from phylocrf.io.maf.text import TextChunk, header_tree, read_opening
from phylocrf.io.named_files import NamedFile, split_name
from phylocrf.io.names import Names
from phylocrf.io.newick import parse_tree
from phylocrf.io.packed import Packed, is_packed
from phylocrf.io.spool import is_pipe
from phylocrf.progress import log

Paths = FilePath | Iterable[FilePath] | Mapping[str, FilePath] | None

UNNAMED_TARGET = "target"
ONLY_ALIGNMENT = "a packed store must be the only alignment; pack the files together"


def as_paths(paths: Paths, argument: str = "alignment") -> list[FilePath]:
    """The files of an `alignment` or `relatives` argument. Those with a name are `NamedFile`s."""
    if paths is None:
        return []
    if isinstance(paths, str | os.PathLike):
        return [split_name(checks.file_path(argument, paths))]
    if isinstance(paths, Mapping):
        return [NamedFile(name, path) for name, path in checks.files(argument, paths).items()]
    try:
        listed = list(paths)
    except TypeError:
        raise checks.refuse(argument, "a path or a list of paths", paths) from None
    return [split_name(checks.file_path(f"each file of {argument}", path)) for path in listed]


def is_pairwise(path: FilePath) -> bool:
    """Whether a file is known to name no species. Of a pipe, only a given name can tell that."""
    if isinstance(path, NamedFile):
        return True
    return not (is_packed(path) or is_pipe(path)) and read_opening(path).is_pairwise


def first_row_species(paths: Sequence[FilePath], tree: Tree | None, names: Names) -> str:
    """The species of the alignment's first row, under its new name.

    The first file is read from, so a pipe must first be made `rereadable`.
    """
    if is_packed(paths[0]):
        return Packed(paths[0], names).species[0]
    if is_pipe(paths[0]):
        raise InputError("name the target, or give the alignment as a file", paths[0])
    files = [path for path in paths if not (is_pipe(path) or is_packed(path))]
    first = first_species(files, tree.leaves if tree else (), names)
    if tree and first not in tree.leaves:
        problem = f"the alignment's first row, {first}, is not in the tree; name the target"
        raise InputError(problem, paths[0])
    return first


def name_target(own_name: str, informants: Collection[str], tree: Tree | None) -> str:
    """A name for a target that no file names: `own_name`, or the tree's one spare leaf."""
    if tree is None:
        return UNNAMED_TARGET if own_name in informants else own_name
    spare = [leaf for leaf in tree.leaves if leaf not in informants]
    if own_name in spare:
        return own_name
    if len(spare) != 1:
        raise InputError(
            f"name the target with --target; besides the informants, the tree has {some_of(spare)}"
        )
    return spare[0]


def stored_tree(paths: Sequence[FilePath], names: Names) -> Tree | None:
    """The tree in a store or in the first file's header, unless it is of only some of the files."""
    if not paths or any(map(is_pairwise, paths)):
        return None
    if any(map(is_packed, paths)):
        return Packed(paths[0], names).tree if len(paths) == 1 else None
    first = header_tree(paths[0])
    if first is None:
        return None
    tree = parse_tree(first, names, paths[0])
    others = set(filter(None, map(header_tree, paths[1:]))) - {first}
    is_of_all = all(parse_tree(text, names).leaves.keys() <= tree.leaves.keys() for text in others)
    return tree if is_of_all else None


def open_alignment(
    alignment: Paths,
    target: str,
    species: Sequence[str] | None,
    names: Names,
    sequences: Collection[str] | None = None,
    threads: int | None = None,
    *,
    genome: Fasta | None = None,
    aligned: Sequence[Iterable[TextChunk]] = (),
) -> Maf | Packed:
    """Open MAF files or one store, and log what is left out. `species` None keeps all."""
    paths = as_paths(alignment)
    if not any(map(is_packed, paths)):
        maf = Maf(
            paths,
            target,
            species,
            names=names,
            sequences=sequences,
            genome=genome,
            aligned=aligned,
            threads=threads,
        )
        if sequences is None or sequences:  # With none, the caller only asks for the species.
            log.info("Alignment: %s", maf.tally)
        return maf
    if len(paths) > 1:
        raise InputError(ONLY_ALIGNMENT)
    packed = Packed(paths[0], names)
    if packed.species[0] != target:
        problem = f"the store was packed for the target {packed.species[0]}, not {target}"
        raise AbsentTargetError(problem, paths[0])
    if species is not None and (ignored := sorted(set(packed.species) - set(species))):
        log.info("Alignment: not in the tree, so ignored: %s", some_of(ignored))
    return packed
