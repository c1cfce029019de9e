"""Breaking simulated genomes into contigs, and their alignment into blocks."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phylocrf.data.alphabet import GAP, decode, reverse_complement
from phylocrf.io.maf.writer import MafRow

_BLOCK = 1000  # columns


@dataclass(frozen=True)
class Contig:
    """One genome's share of some columns."""

    name: str
    columns: range
    is_minus: bool
    bases_before: np.ndarray  # each of its columns, and its end

    @property
    def length(self) -> int:
        return int(self.bases_before[-1])

    def position(self, column: int) -> int:
        """Counted in the direction of the columns."""
        return int(self.bases_before[column - self.columns.start])

    def at_bases(self, by_column: np.ndarray) -> np.ndarray:
        """The values at the columns where it has a base, in the order of the columns."""
        return by_column[self.columns.start : self.columns.stop][np.diff(self.bases_before) > 0]

    def text(self, row: np.ndarray) -> str:
        bases = self.at_bases(row)
        return decode(reverse_complement(bases) if self.is_minus else bases)


def break_up(
    row: np.ndarray, name: str, size: int | None, random: np.random.Generator
) -> list[Contig]:
    """Into contigs of about `size` columns on either strand or, without a size, into one."""
    count = random.poisson(len(row) / size) if size else 0
    breaks = random.integers(len(row), size=count) // _BLOCK * _BLOCK
    cuts = sorted({0, len(row), *breaks.tolist()})
    return [
        Contig(
            name=f"{name}_{number}" if size else name,
            columns=range(start, end),
            is_minus=bool(size and random.integers(2)),
            bases_before=np.append(0, np.cumsum(row[start:end] != GAP)).astype(np.int32),
        )
        for number, (start, end) in enumerate(pairwise(cuts), 1)
    ]


def maf_blocks(
    rows: np.ndarray, species: Sequence[str], contigs: Sequence[Sequence[Contig]]
) -> Iterator[list[MafRow]]:
    for start in range(0, rows.shape[1], _BLOCK):
        block = []
        for name, row, of_genome in zip(species, rows, contigs, strict=True):
            contig = of_genome[bisect_right(of_genome, start, key=lambda c: c.columns.start) - 1]
            strand = "-" if contig.is_minus else "+"
            text = decode(row[start : start + _BLOCK])
            source = f"{name}.{contig.name}"
            block.append(MafRow(source, contig.position(start), strand, contig.length, text))
        yield block
