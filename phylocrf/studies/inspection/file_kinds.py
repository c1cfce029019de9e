"""Telling what a file is from its first bytes."""

import re
from enum import Enum, auto
from pathlib import Path

from phylocrf.data.errors import InputError
from phylocrf.io.files import FilePath, open_input
from phylocrf.io.maf.paf import is_paf
from phylocrf.io.named_files import NamedFile
from phylocrf.io.signatures import TWO_BIT
from phylocrf.learning.model_file import bundled_paths

_HEAD = 2**18
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_COMMENT = re.compile(rb"(?m)^[ \t]*(#|track |browser ).*")
_MAF_LINE = re.compile(rb"a(\s*\n|\s*#|\s+\w+=)|s\s+\S+\s+\d+\s+\d+\s+[+-]")
_GAPPED_FASTA_LINE = re.compile(rb"(?m)^[^>\n]*-")
_PROTEIN_LINE = re.compile(rb"(?m)^[A-Z]{0,60}[ELP][A-Z]{9}")
# HAL and XMFA are among them, so that the reader of alignments can name their converters.
_ALIGNMENT_HEADERS = (b"##maf", b"\x89HDF", b"#FormatVersion")


class FileKind(Enum):
    MODEL = auto()
    TREE = auto()
    ALIGNMENT = auto()
    GENOME = auto()
    PROTEINS = auto()
    INTERVALS = auto()  # an annotation or evidence, which share formats


def file_kind(path: FilePath) -> FileKind:
    if isinstance(path, NamedFile) or Path(path).is_dir():
        return FileKind.ALIGNMENT
    if not Path(path).exists() and str(path) in bundled_paths():
        return FileKind.MODEL
    if path == "-" or (Path(path).exists() and not Path(path).is_file()):
        raise InputError("inspect reads its inputs twice, so it needs files and not pipes", path)
    with open_input(path) as stream:
        head = stream.read(_HEAD).removeprefix(_BYTE_ORDER_MARK).lstrip()
    content = _COMMENT.sub(b"", head).lstrip()
    if head.startswith(b"PK\x03"):
        return FileKind.MODEL
    if head.startswith(TWO_BIT):
        return FileKind.GENOME
    if head.startswith(_ALIGNMENT_HEADERS) or is_paf(head) or _MAF_LINE.match(content):
        return FileKind.ALIGNMENT
    if content.startswith(b">") and _PROTEIN_LINE.search(content):
        return FileKind.PROTEINS
    if content.startswith(b">"):
        return FileKind.ALIGNMENT if _GAPPED_FASTA_LINE.search(content) else FileKind.GENOME
    if content.startswith((b"(", b"[", b"ALPHABET:")) or head.upper().startswith(b"#NEXUS"):
        return FileKind.TREE
    return FileKind.INTERVALS
