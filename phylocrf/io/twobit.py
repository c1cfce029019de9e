"""UCSC's 2bit files.

Biopython reads them. py2bit is quicker, but a file that is cut short crashes it or changes bases.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from typing import IO

lazy from Bio.SeqIO.TwoBitIO import TwoBitIterator

from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath
from phylocrf.io.spool import naming_scratch_folder

_PIECE = 2**22  # bases; a chromosome is never in memory whole
_VERSION = slice(4, 8)


def parse_twobit(stream: IO[bytes], path: FilePath) -> Iterator[tuple[str, bytes | None]]:
    """Yield a record's name with no letters, and then with each piece of its letters."""
    head = stream.read(_VERSION.stop)
    if any(head[_VERSION]):
        problem = "only version 0 of 2bit is read; convert this file with `twoBitToFa`"
        raise InputError(problem, path)
    with _seekable_copy(head, stream) as copy:
        try:
            records = TwoBitIterator(copy)
            if not len(records):
                raise EOFError("it has no sequence")
            for record in records:
                yield record.id, None
                for start in range(0, len(record), _PIECE):
                    yield record.id, bytes(record.seq[start : start + _PIECE])
        except (ValueError, RuntimeError, EOFError, MemoryError) as error:
            raise InputError(f"this 2bit file is damaged or cut short ({error})", path) from None


class _WholeReads(FileIO):
    """Biopython would take a number that lies beyond the end of the file for zero."""

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if len(data) < (size or 0):
            raise EOFError("it ends early")
        return data


@contextmanager
def _seekable_copy(head: bytes, stream: IO[bytes]) -> Iterator[_WholeReads]:
    """The format is read out of order, which a pipe or a compressed file does not allow."""
    with naming_scratch_folder(), tempfile.TemporaryFile() as copy:
        copy.write(head)
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield _WholeReads(copy.fileno(), closefd=False)
