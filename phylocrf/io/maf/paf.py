"""Reading PAF with `cs` tags as pairwise MAF blocks, the reference's row first."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath
from phylocrf.jit import inlined, kernel

# The rows of a block.
REFERENCE = 0
QUERY = 1

_COLUMNS = 12
_RECORD = re.compile(
    rb"(\S+)\s+(\d{1,15})\s+(\d{1,15})\s+(\d{1,15})\s+([+-])"
    rb"\s+(\S+)\s+(\d{1,15})\s+(\d{1,15})\s+(\d{1,15})(?:\s+\d+){3}(?=\s|$)"
)
_UNMAPPED = re.compile(rb"\S+(\s+\d+){3}\s+\*\s+\*\s")
_SECONDARY = re.compile(rb"\stp:A:[Si](?=\s|$)")
_CS_TAG = re.compile(rb"\scs:Z:(\S+)")
_COMMENTS = re.compile(rb"(\s*#.*\n)*\s*")

_COUNTED = ord(":")
_IDENTICAL = ord("=")
_SUBSTITUTED = ord("*")
_INSERTED = ord("+")
_DELETED = ord("-")
_INTRON = ord("~")
_GAP = ord("-")
_ZERO = ord("0")
_NINE = ord("9")
_FIRST_LETTER = ord("A")
_LAST_LETTER = ord("Z")


class _Problem(IntEnum):
    NONE = 0
    SYNTAX = 1
    SPANS = 2
    SPLICED = 3
    NO_BASES = 4


_MESSAGES = {
    _Problem.SYNTAX: "the cs tag is malformed (is the file cut short?)",
    _Problem.SPANS: "the cs tag disagrees with the starts and ends (is the file cut short?)",
    _Problem.SPLICED: "the cs tag has an intron: this aligns a transcript, and not a genome",
    _Problem.NO_BASES: (
        "this cs tag leaves out the identical bases: give --genome, or run minimap2 with --cs=long"
    ),
}


class Side(NamedTuple):
    """What a record says of the reference or the query."""

    sequence: str
    sequence_length: int
    start: int  # on the plus strand
    end: int
    is_minus: bool

    @property
    def length(self) -> int:
        return self.end - self.start

    def maf_row(self, text: bytes) -> bytes:
        start = self.sequence_length - self.end if self.is_minus else self.start
        strand = "-" if self.is_minus else "+"
        fields = f"s {self.sequence} {start} {self.length} {strand} {self.sequence_length} "
        return fields.encode() + text + b"\n"


class Record(NamedTuple):
    sides: tuple[Side, Side]  # REFERENCE and QUERY
    differences: bytes  # the cs tag, in upper case
    line: int

    def maf_block(self, known_row: int, known: bytes, path: FilePath) -> bytes:
        """`known` has the letters of one row, on its strand, or nothing if they are not known."""
        lengths = np.array([side.length for side in self.sides])
        # The tag spells out every base that is not paired, so it bounds the number of columns.
        rows = np.empty((2, len(known) + len(self.differences)), np.uint8)
        tag = np.frombuffer(self.differences, np.uint8)
        columns, problem = _expand(tag, lengths, np.frombuffer(known, np.uint8), known_row, rows)
        if problem != _Problem.NONE:
            raise InputError(_MESSAGES[problem], path, self.line)
        texts = (row[:columns].tobytes() for row in rows)
        return b"".join([b"a\n", *map(Side.maf_row, self.sides, texts, strict=True)])


def is_paf(head: bytes) -> bool:
    comments = _COMMENTS.match(head)
    start = comments.end() if comments else 0
    return bool(_RECORD.match(head, start) or _UNMAPPED.match(head, start))


def read_records(lines: Iterable[bytes], path: FilePath) -> Iterator[Record | None]:
    """None stands for a secondary alignment."""
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if not line or line.startswith(b"#") or _UNMAPPED.match(line):
            continue
        columns = _RECORD.match(line)
        if not columns:
            problem = f"expected the {_COLUMNS} columns of PAF (is the file cut short?)"
            raise InputError(problem, path, number)
        if _SECONDARY.search(line, columns.end()):
            yield None
            continue
        tag = _CS_TAG.search(line, columns.end())
        if not tag:
            raise InputError("this PAF record has no cs tag; run minimap2 with --cs", path, number)
        fields = columns.groups()
        query = _side(fields[:4], is_minus=fields[4] == b"-")
        reference = _side(fields[5:], is_minus=False)
        if not all(side.start <= side.end <= side.sequence_length for side in (query, reference)):
            raise InputError("a start and an end do not lie within their sequence", path, number)
        yield Record((reference, query), tag[1].upper(), number)


def _side(fields: tuple[bytes, ...], is_minus: bool) -> Side:
    name, length, start, end = fields
    return Side(name.decode(errors="replace"), int(length), int(start), int(end), is_minus)


@inlined
def _end_of(tag: np.ndarray, at: int, first: int, last: int) -> int:
    """Where the symbols from `first` to `last` end."""
    while at < len(tag) and first <= tag[at] <= last:
        at += 1
    return at


@kernel
def _expand(
    tag: np.ndarray, lengths: np.ndarray, known: np.ndarray, known_row: int, rows: np.ndarray
) -> tuple[int, _Problem]:
    """Write the two rows, and return the number of their columns."""
    used = np.zeros(2, np.int64)  # bases of each row
    column = 0
    at = 0
    while at < len(tag):
        operation = tag[at]
        start = at + 1
        if operation == _COUNTED:
            at = _end_of(tag, start, _ZERO, _NINE)
        else:
            at = _end_of(tag, start, _FIRST_LETTER, _LAST_LETTER)
        count = at - start
        if operation == _INTRON:
            return 0, _Problem.SPLICED
        if count == 0:
            return 0, _Problem.SYNTAX

        if operation == _COUNTED:
            if len(known) == 0:
                return 0, _Problem.NO_BASES
            count = 0
            for digit in tag[start:at]:
                count = min(10 * count + digit - _ZERO, len(known) + 1)
            if used[known_row] + count > len(known):
                return 0, _Problem.SPANS
            for step in range(count):
                rows[REFERENCE, column + step] = known[used[known_row] + step]
                rows[QUERY, column + step] = known[used[known_row] + step]
        elif operation == _SUBSTITUTED and count == 2:
            count = 1
            rows[REFERENCE, column] = tag[start]
            rows[QUERY, column] = tag[start + 1]
        elif operation in (_IDENTICAL, _INSERTED, _DELETED):
            for step in range(count):
                letter = tag[start + step]
                rows[REFERENCE, column + step] = _GAP if operation == _INSERTED else letter
                rows[QUERY, column + step] = _GAP if operation == _DELETED else letter
        else:
            return 0, _Problem.SYNTAX
        used[REFERENCE] += count * (operation != _INSERTED)
        used[QUERY] += count * (operation != _DELETED)
        column += count
    if used[REFERENCE] != lengths[REFERENCE] or used[QUERY] != lengths[QUERY]:
        return 0, _Problem.SPANS
    return column, _Problem.NONE
