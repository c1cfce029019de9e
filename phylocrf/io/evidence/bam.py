"""The records of a BAM stream, turned into aligned blocks a few megabytes at a time.

pysam makes a Python object of each read, which takes six times as long as reading the file.
"""

from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from phylocrf.io.evidence.intervals import SHORTEST_INTRON
from phylocrf.io.evidence.read_tally import WHOLE_READ, Blocks
from phylocrf.jit import inlined, lean_kernel

UNUSED = {0x4: "unmapped", 0x100: "secondary", 0x200: "failed", 0x400: "duplicate"}  # by flag

_PIECE = 2**22  # bytes
_LONGEST_RECORD = 2**28
_ANY_UNUSED = sum(UNUSED)
_REVERSED = 0x10
_SECOND_OF_PAIR = 0x80
_SURELY_UNIQUE = 5  # a mapping quality; STAR, HISAT and TopHat give at most 3 to a read with rivals
_FIXED_PART = 36  # bytes of a record, up to the read's name
_MATCHES = 0b110000001  # a bit for each of the CIGAR operations M, = and X
_SKIPS = 0b1100  # D and N
_DAMAGED = -1
# By a tag's type, the bytes of its value or of each item; 0 for text.
_SIZES = np.full(256, _DAMAGED)
_SIZES[list(b"ZHAcCsSiIf")] = 0, 0, 1, 1, 1, 2, 2, 4, 4, 4
_NH = int.from_bytes(b"NH", "little")
_ARRAY = ord("B")
_WHOLE_NUMBERS = np.isin(np.arange(256), list(b"cCsSiI"))


class Header(NamedTuple):
    names: list[str]
    lengths: list[int]


def read_header(stream: IO[bytes]) -> Header:
    def take(count: int) -> bytes:
        if count > _LONGEST_RECORD or len(data := stream.read(count)) < count:
            raise ValueError("the reads are damaged or cut short, in their header")
        return data

    def number() -> int:
        return int.from_bytes(take(4), "little")

    number()  # The signature.
    take(number())
    header = Header([], [])
    for _ in range(number()):
        header.names.append(take(number())[:-1].decode(errors="replace"))
        header.lengths.append(number())
    return header


def read_blocks(stream: IO[bytes], sequences: int, by_flag: np.ndarray) -> Iterator[Blocks]:
    """From the records after the header. `by_flag` counts the reads that have each flag."""
    rest = b""
    while piece := stream.read(max(_PIECE, len(rest))):
        data = np.frombuffer(rest + piece, np.uint8)
        # Each block takes a CIGAR operation of four bytes.
        columns = np.empty((len(data) // 4, len(Blocks._fields)), np.int64)
        used, count = _parse(data, sequences, by_flag, columns)
        if used == _DAMAGED:
            raise ValueError("the reads are damaged: a record is malformed")
        rest = data[used:].tobytes()
        yield Blocks(*columns[:count].T)
    if rest:
        raise ValueError("the reads are cut short")


@inlined
def _unsigned(data: np.ndarray, at: int, size: int) -> int:
    value: Any = 0
    for place in range(size):
        value |= np.int64(data[at + place]) << 8 * place
    return value


@lean_kernel
def _places(data: np.ndarray, at: int, end: int) -> int:
    """The value of the tag NH among those from `at` on, or 0."""
    while at + 4 <= end:
        name = _unsigned(data, at, 2)
        kind = data[at + 2]
        at += 3
        count = 1
        if kind == _ARRAY and at + 5 <= end:
            kind = data[at]
            count = _unsigned(data, at + 1, 4)
            at += 5
        elif name == _NH and _WHOLE_NUMBERS[kind] and at + _SIZES[kind] <= end:
            return _unsigned(data, at, _SIZES[kind])
        if _SIZES[kind] == _DAMAGED:
            break
        while not _SIZES[kind] and at < end and data[at]:
            at += 1
        at += max(_SIZES[kind], 1) * count
    return 0


@lean_kernel
def _parse(
    data: np.ndarray, sequences: int, by_flag: np.ndarray, blocks: np.ndarray
) -> tuple[int, int]:
    """Fill rows of `blocks` from the whole records. Return the bytes and the rows that are used."""
    at = 0
    count = 0
    while at + _FIXED_PART <= len(data):
        end = at + 4 + _unsigned(data, at, 4)
        cigar = at + _FIXED_PART + data[at + 12]
        cigar_end = cigar + 4 * _unsigned(data, at + 16, 2)
        bases = _unsigned(data, at + 20, 4)
        tags = cigar_end + (bases + 1) // 2 + bases
        if tags > end or end - at > _LONGEST_RECORD:
            return _DAMAGED, 0
        if end > len(data):
            break
        flag = _unsigned(data, at + 18, 2)
        sequence = _unsigned(data, at + 4, 4)
        # A read that lies nowhere is unmapped, whatever its flag says.
        flag |= 0x4 * (sequence >= sequences)
        by_flag[flag] += 1
        if not flag & _ANY_UNUSED:
            weight = WHOLE_READ
            quality = data[at + 13]
            if quality < _SURELY_UNIQUE:
                # Where an aligner does not say how many, a quality of 0 means at least two.
                weight = max(weight // (_places(data, tags, end) or (1 if quality else 2)), 1)
            position = _unsigned(data, at + 8, 4)
            first = count
            for operation in range(cigar, cigar_end, 4):
                length, kind = divmod(_unsigned(data, operation, 4), 16)
                if _MATCHES >> kind & 1:
                    if count == first or position - blocks[count - 1, 3] >= SHORTEST_INTRON:
                        blocks[count, 0] = at
                        blocks[count, 1] = sequence
                        blocks[count, 2] = position
                        blocks[count, 4] = (flag & _REVERSED > 0) != (flag & _SECOND_OF_PAIR > 0)
                        blocks[count, 5] = weight
                        count += 1
                    blocks[count - 1, 3] = position + length
                position += length * ((_MATCHES | _SKIPS) >> kind & 1)
        at = end
    return at, count
