"""Outside evidence, of whatever origin, as scored intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A kind is its place in this list.
KIND_NAMES = (
    "region",  # a repeat, or any interval with no further meaning
    "value",  # a stretch of a signal track
    "transcribed",
    "coding",
    "noncoding",
    "exon",  # a whole coding exon
    "intron",
    "start",
    "stop",
    "donor",
    "acceptor",
)
REGION = KIND_NAMES.index("region")
VALUE = KIND_NAMES.index("value")
TRANSCRIBED = KIND_NAMES.index("transcribed")
CODING = KIND_NAMES.index("coding")
NONCODING = KIND_NAMES.index("noncoding")
EXON = KIND_NAMES.index("exon")
INTRON = KIND_NAMES.index("intron")
START = KIND_NAMES.index("start")
STOP = KIND_NAMES.index("stop")
DONOR = KIND_NAMES.index("donor")
ACCEPTOR = KIND_NAMES.index("acceptor")

NO_FRAME = -1

# The names of the sources that any gene model reads with no training.
RNA = "rna"
PROTEINS = "proteins"
REPEATS = "repeats"

COLUMN_TYPES = np.dtype(
    [
        ("start", np.int64),
        ("end", np.int64),
        ("strand", np.int8),
        ("kind", np.int8),
        ("frame", np.int8),
        ("score", np.float32),
    ]
)


class Evidence(NamedTuple):
    """Intervals on one sequence or window, as parallel arrays of COLUMN_TYPES.

    :param start: The first position of each, 0-based.
    :param end: The position after the last.
    :param strand: 1, -1, or 0 if it is unknown.
    :param kind: A place in KIND_NAMES.
    :param frame: Codons lie between positions equal to this modulo 3. -1 means no frame.
    :param score: How much support it has, such as a number of reads.
    """

    start: np.ndarray
    end: np.ndarray
    strand: np.ndarray
    kind: np.ndarray
    frame: np.ndarray
    score: np.ndarray

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[float]] | np.ndarray) -> Evidence:
        """Each row has the six fields in their order."""
        table = np.array(rows, float).reshape(-1, len(cls._fields))
        named_columns = zip(cls._fields, table.T, strict=True)
        return cls(*(column.astype(COLUMN_TYPES[name]) for name, column in named_columns))

    @classmethod
    def join(cls, parts: Sequence[Evidence]) -> Evidence:
        empty = cls.from_rows([])  # gives the types when there are no parts
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def select(self, chosen: np.ndarray | slice) -> Evidence:
        return Evidence(*(column[chosen] for column in self))

    def moved(self, start: int, end: int, to: int) -> Evidence:
        """What overlaps a span, with the span moved to `to`. A cut end lands just outside it."""
        overlapping = self.select((self.end > start) & (self.start < end))
        shift = to - start
        return overlapping._replace(
            start=np.maximum(overlapping.start, start - 1) + shift,
            end=np.minimum(overlapping.end, end + 1) + shift,
            frame=overlapping._reframed(overlapping.frame + shift % 3),
        )

    def mirrored(self, length: int) -> Evidence:
        """The same intervals on the reverse complement of a sequence of this length."""
        return self._replace(
            start=length - self.end,
            end=length - self.start,
            strand=-self.strand,
            frame=self._reframed(length % 3 - self.frame),
        )

    def _reframed(self, codon_boundaries: np.ndarray) -> np.ndarray:
        return np.where(self.frame == NO_FRAME, self.frame, codon_boundaries % 3)


class EvidenceTrack:
    """One source's intervals on one sequence, indexed by position."""

    def __init__(self, items: Evidence) -> None:
        # Sorted by every field, so that nothing depends on the order of a file's rows.
        self.items = items.select(np.lexsort(items[::-1]))
        self._furthest_end = np.maximum.accumulate(self.items.end)

    @classmethod
    def join(cls, tracks: Sequence[EvidenceTrack]) -> EvidenceTrack:
        return tracks[0] if len(tracks) == 1 else cls(Evidence.join([t.items for t in tracks]))

    def near(self, start: int, end: int) -> Evidence:
        """Every interval that overlaps a span, and perhaps some that lie before it."""
        first = self._furthest_end.searchsorted(start, "right")
        after_last = self.items.start.searchsorted(end)
        return self.items.select(slice(first, after_last))
