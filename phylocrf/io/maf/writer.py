"""Writing MAF blocks."""

from collections.abc import Iterable
from typing import IO, NamedTuple

from phylocrf.data.tree import Tree
from phylocrf.io.newick import format_tree

HEADER = "##maf version=1\n\n"


class MafRow(NamedTuple):
    source: str
    start: int  # on the row's strand
    strand: str
    source_size: int
    text: str

    @property
    def size(self) -> int:
        return len(self.text) - self.text.count("-")


def write_header(stream: IO[str], tree: Tree) -> None:
    """With the species tree in a comment, where readers look for it."""
    stream.write(f"{HEADER.strip()}\n# tree {format_tree(tree)}\n\n")


def write_block(rows: Iterable[MafRow], stream: IO[str]) -> None:
    stream.write("a\n")
    for row in rows:
        stream.write(
            f"s {row.source} {row.start} {row.size} {row.strand} {row.source_size} {row.text}\n"
        )
    stream.write("\n")
