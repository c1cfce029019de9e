"""FASTA files, and genomes that are read from them or from 2bit."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from phylocrf.data.alphabet import CODE_BITS, LETTERS, LOWER_CASE, UNKNOWN, encode
from phylocrf.data.errors import InputError
from phylocrf.data.region import Region
from phylocrf.io.files import FilePath, as_text, open_input, require_text
from phylocrf.io.signatures import TWO_BIT
from phylocrf.io.soft_mask import CaseCount
from phylocrf.io.spool import PipeCopy, Spool, is_pipe
from phylocrf.io.twobit import parse_twobit
from phylocrf.progress import log

_PIECE = 2**22  # characters; a chromosome is never in memory whole
_TITLE = re.compile(r">(.*)")
_COMMENT = re.compile(r"[;#].*")
_BLANKS = b" \t\r\n"
_SYMBOLS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-.*?"
_ONLY_IN_PROTEINS = b"ELPelp"
_CELLS = bytes(
    min(code, UNKNOWN) | (LOWER_CASE if chr(byte).islower() else 0)
    for byte, code in enumerate(encode(bytes(range(256))))
)
_LETTERS_OF_CELLS = (LETTERS.ljust(LOWER_CASE) + LETTERS.lower()).ljust(256)


class FastaPart(NamedTuple):
    name: str
    letters: bytes | None  # None opens a record


def parse_fasta(stream: IO[str], path: FilePath) -> Iterator[FastaPart]:
    """Yield a record's name with no letters, and then with each piece of its letters."""
    name = None
    line_number = 1
    while text := _read_piece(stream):
        require_text(text, path)
        # Text between titles and titles alternate. Searching for one character is far quicker.
        parts = _TITLE.split(text) if ">" in text else [text]
        for index, part in enumerate(parts):
            if index % 2:
                if not part.split():
                    raise InputError("a FASTA record has no name", path, line_number)
                name = part.split()[0]
                yield FastaPart(name, None)
            elif name is not None:
                yield FastaPart(name, _letters(part, name, path, line_number))
            elif _COMMENT.sub("", part).strip():
                raise InputError("not FASTA: a record must start with '>'", path, line_number)
            line_number += part.count("\n")
    if name is None:
        raise InputError("the file has no FASTA record", path)


def _read_piece(stream: IO[str]) -> str:
    """Some text that does not end inside a title."""
    text = stream.read(_PIECE)
    if text.rfind(">") > text.rfind("\n"):
        text += stream.readline(_PIECE)
    return text


def _letters(text: str, name: str, path: FilePath, line_number: int) -> bytes:
    letters = text.encode().translate(None, _BLANKS)
    if others := letters.translate(None, _SYMBOLS):
        symbol = others[:4].decode(errors="replace")[0]
        line_number += text.count("\n", 0, text.find(symbol))
        raise InputError(
            f"sequence {name} contains {symbol!r}, which is no base", path, line_number
        )
    return letters


def read_genome(path: FilePath) -> Iterator[tuple[str, bytes | None]]:
    """The parts of a FASTA or 2bit file, as `parse_fasta` gives them."""
    with open_input(path) as stream:
        if stream.peek(len(TWO_BIT[0])).startswith(TWO_BIT):
            yield from parse_twobit(stream, path)
        else:
            yield from parse_fasta(as_text(stream, path), path)


def check_genome_start(path: FilePath) -> None:
    """Refuse, before any long work, a file that is missing or is no genome."""
    if is_pipe(path):
        return
    for name, letters in islice(read_genome(path), 2):
        _require_dna(letters or b"", name, path)


def _require_dna(letters: bytes, name: str, path: FilePath) -> None:
    if any(letter in letters for letter in _ONLY_IN_PROTEINS):
        raise InputError(f"sequence {name} is protein, not DNA", path)


def letters_of_cells(cells: np.ndarray) -> str:
    """Codes as letters, in lower case where they have LOWER_CASE set."""
    return cells.tobytes().translate(_LETTERS_OF_CELLS).decode()


class Fasta:
    """A genome that is read once and then sliced. `role` is what the log calls it."""

    def __init__(
        self, path: FilePath, rename: Callable[[str], str] = str, *, role: str = "Genome"
    ) -> None:
        self.path = path
        self._rename = rename
        self.lengths: dict[str, int] = {}
        self.cases = CaseCount()
        self._offsets: dict[str, int] = {}
        self._spool = Spool()
        self._stored = 0
        for title, letters in read_genome(path):
            if letters is None:
                name = rename(title)
                self._open_record(name)
            else:
                self._extend_record(name, letters)
        if self.cases.is_nearly_all_lower:
            log.info("%s: %s", role, self.cases)

    def __repr__(self) -> str:
        return f"<Fasta: {len(self.lengths):,} sequences from {self.path}>"

    def __reduce__(self) -> tuple:
        """A cluster's worker reads the file for itself."""
        if not Path(self.path).is_file() or isinstance(self.path, PipeCopy):
            raise InputError("cluster workers cannot read a pipe; give a file", self.path)
        return Fasta, (Path(self.path).resolve(), self._rename)

    def cells(self, region: Region) -> np.ndarray:
        """Base codes, with LOWER_CASE set where the sequence is soft-masked."""
        offset = self._offsets[region.sequence] + region.start
        cells = self._spool.read_into(np.empty(region.length, np.uint8), offset)
        if self.cases.is_nearly_all_lower:
            cells &= CODE_BITS
        return cells

    def _open_record(self, name: str) -> None:
        if name in self.lengths:
            raise InputError(f"there are two sequences named {name}", self.path)
        self.lengths[name] = 0
        self._offsets[name] = self._stored

    def _extend_record(self, name: str, letters: bytes) -> None:
        _require_dna(letters, name, self.path)
        cells = np.frombuffer(letters.translate(_CELLS), np.uint8)
        self._spool.append(cells)
        self._stored += len(cells)
        self.lengths[name] += len(cells)
        self.cases += CaseCount.of_cells(cells)


def write_fasta(records: Iterable[tuple[str, str]], stream: IO[str], width: int = 60) -> None:
    for name, text in records:
        lines = (text[start : start + width] for start in range(0, len(text), width))
        stream.write("\n".join([f">{name}", *lines, ""]))
