"""Finding and checking the `s` rows in a piece of MAF text."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.maf.text import TextChunk
from phylocrf.jit import inlined, kernel

ROW = np.dtype(
    [
        ("line", np.int64),  # in the piece, from 0
        ("block", np.int64),  # in the piece, from 0
        ("name_start", np.int64),  # an offset in the text
        ("name_end", np.int64),
        ("name_hash", np.int64),
        ("start", np.int64),  # on the row's strand
        ("bases", np.int64),  # as counted in the text
        ("size_field", np.int64),
        ("is_minus", np.int64),
        ("sequence_length", np.int64),
        ("text_start", np.int64),  # an offset in the text
        ("columns", np.int64),
    ]
)


class Problem(IntEnum):
    NONE = 0
    NO_BLOCK = 1
    FIELDS = 2
    STRAND = 3
    SYMBOL = 4
    SIZE = 5
    RAGGED = 6
    PAST_END = 7
    NOT_A_PAIR = 8


_CUT_SHORT = "(is the file cut short?)"
_MESSAGES = {
    Problem.NO_BLOCK: "an 's' row comes before any 'a' line",
    Problem.FIELDS: (
        f"expected 's', name, start, size, strand, sequence length and text {_CUT_SHORT}"
    ),
    Problem.STRAND: "the strand must be + or -",
    Problem.SYMBOL: "the text contains something other than letters and gaps",
    Problem.SIZE: f"the size field disagrees with the number of bases in the text {_CUT_SHORT}",
    Problem.RAGGED: f"the rows of this block have different lengths {_CUT_SHORT}",
    Problem.PAST_END: "start + size is beyond the length of the sequence",
    Problem.NOT_A_PAIR: "NAME=FILE is for pairwise alignments, and this block has not two rows",
}

_BLANK = ord(" ")  # Every byte up to this one separates fields.
_CASE_BIT = 32
_LOWER_A = ord("a")
_ZERO = ord("0")
_NINE = ord("9")
_PLUS = ord("+")
_MINUS = ord("-")  # The other gap, ".", is the next byte.
_COMMENT = ord("#")
_BLOCK_LINE = ord("a")
_ROW_LINE = ord("s")
_REMARK_LINES = tuple(b"eipqr")
_REMARK_WORDS = (tuple(b"score"), tuple(b"track"))
_BYTE_ORDER_MARK = tuple(b"\xef\xbb\xbf")
_MOST_DIGITS = 15
_NO_NUMBER = -1
_HASH_FACTOR = 0x2545F4914F6CDD1D


class Table(NamedTuple):
    rows: np.ndarray  # of ROW
    unknown_lines: int


def find_rows(piece: TextChunk) -> Table:
    """Tabulate the rows of a piece. A wrong size field is left for the caller to judge."""
    rows = np.empty(len(piece.line_ends), ROW)
    count, unknown_lines, problem = _scan(piece.text, piece.line_ends, rows)
    if problem != Problem.NONE:
        raise row_error(piece, rows[count], problem)
    return Table(rows[:count], unknown_lines)


def require_two_rows(piece: TextChunk, rows: np.ndarray) -> None:
    wrong = np.flatnonzero(np.bincount(rows["block"])[rows["block"]] != 2)
    if len(wrong):
        raise row_error(piece, rows[wrong[0]], Problem.NOT_A_PAIR)


def row_error(piece: TextChunk, row: np.void, problem: Problem) -> InputError:
    return InputError(_MESSAGES[problem], piece.path, line_number(piece, row))


def line_number(piece: TextChunk, row: np.void) -> int:
    if piece.block_lines is not None:
        return piece.block_lines[row["block"]]
    return piece.lines_before + int(row["line"]) + 1


@inlined
def _skip_blanks(text: np.ndarray, at: int, end: int) -> int:
    while at < end and text[at] <= _BLANK:
        at += 1
    return at


@inlined
def _starts_with(text: np.ndarray, at: int, word: tuple[int, ...]) -> bool:
    """The newline that ends the text stops the comparison."""
    matched = 0
    while matched < len(word) and text[at + matched] == word[matched]:
        matched += 1
    return matched == len(word)


@inlined
def _is_remark(text: np.ndarray, at: int) -> bool:
    """Whether a line is of a known kind that holds no aligned base."""
    if text[at] == _COMMENT or (text[at + 1] <= _BLANK and text[at] in _REMARK_LINES):
        return True
    return _starts_with(text, at, _REMARK_WORDS[0]) or _starts_with(text, at, _REMARK_WORDS[1])


@inlined
def _read_number(text: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """The next field as a number, or _NO_NUMBER, and the offset after it."""
    first = _skip_blanks(text, at, end)
    at = first
    value = 0
    while _ZERO <= text[at] <= _NINE:
        value = value * 10 + text[at] - _ZERO
        at += 1
    if at == first or at > first + _MOST_DIGITS or text[at] > _BLANK:
        value = _NO_NUMBER
    return value, at


@kernel
def _count_symbols(symbols: np.ndarray) -> tuple[int, int]:
    """Count letters and gaps. The narrow types let the loop vectorise."""
    letters = np.int32(0)
    gaps = np.int32(0)
    for index in range(len(symbols)):
        symbol = symbols[index]
        letters = np.int32(letters + (np.uint8((symbol | _CASE_BIT) - _LOWER_A) < 26))
        gaps = np.int32(gaps + (np.uint8(symbol - _MINUS) < 2))
    return int(letters), int(gaps)


@inlined
def _read_row(text: np.ndarray, at: int, end: int, row: np.void) -> Problem:
    """Fill `row` from the fields between `at` and the newline at `end`."""
    at = _skip_blanks(text, at, end)
    row["name_start"] = at
    digest = 0
    while text[at] > _BLANK:
        digest = (digest ^ text[at]) * _HASH_FACTOR + (digest >> 31)
        at += 1
    row["name_end"] = at
    row["name_hash"] = digest

    start, at = _read_number(text, at, end)
    size, at = _read_number(text, at, end)
    at = _skip_blanks(text, at, end)
    if start == _NO_NUMBER or size == _NO_NUMBER or at == end:
        return Problem.FIELDS
    if (text[at] != _PLUS and text[at] != _MINUS) or text[at + 1] > _BLANK:
        return Problem.STRAND
    row["is_minus"] = text[at] == _MINUS
    sequence_length, at = _read_number(text, at + 1, end)
    at = _skip_blanks(text, at, end)
    if sequence_length == _NO_NUMBER or at == end:
        return Problem.FIELDS

    while text[end - 1] <= _BLANK:
        end -= 1
    letters, gaps = _count_symbols(text[at:end])
    if letters + gaps != end - at:
        return Problem.SYMBOL
    if start + size > sequence_length:
        return Problem.PAST_END
    row["start"] = start
    row["bases"] = letters
    row["size_field"] = size
    row["sequence_length"] = sequence_length
    row["text_start"] = at
    row["columns"] = end - at
    return Problem.NONE


@kernel
def _scan(text: np.ndarray, line_ends: np.ndarray, rows: np.ndarray) -> tuple[int, int, Problem]:
    """Return the number of sound rows, of unknown lines, and the next row's problem."""
    count = 0
    unknown_lines = 0
    block = -1
    block_columns = 0
    for line in range(len(line_ends)):
        at = line_ends[line - 1] + 1 if line else 0
        end = line_ends[line]
        # Files that were concatenated keep their marks.
        if _starts_with(text, at, _BYTE_ORDER_MARK):
            at += len(_BYTE_ORDER_MARK)
        at = _skip_blanks(text, at, end)
        if at == end:
            continue

        is_one_letter = text[at + 1] <= _BLANK
        if text[at] == _ROW_LINE and is_one_letter:
            row = rows[count]
            row["line"] = line
            row["block"] = block
            if block < 0:
                return count, unknown_lines, Problem.NO_BLOCK
            problem = _read_row(text, at + 1, end, row)
            if problem != Problem.NONE:
                return count, unknown_lines, problem
            if block_columns and row["columns"] != block_columns:
                return count, unknown_lines, Problem.RAGGED
            block_columns = row["columns"]
            count += 1
        elif text[at] == _BLOCK_LINE and (is_one_letter or text[at + 1] == _COMMENT):
            block += 1
            block_columns = 0
        elif not _is_remark(text, at):
            unknown_lines += 1
    return count, unknown_lines, Problem.NONE
