"""What column 9 of GFF and GTF says about where a row belongs."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from phylocrf.io.annotation.columns import gff_attributes, has_gff3_attributes
from phylocrf.io.escapes import unescape_plain

# What programs write where they have no ID. Other repeated IDs are found out by position.
_PLACEHOLDERS = frozenset(
    ("", ".", "-", "?", "na", "n/a", "nan", "none", "null", "unknown", "undefined", "unassigned")
)
_PSEUDO_KEYS = ("pseudo", "gene_biotype", "gene_type", "transcript_biotype", "transcript_type")
_GENE_KEYS = ("gene_id", "geneID")
_TRANSCRIPT_KEYS = ("transcript_id", "name")  # JGI groups by name
# For a coding row that names no transcript, from the narrowest to the widest.
_SUBSTITUTE_KEYS = ("ID", "protein_id", "transcriptId", "proteinId", "Name", *_GENE_KEYS)


class Identifiers(NamedTuple):
    """Each is decoded, and empty if the row does not give it."""

    row_id: str  # GFF3's ID, or the whole column if it is one bare word
    parents: tuple[str, ...]
    transcripts: tuple[str, ...]  # those that a coding row with this column is part of
    transcript_id: str
    gene_id: str
    derives_from: str
    protein_id: str
    pseudo: bool


def real_id(text: str) -> str:
    """The ID, or nothing if it is a placeholder."""
    return "" if text.lower() in _PLACEHOLDERS else text


@lru_cache(maxsize=16)  # The rows of a transcript often repeat one column.
def read_identifiers(column: str) -> Identifiers:
    attributes = gff_attributes(column)
    decode = unquote if has_gff3_attributes(column) else unescape_plain

    def first_of(*keys: str) -> str:
        for key in keys:
            if key in attributes and real_id(attributes[key]):
                return decode(attributes[key])
        return ""

    parents: tuple[str, ...] = ()
    if "Parent" in attributes:
        parents = tuple(map(decode, filter(real_id, attributes["Parent"].split(","))))
    transcript_id = first_of(*_TRANSCRIPT_KEYS)
    if parents:
        transcripts = parents
    else:
        transcripts = (
            transcript_id or first_of(*_SUBSTITUTE_KEYS) or _as_group_name(column, attributes),
        )
    return Identifiers(
        row_id=first_of("ID") if attributes else real_id(column),
        parents=parents,
        transcripts=transcripts,
        transcript_id=transcript_id,
        gene_id=first_of(*_GENE_KEYS),
        derives_from=first_of("Derives_from"),
        protein_id=first_of("protein_id"),
        pseudo="pseudo" in column and _says_pseudogene(attributes),
    )


def _as_group_name(column: str, attributes: Mapping[str, str]) -> str:
    """In GFF2, rows with the same column 9 are a group, whatever it holds."""
    id_keys = ("Parent", *_TRANSCRIPT_KEYS, *_SUBSTITUTE_KEYS)
    has_blank_ids = any(key in attributes for key in id_keys)
    return "" if has_blank_ids else real_id(column)


def _says_pseudogene(attributes: Mapping[str, str]) -> bool:
    values = (attributes.get(key, "") for key in _PSEUDO_KEYS)
    return any(value == "true" or "pseudogene" in value for value in values)
