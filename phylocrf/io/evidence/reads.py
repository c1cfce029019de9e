"""Aligned RNA-seq reads in BAM, CRAM or SAM, streamed into junctions and coverage."""

import os
import re
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from phylocrf.io.evidence import bam
from phylocrf.io.evidence.file import EvidenceFile
from phylocrf.io.evidence.intervals import Interval
from phylocrf.io.evidence.read_tally import ReadTally
from phylocrf.io.extras import require
from phylocrf.io.files import FilePath, open_input

_BAM = b"BAM\x01"
_SIGNATURE = re.compile(_BAM + rb"|CRAM[\x01-\x04]|@(HD|SQ|PG|RG|CO)\t")
_BATCH = 200_000  # reads
# Only a CRAM file's flags, places, qualities, CIGARs and tags, which need no reference genome.
_CRAM_OPTIONS = [b"required_fields=0x83e", b"decode_md=0"]


def are_reads(path: FilePath) -> bool:
    return bool(_SIGNATURE.match(_first_bytes(path)))


def read_reads(file: EvidenceFile) -> Iterator[Interval]:
    by_flag = np.zeros(2**16, np.int64)
    tally = None
    for path in [file.path] if _first_bytes(file.path).startswith(_BAM) else _as_bam(file.path):
        with open_input(path) as stream:
            names, lengths = bam.read_header(stream)
            tally = tally or ReadTally(names, lengths, file.reference)
            for blocks in bam.read_blocks(stream, len(names), by_flag):
                tally.add(blocks)
    for flag in np.flatnonzero(by_flag).tolist():
        reason = next((name for bit, name in bam.UNUSED.items() if flag & bit), None)
        counts = file.tally.unused if reason else file.tally.records
        counts[reason or "reads"] += int(by_flag[flag])
    if tally:
        yield from tally.intervals(file.tally)


def _first_bytes(path: FilePath) -> bytes:
    with open_input(path) as stream:
        return stream.read(8)


def _as_bam(path: FilePath) -> Iterator[Path]:
    """SAM or CRAM, a batch at a time, so that one parser serves all three formats."""
    pysam = require("pysam", "bam")
    pysam.set_verbosity(0)
    try:
        with (
            pysam.AlignmentFile(os.fspath(path), format_options=_CRAM_OPTIONS) as opened,
            tempfile.TemporaryDirectory(prefix="phylocrf") as folder,
        ):
            copy = Path(folder, "batch.bam")
            reads = opened.fetch(until_eof=True)
            for first in reads:
                with pysam.AlignmentFile(copy, "wbu", template=opened) as output:
                    for read in chain([first], islice(reads, _BATCH)):
                        output.write(read)
                yield copy
    except OSError as error:
        raise ValueError(f"the reads are damaged or cut short ({error})") from None
