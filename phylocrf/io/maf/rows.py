"""Finding and checking the `s` rows in a piece of MAF text."""

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath
from phylocrf.jit import inlined, kernel

# The columns of the table of rows. NAME and TEXT are offsets in the text.
# SIZE counts the bases in the text, and LOST how many more the size field claims.
LINE, BLOCK, NAME, NAME_END, HASH, START, SIZE, MINUS, SOURCE_SIZE, TEXT, LOST, COLUMNS = range(12)

_NO_BLOCK, _FIELDS, _STRAND, _SYMBOL, _SIZE, _RAGGED, _PAST_END = range(1, 8)
_PROBLEMS = {
    _NO_BLOCK: "an 's' row comes before any 'a' line",
    _FIELDS: "expected 's', name, start, size, strand, sequence length and text"
    " (is the file cut short?)",
    _STRAND: "the strand must be + or -",
    _SYMBOL: "the text contains something other than letters and gaps",
    _SIZE: "the size field disagrees with the number of bases in the text (is the file cut short?)",
    _RAGGED: "the rows of this block have different lengths",
    _PAST_END: "start + size is beyond the length of the sequence",
}


def size_error(row: np.ndarray, path: FilePath, lines_before: int) -> InputError:
    return InputError(_PROBLEMS[_SIZE], path, lines_before + row[LINE] + 1)


def find_rows(
    text: np.ndarray, line_ends: np.ndarray, path: FilePath, lines_before: int
) -> np.ndarray:
    """Tabulate the rows of some whole blocks."""
    rows = np.empty((len(line_ends), COLUMNS + 1), np.int64)
    count, problem = _scan(text, line_ends, rows)
    if problem:
        raise InputError(_PROBLEMS[problem], path, lines_before + rows[count, LINE] + 1)
    return rows[:count]


@inlined
def _skip_blanks(text: np.ndarray, at: int, end: int) -> int:
    while at < end and text[at] <= 32:
        at += 1
    return at


@kernel
def _count_symbols(symbols: np.ndarray) -> tuple[int, int]:
    letters = gaps = np.int32(0)
    for index in range(len(symbols)):
        symbol = symbols[index]
        letters = np.int32(letters + (np.uint8((symbol | 32) - 97) < 26))
        gaps = np.int32(gaps + (np.uint8(symbol - 45) < 2))  # "-" and "."
    return int(letters), int(gaps)


@kernel
def _scan(text: np.ndarray, line_ends: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    count, block = 0, -1
    for line in range(len(line_ends)):
        end = line_ends[line]
        at = _skip_blanks(text, line_ends[line - 1] + 1 if line else 0, end)
        if at == end or text[at + 1] > 32:
            continue
        if text[at] == 97:  # "a"
            block += 1
        if text[at] != 115:  # "s"
            continue
        row = rows[count]
        row[LINE], row[BLOCK] = line, block
        if block < 0:
            return count, _NO_BLOCK

        row[NAME] = at = _skip_blanks(text, at + 1, end)
        digest = 0
        while text[at] > 32:
            digest = (digest ^ text[at]) * 0x2545F4914F6CDD1D + (digest >> 31)
            at += 1
        row[NAME_END], row[HASH] = at, digest

        for field in range(START, SOURCE_SIZE + 1):
            at = first = _skip_blanks(text, at, end)
            value = 0
            if field == MINUS and at < end:
                if text[at] != 43 and text[at] != 45:
                    return count, _STRAND
                value = 1 if text[at] == 45 else 0
                at += 1
            while field != MINUS and 48 <= text[at] <= 57:
                value = value * 10 + text[at] - 48
                at += 1
            if at == first or at > first + 15 or text[at] > 32:
                return count, _FIELDS
            row[field] = value

        at = _skip_blanks(text, at, end)
        if at == end:
            return count, _FIELDS
        while text[end - 1] <= 32:
            end -= 1
        row[TEXT], row[COLUMNS] = at, end - at
        letters, gaps = _count_symbols(text[at:end])
        if letters + gaps != end - at:
            return count, _SYMBOL
        row[LOST] = row[SIZE] - letters
        if row[LOST] < 0 or (row[LOST] and not (count and rows[count - 1, BLOCK] == block)):
            return count, _SIZE
        if count and rows[count - 1, BLOCK] == block and rows[count - 1, COLUMNS] != end - at:
            return count, _RAGGED
        if row[START] + row[SIZE] > row[SOURCE_SIZE]:
            return count, _PAST_END
        row[SIZE] = letters
        count += 1
    return count, 0
