"""Turning MAF rows into encoded blocks that lie along the target's plus strand."""

from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import GAP, LOWER_CASE, UNKNOWN, A, C, G, T
from phylocrf.jit import inlined, kernel

TARGET = 0  # the species number of the target, whose row starts each block
LEFT_OUT = -1  # the species number of rows that are not wanted
WIDEST_BLOCK = 2**16  # Wider blocks are cut, so that reading a region never reads much more.

# What is kept of a row, apart from its cells.
HEADER = np.dtype(
    [
        # A hash of the sequence's name, with the strand as its lowest bit. A target row has
        # a digest of its block here, which orders blocks that are otherwise alike.
        ("contig", np.int64),
        ("start", np.int64),
        ("bases", np.int32),
        ("columns", np.int32),
        ("species", np.int32),
    ],
    align=True,
)

_COUNTED_IN_A_BYTE = 128
_CASE_BIT = 32
_FIRST_LETTER = ord("A")  # Both gap symbols come before it.
_LOWER_A = ord("a")
_LOWER_C = ord("c")
_LOWER_G = ord("g")
_LOWER_T = ord("t")  # "u" is the next byte.


class Blocks(NamedTuple):
    headers: np.ndarray  # (rows,) of HEADER
    cells: np.ndarray  # the rows' codes, one row after another
    origins: np.ndarray  # (rows,) where each row is in the table of MAF rows


class Selection(NamedTuple):
    """One block for each target row, with at most one row of each informant."""

    members: np.ndarray  # indices of MAF rows: each target row, followed by its informants'
    bounds: np.ndarray  # (blocks + 1,) where each block starts in `members`
    dropped: np.ndarray  # indices of the rows that lost to another row of their species


def select_rows(text: np.ndarray, rows: np.ndarray, species: np.ndarray) -> Selection:
    """`species` gives each row's number: TARGET, an informant's, or LEFT_OUT."""
    return Selection(*_select_rows(text, rows, species))


def encode_blocks(
    text: np.ndarray, rows: np.ndarray, species: np.ndarray, selection: Selection
) -> Blocks:
    widths = rows["columns"][selection.members]
    header_count = np.sum(-(-widths // WIDEST_BLOCK))
    blocks = Blocks(
        headers=np.zeros(header_count, HEADER),
        cells=np.empty(widths.sum(), np.uint8),
        origins=np.empty(header_count, np.int64),
    )
    _encode(text, rows, species, selection, blocks)
    return blocks


@inlined
def _cell(symbol: np.uint8) -> np.uint8:
    """Selections in place of a table, so that loops over it vectorise."""
    letter = np.uint8(symbol | _CASE_BIT)
    code = np.uint8(UNKNOWN)
    code = np.uint8(A) if letter == _LOWER_A else code
    code = np.uint8(C) if letter == _LOWER_C else code
    code = np.uint8(G) if letter == _LOWER_G else code
    code = np.uint8(T) if np.uint8(letter - _LOWER_T) < 2 else code
    code = np.uint8(code | LOWER_CASE) if symbol == letter else code
    return np.uint8(GAP) if symbol < _FIRST_LETTER else code


@inlined
def _symbols(text: np.ndarray, row: np.void) -> np.ndarray:
    return text[row["text_start"] : row["text_start"] + row["columns"]]


@inlined
def _contig(row: np.void, flip: int) -> int:
    return row["name_hash"] & ~1 | (row["is_minus"] ^ flip)


@inlined
def _start(row: np.void, flip: int) -> int:
    return row["sequence_length"] - row["start"] - row["bases"] if flip else row["start"]


@kernel
def count_cases(text: np.ndarray, rows: np.ndarray, chosen: np.ndarray) -> tuple[int, int]:
    """How many of A, C, G and T in some rows are in lower case, and how many in upper case."""
    lower = 0
    upper = 0
    for index in chosen:
        symbols = _symbols(text, rows[index])
        # Counters of one byte let the loop take a whole vector register of symbols at a time.
        for start in range(0, len(symbols), _COUNTED_IN_A_BYTE):
            part = symbols[start : start + _COUNTED_IN_A_BYTE]
            part_lower = np.uint8(0)
            part_upper = np.uint8(0)
            for column in range(len(part)):
                cell = _cell(part[column])
                part_lower = np.uint8(part_lower + (np.uint8(cell ^ LOWER_CASE) < UNKNOWN))
                part_upper = np.uint8(part_upper + (cell < UNKNOWN))
            lower += int(part_lower)
            upper += int(part_upper)
    return lower, upper


@kernel
def _merit(text: np.ndarray, target: np.void, row: np.void) -> tuple[int, int, int]:
    """Rank a row by its matches to the target, as the projection ranks rows of different blocks."""
    target_symbols = _symbols(text, target)
    symbols = _symbols(text, row)
    matches = 0
    for column in range(len(symbols)):
        base = _cell(target_symbols[column] & ~_CASE_BIT)
        matches += (base < UNKNOWN) & (base == _cell(symbols[column] & ~_CASE_BIT))
    flip = target["is_minus"]
    return matches, _contig(row, flip), _start(row, flip)


@kernel
def _select_rows(
    text: np.ndarray, rows: np.ndarray, species: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    members = [0][:0]  # numba needs an item to infer a list's type.
    dropped = [0][:0]
    bounds = [0]
    latest_place = np.zeros(max(species.max(), TARGET) + 1, np.int64)  # in `members`, by species
    first = 0
    while first < len(rows):
        stop = first
        while stop < len(rows) and rows[stop]["block"] == rows[first]["block"]:
            stop += 1
        for target in range(first, stop):
            if species[target] != TARGET or rows[target]["bases"] == 0:
                continue
            members.append(target)
            for row in range(first, stop):
                if species[row] <= TARGET or rows[row]["bases"] == 0:
                    continue
                place = latest_place[species[row]]
                if place <= bounds[-1]:
                    latest_place[species[row]] = len(members)
                    members.append(row)
                    continue
                rival = members[place]
                if _merit(text, rows[target], rows[row]) > _merit(text, rows[target], rows[rival]):
                    members[place] = row
                    dropped.append(rival)
                else:
                    dropped.append(row)
            bounds.append(len(members))
        first = stop
    return np.array(members), np.array(bounds), np.array(dropped)


@kernel
def _encode_row(symbols: np.ndarray, cells: np.ndarray) -> int:
    """Return the number of bases."""
    bases = np.int32(0)
    for column in range(len(symbols)):
        cells[column] = _cell(symbols[column])
        bases = np.int32(bases + (symbols[column] >= _FIRST_LETTER))
    return int(bases)


@kernel
def _reverse_complement(cells: np.ndarray) -> None:
    for column in range(len(cells)):
        cells[column] ^= 0 if cells[column] & UNKNOWN else T
    for column in range(len(cells) // 2):
        held = cells[column]
        cells[column] = cells[-1 - column]
        cells[-1 - column] = held


@kernel
def _encode(
    text: np.ndarray, rows: np.ndarray, species: np.ndarray, selection: Selection, blocks: Blocks
) -> None:
    headers = blocks.headers
    header_count = 0
    cell_count = 0
    for block in range(len(selection.bounds) - 1):
        members = selection.members[selection.bounds[block] : selection.bounds[block + 1]]
        flip = rows[members[0]]["is_minus"]
        columns = rows[members[0]]["columns"]
        for first_column in range(0, columns, WIDEST_BLOCK):
            width = min(WIDEST_BLOCK, columns - first_column)
            skipped = columns - first_column - width if flip else first_column
            digest = 0
            for member in members:
                row = rows[member]
                header = headers[header_count]
                cells = blocks.cells[cell_count : cell_count + width]
                offset = row["text_start"] + skipped
                header["bases"] = _encode_row(text[offset : offset + width], cells)
                if flip:
                    _reverse_complement(cells)
                if first_column:
                    previous_cut = headers[header_count - len(members)]
                    header["start"] = previous_cut["start"] + previous_cut["bases"]
                else:
                    header["start"] = _start(row, flip)
                header["species"] = species[member]
                header["columns"] = width
                header["contig"] = _contig(row, flip)
                digest += header["contig"] * (2 * header["start"] + 1)
                blocks.origins[header_count] = member
                header_count += 1
                cell_count += width
            headers[header_count - len(members)]["contig"] = digest
