"""Writing MAF blocks."""

from collections.abc import Iterable
from typing import IO, NamedTuple

HEADER = "##maf version=1\n\n"


class MafRow(NamedTuple):
    source: str
    start: int  # on the row's strand
    strand: str
    source_size: int
    text: str


def write_block(rows: Iterable[MafRow], stream: IO[str]) -> None:
    stream.write("a\n")
    for row in rows:
        size = len(row.text) - row.text.count("-")
        stream.write(
            f"s {row.source} {row.start} {size} {row.strand} {row.source_size} {row.text}\n"
        )
    stream.write("\n")
