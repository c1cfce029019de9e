"""Keeping users' names from breaking the rows that they are written in."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

_GFF3_RESERVED = re.compile(r'[\x00-\x20\x7f%;=&,"]')

# GTF, BED and wig define no escapes, and other tools look names up as they stand. So only what
# would break a row, or make it a comment or a spreadsheet's formula, is percent-encoded there.
_ESCAPE_CODE = r"%(?:[01][0-9A-F]|2[0235BD]|3[BD]|40|7F)"
_PLAIN_ESCAPE = re.compile(_ESCAPE_CODE)
_PLAIN_SEQUENCE_RESERVED = re.compile(rf"[\x00-\x20\x7f]|^[#=+@-]|(?={_ESCAPE_CODE})%")
_GTF_VALUE_RESERVED = re.compile(rf'[\x00-\x1f\x7f";]|(?={_ESCAPE_CODE})%')


@lru_cache(maxsize=16)
def escape_gff3_sequence(name: str) -> str:
    """For column 1 of GFF3, whose specification lists the characters that may stand."""
    return quote(name, safe=".:^*$@!+_?-|")


def escape_value(text: str) -> str:
    """For column 9 of GFF3. The result is also one word."""
    return _GFF3_RESERVED.sub(_percent_encode, text)


@lru_cache(maxsize=16)
def escape_plain_sequence(name: str) -> str:
    """For the sequence column of GTF, BED and wig."""
    return _PLAIN_SEQUENCE_RESERVED.sub(_percent_encode, name)


def escape_gtf_value(text: str) -> str:
    """For a quoted value in column 9 of GTF."""
    return _GTF_VALUE_RESERVED.sub(_percent_encode, text)


def unescape_plain(text: str) -> str:
    """Undo `escape_plain_sequence` or `escape_gtf_value`. Any other % is part of the name."""
    if "%" not in text:
        return text
    return _PLAIN_ESCAPE.sub(lambda found: unquote(found[0]), text)


def _percent_encode(found: re.Match[str]) -> str:
    return f"%{ord(found[0]):02X}"
