"""Writing tab-separated tables in which users' text stays text."""

import csv
from collections.abc import Iterable, Sequence

from phylocrf.io.files import FilePath, open_output

_DECIMALS = 4
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(path: FilePath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that holds a tab, a quote or a line break is quoted, as spreadsheets expect."""
    with open_output(path) as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, _DECIMALS)
    if isinstance(value, str) and _looks_like_formula(value):
        return f"'{value}"
    return value


def _looks_like_formula(text: str) -> bool:
    """Whether a spreadsheet would run it. A lone sign is a strand."""
    return len(text) > 1 and text.lstrip().startswith(_FORMULA_STARTS)
