"""Writing a probability for each position, as wig or bigWig, and labelled segments as BED."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import IO, NamedTuple

import numpy as np

from phylocrf.data.region import Region
from phylocrf.io.bigwig import write_bigwig
from phylocrf.io.escapes import escape_plain_sequence, escape_value
from phylocrf.io.files import FilePath, open_output

Pieces = Iterable[tuple[Region, np.ndarray]]  # each region with a value for each of its positions

_STEPS = 1000  # Probabilities get three decimals, and BED's scores run from 0 to 1000.
_WIG_LINES = np.array([b"%.3f\n" % (step / _STEPS) for step in range(_STEPS + 1)])


class Segment(NamedTuple):
    """A stretch of sequence with one label.

    :param region: Where it lies.
    :param label: The label's name.
    :param probability: The mean posterior probability of the label over the region.
    """

    region: Region
    label: str
    probability: float


def write_track(pieces: Pieces, path: FilePath, lengths: Mapping[str, int]) -> None:
    """Write bigWig if the name ends in .bw or .bigwig, and otherwise wig."""
    if PurePath(path).suffix.lower() in (".bw", ".bigwig"):
        rounded = ((region, _to_steps(values) / _STEPS) for region, values in pieces)
        write_bigwig(rounded, path, lengths)
    else:
        _write_wig(pieces, path)


def write_bed(segments: Iterable[Segment], stream: IO[str]) -> None:
    """Write five columns. The score is 1000 times the probability."""
    for region, label, probability in segments:
        sequence = escape_plain_sequence(region.sequence)
        score = round(_STEPS * probability)
        stream.write(f"{sequence}\t{region.start}\t{region.end}\t{escape_value(label)}\t{score}\n")


def _write_wig(pieces: Pieces, path: FilePath) -> None:
    with open_output(path, "wb") as stream:
        next_position = None
        for region, values in pieces:
            if (region.sequence, region.start) != next_position:
                sequence = escape_plain_sequence(region.sequence)
                header = f"fixedStep chrom={sequence} start={region.start + 1} step=1\n"
                stream.write(header.encode())
            stream.write(_WIG_LINES.take(_to_steps(values)).tobytes())
            next_position = (region.sequence, region.end)


def _to_steps(probabilities: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(probabilities, 0, 1) * _STEPS).astype(np.intp)
