"""The columns of GFF and of UCSC's tables. A bad value raises ValueError, without its line."""

import re

from phylocrf.data.gene import Span

_GFF3_ATTRIBUTE = re.compile(r"(?:^|;)\s*([\w.-]+)=([^;]*)")
_GTF_ATTRIBUTE = re.compile(r'(?:^|;)\s*(\w+)\s+(?:"([^"]*)"|([^;\s]+))')
_MOST_DIGITS = 15


def split_fields(line: str) -> list[str]:
    """Split at tabs or, in a file whose tabs became blanks, at the first eight blanks."""
    if "\t" in line:
        return [text.strip() for text in line.split("\t")]
    return line.split(None, 8)


def is_gff(fields: list[str]) -> bool:
    """Whether a row has a strand and a phase where GFF and GTF have them."""
    return len(fields) >= 8 and fields[6] in ("+", "-", ".", "?") and len(fields[7]) == 1


def gff_span(fields: list[str]) -> Span:
    """Columns 4 and 5, made 0-based and half-open."""
    first = whole_number(fields[3])
    last = whole_number(fields[4])
    if not 1 <= first <= last:
        raise ValueError(f"positions {first} to {last} must start at 1 or more and not decrease")
    return first - 1, last


def has_gff3_attributes(text: str) -> bool:
    """Whether column 9 is written `key=value`, and not `key "value"`."""
    return "=" in text.partition('"')[0]


def gff_attributes(text: str) -> dict[str, str]:
    """Column 9 in either dialect. Values are still percent-encoded."""
    if has_gff3_attributes(text):
        return {key: value.strip().strip('"') for key, value in _GFF3_ATTRIBUTE.findall(text)}
    return {key: quoted or bare for key, quoted, bare in _GTF_ATTRIBUTE.findall(text)}


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS):
        raise ValueError(f"expected a position, found '{text[:40]}'")
    return int(text)


def whole_numbers(text: str) -> list[int]:
    """A list with commas between the numbers, and perhaps after the last."""
    return [whole_number(number) for number in text.strip('"').rstrip(",").split(",")]
