"""From a file of any evidence format to indexed intervals on the genome's sequences."""

import os
import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.data.evidence import COLUMN_TYPES, KIND_NAMES, Evidence, EvidenceTrack
from phylocrf.data.region import Region
from phylocrf.io.evidence.file import EvidenceFile, EvidenceTally
from phylocrf.io.evidence.formats import PROTEINS, detect_format
from phylocrf.io.evidence.intervals import Interval
from phylocrf.io.evidence.reference import Bases, EvidenceGenome
from phylocrf.io.evidence.sequence_names import check_sequence_names
from phylocrf.io.evidence.stop_codons import include_stop_codons
from phylocrf.io.files import FilePath
from phylocrf.io.spool import rereadable
from phylocrf.progress import log

_PACKED = struct.Struct("=qqbbbf")  # one record of COLUMN_TYPES
_LARGEST_POSITION = 2**53
_LARGEST_SCORE = float(np.finfo(np.float32).max)


class Source(NamedTuple):
    tracks: dict[str, EvidenceTrack]  # by sequence
    tally: EvidenceTally

    def log(self, path: FilePath) -> None:
        report = log.warning if self.tally.left_out else log.info
        report("%s: %s", path, "; ".join(self.tally.lines()))


def read_evidence(
    paths: FilePath | Sequence[FilePath],
    lengths: Mapping[str, int] | None,
    rename: Callable[[str], str] = str,
    *,
    bases: Bases | None = None,
    searched: Sequence[Region] = (),
    threads: int | None = None,
) -> dict[str, EvidenceTrack]:
    """The intervals of one file or several, on each sequence. A summary of each is logged.

    :param lengths: Of the genome's sequences. With None, every sequence is kept.
    :param rename: Gives the genome's name for a sequence of the file.
    :param bases: Gives the base codes of a region, to settle what the file leaves open.
    :param searched: Where to look for proteins; by default everywhere.
    """
    by_sequence = defaultdict(list)
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        source = read_source(path, EvidenceGenome(lengths, rename, bases, searched, threads))
        source.log(path)
        for sequence, track in source.tracks.items():
            by_sequence[sequence].append(track)
    return {sequence: EvidenceTrack.join(tracks) for sequence, tracks in by_sequence.items()}


def read_source(path: FilePath, reference: EvidenceGenome) -> Source:
    file = EvidenceFile(rereadable(path), reference)
    try:
        evidence_format = detect_format(file)
        file.tally.format = evidence_format.name
        packed, counts = _pack(evidence_format.read(file), file)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error), path, file.line_number) from None
    if not counts and evidence_format is PROTEINS:  # A small region may well have no hit.
        log.warning("%s: none of the proteins has a hit", path)
        return Source({}, file.tally)
    if not counts:
        unused = f" ({file.tally.describe_unused()})" if file.tally.unused else ""
        problem = f"the evidence has no record{unused}; to do without it, leave it out"
        raise InputError(problem, path)
    if reference.lengths is not None:
        file.tally.unmatched = check_sequence_names(counts, reference.lengths, path)

    tracks = {}
    for sequence in list(packed):
        records = np.frombuffer(packed.pop(sequence), COLUMN_TYPES)
        items = Evidence(*(records[column] for column in Evidence._fields))
        include_stop_codons(items, sequence, reference)
        tracks[sequence] = EvidenceTrack(items)
        for kind, count in zip(*np.unique(items.kind, return_counts=True), strict=True):
            file.tally.kinds[KIND_NAMES[kind]] += int(count)
    return Source(tracks, file.tally)


class _ByName(NamedTuple):
    """Both are by the genome's name for the sequence."""

    records: dict[str, bytearray]  # for the sequences that are kept
    counts: Counter[str]  # for all


def _pack(intervals: Iterable[Interval], file: EvidenceFile) -> _ByName:
    """As Python objects, the intervals would take ten times the memory."""
    lengths = file.reference.lengths
    records: dict[str, bytearray] = {}
    counts: Counter[str] = Counter()
    renamed: dict[str, str] = {}
    for spelling, start, end, strand, kind, frame, score in intervals:
        if not 0 <= start <= end < _LARGEST_POSITION:
            raise ValueError("the start is negative or after the end")
        if not abs(score) < _LARGEST_SCORE:
            raise ValueError("the score is not a finite number")
        if spelling not in renamed:
            renamed[spelling] = file.reference.rename(spelling)
            if lengths is None or renamed[spelling] in lengths:
                records.setdefault(renamed[spelling], bytearray())
        sequence = renamed[spelling]
        if sequence not in records:
            counts[sequence] += 1
        elif lengths and start > lengths[sequence]:
            problem = f"the evidence lies beyond the end of {sequence}"
            raise ValueError(f"{problem} ({lengths[sequence]:,} bases): it is of another assembly")
        else:
            records[sequence] += _PACKED.pack(start, end, strand, kind, frame, score)
    counts.update({name: len(packed) // _PACKED.size for name, packed in records.items()})
    return _ByName(records, counts)
