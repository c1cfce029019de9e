"""Taking bases from a genome in whichever form a user of the library holds it."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from phylocrf.data import checks
from phylocrf.data.alphabet import encode
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.region import Region
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names

_BASES = re.compile(r"[ACGTUNRYKMSWBDHV]+", re.IGNORECASE)
_LONGEST_PATH = 4096
_FORMS = "a FASTA file, an opened alignment, or a mapping from names to sequences"


def read_bases(genome: Any, region: Region) -> np.ndarray:
    """The base codes of a region. `Transcript.coding_sequence` lists the forms of `genome`."""
    if _is_bare_sequence(genome):
        genome = {region.sequence: genome}
    elif isinstance(genome, str | os.PathLike):
        path = os.fspath(checks.file_path("genome", genome))
        genome = _open_last_fasta(path, _version_of(path))
    if not (isinstance(genome, Genome) or hasattr(genome, "keys")):
        raise checks.refuse("genome", _FORMS, genome)

    names = genome.lengths if isinstance(genome, Genome) else genome
    if region.sequence not in names:
        known = some_of(map(str, names.keys()))
        raise InputError(f"the genome has no sequence {region.sequence}; it has {known}")
    if isinstance(genome, Genome):
        _require_inside(region, genome.lengths[region.sequence])
        return genome.target(region)
    return _slice_record(genome[region.sequence], region)


def open_fasta(path: FilePath, names: Names) -> Genome:
    """A genome with no alignment."""
    return Genome(species=("target",), fasta=Fasta(path, names))


@lru_cache(maxsize=1)
def _open_last_fasta(path: FilePath, version: object) -> Genome:
    return open_fasta(path, Names())


def _version_of(path: FilePath) -> object:
    """Something that changes when the path comes to hold other data."""
    try:
        status = Path(path).stat()
    except OSError:  # The reader will say what is wrong.
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _is_bare_sequence(genome: Any) -> bool:
    if not isinstance(genome, str):
        return False
    if len(genome) > _LONGEST_PATH:
        return True
    return bool(_BASES.fullmatch(genome)) and _version_of(genome) is None


def _slice_record(record: Any, region: Region) -> np.ndarray:
    try:
        _require_inside(region, len(record))
        piece = record[region.start : region.end]
    except TypeError, KeyError:
        raise checks.refuse(f"sequence {region.sequence}", "text", record) from None
    piece = getattr(piece, "seq", piece)  # Biopython's and pyfaidx's records
    text = piece.decode(errors="replace") if isinstance(piece, bytes) else str(piece)
    if not _BASES.fullmatch(text.upper().replace("X", "N")):
        raise InputError(f"{region} has characters that are no bases")
    return encode(text)


def _require_inside(region: Region, length: int) -> None:
    if region.start < 0 or region.end > length:
        raise InputError(f"{region} lies outside its sequence, which has {length:,} bases")
