"""Turning MAF rows into encoded blocks that lie along the target's plus strand."""

from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import GAP, LOWER_CASE, UNKNOWN
from phylocrf.io.maf import rows as maf_rows
from phylocrf.jit import inlined, kernel

# The columns of an encoded row's header. A target row (species 0) starts each block; for it,
# CONTIG holds a digest of the block that breaks ties between overlapping blocks.
SPECIES, CONTIG, START, SIZE, COLUMNS = range(5)
WIDEST_BLOCK = 2**16  # wider blocks are cut, so that reading a region never reads much more

_MINUS, _TEXT = maf_rows.MINUS, maf_rows.TEXT


class Blocks(NamedTuple):
    headers: np.ndarray  # (rows, 5) int64
    cells: np.ndarray  # the rows' codes, one after another
    origin: np.ndarray  # (rows,) the row of the MAF table that each came from


def encode_blocks(text: np.ndarray, rows: np.ndarray, species: np.ndarray) -> tuple[Blocks, int]:
    """One block for each target row, with at most one row of each other species.

    `species` numbers each row: 0 is the target, and a negative one is ignored. The second result
    counts the repeated informant rows that were dropped.
    """
    origin, lead, dropped = _choose_rows(text, rows, species)
    widths = rows[origin, maf_rows.COLUMNS]
    pieces = -(-widths // WIDEST_BLOCK)
    blocks = Blocks(
        np.empty((pieces.sum(), COLUMNS + 1), np.int64),
        np.empty(widths.sum(), np.uint8),
        np.empty(pieces.sum(), np.int64),
    )
    _encode(text, rows, species, origin, lead, blocks)
    return blocks, dropped


@kernel
def _matches(text: np.ndarray, first: int, second: int, columns: int) -> int:
    count = 0
    for column in range(columns):
        letter = text[first + column] | 32
        count += letter > 96 and letter == text[second + column] | 32
    return count


@kernel
def _choose_rows(
    text: np.ndarray, rows: np.ndarray, species: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """List each target row followed by its informants' rows, and say where each list starts."""
    chosen, lead = [0][:0], [0]
    place = np.zeros(species.max() + 2, np.int64)
    dropped = first = 0
    while first < len(rows):
        last = first
        while last < len(rows) and rows[last, maf_rows.BLOCK] == rows[first, maf_rows.BLOCK]:
            last += 1
        for target in range(first, last):
            if species[target] != 0 or rows[target, maf_rows.SIZE] == 0:
                continue
            chosen.append(target)
            for row in range(first, last):
                if species[row] <= 0 or rows[row, maf_rows.SIZE] == 0:
                    continue
                if place[species[row]] <= lead[-1]:
                    place[species[row]] = len(chosen)
                    chosen.append(row)
                    continue
                dropped += 1
                rival, columns = chosen[place[species[row]]], rows[row, maf_rows.COLUMNS]
                lead_by = _matches(text, rows[target, _TEXT], rows[row, _TEXT], columns)
                lead_by -= _matches(text, rows[target, _TEXT], rows[rival, _TEXT], columns)
                if (lead_by, rows[row, maf_rows.HASH], rows[row, maf_rows.START]) > (
                    0,
                    rows[rival, maf_rows.HASH],
                    rows[rival, maf_rows.START],
                ):
                    chosen[place[species[row]]] = row
            lead.append(len(chosen))
        first = last
    return np.array(chosen), np.array(lead), dropped


@inlined
def _cell(symbol: np.uint8) -> np.uint8:
    letter = np.uint8(symbol | 32)
    code = np.uint8(UNKNOWN)
    code = np.uint8(0) if letter == 97 else code
    code = np.uint8(1) if letter == 99 else code
    code = np.uint8(2) if letter == 103 else code
    code = np.uint8(3) if np.uint8(letter - 116) < 2 else code  # "t" and "u"
    code = np.uint8(code | LOWER_CASE) if symbol == letter else code
    return np.uint8(GAP) if symbol < 65 else code


@kernel
def _encode_row(symbols: np.ndarray, cells: np.ndarray) -> int:
    size = np.int32(0)
    for column in range(len(symbols)):
        cells[column] = _cell(symbols[column])
        size = np.int32(size + (symbols[column] >= 65))
    return int(size)


@kernel
def _mirror(cells: np.ndarray) -> None:
    for column in range(len(cells)):
        cells[column] ^= 0 if cells[column] & UNKNOWN else 3
    for column in range(len(cells) // 2):
        cells[column], cells[-1 - column] = cells[-1 - column], cells[column]


@kernel
def _encode(
    text: np.ndarray,
    rows: np.ndarray,
    species: np.ndarray,
    origin: np.ndarray,
    lead: np.ndarray,
    blocks: Blocks,
) -> None:
    headers, cells, sources = blocks
    count = filled = 0
    for block in range(len(lead) - 1):
        members = origin[lead[block] : lead[block + 1]]
        flip, columns = rows[members[0], _MINUS], rows[members[0], maf_rows.COLUMNS]
        for first in range(0, columns, WIDEST_BLOCK):
            width = min(WIDEST_BLOCK, columns - first)
            digest = 0
            for member in members:
                row, header, place = rows[member], headers[count], cells[filled : filled + width]
                offset = row[_TEXT] + (columns - first - width if flip else first)
                header[SIZE] = _encode_row(text[offset : offset + width], place)
                header[START] = row[maf_rows.START]
                if flip:
                    _mirror(place)
                    header[START] = row[maf_rows.SOURCE_SIZE] - header[START] - row[maf_rows.SIZE]
                if first:
                    before = headers[count - len(members)]
                    header[START] = before[START] + before[SIZE]
                header[SPECIES], header[COLUMNS] = species[member], width
                header[CONTIG] = row[maf_rows.HASH] & ~1 | (row[_MINUS] ^ flip)
                digest += header[CONTIG] * (2 * header[START] + 1)
                sources[count] = member
                count += 1
                filled += width
            headers[count - len(members), CONTIG] = digest
