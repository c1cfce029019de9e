"""What a store holds.

The covered regions lie end to end in one (species, positions) array of bytes. A cell's low three
bits are its code. The rest are the soft mask in the target's row, and in an informant's the length
of the insertion that follows, which above 31 keeps only its frame.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phylocrf.data.errors import InputError
from phylocrf.data.region import Region
from phylocrf.data.window import LONGEST_INSERTION
from phylocrf.io.files import FilePath

FORMAT = "phylocrf alignment"
FORMAT_VERSION = 1
METADATA_FILE = "zarr.json"
NOT_A_STORE = "this folder is not a packed alignment, or is damaged"
EXTRA_SHIFT = 3  # of the mask or the insertion's length, in a cell
assert LONGEST_INSERTION << EXTRA_SHIFT < 256


@dataclass(frozen=True)
class Contents:
    """The attributes of a store. Those of the first release lack the last three."""

    species: Sequence[str]  # the target first
    lengths: Mapping[str, int]
    covered: Sequence[Region]
    renamed: Mapping[str, str] | None  # the map that was applied to the names
    is_mask_checked: bool  # whether lower case that was no soft mask has been removed
    tree: str | None = None  # Newick

    def attributes(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "species": list(self.species),
            "lengths": dict(self.lengths),
            "covered": [list(region) for region in self.covered],
            "renamed": self.renamed,
            "mask_checked": self.is_mask_checked,
            "tree": self.tree,
        }

    @classmethod
    def read(cls, path: FilePath) -> Contents:
        attributes = read_attributes(path)
        if attributes is None:
            raise InputError(NOT_A_STORE, path)
        version = attributes.get("format_version")
        if version != FORMAT_VERSION:
            raise InputError(
                f"the store has format version {version},"
                f" and this phylocrf reads version {FORMAT_VERSION}: upgrade phylocrf",
                path,
            )
        try:
            renamed = attributes.get("renamed")
            contents = cls(
                species=[str(name) for name in attributes["species"]],
                lengths={name: int(length) for name, length in attributes["lengths"].items()},
                covered=[
                    Region(name, int(start), int(end)) for name, start, end in attributes["covered"]
                ],
                renamed=None if renamed is None else {old: str(renamed[old]) for old in renamed},
                is_mask_checked=bool(attributes.get("mask_checked")),
                tree=str(attributes["tree"]) if attributes.get("tree") else None,
            )
            is_sound = all(
                0 <= region.start <= region.end <= contents.lengths[region.sequence]
                for region in contents.covered
            )
        except ValueError, LookupError, TypeError, AttributeError, OverflowError:
            raise InputError(NOT_A_STORE, path) from None
        if not (is_sound and contents.species and contents.covered):
            raise InputError(NOT_A_STORE, path)
        return contents

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.species), sum(region.length for region in self.covered)


def is_packed(path: FilePath) -> bool:
    """Whether an alignment is meant as a store."""
    return Path(path).is_dir()


def read_attributes(path: FilePath) -> dict[str, Any] | None:
    """The attributes of a store that phylocrf wrote, or None for anything else."""
    try:
        attributes = json.loads((Path(path) / METADATA_FILE).read_bytes())["attributes"]
        return attributes if attributes["format"] == FORMAT else None
    except OSError, ValueError, LookupError, TypeError:
        return None
