"""Files that stand for one genome, and the names that they give it."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePath

from phylocrf.data import checks
from phylocrf.io.files import FilePath

_NAME = re.compile(r"[\w.+-]+")
_NOT_OF_A_NAME = re.compile(r"[^\w.+-]+")
_SUFFIXES = re.compile(
    r"(\.(fa|fas|fasta|fna|fsa|mfa|seq|2bit|paf|txt))?(\.(gz|bgz|bz2|xz|zst))?$", re.IGNORECASE
)


@dataclass(frozen=True)
class NamedFile(os.PathLike[str]):
    """What was given as NAME=FILE. Messages show the file alone."""

    name: str
    path: FilePath

    def __post_init__(self) -> None:
        checks.file_path(f"the file of {self.name}", self.path)
        check_genome_name(self.name)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return str(self.path)


def check_genome_name(name: str) -> str:
    """A name that rows of MAF can carry."""
    if not _NAME.fullmatch(name):
        raise checks.refuse("a genome's name", "letters, digits, _, ., + and -", name)
    return name


def split_name(path: FilePath) -> FilePath:
    """Take text such as NAME=FILE apart, unless a file has just that name."""
    if not isinstance(path, str) or os.access(path, os.F_OK):
        return path
    name, _, rest = path.partition("=")
    return NamedFile(name, rest) if name and rest and os.sep not in name else path


def genome_name(path: FilePath) -> str:
    """The name that was given, or else the file's without its folder and suffixes."""
    if isinstance(path, NamedFile):
        return path.name
    stem = _SUFFIXES.sub("", PurePath(str(path)).name)
    return _NOT_OF_A_NAME.sub("_", stem).strip("._") or "_"
