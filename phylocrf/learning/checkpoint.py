"""Keeping an optimiser's progress, so that an interrupted run can go on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.features.base import Arrays
from phylocrf.io.archive import read_archive, write_archive
from phylocrf.io.files import FilePath
from phylocrf.progress import log

_FORMAT = "phylocrf checkpoint"


@dataclass
class Checkpoint:
    """One entry for each phase of training, under a digest of all that the phase starts from."""

    path: FilePath | None = None

    def __post_init__(self) -> None:
        self._arrays: Arrays = {}
        if self.path and Path(self.path).exists():
            header, self._arrays = read_archive(self.path)
            if header.get("format") != _FORMAT:
                raise InputError(
                    "this exists and is not a checkpoint; choose another name", self.path
                )

    def restore(self, key: str) -> Arrays:
        found = {
            name.partition("/")[2]: a.copy()
            for name, a in self._arrays.items()
            if name.startswith(key)
        }
        if found:
            log.info("Resuming from %s after epoch %d", self.path, found["progress"][0])
        return found

    def save(self, key: str, arrays: Arrays) -> None:
        if self.path:
            self._arrays |= {f"{key}/{name}": np.array(array) for name, array in arrays.items()}
            write_archive(self.path, {"format": _FORMAT}, self._arrays, compress=False)

    def remove(self) -> None:
        if self.path:
            Path(self.path).unlink(missing_ok=True)


def digest(*parts: object) -> str:
    texts = (
        part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts
    )
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:24]
