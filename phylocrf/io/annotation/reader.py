"""Reading a file of gene structures, line by line."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from phylocrf.data import checks
from phylocrf.data.errors import InputError, some_of
from phylocrf.data.gene import Transcript
from phylocrf.io.annotation.assembly import Assembler
from phylocrf.io.annotation.columns import is_gff, split_fields
from phylocrf.io.annotation.genes import Entry, GeneGrouper, position
from phylocrf.io.annotation.rows import GffRows
from phylocrf.io.annotation.tables import read_table_row
from phylocrf.io.files import FilePath, numbered_lines
from phylocrf.io.regions import is_header
from phylocrf.io.signatures import name_text_format
from phylocrf.progress import log

_FORMATS = "GFF3, GTF, genePred or BED12"
_SECTION_STARTS = ("##gff-version", "# start gene", "track ")
_NON_CODING = "non-coding transcript"


@dataclass(frozen=True)
class Annotation:
    """The transcripts of a file, and an account of the rest."""

    transcripts: list[Transcript]
    gene_count: int
    other_rows: Counter[str]  # by type, those that gave no coding sequence
    notes: Counter[str]  # what was left out or mended

    def describe_other_rows(self) -> str:
        counts = [f"{count:,} {kind}" for kind, count in self.other_rows.most_common()]
        return f"{self.other_rows.total():,} rows without coding sequence ({some_of(counts)})"

    def __str__(self) -> str:
        lines = [f"{len(self.transcripts):,} coding transcripts of {self.gene_count:,} genes"]
        if self.other_rows:
            lines.append(f"  {self.describe_other_rows()}")
        lines += [f"  {count:,} {note}" for note, count in self.notes.items() if count]
        return "\n".join(lines)


def read_annotation(path: FilePath, rename: Callable[[str], str] = str) -> list[Transcript]:
    """Read the coding transcripts of an annotation.

    What is left out or kept apart is counted in a message to the logger `phylocrf`.

    :param path: A file of GFF3, GTF, GFF2, genePred or BED12, compressed or not. The format is
        told by content. `-` is standard input.
    :param rename: A function that gives the name to use for each sequence name in the file.
    :return: The transcripts in order of position; none if the file has no coding row. Isoforms,
        and no other transcripts, have the same `gene`.
    :raises InputError: If the file cannot be read, a row is malformed, or the file does not tell
        which transcript a row belongs to.
    """
    return load_annotation(path, rename).transcripts


def load_annotation(path: FilePath, rename: Callable[[str], str] = str) -> Annotation:
    """As `read_annotation`, with the account of what was left out."""
    checks.file_path("path", path)
    if not callable(rename):
        raise checks.refuse("rename", "a function from names to names", rename)
    reader = _Reader(path, rename)
    for number, line in numbered_lines(path, split_sequences=True):
        try:
            reader.read_line(line, number)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(reader.explain(error, line), path, number) from None
    annotation = reader.finish()
    log.info("%s: %s", path, annotation)
    return annotation


class _Reader:
    def __init__(self, path: FilePath, rename: Callable[[str], str]) -> None:
        self._path = path
        self._rename = rename
        self._gff = GffRows(rename)
        self._entries: list[Entry] = []
        self._non_coding = 0
        self._first_line = ""
        self._in_fasta = False

    def read_line(self, line: str, number: int) -> None:
        # In concatenated files, each part may start with a byte-order mark.
        line = line.removeprefix("\ufeff")
        is_first = not self._first_line
        if is_first:
            self._first_line = line
        if line.startswith((">", "##FASTA")):
            if is_first and line.startswith(">"):
                raise ValueError("this is FASTA, not an annotation")
            self._in_fasta = True
            self._gff.start_section()
        elif is_header(line):
            if line == "###" or line.startswith(_SECTION_STARTS):
                self._gff.start_section()
        elif is_gff(fields := split_fields(line)):
            self._in_fasta = False  # Another file may follow the sequences.
            self._gff.add(fields, number)
        elif line and not self._in_fasta:
            self._add_table_row(line)

    def _add_table_row(self, line: str) -> None:
        row = read_table_row(line)
        if row is None:
            raise ValueError(f"this is no row of {_FORMATS} (is the file cut short?)")
        if entry := row.entry(self._rename):
            self._entries.append(entry)
        else:
            self._non_coding += 1

    def explain(self, error: ValueError, line: str) -> str:
        """Name the format if the very first row fails, for then the whole file is another kind."""
        has_rows = self._gff.types or self._entries or self._non_coding
        other_format = name_text_format(self._first_line) or name_text_format(line)
        if other_format and not has_rows:
            return f"this is {other_format}; an annotation must be {_FORMATS}"
        return str(error)

    def finish(self) -> Annotation:
        self._gff.finish()
        notes: Counter[str] = Counter()
        entries = [*self._entries, *Assembler(self._gff, self._path, notes).entries()]
        distinct = dict.fromkeys(entries)
        notes["repeated transcripts, left out"] = len(entries) - len(distinct)
        grouper = GeneGrouper(distinct)
        genes = grouper.genes()
        notes["genes with the ID of another, numbered as in ID#2"] = grouper.renamed
        return Annotation(
            transcripts=sorted((isoform for gene in genes for isoform in gene), key=position),
            gene_count=len(genes),
            other_rows=self._gff.other_types + Counter({_NON_CODING: self._non_coding}),
            notes=notes,
        )
