"""Scratch space that keeps large inputs out of memory."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from io import RawIOBase
from pathlib import Path
from typing import IO

import numpy as np

from phylocrf.data.errors import InputError, PhyloCRFError
from phylocrf.io.files import FilePath
from phylocrf.io.named_files import NamedFile
from phylocrf.jit import kernel

_KEPT_IN_MEMORY = 2**24  # bytes
_COPIED_AT_ONCE = 2**20
_LOW_HALF = 0x0F


class Spool:
    """Bytes that threads append and read back. The file has no name, so it never outlives us."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY, buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, array: np.ndarray) -> int:
        """Store an array's bytes and return their offset."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        with self._lock, naming_scratch_folder():
            offset = self._file.seek(0, os.SEEK_END)
            _write_all(self._file, data)
        return offset

    def read_into(self, array: np.ndarray, offset: int) -> np.ndarray:
        unfilled = array.reshape(-1).view(np.uint8).data
        with self._lock:
            self._file.seek(offset)
            while unfilled:
                count = self._file.readinto(unfilled)
                if not count:
                    raise PhyloCRFError(f"scratch data in {tempfile.gettempdir()} were lost")
                unfilled = unfilled[count:]
        return array

    def append_cells(self, cells: np.ndarray) -> int:
        """Store values below 16, two to a byte. The offset counts cells."""
        return 2 * self.append(_pack(cells))

    def read_cells(self, cells: np.ndarray, offset: int) -> np.ndarray:
        first_byte, skipped = divmod(offset, 2)
        packed = np.empty((skipped + len(cells) + 1) // 2, np.uint8)
        _unpack(self.read_into(packed, first_byte), skipped, cells)
        return cells


class PipeCopy(os.PathLike[str]):
    """A scratch file with all that a pipe held. Messages show it under the pipe's name."""

    def __init__(self, pipe: FilePath) -> None:
        self._shown = str(pipe)
        try:
            number = os.dup(0) if pipe == "-" else os.open(pipe, os.O_RDONLY)
        except OSError as error:
            raise InputError(error.strerror or str(error), pipe) from None
        with os.fdopen(number, "rb") as stream, naming_scratch_folder():
            self._file = tempfile.NamedTemporaryFile(prefix="phylocrf-", buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            while data := stream.read(_COPIED_AT_ONCE):
                _write_all(self._file, memoryview(data))

    def __fspath__(self) -> str:
        return self._file.name

    def __str__(self) -> str:
        return self._shown


def is_pipe(path: FilePath) -> bool:
    if isinstance(path, NamedFile):
        return is_pipe(path.path)
    return path == "-" or Path(path).is_fifo() or Path(path).is_socket()


def rereadable(path: FilePath) -> FilePath:
    """The path of a file as it is, or a copy of what a pipe holds."""
    if isinstance(path, NamedFile):
        return NamedFile(path.name, rereadable(path.path))
    return PipeCopy(path) if is_pipe(path) else path


def _write_all(file: IO[bytes] | RawIOBase, data: memoryview) -> None:
    while data:
        data = data[file.write(data) :]


@contextmanager
def naming_scratch_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PhyloCRFError(
            f"cannot write scratch data in {tempfile.gettempdir()}: {error.strerror};"
            " set TMPDIR to a folder with more room"
        ) from None


@kernel
def _pack(cells: np.ndarray) -> np.ndarray:
    packed = np.empty((len(cells) + 1) // 2, np.uint8)
    for at in range(len(cells) // 2):
        packed[at] = cells[2 * at] | cells[2 * at + 1] << 4
    if len(cells) % 2:
        packed[-1] = cells[-1]
    return packed


@kernel
def _unpack(packed: np.ndarray, skipped: int, cells: np.ndarray) -> None:
    """`skipped` is 1 if the cells start in the second half of the first byte."""
    if skipped and len(cells):
        cells[0] = packed[0] >> 4
    pairs = packed[skipped:]
    rest = cells[skipped:]
    for at in range(len(rest) // 2):
        pair = pairs[at]
        rest[2 * at] = pair & _LOW_HALF
        rest[2 * at + 1] = pair >> 4
    if len(rest) % 2:
        rest[-1] = pairs[-1] & _LOW_HALF
