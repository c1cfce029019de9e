"""Cutting an alignment file into pieces of whole MAF blocks, and looking at how it starts."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath, open_input, require_text
from phylocrf.io.maf.aligned_fasta import fasta_as_block
from phylocrf.io.maf.paf import is_paf
from phylocrf.io.named_files import NamedFile
from phylocrf.io.newick import parse_tree
from phylocrf.io.signatures import SIGNATURE_LENGTH
from phylocrf.jit import lean_kernel

LARGEST_BLOCK = 2**28  # bytes
LARGEST_FASTA = 2**31 - 1  # Aligned FASTA is one block.
NO_BLOCK = "no alignment block was found; expected MAF, PAF or aligned FASTA"
NAME_THE_INFORMANT = "give a pairwise file without species' names as INFORMANT=FILE"

_PIECE = 2**21
_USUAL_LINE = 16  # bytes; text with shorter lines is searched twice
_NEWLINE = ord("\n")
_BLOCK_STARTS = (b"\na ", b"\na\t", b"\na\n", b"\na\r", b"\na#")
_SOURCE = re.compile(rb"^[ \t]*s[ \t]+(\S+)", re.MULTILINE)
_TREE_COMMENT = re.compile(rb"^#[ \t]*(?:hal|tree:?)[ \t]+(\(.*;)", re.MULTILINE)
_TO_FASTA = "convert it to aligned FASTA"
_OTHER_FORMATS = {
    rb"#FormatVersion Mauve|> ?\d+:\d+-\d+ [+-]": "XMFA; convert it to MAF, as with xmfa2maf",
    rb"#taf\b": "TAF; convert it to MAF with `taffy view -m`",
    rb"(#.*\n)*chain \d": "a chain file; convert it to MAF with chainToAxt and axtToMaf",
    rb"(#.*\n)*\d+( \S+ \d+ \d+){2} [+-] ": "axt; convert it to MAF with axtToMaf",
    rb"CLUSTAL": f"a Clustal alignment; {_TO_FASTA}",
    rb"# STOCKHOLM": f"a Stockholm alignment; {_TO_FASTA}",
    rb"(?i)#NEXUS": f"NEXUS; {_TO_FASTA}",
    rb"\d+[ \t]+\d+\r?\n": f"a PHYLIP alignment; {_TO_FASTA}",
}


class Pair(NamedTuple):
    """Whose the two rows of each block are, where they name sequences and no species."""

    informant: str
    target_row: int  # 0 or 1
    rename: Callable[[str], str]  # for the target's sequences


class TextChunk(NamedTuple):
    """Some whole blocks."""

    text: np.ndarray  # uint8; it ends with a newline
    line_ends: np.ndarray
    path: FilePath
    lines_before: int = 0
    pair: Pair | None = None
    block_lines: Sequence[int] | None = None  # in the file, if the text was converted from it

    @classmethod
    def of(cls, text: bytes | bytearray, path: FilePath) -> TextChunk:
        # Kernels are compiled apart for arrays that cannot be written.
        symbols = np.frombuffer(text if isinstance(text, bytearray) else bytearray(text), np.uint8)
        words = symbols[: len(text) // 8 * 8].view(np.uint64)
        room = np.empty(len(text) // _USUAL_LINE + 1, np.int64)
        while (count := _find_newlines(symbols, words, room)) >= len(room):
            room = np.empty(count + 1, np.int64)
        return cls(symbols, room[:count].copy(), path)


class Opening(NamedTuple):
    """What the start of an alignment file says."""

    first_source: str | None  # the name in the first row
    species_tree: str | None  # Newick
    is_fasta: bool
    is_pairwise: bool = False  # whether its rows name no species


def read_head(stream: IO[bytes], path: FilePath, size: int | None = None) -> bytes:
    """The first bytes of a file, unless they show that it cannot be read."""
    head = stream.read(size or _PIECE).removeprefix(BOM_UTF8)
    _refuse_other_formats(head, path)
    return head


def read_pieces(head: bytes, stream: IO[bytes], path: FilePath) -> Iterator[TextChunk]:
    """`head` is what has been read of the stream."""
    lines_before = 0
    for text in _whole_blocks(head, stream, path):
        piece = TextChunk.of(text, path)
        yield piece._replace(lines_before=lines_before)
        lines_before += len(piece.line_ends)


def read_opening(path: FilePath) -> Opening:
    """Read as far as the first row, and a little further."""
    pairwise = Opening(first_source=None, species_tree=None, is_fasta=False, is_pairwise=True)
    if isinstance(path, NamedFile):
        return pairwise
    with open_input(path) as stream:
        text = read_head(stream, path, _PIECE // 8)
        if is_paf(text):
            return pairwise
        if title := re.match(rb"\s*>[ \t]*(\S+)", text):
            return Opening(title[1].decode(errors="replace"), species_tree=None, is_fasta=True)
        text += stream.readline(_PIECE)
        while len(text) < LARGEST_BLOCK and not _SOURCE.search(text):
            if not (more := stream.read(len(text) + 1) + stream.readline(_PIECE)):
                break
            text += more
    first_row = _SOURCE.search(text)
    if not first_row:
        return Opening(first_source=None, species_tree=None, is_fasta=False)
    return Opening(
        first_source=first_row[1].decode(errors="replace"),
        species_tree=_species_tree(text, header_end=first_row.start()),
        is_fasta=False,
    )


def header_tree(path: FilePath) -> str | None:
    """The species tree that Cactus and `align` leave in a comment at the top, as Newick."""
    return read_opening(path).species_tree


def _species_tree(text: bytes, header_end: int) -> str | None:
    """Ensembl's dumps have such a comment before each block, but it names that block's rows."""
    comment = _TREE_COMMENT.search(text, 0, header_end)
    if not comment or len(set(_TREE_COMMENT.findall(text))) > 1:
        return None
    newick = comment[1].decode(errors="replace")
    try:
        leaves = parse_tree(newick).leaves
    except InputError:
        return None
    prefixes = tuple(f"{leaf}.".encode() for leaf in leaves)
    names_a_species = any((row[1] + b".").startswith(prefixes) for row in _SOURCE.finditer(text))
    return newick if names_a_species else None


@lean_kernel
def _find_newlines(text: np.ndarray, words: np.ndarray, ends: np.ndarray) -> int:
    """Return how many there are, which may be more than fit in `ends`."""
    every_byte = np.uint64(0x0101010101010101)
    count = 0
    for word in range(len(words) + 1):
        if word < len(words):
            differences = words[word] ^ every_byte * np.uint64(_NEWLINE)
            has_zero_byte = (differences - every_byte) & ~differences & every_byte << np.uint64(7)
            if not has_zero_byte:
                continue
        for at in range(8 * word, min(8 * word + 8, len(text))):
            ends[min(count, len(ends) - 1)] = at
            count += text[at] == _NEWLINE
    return count


def _whole_blocks(text: bytes, stream: IO[bytes], path: FilePath) -> Iterator[bytearray]:
    is_fasta = text.lstrip().startswith(b">")
    limit = LARGEST_FASTA if is_fasta else LARGEST_BLOCK
    held = bytearray()
    while text:
        cut = 0 if is_fasta else _last_block_start(text)
        held += memoryview(text)[: cut or len(text)]
        if len(held) > limit:
            raise InputError(f"an alignment block is over the limit of {limit:,} bytes", path)
        if cut:
            yield held
            held = bytearray(memoryview(text)[cut:])
        text = stream.read(_PIECE)
    yield fasta_as_block(held, path) if is_fasta else held + b"\n"


def _last_block_start(text: bytes) -> int:
    """The offset of the last `a` line, or 0."""
    at = text.rfind(b"\na")
    while at >= 0 and not text.startswith(_BLOCK_STARTS, at):
        at = text.rfind(b"\na", 0, at)
    return at + 1


def _refuse_other_formats(head: bytes, path: FilePath) -> None:
    require_text(head[: 2 * SIGNATURE_LENGTH], path)
    start = head[:10_000].lstrip()
    for pattern, description in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise InputError(f"this is {description}", path)
    if b"\n" not in head and b"\r" in head:
        raise InputError("lines end in bare carriage returns; save the file with newlines", path)
