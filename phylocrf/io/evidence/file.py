"""An evidence file while it is read: its lines, and a tally of what became of them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from phylocrf.data.errors import InputError, some_of
from phylocrf.io.evidence.reference import EvidenceGenome
from phylocrf.io.files import FilePath, numbered_lines
from phylocrf.io.regions import is_header

GENES = "coding transcripts"  # among `Tally.records`, those that make a file an annotation

_DIGITS = re.compile(r"(?<!\S)\d+(?!\S)")


@dataclass
class EvidenceTally:
    format: str = ""
    records: Counter[str] = field(default_factory=Counter)  # by what each was taken for
    unused: Counter[str] = field(default_factory=Counter)  # rows, by type
    kinds: Counter[str] = field(default_factory=Counter)  # intervals that were kept
    unmatched: Counter[str] = field(default_factory=Counter)  # intervals, by unknown sequence

    @property
    def left_out(self) -> bool:
        return bool(self.unused or self.unmatched)

    def describe_unused(self) -> str:
        return f"rows not used: {_counted(self.unused)}"

    def lines(self) -> list[str]:
        lines = [
            f"{self.format}: {_counted(self.records)}",
            f"intervals: {_counted(self.kinds)}",
        ]
        if self.unused:
            lines.append(self.describe_unused())
        if self.unmatched:
            count = self.unmatched.total()
            names = some_of(sorted(self.unmatched))
            lines.append(f"left out: {count:,} on sequences that the genome lacks ({names})")
        return lines


def _counted(counts: Counter[str]) -> str:
    commonest_first = sorted(counts, key=lambda name: (-counts[name], name))
    return some_of((f"{counts[name]:,} {name}" for name in commonest_first), most=20)


@dataclass
class EvidenceFile:
    """Can be read any number of times, for some formats are known only from all of their rows."""

    path: FilePath
    reference: EvidenceGenome
    tally: EvidenceTally = field(default_factory=EvidenceTally)
    line_number: int | None = None  # of the row at hand, for messages
    titles: frozenset[str] = frozenset()  # lines of column names, which are no records

    def lines(self) -> Iterator[str]:
        """The lines that are not blank. Only one pass can be under way at a time."""
        for number, line in _unquoted_lines(self.path):
            self.line_number = number
            yield line
        self.line_number = None

    def records(self) -> Iterator[str]:
        """The lines that are neither comments nor titles."""
        for number, line in _unquoted_lines(self.path):
            if not is_header(line) and line not in self.titles:
                self.line_number = number
                yield line
        self.line_number = None


def _unquoted_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """R and spreadsheets put quotes round the columns of a table that they save."""
    for number, line in numbered_lines(path):
        if line[0] != '"':
            yield number, line
            continue
        try:
            (fields,) = csv.reader([line], delimiter="\t" if "\t" in line else " ")
        except csv.Error as error:
            raise InputError(str(error), path, number) from None
        yield number, "\t".join(fields)


def is_title(line: str) -> bool:
    """Every record of a table has two positions, so a line with fewer numbers is none."""
    return len(_DIGITS.findall(line)) < 2


def split_columns(line: str) -> list[str]:
    """Split at tabs or, in a file whose tabs became blanks, at blanks."""
    if "\t" not in line:
        return line.split()
    fields = line.rstrip().split("\t")
    return [text.strip() for text in fields] if " " in line else fields


def require_columns(fields: list[str], count: int, format_name: str) -> None:
    if len(fields) < count:
        found = len(fields)
        raise ValueError(f"{format_name} has {count} columns, not {found} (is the file cut short?)")


def read_score(text: str) -> float:
    """A record with no score counts once."""
    if text in (".", ""):
        return 1.0
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"expected a number, found '{text[:40]}'") from None


def read_strand(text: str) -> int:
    if text not in ("+", "-", ".", "?"):
        raise ValueError(f"expected a strand, found '{text[:40]}'")
    return 1 if text == "+" else -1 if text == "-" else 0
