"""Regions typed on a command line or listed in a BED file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.region import WHOLE, Region, checked_region, merge_regions
from phylocrf.io.files import FilePath, numbered_lines

RegionSpec = FilePath | Region | Iterable[Region | str] | None

_RANGE = re.compile(r"(?P<sequence>.+):(?P<first>\d[\d,]*)-(?P<last>\d[\d,]*)")
# A comma separates regions unless it groups the digits of a coordinate.
_ITEM = re.compile(r"[^,]+:\d+(?:,\d{3})*-\d+(?:,\d{3})*(?![^,])|[^,]+")


class BedRow(NamedTuple):
    region: Region
    name: str  # It may be empty.


def read_regions(spec: RegionSpec) -> list[Region] | None:
    """Parse `chr1,chr2:1000-5000` (1-based, inclusive), a BED file, a Region or a list of them."""
    if spec is None:
        return None
    if isinstance(spec, str) and not _is_file(spec):
        regions = [_parse_region(item.strip()) for item in _ITEM.findall(spec) if item.strip()]
    elif isinstance(spec, str | os.PathLike):
        regions = [row.region for row in read_bed(checks.file_path("regions", spec))]
    elif isinstance(spec, Region):
        regions = [checked_region("the region", spec)]
    else:
        regions = [_as_region(item) for item in _listed(spec)]
    if not regions:
        raise InputError(f"no region is given by '{spec}'")
    return merge_regions(regions)


def read_bed(path: FilePath) -> list[BedRow]:
    rows = []
    for number, line in numbered_lines(path):
        if is_header(line):
            continue
        fields = line.split("\t" if "\t" in line else None)
        try:
            region = Region(fields[0].strip(), int(fields[1]), int(fields[2]))
        except IndexError, ValueError:
            raise InputError("expected BED: sequence, start, end", path, number) from None
        if not 0 <= region.start <= region.end:
            raise InputError("the start is negative or after the end", path, number)
        if region.end > WHOLE:
            raise InputError("the end is beyond any sequence", path, number)
        rows.append(BedRow(region, name=fields[3].strip() if len(fields) > 3 else ""))
    return rows


def is_header(line: str) -> bool:
    """Whether a line of a UCSC table is a comment or a setting for the browser."""
    return line.startswith(("#", "track ", "browser ")) or line == "track"


def _is_file(spec: str) -> bool:
    try:
        return Path(spec).exists() and not Path(spec).is_dir()
    except OSError:  # A long list of regions is too long for a file name.
        return False


def _listed(spec: Any) -> list[Any]:
    try:
        return list(spec)
    except TypeError:
        raise checks.refuse("regions", "text, a BED file or a list of regions", spec) from None


def _as_region(item: Any) -> Region:
    return _parse_region(item) if isinstance(item, str) else checked_region("each region", item)


def _parse_region(text: str) -> Region:
    match = _RANGE.fullmatch(text)
    if not match:
        return Region(text)
    first = int(match["first"].replace(",", "")[:30])
    last = int(match["last"].replace(",", "")[:30])
    if not 1 <= first <= last:
        raise InputError(f"bad region {text}: positions start at 1 and must not decrease")
    return Region(match["sequence"], min(first - 1, WHOLE), min(last, WHOLE))
