"""Renaming a store's names, which may have been renamed when it was packed."""

from collections import Counter

from phylocrf.data.errors import InputError, some_of
from phylocrf.io.files import FilePath
from phylocrf.io.names import Names, dotted_prefixes
from phylocrf.io.packed.layout import Contents


def remaining_renames(contents: Contents, names: Names, path: FilePath) -> Names:
    """The part of a map that is still to be applied, so that no name is renamed twice."""
    stored = {*contents.species, *contents.lengths}
    if contents.renamed is None:
        _refuse_chains(stored, names, path)
    settled = set()
    for old, new in (contents.renamed or {}).items():
        results = stored & _with_parts(new)
        if not results or old not in names.renamed:
            continue
        if names(old) != new:
            raise InputError(
                f"{old} was renamed to {new} when this store was packed, and now to {names(old)};"
                f" pack it again, or rename {new} instead",
                path,
            )
        settled |= results

    target = contents.species[0]
    new_names = {name: names(name) for name in stored - settled}
    for sequence in contents.lengths.keys() - settled:
        if (whole_name := f"{target}.{sequence}") in names.renamed:
            new_names[sequence] = names.sequence(whole_name, new_names.get(target, target))
    remaining = Names(new_names)
    for group in (contents.species, contents.lengths):
        counts = Counter(map(remaining, group))
        if shared := [name for name, count in counts.items() if count > 1]:
            raise InputError(f"two of the store's names would both be {some_of(shared)}", path)
    return remaining


def _with_parts(name: str) -> set[str]:
    """A new name may be `species.sequence`, of which the store has the parts."""
    prefixes = dotted_prefixes(name)
    return {*prefixes, *(name[len(prefix) + 1 :] for prefix in prefixes)}


def _refuse_chains(stored: set[str], names: Names, path: FilePath) -> None:
    """The first release did not record its map, so such names may be either old or new."""
    new_names = set(names.renamed.values())
    if doubtful := sorted(name for name in stored & new_names if names(name) != name):
        raise InputError(
            f"--rename has {some_of(doubtful)} as both an old and a new name,"
            " and this store does not say whether it was renamed already; pack it again",
            path,
        )
