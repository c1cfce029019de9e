"""One-byte codes for the cells of an alignment."""

import numpy as np

from phylocrf.jit import kernel

A = 0
C = 1
G = 2
T = 3  # A base's complement differs from it in these bits.
UNKNOWN = 4  # N, or any other ambiguity code
GAP = 5  # deleted in an informant; in the target's row, the space between two sequences
UNALIGNED = 6
LOWER_CASE = 8  # a flag that readers add to a code until they split off the soft mask
CODE_BITS = LOWER_CASE - 1

LETTERS = b"ACGTN- "
_ENCODING = bytes(
    LETTERS.index(letter) if letter in LETTERS else UNKNOWN
    for letter in bytes(range(256)).upper().replace(b"U", b"T")
)
_DECODING = LETTERS.ljust(256, b"?")


def encode(text: str | bytes) -> np.ndarray:
    """The codes of letters in either case. A blank is UNALIGNED."""
    raw = text.encode() if isinstance(text, str) else text
    return np.frombuffer(bytearray(raw.translate(_ENCODING)), np.uint8)


def decode(codes: np.ndarray) -> str:
    """The upper-case letters of codes."""
    return codes.astype(np.uint8).tobytes().translate(_DECODING).decode()


def complement(codes: np.ndarray) -> np.ndarray:
    return codes ^ ((codes < UNKNOWN) * np.uint8(T))


def reverse_complement(codes: np.ndarray) -> np.ndarray:
    """Mirror the last axis."""
    return reverse(codes, flip=T)


def reverse(cells: np.ndarray, flip: int = 0) -> np.ndarray:
    """Reverse the last axis of some bytes, flipping some bits of those that are bases."""
    rows = np.ascontiguousarray(cells, np.uint8).reshape(-1, max(cells.shape[-1], 1))
    return _reverse(rows, np.uint8(flip)).reshape(cells.shape)


@kernel
def _reverse(rows: np.ndarray, flip: np.uint8) -> np.ndarray:
    mirrored = np.empty_like(rows)
    for row in range(len(rows)):
        source = rows[row]
        out = mirrored[row]
        last = np.uint64(rows.shape[1] - 1)  # Unsigned indices let the loop vectorise.
        for index in range(len(out)):
            cell = source[last - np.uint64(index)]
            out[index] = cell ^ flip if cell < UNKNOWN else cell
    return mirrored


def kmer_codes(codes: np.ndarray, k: int, before: int = 0) -> np.ndarray:
    """Number the k-mer that starts `before` bases ahead of each position of the last axis.

    The first base is the most significant. A k-mer that is not all A, C, G and T gets 4**k.
    """
    numbers = np.empty(codes.shape, np.uint16 if k < 8 else np.uint32)
    padded = np.full(codes.shape[-1] + k, UNKNOWN, np.uint8)
    for row, out in zip(np.atleast_2d(codes), np.atleast_2d(numbers), strict=True):
        padded[before : before + len(row)] = row
        _number_kmers(padded, (0,) * k, out)
    return numbers


@kernel
def _number_kmers(codes: np.ndarray, places: tuple[int, ...], numbers: np.ndarray) -> None:
    """k is the length of a tuple, so that it is known to the compiler."""
    for start in range(len(numbers)):
        number = np.uint32(0)
        seen = np.uint32(0)  # every bit that any of the codes has
        for place in range(len(places)):
            number = np.uint32(4 * number + codes[start + place])
            seen = np.uint32(seen | codes[start + place])
        numbers[start] = number if seen < UNKNOWN else 4 ** len(places)
