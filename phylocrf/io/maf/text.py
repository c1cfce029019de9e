"""Cutting an alignment file into pieces of whole MAF blocks."""

import re
from collections.abc import Iterator
from io import StringIO
from typing import NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.fasta import parse_fasta
from phylocrf.io.files import FilePath, open_input, require_text
from phylocrf.jit import lean_kernel

LARGEST_BLOCK, LARGEST_FASTA = 2**28, 2**31 - 1  # bytes; aligned FASTA is one block
_PIECE = 2**21
_BLOCK_STARTS = (b"\na ", b"\na\t", b"\na\n", b"\na\r")


class Piece(NamedTuple):
    text: np.ndarray  # uint8; ends with a newline
    line_ends: np.ndarray
    path: FilePath
    lines_before: int


def read_pieces(path: FilePath) -> Iterator[Piece]:
    lines_before, room = 0, np.empty(1, np.int64)
    for text in _whole_blocks(path):
        symbols = np.frombuffer(text, np.uint8)
        words = symbols[: len(text) // 8 * 8].view(np.uint64)
        while (count := _find_newlines(symbols, words, room)) >= len(room):
            room = np.empty(2 * count, np.int64)
        line_ends = room[:count].copy()
        yield Piece(symbols, line_ends, path, lines_before)
        lines_before += len(line_ends)


@lean_kernel
def _find_newlines(text: np.ndarray, words: np.ndarray, ends: np.ndarray) -> int:
    """Return how many there are, which may be more than fit in `ends`."""
    count, ones = 0, np.uint64(0x0101010101010101)
    for word in range(len(words) + 1):
        if word < len(words):
            others = words[word] ^ ones * np.uint64(10)
            if not (others - ones) & ~others & ones << np.uint64(7):  # No byte of it is zero.
                continue
        for at in range(8 * word, min(8 * word + 8, len(text))):
            ends[min(count, len(ends) - 1)] = at
            count += text[at] == 10
    return count


def first_source(path: FilePath) -> str:
    """The name in the first row."""
    for text in _whole_blocks(path):
        if found := re.search(rb"^[ \t]*s[ \t]+(\S+)", text, re.MULTILINE):
            return found[1].decode(errors="replace")
    raise InputError("no alignment block was found; expected MAF or aligned FASTA", path)


def header_tree(path: FilePath) -> str | None:
    """The Newick text that Cactus leaves in a comment before the first block."""
    head = re.split(rb"\na\s", next(_whole_blocks(path)), maxsplit=1)[0]
    found = re.search(rb"^#\s*(?:hal|tree:?)\s+(\(.*;)", head, re.MULTILINE)
    return found[1].decode(errors="replace") if found else None


def _whole_blocks(path: FilePath) -> Iterator[bytearray]:
    with open_input(path) as stream:
        text = stream.read(_PIECE).removeprefix(b"\xef\xbb\xbf")
        _refuse_other_formats(text, path)
        is_fasta = text.lstrip().startswith(b">")
        held = bytearray()
        while text:
            cut = 0 if is_fasta else _last_block_start(text)
            held += memoryview(text)[: cut or len(text)]
            if len(held) > (limit := LARGEST_FASTA if is_fasta else LARGEST_BLOCK):
                raise InputError(f"an alignment block is over the limit of {limit:,} bytes", path)
            if cut:
                yield held
                held = bytearray(memoryview(text)[cut:])
            text = stream.read(_PIECE)
        yield _fasta_as_block(held, path) if is_fasta else held + b"\n"


def _last_block_start(text: bytes) -> int:
    at = len(text)
    while (at := text.rfind(b"\na", 0, at)) >= 0 and not text.startswith(_BLOCK_STARTS, at):
        pass
    return at + 1


def _refuse_other_formats(head: bytes, path: FilePath) -> None:
    if head.startswith(b"\x89HDF"):
        raise InputError("this is a HAL file; convert it to MAF with cactus-hal2maf", path)
    if re.match(rb"\s*(#FormatVersion Mauve|> ?\d+:\d+-\d+ [+-])", head):
        raise InputError("this is XMFA; convert it to MAF with a converter such as xmfa2maf", path)
    require_text(head[:1000], path)
    if b"\r" in head and b"\n" not in head:
        raise InputError("lines end in bare carriage returns; save the file with newlines", path)


def _fasta_as_block(text: bytearray, path: FilePath) -> bytearray:
    records: list[tuple[str, bytearray]] = []
    for name, letters in parse_fasta(StringIO(text.decode(errors="replace")), path):
        if letters is None:
            records.append((name, bytearray()))
        records[-1][1].extend(letters or b"")
    block, width = bytearray(b"a\n"), None
    for name, row in records:
        if width not in (None, len(row)):
            raise InputError(f"FASTA is not aligned: {name} differs in length from the rest", path)
        width = len(row)
        row = row.replace(b"*", b"-").replace(b"?", b"N")
        size = width - row.count(b"-") - row.count(b".")
        block += b"s %b 0 %d + %d %b\n" % (name.encode(), size, size, bytes(row))
    return block
