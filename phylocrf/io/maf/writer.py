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
    lines = (
        f"s {source} {start} {len(text) - text.count('-')} {strand} {source_size} {text}\n"
        for source, start, strand, source_size, text in rows
    )
    stream.write(f"a\n{''.join(lines)}\n")
