"""Kernels that read scores from tables, each with the twin that adds up their gradient."""

import numpy as np

from phylocrf.jit import kernel

_NEGLIGIBLE = 1e-9


@kernel
def gather_track(table: np.ndarray, codes: np.ndarray, scores: np.ndarray) -> None:
    """scores[row, position] += table[row, codes[position]]"""
    # Four rows at a time share the reading of each code.
    grouped = len(table) - len(table) % 4
    for row in range(0, grouped, 4):
        values = (table[row], table[row + 1], table[row + 2], table[row + 3])
        sums = (scores[row], scores[row + 1], scores[row + 2], scores[row + 3])
        for position in range(len(codes)):
            code = codes[position]
            sums[0][position] += values[0][code]
            sums[1][position] += values[1][code]
            sums[2][position] += values[2][code]
            sums[3][position] += values[3][code]
    for row in range(grouped, len(table)):
        by_code = table[row]
        by_position = scores[row]
        for position in range(len(codes)):
            by_position[position] += by_code[codes[position]]


@kernel
def scatter_track(table: np.ndarray, codes: np.ndarray, gradient: np.ndarray) -> None:
    for row in range(len(table)):
        by_code = table[row]
        by_position = gradient[row]
        for position in range(len(codes)):
            if abs(by_position[position]) > _NEGLIGIBLE:
                by_code[codes[position]] += by_position[position]


@kernel
def gather_slots(table: np.ndarray, cells: np.ndarray, scores: np.ndarray) -> None:
    """scores[item] += the sum of table[slot, cells[slot, item]]"""
    for slot in range(len(cells)):
        for item in range(cells.shape[1]):
            scores[item] += table[slot, cells[slot, item]]


@kernel
def scatter_slots(table: np.ndarray, cells: np.ndarray, gradient: np.ndarray) -> None:
    for slot in range(len(cells)):
        for item in range(cells.shape[1]):
            table[slot, cells[slot, item]] += gradient[item]


@kernel
def gather_windows(
    table: np.ndarray,
    spans: np.ndarray,
    codes: np.ndarray,
    position: np.ndarray,
    kind: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add up table[row, code] over a window round each site.

    spans[kind] holds the window's first row in the table, its first offset and its width.
    """
    total = 0.0
    for site in range(len(position)):
        # Neighbours that differ only in phase have the same score.
        if not site or position[site] != position[site - 1] or kind[site] != kind[site - 1]:
            first_row = np.uint64(spans[kind[site], 0])
            start = np.uint64(position[site] + spans[kind[site], 1])
            total = 0.0
            for offset in range(np.uint64(spans[kind[site], 2])):
                total += table[first_row + np.uint64(offset), codes[start + np.uint64(offset)]]
        scores[site] += total


@kernel
def scatter_windows(
    table: np.ndarray,
    spans: np.ndarray,
    codes: np.ndarray,
    position: np.ndarray,
    kind: np.ndarray,
    gradient: np.ndarray,
) -> None:
    for site in range(len(position)):
        if abs(gradient[site]) > _NEGLIGIBLE:
            first_row = spans[kind[site], 0]
            start = position[site] + spans[kind[site], 1]
            for offset in range(spans[kind[site], 2]):
                table[first_row + offset, codes[start + offset]] += gradient[site]
