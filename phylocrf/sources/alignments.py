"""Opening an alignment of any kind, and finding its target."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath
from phylocrf.io.maf.reader import Maf, first_species
from phylocrf.io.maf.text import header_tree
from phylocrf.io.named_files import NamedFile, split_name
from phylocrf.io.names import Names
from phylocrf.io.newick import parse_tree
from phylocrf.io.packed import Packed, is_packed
from phylocrf.io.spool import is_pipe
from phylocrf.progress import log

Paths = FilePath | Iterable[FilePath] | Mapping[str, FilePath] | None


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


def default_target(alignment: Paths, tree: Tree | None, names: Names) -> str:
    """The species of the alignment's first row, under its new name.

    The first file is read from, so a pipe must first be made `rereadable`.
    """
    paths = as_paths(alignment)
    if not paths:
        raise InputError("give an alignment, or name the target")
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


def stored_tree(paths: Sequence[FilePath], names: Names) -> Tree | None:
    """The tree in the header of the first file."""
    if not paths or is_packed(paths[0]):
        return None
    text = header_tree(paths[0])
    return parse_tree(text, names, paths[0]) if text else None


def open_alignment(
    alignment: Paths,
    target: str,
    species: Sequence[str] | None,
    names: Names,
    sequences: Collection[str] | None = None,
    threads: int | None = None,
) -> Maf | Packed:
    """Open MAF files or one store, and log what is left out. `species` None keeps all."""
    paths = as_paths(alignment)
    if not any(map(is_packed, paths)):
        maf = Maf(paths, target, species, names=names, sequences=sequences, threads=threads)
        if sequences is None or sequences:  # With none, the caller only asks for the species.
            log.info("Alignment: %s", maf.tally)
        return maf
    if len(paths) > 1:
        raise InputError("a packed store must be the only alignment; pack the files together")
    packed = Packed(paths[0], names)
    if packed.species[0] != target:
        problem = f"the store was packed for the target {packed.species[0]}, not {target}"
        raise InputError(problem, paths[0])
    if species is not None and (ignored := sorted(set(packed.species) - set(species))):
        log.info("Alignment: not in the tree, so ignored: %s", some_of(ignored))
    return packed
