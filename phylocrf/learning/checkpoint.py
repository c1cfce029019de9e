"""Keeping an optimiser's progress, so that an interrupted run can go on."""

from pathlib import Path

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.features.base import Arrays
from phylocrf.io.archive import read_archive, write_archive
from phylocrf.io.files import FilePath
from phylocrf.progress import log

_FORMAT = "phylocrf checkpoint"


class Checkpoint:
    """One entry for each phase of training, under a digest of all that the phase starts from."""

    def __init__(self, path: FilePath | None = None, inputs: str = "") -> None:
        """`inputs` is a digest of the run's data. Progress on any other data is not used."""
        self.path = path
        self._header = {"format": _FORMAT, "inputs": inputs}
        self._arrays: Arrays = {}
        if path and Path(path).exists():
            self._read(path)

    def restore(self, key: str) -> Arrays:
        """Empty if nothing was saved under the key."""
        return {
            name.removeprefix(f"{key}/"): array.copy()
            for name, array in self._arrays.items()
            if name.startswith(f"{key}/")
        }

    def save(self, key: str, arrays: Arrays) -> None:
        if self.path:
            self._arrays |= {f"{key}/{name}": np.array(array) for name, array in arrays.items()}
            write_archive(self.path, self._header, self._arrays, compress=False)

    def remove(self) -> None:
        if self.path:
            Path(self.path).unlink(missing_ok=True)

    def _read(self, path: FilePath) -> None:
        not_ours = InputError("this exists and is not a checkpoint; move it away", path)
        try:
            header, arrays = read_archive(path)
        except InputError:
            raise not_ours from None
        if header.get("format") != _FORMAT:
            raise not_ours
        if header == self._header:
            self._arrays = arrays
        else:
            log.info("The inputs have changed since %s was written: starting afresh", path)
