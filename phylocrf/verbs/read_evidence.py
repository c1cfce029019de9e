"""Showing an evidence file as the models see it."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple, overload

import numpy as np

from phylocrf.data import checks
from phylocrf.data.evidence import KIND_NAMES, NO_FRAME, Evidence
from phylocrf.io.evidence import read_source
from phylocrf.io.evidence.reference import EvidenceGenome
from phylocrf.io.fasta import Fasta
from phylocrf.io.files import FilePath, open_output
from phylocrf.io.genome import Genome
from phylocrf.io.names import Names, Renames

_STRAND_SIGNS = {1: "+", -1: "-", 0: "."}
_BATCH = 4096


class EvidenceInterval(NamedTuple):
    """One interval of evidence.

    :param sequence: The name of the sequence, after any renaming.
    :param start: The first position, counted from 0.
    :param end: The position after the last.
    :param strand: ``+``, ``-``, or ``.`` if the interval counts on both strands.
    :param kind: One of region, value, transcribed, coding, noncoding, exon, intron, start, stop,
        donor and acceptor.
    :param frame: Codons begin and end at the positions that equal this modulo 3. None if the
        interval has no reading frame.
    :param score: The support, on the scale of its file; 1 if the file gives none.
    """

    sequence: str
    start: int
    end: int
    strand: str
    kind: str
    frame: int | None
    score: float


class EvidenceIntervals(Sequence[EvidenceInterval]):
    """What :func:`read_evidence` returns: a read-only list that ``pandas.DataFrame`` takes.

    The intervals are held as arrays, and made into records as they are asked for.

    :param by_sequence: The arrays of each sequence.
    :param summary: The file's format, and counts of what it gave and of what was left out.
    """

    def __init__(self, by_sequence: Mapping[str, Evidence], summary: str) -> None:
        self.summary = summary
        self._by_sequence = by_sequence
        self._sequences = sorted(by_sequence)
        counts = (len(by_sequence[sequence].start) for sequence in self._sequences)
        self._offsets = [0, *accumulate(counts)]

    def __len__(self) -> int:
        return self._offsets[-1]

    @overload
    def __getitem__(self, index: int) -> EvidenceInterval: ...

    @overload
    def __getitem__(self, index: slice) -> list[EvidenceInterval]: ...

    def __getitem__(self, index: int | slice) -> EvidenceInterval | list[EvidenceInterval]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        place = range(len(self))[index]
        number = bisect_right(self._offsets, place) - 1
        row = place - self._offsets[number]
        return next(self._records(self._sequences[number], slice(row, row + 1)))

    def __iter__(self) -> Iterator[EvidenceInterval]:
        for sequence in self._sequences:
            for first in range(0, len(self._by_sequence[sequence].start), _BATCH):
                yield from self._records(sequence, slice(first, first + _BATCH))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} intervals of evidence\n{self.summary}>"

    def write(self, path: FilePath) -> None:
        """Write the intervals as tab-separated lines, with no header and ``.`` for no frame.

        :param path: The file, compressed if its suffix says so. ``-`` is standard output.
        :raises InputError: If `path` is no path.
        :raises PhyloCRFError: If the file cannot be written.
        """
        with open_output(checks.file_path("path", path)) as stream:
            stream.writelines(map(_as_line, self))

    def _records(self, sequence: str, rows: slice) -> Iterator[EvidenceInterval]:
        items = self._by_sequence[sequence].select(rows)
        # Through text, so that a score of 0.1 in 32 bits does not become 0.10000000149.
        items = items._replace(score=items.score.astype(str).astype(np.float64))
        columns = (column.tolist() for column in items)
        for start, end, strand, kind, frame, score in zip(*columns, strict=True):
            yield EvidenceInterval(
                sequence=sequence,
                start=start,
                end=end,
                strand=_STRAND_SIGNS[strand],
                kind=KIND_NAMES[kind],
                frame=None if frame == NO_FRAME else frame,
                score=score,
            )


def _as_line(interval: EvidenceInterval) -> str:
    sequence, start, end, strand, kind, frame, score = interval
    # A GFF file can give a name any character, by its code.
    sequence = sequence.replace("\t", "%09").replace("\n", "%0A").replace("\r", "%0D")
    shown_frame = "." if frame is None else frame
    shown_score = str(score).removesuffix(".0")
    return f"{sequence}\t{start}\t{end}\t{strand}\t{kind}\t{shown_frame}\t{shown_score}\n"


def read_evidence(
    path: FilePath,
    *,
    genome: FilePath | None = None,
    target: str | None = None,
    rename: Renames = None,
) -> EvidenceIntervals:
    """Read a file of evidence as ``train`` and ``predict`` read it.

    A summary, with counts of whatever is left out, goes to the logger ``phylocrf``.

    :param path: A file in any of the evidence formats, compressed or not. The format is told from
        the content. ``-`` is standard input.
    :param genome: The target's FASTA file. With it, names and positions are checked, intervals on
        other sequences are left out, and the bases settle what the file leaves open, such as
        whether its coding exons include their stop codons.
    :param target: The target's name, if the names of sequences begin with it: ``hg38.chr1``.
    :param rename: New names for sequences, as a mapping or a file of two columns.
    :return: The intervals, in order of sequence name and position.
    :raises InputError: If an argument has the wrong type, the file is in no evidence format, a row
        is malformed, no row is of use, the file can be read in two ways that nothing decides
        between, or its sequences are not the genome's.
    """
    checks.file_path("path", path)
    if genome is not None:
        checks.file_path("genome", genome)
    if target is not None:
        checks.instance("target", target, str)
    names = Names.load(rename)
    target = names(target or "")
    rename_sequence = partial(names.sequence, target=target)

    reference = EvidenceGenome(rename=rename_sequence)
    if genome is not None:
        opened = Genome((target,), fasta=Fasta(genome, rename_sequence))
        reference = EvidenceGenome(opened.lengths, rename_sequence, opened.target)
    source = read_source(path, reference)
    source.log(path)
    by_sequence = {sequence: track.items for sequence, track in source.tracks.items()}
    return EvidenceIntervals(by_sequence, summary="\n".join(source.tally.lines()))
