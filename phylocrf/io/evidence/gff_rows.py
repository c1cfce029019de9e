"""One row of GFF3, GTF or GFF2, and what it can be as evidence."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from phylocrf.data import evidence as kinds
from phylocrf.data.gene import Span
from phylocrf.io.annotation import gff_attributes, gff_span
from phylocrf.io.annotation.identifiers import real_id
from phylocrf.io.evidence.file import read_score, read_strand


class Role(IntEnum):
    """What a row is to its transcript or alignment."""

    PARENT = 0  # spans it, and may give its score
    MATCH = 1  # spans an alignment that has parts, and else is one of its blocks
    MATCH_PART = 2
    EXON = 3
    CDS = 4
    INTRON = 5
    START = 6
    STOP = 7
    OTHER = 8


# AUGUSTUS's types of hint, and what other programs call the same things.
HINT_KINDS = {
    **dict.fromkeys(("exon", "exonpart", "ep"), kinds.TRANSCRIBED),
    **dict.fromkeys(("cdspart", "cp"), kinds.CODING),
    **dict.fromkeys(("nonexonpart", "nep", "irpart", "intronpart", "ip"), kinds.NONCODING),
    **dict.fromkeys(("utr", "utrpart", "up"), kinds.NONCODING),
    **dict.fromkeys(("start", "start_codon"), kinds.START),
    **dict.fromkeys(("stop", "stop_codon"), kinds.STOP),
    **dict.fromkeys(("intron", "junction", "splice_junction"), kinds.INTRON),
    "cds": kinds.EXON,
    "dss": kinds.DONOR,
    "ass": kinds.ACCEPTOR,
}
_ROLES = {
    "cds": Role.CDS,
    "so:0000316": Role.CDS,
    "exon": Role.EXON,
    "match_part": Role.MATCH_PART,
    "hsp": Role.MATCH_PART,
    "intron": Role.INTRON,
    "start_codon": Role.START,
    "stop_codon": Role.STOP,
}
_REPEAT_SOURCE = re.compile(r"repeat|^rm$|dust|trf|^red$|edta|ltr", re.IGNORECASE)
_TARGET = re.compile(r'"?([^"]+?)"?\s+(\d{1,15})\s+(\d{1,15})(\s+[-+.])?')
_BARE_NAME = re.compile(r'[^\s;="]+;?')
_UNNAMED = "\t"  # an owner that no file can name
_HINT_KEYS = frozenset(("src", "source", "mult"))


class GffRow(NamedTuple):
    """Its fields are plain values, so that it can be sorted on disk."""

    sequence: str
    owner: str  # the name of the transcript or alignment, if it belongs to one
    start: int
    end: int
    line_number: int
    role: int
    source: str
    type: str
    strand: int
    phase: int | None
    score: float | None
    identifier: str = ""
    gene: str = ""
    query: str = ""  # the name of what was aligned
    query_first: int = 0  # 1-based; 0 if not known
    query_last: int = 0
    gap: str = ""  # the operations of the alignment, if they include an intron
    is_antisense: bool = False  # whether the splice sites put the gene on the other strand

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def query_length(self) -> int:
        return self.query_last - self.query_first + 1 if self.query_first else 0

    @property
    def is_unnamed(self) -> bool:
        """Whether only the place of the row tells its transcript, as in exonerate's GFF."""
        return self.owner == _UNNAMED


@lru_cache(maxsize=1024)
def role_of(source: str, row_type: str) -> Role:
    row_type = row_type.lower()
    role = _ROLES.get(row_type, Role.MATCH if row_type.endswith("match") else Role.OTHER)
    if role in (Role.MATCH, Role.MATCH_PART) and _REPEAT_SOURCE.search(source):
        return Role.OTHER
    if row_type.endswith(("rna", "transcript", "gene")):
        return Role.PARENT
    return role


def read_rows(fields: list[str], line_number: int) -> list[GffRow]:
    """The row, once for each transcript that it belongs to, or once with no owner."""
    source = fields[1]
    row_type = fields[2]
    role = role_of(source, row_type)
    text = " ".join(fields[8:]).strip()
    attributes = gff_attributes(text)
    owners = _owners(role, row_type, attributes, text)
    if source.startswith("exonerate:") and _is_as_exonerate_wrote_it(row_type, attributes):
        # Its rows name no transcript, and its genes are all numbered 0 or 1.
        owners = [_UNNAMED]

    is_hint = not owners[0] and row_type.lower() in HINT_KINDS and _is_hint(attributes, text)
    row = GffRow(
        unquote(fields[0]),
        owners[0],
        *gff_span(fields),
        line_number,
        int(role),
        source,
        row_type,
        strand=read_strand(fields[6]),
        phase=int(fields[7]) if fields[7] in ("0", "1", "2") else None,
        score=_support(fields[5], attributes, is_hint),
        identifier=attributes.get("ID", ""),
        gene=attributes.get("gene_id", "") if role != Role.PARENT else "",
    )
    if "Target" in attributes or "gene_orientation" in attributes:
        row = _with_alignment(row, attributes)
    return [row, *(row._replace(owner=owner) for owner in owners[1:])]


def _is_as_exonerate_wrote_it(row_type: str, attributes: dict[str, str]) -> bool:
    is_named = "Parent" in attributes or "ID" in attributes or "transcript_id" in attributes
    return not is_named and row_type in ("gene", "cds", "exon", "intron")


def _owners(role: Role, row_type: str, attributes: dict[str, str], text: str) -> list[str]:
    bare_name = real_id(text.rstrip(";")) if _BARE_NAME.fullmatch(text) else ""
    if role == Role.PARENT:
        return [_first_id(attributes, "ID", "transcript_id") or bare_name]
    # UTR is a type of hint, but also of the rows of genes in GTF.
    if role == Role.OTHER and row_type.lower() != "utr":
        return [""]
    if parents := _first_id(attributes, "Parent"):
        return parents.split(",")
    if transcript := _first_id(attributes, "transcript_id"):
        return [transcript]
    if role == Role.MATCH:
        query = attributes.get("Target", "").rsplit(None, 2)[:1]
        return [_first_id(attributes, "ID") or bare_name or "".join(query)]
    if role == Role.OTHER or _is_hint(attributes, text):
        return [""]
    return [_first_id(attributes, "name", "ID", "protein_id", "gene_id") or bare_name]


def _first_id(attributes: dict[str, str], *keys: str) -> str:
    for key in keys:
        if key in attributes and real_id(attributes[key]):
            return attributes[key]
    return ""


def _is_hint(attributes: dict[str, str], text: str) -> bool:
    # AUGUSTUS allows free text before its keys.
    return not _HINT_KEYS.isdisjoint(attributes) or " source=" in text or " src=" in text


def _support(score: str, attributes: dict[str, str], is_hint: bool) -> float | None:
    if "mult" in attributes:
        return read_score(attributes["mult"])
    if score in (".", ""):
        return None
    value = read_score(score)
    # With no `mult` an AUGUSTUS hint counts once. Its score may be 0 or an E-value.
    if is_hint and value < 1:
        return None
    return value


def _with_alignment(row: GffRow, attributes: dict[str, str]) -> GffRow:
    target = _TARGET.fullmatch(attributes.get("Target", "")[:1000])
    if not target:
        return row._replace(is_antisense=attributes.get("gene_orientation") == "-")
    positions = (int(target[2]), int(target[3]))
    gap = attributes.get("Gap", "")
    return row._replace(
        query=target[1],
        query_first=min(positions),
        query_last=max(positions),
        gap=gap if "N" in gap else "",
        # Where GMAP gives the query a strand, it has already turned the row to the gene's.
        is_antisense=attributes.get("Dir") == "antisense" and not target[4],
    )
