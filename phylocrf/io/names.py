"""Making the names in different files agree."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath, numbered_lines

Renames = FilePath | Mapping[str, str] | None


@dataclass(frozen=True)
class Names:
    """The user's map of species and sequence names. It is applied once to every input."""

    renamed: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, renames: Renames) -> Names:
        """From a mapping, or a file with an old and a new name on each line."""
        if renames is None:
            return cls()
        if not isinstance(renames, Mapping):
            return cls(_read_renames(checks.file_path("rename", renames)))
        for name in (*renames, *renames.values()):
            if not (isinstance(name, str) and name):
                raise checks.refuse("each name in rename", "a string that is not empty", name)
        return cls(dict(renames))

    def __call__(self, name: str) -> str:
        return self.renamed.get(name, name)

    def for_parts(self, name: str) -> tuple[str, Callable[[str], str]]:
        """Rename `species.sequence` as a whole, or give the function that renames its parts."""
        if name in self.renamed:
            return self.renamed[name], str
        return name, (self if self.renamed else str)

    def sequence(self, name: str, target: str) -> str:
        """A target sequence's new name. The old one may have the species before it."""
        name, rename = self.for_parts(name)
        for species in dotted_prefixes(name):
            if rename(species) == target:
                sequence = name[len(species) + 1 :]
                return rename(sequence) if sequence else target
        return name


def dotted_prefixes(name: str) -> list[str]:
    """The name, and all that comes before each of its dots, longest first."""
    prefixes = []
    end = len(name)
    while end > 0:
        prefixes.append(name[:end])
        end = name.rfind(".", 0, end)
    return prefixes


def _read_renames(path: FilePath) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for number, line in numbered_lines(path):
        if line.startswith("#"):
            continue
        separator = r"\t" if "\t" in line.strip() else r"\s*[,;\s]\s*"
        fields = [name.strip(' "') for name in re.split(separator, line.strip())]
        fields = [name for name in fields if name]
        if not fields:  # a spreadsheet's empty row
            continue
        if len(fields) != 2:
            raise InputError("expected two columns: old name, new name", path, number)
        old, new = fields
        if renamed.setdefault(old, new) != new:
            raise InputError(f"{old} is given two new names", path, number)
    return renamed
