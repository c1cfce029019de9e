"""Reading aligned FASTA as one MAF block."""

from io import StringIO
from typing import IO

from phylocrf.data.errors import InputError
from phylocrf.io.fasta import parse_fasta
from phylocrf.io.files import FilePath

_AS_MAF_SYMBOLS = bytes.maketrans(b"*.?", b"--N")


def read_aligned_rows(stream: IO[str], path: FilePath) -> dict[str, bytearray]:
    """Each record's row, by its name. They are all equally long."""
    records: dict[str, bytearray] = {}
    for name, letters in parse_fasta(stream, path):
        if letters is not None:
            records[name] += letters.translate(_AS_MAF_SYMBOLS)
        elif name in records:
            raise InputError(f"there are two records named {name}", path)
        else:
            records[name] = bytearray()

    columns = len(next(iter(records.values())))
    for name, row in records.items():
        if len(row) != columns:
            raise InputError(f"FASTA is not aligned: {name} differs in length from the rest", path)
        if not row:
            raise InputError(f"the record {name} is empty", path)
    return records


def fasta_as_block(text: bytearray, path: FilePath) -> bytearray:
    block = bytearray(b"a\n")
    for name, row in read_aligned_rows(StringIO(text.decode(errors="replace")), path).items():
        size = len(row) - row.count(b"-")
        block += b"s %b 0 %d + %d %b\n" % (name.encode(), size, size, bytes(row))
    return block
