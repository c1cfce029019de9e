"""Opening an alignment of any kind, and finding its target."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath
from phylocrf.io.maf.reader import Maf
from phylocrf.io.maf.text import first_source
from phylocrf.io.names import Names
from phylocrf.io.packed import Packed, is_packed
from phylocrf.progress import log

Paths = FilePath | Iterable[FilePath] | None


def as_paths(paths: Paths) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def default_target(alignment: Paths, tree: Tree | None, names: Names) -> str:
    """The species of the alignment's first row."""
    path = next(iter(as_paths(alignment)), "")
    if is_packed(path):
        return Packed(path, names).species[0]
    if not Path(path).is_file():
        raise InputError("name the target, or give the alignment as a file that exists", path)
    first, _ = names.split(first_source(path), tree.leaves if tree else ())
    if tree and first not in tree.leaves:
        raise InputError(
            f"the alignment's first row, {first}, is not in the tree; name the target", path
        )
    return first


def open_alignment(
    alignment: Paths,
    target: str,
    species: Sequence[str] | None,
    names: Names,
    sequences: Collection[str] | None = None,
    threads: int | None = None,
) -> Maf | Packed:
    paths = as_paths(alignment)
    if not any(map(is_packed, paths)):
        maf = Maf(paths, target, species, names=names, sequences=sequences, threads=threads)
        log.info("Alignment: %s", maf.tally)
        return maf
    if len(paths) > 1:
        raise InputError("a packed store must be the only alignment; pack the files together")
    packed = Packed(paths[0], names)
    if packed.species[0] != target:
        raise InputError(
            f"the store was packed for the target {packed.species[0]}, not {target}", paths[0]
        )
    return packed
