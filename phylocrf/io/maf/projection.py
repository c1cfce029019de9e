"""Projecting encoded blocks onto the target.

Only pairs of aligned bases are used. A deletion or an insertion is inferred between two runs of
pairs that continue each other in one of the genomes, so the result does not depend on where an
alignment happens to be cut into blocks.

Overlaps are settled for each species separately, so pairwise alignments merge. The block that
starts first keeps the shared positions, then the longer one, then the row with most matches.
"""

from typing import NamedTuple

import numpy as np

from phylocrf.data.alphabet import CODE_BITS, GAP, LOWER_CASE, UNKNOWN
from phylocrf.data.region import Region
from phylocrf.data.window import LONGEST_INSERTION, Window
from phylocrf.io.maf.blocks import TARGET
from phylocrf.jit import inlined, kernel, lean_kernel

LONGEST_INDEL = 1000  # Longer ones count as breaks in the alignment.
NO_ROW = -1

_WORD = 8  # Cells are compared and copied this many at a time.
_EVERY_BYTE = np.uint64(0x0101010101010101)
_WORD_CODE_BITS = _EVERY_BYTE * np.uint64(CODE_BITS)

_BLOCK = np.dtype(
    [
        ("first_header", np.int64),  # the target's
        ("stop_header", np.int64),
        ("first_cell", np.int64),
        ("start", np.int64),  # in the target
        ("end", np.int64),
        ("digest", np.int64),
    ]
)
# Where the latest run of pairs of a species ended.
_RUN_END = np.dtype([("contig", np.int64), ("in_target", np.int64), ("in_contig", np.int64)])


class _Source(NamedTuple):
    headers: np.ndarray
    cells: np.ndarray
    words: np.ndarray  # of `cells`


class _Destination(NamedTuple):
    """A window's arrays, and the target positions to fill."""

    bases: np.ndarray
    words: np.ndarray  # of `bases`
    insertions: np.ndarray
    masked: np.ndarray
    start: int
    end: int
    shift: int  # from a target position to its column in the window


def project(
    headers: np.ndarray,
    cells: np.ndarray,
    *,
    window_rows: np.ndarray,
    region: Region,
    window: Window,
    offset: int,
) -> None:
    """Write a region into a window, from `offset` on.

    `window_rows` gives each species' row of the window, or NO_ROW. `headers` is changed.
    """
    source = _Source(headers, cells, _words(cells))
    destination = _Destination(
        bases=window.bases,
        words=_words(window.bases),
        insertions=window.insertions,
        masked=window.masked,
        start=int(region.start),
        end=int(region.end),
        shift=int(offset - region.start),
    )
    blocks = _list_blocks(headers)
    if len(blocks) > 1:
        blocks = blocks.take(np.lexsort((blocks["digest"], -blocks["end"], blocks["start"])))
        _empty_tied_rows(source, blocks, len(window_rows))
    run_ends = np.zeros(len(window.bases), _RUN_END)
    run_ends["in_target"] = -2 * LONGEST_INDEL
    _project(source, blocks, window_rows, run_ends, destination)


def _words(cells: np.ndarray) -> np.ndarray:
    """A view that gives eight cells at a time, from any offset."""
    return np.ndarray(max(cells.size - _WORD + 1, 0), np.uint64, cells, strides=(1,))


@kernel
def _list_blocks(headers: np.ndarray) -> np.ndarray:
    blocks = np.empty(len(headers), _BLOCK)
    count = 0
    cell = 0
    for index in range(len(headers)):
        header = headers[index]
        if header["species"] == TARGET:
            block = blocks[count]
            block["first_header"] = index
            block["first_cell"] = cell
            block["start"] = header["start"]
            block["end"] = header["start"] + header["bases"]
            block["digest"] = header["contig"]
            count += 1
        blocks[count - 1]["stop_header"] = index + 1
        cell += header["columns"]
    return blocks[:count]


@inlined
def _first_cell(headers: np.ndarray, block: np.void, index: int) -> int:
    return block["first_cell"] + (index - block["first_header"]) * headers[index]["columns"]


@kernel
def _merit(source: _Source, block: np.void, index: int) -> tuple[int, int, int, int]:
    """Rank a row by its matches to the target. The rest makes ties independent of their order."""
    header = source.headers[index]
    first_cell = _first_cell(source.headers, block, index)
    matches = 0
    digest = 0
    for column in range(header["columns"]):
        target_code = source.cells[block["first_cell"] + column] & CODE_BITS
        code = source.cells[first_cell + column] & CODE_BITS
        matches += target_code < UNKNOWN and target_code == code
        digest = digest * 67 + target_code * 8 + code
    return matches, header["contig"], header["start"], digest


@kernel
def _empty_tied_rows(source: _Source, blocks: np.ndarray, species_count: int) -> None:
    """Among sorted blocks over the same target bases, empty all rows of an informant but one."""
    headers = source.headers
    best_block = np.full(species_count, -1)
    best_row = np.zeros(species_count, np.int64)
    first = 0
    while first < len(blocks):
        stop = first + 1
        while stop < len(blocks) and _have_same_span(blocks[first], blocks[stop]):
            stop += 1
        for number in range(first, stop if stop - first > 1 else first):
            block = blocks[number]
            for row in range(block["first_header"] + 1, block["stop_header"]):
                species = headers[row]["species"]
                if best_block[species] >= first:
                    rival = best_row[species]
                    to_beat = _merit(source, blocks[best_block[species]], rival)
                    if _merit(source, block, row) <= to_beat:
                        headers[row]["bases"] = 0
                        continue
                    headers[rival]["bases"] = 0
                best_block[species] = number
                best_row[species] = row
        first = stop


@inlined
def _have_same_span(block: np.void, other: np.void) -> bool:
    return block["start"] == other["start"] and block["end"] == other["end"]


@inlined
def _has_gap(word: np.uint64) -> bool:
    """GAP is the only code with both of its bits set."""
    return word & word >> np.uint64(2) & _EVERY_BYTE != 0


@inlined
def _run_length(source: _Source, target_cell: int, row_cell: int, columns: int) -> int:
    """For how many columns two rows both have bases. Unsigned indices need no wrapping."""
    cells = source.cells
    words = source.words
    upper = np.uint64(target_cell)
    lower = np.uint64(row_cell)
    most = np.uint64(columns)
    run = np.uint64(0)
    while run + np.uint64(_WORD) <= most:
        if _has_gap(words[upper + run]) | _has_gap(words[lower + run]):
            break
        run += np.uint64(_WORD)
    while run < most and (cells[upper + run] != GAP) & (cells[lower + run] != GAP):
        run += np.uint64(1)
    return int(np.int64(run))


@inlined
def _copy_run(
    source: _Source, cell: int, destination: _Destination, row: int, position: int, length: int
) -> None:
    """Copy the cells from `cell` on to a row of the window, from a target position on."""
    column = position + destination.shift
    cells = source.cells[cell:]
    if length >= _WORD:
        flat_column = row * destination.bases.shape[1] + column
        for step in range(0, length, _WORD):
            at = min(step, length - _WORD)
            word = source.words[np.uint64(cell + at)]
            destination.words[np.uint64(flat_column + at)] = word & _WORD_CODE_BITS
    else:
        codes = destination.bases[row, column:]
        for at in range(length):
            codes[at] = cells[at] & CODE_BITS
    if row == TARGET:
        masked = destination.masked[column:]
        for at in range(length):
            masked[at] = cells[at] >= LOWER_CASE


@inlined
def _mark_indel(destination: _Destination, row: int, left: int, right: int, inserted: int) -> None:
    """Between two runs lie the target's positions from `left` to `right`, and `inserted` bases."""
    if inserted == 0 and right - left <= LONGEST_INDEL:
        for position in range(max(left, destination.start), min(right, destination.end)):
            destination.bases[row, position + destination.shift] = GAP
    elif left == right and 0 < inserted <= LONGEST_INDEL:
        longest_in_frame = LONGEST_INSERTION - (LONGEST_INSERTION - inserted) % 3
        if destination.start < right < destination.end:
            column = right - 1 + destination.shift
            destination.insertions[row, column] = min(inserted, longest_in_frame)


@inlined
def _project_row(
    source: _Source,
    block: np.void,
    index: int,
    run_end: np.void,
    destination: _Destination,
    row: int,
) -> None:
    """Write what a row has beyond `run_end`, and move that on."""
    cells = source.cells
    header = source.headers[index]
    columns = header["columns"]
    target_cell = block["first_cell"]
    row_cell = _first_cell(source.headers, block, index)
    taken_until = run_end["in_target"]
    in_target = block["start"]
    in_contig = header["start"]
    column = 0
    while column < columns:
        target_has_base = cells[target_cell + column] != GAP
        row_has_base = cells[row_cell + column] != GAP
        if not (target_has_base and row_has_base):
            in_target += target_has_base
            in_contig += row_has_base
            column += 1
            continue

        run = _run_length(source, target_cell + column, row_cell + column, columns - column)
        if in_target + run > taken_until:
            taken = max(taken_until - in_target, 0)
            if row != TARGET and run_end["contig"] == header["contig"]:
                inserted = in_contig + taken - run_end["in_contig"]
                _mark_indel(destination, row, run_end["in_target"], in_target + taken, inserted)
            run_end["contig"] = header["contig"]
            run_end["in_target"] = in_target + run
            run_end["in_contig"] = in_contig + run

            first = max(in_target + taken, destination.start)
            length = min(in_target + run, destination.end) - first
            if length > 0:
                cell = row_cell + column + first - in_target
                _copy_run(source, cell, destination, row, first, length)
        in_target += run
        in_contig += run
        column += run


@lean_kernel
def _project(
    source: _Source,
    blocks: np.ndarray,
    window_rows: np.ndarray,
    run_ends: np.ndarray,
    destination: _Destination,
) -> None:
    for number in range(len(blocks)):
        block = blocks[number]
        if block["end"] <= destination.start - LONGEST_INDEL:
            continue
        if block["start"] > destination.end + LONGEST_INDEL:
            break
        for index in range(block["first_header"], block["stop_header"]):
            header = source.headers[index]
            row = window_rows[header["species"]]
            if row != NO_ROW and header["bases"] and block["end"] > run_ends[row]["in_target"]:
                _project_row(source, block, index, run_ends[row], destination, row)
