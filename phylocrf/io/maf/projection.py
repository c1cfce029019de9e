"""Projecting encoded blocks onto the target.

Only pairs of aligned bases are used. A deletion or an insertion is inferred between two runs of
pairs that continue each other in one of the genomes, so the result does not depend on where an
alignment happens to be cut into blocks.
"""

import numpy as np

from phylocrf.data.alphabet import GAP, LOWER_CASE, UNKNOWN
from phylocrf.data.window import LONGEST_INSERTION, Window
from phylocrf.io.maf.blocks import COLUMNS, CONTIG, SIZE, SPECIES, START
from phylocrf.jit import inlined, kernel, lean_kernel

LONGEST_INDEL = 1000  # longer ones count as breaks in the alignment
_EVERY_BYTE = np.uint64(0x0101010101010101)
_CODE_BITS = _EVERY_BYTE * np.uint64(LOWER_CASE - 1)


def project(
    headers: np.ndarray,
    cells: np.ndarray,
    rows: np.ndarray,
    window: Window,
    shift: int,
    span: tuple[int, int],
) -> None:
    """Fill the target positions in `span`, which lie `shift` further on in the window.

    `rows` gives each species' row of the window, or -1. Overlaps are settled for each species
    separately: the block that starts first keeps the shared positions, then the longer one, then
    the row with most matches to the target.
    """
    blocks = _order_blocks(headers)
    _drop_tied_rows(headers, cells, blocks, len(rows))
    last = np.full((len(window.bases), 3), -2 * LONGEST_INDEL)
    _project(
        headers,
        cells,
        _words(cells),
        blocks,
        rows,
        window.bases,
        _words(window.bases),
        window.insertions,
        window.masked,
        last,
        shift,
        *span,
    )


def _words(cells: np.ndarray) -> np.ndarray:
    """A view that gives eight cells at a time, from any offset."""
    return np.ndarray(max(cells.size - 7, 0), np.uint64, cells, strides=(1,))


def _order_blocks(headers: np.ndarray) -> np.ndarray:
    """(blocks, 3) each block's first header, the header after its last, and its first cell."""
    blocks, keys = _list_blocks(headers)
    return blocks.take(np.lexsort(keys), axis=0) if len(blocks) > 1 else blocks


@kernel
def _list_blocks(headers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    blocks, keys = np.empty((len(headers), 3), np.int64), np.empty((3, len(headers)), np.int64)
    count = cell = 0
    for header in range(len(headers)):
        if headers[header, SPECIES] == 0:
            blocks[count, 0], blocks[count, 2] = header, cell
            keys[0, count], keys[1, count], keys[2, count] = (
                headers[header, CONTIG],
                -headers[header, SIZE],
                headers[header, START],
            )
            count += 1
        blocks[count - 1, 1] = header + 1
        cell += headers[header, COLUMNS]
    return blocks[:count], keys[:, :count]


@inlined
def _merit(
    headers: np.ndarray, cells: np.ndarray, block: np.ndarray, header: int
) -> tuple[int, int, int]:
    columns = headers[header, COLUMNS]
    first = block[2] + (header - block[0]) * columns
    matches = 0
    for column in range(columns):
        base = cells[block[2] + column] & (LOWER_CASE - 1)
        matches += base < UNKNOWN and base == cells[first + column] & (LOWER_CASE - 1)
    return matches, headers[header, CONTIG] >> 1, headers[header, START]


@kernel
def _drop_tied_rows(
    headers: np.ndarray, cells: np.ndarray, blocks: np.ndarray, species_count: int
) -> None:
    """Among blocks over the same target bases, empty all rows of an informant but its best."""
    best_block = np.full(species_count, -1)
    best_header = np.zeros(species_count, np.int64)
    first_tied = 0
    for block in range(len(blocks)):
        lead = blocks[block, 0]
        other = blocks[first_tied, 0]
        if (
            headers[lead, START] != headers[other, START]
            or headers[lead, SIZE] != headers[other, SIZE]
        ):
            first_tied = block
        for header in range(lead + 1, blocks[block, 1]):
            species = headers[header, SPECIES]
            if best_block[species] >= first_tied:
                rival = best_header[species]
                to_beat = _merit(headers, cells, blocks[best_block[species]], rival)
                if _merit(headers, cells, blocks[block], header) <= to_beat:
                    headers[header, SIZE] = 0
                    continue
                headers[rival, SIZE] = 0
            best_block[species] = block
            best_header[species] = header


@inlined
def _has_gap(word: np.uint64) -> bool:
    """GAP is the only code with both of its bits set."""
    return word & word >> np.uint64(2) & _EVERY_BYTE != 0


@inlined
def _ungapped(cells: np.ndarray, words: np.ndarray, first: int, second: int, most: int) -> int:
    """For how many columns two rows both have bases."""
    a, b, run = np.uint64(first), np.uint64(second), np.uint64(0)
    while run + np.uint64(8) <= np.uint64(most) and not (
        _has_gap(words[a + run]) | _has_gap(words[b + run])
    ):
        run += np.uint64(8)
    while run < np.uint64(most) and (cells[a + run] != GAP) & (cells[b + run] != GAP):
        run += np.uint64(1)
    return int(np.int64(run))


@lean_kernel
def _project(
    headers: np.ndarray,
    cells: np.ndarray,
    words: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    bases: np.ndarray,
    base_words: np.ndarray,
    insertions: np.ndarray,
    masked: np.ndarray,
    last: np.ndarray,
    shift: int,
    start: int,
    end: int,
) -> None:
    """`last` holds where each species' last run ended: its contig, in the target, in the contig."""
    for block in range(len(blocks)):
        lead, target = blocks[block, 0], blocks[block, 2]
        block_start, columns = headers[lead, START], headers[lead, COLUMNS]
        block_end = block_start + headers[lead, SIZE]
        is_near = block_end > start - LONGEST_INDEL and block_start <= end + LONGEST_INDEL
        for header in range(lead, blocks[block, 1] if is_near else 0):
            row, own = rows[headers[header, SPECIES]], target + (header - lead) * columns
            here, there, column = block_start, headers[header, START], 0
            if row < 0 or headers[header, SIZE] == 0 or block_end <= last[row, 1]:
                continue
            covered = last[row, 1]
            while column < columns:
                if cells[target + column] == GAP or cells[own + column] == GAP:
                    here += cells[target + column] != GAP
                    there += cells[own + column] != GAP
                    column += 1
                    continue
                run = _ungapped(cells, words, target + column, own + column, columns - column)
                if here + run > covered:
                    lost = max(covered - here, 0)
                    if row and last[row, 0] == headers[header, CONTIG]:
                        skipped = last[row, 1], here + lost, there + lost - last[row, 2]
                        _bridge(bases[row], insertions[row], skipped, shift, start, end)
                    last[row, 0], last[row, 1], last[row, 2] = (
                        headers[header, CONTIG],
                        here + run,
                        there + run,
                    )

                    first = max(here + lost, start)
                    size = max(min(here + run, end) - first, 0)
                    pairs, codes = cells[own + column + first - here :], bases[row, first + shift :]
                    source, sink = own + column + first - here, row * bases.shape[1] + first + shift
                    for index in range(0, size if size >= 8 else 0, 8):
                        at = min(index, size - 8)
                        base_words[np.uint64(sink + at)] = (
                            words[np.uint64(source + at)] & _CODE_BITS
                        )
                    for index in range(size if size < 8 else 0):
                        codes[index] = pairs[index] & (LOWER_CASE - 1)
                    flags = masked[first + shift :]
                    for index in range(0 if row else size):
                        flags[index] = pairs[index] >= LOWER_CASE
                here, there, column = here + run, there + run, column + run


@inlined
def _bridge(
    bases: np.ndarray,
    insertions: np.ndarray,
    skipped: tuple[int, int, int],
    shift: int,
    start: int,
    end: int,
) -> None:
    """Between two runs lie the target's positions from `left` to `right`, and `inserted` bases."""
    left, right, inserted = skipped
    if inserted == 0 and right - left <= LONGEST_INDEL:
        for position in range(max(left, start), min(right, end)):
            bases[position + shift] = GAP
    elif left == right and 0 < inserted <= LONGEST_INDEL and start < right < end:
        longest = LONGEST_INSERTION - (LONGEST_INSERTION - inserted) % 3
        insertions[right - 1 + shift] = min(inserted, longest)
