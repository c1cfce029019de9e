"""Evidence that is a value along the genome. A position with no value is not a zero."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from phylocrf.data.errors import InputError
from phylocrf.data.evidence import NO_FRAME, VALUE
from phylocrf.io.annotation import whole_number
from phylocrf.io.bigwig import bigwig_library
from phylocrf.io.evidence.file import EvidenceFile, split_columns
from phylocrf.io.evidence.intervals import Interval
from phylocrf.io.files import FilePath

_BIGWIG_MAGIC = b"\x26\xfc\x8f\x88"
_MISSING = frozenset(("na", "n/a", "#n/a", "null", "none", ".", "-"))
_PLAIN_BEDGRAPH_ROW = re.compile(r"(?:[^\t]++\t){3}-?\d++\.?\d*+")  # a short cut for most rows
_ROWS_TO_RULE_OUT = 1000
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def is_bigwig(path: FilePath) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(4) in (_BIGWIG_MAGIC, _BIGWIG_MAGIC[::-1])


def is_declaration(line: str) -> bool:
    return line.startswith(("fixedStep", "variableStep"))


def is_bedgraph(file: EvidenceFile, comments: list[str]) -> bool:
    """Whether a BED-like file has four columns, of which the last holds values and not names."""
    if any("type=bedgraph" in comment.lower().replace('"', "") for comment in comments):
        return True
    numbers = 0
    names = 0
    rows_of_other_widths = 0
    for line in file.records():
        if _PLAIN_BEDGRAPH_ROW.fullmatch(line):
            numbers += 1
            continue
        fields = split_columns(line)
        if len(fields) != 4:
            rows_of_other_widths += 1
            if rows_of_other_widths > _ROWS_TO_RULE_OUT and not numbers:
                return False
        elif fields[3].lower() in _MISSING:
            continue
        elif _number(fields[3]) is None:
            names += 1
        else:
            numbers += 1
    return numbers > 0 and numbers >= names + rows_of_other_widths


def read_bigwig(file: EvidenceFile) -> Iterator[Interval]:
    return _finite(_bigwig_values(file.path), file)


def read_values(file: EvidenceFile) -> Iterator[Interval]:
    """bedGraph and wig. UCSC's tools write both kinds of section into one file."""
    return _finite(_text_values(file), file)


def _finite(values: Iterator[Interval], file: EvidenceFile) -> Iterator[Interval]:
    count = 0
    for interval in values:
        if math.isfinite(interval.score):
            count += 1
            yield interval
        else:
            file.tally.unused["with no finite value"] += 1
    file.tally.records["values"] = count


def _bigwig_values(path: FilePath) -> Iterator[Interval]:
    library = bigwig_library()
    try:
        with Path(path).open("rb") as stream:
            bigwig = library.open(stream)
            for sequence in bigwig.chroms():
                for start, end, value in bigwig.records(sequence):
                    yield Interval(sequence, start, end, 0, VALUE, NO_FRAME, value)
    except KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:  # The library's panics are not Exceptions.
        raise InputError(f"the bigWig file is damaged ({error})", path) from None


class _Section:
    """The part of a wig file that one declaration governs."""

    def __init__(self, declaration: list[str]) -> None:
        settings = dict(word.partition("=")[::2] for word in declaration[1:])
        self.is_fixed = declaration[0] == "fixedStep"
        for needed in ("chrom", "start") if self.is_fixed else ("chrom",):
            if needed not in settings:
                raise ValueError(f"{declaration[0]} needs {needed}=")
        self.sequence = settings["chrom"]
        self.span = whole_number(settings.get("span", "1"))
        self.step = whole_number(settings.get("step", "1"))
        self.position = whole_number(settings.get("start", "1"))

    def next_start(self, fields: list[str]) -> int:
        if len(fields) != (1 if self.is_fixed else 2):
            wanted = "a value" if self.is_fixed else "a position and a value"
            raise ValueError(f"expected {wanted} (is the file cut short?)")
        position = self.position if self.is_fixed else whole_number(fields[0])
        self.position = position + self.step
        return position - 1


def _text_values(file: EvidenceFile) -> Iterator[Interval]:
    section = None
    values = _ValueReader()
    for line in file.records():
        if is_declaration(line):
            section = _Section(line.split())
            continue
        fields = split_columns(line)
        if len(fields) == 4:
            sequence = fields[0]
            start = whole_number(fields[1])
            end = whole_number(fields[2])
        elif section:
            sequence = section.sequence
            start = section.next_start(fields)
            end = start + section.span
        else:
            raise ValueError(f"bedGraph has 4 columns, not {len(fields)} (is the file cut short?)")
        value = values.read(fields[-1], file.line_number)
        yield Interval(sequence, start, end, 0, VALUE, NO_FRAME, value)
    values.refuse_doubt(file.path)


class _ValueReader:
    """Takes commas as decimal, and refuses a file in which they may all group thousands."""

    def __init__(self) -> None:
        self._has_decimal_comma = False
        self._doubtful_text = ""
        self._doubtful_line: int | None = None

    def read(self, text: str, line_number: int | None) -> float:
        value = _number(text)
        if value is None and text.lower() not in _MISSING:
            raise ValueError(f"expected a number, found '{text[:40]}'")
        if "," in text and not _THOUSANDS_COMMA.fullmatch(text):
            self._has_decimal_comma = True
        elif "," in text and not self._doubtful_text:
            self._doubtful_text = text
            self._doubtful_line = line_number
        return math.nan if value is None else value

    def refuse_doubt(self, path: FilePath) -> None:
        if self._doubtful_text and not self._has_decimal_comma:
            problem = f"the comma in {self._doubtful_text} may mark decimals or thousands"
            raise InputError(f"{problem}; write numbers like 1200.5", path, self._doubtful_line)


def _number(text: str) -> float | None:
    if "," in text and _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    try:
        # Python would take a name like 1_2 for a number.
        return None if "_" in text else float(text)
    except ValueError:
        return None
