"""Reading any file of an alignment as MAF text, and telling apart the genomes of a pairwise one.

The rows of PAF, and of LAST's or lastz's MAF, name sequences and no species. The informant is then
named by the user or by the file, and the target is whichever genome is asked for.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from typing import NamedTuple

from phylocrf.data.alphabet import CODE_BITS, decode, reverse_complement
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.region import Region
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath, open_input
from phylocrf.io.maf.paf import Record, is_paf, read_records
from phylocrf.io.maf.rows import find_rows, require_two_rows
from phylocrf.io.maf.text import Pair, TextChunk, read_head, read_pieces
from phylocrf.io.named_files import NamedFile, genome_name
from phylocrf.io.names import Names
from phylocrf.progress import log

_BATCH = 2**21  # bases of PAF records that are converted together


class _Sequence(NamedTuple):
    name: str  # as written
    length: int


@dataclass(frozen=True)
class PieceReader:
    """What it takes to read the files of one alignment."""

    names: Names
    target: str
    genome: Fasta | None

    def read(self, path: FilePath) -> Iterator[TextChunk]:
        with open_input(path.path if isinstance(path, NamedFile) else path) as stream:
            head = read_head(stream, path)
            if is_paf(head):
                lines = chain(BytesIO(head + stream.readline()), stream)
                yield from self._read_paf(lines, path)
            elif not isinstance(path, NamedFile):
                yield from read_pieces(head, stream, path)
            elif head.lstrip().startswith(b">"):
                problem = "this is FASTA; genomes that are to be aligned go after --relatives"
                raise InputError(problem, path)
            else:
                yield from self._label_maf(read_pieces(head, stream, path), path)

    def _label_maf(self, pieces: Iterable[TextChunk], path: FilePath) -> Iterator[TextChunk]:
        pair = None
        for piece in pieces:
            if pair is None and (sequences := _row_sequences(piece)):
                pair = self._pair(sequences[::2], sequences[1::2], path)
            yield piece._replace(pair=pair)

    def _read_paf(self, lines: Iterable[bytes], path: FilePath) -> Iterator[TextChunk]:
        pair = None
        for records in _in_batches(read_records(lines, path), path):
            if pair is None:
                references, queries = (
                    [_Sequence(side.sequence, side.sequence_length) for side in sides]
                    for sides in zip(*(record.sides for record in records), strict=True)
                )
                pair = self._pair(references, queries, path)
            row = pair.target_row
            text = b"".join(
                record.maf_block(row, self._target_letters(record, row, path), path)
                for record in records
            )
            piece = TextChunk.of(text, path)
            yield piece._replace(pair=pair, block_lines=[record.line for record in records])

    def _pair(
        self, first: Sequence[_Sequence], second: Sequence[_Sequence], path: FilePath
    ) -> Pair:
        """The target is in the first rows, unless more of the second are the genome's sequences."""
        counts = [sum(map(self._is_in_genome, sequences)) for sequences in (first, second)]
        if self.genome and not any(counts):
            shown = [f"{name} ({length:,} bases)" for name, length in (first[0], second[0])]
            raise InputError(
                f"neither {shown[0]} nor {shown[1]} is a sequence of the genome,"
                f" which has {some_of(self.genome.lengths)} (--rename maps names)",
                path,
            )
        return Pair(
            informant=self.names(genome_name(path)),
            target_row=int(counts[1] > counts[0]),
            rename=self._rename,
        )

    def _rename(self, sequence: str) -> str:
        return self.names.sequence(sequence, self.target)

    def _is_in_genome(self, sequence: _Sequence) -> bool:
        lengths = self.genome.lengths if self.genome else {}
        return lengths.get(self._rename(sequence.name)) == sequence.length

    def _target_letters(self, record: Record, row: int, path: FilePath) -> bytes:
        if self.genome is None:
            return b""
        side = record.sides[row]
        if not self._is_in_genome(_Sequence(side.sequence, side.sequence_length)):
            raise InputError(
                f"the genome has no sequence {side.sequence} of {side.sequence_length:,} bases",
                path,
                record.line,
            )
        region = Region(self._rename(side.sequence), side.start, side.end)
        codes = self.genome.cells(region) & CODE_BITS
        return decode(reverse_complement(codes) if side.is_minus else codes).encode()


def _row_sequences(piece: TextChunk) -> list[_Sequence]:
    rows = find_rows(piece).rows
    require_two_rows(piece, rows)
    return [
        _Sequence(piece.text[start:end].tobytes().decode(errors="replace"), length)
        for start, end, length in rows[["name_start", "name_end", "sequence_length"]].tolist()
    ]


def _in_batches(records: Iterable[Record | None], path: FilePath) -> Iterator[list[Record]]:
    batch = []
    size = 0
    secondary = 0
    for record in records:
        if record is None:
            secondary += 1
            continue
        batch.append(record)
        size += sum(side.length for side in record.sides)
        if size > _BATCH:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
    if secondary:
        log.info("%s: %s secondary alignments were skipped", path, f"{secondary:,}")
