"""Naming the formats that users give by mistake, from how they start."""

import re
from typing import NamedTuple

# Enough to reach the signature of a tar file, which is the farthest in.
SIGNATURE_LENGTH = 512

NOT_TEXT = "this is binary or UTF-16 data; save it as UTF-8 text"


class BinaryFormat(NamedTuple):
    name: str
    signatures: tuple[bytes, ...]
    advice: str
    offset: int = 0


def _either_byte_order(magic: int) -> tuple[bytes, bytes]:
    return magic.to_bytes(4, "little"), magic.to_bytes(4, "big")


TWO_BIT = _either_byte_order(0x1A412743)

_ONLY_EVIDENCE = "it can serve only as evidence"
_GIVE_THE_DATA = "give the file that it indexes"
_UNPACK = "unpack it first"

# The signatures are those of the data after decompression.
_FORMATS = (
    BinaryFormat("a BAM file", (b"BAM\x01",), _ONLY_EVIDENCE),
    BinaryFormat("a CRAM file", (b"CRAM\x01", b"CRAM\x02", b"CRAM\x03"), _ONLY_EVIDENCE),
    BinaryFormat("a BCF file", (b"BCF\x02", b"BCF\x04"), "phylocrf does not read variants"),
    BinaryFormat("a BAI, CSI or tabix index", (b"BAI\x01", b"CSI\x01", b"TBI\x01"), _GIVE_THE_DATA),
    BinaryFormat("a 2bit file", TWO_BIT, "it can serve only as a genome or a relative"),
    BinaryFormat("a nib file", _either_byte_order(0x6BE93D3A), "convert it with `nibFrag`"),
    BinaryFormat("a bigWig file", _either_byte_order(0x888FFC26), _ONLY_EVIDENCE),
    BinaryFormat(
        "a bigBed file",
        _either_byte_order(0x8789F2EB),
        "convert it with `bigBedToBed`, `bigGenePredToGenePred` or `bigMafToMaf`",
    ),
    BinaryFormat(
        "a HAL or other HDF5 file",
        (b"\x89HDF\r\n\x1a\n",),
        "convert HAL with `cactus-hal2maf` or `hal2maf`",
    ),
    BinaryFormat("a HAL file", (b"HAL-MMAP",), "convert it with `cactus-hal2maf` or `hal2maf`"),
    BinaryFormat("an SRA archive", (b"NCBI.sra",), "align its reads and give the BAM file"),
    BinaryFormat("an SQLite database", (b"SQLite format 3\0",), "export it as text"),
    BinaryFormat("a Parquet table", (b"PAR1\x15",), "export it as text"),
    BinaryFormat("an R data file", (b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"), "export it as text"),
    BinaryFormat("a PDF document", (b"%PDF-",), "give the data as plain text"),
    BinaryFormat("an RTF document", (b"{\\rtf",), "save it as plain text"),
    BinaryFormat("an Excel or Word file", (b"\xd0\xcf\x11\xe0",), "save it as plain text"),
    BinaryFormat("an Excel or Word file", (b"[Content_Types].xml",), "save it as plain text", 30),
    BinaryFormat("an OpenDocument file", (b"mimetypeapplication/",), "save it as plain text", 30),
    BinaryFormat("a phylocrf model", (b"header.json",), "it can serve only as a model", 30),
    BinaryFormat(
        "a zip archive or an Office file",
        (b"PK\x03\x04",),
        "unpack it, or save it as plain text",
    ),
    BinaryFormat("a tar archive", (b"ustar\0", b"ustar  \0"), _UNPACK, 257),
    BinaryFormat("a 7-Zip or RAR archive", (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07"), _UNPACK),
    BinaryFormat("compressed twice", (b"\x1f\x8b\x08",), "decompress it once"),
    BinaryFormat("UTF-16 text", (b"\xff\xfe", b"\xfe\xff"), "save it as UTF-8 text"),
)


def describe_binary(head: bytes) -> str | None:
    """Say what a file that starts with `head` is and what to do with it. None if it is text."""
    for binary in _FORMATS:
        if head.startswith(binary.signatures, binary.offset):
            return f"this is {binary.name}; {binary.advice}"
    return NOT_TEXT if b"\0" in head else None


# Patterns for a file's first line, or for its first row of data.
_TEXT_FORMATS = {
    "a GenBank record": r"LOCUS\s",
    "an EMBL record": r"ID   \S",
    "an NCBI feature table": r">Feature\s",
    "a TAF alignment": r"#taf\b",
    "a MAF alignment": r"##maf\b|a\s+score=|a$",
    "an XMFA alignment": r"#FormatVersion Mauve",
    "a Stockholm alignment": r"# STOCKHOLM",
    "a Clustal alignment": r"CLUSTAL\b",
    "a chain file": r"chain\s+[\d.]+\s",
    "FASTA": r">",
    "VCF": r"##fileformat=VCF",
    "SAM": r"@(HD|SQ|PG|RG)\t|[^\t]+\t\d+\t[^\t]+\t\d+\t\d+\t(\d+[MIDNSHP=X])+\t",
    "FASTQ": r"@\S",
    "PSL, a form of evidence": r"psLayout|(\d+\t){8,9}[+-]{1,2}\t",
    "PAF": r"[^\t]+\t(\d+\t){3}[+-]\t[^\t]+\t(\d+\t){5}\d+",
    "a BLAST table, a form of evidence": r"([^\t]+\t){2}[\d.]+\t(\d+\t){7}[^\t]+\t[^\t]+$",
    "wig, a form of evidence": r"(fixed|variable)Step\s",
    "BED without blocks, or a like table": r"[^\t]+\t\d+\t\d+(\t[^\t]*){0,6}$",
    "NEXUS": r"#NEXUS",
    "a Newick tree": r"\(.*[,:]",
    "a web page or XML, perhaps from a failed download": r"(?i)<(!doctype|html|\?xml)",
    "a Git LFS pointer and not the data": r"version https://git-lfs",
}
_LONGEST_PREFIX = 2000


def name_text_format(line: str) -> str | None:
    """The name of the format that starts with this line, if it is a known one. GFF is not named."""
    for name, pattern in _TEXT_FORMATS.items():
        if re.match(pattern, line[:_LONGEST_PREFIX]):
            return name
    return None
