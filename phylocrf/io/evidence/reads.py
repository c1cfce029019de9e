"""Aligned RNA-seq reads in BAM, CRAM or SAM, streamed into junctions and coverage."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from phylocrf.io.evidence.file import EvidenceFile
from phylocrf.io.evidence.intervals import Interval
from phylocrf.io.evidence.read_tally import WHOLE_READ, Blocks, ReadTally
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, open_input

_SIGNATURE = re.compile(rb"BAM\x01|CRAM[\x01-\x04]|@(HD|SQ|PG|RG|CO)\t")
_BATCH = 100_000  # reads

_REVERSED = 0x10
_SECOND_OF_PAIR = 0x80
_UNUSED = {0x4: "unmapped", 0x100: "secondary", 0x200: "failed", 0x400: "duplicate"}
_ANY_UNUSED = sum(_UNUSED)
_SURELY_UNIQUE = 5  # a mapping quality; STAR, HISAT and TopHat give at most 3 to a read with rivals
# Only a CRAM file's flags, places, qualities, CIGARs and tags, which need no reference genome.
_CRAM_OPTIONS = [b"required_fields=0x83e", b"decode_md=0"]


class _Read(NamedTuple):
    sequence: np.ndarray  # its number in the header
    flag: np.ndarray
    weight: np.ndarray
    blocks: np.ndarray  # how many


def are_reads(path: FilePath) -> bool:
    with open_input(path) as stream:
        return bool(_SIGNATURE.match(stream.read(8)))


def read_reads(file: EvidenceFile) -> Iterator[Interval]:
    pysam = require("pysam", "bam")
    pysam.set_verbosity(0)
    try:
        path = os.fspath(file.path)
        with pysam.AlignmentFile(path, format_options=_CRAM_OPTIONS) as opened:
            tally = ReadTally(opened.references, opened.lengths, file.reference)
            reads = opened.fetch(until_eof=True)
            while batch := _read_batch(islice(reads, _BATCH), file):
                tally.add(batch)
    except OSError as error:
        raise ValueError(f"the reads are damaged or cut short ({error})") from None
    yield from tally.intervals(file.tally)


def _read_batch(reads: Iterator[Any], file: EvidenceFile) -> Blocks | None:
    """This loop takes nearly all of the time, so it only gathers numbers."""
    numbers: list[int] = []
    spans: list[tuple[int, int]] = []
    unused: Counter[int] = Counter()
    for read in reads:
        flag = read.flag
        if flag & _ANY_UNUSED:
            unused[flag] += 1
            continue
        weight = WHOLE_READ
        if read.mapping_quality < _SURELY_UNIQUE:
            weight //= _places(read)
        blocks = read.get_blocks()
        numbers += (read.reference_id, flag, weight, len(blocks))
        spans += blocks
    if not (numbers or unused):
        return None

    of_reads = _Read(*np.array(numbers, np.int64).reshape(-1, len(_Read._fields)).T)
    file.tally.records["reads"] += len(of_reads.flag)
    for flag, count in unused.items():
        file.tally.unused[next(name for bit, name in _UNUSED.items() if flag & bit)] += count
    start, end = np.fromiter(chain.from_iterable(spans), np.int64).reshape(-1, 2).T
    is_reversed = (of_reads.flag & _REVERSED > 0) != (of_reads.flag & _SECOND_OF_PAIR > 0)
    read = np.repeat(np.arange(len(of_reads.flag)), of_reads.blocks)
    return Blocks(
        read=read,
        sequence=of_reads.sequence[read],
        start=start,
        end=end,
        is_reversed=is_reversed[read],
        weight=of_reads.weight[read],
    )


def _places(read: Any) -> int:
    """Where an aligner does not say how many, a quality of 0 means at least two."""
    if read.has_tag("NH") and isinstance(places := read.get_tag("NH"), int):
        return max(places, 1)
    return 1 if read.mapping_quality else 2
